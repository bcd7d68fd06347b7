import { hintFor } from '../../../model/hint.js';
import type { KubeObject } from '../../../model/object.js';
import type { Verdict } from '../../readiness/verdict.js';
import type { Written } from '../target.js';

/** A Job that had failed before the apply fails it at once, which looks as if it had run. */
export function unlessRunAgain(
  verdict: Verdict,
  { kind, metadata }: KubeObject,
  written: Written | undefined,
): Verdict {
  if (!written?.hadEnded || verdict.state !== 'failed') return verdict;
  const findings = verdict.findings?.map((finding) => ({
    ...finding,
    message: `${finding.message}\nThat was an earlier run, and so is any log here: an apply does not start a ${kind} that exists.`,
    advice: 'To run it again, annotate its manifest rollout-await/recreate: on-failure, or delete it and apply again',
    hint: hintFor('delete', kind, metadata),
  }));
  return {
    ...verdict,
    message: `it had failed before this apply, and did not run again (${verdict.message})`,
    findings,
  };
}
