// Finds the pods whose output a report may quote. Their Secrets must be known, and masked, before that text is shown.
import { conditionsOf } from '../../model/conditions.js';
import { containersOf, EVENT, isKind, POD, type Pod, templateOf } from '../../model/kinds.js';
import { type KubeObject, keyOf } from '../../model/object.js';
import { reportedContainers } from '../../model/pod.js';
import type { ObjectReport } from '../../model/report.js';
import type { Snapshot } from './snapshot.js';

export function podIn(snapshot: Snapshot, namespace: string | undefined, name: string): KubeObject | undefined {
  return snapshot.get(keyOf({ ...POD, namespace, name }));
}

/** Whether the pod's status has text that a container wrote, or a runtime error that quotes a container's command. */
function hasQuotingStatus(pod: Pod): boolean {
  return reportedContainers(pod).some(({ status: { state, lastState } }) => {
    const { reason = '', message = '' } = state?.waiting ?? {};
    // The kubelet quotes a `subPathExpr` with its variables expanded.
    const hasTriedToStart =
      /^(CreateContainer|RunContainer|PostStartHook)Error$/.test(reason) || /subPath/i.test(message);
    return hasTriedToStart || state?.terminated?.message || lastState?.terminated?.message;
  });
}

/** Whether the pod's status or events may quote a container. The kubelet's own message about an HTTP probe does not. */
export function mayBeQuoted(pod: KubeObject): boolean {
  const runsCommands = containersOf(templateOf(pod)).some(
    ({ readinessProbe, livenessProbe, startupProbe, lifecycle }) =>
      readinessProbe?.exec ?? livenessProbe?.exec ?? startupProbe?.exec ?? lifecycle?.postStart ?? lifecycle?.preStop,
  );
  return runsCommands || !isKind(pod, POD) || hasQuotingStatus(pod);
}

/** A Flux object's error may quote the Secrets that it takes values from. */
function mayQuoteItsValues(object: KubeObject): boolean {
  return (
    object.apiVersion.includes('.toolkit.fluxcd.io/') && conditionsOf(object).some(({ status }) => status === 'False')
  );
}

/**
 * The objects whose Secrets a report may quote. One pod per cause is enough, since a cause's pods share its message and
 * its log is the first pod's. If that pod is gone, its workload is used instead.
 */
export function podsQuotedIn(report: ObjectReport, snapshot: Snapshot): readonly KubeObject[] {
  // A ConfigMap's value may be a copy of one in the workload's Secrets.
  const showsValues = report.changes?.some(({ keys }) => keys?.length);
  const owners = [report, ...report.causes.flatMap(({ member }) => member ?? [])];
  const workloads = showsValues ? owners.flatMap((owner) => snapshot.get(keyOf(owner)) ?? []) : [];
  const pods = report.causes.flatMap(({ member: owner = report, pods: [name] = [], logs, commandLine }) => {
    const pod = name === undefined ? undefined : (podIn(snapshot, owner.namespace, name) ?? snapshot.get(keyOf(owner)));
    return pod && (logs || commandLine || mayBeQuoted(pod)) ? pod : [];
  });
  const wrappers = owners.flatMap((owner) => snapshot.get(keyOf(owner)) ?? []).filter(mayQuoteItsValues);
  return [...pods, ...workloads, ...wrappers];
}

/**
 * The objects whose Secrets these newly arrived objects may quote. If an event arrives before its pod, `workloads` is
 * used instead.
 */
export function podsQuotedBy(
  objects: readonly KubeObject[],
  snapshot: Snapshot,
  workloads: () => readonly KubeObject[],
): readonly KubeObject[] {
  const arriving = new Map(objects.flatMap((each) => (isKind(each, POD) ? [[each.metadata.uid, each] as const] : [])));
  const ofEvents = objects.flatMap((event) => {
    if (!isKind(event, EVENT) || event.type !== 'Warning' || event.involvedObject.kind !== POD.kind) return [];
    const { uid, namespace, name = '' } = event.involvedObject;
    const pod = arriving.get(uid) ?? podIn(snapshot, namespace, name);
    // The event for a failed start arrives before the status that shows the failure.
    if (pod) return event.reason === 'Failed' || mayBeQuoted(pod) ? pod : [];
    return workloads().filter(({ metadata }) => metadata.namespace === namespace && name.startsWith(metadata.name));
  });
  return [...[...arriving.values()].filter(hasQuotingStatus), ...ofEvents, ...objects.filter(mayQuoteItsValues)];
}
