import { generationOf } from '../../../model/conditions.js';
import { type JsonMap, valueAt } from '../../../model/json.js';
import { presentConditions, readConditions } from './read-conditions.js';
import { attachmentsOf, type CustomResource } from './resource.js';
import { gravest, ifAgainst, type Sign, UNSEEN, within } from './sign.js';

/** The generation that a status as a whole is about. */
export interface Observed {
  readonly generation: number;
  /** An attempt that fails leaves it as it was. */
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
    presentConditions(each).some(({ observedGeneration }) => observedGeneration),
  );
}

/**
 * What holds an object back while some of its status is about an older generation. It is never good.
 *
 * Flux and others move `observedGeneration` only on success, but date each condition (fluxcd/kustomize-controller,
 * internal/controller/kustomization_controller.go). `whole` is what the status says with no regard to that field.
 */
export function readStale({ status, generation }: CustomResource, whole: Sign | undefined, observed?: Observed): Sign {
  const dated = (each: JsonMap): Sign | undefined => {
    const conditions = presentConditions(each).filter((one) => (one.observedGeneration || -1) >= generation);
    const { summary, objection, parts } = readConditions(conditions, generation);
    return ifAgainst(gravest([summary, objection, summary ? undefined : parts]));
  };
  const current = gravest([dated(status), ...attachmentsOf(status).map(([place, each]) => within(place, dated(each)))]);
  if (current) return current;

  // A fault with no date may be left from an earlier spec, so it needs a sign that this one was tried.
  const wasTried = generation <= 1 || observed?.movesOnSuccess || status.lastAttemptedGeneration === generation;
  if (!whole || !wasTried) return UNSEEN;
  if (whole.tone === 'stalled') return { ...whole, tone: 'trouble' };
  return whole.tone === 'trouble' ? whole : UNSEEN;
}
