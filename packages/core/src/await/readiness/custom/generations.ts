import { generationOf } from '../../../model/conditions.js';
import { type JsonMap, valueAt } from '../../../model/json.js';
import { currentConditions, readConditions } from './read-conditions.js';
import { ifUnready, prefixedWith, type Reading, STALE_STATUS, worstOf } from './reading.js';
import { attachmentsOf, type CustomResource } from './resource.js';

/** The generation that a status as a whole describes. */
export interface Observed {
  readonly generation: number;
  /** The controller updates this generation only when it succeeds, not when it tries. */
  readonly movesOnSuccess: boolean;
}

const SEEN = ['observedGeneration', 'lastObservedGeneration', 'lastEvaluatedGeneration', 'lastGeneration'];
const DONE = /^(?:last)?(?:reconciled|applied|synced|processed|successful)Generation$/i;

export function observedOf(status: JsonMap): Observed | undefined {
  const seen = SEEN.map((key) => generationOf(status[key])).find((each) => each !== undefined);
  if (seen !== undefined) return { generation: seen, movesOnSuccess: false };
  const key = Object.keys(status).find((each) => DONE.test(each));
  const done = generationOf(key ? status[key] : valueAt(status, 'generations', 'reconciled'));
  return done === undefined ? undefined : { generation: done, movesOnSuccess: true };
}

export function conditionsNameGeneration(status: JsonMap): boolean {
  return [status, ...attachmentsOf(status).map(([, each]) => each)].some((each) =>
    currentConditions(each).some(({ observedGeneration }) => observedGeneration),
  );
}

/**
 * Reads a status that is partly about an older generation. The result is never `ready`.
 *
 * Flux and others update `observedGeneration` only on success, but put the generation in each condition
 * (fluxcd/kustomize-controller, internal/controller/kustomization_controller.go). `whole` is the reading of the status
 * that ignores `observedGeneration`.
 */
export function readStale(
  { status, generation }: CustomResource,
  whole: Reading | undefined,
  observed?: Observed,
): Reading {
  const dated = (each: JsonMap): Reading | undefined => {
    const conditions = currentConditions(each).filter((one) => (one.observedGeneration || -1) >= generation);
    const { summary, blocker, parts } = readConditions(conditions, generation);
    return ifUnready(worstOf([summary, blocker, summary ? undefined : parts]));
  };
  const current = worstOf([
    dated(status),
    ...attachmentsOf(status).map(([place, each]) => prefixedWith(place, dated(each))),
  ]);
  if (current) return current;

  // An error without a generation may be left from an earlier spec. It counts only with a sign that this spec was
  // tried.
  const wasTried = generation <= 1 || observed?.movesOnSuccess || status.lastAttemptedGeneration === generation;
  if (!whole || !wasTried) return STALE_STATUS;
  if (whole.health === 'stalled') return { ...whole, health: 'error' };
  return whole.health === 'error' ? whole : STALE_STATUS;
}
