import { revertingTool } from '../../deploy/ownership/managers.js';
import { Clock } from '../../model/clock.js';
import { hintText } from '../../model/hint.js';
import { valueAt } from '../../model/json.js';
import {
  controllerOf,
  DAEMON_SET,
  isKind,
  POD,
  type PodTemplate,
  STATEFUL_SET,
  templateOf,
  timestampOf,
} from '../../model/kinds.js';
import { groupKindOf, type KubeObject, keyOf, labelOf, type ObjectRef, refOf } from '../../model/object.js';
import { isReady } from '../../model/pod.js';
import type { FieldChange, ObjectReport, RecentChange } from '../../model/report.js';
import { releaseRevisionsOf } from '../diagnosis/release-revisions.js';
import { revisionPairOf } from '../diagnosis/revision-pair.js';
import { rollbackTargetOf } from '../diagnosis/rollback-target.js';
import { templateChanges } from '../diagnosis/template-changes.js';
import { judgeKind } from '../readiness/judge.js';
import { evidenceFrom } from '../snapshot/evidence.js';
import type { Snapshot } from '../snapshot/snapshot.js';

/** One write that a viewer may ask for, bound to the very object and revision that were shown. */
export interface NextStep {
  readonly action: 'goBack' | 'restart' | 'deletePod';
  readonly object: ObjectRef;
  readonly uid: string | undefined;
  readonly generation?: number | undefined;
  /** Such as `Go back to revision 3`. */
  readonly title: string;
  /** The template that will be written. It is not masked, so it must not be shown. */
  readonly template?: PodTemplate;
  readonly fields: readonly FieldChange[];
  readonly notes: readonly string[];
}

/** The causes that may lie in one pod's own state or node, and not in the template that a new pod would get too. */
const MAY_BE_OF_ONE_POD = /^(CrashLoop|\w+ProbeFailed)$/;
const UNPROVEN_REVISION_NOTE =
  'That is the revision before this one. No pod of it is ready, and nothing records whether it worked.';
const RESTARTED_AT = 'kubectl.kubernetes.io/restartedAt';

export function nextStepFor(snapshot: Snapshot, report: ObjectReport, now: number): NextStep | undefined {
  const object = snapshot.get(keyOf(report));
  if (!object) return undefined;
  const advised = advisedPodDeletion(snapshot, report);
  if (advised || !mayChangeTemplate(object)) return advised;
  return goBackStep(snapshot, object, report, now) ?? restartStep(snapshot, object, report, now);
}

/** An owner would put its own template back, and a paused Deployment would roll nothing out. */
function mayChangeTemplate(object: KubeObject): boolean {
  const hasRevisions = /^(Deployment|StatefulSet|DaemonSet)\.apps$/.test(groupKindOf(object));
  return hasRevisions && !controllerOf(object) && !valueAt(object, 'spec', 'paused');
}

function advisedPodDeletion(snapshot: Snapshot, { causes, namespace }: ObjectReport): NextStep | undefined {
  const cause = causes.find(({ hintParts }) => hintParts?.verb === 'delete' && hintParts.object.type === 'pod');
  return podDeletion(snapshot, cause?.member?.namespace ?? namespace, cause?.hintParts?.object.name);
}

function podDeletion(
  snapshot: Snapshot,
  namespace: string | undefined,
  name: string | undefined,
): NextStep | undefined {
  const pod = name && snapshot.get(keyOf({ ...POD, namespace, name }));
  const owner = pod && controllerOf(pod);
  if (!pod || !owner) return undefined;
  const notes = [`${labelOf(owner)} will make a new one. What the pod keeps outside its claims is lost.`];
  return { action: 'deletePod', object: refOf(pod), uid: pod.metadata.uid, title: 'Delete the pod', fields: [], notes };
}

