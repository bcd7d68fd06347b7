import type { Clock } from '../../../model/clock.js';
import type { Finding } from '../../../model/finding.js';
import { keyOf, labelOf } from '../../../model/object.js';
import type { AppliedObject } from '../../../model/report.js';

/** Kubernetes timestamps have one-second resolution, and our estimate of the server's clock is no more precise. */
export const CLOCK_ERROR_MS = 2000;
/** The kubelet's longest back-off (5 minutes), plus time for the next attempt. */
const KUBELET_RETRY_MS = 360_000;

/** Tracks which objects this run has written, and which it has still to write. */
export class OwnWrites {
  #unwritten = new Set<string>();
  #firstAt: number | undefined;

  /** A server time just before this run's first change, or `undefined` if it has changed nothing. */
  get beganAt(): number | undefined {
    return this.#firstAt && this.#firstAt - CLOCK_ERROR_MS;
  }

  plan(keys: readonly string[]): void {
    this.#unwritten = new Set(keys);
  }

  isUnwritten(key: string): boolean {
    return this.#unwritten.has(key);
  }

  recordWrite(object: AppliedObject, now: number): void {
    this.#unwritten.delete(keyOf(object));
    if (object.change !== 'unchanged') this.#firstAt ??= now;
  }

  /**
   * Marks a `stuck` finding as awaiting a retry if one of this run's writes may fix it, or may have fixed it already.
   * Such a finding does not end the wait.
   */
  allowForWrites(finding: Finding, clock: Clock): Finding {
    const { severity, lacks, triedAt, awaitsRetry, message, pods, crashes } = finding;
    if (severity !== 'stuck' || awaitsRetry) return finding;
    if (lacks && this.#unwritten.has(keyOf(lacks)))
      return {
        ...finding,
        awaitsRetry: true,
        advice: undefined,
        message: `${message}; this run has yet to write ${labelOf(lacks)}`,
      };
    if (!triedAt || triedAt >= (this.beganAt ?? 0)) return finding;
    // A pod's events are throttled, so a later attempt may have failed unseen. A crash always shows in the pod's
    // status.
    if (pods && !crashes && clock.hasReached((this.beganAt ?? 0) + KUBELET_RETRY_MS)) return finding;
    const note = 'That was before this apply, so only what happens next can fail it.';
    return { ...finding, awaitsRetry: true, message: `${message}\n${note}` };
  }
}
