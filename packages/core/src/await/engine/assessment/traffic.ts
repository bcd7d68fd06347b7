import type { KubeObject } from '../../../model/object.js';
import { cutOffOf } from '../../links/cut-off.js';
import { type Reach, reachOf } from '../../links/reach.js';
import { progressing, type Verdict, withWarnings } from '../../readiness/verdict.js';
import type { AssessmentInput } from './assessment.js';

const SUMMARIES: Readonly<Record<string, string>> = {
  NoMatchingPods: 'it reaches no pod',
  MissingRequest: 'it cannot scale by its metrics',
  MissingSecret: 'it lacks its certificate',
  MissingIngressClass: 'no controller serves it',
  MissingGateway: 'no controller serves it',
  MissingGatewayClass: 'no controller serves it',
};

/**
 * Adds to a verdict what is wrong between the object and those that it points at. Such a fault is a cause in `why` and
 * `watch`, and in the run that has cut the traffic off. Any other wait only warns of it, unless it is why the object
 * itself cannot become ready.
 */
export function withReach(verdict: Verdict, object: KubeObject, input: AssessmentInput): Verdict {
  const { target, evidence, clock, writes } = input;
  const { mode } = input.settings;
  const { mustReach } = target;
  const mustReachNow = mustReach && !mustReach.after.some((key) => writes.isUnwritten(key));
  const cutOff = mustReachNow ? cutOffOf(object, mustReach, evidence) : undefined;
  if (cutOff === 'coming') return progressing('NoReadyPod', 'it reaches no ready pod yet');
  const isServed = verdict.state === 'ready';
  const { faults, warnings, caveat, explainsNoPods }: Reach =
    typeof cutOff === 'object' ? { faults: cutOff, warnings: [] } : reachOf(object, evidence, clock, isServed);
  const causes = mode === 'wait' ? faults.filter(({ severity }) => severity === 'stuck') : faults;
  const [first] = causes;
  if (!first) {
    // The pods that it reaches may be old ones, whose deletion has not been seen yet.
    const passing = {
      ...verdict,
      ...(mustReachNow && { needsFreshRead: true }),
      ...(caveat && isServed && { message: `${verdict.message}; ${caveat}` }),
    };
    const notes = [...faults.map(({ message }) => message), ...warnings];
    if (notes.length === 0) return passing;
    return withWarnings(explainsNoPods ? { ...passing, warnings: [] } : passing, notes);
  }
  const findings = [...causes, ...(verdict.findings ?? [])];
  const keepsOwnReason = verdict.state === 'progressing' && first.reason === 'MissingRequest';
  if (verdict.state === 'failed' || keepsOwnReason) return { ...verdict, findings };
  return progressing(first.reason, SUMMARIES[first.reason] ?? 'it has a backend that cannot be reached', {
    findings,
    warnings,
  });
}
