import { amountText } from '../../model/amounts.js';
import { valueAt } from '../../model/json.js';
import { POD, type Pod, QUOTA, type Quota, templateOf } from '../../model/kinds.js';
import { isBuiltIn, type KubeObject, labelOf, refOf } from '../../model/object.js';
import { isLive } from '../../model/pod.js';
import type { PreflightFinding } from '../../model/preflight-finding.js';
import { quantityOf } from '../../model/quantity.js';
import { claimTemplatesOf } from '../../model/references.js';
import { count } from '../../model/text.js';
import { podTestOf } from '../plan/staying.js';
import type { Admission } from './admission.js';
import type { PlannedCluster } from './planned-cluster.js';
import { type QuotaUser, quotaFaults } from './quota.js';
import { type LimitRange, limitFaults, withDefaults } from './resources.js';
import { type PodSpec, replicasOf, type Subject } from './subject.js';

/** What one namespace's quotas and LimitRanges, as they will be, leave no room for. */
export async function roomFaults(
  namespace: string | undefined,
  all: ReadonlyMap<Subject, Admission>,
  cluster: PlannedCluster,
): Promise<readonly (readonly [Subject, PreflightFinding])[]> {
  const limits = [QUOTA.kind, 'LimitRange'].flatMap((kind) => cluster.changing(kind, namespace));
  const admissions = new Map(
    [...all].filter(([{ key, after }, { admitted }]) => {
      const isEarlier = limits.some((limit) => cluster.comesBefore(key, limit.key));
      if (isEarlier && !admitted)
        cluster.leaveUnchecked(`the room for ${labelOf(refOf(after))} (it starts before the set's limits are written)`);
      return !isEarlier;
    }),
  );
  const quotas = await cluster.list<Quota>(QUOTA, namespace);
  const changesRanges = cluster.changing('LimitRange', namespace).length > 0;
  if (!quotas?.length && !changesRanges) return quotas ? [] : byRefusalAlone(namespace, admissions, cluster);
  const [ranges, pods] = await Promise.all([
    cluster.list<LimitRange>({ apiVersion: 'v1', kind: 'LimitRange' }, namespace),
    quotas?.length ? cluster.list<Pod>(POD, namespace) : [],
  ]);
  const subjects = [...admissions.keys()];
  const beyondLimits =
    changesRanges && ranges
      ? subjects.flatMap((subject) => limitFaults(subject, ranges).map((finding) => [subject, finding] as const))
      : [];
  if (!quotas || !ranges || !pods) return [...beyondLimits, ...byRefusalAlone(namespace, admissions, cluster)];

  const byKey = new Map(subjects.map((subject) => [subject.key, subject]));
  const others = new Set(pods.filter((pod) => isLive(pod) && !byKey.has(`Pod/${namespace}/${pod.metadata.name}`)));
  const users = cluster.set.flatMap(({ key, hook, events, check }): QuotaUser | [] => {
    const { live, after } = check;
    const spec = isBuiltIn(after) && after.metadata.namespace === namespace ? templateOf(after)?.spec : undefined;
    const subject = byKey.get(key);
    const shrinks = live && check.change !== 'unchanged' && replicasOf(after) < replicasOf(live);
    if (!spec || !(subject || shrinks)) return [];
    const own = [...others].filter(podTestOf(live));
    for (const pod of own) others.delete(pod);
    const { admitted, quotaSays } = (subject && admissions.get(subject)) ?? {};
    const isComplete =
      admitted !== undefined || /must specify/.test(quotaSays ?? '') || cluster.isNewNamespace(namespace);
    const future = admitted && !changesRanges ? admitted : withDefaults(spec, ranges);
    return {
      subject,
      isComplete,
      isLast: hook !== undefined && events.every(({ timing }) => timing === 'post'),
      spec: future,
      replicas: subject?.replicas ?? replicasOf(after),
      old: own.map(specOf),
    };
  });
  const ofPods = quotas.flatMap((quota) => [...quotaFaults(quota, users, [...others].map(specOf))]);
  return [...beyondLimits, ...ofPods, ...(await claimFaults(namespace, subjects, quotas, cluster))];
}

