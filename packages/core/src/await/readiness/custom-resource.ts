import type { Finding } from '../../model/finding.js';
import { isMap, type Json, sameJson } from '../../model/json.js';
import { timeOf } from '../../model/kinds.js';
import { type KubeObject, labelOf, refOf } from '../../model/object.js';
import { expectsStatus, mayBeSilent, namesGeneration, readStatus } from './custom/read-status.js';
import { SILENCE_MS, slowCause, untilUnverified } from './patience.js';
import { type Context, progressing, ready, type Verdict } from './verdict.js';

/** Goes by the status where that says anything. Otherwise it decides how long to wait for one. */
export function judgeCustomResource(object: KubeObject, context: Context): Verdict {
  const verdict = readStatus(object);
  if (verdict) return distrustIfUnchanged(verdict, object, context);

  const isEmpty = isSilent(object);
  const message = isEmpty ? 'its controller has not reported a status' : 'its status does not say whether it is ready';
  if (expectsStatus(object))
    return progressing('NoStatus', message, { findings: noController(object, context, message) });
  if (!isEmpty) return untilUnverified(object, context, 'NoStatus', message);
  const declared = context.evidence.declaredStatus(object);
  if (declared === 'none') return ready('exists; its kind has no status', { reason: 'Exists' });

  // A schema that declares conditions does not show that anyone writes them. The kind's other objects do.
  const siblings = siblingsOf(object, context);
  const reporting = !mayBeSilent(object) && siblings.find((each) => !isSilent(each));
  if (reporting) {
    const contrast = `${message}, though ${labelOf(refOf(reporting))} has one`;
    return progressing('NoStatus', message, { findings: noController(object, context, contrast) });
  }
  const patienceMs = Math.max(context.graceMs, SILENCE_MS);
  const silentBy = context.startedAt - Math.min(patienceMs, LONG_SILENCE_MS);
  const isLongSilent = [object, ...siblings.filter(isSilent)].some(
    ({ metadata }) => timeOf(metadata.creationTimestamp) <= silentBy,
  );
  const isPromised = declared === 'conditions';
  const waiting = untilUnverified(object, context, 'NoStatus', message, {
    limitMs: isPromised && !isLongSilent ? patienceMs : SILENCE_MS,
    whileWorkloadsStart: isLongSilent ? 'lasts' : 'restarts',
  });
  return isPromised ? { ...waiting, findings: noController(object, context, message) } : waiting;
}

const LONG_SILENCE_MS = 600_000;

function isSilent({ status }: KubeObject): boolean {
  return isBlank(status as Json | undefined);
}

/** The kind's objects in the same namespace and, if they are all silent and it is permitted, in the whole cluster. */
function siblingsOf(object: KubeObject, { evidence, clock }: Context): readonly KubeObject[] {
  const { namespace, creationTimestamp } = object.metadata;
  // Most controllers answer sooner, which saves these reads.
  if (!clock.hasReached(timeOf(creationTimestamp) + SILENCE_MS / 2)) return [];
  const near = evidence.select(object, namespace, '') ?? [];
  return (near.every(isSilent) && evidence.select(object, undefined, '')) || near;
}

function noController(object: KubeObject, { clock }: Context, message: string): readonly Finding[] {
  const advice = 'If this lasts, check that its controller runs and watches this namespace';
  const isOverdue = clock.hasReached(timeOf(object.metadata.creationTimestamp) + SILENCE_MS);
  return isOverdue ? [{ ...slowCause(object, 'NoController', message), advice }] : [];
}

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
