import { type Condition, parseConditions, textOf } from '../../../model/conditions.js';
import { isMap, type Json, type JsonMap } from '../../../model/json.js';
import { roleOf, SUMMARIES } from './condition-roles.js';
import { conditionSign, gravest, type Sign, UNSEEN } from './sign.js';
import { anyOf, FAULT, toneOfWord, withoutDenials, wordsOf } from './words.js';

interface ConditionReading {
  /** What the condition that speaks for the whole object says. */
  readonly summary: Sign | undefined;
  /** What holds against it even where the summary is good. */
  readonly objection: Sign | undefined;
  /** What the parts say, which counts only without a summary. */
  readonly parts: Sign | undefined;
  /** A step that is not reached yet, or may never apply. */
  readonly doubt: Sign | undefined;
  /** What the words of unfamiliar conditions suggest, for when nothing else speaks. */
  readonly guess: Sign | undefined;
}

/** The conditions that hold now. A list that repeats a type is a history, in which the latest entry counts. */
export function presentConditions(status: JsonMap): readonly Condition[] {
  const list = status.conditions ?? status.condition;
  // Some controllers key their conditions by type.
  const entries = isMap(list)
    ? 'type' in list
      ? [list]
      : Object.entries(list).map(([type, each]) => (isMap(each) ? { type, ...each } : null))
    : list;
  const all = parseConditions(Array.isArray(entries) ? entries.map(withStatus) : entries);
  const latest = new Map<string, Condition>();
  for (const each of all) if (each.time >= (latest.get(each.type)?.time ?? 0)) latest.set(each.type, each);
  const present = [...latest.values()];
  const summary = summaryOf(present);
  if (summary?.status !== 'True') return present;
  // A log of phases has one True entry for each phase that the object has been in.
  const isLog = all.every((each) => each.status === 'True') && summary.type === (status.state ?? status.phase);
  if (!isLog && latest.size === all.length) return present;
  // A history never sets an entry back to False, so a fault or a step is over once success has followed it.
  return present.filter((each) => (each.time - summary.time || all.indexOf(each) - all.indexOf(summary)) >= 0);
}

/** Some controllers list a fault only while it holds, and give it no status. */
function withStatus(entry: Json): Json {
  const isBare = isMap(entry) && entry.status === undefined && roleOf(textOf(entry.type)) === 'fault';
  return isBare ? { ...entry, status: 'True' } : entry;
}

export function summaryOf(conditions: readonly Condition[]): Condition | undefined {
  for (const name of SUMMARIES) {
    const found = conditions.find(({ type }) => wordsOf(type) === name);
    if (found) return found;
  }
  return undefined;
}

/** Zero is what a controller writes that never sets the field. */
export function isStale({ observedGeneration }: Condition, generation: number): boolean {
  return Boolean(observedGeneration) && (observedGeneration ?? 0) < generation;
}

export const NOT_WANTED = anyOf(
  'disabled not_(?:required|needed|applicable|configured|enabled|requested|used) skipped update_restricted',
);
const SETTLED = anyOf('available completed? succeeded success(?:ful)? finished done reconciled ready', 'last');

function unmet(condition: Condition): Sign {
  const reason = wordsOf(condition.reason);
  if (reason === 'reconcile paused') return conditionSign('paused', condition);
  return conditionSign(FAULT.test(reason) ? 'trouble' : 'unmet', condition);
}

/** Why Progressing is not true: the controller has given up, was told to wait, or has yet to start. */
function haltOf(condition: Condition, reason: string): Sign | undefined {
  if (/\bpaused$/.test(reason) && !/\bnot\b/.test(reason)) return conditionSign('paused', condition);
  const hasNotBegun = condition.status === 'Unknown' && !SETTLED.test(reason);
  return hasNotBegun || FAULT.test(withoutDenials(reason)) ? unmet(condition) : undefined;
}

function objectionOf(condition: Condition): Sign | undefined {
  const isTrue = condition.status === 'True';
  const reason = wordsOf(condition.reason);
  switch (roleOf(condition.type)) {
    case 'stall':
      return isTrue ? conditionSign('stalled', condition) : undefined;
    case 'fault':
      return isTrue ? conditionSign('trouble', condition) : undefined;
    case 'pause':
      return isTrue ? conditionSign('paused', condition) : undefined;
    case 'gate':
      return isTrue || NOT_WANTED.test(reason) ? undefined : unmet(condition);
    case 'activity':
      if (!isTrue) return /^progressing$/i.test(condition.type) ? haltOf(condition, reason) : undefined;
      // As on a Deployment, Progressing stays True after the end.
      return SETTLED.test(reason) && !/\b(?:not|no|waiting)\b/.test(reason)
        ? undefined
        : conditionSign('busy', condition);
    default:
      return undefined;
  }
}

function guessFrom(condition: Condition): Sign | undefined {
  const tone = toneOfWord(condition.reason);
  if (tone === 'trouble') return conditionSign(tone, condition);
  const isGood = condition.status === 'True' && (tone ?? toneOfWord(condition.type)) === 'good';
  return isGood ? conditionSign('good', condition) : undefined;
}

export function readConditions(conditions: readonly Condition[], generation: number): ConditionReading {
  const summary = summaryOf(conditions);
  const fresh = conditions.filter((each) => !isStale(each, generation));
  const named = conditions.filter(({ observedGeneration }) => observedGeneration);
  const deciding = summary?.observedGeneration ? [summary] : named.filter(({ type }) => roleOf(type) === 'gate');
  const isUnseen =
    deciding.some((each) => isStale(each, generation)) ||
    (named.length > 0 && named.every((each) => isStale(each, generation)));

  const parts: Sign[] = [];
  const doubts: Sign[] = [];
  const guesses: (Sign | undefined)[] = [];
  for (const each of fresh) {
    const role = roleOf(each.type);
    if (role === 'unknown') guesses.push(guessFrom(each));
    if (role !== 'part' && role !== 'gate' && role !== 'milestone') continue;
    if (NOT_WANTED.test(wordsOf(each.reason)) && each.status !== 'True') continue;
    if (each.status === 'False') parts.push(unmet(each));
    else if (each.status === 'Unknown') doubts.push(unmet(each));
    // Operators built on Ansible keep Running true, and tell by its message whether a pass is under way.
    else if (each.type === 'Running' && /^running reconcil/i.test(each.message))
      parts.push(conditionSign('busy', each));
    else if (role !== 'milestone') parts.push(conditionSign('good', each));
  }
  const milestone = fresh.find(({ type }) => roleOf(type) === 'milestone');
  if (milestone && parts.length === 0) doubts.push(conditionSign('busy', milestone));

  const whole = summary && (summary.status === 'True' ? conditionSign('good', summary) : unmet(summary));
  return {
    summary: summary && isStale(summary, generation) ? UNSEEN : whole,
    objection: gravest([isUnseen ? UNSEEN : undefined, ...fresh.map(objectionOf)]),
    parts: gravest(parts),
    doubt: gravest(doubts),
    guess: gravest(guesses),
  };
}
