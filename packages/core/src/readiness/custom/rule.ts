import { textOf } from '../../model/conditions.js';
import { valueAt } from '../../model/json.js';
import { readGeneric, type Subject } from './generic.js';
import { isStale, presentConditions } from './read-conditions.js';
import { conditionSign, fieldSign, type Sign, type Tone, UNSEEN } from './sign.js';

/** One step of a rule. Without an answer, it leaves the matter to the next, and at last to the generic rule. */
export type Check = (subject: Subject) => Sign | undefined;

export interface Rule {
  /** Narrows a rule for a whole group to the objects of a certain shape. */
  readonly covers?: (subject: Subject) => boolean;
  /** The kind has no status, or none in this configuration. */
  readonly isStatic?: (subject: Subject) => boolean;
  /** Whether the kind reports depends on the version or the setup, so silence shows nothing. */
  readonly mayBeSilent?: boolean;
  /** It runs once and its spec is not read again, so an outcome holds for any generation. */
  readonly runsOnce?: boolean;
  /** Types of condition that the generic rule would misread. */
  readonly ignores?: readonly string[];
  readonly checks?: readonly Check[];
}

export const STATIC: Rule = { isStatic: () => true };
/** The generic rule is right, and the kind always reports. */
export const REPORTS: Rule = {};
export const MAY_BE_SILENT: Rule = { mayBeSilent: true };

/** Answers when a condition has this status, and this reason if one is given. */
export function when(type: string, status: 'True' | 'False', tone: Tone, reason?: string): Check {
  return (subject) => {
    const found = presentConditions(subject.status).find((each) => each.type === type);
    if (found?.status !== status || isStale(found, subject.generation)) return undefined;
    return reason === undefined || reason === found.reason ? conditionSign(tone, found) : undefined;
  };
}

/** Holds the object back until these conditions are written, as the ones before them would read as ready. */
export function needs(...types: readonly string[]): Check {
  return (subject) => {
    const conditions = presentConditions(subject.status);
    if (conditions.some((each) => types.includes(each.type) && isStale(each, subject.generation))) return UNSEEN;
    const missing = types.find((type) => !conditions.some((each) => each.type === type));
    if (!missing) return undefined;
    const sign = readGeneric(subject);
    return sign?.tone === 'good' ? { tone: 'busy', text: `${missing} is not reported yet` } : sign;
  };
}

/** Answers by the value of a field of the status. `*` stands for any other value. */
export function field(name: string, tones: Readonly<Record<string, Tone | undefined>>): Check {
  return ({ status }) => {
    const value = textOf(valueAt(status, name));
    const tone = value && (Object.hasOwn(tones, value) ? tones[value] : tones['*']);
    return tone ? fieldSign(tone, name, value, status) : undefined;
  };
}
