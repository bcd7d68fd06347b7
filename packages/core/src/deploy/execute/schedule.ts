import { addTo } from '../../model/multimap.js';
import { keyOf } from '../../model/object.js';
import { isCheckpoint, type Phase, type Step, stepIdOf } from '../plan/steps.js';

/**
 * Says which steps of a plan may begin. A step that is never reported done holds back those that need it and every
 * later phase: a webhook registered without the workload that serves it would refuse writes all over the cluster.
 */
export class Schedule {
  readonly #phases: Phase[];
  readonly #steps: ReadonlyMap<string, Step>;
  readonly #done = new Set<string>();
  readonly #deferred = new Set<string>();
  /** For each open phase: its steps that are not done, by namespace. */
  readonly #undone: Map<string | undefined, Set<string>>[] = [];
  readonly #phaseOf = new Map<string, number>();
  /** The keys of the objects that may bring up or fix a dead webhook, and of those that they need. */
  readonly #webhookBackends = new Set<string>();
  /** The steps of open phases that have yet to begin. */
  readonly #waiting = new Set<Step>();
  /** Those of them whose turn may have come. */
  readonly #candidates = new Set<Step>();
  /** What keeps the next phase shut. */
  readonly #holding = new Set<string>();
  readonly #dependants = new Map<string, Set<Step>>();
  #isHalted = false;

  constructor(phases: readonly Phase[]) {
    this.#phases = [...phases];
    this.#steps = new Map(phases.flat().map((step) => [step.id, step]));
    for (const step of this.#steps.values())
      for (const id of [...step.needs, ...step.follows]) addTo(this.#dependants, id, step);
  }

  /** The steps whose turn has come since the last call. */
  next(): readonly Step[] {
    while (this.#holding.size === 0 && this.#phases[0]) this.#open(this.#phases.shift() ?? []);
    const due = [...this.#candidates].filter(
      (step) => this.#waiting.has(step) && this.#isDue(step) && !this.#wouldOvertake(step) && this.allows(step),
    );
    this.#candidates.clear();
    for (const step of due) this.#waiting.delete(step);
    return due;
  }

  /** After a halt, only what makes good a deletion goes on. */
  allows({ restores }: Step): boolean {
    return !this.#isHalted || (restores !== undefined && this.#done.has(restores));
  }

  done(id: string): void {
    this.#done.add(id);
    this.#release(id);
    const namespace = this.#steps.get(id)?.ref.namespace;
    const phase = this.#undone[this.#phaseOf.get(id) ?? -1];
    const neighbours = phase?.get(namespace);
    if (!neighbours?.delete(id) || neighbours.size > 0) return;
    phase?.delete(namespace);
    if (phase !== this.#undone.at(-1)) this.#reconsider();
  }

  /**
   * The step waits for a webhook that one of these objects may bring up or fix. So it holds back no phase,
   * and neither do the steps that need it. Of the steps that depend on it, only those of these objects overtake it.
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
    const undone = new Map<string | undefined, Set<string>>();
    const index = this.#undone.push(undone) - 1;
    for (const step of phase) {
      this.#phaseOf.set(step.id, index);
      addTo(undone, step.ref.namespace, step.id);
      this.#waiting.add(step);
      this.#candidates.add(step);
      if (!this.#deferred.has(step.id)) this.#holding.add(step.id);
    }
    // The webhook's backend may be in a later phase still.
    for (const step of phase) if (this.#wouldOvertake(step)) this.#defer(step.id);
  }

  #defer(id: string): void {
    if (this.#deferred.has(id)) return;
    this.#deferred.add(id);
    this.#release(id);
    // A checkpoint never gives way: the code behind it must not start before its migration has run.
    for (const step of this.#dependants.get(id) ?? [])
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
    this.#holding.delete(id);
    for (const step of this.#dependants.get(id) ?? []) this.#candidates.add(step);
  }

  #reconsider(): void {
    for (const step of this.#waiting) this.#candidates.add(step);
  }

  #isDue({ needs, follows }: Step): boolean {
    return (
      needs.every((id) => this.#done.has(id)) && follows.every((id) => this.#done.has(id) || this.#deferred.has(id))
    );
  }

  #wouldOvertake({ id, dependsOn, ref }: Step): boolean {
    if (!dependsOn || this.#webhookBackends.has(keyOf(ref))) return false;
    const earlier = this.#undone.slice(0, this.#phaseOf.get(id));
    return earlier.some((undone) => (dependsOn === 'cluster' ? undone.size > 0 : undone.has(ref.namespace)));
  }
}
