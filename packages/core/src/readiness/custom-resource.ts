import { isMap, type Json, sameJson } from '../model/json.js';
import type { KubeObject } from '../model/object.js';
import { expectsStatus, namesGeneration, readStatus } from './custom/read-status.js';
import { slowCause, untilUnverified } from './patience.js';
import { type Context, progressing, ready, type Verdict } from './verdict.js';

/** A custom resource's status says what it says. This decides what its silence, or its age, means. */
export function judgeCustomResource(object: KubeObject, context: Context): Verdict {
  const verdict = readStatus(object);
  if (verdict) return distrustIfUnchanged(verdict, object, context);

  const isEmpty = isBlank(object.status as Json | undefined);
  const declared = expectsStatus(object) ? 'conditions' : isEmpty ? context.evidence.declaredStatus(object) : undefined;
  if (declared === 'none') return ready('exists; its kind has no status', { reason: 'Exists' });
  const message = isEmpty ? 'its controller has not reported a status' : 'its status does not say whether it is ready';
  if (declared !== 'conditions') return untilUnverified(object, context, 'NoStatus', message);
  const findings = [
    {
      ...slowCause(object, 'NoController', message),
      advice: 'If this lasts, check that its controller runs and watches this namespace',
    },
  ];
  return progressing('NoStatus', message, {
    findings: context.clock.hasReached(Date.parse(object.metadata.creationTimestamp ?? '') + QUIET_START_MS)
      ? findings
      : [],
  });
}

const QUIET_START_MS = 10_000;

/** A schema can default a status to empty lists, or to a generation that was never observed. */
function isBlank(value: Json | undefined): boolean {
  if (Array.isArray(value)) return value.length === 0;
  return isMap(value)
    ? Object.entries(value).every(([name, each]) => name === 'observedGeneration' || isBlank(each))
    : (value ?? '') === '';
}

function predatesWrite(object: KubeObject, { statusAtWrite }: Context): boolean {
  return statusAtWrite !== undefined && !namesGeneration(object) && sameJson(object.status, statusAtWrite);
}

/** A status that our write left as it was may be about the spec before. */
export function distrustIfUnchanged(verdict: Verdict, object: KubeObject, context: Context): Verdict {
  if (!predatesWrite(object, context)) return verdict;
  const message = 'its status names no generation, and has not changed since the apply';
  if (verdict.state === 'ready' && verdict.reason !== 'Exists')
    return untilUnverified(object, context, 'StatusUnchanged', message);
  // The failure may be the very thing that this apply mends, so the controller gets the grace period.
  const findings = verdict.findings?.map((finding) =>
    finding.severity === 'fatal' ? { ...finding, severity: 'stuck' as const } : finding,
  );
  return verdict.state === 'failed' ? progressing('StatusUnchanged', message, { findings }) : verdict;
}
