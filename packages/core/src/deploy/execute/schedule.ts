import { addTo } from '../../model/multimap.js';
import { keyOf } from '../../model/object.js';
import { isCheckpoint, type Phase, type Step, stepIdOf } from '../plan/steps.js';

/**
 * Decides which steps of a plan may start. A step that is never reported done holds back the steps that need it and
 * every later phase. That matters because a webhook that is registered without its workload would refuse writes all
 * over the cluster.
 */
export class Schedule {
  readonly #phases: Phase[];
  readonly #steps: ReadonlyMap<string, Step>;
  readonly #done = new Set<string>();
  readonly #deferred = new Set<string>();
  /** For each open phase, its unfinished steps by namespace. */
  readonly #unfinished: Map<string | undefined, Set<string>>[] = [];
  readonly #phaseOf = new Map<string, number>();
  /** The keys of the objects that may start or fix an unreachable webhook, and of the objects that those need. */
  readonly #webhookBackends = new Set<string>();
  /** The steps of open phases that have yet to begin. */
  readonly #waiting = new Set<Step>();
  /** The waiting steps that `next` must look at, because something that they wait for has changed. */
  readonly #candidates = new Set<Step>();
  /** The IDs of the steps that must be done or deferred before the next phase opens. */
  readonly #blockingNextPhase = new Set<string>();
  readonly #dependents = new Map<string, Set<Step>>();
  #isHalted = false;

  constructor(phases: readonly Phase[]) {
    this.#phases = [...phases];
    this.#steps = new Map(phases.flat().map((step) => [step.id, step]));
    for (const step of this.#steps.values())
      for (const id of [...step.needs, ...step.follows]) addTo(this.#dependents, id, step);
  }

  /** The steps that may start now. Each is returned only once. */
  next(): readonly Step[] {
    while (this.#blockingNextPhase.size === 0 && this.#phases[0]) this.#open(this.#phases.shift() ?? []);
    const due = [...this.#candidates].filter(
      (step) => this.#waiting.has(step) && this.#isDue(step) && !this.#wouldOvertake(step) && this.allows(step),
    );
    this.#candidates.clear();
    for (const step of due) this.#waiting.delete(step);
    return due;
  }

  /** After a halt, a step is allowed only if it creates again an object that has been deleted. */
  allows({ deleteStepId }: Step): boolean {
    return !this.#isHalted || (deleteStepId !== undefined && this.#done.has(deleteStepId));
  }

  done(id: string): void {
    this.#done.add(id);
    this.#release(id);
    const namespace = this.#steps.get(id)?.ref.namespace;
    const phase = this.#unfinished[this.#phaseOf.get(id) ?? -1];
    const sameNamespace = phase?.get(namespace);
    if (!sameNamespace?.delete(id) || sameNamespace.size > 0) return;
    phase?.delete(namespace);
    if (phase !== this.#unfinished.at(-1)) this.#reconsider();
  }

  /**
   * Defers a step that is refused by an unreachable webhook, which one of `webhookBackends` may start or fix. The step
   * and those that need it then no longer hold back the next phase. A later step with a `noOvertaking` scope still
   * waits for it, unless that step writes one of the backends.
   */
  defer(id: string, webhookBackends: readonly string[]): void {
    this.#defer(id);
    const known = this.#webhookBackends.size;
    for (const key of webhookBackends) this.#addWebhookBackend(key);
    if (this.#webhookBackends.size > known) this.#reconsider();
  }

  halt(): void {
    this.#isHalted = true;
  }

  #open(phase: Phase): void {
    const unfinished = new Map<string | undefined, Set<string>>();
    const index = this.#unfinished.push(unfinished) - 1;
    for (const step of phase) {
      this.#phaseOf.set(step.id, index);
      addTo(unfinished, step.ref.namespace, step.id);
      this.#waiting.add(step);
      this.#candidates.add(step);
      if (!this.#deferred.has(step.id)) this.#blockingNextPhase.add(step.id);
    }
    // A step that must wait for a deferred one is deferred too, since the webhook's backend may be in a later phase.
    for (const step of phase) if (this.#wouldOvertake(step)) this.#defer(step.id);
  }

  #defer(id: string): void {
    if (this.#deferred.has(id)) return;
    this.#deferred.add(id);
    this.#release(id);
    // A checkpoint is never deferred: the code after it must not start before a migration has run.
    for (const step of this.#dependents.get(id) ?? [])
      if (!isCheckpoint(step) && step.needs.includes(id)) this.#defer(step.id);
  }

  #addWebhookBackend(key: string): void {
    if (this.#webhookBackends.has(key)) return;
    this.#webhookBackends.add(key);
    const first = this.#steps.get(stepIdOf('delete', key)) ?? this.#steps.get(stepIdOf('write', key));
    for (const id of [...(first?.needs ?? []), ...(first?.follows ?? [])]) {
      const earlier = this.#steps.get(id);
      if (earlier) this.#addWebhookBackend(keyOf(earlier.ref));
    }
  }

  #release(id: string): void {
    this.#blockingNextPhase.delete(id);
    for (const step of this.#dependents.get(id) ?? []) this.#candidates.add(step);
  }

  #reconsider(): void {
    for (const step of this.#waiting) this.#candidates.add(step);
  }

  #isDue({ needs, follows }: Step): boolean {
    return (
      needs.every((id) => this.#done.has(id)) && follows.every((id) => this.#done.has(id) || this.#deferred.has(id))
    );
  }

  #wouldOvertake({ id, noOvertaking, ref }: Step): boolean {
    if (!noOvertaking || this.#webhookBackends.has(keyOf(ref))) return false;
    const earlier = this.#unfinished.slice(0, this.#phaseOf.get(id));
    return earlier.some((unfinished) =>
      noOvertaking === 'cluster' ? unfinished.size > 0 : unfinished.has(ref.namespace),
    );
  }
}
