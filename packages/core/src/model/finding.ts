import { type Hint, hintText, withFlags } from './hint.js';
import { timestampOf } from './kinds.js';
import type { ObjectRef } from './object.js';
import type { CauseReason } from './reasons.js';
import type { Cause, Severity } from './report.js';

/** A cause, with what the policy needs to know about it and the report does not. */
export interface Finding extends Omit<Cause, 'hint' | 'hintParts' | 'since'> {
  readonly reason: CauseReason;
  readonly hint?: Hint;
  /** Findings with one key share a grace clock, however the kubelet words them. The default is the reason. */
  readonly graceKey?: string;
  /** Its own grace period, from the annotation of the GitOps member that has this cause. */
  readonly graceMs?: number | undefined;
  /** The cluster has stopped showing the error, so an earlier finding with the same key is shown in its place. */
  readonly lacksError?: boolean;
  /** When the fault began, by the cluster's timestamps. */
  readonly since?: number;
  /** When the attempt that failed was made, where the cluster backs off before it makes another. */
  readonly triedAt?: number;
  /** Something has changed since that attempt, so only the next one can end the wait. The grace clock keeps running. */
  readonly awaitsRetry?: boolean;
  /** The object whose absence is the fault. */
  readonly lacks?: ObjectRef;
  readonly crashes?: readonly Crashes[];
}

interface Crashes {
  readonly pod: string;
  readonly count: number;
  readonly isDown: boolean;
}

export function severityOf({ severity, awaitsRetry }: Finding): Severity {
  return awaitsRetry ? 'slow' : severity;
}

export function causeOf(finding: Finding, hintFlags: readonly string[]): Cause {
  const { reason, message, member, pods, container, path, advice, logs, probe, commandLine, since } = finding;
  const hint = finding.hint && withFlags(finding.hint, hintFlags);
  return {
    reason,
    severity: severityOf(finding),
    message,
    ...(member && { member }),
    ...(pods && { pods }),
    ...(container && { container }),
    ...(path?.length ? { path } : {}),
    ...(advice && { advice }),
    ...(hint && { hint: hintText(hint), hintParts: hint }),
    ...(logs?.length ? { logs } : {}),
    ...(probe && { probe }),
    ...(commandLine && { commandLine }),
    ...(since ? { since: timestampOf(since) } : {}),
  };
}
