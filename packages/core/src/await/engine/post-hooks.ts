// Plain `helm install` runs its later hooks without waiting for the pods, so some charts' pods wait for those hooks.
import type { Finding } from '../../model/finding.js';
import { runsToAnEnd } from '../../model/kinds.js';
import { isBuiltIn, labelOf, type ObjectRef } from '../../model/object.js';
import type { Assessment } from './assessment/assessment.js';
import { DEFAULT_GRACE_MS, hasOwnGrace } from './options.js';

export interface PostHook {
  readonly ref: ObjectRef;
  /** Such as `post-install`. */
  readonly event: string;
  /** `whenPodsWait`: also when a target would otherwise fail for a cause that the hook may remove. */
  readonly starts: 'atOnce' | 'whenPodsWait' | 'whenReady';
}

export interface Checkpoint {
  /** The hook that comes after it. If that starts early, the targets so far are set aside. */
  readonly postHook?: PostHook;
  /** The targets that were set aside count again. */
  readonly resumes?: boolean;
}

/** How a pod looks while it waits for a migration, or for settings that a Job makes. */
const SIGNS_OF_WAITING: ReadonlySet<string> = new Set<Finding['reason']>([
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

/** A slow start looks the same as a wait for the hook. So it gets this many grace periods where a mistake is costly. */
const GRACES_IN_DOUBT = 3;
/** An init container is a cause only once it has run for so long, and the other slow signs are given as much. */
export const USUAL_START_MS = 30_000;

export function isSignOfWaiting(reason: string): boolean {
  return SIGNS_OF_WAITING.has(reason);
}

/** Before the hook: a wait that only the hook could end does not last until the timeout. */
export function beforePostHook(assessment: Assessment, postHook: PostHook, waitedMs: number): Assessment {
  const { settings } = assessment;
  const sign = assessment.findings.find(({ reason }) => isSignOfWaiting(reason));
  if (!sign && !(waitedMs >= USUAL_START_MS && mayWaitWithoutSign(assessment))) return assessment;
  const oneGraceMs = settings.graceMs ?? DEFAULT_GRACE_MS;
  const mayStart = postHook.starts === 'whenPodsWait';
  const graceMs = oneGraceMs * (mayStart && sign ? 1 : GRACES_IN_DOUBT);
  const findings = assessment.findings.map((finding): Finding => {
    const { reason, severity } = finding;
    if (severity !== 'slow' || hasOwnGrace(reason, settings)) return finding;
    if (reason === 'InitContainerRunning') return { ...finding, severity: 'stuck', graceMs };
    if (reason === 'ReadinessProbeFailed') return { ...finding, severity: 'stuck', graceMs: graceMs + USUAL_START_MS };
    return finding;
  });
  const notRun = notRunFinding(postHook, sign);
  if (!mayStart) return { ...assessment, findings: [...findings, notRun] };
  // Starting the hook is no failure, so `--fail-fast=false` does not put it off.
  const hasOnlySigns = findings.every(({ reason, severity }) => severity === 'slow' || isSignOfWaiting(reason));
  const ownGraceMs = hasOwnGrace(notRun.reason, settings) ? undefined : graceMs;
  return {
    ...assessment,
    findings: sign ? findings : [...findings, { ...notRun, severity: 'stuck', graceMs: ownGraceMs }],
    settings: hasOnlySigns ? { ...settings, failFast: true } : settings,
  };
}

/** A Job that waits looks like one that works, and a custom resource does not say what it lacks in any one way. */
function mayWaitWithoutSign({ seen, verdict, findings }: Assessment): boolean {
  if (!seen || verdict.state !== 'progressing' || verdict.hold) return false;
  return runsToAnEnd(seen.last) ? findings.length === 0 : !isBuiltIn(seen.last);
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

/** While the hooks run, a target that was set aside fails only for what cannot pass by itself. */
export function whileSetAside(assessment: Assessment): Assessment {
  return { ...assessment, settings: { ...assessment.settings, failFast: false, graceByReason: undefined } };
}
