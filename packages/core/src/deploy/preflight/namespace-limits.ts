import { amountText } from '../../model/amounts.js';
import { valueAt } from '../../model/json.js';
import { controllerOf, JOB, POD, type Pod, QUOTA, type Quota, templateOf } from '../../model/kinds.js';
import { isBuiltIn, type KubeObject, labelOf, refOf } from '../../model/object.js';
import { hasEnded } from '../../model/pod.js';
import type { PreflightFinding } from '../../model/preflight-finding.js';
import { quantityOf } from '../../model/quantity.js';
import { claimTemplatesOf } from '../../model/references.js';
import { count } from '../../model/text.js';
import { podMatcherFor } from '../plan/remaining-objects.js';
import type { Admission } from './admission.js';
import { LIMIT_RANGE, type LimitRange, limitFaults, withDefaults } from './limit-ranges.js';
import type { PlannedCluster } from './planned-cluster.js';
import { type QuotaUser, quotaFaults } from './quota.js';
import { type FullPodSpec, replicasOf, type StartingWorkload } from './starting-workload.js';

/** Findings for the workloads that will not fit one namespace's quotas and LimitRanges, as those will be. */
export async function namespaceLimitFaults(
  namespace: string | undefined,
  all: ReadonlyMap<StartingWorkload, Admission>,
  cluster: PlannedCluster,
): Promise<readonly (readonly [StartingWorkload, PreflightFinding])[]> {
  const limits = [QUOTA.kind, 'LimitRange'].flatMap((kind) => cluster.changing(kind, namespace));
  const admissions = new Map(
    [...all].filter(([{ key, after }, { admitted }]) => {
      const isEarlier = limits.some((limit) => cluster.comesBefore(key, limit.key));
      if (isEarlier && !admitted)
        cluster.noteUnchecked(`the room for ${labelOf(refOf(after))} (it starts before the set's limits are written)`);
      return !isEarlier;
    }),
  );
  const quotas = await cluster.list<Quota>(QUOTA, namespace);
  const changesRanges = cluster.changing('LimitRange', namespace).length > 0;
  const isRefused = [...admissions.values()].some(({ quotaRefusal }) => quotaRefusal);
  if (!quotas?.length && !changesRanges && !isRefused) return [];
  const [ranges, pods] = await Promise.all([
    (quotas?.length || changesRanges) && cluster.list<LimitRange>(LIMIT_RANGE, namespace),
    quotas?.length ? cluster.list<Pod>(POD, namespace) : [],
  ]);
  const workloads = [...admissions.keys()];
  const beyondLimits =
    changesRanges && ranges
      ? workloads.flatMap((workload) => limitFaults(workload, ranges).map((finding) => [workload, finding] as const))
      : [];
  const outlookOf = await podOutlooks(namespace, quotas ?? [], cluster);
  const mayFree =
    setMayFreeRoom(namespace, workloads, cluster) || (pods ?? []).some((pod) => freesRoom(pod, outlookOf(pod)));
  const refused = limits.length > 0 ? [] : lastingQuotaRefusals(admissions, mayFree);
  if (!quotas || !ranges || !pods) return [...beyondLimits, ...refused];

  const byKey = new Map(workloads.map((workload) => [workload.key, workload]));
  const others = new Set(pods.filter((pod) => !byKey.has(`Pod/${namespace}/${pod.metadata.name}`)));
  const users = cluster.set.flatMap(({ key, hook, events, check }): QuotaUser | [] => {
    const { live, after } = check;
    const spec = isBuiltIn(after) && after.metadata.namespace === namespace ? templateOf(after)?.spec : undefined;
    const workload = byKey.get(key);
    const shrinks = live && check.change !== 'unchanged' && replicasOf(after) < replicasOf(live);
    if (!spec || !(workload || shrinks)) return [];
    const own = [...others].filter(podMatcherFor(live));
    for (const pod of own) others.delete(pod);
    const { admitted, quotaRefusal } = (workload && admissions.get(workload)) ?? {};
    const isComplete =
      admitted !== undefined || /must specify/.test(quotaRefusal?.message ?? '') || cluster.isNewNamespace(namespace);
    return {
      workload,
      isComplete,
      isLast: hook !== undefined && events.every(({ timing }) => timing === 'post'),
      spec: admitted && !changesRanges ? admitted : withDefaults(spec, ranges),
      requested: changesRanges ? undefined : quotaRefusal?.requested,
      replicas: workload?.replicas ?? replicasOf(after),
      old: own.filter((pod) => outlookOf(pod) === 'runs').map(specOf),
    };
  });
  const specsOf = (outlook: PodOutlook): readonly FullPodSpec[] =>
    [...others].filter((pod) => outlookOf(pod) === outlook).map(specOf);
  const staying = { running: specsOf('runs'), ended: specsOf('ends') };
  const answered = new Set(refused.map(([workload]) => workload));
  const ofPods = quotas
    .flatMap((quota) => [...quotaFaults(quota, users, staying)])
    .filter(([workload]) => !answered.has(workload));
  return [...beyondLimits, ...refused, ...ofPods, ...(await claimFaults(namespace, workloads, quotas, cluster))];
}

