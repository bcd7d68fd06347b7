import { generationOf, textOf } from '../../../../model/conditions.js';
import type { Observed } from '../generations.js';
import { type CustomResource, mapsOf } from '../resource.js';
import type { Rule } from '../rule.js';
import { gravest, proseOf, type Sign } from '../sign.js';

function oldestGeneration({ status }: CustomResource): Observed | undefined {
  const generations = mapsOf(status.byPod).flatMap((each) => generationOf(each.observedGeneration) ?? []);
  return generations.length > 0 ? { generation: Math.min(...generations), movesOnSuccess: false } : undefined;
}

/** Violations are faults of the objects that a constraint audits, and are not read. */
function everyPodHasLoaded({ kind, status }: CustomResource): Sign | undefined {
  const signs = mapsOf(status.byPod).map((each): Sign => {
    const error = proseOf(each.errors);
    if (error) return { tone: 'trouble', text: `${textOf(each.id)}: ${error}` };
    const isWaiting = each.enforced === false || (kind === 'ConstraintTemplate' && status.created !== true);
    return isWaiting
      ? { tone: 'busy', text: `${textOf(each.id)} does not enforce it yet` }
      : { tone: 'good', text: "each of Gatekeeper's pods has loaded it" };
  });
  return gravest(signs);
}

export const GATEKEEPER: Rule = { observed: oldestGeneration, checks: [everyPodHasLoaded] };
