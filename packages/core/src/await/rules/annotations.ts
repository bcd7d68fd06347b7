import { parseDuration } from '../../model/duration.js';
import { InputError } from '../../model/errors.js';
import { type KubeObject, labelOf, refOf } from '../../model/object.js';
import { checkReason } from '../../model/reasons.js';
import { closest } from '../../model/suggest.js';
import { reasonsIn, WAIVE_ANNOTATION } from '../../model/waivers.js';
import { parseMinReady } from '../readiness/replicas.js';
import type { MinReady } from '../readiness/verdict.js';
import { compileCel } from './cel.js';
import { type GraceSetting, parseGrace } from './grace-setting.js';
import { parseRequirement } from './wait-for.js';

/** What an object's own annotations say about waiting for it. */
export interface Overrides extends GraceSetting {
  readonly skip?: boolean;
  readonly timeoutMs?: number;
  readonly minReady?: MinReady;
  readonly readyWhen?: string;
  readonly failedWhen?: string;
  readonly for?: readonly string[];
}

const PREFIX = 'rollout-await/';
const SKIP_AWAIT = 'pulumi.com/skipAwait';
export const RESTART_ON_CONFIG = `${PREFIX}restart-on-config`;

function required<T>(value: T | undefined, expected: string): T {
  if (value === undefined) throw new InputError(`it must be ${expected}`);
  return value;
}

function validated(check: (text: string) => unknown, text: string): string {
  check(text);
  return text;
}

const BOOLEANS = new Map([
  ['true', true],
  ['false', false],
]);
const duration = (text: string): number => required(parseDuration(text), 'a duration with a unit, such as 90s or 5m');

// The `rollout-await/` annotations come last, so that they win over Pulumi's.
const PARSERS: Readonly<Record<string, (text: string) => Overrides>> = {
  [SKIP_AWAIT]: (text) => ({
    skip: text === 'ready' || required(BOOLEANS.get(text.toLowerCase()), '"true", "ready" or "false"'),
  }),
  'pulumi.com/timeoutSeconds': (text) => ({
    timeoutMs: required(/^\d+$/.test(text) ? Number(text) * 1000 : undefined, 'a whole number of seconds'),
  }),
  'pulumi.com/waitFor': (text) => ({ for: parseWaitForList(text).map((each) => validated(parseRequirement, each)) }),
  [`${PREFIX}skip`]: (text) => ({ skip: required(BOOLEANS.get(text.toLowerCase()), '"true" or "false"') }),
  [`${PREFIX}timeout`]: (text) => ({ timeoutMs: duration(text) }),
  [`${PREFIX}grace`]: parseGrace,
  [`${PREFIX}min-ready`]: (text) => ({
    minReady: required(parseMinReady(text), 'a number of pods above 0, or a percentage such as 80%'),
  }),
  [`${PREFIX}ready-when`]: (text) => ({ readyWhen: validated(compileCel, text) }),
  [`${PREFIX}failed-when`]: (text) => ({ failedWhen: validated(compileCel, text) }),
  [`${PREFIX}recreate`]: () => ({}),
  [`${PREFIX}keep`]: () => ({}),
  [RESTART_ON_CONFIG]: (text) => {
    required(BOOLEANS.get(text.toLowerCase()), '"true" or "false"');
    return {};
  },
  [WAIVE_ANNOTATION]: (text) => {
    for (const reason of reasonsIn(text)) checkReason(reason);
    return {};
  },
};

function parseWaitForList(text: string): readonly string[] {
  if (!text.trim().startsWith('[')) return [text];
  try {
    return (JSON.parse(text) as unknown[]).map(String);
  } catch {
    throw new InputError('it must be one condition, or a JSON list of them');
  }
}

export function hasExpression({ metadata: { annotations } }: KubeObject): boolean {
  return (annotations?.[`${PREFIX}ready-when`] ?? annotations?.[`${PREFIX}failed-when`]) !== undefined;
}

/**
 * Reads the object's annotations, and throws on a bad value. Under `run`, `pulumi.com/skipAwait` is ignored, since users
 * set it so that this tool can do the waiting instead of Pulumi.
 */
export function overridesOf(object: KubeObject, isRun = false): Overrides {
  const annotations = object.metadata.annotations ?? {};
  const refuse = (name: string, why: string): InputError =>
    new InputError(`${labelOf(refOf(object))}: the annotation ${name}: "${annotations[name]}" is wrong: ${why}`);
  // Only a likely misspelling is refused: another name may belong to a later release.
  for (const name of Object.keys(annotations).filter((each) => each.startsWith(PREFIX) && !(each in PARSERS))) {
    const meant = closest(name, Object.keys(PARSERS));
    if (meant) throw refuse(name, `there is no such annotation. Did you mean ${meant}?`);
  }
  const overrides: Overrides = {};
  for (const [name, read] of Object.entries(PARSERS)) {
    const text = isRun && name === SKIP_AWAIT ? undefined : annotations[name];
    try {
      if (typeof text === 'string') Object.assign(overrides, read(text));
    } catch (error) {
      throw error instanceof InputError ? refuse(name, error.message) : error;
    }
  }
  return overrides;
}
