import type { Clock } from '../../../model/clock.js';
import type { Finding } from '../../../model/finding.js';
import { keyOf, labelOf } from '../../../model/object.js';
import type { AppliedObject } from '../../../model/report.js';

/** Timestamps are cut to the second, and the server's clock is known no better. */
const CLOCK_ERROR_MS = 2000;
/** The kubelet's longest back-off, and time for the attempt that follows. */
const KUBELET_RETRY_MS = 360_000;

/** What this run has written, and what it has yet to write. */
export class OwnWrites {
  #unwritten = new Set<string>();
  #firstAt: number | undefined;

  /** By the server's clock, a time before which this run had changed nothing. */
  get beganAt(): number | undefined {
    return this.#firstAt && this.#firstAt - CLOCK_ERROR_MS;
  }

  plan(keys: readonly string[]): void {
    this.#unwritten = new Set(keys);
  }

  isUnwritten(key: string): boolean {
    return this.#unwritten.has(key);
  }

  note(object: AppliedObject, now: number): void {
    this.#unwritten.delete(keyOf(object));
    if (object.change !== 'unchanged') this.#firstAt ??= now;
  }

  /** Keeps a `stuck` finding from ending the wait if a write of ours may mend it, or may already have. */
  excuse(finding: Finding, clock: Clock): Finding {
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
    // A pod's events are throttled, so a later attempt may not show. A crash always does, in its status.
    if (pods && !crashes && clock.hasReached((this.beganAt ?? 0) + KUBELET_RETRY_MS)) return finding;
    const note = 'That was before this apply, so only what happens next can fail it.';
    return { ...finding, awaitsRetry: true, message: `${message}\n${note}` };
  }
}
