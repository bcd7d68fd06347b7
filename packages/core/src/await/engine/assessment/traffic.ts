import type { KubeObject } from '../../../model/object.js';
import { reachOf } from '../../links/reach.js';
import { progressing, type Verdict } from '../../readiness/verdict.js';
import type { Evidence } from '../../snapshot/evidence.js';
import type { Settings } from '../options.js';

/** Traffic that reaches no pod is a cause for whoever asks how things stand. A wait passes, and warns of it. */
export function withReach(
  verdict: Verdict,
  object: KubeObject,
  evidence: Evidence,
  { mode, seesPorts = false }: Settings,
): Verdict {
  const { faults, warnings } = reachOf(object, evidence, { searches: mode !== 'wait', seesPorts });
  const [first] = faults;
  if (!first) return warnings.length > 0 ? { ...verdict, warnings } : verdict;
  if (mode === 'wait')
    return warned(
      verdict,
      faults.map(({ message }) => message),
    );
  const findings = [...faults, ...(verdict.findings ?? [])];
  if (verdict.state === 'failed') return { ...verdict, findings };
  return progressing(
    first.reason,
    first.reason === 'NoMatchingPods' ? 'it reaches no pod' : 'it has a backend that cannot be reached',
    { findings },
  );
}

function warned(verdict: Verdict, more: readonly string[]): Verdict {
  const { warnings = [], hold } = verdict;
  return {
    ...verdict,
    warnings: [...warnings, ...more],
    ...(hold && { hold: { ...hold, next: warned(hold.next, more) } }),
  };
}
