import { addTo, removeFrom } from '../../model/multimap.js';
import type { Questions } from '../snapshot/evidence.js';
import type { Effect } from './source.js';

/**
 * Remembers which snapshot topics each owner (a target or a query) last read, so that a change re-evaluates only the
 * owners that it affects.
 */
export class Subscriptions {
  readonly #asked = new Map<string, { readonly topics: ReadonlySet<string>; readonly needs: string }>();
  readonly #owners = new Map<string, Set<string>>();

  /**
   * Replaces the owner's subscriptions, and returns the effects that fetch what it needs. Without `questions`, it
   * unsubscribes.
   */
  update(owner: string, questions?: Questions): readonly Effect[] {
    const before = this.#asked.get(owner);
    const topics = questions?.topics ?? new Set<string>();
    for (const topic of before?.topics ?? []) if (!topics.has(topic)) removeFrom(this.#owners, topic, owner);
    for (const topic of topics) if (!before?.topics.has(topic)) addTo(this.#owners, topic, owner);

    const needs = [...(questions?.needs.keys() ?? [])].join('\n');
    if (questions) this.#asked.set(owner, { topics, needs });
    else this.#asked.delete(owner);
    const reads = [
      ...(questions?.logs ?? []).map((need): Effect => ({ type: 'logs', need })),
      ...(questions?.schemas ?? []).map((of): Effect => ({ type: 'schema', of })),
    ];
    return needs === before?.needs
      ? reads
      : [{ type: 'follow', owner, needs: [...(questions?.needs.values() ?? [])] }, ...reads];
  }

  ownersOf(topics: Iterable<string>): Set<string> {
    const owners = new Set<string>();
    for (const topic of topics) for (const owner of this.#owners.get(topic) ?? []) owners.add(owner);
    return owners;
  }
}
