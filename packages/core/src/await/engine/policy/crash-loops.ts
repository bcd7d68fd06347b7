import type { Finding } from '../../../model/finding.js';
import { hasOwnGrace, type Settings } from '../options.js';

/** By pod and container, how many crashes are forgiven because another target was still starting. */
export type Forgiven = ReadonlyMap<string, number>;

const CRASHES_IN_A_LOOP = 3;

export function forgiveCrashes(findings: readonly Finding[]): Forgiven {
  return new Map(
    findings.flatMap(({ container, crashes = [] }) =>
      crashes.map(({ pod, count }) => [`${pod}/${container}`, count] as const),
    ),
  );
}

/** Crashes end a wait only while a container is down, after enough of them, and with one that is not forgiven. */
export function isCrashTolerated(
  { reason, container, crashes }: Finding,
  forgiven: Forgiven,
  settings: Settings,
): boolean {
  if (!crashes) return false;
  const down = crashes.filter(({ isDown }) => isDown);
  // Whoever gives a reason its own grace has said how long to wait, however few the crashes.
  if (hasOwnGrace(reason, settings)) return down.length === 0;
  return down.every(
    ({ pod, count }) => count < CRASHES_IN_A_LOOP || count <= (forgiven.get(`${pod}/${container}`) ?? 0),
  );
}
