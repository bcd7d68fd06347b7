import { severityOf } from '../../model/finding.js';
import type { Assessment } from './assessment/assessment.js';

/** Kinds that wait on pods, and so cannot be what a crashing pod is waiting for. */
const KINDS_THAT_NEED_PODS = new Set([
  'Service',
  'Ingress',
  'HorizontalPodAutoscaler',
  'PodDisruptionBudget',
  'APIService',
]);

/** The targets that are on their way up, with nothing known against them. Others may be waiting for them. */
export class Starting {
  readonly #all = new Set<string>();
  readonly #workloads = new Set<string>();

  get hasWorkload(): boolean {
    return this.#workloads.size > 0;
  }

  /** Changes when the first target or workload begins to start, and when the last has finished. */
  get summary(): string {
    return `${this.#all.size > 0} ${this.hasWorkload}`;
  }

  hasOtherThan(key: string): boolean {
    return this.#all.size > (this.#all.has(key) ? 1 : 0);
  }

  update(key: string, assessment?: Assessment): void {
    this.#all.delete(key);
    this.#workloads.delete(key);
    if (!assessment || !isStarting(assessment)) return;
    this.#all.add(key);
    // One that lacks an unwritten object is left out: that write may be waiting for a target that waits for this one.
    if (assessment.isWorkload && !assessment.findings.some(({ lacks, awaitsRetry }) => lacks && awaitsRetry))
      this.#workloads.add(key);
  }
}

function isStarting({ seen, verdict, findings }: Assessment): boolean {
  return (
    verdict.state === 'progressing' &&
    // Only the policy ends a hold, so here it can look like starting for ever.
    !verdict.hold &&
    findings.every((finding) => severityOf(finding) === 'slow') &&
    !KINDS_THAT_NEED_PODS.has(seen?.last.kind ?? '')
  );
}