/** The quota refusals of trial pods that will still hold, whatever room is freed. They quote the server's message. */
function lastingQuotaRefusals(
  admissions: ReadonlyMap<StartingWorkload, Admission>,
  mayFree: boolean,
): readonly (readonly [StartingWorkload, PreflightFinding])[] {
  return [...admissions].flatMap(([workload, { quotaRefusal }]) => {
    if (!quotaRefusal) return [];
    const { message, requested } = quotaRefusal;
    // A CronJob's pod starts at another time, when more of the quota may be free.
    if (requested && (mayFree || workload.after.kind === 'CronJob')) return [];
    const advice = /must specify/.test(message)
      ? 'Set it, or give the namespace a LimitRange with a default'
      : 'Fit the resources to the quota, or raise it';
    const at = [...workload.at, 'containers', 0, 'resources'];
    return [[workload, { reason: 'QuotaExceeded', severity: 'stuck', message, advice, at }] as const];
  });
}

function setMayFreeRoom(
  namespace: string | undefined,
  workloads: readonly StartingWorkload[],
  cluster: PlannedCluster,
): boolean {
  return (
    workloads.some(({ rolls }) => rolls) ||
    cluster.changes.some(({ live }) => live.metadata.namespace === namespace && templateOf(live))
  );
}

/** What becomes of a pod that the set does not touch: it goes on running, it ends and stays, or it is deleted. */
type PodOutlook = 'runs' | 'ends' | 'goes';

/** A Job with a TTL of at most this is deleted, with its pods, within the default timeout. */
const SHORT_TTL_SECONDS = 600;

async function podOutlooks(
  namespace: string | undefined,
  quotas: readonly Quota[],
  cluster: PlannedCluster,
): Promise<(pod: Pod) => PodOutlook> {
  const countsEnded = quotas.some(({ spec }) => spec?.hard?.['count/pods'] !== undefined);
  const jobs = countsEnded ? await cluster.attempt(undefined, () => cluster.reader.list(JOB, namespace)) : [];
  const expiring = new Set(
    (jobs ?? []).flatMap((job) =>
      Number(valueAt(job, 'spec', 'ttlSecondsAfterFinished')) <= SHORT_TTL_SECONDS ? [job.metadata.uid] : [],
    ),
  );
  return (pod) => {
    const owner = controllerOf(pod);
    if (pod.metadata.deletionTimestamp || (owner && expiring.has(owner.uid))) return 'goes';
    const { restartPolicy = 'Always', activeDeadlineSeconds } = specOf(pod);
    // A pod that is never restarted may still run for ever. It is expected to end if it has an owner or is in the set.
    const isAwaited = owner !== undefined || cluster.inSet(refOf(pod)) !== undefined;
    const willEnd = restartPolicy !== 'Always' && (isAwaited || activeDeadlineSeconds !== undefined);
    return hasEnded(pod) || willEnd ? 'ends' : 'runs';
  };
}

function freesRoom(pod: Pod, outlook: PodOutlook): boolean {
  return outlook === 'goes' || (outlook === 'ends' && !hasEnded(pod));
}

async function claimFaults(
  namespace: string | undefined,
  workloads: readonly StartingWorkload[],
  quotas: readonly Quota[],
  cluster: PlannedCluster,
): Promise<readonly (readonly [StartingWorkload, PreflightFinding])[]> {
  const withClaims = workloads.filter(({ after }) => claimTemplatesOf(after).length > 0);
  const claims =
    withClaims.length > 0 &&
    quotas.length > 0 &&
    (await cluster.list({ apiVersion: 'v1', kind: 'PersistentVolumeClaim' }, namespace));
  return withClaims.flatMap((workload) =>
    quotas.flatMap((quota) => {
      const finding = claims && claimQuotaFault(quota, workload, claims);
      return finding ? [[workload, finding] as const] : [];
    }),
  );
}

function specOf(pod: KubeObject): FullPodSpec {
  return pod.spec as FullPodSpec;
}

// The quota names of claims, from kubernetes pkg/quota/v1/evaluator/core/persistent_volume_claims.go.
const CHARGE = /^(?:(.+)\.storageclass\.storage\.k8s\.io\/|count\/)?(persistentvolumeclaims|requests\.storage)$/;

/** A finding if the quota has no room for the claims that a StatefulSet will create, on top of the existing ones. */
function claimQuotaFault(
  quota: Quota,
  { after, replicas }: StartingWorkload,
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
