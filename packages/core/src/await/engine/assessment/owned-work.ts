// A custom resource or CronJob is not ready, whatever its status says, while a workload or Job that it owns is broken.
import type { V1CronJob } from '@kubernetes/client-node';
import { completionOf } from '../../../model/completion.js';
import { changedAt } from '../../../model/configuration.js';
import type { Finding } from '../../../model/finding.js';
import { hintFor, hintText } from '../../../model/hint.js';
import { sameJson, valueAt } from '../../../model/json.js';
import {
  CRON_JOB,
  DAEMON_SET,
  DEPLOYMENT,
  isKind,
  JOB,
  oldestFirst,
  POD,
  STATEFUL_SET,
  type Typed,
  templateOf,
  timeOf,
} from '../../../model/kinds.js';
import { isBuiltIn, type KubeObject, labelOf, refOf } from '../../../model/object.js';
import { isLive, isReady } from '../../../model/pod.js';
import { isWaived } from '../../../model/waivers.js';
import { diagnose } from '../../diagnosis/diagnose.js';
import { isRoute } from '../../links/backends.js';
import { isGitOpsKind } from '../../links/gitops.js';
import { lastRunHasFailed } from '../../readiness/cluster-objects.js';
import { isSilentKind } from '../../readiness/custom/rule-for.js';
import { jobRollout } from '../../readiness/job.js';
import { judgeOwned } from '../../readiness/owned.js';
import { type Context, hasObserved, progressing, type Verdict, withWarnings } from '../../readiness/verdict.js';
import type { Evidence } from '../../snapshot/evidence.js';

export function withOwnedWork(
  verdict: Verdict,
  object: KubeObject,
  context: Context,
  waivers?: readonly string[],
): Verdict {
  if (verdict.state !== 'ready' || verdict.isFinal) return verdict;
  if (isKind(object, CRON_JOB)) return withRuns(verdict, object as Typed<V1CronJob>, context);
  return isBuiltIn(object) || isRoute(object) || isSilentKind(object) || isGitOpsKind(object)
    ? verdict
    : withWorkloads(verdict, object, context, waivers);
}

/** Checks the workloads that a ready custom resource owns. One that still serves and is not stuck is only a warning. */
function withWorkloads(verdict: Verdict, owner: KubeObject, context: Context, waivers?: readonly string[]): Verdict {
  const { evidence, clock } = context;
  const { namespace } = owner.metadata;
  // A cluster-scoped owner's workloads could be in any namespace, and we only read the namespaces that were named.
  const workloads = (namespace ? [DEPLOYMENT, STATEFUL_SET, DAEMON_SET, JOB, POD] : [])
    .flatMap((kind) => evidence.select<KubeObject>(kind, namespace, '') ?? [])
    .filter((workload) => !isHealthyByStatus(workload) && isOwnedBy(workload, owner, evidence));
  const warnings: string[] = [];
  const findings: Finding[] = [];
  let summary: string | undefined;
  for (const workload of workloads) {
    const { verdict: own, rollout } = judgeOwned(workload, context);
    if (!rollout || own.state === 'ready' || own.state === 'suspended') continue;
    const causes = [...diagnose(rollout, evidence, clock), ...(own.findings ?? [])];
    const { available = 0, old = 0 } = own.replicas ?? {};
    const text = `${labelOf(refOf(workload))} is not ready: ${own.message}`;
    const isStuck = causes.some(({ severity }) => severity !== 'slow');
    // An operator's Jobs and bare pods are often short-lived (a backup) or unready by design (a standby). They only
    // count when they are stuck.
    const isShortLived = isKind(workload, JOB) || isKind(workload, POD);
    if (isShortLived && !isStuck) continue;
    const isAllWaived = causes.length > 0 && causes.every(({ reason }) => isWaived(reason, workload, waivers));
    if (isAllWaived || (available > 0 && old === 0 && !isStuck)) warnings.push(text);
    else {
      findings.push(...causes);
      summary ??= text;
    }
  }
  if (summary) return progressing('WorkloadNotReady', `its status says that it is ready, but ${summary}`, { findings });
  return warnings.length > 0 ? withWarnings(verdict, warnings) : verdict;
}

const MAX_DEPTH = 3;

