import { addTo } from '../model/multimap.js';

const MAX_PER_NAMESPACE = 8;

/**
 * The objects whose warnings are read by themselves. The server scans all of a namespace's events for each such read,
 * and a rollout has every pod unready in its turn, so only the first few get one.
 */
export class EventSubjects {
  readonly #uids = new Map<string, Set<string>>();

  admits(namespace: string, uid: string): boolean {
    if ((this.#uids.get(namespace)?.size ?? 0) < MAX_PER_NAMESPACE) addTo(this.#uids, namespace, uid);
    return this.#uids.get(namespace)?.has(uid) === true;
  }
}
