// A Job's pods can be deleted before it fails, so what was wrong with them is remembered for its report.
import type { Finding } from '../../../model/finding.js';

/** What is known against the pods now, and what was known against those that have gone. A log is always kept. */
export function podFindingsToKeep(
  findings: readonly Finding[],
  remembered: readonly Finding[],
  livePods: readonly string[],
): readonly Finding[] {
  const present = findings.filter(({ pods }) => pods);
  const kept = remembered.filter(({ logs, pods = [] }) => logs || !pods.some((name) => livePods.includes(name)));
  return withRemembered(present, kept);
}

/** Adds the remembered findings that no present one repeats. */
export function withRemembered(findings: readonly Finding[], remembered: readonly Finding[]): readonly Finding[] {
  const isRepeated = ({ reason, logs }: Finding): boolean =>
    findings.some((each) => (logs ? each.logs : each.reason === reason));
  return [...findings, ...remembered.filter((finding) => !isRepeated(finding))];
}