async function claimFaults(
  namespace: string | undefined,
  subjects: readonly Subject[],
  quotas: readonly Quota[],
  cluster: PlannedCluster,
): Promise<readonly (readonly [Subject, PreflightFinding])[]> {
  const makers = subjects.filter(({ after }) => claimTemplatesOf(after).length > 0);
  const claims =
    makers.length > 0 &&
    quotas.length > 0 &&
    (await cluster.list({ apiVersion: 'v1', kind: 'PersistentVolumeClaim' }, namespace));
  return makers.flatMap((subject) =>
    quotas.flatMap((quota) => {
      const finding = claims && claimQuotaFault(quota, subject, claims);
      return finding ? [[subject, finding] as const] : [];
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
  cluster: PlannedCluster,
): readonly (readonly [Subject, PreflightFinding])[] {
  const mayFree = cluster.set.some(({ desired, check }) => {
    const isLimit = desired.kind === QUOTA.kind || desired.kind === 'LimitRange';
    return (
      desired.metadata.namespace === namespace &&
      (isLimit || (check.live && templateOf(check.live))) &&
      check.change !== 'unchanged'
    );
  });
  return [...admissions].flatMap(([subject, { quotaSays: message }]) => {
    if (!message || mayFree || subject.after.kind === 'CronJob') return [];
    const finding = {
      reason: 'QuotaExceeded',
      severity: 'stuck',
      message,
      advice: 'Fit the resources to the quota, or raise it',
      at: subject.at,
    } as const;
    return [[subject, finding] as const];
  });
}
// The names are those of kubernetes pkg/quota/v1/evaluator/core/persistent_volume_claims.go.

const CHARGE = /^(?:(.+)\.storageclass\.storage\.k8s\.io\/|count\/)?(persistentvolumeclaims|requests\.storage)$/;

/** Whether the quota has room for the claims that a StatefulSet is going to make, beside those that there are. */
function claimQuotaFault(
  quota: Quota,
  { after, replicas }: Subject,
  claims: readonly KubeObject[],
): PreflightFinding | undefined {
  const names = new Set(claims.map(({ metadata }) => metadata.name));
  const first = Number(valueAt(after, 'spec', 'ordinals', 'start') ?? 0);
  const coming = claimTemplatesOf(after).flatMap((template) =>
    Array.from(
      { length: Math.min(replicas, 10_000) },
      (_, index) => `${template.metadata.name}-${after.metadata.name}-${first + index}`,
    ).flatMap((name) => (names.has(name) ? [] : template)),
  );
  for (const [name, limit] of Object.entries(
    quota.spec?.scopes || quota.spec?.scopeSelector ? {} : (quota.spec?.hard ?? {}),
  )) {
    const [, storageClass, charge] = CHARGE.exec(name) ?? [];
    const cost = (claim: KubeObject): number => {
      if (!charge || (storageClass && valueAt(claim, 'spec', 'storageClassName') !== storageClass)) return 0;
      return charge === 'requests.storage' ? quantityOf(valueAt(claim, 'spec', 'resources', 'requests', 'storage')) : 1;
    };
    const [more = 0, used = 0] = [coming, claims].map((each) => each.reduce((total, claim) => total + cost(claim), 0));
    if (more === 0 || !(used + more > quantityOf(limit))) continue;
    const need = amountText(used + more, charge ?? '');
    return {
      reason: 'QuotaExceeded',
      severity: 'stuck',
      message: `resourcequota/${quota.metadata.name} has no room for its ${count(coming.length, 'claim')}: it sets ${name} to ${limit}, and the namespace would need ${need}`,
      advice: 'Fit the claims to the quota, or raise it',
      at: ['spec', 'volumeClaimTemplates'],
      sparesReplacements: true,
    };
  }
  return undefined;
}
