import { type Condition, parseConditions, stringOrEmpty } from '../../../model/conditions.js';
import { isMap, type Json, type JsonMap } from '../../../model/json.js';
import { roleOf, SUMMARIES } from './condition-roles.js';
import { conditionReading, type Reading, STALE_STATUS, worstOf } from './reading.js';
import { anyOf, FAULT, healthOfWord, withoutNegatedErrors, wordsOf } from './words.js';

interface ConditionReadings {
  /** The reading of the summary condition, such as `Ready`. */
  readonly summary: Reading | undefined;
  /** A condition that blocks readiness even if the summary is true. */
  readonly blocker: Reading | undefined;
  /** The reading of the components' conditions. It counts only if there is no summary. */
  readonly parts: Reading | undefined;
  /** A step that has not been reached yet, or that may never apply. */
  readonly pendingStep: Reading | undefined;
  /** A guess from the wording of unfamiliar conditions. It is used only if nothing else gives a reading. */
  readonly guess: Reading | undefined;
}

/**
 * The conditions that apply now. If a type appears more than once, the list is a history, and its latest entry counts.
 */
export function currentConditions(status: JsonMap): readonly Condition[] {
  const entries = asList(status.conditions ?? status.condition);
  const all = parseConditions(Array.isArray(entries) ? entries.map(withStatus) : entries);
  const latest = new Map<string, Condition>();
  for (const each of all) if (each.time >= (latest.get(each.type)?.time ?? 0)) latest.set(each.type, each);
  const present = [...latest.values()];
  const summary = summaryOf(present);
  if (summary?.status !== 'True') return present;
  // A log of phases has one True entry for each phase that the object has been in.
  const isLog = all.every((each) => each.status === 'True') && summary.type === (status.state ?? status.phase);
  if (!isLog && latest.size === all.length) return present;
  // A history never sets an entry back to False, so drop the errors and steps that came before the success.
  return present.filter((each) => (each.time - summary.time || all.indexOf(each) - all.indexOf(summary)) >= 0);
}

/** Some controllers write a single condition in place of a list, or key their conditions by type. */
function asList(conditions: Json | undefined): Json | undefined {
  if (!isMap(conditions)) return conditions;
  if ('type' in conditions) return [conditions];
  return Object.entries(conditions).map(([type, each]) => (isMap(each) ? { type, ...each } : null));
}

/** Some controllers list an error condition only while it applies, and give it no status. Treat that as True. */
function withStatus(entry: Json): Json {
  const isBare = isMap(entry) && entry.status === undefined && roleOf(stringOrEmpty(entry.type)) === 'fault';
  return isBare ? { ...entry, status: 'True' } : entry;
}

export function summaryOf(conditions: readonly Condition[]): Condition | undefined {
  for (const name of SUMMARIES) {
    const found = conditions.find(({ type }) => wordsOf(type) === name);
    if (found) return found;
  }
  return undefined;
}

/** Whether a condition is about an older generation. Controllers that never set `observedGeneration` write 0. */
export function isStale({ observedGeneration }: Condition, generation: number): boolean {
  return Boolean(observedGeneration) && (observedGeneration ?? 0) < generation;
}

export const NOT_WANTED = anyOf(
  'disabled not_(?:required|needed|applicable|configured|enabled|requested|used) skipped update_restricted',
);
const SETTLED = anyOf('available completed? succeeded success(?:ful)? finished done reconciled ready', 'last');

function readUntrue(condition: Condition): Reading {
  const reason = wordsOf(condition.reason);
  if (reason === 'reconcile paused') return conditionReading('paused', condition);
  return conditionReading(FAULT.test(reason) ? 'error' : 'notReady', condition);
}

/** Reads why Progressing is not true: the controller has given up, is paused, or has not started. */
function readNotProgressing(condition: Condition, reason: string): Reading | undefined {
  if (/\bpaused$/.test(reason) && !/\bnot\b/.test(reason)) return conditionReading('paused', condition);
  const hasNotBegun = condition.status === 'Unknown' && !SETTLED.test(reason);
  return hasNotBegun || FAULT.test(withoutNegatedErrors(reason)) ? readUntrue(condition) : undefined;
}

/** The reading of a condition that blocks readiness whatever the summary says, going by its role. */
function blockerOf(condition: Condition): Reading | undefined {
  const isTrue = condition.status === 'True';
  const reason = wordsOf(condition.reason);
  switch (roleOf(condition.type)) {
    case 'stall':
      return isTrue ? conditionReading('stalled', condition) : undefined;
    case 'fault':
      return isTrue ? conditionReading('error', condition) : undefined;
    case 'pause':
      return isTrue ? conditionReading('paused', condition) : undefined;
    case 'required':
      return isTrue || NOT_WANTED.test(reason) ? undefined : readUntrue(condition);
    case 'activity':
      if (!isTrue) return /^progressing$/i.test(condition.type) ? readNotProgressing(condition, reason) : undefined;
      // As on a Deployment, Progressing may stay True after the work has finished.
      return SETTLED.test(reason) && !/\b(?:not|no|waiting)\b/.test(reason)
        ? undefined
        : conditionReading('progressing', condition);
    default:
      return undefined;
  }
}

function guessFrom(condition: Condition): Reading | undefined {
  const health = healthOfWord(condition.reason);
  if (health === 'error') return conditionReading(health, condition);
  const isGood = condition.status === 'True' && (health ?? healthOfWord(condition.type)) === 'ready';
  return isGood ? conditionReading('ready', condition) : undefined;
}

export function readConditions(conditions: readonly Condition[], generation: number): ConditionReadings {
  const summary = summaryOf(conditions);
  const fresh = conditions.filter((each) => !isStale(each, generation));
  const named = conditions.filter(({ observedGeneration }) => observedGeneration);
  const deciding = summary?.observedGeneration ? [summary] : named.filter(({ type }) => roleOf(type) === 'required');
  const isNotObserved =
    deciding.some((each) => isStale(each, generation)) ||
    (named.length > 0 && named.every((each) => isStale(each, generation)));

  const parts: Reading[] = [];
  const pendingSteps: Reading[] = [];
  const guesses: (Reading | undefined)[] = [];
  for (const each of fresh) {
    const role = roleOf(each.type);
    if (role === 'unknown') guesses.push(guessFrom(each));
    if (role !== 'part' && role !== 'required' && role !== 'milestone') continue;
    if (NOT_WANTED.test(wordsOf(each.reason)) && each.status !== 'True') continue;
    if (each.status === 'False') parts.push(readUntrue(each));
    else if (each.status === 'Unknown') pendingSteps.push(readUntrue(each));
    // Ansible-based operators keep Running true, and say in its message whether a reconciliation is in progress.
    else if (each.type === 'Running' && /^running reconcil/i.test(each.message))
      parts.push(conditionReading('progressing', each));
    else if (role !== 'milestone') parts.push(conditionReading('ready', each));
  }
  const milestone = fresh.find(({ type }) => roleOf(type) === 'milestone');
  if (milestone && parts.length === 0) pendingSteps.push(conditionReading('progressing', milestone));

  const whole = summary && (summary.status === 'True' ? conditionReading('ready', summary) : readUntrue(summary));
  return {
    summary: summary && isStale(summary, generation) ? STALE_STATUS : whole,
    blocker: worstOf([isNotObserved ? STALE_STATUS : undefined, ...fresh.map(blockerOf)]),
    parts: worstOf(parts),
    pendingStep: worstOf(pendingSteps),
    guess: worstOf(guesses),
  };
}