/** Whether `owner` owns the object, directly or through other custom resources. */
function isOwnedBy({ metadata }: KubeObject, owner: KubeObject, evidence: Evidence, depth = MAX_DEPTH): boolean {
  return (metadata.ownerReferences ?? []).some(({ apiVersion, kind, name, uid }) => {
    if (uid === owner.metadata.uid) return true;
    const parent =
      depth > 1 && !isBuiltIn({ apiVersion, kind }) && evidence.find({ apiVersion, kind }, metadata.namespace, name);
    return parent && isOwnedBy(parent, owner, evidence, depth - 1);
  });
}

/** Whether a workload's status alone shows that it is healthy or has finished. Its pods then need not be read. */
export function isHealthyByStatus(workload: KubeObject): boolean {
  if (isKind(workload, POD)) return !isLive(workload) || isReady(workload);
  if (isKind(workload, JOB)) return completionOf(workload) !== undefined;
  const status = (name: string): number => Number(valueAt(workload, 'status', name) ?? 0);
  const isDaemon = isKind(workload, DAEMON_SET);
  const desired = isDaemon ? status('desiredNumberScheduled') : Number(valueAt(workload, 'spec', 'replicas') ?? 1);
  const counts = isDaemon
    ? ['updatedNumberScheduled', 'numberAvailable']
    : ['replicas', 'updatedReplicas', 'readyReplicas'];
  return (
    hasObserved({ observedGeneration: status('observedGeneration') }, workload.metadata) &&
    counts.every((name) => status(name) === desired)
  );
}

/**
 * Reasons that are about a run which has started, or is about to. The Job's own policy decides whether that run fails.
 */
const STARTED_RUN_REASONS =
  /^(JobRetrying|ContainerFailed|PodFailed|OOMKilled|Evicted|PodTerminating|PodNotReady|InitContainerRunning|SlowImagePull|HeldBySidecar|Hook\w+|ReadinessGate|\w+ProbeFailed)$/;

/**
 * Whether the cause of a finished run's failure would affect the next run too: a fault in the template, or an object
 * that is still missing or unchanged.
 */
function wouldHappenAgain({ reason, lacks }: Finding, { metadata }: KubeObject, evidence: Evidence): boolean {
  if (!lacks) return /^(CommandNotFound|InvalidImageName|SecurityContextRefused)$/.test(reason);
  const source = evidence.find({ apiVersion: lacks.apiVersion, kind: lacks.kind }, lacks.namespace, lacks.name);
  return source === null || (source !== undefined && changedAt(source) < timeOf(metadata.creationTimestamp));
}

/** Checks that a CronJob's active or last failed Job could start its pods. */
function withRuns(verdict: Verdict, cronJob: Typed<V1CronJob>, { evidence, clock }: Context): Verdict {
  const { metadata, spec, status } = cronJob;
  const runs = lastRunHasFailed(cronJob)
    ? (evidence.owned(JOB, metadata.namespace, '')?.(cronJob) ?? []).toSorted(oldestFirst).slice(-1)
    : (status?.active ?? []).flatMap(({ name = '' }) => evidence.find(JOB, metadata.namespace, name) ?? []);
  const stuck = runs.flatMap((job) => {
    const causes = diagnose(jobRollout(job, evidence), evidence, clock);
    const findings = completionOf(job)
      ? causes
          .filter((cause) => wouldHappenAgain(cause, job, evidence))
          .map((cause): Finding => ({ ...cause, severity: 'stuck' }))
      : causes.filter(({ reason }) => !STARTED_RUN_REASONS.test(reason));
    return findings.length > 0 ? { job, findings } : [];
  });
  const present = stuck.findLast(({ job }) => sameJson(templateOf(job)?.spec, templateOf(cronJob)?.spec));
  if (present)
    return progressing('RunCannotStart', `its run ${labelOf(refOf(present.job))} cannot start`, {
      findings: present.findings,
    });
  const [earlier] = spec?.concurrencyPolicy === 'Forbid' ? stuck.filter(({ job }) => !completionOf(job)) : [];
  if (!earlier) return verdict;
  const command = hintText(hintFor('delete', 'job', earlier.job.metadata));
  const warning = `${labelOf(refOf(earlier.job))}, a run of an earlier template, cannot start, and no other begins until it has gone: ${command}`;
  return withWarnings(verdict, [warning]);
}
