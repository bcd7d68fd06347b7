import * as v from 'valibot';
import { InputError } from '../../model/errors.js';
import { checkReason } from '../../model/reasons.js';
import { isSourceRevision } from '../../model/source-revision.js';
import {
  callback,
  type Infer,
  listOf,
  nonNegativeNumber,
  optionalBoolean,
  optionalSignal,
  optionalString,
  optionalStrings,
} from '../../model/validation.js';
import { parseWaiver } from '../../model/waivers.js';
import { parseMinReady } from '../readiness/replicas.js';
import type { MinReady } from '../readiness/verdict.js';
import type { Overrides } from '../rules/annotations.js';
import { KindRuleSchema, type RuleOptions, RuleOptionsSchema } from '../rules/user-rules.js';

export const WaitOptionsSchema = v.strictObject({
  ...RuleOptionsSchema.entries,
  /** One deadline for all objects; 0 means none. Default: 10 minutes. */
  timeoutMs: v.optional(nonNegativeNumber),
  /** How long a `stuck` cause may last without progress. Default: 60 s. */
  graceMs: v.optional(nonNegativeNumber),
  /** A separate grace period for each of these reason codes, which makes their causes `stuck`: `{ ReadinessProbeFailed: 120_000 }`. */
  graceByReason: v.optional(v.record(v.string(), nonNegativeNumber)),
  /** `false` turns `stuck` causes into `slow` ones. Default: true. */
  failFast: optionalBoolean,
  /** After a failure, keep waiting for the other objects. */
  keepGoing: optionalBoolean,
  allowSuspended: optionalBoolean,
  /** Findings to let through, each as `REASON` or `REASON:KIND/NAME`, such as `'NoMatchingPods:service/web'`. */
  waive: optionalStrings,
  /** Keep waiting for an object that would pass as `unverified`. */
  strict: optionalBoolean,
  /** Await this revision, and fail if a later one replaces it. */
  revision: v.optional(nonNegativeNumber),
  /** Objects must stay ready, with no restart, for this long. By default only unprobed or just-crashed containers wait, for 10 s. */
  stableForMs: v.optional(nonNegativeNumber),
  waitForOldPods: optionalBoolean,
  /** Keep waiting until every workload's template runs one of these images. */
  expectImages: optionalStrings,
  /** Keep waiting until every Kustomization, HelmRelease and Application has applied this commit, chart version or digest. */
  expectSource: optionalString,
  /** How many new pods are enough: a number or a percentage, such as `'80%'`. */
  minReady: v.optional(v.union([v.number(), v.string()], 'must be a number, or a percentage in a string')),
  /** Lines to read from a crashed container; 0 reads no logs. Default: 10. */
  logLines: v.optional(nonNegativeNumber),
  /** Added to every hint, such as `['--context', 'prod']`, so that it reaches the same cluster. */
  hintFlags: optionalStrings,
});

export interface WaitOptions extends RuleOptions, Infer<typeof WaitOptionsSchema> {}

export const optionalConcurrency = v.optional(
  v.custom<number>(
    (value) => value === Number.POSITIVE_INFINITY || (Number.isInteger(value) && Number(value) >= 1),
    'must be a whole number, 1 or more',
  ),
);

export const AwaitOptionsSchema = v.strictObject({
  ...WaitOptionsSchema.entries,
  /** Aborting ends the run with an `interrupted` report. */
  signal: optionalSignal,
  /** How many requests may be under way at once, not counting watches. Default: 32. */
  concurrency: optionalConcurrency,
  /** Receives a recording of the run, line by line, for `kubectl rollout-await replay`. */
  record: v.optional(callback<(line: string) => void>()),
  /** Yield `Log` events: of Jobs and hooks, or with `all` also of new pods until they are ready. */
  logs: v.optional(v.picklist(['jobs', 'all'])),
  /** Show Secrets' values, and what looks like a password. A recording still hides them. */
  showSecrets: optionalBoolean,
});

export interface AwaitOptions extends WaitOptions, Infer<typeof AwaitOptionsSchema> {}

export const DEFAULT_TIMEOUT_MS = 600_000;
export const DEFAULT_GRACE_MS = 60_000;
export const DEFAULT_LOG_LINES = 10;

/** The options as the engine takes them and a recording stores them. */
export const SettingsSchema = v.object({
  ...WaitOptionsSchema.entries,
  /** `wait` ends with a verdict, `once` judges what is there now, and `follow` never ends. */
  mode: v.picklist(['wait', 'once', 'follow']),
  minReady: v.optional(
    v.custom<MinReady>((value) => parseMinReady(String(value)) === value, 'must be a number or a percentage'),
  ),
  // A rule in a recording may have fields that the options would refuse.
  rules: v.optional(listOf(v.object(KindRuleSchema.entries))),
  /** Set if another tool's command deploys. */
  run: v.optional(v.object({ interruptOnFailure: optionalBoolean })),
});

export interface Settings extends Infer<typeof SettingsSchema> {
  /** The elapsed time at which the other tool's command ended. */
  readonly commandEndedMs?: number;
}

export type Mode = Settings['mode'];

export function settingsFrom(options: WaitOptions, mode: Mode): Settings {
  for (const reason of Object.keys(options.graceByReason ?? {})) checkReason(reason);
  for (const waiver of options.waive ?? []) parseWaiver(waiver);
  if (options.expectSource !== undefined && !isSourceRevision(options.expectSource)) {
    throw new InputError(
      `--expect-source must be a commit or at least its first 4 characters, a version or a digest, not "${options.expectSource}". For a branch, pass the output of git rev-parse.`,
    );
  }
  const minReady = options.minReady === undefined ? undefined : parseMinReady(String(options.minReady));
  if (options.minReady !== undefined && minReady === undefined) {
    throw new InputError(
      `--min-ready must be a number of pods above 0 or a percentage such as 80%, not "${options.minReady}"`,
    );
  }
  // Settings are written to a recording, so every other option that the caller passed is left out.
  return {
    ...(Object.fromEntries(
      Object.entries(options).filter(([name]) => name in WaitOptionsSchema.entries),
    ) as WaitOptions),
    mode,
    minReady,
  };
}

/** An object's annotations win, except over a deadline that the user set for the whole run. */
export function withOverrides(
  settings: Settings,
  { timeoutMs, graceMs = settings.graceMs, graceByReason, minReady = settings.minReady }: Overrides,
): Settings {
  const runLimitMs = settings.timeoutMs || Number.POSITIVE_INFINITY;
  const isCapped = timeoutMs === undefined || (timeoutMs || Number.POSITIVE_INFINITY) > runLimitMs;
  return {
    ...settings,
    graceMs,
    graceByReason: graceByReason ? { ...settings.graceByReason, ...graceByReason } : settings.graceByReason,
    minReady,
    timeoutMs: isCapped ? settings.timeoutMs : timeoutMs,
  };
}

/**
 * The settings for a gate, which is an object that later writes wait for. It must be ready by its own rule, so the
 * run's conditions and allowances do not apply to it.
 */
export function settingsForGate(settings: Settings): Settings {
  const { for: _, readyWhen, expectImages, expectSource, minReady, revision, allowSuspended, ...own } = settings;
  return own;
}

/** The settings for the members of a GitOps object. The user's conditions on its own fields do not apply to them. */
export function settingsForMember(settings: Settings): Settings {
  const { for: _, readyWhen, failedWhen, expectImages, revision, ...shared } = settings;
  return shared;
}

export function hasOwnGrace(reason: string, { graceByReason }: Settings): boolean {
  return graceByReason?.[reason] !== undefined;
}
