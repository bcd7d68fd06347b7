import type { Finding } from '../../../model/finding.js';
import { progressing, type Verdict } from '../../readiness/verdict.js';
import { hasOwnGrace, type Settings } from '../options.js';

/** `unverified` does not pass under `--strict`, nor while something is known against the object. */
export function requireEvidence(verdict: Verdict, findings: readonly Finding[], settings: Settings): Verdict {
  const { state, reason, message } = verdict.hold?.next ?? verdict;
  // `NoController` only says again that there is no status, unless the user has made it a reason to fail.
  const isAgainst = ({ reason }: Finding): boolean => reason !== 'NoController' || hasOwnGrace(reason, settings);
  return state === 'unverified' && (settings.strict || findings.some(isAgainst))
    ? progressing(reason, message)
    : verdict;
}
