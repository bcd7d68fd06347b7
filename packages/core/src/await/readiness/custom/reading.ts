import type { Condition } from '../../../model/conditions.js';
import { isMap, type Json, type JsonMap } from '../../../model/json.js';
import { oneLine } from '../../../model/text.js';

/**
 * What a status can say, from worst to best:
 * - `runFailed`, `aborted`, `stalled`: the object has failed, and its controller has given up.
 * - `paused`: the controller is waiting for a person.
 * - `notObserved`: the status is about an older generation.
 * - `error`: the controller reports an error, and may retry.
 * - `notReady`: something is not true yet, with no sign of an error or of progress.
 * - `progressing`: the controller is working.
 */
const HEALTH_ORDER = [
  'runFailed',
  'aborted',
  'stalled',
  'paused',
  'notObserved',
  'error',
  'notReady',
  'progressing',
  'ready',
] as const;

export type StatusHealth = (typeof HEALTH_ORDER)[number];

/** One conclusion that is drawn from part of a status. */
export interface Reading {
  readonly health: StatusHealth;
  readonly text: string;
  readonly since?: number | undefined;
  /** The text has the word "running", which means ready for a service but unfinished for a kind that runs once. */
  readonly saysRunning?: boolean | undefined;
}

export const STALE_STATUS: Reading = { health: 'notObserved', text: 'the controller has not seen the change' };

function saysRunning(...words: readonly string[]): boolean {
  return words.some((each) => /\brunning\b/i.test(each));
}

export function worstOf(readings: readonly (Reading | undefined)[]): Reading | undefined {
  let worst: Reading | undefined;
  for (const reading of readings)
    if (reading && (!worst || HEALTH_ORDER.indexOf(reading.health) < HEALTH_ORDER.indexOf(worst.health)))
      worst = reading;
  return worst;
}

export function isUnready(reading: Reading | undefined): boolean {
  return reading !== undefined && reading.health !== 'ready';
}

/** Keeps a reading only if it is not ready. Use it for a field that can block readiness but cannot prove it. */
export function ifUnready(reading: Reading | undefined): Reading | undefined {
  return isUnready(reading) ? reading : undefined;
}

export function conditionReading(health: StatusHealth, { type, status, reason, message, time }: Condition): Reading {
  const why = reason && reason !== type ? ` (${reason})` : '';
  const detail = message && health !== 'ready' ? `: ${message}` : '';
  return {
    health,
    text: `${type} is ${status}${why}${detail}`,
    since: time || undefined,
    saysRunning: saysRunning(type, reason),
  };
}

const DETAILS = ['message', 'errorMessage', 'failureMessage', 'error', 'phaseReason', 'reason', 'lastMessage', 'msg'];

/** A reading for a status field, with the explanation from a sibling field such as `message`. */
export function fieldReading(health: StatusHealth, name: string, value: string, beside: JsonMap): Reading {
  const detail = health === 'ready' ? undefined : DETAILS.map((key) => messageOf(beside[key])).find(Boolean);
  const shown = oneLine(value, 100);
  return { health, text: `${name} is ${shown}${detail ? `: ${detail}` : ''}`, saysRunning: saysRunning(name, shown) };
}

/** The text of a value that may be a string, an object with a `message`, or a list of either. */
export function messageOf(value: Json | undefined): string {
  const first: Json | undefined = Array.isArray(value) ? value[0] : value;
  const text = isMap(first) ? (first.message ?? first.reason) : first;
  return typeof text === 'string' ? oneLine(text) : '';
}

/** Prefixes a reading's text with the component that it came from. */
export function prefixedWith(place: string, reading: Reading | undefined): Reading | undefined {
  if (!reading || reading.health === 'notObserved') return reading;
  return { ...reading, text: `${place}: ${reading.text}`, saysRunning: reading.saysRunning || saysRunning(place) };
}
