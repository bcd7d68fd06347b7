import { valueAt } from '../../model/json.js';
import { POD, type Pod, QUOTA, type Quota, templateOf } from '../../model/kinds.js';
import { isBuiltIn, type KubeObject, labelOf, refOf } from '../../model/object.js';
import type { Omen } from '../../model/omen.js';
import { isLive } from '../../model/pod.js';
import { parseSelector, selectorText } from '../../model/selector.js';
import { changeOf } from '../survey/check-object.js';
import type { Admission } from './admission.js';
import { claimQuotaFault } from './claim-quota.js';
import type { Foresight } from './foresight.js';
import { quotaFaults, type Tenant } from './quota.js';
import { claimTemplatesOf } from './requirements.js';
import { type LimitRange, limitFaults, withDefaults } from './resources.js';
import { type PodSpec, replicasOf, type Subject } from './subject.js';

/** Whether the workload, as it is now, made this pod. */
export function makerTestOf(live: KubeObject | undefined): (pod: KubeObject) => boolean {
  const selector = valueAt(live, 'spec', 'selector') as object | undefined;
  const text = selectorText(
    live?.kind === 'ReplicationController' ? { matchLabels: selector as Record<string, string> } : selector,
  );
  const matches = parseSelector(text);
  return ({ metadata }) => text !== '' && Boolean(metadata.ownerReferences?.length) && matches(metadata.labels);
}

/** What one namespace's quotas and LimitRanges, as they will be, leave no room for. */
export async function roomFaults(
  namespace: string | undefined,
  all: ReadonlyMap<Subject, Admission>,
  foresight: Foresight,
): Promise<readonly (readonly [Subject, Omen])[]> {
  const limits = [QUOTA.kind, 'LimitRange'].flatMap((kind) => foresight.changing(kind, namespace));
  const admissions = new Map(
    [...all].filter(([{ key, after }, { admitted }]) => {
      const isEarlier = limits.some(({ item }) => foresight.comesBefore(key, item.key));
      if (isEarlier && !admitted)
        foresight.leaveUnchecked(
          `the room for ${labelOf(refOf(after))} (it starts before the set's limits are written)`,
        );
      return !isEarlier;
    }),
  );
  const quotas = await foresight.list<Quota>(QUOTA, namespace);
  const changesRanges = foresight.changing('LimitRange', namespace).length > 0;
  if (!quotas?.length && !changesRanges) return quotas ? [] : byRefusalAlone(namespace, admissions, foresight);
  const [ranges, pods] = await Promise.all([
    foresight.list<LimitRange>({ apiVersion: 'v1', kind: 'LimitRange' }, namespace),
    quotas?.length ? foresight.list<Pod>(POD, namespace) : [],
  ]);
  const subjects = [...admissions.keys()];
  const beyondLimits =
    changesRanges && ranges
      ? subjects.flatMap((subject) => limitFaults(subject, ranges).map((omen) => [subject, omen] as const))
      : [];
  if (!quotas || !ranges || !pods) return [...beyondLimits, ...byRefusalAlone(namespace, admissions, foresight)];

  const byKey = new Map(subjects.map((subject) => [subject.key, subject]));
  const others = new Set(pods.filter((pod) => isLive(pod) && !byKey.has(`Pod/${namespace}/${pod.metadata.name}`)));
  const tenants = foresight.set.flatMap(({ item, check }): Tenant | [] => {
    const { live, after } = check;
    const spec = isBuiltIn(after) && after.metadata.namespace === namespace ? templateOf(after)?.spec : undefined;
    const subject = byKey.get(item.key);
    const shrinks = live && changeOf(check, item) !== 'unchanged' && replicasOf(after) < replicasOf(live);
    if (!spec || !(subject || shrinks)) return [];
    const own = [...others].filter(makerTestOf(live));
    for (const pod of own) others.delete(pod);
    const { admitted, quotaSays } = (subject && admissions.get(subject)) ?? {};
    const isComplete =
      admitted !== undefined || /must specify/.test(quotaSays ?? '') || foresight.isNewNamespace(namespace);
    const future = admitted && !changesRanges ? admitted : withDefaults(spec, ranges);
    return {
      subject,
      isComplete,
      isLast: item.hook !== undefined && item.events.every(({ timing }) => timing === 'post'),
      spec: future,
      replicas: subject?.replicas ?? replicasOf(after),
      old: own.map(specOf),
    };
  });
  const ofPods = quotas.flatMap((quota) => [...quotaFaults(quota, tenants, [...others].map(specOf))]);
  return [...beyondLimits, ...ofPods, ...(await claimFaults(namespace, subjects, quotas, foresight))];
}

async function claimFaults(
  namespace: string | undefined,
  subjects: readonly Subject[],
  quotas: readonly Quota[],
  foresight: Foresight,
): Promise<readonly (readonly [Subject, Omen])[]> {
  const makers = subjects.filter(({ after }) => claimTemplatesOf(after).length > 0);
  const claims =
    makers.length > 0 &&
    quotas.length > 0 &&
    (await foresight.list({ apiVersion: 'v1', kind: 'PersistentVolumeClaim' }, namespace));
  return makers.flatMap((subject) =>
    quotas.flatMap((quota) => {
      const omen = claims && claimQuotaFault(quota, subject, claims);
      return omen ? [[subject, omen] as const] : [];
    }),
  );
}

function specOf(pod: KubeObject): PodSpec {
  return pod.spec as PodSpec;
}

/** Where the quota cannot be read, its refusal counts only if nothing in the set could make room. */
function byRefusalAlone(
  namespace: string | undefined,
  admissions: ReadonlyMap<Subject, Admission>,
  foresight: Foresight,
): readonly (readonly [Subject, Omen])[] {
  const mayFree = foresight.set.some(({ item, check }) => {
    const isLimit = item.desired.kind === QUOTA.kind || item.desired.kind === 'LimitRange';
    return (
      item.desired.metadata.namespace === namespace &&
      (isLimit || (check.live && templateOf(check.live))) &&
      changeOf(check, item) !== 'unchanged'
    );
  });
  return [...admissions].flatMap(([subject, { quotaSays: message }]) => {
    if (!message || mayFree || subject.after.kind === 'CronJob') return [];
    const omen = {
      reason: 'QuotaExceeded',
      severity: 'stuck',
      message,
      advice: 'Fit the resources to the quota, or raise it',
      at: subject.at,
    } as const;
    return [[subject, omen] as const];
  });
}
