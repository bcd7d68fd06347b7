// What a pod is charged, and which scopes match it, is as in kubernetes pkg/quota/v1/evaluator/core/pods.go.
import { maxUnavailableOf } from '../../await/diagnosis/deadlock.js';
import { amountText, podResourceTotal, type RequestsOrLimits, ROUNDING_TOLERANCE } from '../../model/amounts.js';
import { valueAt } from '../../model/json.js';
import { containersOf, DEPLOYMENT, isKind, type Quota } from '../../model/kinds.js';
import type { PreflightFinding } from '../../model/preflight-finding.js';
import { quantityOf } from '../../model/quantity.js';
import { count } from '../../model/text.js';
import type { FullPodSpec, StartingWorkload } from './starting-workload.js';

/** A quota's refusal of a trial pod. */
export interface QuotaRefusal {
  readonly message: string;
  /**
   * What the server charged the pod, with all defaults, sidecars and overhead. Absent if the quota was not exceeded, as
   * when the pod only lacks a required request.
   */
  readonly requested?: ReadonlyMap<string, number>;
}

// Parses the message of apiserver pkg/admission/plugin/resourcequota/controller.go.
export function quotaRefusalIn(message: string): QuotaRefusal {
  const [, list] = /exceeded quota: \S+, requested: (\S+), used: /.exec(message) ?? [];
  if (!list) return { message };
  const pairs = list.split(',').map((each) => each.split('='));
  return { message, requested: new Map(pairs.map(([name = '', amount]) => [name, quantityOf(amount)])) };
}

/** The pods that the set does not touch, and that are not about to be deleted. */
interface StayingPods {
  readonly running: readonly FullPodSpec[];
  /** The pods that have ended or will end. Only `count/pods` counts them. */
  readonly ended: readonly FullPodSpec[];
}

/** A workload of the set that changes, with the pods that it has and those that it will have. */
export interface QuotaUser {
  readonly old: readonly FullPodSpec[];
  readonly replicas: number;
  /** The spec of the new pods, with the defaults that they will get. */
  readonly spec: FullPodSpec;
  /** What the server charged the trial pod. These figures override the spec's. */
  readonly requested?: QuotaRefusal['requested'] | undefined;
  /** Absent if the workload is only scaled down. */
  readonly workload?: StartingWorkload | undefined;
  /** Whether the spec includes everything that could add a request to the pod, such as a webhook's changes. */
  readonly isComplete?: boolean;
  /** The workload starts only once the rest is up, as a post-install hook does. */
  readonly isLast?: boolean;
}

function chargeFor(name: string): { readonly side: RequestsOrLimits; readonly resource: string } | 'pods' | undefined {
  if (name === 'pods' || name === 'count/pods') return 'pods';
  const [, side = 'requests', resource = ''] = /^(?:(requests|limits)\.)?(.*)$/.exec(name) ?? [];
  const isCompute = /^(cpu|memory|ephemeral-storage|hugepages-.*)$/.test(resource);
  return isCompute || (name.startsWith('requests.') && resource.includes('/'))
    ? { side: side as RequestsOrLimits, resource }
    : undefined;
}

/** Whether the quota's scopes match the pod. An unknown scope matches nothing, so that it raises no false alarm. */
function scopesMatch({ spec: quota }: Quota, pod: FullPodSpec): boolean {
  const isBestEffort = ['cpu', 'memory'].every(
    (each) => podResourceTotal(pod, 'requests', each) + podResourceTotal(pod, 'limits', each) === 0,
  );
  const isTerminating = pod.activeDeadlineSeconds !== undefined;
  const scopes = [
    ...(quota?.scopes ?? []).map((scopeName) => ({ scopeName, operator: 'Exists', values: [] })),
    ...(quota?.scopeSelector?.matchExpressions ?? []),
  ];
  return scopes.every(({ scopeName, operator, values = [] as readonly string[] }) => {
    const { priorityClassName: name = '' } = pod;
    const isListed = (values as readonly string[]).includes(name);
    const byClass = { In: isListed, NotIn: !isListed, Exists: name !== '', DoesNotExist: name === '' }[operator];
    const answers = {
      Terminating: isTerminating,
      NotTerminating: !isTerminating,
      BestEffort: isBestEffort,
      NotBestEffort: !isBestEffort,
      PriorityClass: byClass,
    };
    return Reflect.get(answers, scopeName) === true;
  });
}

/**
 * Finds the quota faults that one trial pod cannot show: too many replicas, no room for a surge, or a quota that the
 * set itself changes. It assumes the best order of events: whatever the set frees is free, and every Job has ended.
 */
