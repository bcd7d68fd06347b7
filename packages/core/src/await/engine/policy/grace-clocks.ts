import type { Finding } from '../../../model/finding.js';

/** How long one cause has lasted. Times are active time, which stops during an outage. */
interface GraceClock {
  readonly since: number;
  /** When the cause disappeared, if it is absent now. */
  readonly absentSince?: number;
  /** The finding as it was last seen. */
  readonly finding: Finding;
}

/** The clocks of one target, by grace key. */
export type GraceClocks = ReadonlyMap<string, GraceClock>;

export const NO_CLOCKS: GraceClocks = new Map();

/** A cause may disappear for this long, for example while the kubelet retries, and still keep its clock. */
const MAX_ABSENCE_MS = 30_000;

export function clockOf(finding: Finding, clocks: GraceClocks): GraceClock | undefined {
  return clocks.get(graceKeyOf(finding));
}

export function withoutLongAbsent(clocks: GraceClocks, activeMs: number): GraceClocks {
  return new Map([...clocks].filter(([, { absentSince = activeMs }]) => activeMs - absentSince < MAX_ABSENCE_MS));
}

/** Updates the clocks for the current findings. A clock keeps running only if its cause was already `stuck`. */
export function advanceClocks(before: GraceClocks, findings: readonly Finding[], activeMs: number): GraceClocks {
  const clocks = new Map<string, GraceClock>();
  for (const [key, clock] of before) clocks.set(key, { absentSince: activeMs, ...clock });
  // If findings share a key, the `stuck` one is sorted last, so that its clock is the one that is kept.
  for (const finding of findings.toSorted((a, b) => Number(isStuck(a)) - Number(isStuck(b)))) {
    const earlier = clockOf(finding, before);
    const since = earlier && isStuck(earlier.finding) ? earlier.since : activeMs;
    clocks.set(graceKeyOf(finding), { since, finding });
  }
  return clocks;
}

export function restartClocks(clocks: GraceClocks, activeMs: number): GraceClocks {
  return new Map(Array.from(clocks, ([key, clock]) => [key, { ...clock, since: activeMs }]));
}

function isStuck({ severity }: Finding): boolean {
  return severity === 'stuck';
}

function graceKeyOf({ graceKey, reason }: Finding): string {
  return graceKey ?? reason;
}