function goBackStep(
  snapshot: Snapshot,
  object: KubeObject,
  { changes }: ObjectReport,
  now: number,
): NextStep | undefined {
  const change = changes?.find(({ fields }) => fields);
  if (!change) return undefined;
  const { evidence } = evidenceFrom(snapshot, () => 'read');
  const { rollout } = judgeKind(object, { evidence, clock: new Clock(now), first: object, startedAt: 0, graceMs: 0 });
  const pair = rollout && rollbackTargetOf(rollout, evidence) && revisionPairOf(rollout, evidence);
  if (!pair) return undefined;
  const { rollback } = releaseRevisionsOf(object, pair, evidence) ?? {};
  const ofRelease = rollback && `The rest of its release stays as it is. To take all of it back: ${hintText(rollback)}`;
  return {
    ...templateWrite(object, pair.now.template, pair.before.template),
    action: 'goBack',
    title: `Go back to ${destinationOf(change)}`,
    notes: [
      ...(isKind(object, DAEMON_SET) && !rollout.old.some(isReady) ? [UNPROVEN_REVISION_NOTE] : []),
      ...(ofRelease ? [ofRelease] : []),
      ...revertNotes(object),
      'The next apply of your manifests replaces this.',
    ],
  };
}

function destinationOf({ release, fromRevision }: RecentChange): string {
  if (fromRevision === undefined) return 'the previous pod template';
  return release ? `the pod template of revision ${fromRevision} of release ${release}` : `revision ${fromRevision}`;
}

function restartStep(snapshot: Snapshot, object: KubeObject, report: ObjectReport, now: number): NextStep | undefined {
  const { causes, namespace } = report;
  const template = templateOf(object);
  if (!template || !restartReplacesPods(object, report) || !restartMayHelp(report)) return undefined;
  // A StatefulSet replaces no pod while one is not ready, so a restart would only queue behind the fault.
  if (isKind(object, STATEFUL_SET) && causes[0]) return podDeletion(snapshot, namespace, causes[0].pods?.[0]);
  const annotations = { ...template.metadata?.annotations, [RESTARTED_AT]: timestampOf(now) };
  return {
    ...templateWrite(object, template, { ...template, metadata: { ...template.metadata, annotations } }),
    action: 'restart',
    title: 'Restart',
    notes: ['All of its pods are replaced, as its strategy says.'],
  };
}

function restartReplacesPods(object: KubeObject, { replicas }: ObjectReport): boolean {
  const strategy = valueAt(object, 'spec', 'updateStrategy');
  const partition = Number(valueAt(strategy, 'rollingUpdate', 'partition') ?? 0);
  const desired = replicas?.desired ?? Number(valueAt(object, 'spec', 'replicas') ?? 1);
  return valueAt(strategy, 'type') !== 'OnDelete' && desired > partition;
}

/** A healthy workload may be restarted to read its configuration again. A broken one needs a sign that new pods work. */
function restartMayHelp({ state, causes, replicas, outage }: ObjectReport): boolean {
  if (causes.length === 0) return state === 'ready';
  if (!causes.every(({ reason }) => MAY_BE_OF_ONE_POD.test(reason))) return false;
  const brokenPods = new Set(causes.flatMap(({ pods = [] }) => pods));
  if (replicas && replicas.available > 0 && brokenPods.size < replicas.updated) return true;
  // The kubelet already restarts a container that crashes, but never one that has only stopped being ready.
  return outage !== undefined && causes.every(({ reason }) => reason === 'ReadinessProbeFailed');
}

function templateWrite(
  object: KubeObject,
  from: PodTemplate,
  template: PodTemplate,
): Omit<NextStep, 'action' | 'title' | 'notes'> {
  const { uid, generation } = object.metadata;
  return { object: refOf(object), uid, generation, template, fields: templateChanges(from, template) };
}

function revertNotes(object: KubeObject): readonly string[] {
  const tool = revertingTool(object);
  return tool ? [`${tool} manages it, and will put its own version back.`] : [];
}
