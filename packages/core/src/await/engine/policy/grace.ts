import { type Finding, severityOf } from '../../../model/finding.js';
import { timeOf } from '../../../model/kinds.js';
import { requiredPods } from '../../readiness/replicas.js';
import type { Assessment } from '../assessment/assessment.js';
import { DEFAULT_GRACE_MS, hasOwnGrace, type Settings } from '../options.js';
import { advanceClocks, clockOf, type GraceClocks, NO_CLOCKS, withoutLongAbsent } from './grace-clocks.js';
import type { StepContext } from './tracker.js';

/** The grace periods of one target. They are discarded when another revision is awaited. */
export interface Grace {
  readonly revision: string;
  /** The UIDs of the pods that have been up at some time. A new one counts as progress, and restarts the clocks. */
  readonly podsOnceUp: ReadonlySet<string>;
  readonly clocks: GraceClocks;
  readonly ignoredCrashes: IgnoredCrashes;
}

interface GraceResult {
  readonly grace: Grace;
  /** The assessment's findings, with remembered errors filled in and severities adjusted to the user's settings. */
  readonly findings: readonly Finding[];
  /** A `fatal` finding, or a `stuck` one whose grace period is over. */
  readonly expired: Finding | undefined;
  /** The time until the next grace period ends. */
  readonly remainingMs: number | undefined;
}

/** Updates a target's grace clocks for its current findings, and says whether one of them ends the wait. */
export function advanceGrace(before: Grace | undefined, assessment: Assessment, context: StepContext): GraceResult {
  const previous = before?.revision === assessment.revision ? before : undefined;
  const recent = withoutLongAbsent(previous?.clocks ?? NO_CLOCKS, context.activeMs);
  const explained = assessment.findings.map((finding) => withRememberedError(finding, recent));
  const findings = withUserSeverities(explained, assessment);
  const grace = nextGrace(previous && { ...previous, clocks: recent }, findings, assessment, context);

  const leftMs = (finding: Finding): number => graceLeftMs(finding, grace, assessment, context);
  const stuck = findings.filter((finding) => severityOf(finding) === 'stuck');
  const running = stuck.map(leftMs).filter((ms) => ms > 0);
  const expired =
    findings.find(({ severity }) => severity === 'fatal') ??
    stuck.find(
      (finding) => leftMs(finding) <= 0 && !isCrashTolerated(finding, grace.ignoredCrashes, assessment.settings),
    );
  return { grace, findings, expired, remainingMs: running.length > 0 ? Math.min(...running) : undefined };
}

/**
 * If the cluster no longer shows a finding's error, as while the kubelet backs off, uses the earlier finding that had
 * it.
 */
function withRememberedError(finding: Finding, clocks: GraceClocks): Finding {
  const earlier = finding.lacksError ? clockOf(finding, clocks)?.finding : undefined;
  return earlier ? { ...earlier, pods: finding.pods } : finding;
}

function nextGrace(
  previous: Grace | undefined,
  findings: readonly Finding[],
  assessment: Assessment,
  context: StepContext,
): Grace {
  const { revision, podsUp, settings } = assessment;
  const { podsOnceUp = new Set<string>(), clocks = NO_CLOCKS, ignoredCrashes = new Map() } = previous ?? {};
  const hasProgressed = podsUp.some((uid) => !podsOnceUp.has(uid));
  return {
    revision,
    podsOnceUp: hasProgressed ? new Set([...podsOnceUp, ...podsUp]) : podsOnceUp,
    clocks: advanceClocks(hasProgressed ? NO_CLOCKS : clocks, findings, context.activeMs),
    ignoredCrashes: context.othersAreStarting
      ? crashCounts(findings)
      : settings.mode === 'wait'
        ? ignoredCrashes
        : new Map(),
  };
}

/**
 * What is left of a finding's grace period. A wait measures how long it has seen the cause. `why` and `watch` use the
 * cluster's timestamps, so that their answer does not depend on when they were started.
 */
function graceLeftMs(
  finding: Finding,
  { clocks }: Grace,
  { settings, seen }: Assessment,
  context: StepContext,
): number {
  const lastedMs =
    settings.mode !== 'wait' && context.isOnline
      ? context.now - (finding.since ?? timeOf(seen?.last.metadata.creationTimestamp))
      : context.activeMs - (clockOf(finding, clocks)?.since ?? context.activeMs);
  return (
    (finding.graceMs ?? settings.graceByReason?.[finding.reason] ?? settings.graceMs ?? DEFAULT_GRACE_MS) - lastedMs
  );
}

/** By `pod/container`: how many crashes are ignored, because they happened while another target was still starting. */
type IgnoredCrashes = ReadonlyMap<string, number>;

const CRASHES_IN_A_LOOP = 3;

function crashCounts(findings: readonly Finding[]): IgnoredCrashes {
  return new Map(
    findings.flatMap(({ container, crashes = [] }) =>
      crashes.map(({ pod, count }) => [`${pod}/${container}`, count] as const),
    ),
  );
}

/**
 * Whether a crash finding may outlast its grace period. It ends the wait only while a container is down, has crashed
 * often enough to be a loop, and has crashed again since the other targets finished starting.
 */
function isCrashTolerated(
  { reason, container, crashes }: Finding,
  ignoredCrashes: IgnoredCrashes,
  settings: Settings,
): boolean {
  if (!crashes) return false;
  const down = crashes.filter(({ isDown }) => isDown);
  // If the user gave this reason its own grace period, that period decides, however few the crashes.
  if (hasOwnGrace(reason, settings)) return down.length === 0;
  return down.every(
    ({ pod, count }) => count < CRASHES_IN_A_LOOP || count <= (ignoredCrashes.get(`${pod}/${container}`) ?? 0),
  );
}

/** Adjusts the findings' severities for `--grace=REASON=...`, `--fail-fast=false` and `--min-ready`. */
function withUserSeverities(findings: readonly Finding[], assessment: Assessment): readonly Finding[] {
  const { settings } = assessment;
  const adjusted = findings.map((each): Finding => {
    if (hasOwnGrace(each.reason, settings)) return { ...each, severity: 'stuck' };
    return settings.failFast === false ? stuckAsSlow(each) : each;
  });
  return canMeetMinReady(adjusted, assessment) ? adjusted.map(stuckAsSlow) : adjusted;
}

function stuckAsSlow(finding: Finding): Finding {
  return finding.severity === 'stuck' ? { ...finding, severity: 'slow' } : finding;
}

/** Whether enough pods exist and are not stuck to satisfy `--min-ready`. */
function canMeetMinReady(findings: readonly Finding[], { verdict, settings }: Assessment): boolean {
  const { replicas } = verdict;
  if (settings.minReady === undefined || !replicas) return false;
  const stuck = findings.filter(({ severity }) => severity === 'stuck');
  if (stuck.some(({ reason }) => reason === 'BlockedByOldPod')) return false;
  const stuckPods = new Set(stuck.flatMap(({ pods = [] }) => pods));
  return replicas.updated - stuckPods.size >= requiredPods(replicas.desired, settings.minReady);
}
