import type { Condition } from '../../../model/conditions.js';
import type { JsonMap } from '../../../model/json.js';
import { roleOf } from './condition-roles.js';
import { currentConditions, isStale, NOT_WANTED, summaryOf } from './read-conditions.js';
import { conditionReading, type Reading, STALE_STATUS, worstOf } from './reading.js';
import { mapsOf } from './resource.js';
import { anyOf, FAULT, isInProgress, SIDE_TASK, withoutNegatedErrors, wordsOf } from './words.js';

/** Words in a reason that mean a failure, whether the condition's type is positive or negative. */
const FAILURE = anyOf(`
  fail(?:ed|ing|ures?)? error(?:s|ed)? invalid degraded unhealthy rejected denied forbidden unable cannot timed_out
  exceeded overlap`);
const RECOVERED = anyOf('resolved recovered cleared ignored tolerated');
const SERVING = anyOf('ready available healthy deployed', 'last');

/** What one condition says against readiness. `summary` is the summary condition's type, in lower-case words. */
function contradictionIn(condition: Condition, summary: string | undefined): Reading | undefined {
  const role = roleOf(condition.type);
  const type = wordsOf(condition.type);
  const reason = withoutNegatedErrors(wordsOf(condition.reason));
  if (!['summary', 'required', 'part', 'unknown'].includes(role) || NOT_WANTED.test(reason)) return undefined;
  // This applies even to a true condition: `Completed=True` may have the reason `Failed` (k8up-io/k8up,
  // api/v1/status.go).
  if (FAILURE.test(reason) && !RECOVERED.test(reason)) return conditionReading('error', condition);
  if (condition.status !== 'False') return undefined;
  // A type that ends in -ing is false whenever that work is idle, whatever its reason says.
  if (role === 'unknown' && !summary && !type.endsWith('ing') && isInProgress(reason))
    return conditionReading('notReady', condition);
  if (role !== 'part') return undefined;
  if (FAULT.test(reason)) return conditionReading('error', condition);
  // `Ready` should already account for the components, but an object stays `Available` while its old version runs.
  const isCoveredBySummary = summary !== 'available' || !SERVING.test(type);
  const isUnhealthy =
    !isCoveredBySummary || type.endsWith('healthy') || isInProgress(reason) || /\bnot (?:all \w+ )?ready$/.test(reason);
  return isUnhealthy ? conditionReading('notReady', condition) : undefined;
}

/**
 * Looks in the other conditions, and in every condition's reason, for anything that contradicts an otherwise ready
 * status.
 */
export function readReasons(status: JsonMap, generation: number): Reading | undefined {
  const all = currentConditions(status);
  const summary = summaryOf(all);
  const informational = mapsOf(status.conditions).flatMap(({ type, severity }) => (severity === 'Info' ? [type] : []));
  const conditions = all.filter(({ type }) => !informational.includes(type) && !SIDE_TASK.test(wordsOf(type)));
  const readings = conditions.map((each) => {
    if (!isStale(each, generation)) return contradictionIn(each, summary && wordsOf(summary.type));
    // Without a summary, an early step that is current says nothing about a later step that is stale.
    const isBehind = !summary && roleOf(each.type) === 'part' && SERVING.test(wordsOf(each.type));
    return isBehind && !NOT_WANTED.test(wordsOf(each.reason)) ? STALE_STATUS : undefined;
  });
  return worstOf(readings);
}
