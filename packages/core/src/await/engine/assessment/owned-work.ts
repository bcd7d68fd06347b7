// An object that calls itself ready is not, while the work that it has handed to a controller cannot be done.
import type { V1CronJob } from '@kubernetes/client-node';
import type { Finding } from '../../../model/finding.js';
import { hintFor, hintText } from '../../../model/hint.js';
import { sameJson, valueAt } from '../../../model/json.js';
import {
  CRON_JOB,
  DAEMON_SET,
  DEPLOYMENT,
  isKind,
  JOB,
  STATEFUL_SET,
  type Typed,
  templateOf,
} from '../../../model/kinds.js';
import { isBuiltIn, type KubeObject, labelOf, refOf } from '../../../model/object.js';
import { diagnose } from '../../diagnosis/diagnose.js';
import { isRoute } from '../../links/backends.js';
import { isSilentKind } from '../../readiness/custom/rule-for.js';
import { jobRollout } from '../../readiness/job.js';
import { judgeOwned } from '../../readiness/owned.js';
import { type Context, hasObserved, progressing, type Verdict } from '../../readiness/verdict.js';

export function withOwnedWork(verdict: Verdict, object: KubeObject, context: Context): Verdict {
  if (verdict.state !== 'ready' || verdict.isFinal) return verdict;
  if (isKind(object, CRON_JOB)) return withActiveRuns(verdict, object as Typed<V1CronJob>, context);
  return isBuiltIn(object) || isRoute(object) || isSilentKind(object)
    ? verdict
    : withWorkloads(verdict, object, context);
}

function withWorkloads(verdict: Verdict, owner: KubeObject, context: Context): Verdict {
  const { evidence, clock } = context;
  const { namespace } = owner.metadata;
  // A cluster-scoped owner's workloads could be anywhere, and reads stay within the namespaces named.
  const workloads = (namespace ? [DEPLOYMENT, STATEFUL_SET, DAEMON_SET] : [])
    .flatMap((kind) => evidence.owned<KubeObject>(kind, namespace, '')?.(owner) ?? [])
    .filter((workload) => !isWhole(workload));
  const warnings = [...(verdict.warnings ?? [])];
  const findings: Finding[] = [];
  let summary: string | undefined;
  for (const workload of workloads) {
    const { verdict: own, rollout } = judgeOwned(workload, context);
    if (!rollout || own.state === 'ready' || own.state === 'suspended') continue;
    const causes = [...diagnose(rollout, evidence, clock), ...(own.findings ?? [])];
    const { available = 0, old = 0 } = own.replicas ?? {};
    const text = `${labelOf(refOf(workload))} is not ready: ${own.message}`;
    // Some operators keep a standby's pods unready, so a workload that is partly up holds its owner only with a cause.
    if (available > 0 && old === 0 && causes.every(({ severity }) => severity === 'slow')) warnings.push(text);
    else {
      findings.push(...causes);
      summary ??= text;
    }
  }
  if (summary) return progressing('WorkloadNotReady', `its status says that it is ready, but ${summary}`, { findings });
  return warnings.length > 0 ? { ...verdict, warnings } : verdict;
}

/** By its status alone, which saves reading the pods of a healthy one. */
function isWhole(workload: KubeObject): boolean {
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

/** These are about a run that has begun its work, or is about to. Its Job decides how that ends. */
const OF_A_STARTED_RUN =
  /^(JobRetrying|ContainerFailed|PodFailed|OOMKilled|Evicted|PodTerminating|PodNotReady|InitContainerRunning|SlowImagePull|HeldBySidecar|Hook\w+|ReadinessGate|\w+ProbeFailed)$/;

function withActiveRuns(verdict: Verdict, cronJob: Typed<V1CronJob>, { evidence, clock }: Context): Verdict {
  const { metadata, spec, status } = cronJob;
  const stuck = (status?.active ?? []).flatMap(({ name = '' }) => {
    const job = evidence.find(JOB, metadata.namespace, name);
    const causes = job ? diagnose(jobRollout(job, evidence), evidence, clock) : [];
    const findings = causes.filter(({ reason }) => !OF_A_STARTED_RUN.test(reason));
    return job && findings.length > 0 ? { job, findings } : [];
  });
  const present = stuck.findLast(({ job }) => sameJson(templateOf(job)?.spec, templateOf(cronJob)?.spec));
  if (present)
    return progressing('RunCannotStart', `its run ${labelOf(refOf(present.job))} cannot start`, {
      findings: present.findings,
    });
  const [earlier] = spec?.concurrencyPolicy === 'Forbid' ? stuck : [];
  if (!earlier) return verdict;
  const command = hintText(hintFor('delete', 'job', earlier.job.metadata));
  const warning = `${labelOf(refOf(earlier.job))}, a run of an earlier template, cannot start, and no other begins until it has gone: ${command}`;
  return { ...verdict, warnings: [...(verdict.warnings ?? []), warning] };
}
