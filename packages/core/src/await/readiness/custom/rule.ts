import { stringOrEmpty } from '../../../model/conditions.js';
import { valueAt } from '../../../model/json.js';
import type { Observed } from './generations.js';
import { readGeneric } from './generic.js';
import { currentConditions, isStale } from './read-conditions.js';
import { conditionReading, fieldReading, type Reading, STALE_STATUS, type StatusHealth } from './reading.js';
import type { CustomResource } from './resource.js';

/** One step of a rule. If it returns `undefined`, the next step decides, and finally the generic rule. */
export type StatusCheck = (resource: CustomResource) => Reading | undefined;

export interface StatusRule {
  /** Limits a rule for a whole API group to objects of a certain shape. */
  readonly covers?: (resource: CustomResource) => boolean;
  /** Whether no controller reconciles the object in this configuration. Any status that it has is then left over. */
  readonly isStatic?: (resource: CustomResource) => boolean;
  /** The kind is ready as soon as it exists, unless its status reports an error. */
  readonly isSilent?: boolean;
  /** Whether the kind gets a status depends on the version or setup, so having none proves nothing. */
  readonly mayBeSilent?: boolean;
  /** The object runs once and its spec is not read again, so its outcome applies to every generation. */
  readonly runsOnce?: boolean;
  /**
   * Gives the generation that the status describes, for kinds that do not use `observedGeneration` in the usual way.
   */
  readonly observed?: (resource: CustomResource) => Observed | undefined;
  /** A label that pauses the object when it is `true`, like `spec.paused` on other kinds. */
  readonly pauseLabel?: string;
  /** The condition types and status fields that the generic rule would misread. */
  readonly ignores?: readonly string[];
  readonly checks?: readonly StatusCheck[];
}

/** For a kind that always gets a status, which the generic rule reads correctly. */
export const ALWAYS_REPORTS: StatusRule = {};
export const MAY_BE_SILENT: StatusRule = { mayBeSilent: true };

/** A check that applies when a condition has this status and, if one is given, this reason. */
export function whenCondition(
  type: string,
  status: 'True' | 'False',
  health: StatusHealth,
  reason?: string,
): StatusCheck {
  return (resource) => {
    const found = currentConditions(resource.status).find((each) => each.type === type);
    if (found?.status !== status || isStale(found, resource.generation)) return undefined;
    return reason === undefined || reason === found.reason ? conditionReading(health, found) : undefined;
  };
}

/** A check that waits until these conditions are written, since the earlier ones alone would look ready. */
export function awaitConditions(...types: readonly string[]): StatusCheck {
  return (resource) => {
    const conditions = currentConditions(resource.status);
    if (conditions.some((each) => types.includes(each.type) && isStale(each, resource.generation))) return STALE_STATUS;
    const missing = types.find((type) => !conditions.some((each) => each.type === type));
    if (!missing) return undefined;
    const reading = readGeneric(resource);
    return reading?.health === 'ready' ? { health: 'progressing', text: `${missing} is not reported yet` } : reading;
  };
}

/** A check for controllers that report nothing but `observedGeneration`. */
export function observedIsEnough(resource: CustomResource): Reading | undefined {
  if (!resource.status.observedGeneration) return undefined;
  return readGeneric(resource) ?? { health: 'ready', text: 'its controller has observed this generation' };
}

/** A check that maps the values of a status field to readings. `*` matches any other value. */
export function byField(name: string, healthByValue: Readonly<Record<string, StatusHealth | undefined>>): StatusCheck {
  return ({ status }) => {
    const value = stringOrEmpty(valueAt(status, name));
    const health = value && (Object.hasOwn(healthByValue, value) ? healthByValue[value] : healthByValue['*']);
    return health ? fieldReading(health, name, value, status) : undefined;
  };
}
