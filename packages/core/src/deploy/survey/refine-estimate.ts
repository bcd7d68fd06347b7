import { pathOf } from '../../cluster/paths.js';
import { ApiError, hasStatus } from '../../model/errors.js';
import type { KubeObject } from '../../model/object.js';
import {
  type Difference,
  differencesOf,
  evidentlyUnchanged,
  isDoubtful,
  valueOn,
  withDifferences,
  withValue,
} from '../ownership/differences.js';
import type { ObjectAccess } from './access.js';
import { contentPatch } from './dry-run.js';

/** For one object. A refused field costs about two for each level at which it has a changed neighbour. */
const MAX_DRY_RUNS = 32;

/** The object as the server would store it, or `undefined` if the server refuses it. */
type TryStoring = (object: KubeObject) => Promise<KubeObject | undefined>;

/** The estimate for a refused object, with each value as the server would store it, as far as that can be found out. */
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
 * Makes the estimate's differences to the live object in groups, and splits each group that is refused. What is left at
 * the end is at fault, and stays as the manifest has it.
 */
export async function refineWith(tryStoring: TryStoring, live: KubeObject, estimate: KubeObject): Promise<KubeObject> {
  const all = differencesOf(live, estimate);
  if (!all.some(isDoubtful)) return estimate;
  let accepted: readonly Difference[] = [];
  let stored: KubeObject | undefined;
  try {
    // If the live object itself is refused, as it is for a user who may only read, nothing can be learnt.
    const groups = (await tryStoring(live)) ? [all] : [];
    for (let runs = 1, group = groups.shift(); group && runs < MAX_DRY_RUNS; runs++, group = groups.shift()) {
      const answer = await tryStoring(withDifferences(live, [...accepted, ...group]).object);
      if (!answer) groups.push(...halvesOf(group).filter((half) => half.some(isDoubtful)));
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
    const value = valueOn(stored, place);
    if (isDoubtful(difference) && !(difference.isNewItem && value === undefined))
      refined = withValue(refined, difference.path, value);
  }
  const unanswered = all.filter((each) => !places.has(each));
  for (const { path, before } of evidentlyUnchanged(live, unanswered)) refined = withValue(refined, path, before);
  return refined;
}

/** Cuts where neighbours have least in common, since fields that are valid only together are most often siblings. */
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
