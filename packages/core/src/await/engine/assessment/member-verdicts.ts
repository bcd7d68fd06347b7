// Combines the assessment of a Kustomization, HelmRelease or Application (the parent) with those of its members.

import type { Finding } from '../../../model/finding.js';
import { runsToCompletion, timeOf } from '../../../model/kinds.js';
import { specWrittenAt } from '../../../model/managed-fields.js';
import { type KubeObject, keyOf, type ObjectRef } from '../../../model/object.js';
import type { Severity } from '../../../model/report.js';
import { count } from '../../../model/text.js';
import { withoutUndo } from '../../diagnosis/rollback-target.js';
import { afterHold, type Hold, progressing, type Verdict, withWarnings } from '../../readiness/verdict.js';
import { hasOwnGrace, type Settings } from '../options.js';
import { passes } from '../policy/step.js';
import type { Assessment } from './assessment.js';

export interface MemberAssessment extends Assessment {
  readonly ref: ObjectRef;
  readonly label: string;
}

/** A member may be written this long before the parent's status shows that an operation has begun. */
const STATUS_LAG_MS = 30_000;

/** Merges the members' assessments into the parent's. `busySince` is when the parent's current operation began. */
export function withMembers(
  parentAssessment: Assessment,
  members: readonly MemberAssessment[],
  busySince: number | undefined,
): Assessment {
  const { verdict, settings, seen } = parentAssessment;
  if (members.length === 0) return parentAssessment;
  const unready = members.filter((member) => !passes(member.verdict, settings));
  const isDone = afterHold(verdict).state === 'ready';
  const warnings = members.flatMap(({ label, verdict }) =>
    (afterHold(verdict).warnings ?? []).map((text) => `${label}: ${text}`),
  );
  const changes = unready.flatMap((member) => member.verdict.changes ?? []);
  return {
    ...parentAssessment,
    seen: seen && { ...seen, members: new Map(members.map((member) => [keyOf(member.ref), member.seen])) },
    verdict: { ...withWarnings(verdictOf(verdict, members.length, unready, settings), warnings), changes },
    findings: [...unready.flatMap((member) => findingsOf(member, isDone, busySince)), ...parentAssessment.findings],
    isWorkload: members.some(({ isWorkload }) => isWorkload),
    revision: members.map(({ revision }) => revision).join(),
    podsUp: unready.flatMap(({ podsUp }) => podsUp),
    livePods: members.flatMap(({ livePods }) => livePods),
  };
}

/** The parent's verdict given its unready members. If those only have holds left, it holds until the last one ends. */
function verdictOf(own: Verdict, total: number, unready: readonly MemberAssessment[], settings: Settings): Verdict {
  const last = afterHold(own);
  const worst =
    unready.find(({ verdict }) => verdict.state === 'failed') ??
    unready.find(({ findings }) => findings.length > 0) ??
    unready[0];
  const others = unready.length > 1 ? ` (${unready.length} members are not ready)` : '';
  const message = worst ? `${worst.label}: ${worst.verdict.message}${others}` : own.message;
  if (!passes(last, settings)) return worst ? { ...own, message: `${own.message}; ${message}`, hold: undefined } : own;
  if (worst?.verdict.state === 'failed') return { state: 'failed', reason: worst.verdict.reason, message };

  // The members' watches may lag behind the parent's, so confirm the result with a fresh read.
  const combined = { ...last, message: `${last.message}; ${count(total, 'member')} checked`, needsFreshRead: true };
  const holds = unready.flatMap(({ verdict: { hold } }) => (hold && passes(hold.next, settings) ? hold : []));
  if (holds.length < unready.length) return progressing('MemberNotReady', message);
  if (!worst) return own.hold ? { ...own, hold: { ...own.hold, next: combined } } : combined;
  return progressing('MemberNotReady', message, {
    hold: mergeHolds(own.hold ? [own.hold, ...holds] : holds, combined),
  });
}

function mergeHolds(holds: readonly Hold[], next: Verdict): Hold {
  return {
    id: holds.map(({ id }) => id).join(),
    remainingMs: Math.max(...holds.map(({ remainingMs }) => remainingMs)),
    limitMs: Math.max(...holds.map(({ limitMs }) => limitMs)),
    next,
  };
}

/**
 * A member's findings, as the parent reports them. The parent's controller may still replace a failed member, so
 * `fatal` becomes `stuck` until the operation is done. For a member that the operation has not written yet, everything
 * is `slow`.
 */
function findingsOf(
  { ref, findings, seen, settings }: MemberAssessment,
  isDone: boolean,
  busySince = 0,
): readonly Finding[] {
  const isUntouched = seen !== undefined && writtenAt(seen.last) < busySince - STATUS_LAG_MS;
  const severityOf = ({ reason, severity }: Finding): Severity => {
    if (isUntouched) return 'slow';
    return hasOwnGrace(reason, settings) || (severity === 'fatal' && !isDone) ? 'stuck' : severity;
  };
  return findings.map((finding) => ({
    // The controller would revert a `rollout undo`, so do not suggest one.
    ...withoutUndo(finding),
    member: finding.member ?? ref,
    severity: severityOf(finding),
    graceMs: finding.graceMs ?? settings.graceByReason?.[finding.reason] ?? settings.graceMs,
    graceKey: `${keyOf(ref)} ${finding.graceKey ?? finding.reason}`,
    since: finding.since ?? (timeOf(seen?.last.metadata.creationTimestamp) || undefined),
  }));
}

function writtenAt(object: KubeObject): number {
  return runsToCompletion(object) ? timeOf(object.metadata.creationTimestamp) : specWrittenAt(object);
}
