import { type Finding, severityOf } from '../../model/finding.js';
import { describeHint } from '../../model/hint.js';
import { isKind, SERVICE, templateOf } from '../../model/kinds.js';
import { isBuiltIn, type KubeObject, labelOf, refOf } from '../../model/object.js';
import { isRoute } from '../links/backends.js';
import { producersIn } from '../links/producers.js';
import { maySelect } from '../links/selection.js';
import type { Assessment } from './assessment/assessment.js';

/** These kinds wait for pods themselves, so a crashing pod cannot be waiting for them. */
const KINDS_THAT_NEED_PODS = new Set([
  'Service',
  'Ingress',
  'HorizontalPodAutoscaler',
  'PodDisruptionBudget',
  'APIService',
]);

/** The targets that are still starting and have only `slow` findings. Other targets may be waiting for them. */
export class StartingTargets {
  /** Increases whenever a target joins or leaves the set. */
  version = 0;
  readonly #all = new Map<string, KubeObject | undefined>();
  readonly #workloads = new Set<string>();
  #producerOf: ReturnType<typeof producersIn> | undefined;

  get hasWorkload(): boolean {
    return this.#workloads.size > 0;
  }

  /** A value that changes when the set, or the set of its workloads, becomes empty or stops being empty. */
  get summary(): string {
    return `${this.#all.size > 0} ${this.hasWorkload}`;
  }

  hasOtherThan(key: string): boolean {
    return this.#all.size > (this.#all.has(key) ? 1 : 0);
  }

  update(key: string, assessment?: Assessment): void {
    const wasStarting = this.#all.delete(key);
    this.#workloads.delete(key);
    if (assessment && isStarting(assessment)) {
      this.#all.set(key, assessment.seen?.last);
      // Leave out a workload that lacks an object which this run has still to write. That write may wait for a target
      // that in turn waits for the starting workloads, which would be a deadlock.
      if (assessment.isWorkload && !assessment.findings.some(({ lacks, awaitsRetry }) => lacks && awaitsRetry))
        this.#workloads.add(key);
    }
    if (wasStarting === this.#all.has(key)) return;
    this.version++;
    this.#producerOf = undefined;
  }

  /** Lowers a finding about a missing object to `slow` while a target that may create the object is still starting. */
  withProducers(assessment: Assessment): Assessment {
    const user = assessment.seen?.last;
    if (!user || !assessment.findings.some(mayBeProduced)) return assessment;
    const findings = assessment.findings.map((finding): Finding => {
      const producer = finding.severity === 'stuck' && !finding.awaitsRetry && this.#producerFor(finding, user);
      if (!producer) return finding;
      const label = labelOf(refOf(producer));
      return {
        ...finding,
        severity: 'slow',
        message: `${finding.message}\n${label} may still create ${finding.lacks ? 'it' : 'such pods'}, and is not ready yet.`,
        advice: `If this lasts, see why ${label} is not ready`,
        hint: describeHint(producer),
      };
    });
    return { ...assessment, findings };
  }

  #producerFor({ lacks, reason }: Finding, user: KubeObject): KubeObject | undefined {
    const objects = (): KubeObject[] => [...this.#all.values()].filter((object) => object !== undefined);
    if (reason === 'NoMatchingPods') return objects().find((object) => mayMakePodsFor(user, object));
    // An operator may create its class, such as an IngressClass, once it runs.
    const operator =
      lacks?.kind.endsWith('Class') && objects().find((object) => templateOf(object)?.spec?.serviceAccountName);
    if (operator) return operator;
    this.#producerOf ??= producersIn(objects());
    const producer = lacks && this.#producerOf(lacks, user);
    return producer === user ? undefined : producer;
  }
}

export function mayBeProduced({ lacks, reason }: Finding): boolean {
  return lacks !== undefined || reason === 'NoMatchingPods';
}

/**
 * Whether an object may yet give the Service pods. An operator creates pods, and pods may gain labels once they are up.
 */
function mayMakePodsFor(service: KubeObject, object: KubeObject): boolean {
  if (object.metadata.namespace !== service.metadata.namespace || isRoute(object)) return false;
  const labels = templateOf(object)?.metadata?.labels;
  if (!labels) return !isBuiltIn(object);
  return isKind(service, SERVICE) && maySelect(service, labels);
}

function isStarting({ seen, verdict, findings }: Assessment): boolean {
  return (
    verdict.state === 'progressing' &&
    // Only the policy ends a hold, so an assessment that has one would count as starting for ever.
    !verdict.hold &&
    findings.every((finding) => severityOf(finding) === 'slow') &&
    !KINDS_THAT_NEED_PODS.has(seen?.last.kind ?? '')
  );
}
