import { amountText } from '../../model/amounts.js';
import { valueAt } from '../../model/json.js';
import { controllerOf, JOB, POD, type Pod, QUOTA, type Quota, templateOf } from '../../model/kinds.js';
import { isBuiltIn, type KubeObject, labelOf, refOf } from '../../model/object.js';
import { hasEnded } from '../../model/pod.js';
import type { PreflightFinding } from '../../model/preflight-finding.js';
import { quantityOf } from '../../model/quantity.js';
import { claimTemplatesOf } from '../../model/references.js';
import { count } from '../../model/text.js';
import { podTestOf } from '../plan/staying.js';
import type { Admission } from './admission.js';
import type { PlannedCluster } from './planned-cluster.js';
import { type QuotaUser, quotaFaults } from './quota.js';
import { LIMIT_RANGE, type LimitRange, limitFaults, withDefaults } from './resources.js';
import { type PodSpec, replicasOf, type Subject } from './subject.js';

/** Findings for the workloads that will not fit one namespace's quotas and LimitRanges, as those will be. */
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
  const isRefused = [...admissions.values()].some(({ quotaRefusal }) => quotaRefusal);
  if (!quotas?.length && !changesRanges && !isRefused) return [];
  const [ranges, pods] = await Promise.all([
    (quotas?.length || changesRanges) && cluster.list<LimitRange>(LIMIT_RANGE, namespace),
    quotas?.length ? cluster.list<Pod>(POD, namespace) : [],
  ]);
  const subjects = [...admissions.keys()];
  const beyondLimits =
    changesRanges && ranges
      ? subjects.flatMap((subject) => limitFaults(subject, ranges).map((finding) => [subject, finding] as const))
      : [];
  const fateOf = await podFates(namespace, quotas ?? [], cluster);
  const mayFree =
    setMayFreeRoom(namespace, subjects, cluster) || (pods ?? []).some((pod) => freesRoom(pod, fateOf(pod)));
  const refused = limits.length > 0 ? [] : standingRefusals(admissions, mayFree);
  if (!quotas || !ranges || !pods) return [...beyondLimits, ...refused];

  const byKey = new Map(subjects.map((subject) => [subject.key, subject]));
  const others = new Set(pods.filter((pod) => !byKey.has(`Pod/${namespace}/${pod.metadata.name}`)));
  const users = cluster.set.flatMap(({ key, hook, events, check }): QuotaUser | [] => {
    const { live, after } = check;
    const spec = isBuiltIn(after) && after.metadata.namespace === namespace ? templateOf(after)?.spec : undefined;
    const subject = byKey.get(key);
    const shrinks = live && check.change !== 'unchanged' && replicasOf(after) < replicasOf(live);
    if (!spec || !(subject || shrinks)) return [];
    const own = [...others].filter(podTestOf(live));
    for (const pod of own) others.delete(pod);
    const { admitted, quotaRefusal } = (subject && admissions.get(subject)) ?? {};
    const isComplete =
      admitted !== undefined || /must specify/.test(quotaRefusal?.message ?? '') || cluster.isNewNamespace(namespace);
    return {
      subject,
      isComplete,
      isLast: hook !== undefined && events.every(({ timing }) => timing === 'post'),
      spec: admitted && !changesRanges ? admitted : withDefaults(spec, ranges),
      requested: changesRanges ? undefined : quotaRefusal?.requested,
      replicas: subject?.replicas ?? replicasOf(after),
      old: own.filter((pod) => fateOf(pod) === 'runs').map(specOf),
    };
  });
  const specsOf = (fate: Fate): readonly PodSpec[] => [...others].filter((pod) => fateOf(pod) === fate).map(specOf);
  const staying = { running: specsOf('runs'), ended: specsOf('ends') };
  const answered = new Set(refused.map(([subject]) => subject));
  const ofPods = quotas
    .flatMap((quota) => [...quotaFaults(quota, users, staying)])
    .filter(([subject]) => !answered.has(subject));
  return [...beyondLimits, ...refused, ...ofPods, ...(await claimFaults(namespace, subjects, quotas, cluster))];
}

/** The quota refusals of trial pods that will still hold, whatever room is freed. They quote the server's message. */
function standingRefusals(
  admissions: ReadonlyMap<Subject, Admission>,
  mayFree: boolean,
): readonly (readonly [Subject, PreflightFinding])[] {
  return [...admissions].flatMap(([subject, { quotaRefusal }]) => {
    if (!quotaRefusal) return [];
    const { message, requested } = quotaRefusal;
    // A CronJob's pod starts at another time, when more of the quota may be free.
    if (requested && (mayFree || subject.after.kind === 'CronJob')) return [];
    const advice = /must specify/.test(message)
      ? 'Set it, or give the namespace a LimitRange with a default'
      : 'Fit the resources to the quota, or raise it';
    const at = [...subject.at, 'containers', 0, 'resources'];
    return [[subject, { reason: 'QuotaExceeded', severity: 'stuck', message, advice, at }] as const];
  });
}

function setMayFreeRoom(namespace: string | undefined, subjects: readonly Subject[], cluster: PlannedCluster): boolean {
  return (
    subjects.some(({ rolls }) => rolls) ||
    cluster.changes.some(({ live }) => live.metadata.namespace === namespace && templateOf(live))
  );
}

/** What becomes of a pod that the set does not touch: it goes on running, it ends and stays, or it is deleted. */
type Fate = 'runs' | 'ends' | 'goes';

/** A Job with a TTL of at most this is deleted, with its pods, within the default timeout. */
const SHORT_TTL_SECONDS = 600;

async function podFates(
  namespace: string | undefined,
  quotas: readonly Quota[],
  cluster: PlannedCluster,
): Promise<(pod: Pod) => Fate> {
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

function freesRoom(pod: Pod, fate: Fate): boolean {
  return fate === 'goes' || (fate === 'ends' && !hasEnded(pod));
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

// The quota names of claims, from kubernetes pkg/quota/v1/evaluator/core/persistent_volume_claims.go.
const CHARGE = /^(?:(.+)\.storageclass\.storage\.k8s\.io\/|count\/)?(persistentvolumeclaims|requests\.storage)$/;

/** A finding if the quota has no room for the claims that a StatefulSet will create, on top of the existing ones. */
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
