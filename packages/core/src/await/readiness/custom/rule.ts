import { textOf } from '../../../model/conditions.js';
import { valueAt } from '../../../model/json.js';
import type { Observed } from './generations.js';
import { readGeneric } from './generic.js';
import { isStale, presentConditions } from './read-conditions.js';
import type { CustomResource } from './resource.js';
import { conditionSign, fieldSign, type Sign, type Tone, UNSEEN } from './sign.js';

/** One step of a rule. Without an answer, it leaves the matter to the next, and at last to the generic rule. */
export type Check = (resource: CustomResource) => Sign | undefined;

export interface Rule {
  /** Narrows a rule for a whole group to the objects of a certain shape. */
  readonly covers?: (resource: CustomResource) => boolean;
  /** In this configuration no controller looks at it, so any status is a leftover. */
  readonly isStatic?: (resource: CustomResource) => boolean;
  /** The kind is ready once it exists, unless its status reports a fault. */
  readonly isSilent?: boolean;
  /** Whether the kind reports depends on the version or the setup, so silence shows nothing. */
  readonly mayBeSilent?: boolean;
  /** It runs once and its spec is not read again, so an outcome holds for any generation. */
  readonly runsOnce?: boolean;
  /** The generation that the status is about, where `observedGeneration` does not tell it in the usual way. */
  readonly observed?: (resource: CustomResource) => Observed | undefined;
  /** A label that does what `spec.paused` does elsewhere, when it is `true`. */
  readonly pauseLabel?: string;
  /** Types of condition, and fields of the status, that the generic rule would misread. */
  readonly ignores?: readonly string[];
  readonly checks?: readonly Check[];
}

/** The generic rule is right, and the kind always reports. */
export const REPORTS: Rule = {};
export const MAY_BE_SILENT: Rule = { mayBeSilent: true };

/** Answers when a condition has this status, and this reason if one is given. */
export function when(type: string, status: 'True' | 'False', tone: Tone, reason?: string): Check {
  return (resource) => {
    const found = presentConditions(resource.status).find((each) => each.type === type);
    if (found?.status !== status || isStale(found, resource.generation)) return undefined;
    return reason === undefined || reason === found.reason ? conditionSign(tone, found) : undefined;
  };
}

/** Holds the object back until these conditions are written, as the ones before them would read as ready. */
export function needs(...types: readonly string[]): Check {
  return (resource) => {
    const conditions = presentConditions(resource.status);
    if (conditions.some((each) => types.includes(each.type) && isStale(each, resource.generation))) return UNSEEN;
    const missing = types.find((type) => !conditions.some((each) => each.type === type));
    if (!missing) return undefined;
    const sign = readGeneric(resource);
    return sign?.tone === 'good' ? { tone: 'busy', text: `${missing} is not reported yet` } : sign;
  };
}

/** For a controller whose only word is the generation that it has dealt with. */
export function observedIsEnough(resource: CustomResource): Sign | undefined {
  if (!resource.status.observedGeneration) return undefined;
  return readGeneric(resource) ?? { tone: 'good', text: 'its controller has dealt with this generation' };
}

/** Answers by the value of a field of the status. `*` stands for any other value. */
export function field(name: string, tones: Readonly<Record<string, Tone | undefined>>): Check {
  return ({ status }) => {
    const value = textOf(valueAt(status, name));
    const tone = value && (Object.hasOwn(tones, value) ? tones[value] : tones['*']);
    return tone ? fieldSign(tone, name, value, status) : undefined;
  };
}
