import type { Condition } from '../../../model/conditions.js';
import type { JsonMap } from '../../../model/json.js';
import { roleOf } from './condition-roles.js';
import { isStale, NOT_WANTED, presentConditions, summaryOf } from './read-conditions.js';
import { mapsOf } from './resource.js';
import { conditionSign, gravest, type Sign, UNSEEN } from './sign.js';
import { anyOf, FAULT, isUnderWay, SIDE_MATTER, withoutDenials, wordsOf } from './words.js';

/** Words that mean a failure whichever way round the condition's type is phrased. */
const FAILURE = anyOf(`
  fail(?:ed|ing|ures?)? error(?:s|ed)? invalid degraded unhealthy rejected denied forbidden unable cannot timed_out
  exceeded overlap`);
const OVERCOME = anyOf('resolved recovered cleared ignored tolerated');
const SERVING = anyOf('ready available healthy deployed', 'last');

function objectionOf(condition: Condition, summary: string | undefined): Sign | undefined {
  const role = roleOf(condition.type);
  const type = wordsOf(condition.type);
  const reason = withoutDenials(wordsOf(condition.reason));
  if (!['summary', 'gate', 'part', 'unknown'].includes(role) || NOT_WANTED.test(reason)) return undefined;
  // Even on a true condition: `Completed=True` may have the reason `Failed` (k8up-io/k8up, api/v1/status.go).
  if (FAILURE.test(reason) && !OVERCOME.test(reason)) return conditionSign('trouble', condition);
  if (condition.status !== 'False') return undefined;
  // A type in -ing is false whenever that work rests, whatever the reason.
  if (role === 'unknown' && !summary && !type.endsWith('ing') && isUnderWay(reason))
    return conditionSign('unmet', condition);
  if (role !== 'part') return undefined;
  if (FAULT.test(reason)) return conditionSign('trouble', condition);
  // `Ready` is meant to sum up the parts, but an object stays `Available` on what it ran before.
  const isSummed = summary !== 'available' || !SERVING.test(type);
  const isAmiss =
    !isSummed || type.endsWith('healthy') || isUnderWay(reason) || /\bnot (?:all \w+ )?ready$/.test(reason);
  return isAmiss ? conditionSign('unmet', condition) : undefined;
}

/** What the other conditions, and the reasons of all, hold against a status that otherwise reads as good. */
export function readReasons(status: JsonMap, generation: number): Sign | undefined {
  const all = presentConditions(status);
  const summary = summaryOf(all);
  const advice = mapsOf(status.conditions).flatMap(({ type, severity }) => (severity === 'Info' ? [type] : []));
  const conditions = all.filter(({ type }) => !advice.includes(type) && !SIDE_MATTER.test(wordsOf(type)));
  const signs = conditions.map((each) => {
    if (!isStale(each, generation)) return objectionOf(each, summary && wordsOf(summary.type));
    // With nothing to sum them up, an early step that is up to date does not speak for a later one that is not.
    const isBehind = !summary && roleOf(each.type) === 'part' && SERVING.test(wordsOf(each.type));
    return isBehind && !NOT_WANTED.test(wordsOf(each.reason)) ? UNSEEN : undefined;
  });
  return gravest(signs);
}
