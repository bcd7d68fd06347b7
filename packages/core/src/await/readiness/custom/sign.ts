import type { Condition } from '../../../model/conditions.js';
import { isMap, type Json, type JsonMap } from '../../../model/json.js';
import { oneLine } from '../../../model/text.js';

/** The gravest first. */
const TONES = ['runFailed', 'aborted', 'stalled', 'paused', 'unseen', 'trouble', 'unmet', 'busy', 'good'] as const;

export type Tone = (typeof TONES)[number];

/** One thing that a status says. */
export interface Sign {
  readonly tone: Tone;
  readonly text: string;
  readonly since?: number | undefined;
  /** The status has the word "running" here, which is good for a service but not the end of a run. */
  readonly saysRunning?: boolean | undefined;
}

export const UNSEEN: Sign = { tone: 'unseen', text: 'the controller has not seen the change' };

function saysRunning(...words: readonly string[]): boolean {
  return words.some((each) => /\brunning\b/i.test(each));
}

export function gravest(signs: readonly (Sign | undefined)[]): Sign | undefined {
  let worst: Sign | undefined;
  for (const sign of signs) if (sign && (!worst || TONES.indexOf(sign.tone) < TONES.indexOf(worst.tone))) worst = sign;
  return worst;
}

export function isAgainst(sign: Sign | undefined): boolean {
  return sign !== undefined && sign.tone !== 'good';
}

/** For a source that may hold an object back, but cannot vouch for it. */
export function ifAgainst(sign: Sign | undefined): Sign | undefined {
  return isAgainst(sign) ? sign : undefined;
}

export function conditionSign(tone: Tone, { type, status, reason, message, time }: Condition): Sign {
  const why = reason && reason !== type ? ` (${reason})` : '';
  const detail = message && tone !== 'good' ? `: ${message}` : '';
  return {
    tone,
    text: `${type} is ${status}${why}${detail}`,
    since: time || undefined,
    saysRunning: saysRunning(type, reason),
  };
}

const DETAILS = ['message', 'errorMessage', 'failureMessage', 'error', 'phaseReason', 'reason', 'lastMessage', 'msg'];

/** A sign for a field, with the explanation that stands beside it. */
export function fieldSign(tone: Tone, name: string, value: string, beside: JsonMap): Sign {
  const detail = tone === 'good' ? undefined : DETAILS.map((key) => proseOf(beside[key])).find(Boolean);
  const shown = oneLine(value, 100);
  return { tone, text: `${name} is ${shown}${detail ? `: ${detail}` : ''}`, saysRunning: saysRunning(name, shown) };
}

/** Text that may be written as a string, a `{message}` or a list of either. */
export function proseOf(value: Json | undefined): string {
  const first: Json | undefined = Array.isArray(value) ? value[0] : value;
  const text = isMap(first) ? (first.message ?? first.reason) : first;
  return typeof text === 'string' ? oneLine(text) : '';
}

export function within(place: string, sign: Sign | undefined): Sign | undefined {
  if (!sign || sign.tone === 'unseen') return sign;
  return { ...sign, text: `${place}: ${sign.text}`, saysRunning: sign.saysRunning || saysRunning(place) };
}
