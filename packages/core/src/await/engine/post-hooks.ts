// Plain `helm install` runs post hooks without waiting for pods, and some charts' pods cannot get ready until those
// hooks have run. This file detects that deadlock.
import type { Finding } from '../../model/finding.js';
import { runsToCompletion } from '../../model/kinds.js';
import { isBuiltIn, labelOf, type ObjectRef } from '../../model/object.js';
import type { Assessment } from './assessment/assessment.js';
import { DEFAULT_GRACE_MS, hasOwnGrace } from './options.js';

export interface PostHook {
  readonly ref: ObjectRef;
  /** The hook's event, such as `post-install`. */
  readonly event: string;
  /** `whenPodsWait`: when the targets are ready, or when one would otherwise fail for a cause that the hook may fix. */
  readonly starts: 'atOnce' | 'whenPodsWait' | 'whenReady';
}

export interface Checkpoint {
  /** The hook that follows this checkpoint. If it starts early, the current targets are deferred. */
  readonly postHook?: PostHook;
  /** The deferred targets are waited for again. */
  readonly resumes?: boolean;
}

/** The reasons that a pod shows while it waits for a migration, or for a ConfigMap or Secret that a Job creates. */
const WAITING_FOR_HOOK_REASONS: ReadonlySet<string> = new Set<Finding['reason']>([
  'InitContainerRunning',
  'ReadinessProbeFailed',
  'StartupProbeFailed',
  'LivenessProbeFailed',
  'CrashLoop',
  'JobRetrying',
  'MissingSecret',
  'MissingConfigMap',
  'MissingKey',
  'PostHookNotRun',
]);

/**
 * A slow start looks the same as waiting for the hook. Where a wrong guess is costly, allow this many grace periods.
 */
const GRACE_PERIODS_IF_UNSURE = 3;
/** A running init container becomes a finding only after this long. The other `slow` signs get the same allowance. */
export const USUAL_START_MS = 30_000;

export function maySignalWaitForHook(reason: string): boolean {
  return WAITING_FOR_HOOK_REASONS.has(reason);
}

/**
 * Adjusts an assessment made before a post hook has run, so that a target which needs the hook does not wait until the
 * timeout.
 */
export function beforePostHook(assessment: Assessment, postHook: PostHook, waitedMs: number): Assessment {
  const { settings } = assessment;
  const sign = assessment.findings.find(({ reason }) => maySignalWaitForHook(reason));
  if (!sign && !(waitedMs >= USUAL_START_MS && mayWaitWithoutSign(assessment))) return assessment;
  const oneGraceMs = settings.graceMs ?? DEFAULT_GRACE_MS;
  const mayStart = postHook.starts === 'whenPodsWait';
  const graceMs = oneGraceMs * (mayStart && sign ? 1 : GRACE_PERIODS_IF_UNSURE);
  const findings = assessment.findings.map((finding): Finding => {
    const { reason, severity } = finding;
    if (severity !== 'slow' || hasOwnGrace(reason, settings)) return finding;
    if (reason === 'InitContainerRunning') return { ...finding, severity: 'stuck', graceMs };
    if (reason === 'ReadinessProbeFailed') return { ...finding, severity: 'stuck', graceMs: graceMs + USUAL_START_MS };
    return finding;
  });
  const notRun = notRunFinding(postHook, sign);
  if (!mayStart) return { ...assessment, findings: [...findings, notRun] };
  // Here an expired grace period starts the hook and fails nothing, so it applies even under `--fail-fast=false`.
  const hasOnlySigns = findings.every(({ reason, severity }) => severity === 'slow' || maySignalWaitForHook(reason));
  const ownGraceMs = hasOwnGrace(notRun.reason, settings) ? undefined : graceMs;
  return {
    ...assessment,
    findings: sign ? findings : [...findings, { ...notRun, severity: 'stuck', graceMs: ownGraceMs }],
    settings: hasOnlySigns ? { ...settings, failFast: true } : settings,
  };
}

/**
 * Whether a target may be waiting for the hook without showing a sign. A waiting Job looks like a working one, and
 * custom resources have no standard way to say what they lack.
 */
function mayWaitWithoutSign({ seen, verdict, findings }: Assessment): boolean {
  if (!seen || verdict.state !== 'progressing' || verdict.hold) return false;
  return runsToCompletion(seen.last) ? findings.length === 0 : !isBuiltIn(seen.last);
}

function notRunFinding({ ref, event }: PostHook, sign: Finding | undefined): Finding {
  const ifSlow = sign?.severity === 'slow' ? `. If it is only slow, pass --grace=${sign.reason}=10m` : '';
  return {
    reason: 'PostHookNotRun',
    severity: 'slow',
    message: `the ${event} hook ${labelOf(ref)} runs only once this is ready`,
    advice: `If this waits for that hook, pass --early-post-hooks, or annotate it as a ${event.replace('post', 'pre')} hook${ifSlow}`,
  };
}

/** While the hooks run, a deferred target fails only for a `fatal` cause. */
export function whileDeferred(assessment: Assessment): Assessment {
  return { ...assessment, settings: { ...assessment.settings, failFast: false, graceByReason: undefined } };
}
