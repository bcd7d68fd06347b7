import type { Finding } from './finding.js';

/** Keys and indexes, from the top of a manifest. */
export type ManifestPath = readonly (string | number)[];

/** A cause that the objects themselves show, and the field to blame. Preflight and the verdict both find these. */
export interface PreflightFinding
  extends Pick<Finding, 'reason' | 'severity' | 'message' | 'advice' | 'container' | 'path' | 'hint' | 'lacks'> {
  readonly at: ManifestPath;
  /** Pods that replace the present ones can start in spite of it. */
  readonly sparesReplacements?: boolean;
  /** It may be intended, so it is only a warning. */
  readonly mayBeIntended?: boolean;
  /** Although it may be intended, it is usually a mistake, so a preview lists it with the findings. */
  readonly isSuspect?: boolean;
  /** What works now and would not afterwards, as a sentence. With this, the set is refused by default. */
  readonly harm?: string;
}

/** Drops the fields that only preflight uses. A verdict has no manifest to point into. */
export function findingOf(found: PreflightFinding): Finding {
  const { reason, severity, message, advice, container, path, hint, lacks } = found;
  return { reason, severity, message, advice, container, path, hint, lacks };
}
