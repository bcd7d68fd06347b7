import type { Finding } from './finding.js';

/** Keys and indexes, from the top of a manifest. */
export type Path = readonly (string | number)[];

/** A foreseen cause, and the field to blame. */
export interface PreflightFinding extends Pick<Finding, 'reason' | 'severity' | 'message' | 'advice' | 'container'> {
  readonly at: Path;
  /** Pods that take the place of the present ones can start in spite of it. */
  readonly sparesReplacements?: boolean;
  /** It may be so by design, so it is only worth a warning. */
  readonly mayBeIntended?: boolean;
  /** What works now and would not afterwards, as a sentence. With this, the set is refused by default. */
  readonly harm?: string;
}
