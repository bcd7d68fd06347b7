import { isMap, type Json, valueAt } from './json.js';
import { timeOf } from './kinds.js';
import type { KubeObject } from './object.js';
import { oneLine } from './text.js';

export interface Condition {
  readonly type: string;
  readonly status: 'True' | 'False' | 'Unknown';
  readonly reason: string;
  readonly message: string;
  readonly observedGeneration: number | undefined;
  /** Epoch milliseconds of its last update, or 0. */
  readonly time: number;
}

/** Reads a list of conditions, as loosely as custom controllers write them. */
export function parseConditions(list: Json | undefined): readonly Condition[] {
  if (!Array.isArray(list)) return [];
  return list.filter(isMap).map((each) => {
    const status = typeof each.status === 'boolean' ? String(each.status) : stringOrEmpty(each.status).toLowerCase();
    return {
      type: stringOrEmpty(each.type),
      status: status === 'true' ? 'True' : status === 'false' ? 'False' : 'Unknown',
      reason: stringOrEmpty(each.reason),
      message: oneLine(stringOrEmpty(each.message)),
      observedGeneration: generationOf(each.observedGeneration),
      time: Math.max(timeOf(stringOrEmpty(each.lastUpdateTime)), timeOf(stringOrEmpty(each.lastTransitionTime))),
    };
  });
}

export function conditionsOf(object: KubeObject): readonly Condition[] {
  return parseConditions(valueAt(object, 'status', 'conditions'));
}

export function conditionOf(object: KubeObject, type: string, status?: Condition['status']): Condition | undefined {
  return conditionsOf(object).find((each) => each.type === type && (!status || each.status === status));
}

/** A generation, which some controllers write as a string. Others write a hash there, which gives `undefined`. */
export function generationOf(value: Json | undefined): number | undefined {
  if (typeof value === 'number') return value;
  return typeof value === 'string' && /^\d{1,7}$/.test(value) ? Number(value) : undefined;
}

/** The value if it is a string, and otherwise `''`. */
export function stringOrEmpty(value: Json | undefined): string {
  return typeof value === 'string' ? value : '';
}
