import { byName, controllerOf, isKind, JOB, oldestFirst, POD, type Pod } from '../../model/kinds.js';
import { groupBy } from '../../model/multimap.js';
import { type KubeObject, keyOf, type ObjectRef, refOf } from '../../model/object.js';
import { hasEnded } from '../../model/pod.js';
import { compareText } from '../../model/text.js';
import { waitsFor } from '../rules/user-rules.js';
import type { Evidence } from '../snapshot/evidence.js';
import type { Settings } from './options.js';
import type { Query } from './target.js';

interface Answer {
  readonly found: readonly ObjectRef[];
  /** The keys of the objects that no longer match. Only `watch` has any. */
  readonly lost: readonly string[];
}

/** Resolves queries to targets: once for a wait, and after every change for `watch`. */
export class Queries {
  readonly all: Query[] = [];
  readonly open = new Map<string, Query>();
  readonly #matches = new Map<string, ReadonlySet<string>>();
  readonly #settings: Settings;

  constructor(settings: Settings) {
    this.#settings = settings;
  }

  /** Registers a query, and returns its key. */
  add(query: Query): string {
    const key = `query ${this.all.push(query)}`;
    this.open.set(key, query);
    return key;
  }

  answer(key: string, query: Query, evidence: Evidence): Answer | undefined {
    const objects = evidence.select(query, query.namespace, query.labels, true);
    if (!objects) return undefined;
    // Skip objects that a controller is replacing, such as the previous revision's pods. The user is not waiting for
    // those.
    const relevant = waitsFor(this.#settings, 'delete')
      ? objects
      : objects.filter((object) => !(object.metadata.deletionTimestamp && controllerOf(object)));
    const found = (query.isOverview ? forOverview(relevant) : relevant).toSorted(byNamespaceAndName).map(refOf);
    const keys = new Set(found.map(keyOf));
    const lost = [...(this.#matches.get(key) ?? [])].filter((each) => !keys.has(each));
    this.#matches.set(key, keys);

    if (this.#settings.mode === 'follow') return { found, lost };
    if (!waitsFor(this.#settings, 'create')) this.open.delete(key);
    else if ([...this.#matches.values()].some((each) => each.size > 0))
      for (const answered of this.#matches.keys()) this.open.delete(answered);
    return { found, lost: [] };
  }
}

function byNamespaceAndName(a: KubeObject, b: KubeObject): number {
  return compareText(a.metadata.namespace, b.metadata.namespace) || byName(a, b);
}

/**
 * Whether the overview lists this pod on its own row. That is so unless its workload is listed, and custom resources
 * and bare ReplicaSets are not.
 */
function hasOwnRow(pod: Pod): boolean {
  const owner = controllerOf(pod);
  if (!owner) return true;
  const isOfDeployment = owner.kind === 'ReplicaSet' && pod.metadata.labels?.['pod-template-hash'] !== undefined;
  const isListed =
    /^(apps|batch)\//.test(owner.apiVersion ?? 'apps/v1') && (isOfDeployment || owner.kind !== 'ReplicaSet');
  return !isListed && !hasEnded(pod);
}

/** Filters objects for the overview. Pods are shown under their workloads, and only a CronJob's latest Job is shown. */
function forOverview(objects: readonly KubeObject[]): readonly KubeObject[] {
  const loose = objects.filter((object) => !isKind(object, POD) || hasOwnRow(object));
  const runs = groupBy(loose, (object) => (isKind(object, JOB) && controllerOf(object)?.uid) || object);
  return Array.from(runs.values(), (each) => each.sort(oldestFirst).at(-1) ?? each[0]);
}
