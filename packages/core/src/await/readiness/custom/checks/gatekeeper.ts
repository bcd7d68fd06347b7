import { generationOf, stringOrEmpty } from '../../../../model/conditions.js';
import type { Observed } from '../generations.js';
import { messageOf, type Reading, worstOf } from '../reading.js';
import { type CustomResource, mapsOf } from '../resource.js';
import type { StatusRule } from '../rule.js';

function oldestGeneration({ status }: CustomResource): Observed | undefined {
  const generations = mapsOf(status.byPod).flatMap((each) => generationOf(each.observedGeneration) ?? []);
  return generations.length > 0 ? { generation: Math.min(...generations), movesOnSuccess: false } : undefined;
}

/** Violations are not read, since they are faults of the audited objects and not of the constraint. */
function everyPodHasLoaded({ kind, status }: CustomResource): Reading | undefined {
  const readings = mapsOf(status.byPod).map((each): Reading => {
    const error = messageOf(each.errors);
    if (error) return { health: 'error', text: `${stringOrEmpty(each.id)}: ${error}` };
    const isWaiting = each.enforced === false || (kind === 'ConstraintTemplate' && status.created !== true);
    return isWaiting
      ? { health: 'progressing', text: `${stringOrEmpty(each.id)} does not enforce it yet` }
      : { health: 'ready', text: "each of Gatekeeper's pods has loaded it" };
  });
  return worstOf(readings);
}

export const GATEKEEPER: StatusRule = { observed: oldestGeneration, checks: [everyPodHasLoaded] };
