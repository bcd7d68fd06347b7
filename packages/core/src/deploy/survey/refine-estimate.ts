import { pathOf } from '../../cluster/paths.js';
import { ApiError, hasStatus } from '../../model/errors.js';
import type { KubeObject } from '../../model/object.js';
import {
  type Difference,
  differencesOf,
  evidentlyUnchanged,
  mayBeNormalised,
  valueAtPath,
  withDifferences,
  withValue,
} from '../ownership/differences.js';
import type { ObjectAccess } from './access.js';
import { contentPatch } from './dry-run.js';

/** The limit for one object. Finding a refused field takes about two dry runs for each level with another change. */
const MAX_DRY_RUNS = 32;

/** The object as the server would store it, or `undefined` if the server refuses it. */
type TryStoring = (object: KubeObject) => Promise<KubeObject | undefined>;

/**
 * Improves the estimate for a refused object, so that it shows values as the server would store them where possible.
 */
export async function refineEstimate(
  { api, endpoint, adoption, signal }: ObjectAccess,
  live: KubeObject,
  estimate: KubeObject,
  refusal: unknown,
): Promise<KubeObject> {
  const tryStoring: TryStoring = (object) =>
    api
      .json<KubeObject>({
        method: 'PATCH',
        path: pathOf(endpoint.resource, live.metadata.namespace, live.metadata.name),
        contentType: 'application/json-patch+json',
        query: { dryRun: 'All', fieldManager: adoption.manager, fieldValidation: 'Strict' },
        body: contentPatch(live, object),
        retry: false,
        signal,
      })
      .catch((error: unknown) => {
        if (hasStatus(error, 400, 403, 422)) return undefined;
        throw error;
      });
  const isAnswering = refusal instanceof ApiError && !/failed calling webhook/.test(refusal.message);
  const refined = await refineWith(isAnswering ? tryStoring : async () => undefined, live, estimate);
  signal?.throwIfAborted();
  return refined;
}

/**
 * Bisects the differences between the live object and the estimate: dry-runs them in groups, and splits each group that
 * is refused. The differences that are never accepted are the faulty ones, and keep the manifest's values.
 */
export async function refineWith(tryStoring: TryStoring, live: KubeObject, estimate: KubeObject): Promise<KubeObject> {
  const all = differencesOf(live, estimate);
  if (!all.some(mayBeNormalised)) return estimate;
  let accepted: readonly Difference[] = [];
  let stored: KubeObject | undefined;
  try {
    // If even the unchanged object is refused, as it is for a read-only user, dry runs can show nothing.
    const groups = (await tryStoring(live)) ? [all] : [];
    for (let runs = 1, group = groups.shift(); group && runs < MAX_DRY_RUNS; runs++, group = groups.shift()) {
      const answer = await tryStoring(withDifferences(live, [...accepted, ...group]).object);
      if (!answer) groups.push(...halvesOf(group).filter((half) => half.some(mayBeNormalised)));
      else {
        accepted = [...accepted, ...group];
        stored = answer;
      }
    }
  } catch {
    // The object is refused anyway, so an outage only leaves the estimate less exact.
  }

  const { places } = withDifferences(live, accepted);
  let refined = estimate;
  for (const [difference, place] of places) {
    const value = valueAtPath(stored, place);
    if (mayBeNormalised(difference) && !(difference.isNewItem && value === undefined))
      refined = withValue(refined, difference.path, value);
  }
  const unanswered = all.filter((each) => !places.has(each));
  for (const { path, before } of evidentlyUnchanged(live, unanswered)) refined = withValue(refined, path, before);
  return refined;
}

/**
 * Splits a group where adjacent paths share the least, since fields that are only valid together are usually siblings.
 */
function halvesOf(group: readonly Difference[]): readonly (readonly Difference[])[] {
  const [best] = group
    .slice(1)
    .map(({ path }, before) => ({
      cut: before + 1,
      shared: path.findIndex((step, depth) => step !== group[before]?.path[depth]),
      imbalance: Math.abs(before + 1 - group.length / 2),
    }))
    .sort((a, b) => a.shared - b.shared || a.imbalance - b.imbalance);
  return best ? [group.slice(0, best.cut), group.slice(best.cut)] : [];
}