export function quotaFaults(
  quota: Quota,
  users: readonly QuotaUser[],
  others: StayingPods,
): ReadonlyMap<StartingWorkload, PreflightFinding> {
  const findings = new Map<StartingWorkload, PreflightFinding>();
  const label = `resourcequota/${quota.metadata.name}`;
  for (const [name, limit] of Object.entries(quota.spec?.hard ?? {})) {
    const charge = chargeFor(name);
    if (!charge) continue;
    const cost = (pod: FullPodSpec): number => {
      if (!scopesMatch(quota, pod)) return 0;
      return charge === 'pods' ? 1 : podResourceTotal(pod, charge.side, charge.resource);
    };
    const sum = (pods: readonly FullPodSpec[]): number => pods.reduce((total, pod) => total + cost(pod), 0);
    const costOf = ({ spec, requested }: QuotaUser): number =>
      (scopesMatch(quota, spec) && requested?.get(name)) || cost(spec);
    const finalUsageOf = (user: QuotaUser): number => (isLongRunning(user.spec) ? user.replicas * costOf(user) : 0);
    const hard = quantityOf(limit) * ROUNDING_TOLERANCE;
    const base = sum(others.running) + (name === 'count/pods' ? sum(others.ended) : 0);
    const finalUsage = users.reduce((total, user) => total + finalUsageOf(user), base);
    const lowestUsage = users.reduce((total, user) => total + Math.min(sum(user.old), finalUsageOf(user)), base);
    const text = (amount: number): string => amountText(amount, name);

    for (const user of users) {
      const { workload, spec, replicas, old, isComplete } = user;
      if (!workload || findings.has(workload) || !scopesMatch(quota, spec)) continue;
      const at = [...workload.at, 'containers', 0, 'resources'];
      const addFinding = (message: string, advice: string, more?: Partial<PreflightFinding>): unknown =>
        findings.set(workload, {
          reason: 'QuotaExceeded',
          severity: 'stuck',
          message: `${label} ${message}`,
          advice,
          at,
          ...more,
        });
      const podCost = costOf(user);
      const limitText = `it sets ${name} to ${limit}`;
      // With maxUnavailable 0, no old pod stops before a new one is ready.
      const mustSurge =
        workload.rolls &&
        isKind(workload.after, DEPLOYMENT) &&
        workload.after.spec?.strategy?.type !== 'Recreate' &&
        maxUnavailableOf(workload.after) === 0 &&
        old.length > 0 &&
        old.length <= replicas;
      // Usage peaks with the first new pod or, if the new pods are larger, with the last.
      const oldPodUsage = mustSurge ? Math.max(sum(old), (old.length - 1) * podCost + sum(old) / old.length) : 0;
      const othersUsage = user.isLast
        ? finalUsage - finalUsageOf(user)
        : lowestUsage - Math.min(sum(old), finalUsageOf(user));
      const inUse = workload.after.kind === 'CronJob' ? 0 : othersUsage + oldPodUsage;
      const each = charge === 'pods' ? '' : ` of ${text(podCost)}`;
      if (isComplete && charge !== 'pods' && lacksRequiredAmount(spec, charge.side, charge.resource))
        addFinding(
          `refuses a pod unless each container sets ${charge.side}.${charge.resource}`,
          'Set it, or give the namespace a LimitRange with a default',
        );
      else if (podCost === 0 || valueAt(workload.after, 'spec', 'updateStrategy', 'rollingUpdate', 'partition'))
        continue;
      else if (finalUsage > hard && finalUsageOf(user) > sum(old))
        addFinding(
          `has no room for ${count(replicas, 'pod')}${each}: ${limitText}, and the namespace would need ${text(finalUsage)}`,
          'Fit the resources or the replicas to the quota, or raise it',
          { sparesReplacements: finalUsage - finalUsageOf(user) + Math.min(old.length, replicas) * podCost <= hard },
        );
      else if (inUse + podCost > hard && mustSurge)
        addFinding(
          `has no room for the surge: ${limitText}, and with a new pod beside the old ones the namespace would need ${text(inUse + podCost)}`,
          'Raise the quota, or set strategy.rollingUpdate.maxUnavailable to 1',
          { at: ['spec', 'strategy'] },
        );
      else if (inUse + podCost > hard)
        addFinding(
          `has no room for a pod${each}: ${limitText}, and ${text(inUse)} is in use`,
          'Fit the resources to the quota, or raise it',
        );
    }
  }
  return findings;
}

function isLongRunning({ restartPolicy = 'Always' }: FullPodSpec): boolean {
  return restartPolicy === 'Always';
}

function lacksRequiredAmount(spec: FullPodSpec, side: RequestsOrLimits, resource: string): boolean {
  const isRequired = (resource === 'cpu' || resource === 'memory') && !spec.resources;
  return isRequired && containersOf({ spec }).some(({ resources }) => resources?.[side]?.[resource] === undefined);
}
