import type { Finding } from './finding.js';

/** Keys and indexes, from the top of a manifest. */
export type Path = readonly (string | number)[];

/** A foreseen cause, and the field to blame. */
export interface PreflightFinding extends Pick<Finding, 'reason' | 'severity' | 'message' | 'advice' | 'container'> {
  readonly at: Path;
}
