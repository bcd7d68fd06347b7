import type { Finding } from '../../model/finding.js';
import { isMap, type Json, sameJson } from '../../model/json.js';
import { timeOf } from '../../model/kinds.js';
import { type KubeObject, labelOf, refOf } from '../../model/object.js';
import { expectsStatus, mayBeSilent, namesGeneration, readStatus } from './custom/read-status.js';
import { FIRST_STATUS_MS, slowFinding, untilUnverified } from './missing-status.js';
import { type Context, progressing, ready, type Verdict } from './verdict.js';

/** Judges a custom resource by its status. If the status says nothing, decides how long to wait for one. */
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

  // A schema that declares conditions does not prove that a controller writes them, but another object's status does.
  const siblings = siblingsOf(object, context);
  const reporting = !mayBeSilent(object) && siblings.find((each) => !isSilent(each));
  if (reporting) {
    const withExample = `${message}, though ${labelOf(refOf(reporting))} has one`;
    return progressing('NoStatus', message, { findings: noController(object, context, withExample) });
  }
  const waitMs = Math.max(context.graceMs, FIRST_STATUS_MS);
  const silentBy = context.startedAt - Math.min(waitMs, LONG_SILENCE_MS);
  const isLongSilent = [object, ...siblings.filter(isSilent)].some(
    ({ metadata }) => timeOf(metadata.creationTimestamp) <= silentBy,
  );
  const declaresConditions = declared === 'conditions';
  const waiting = untilUnverified(object, context, 'NoStatus', message, {
    limitMs: declaresConditions && !isLongSilent ? waitMs : FIRST_STATUS_MS,
    whileWorkloadsStart: isLongSilent ? 'lasts' : 'restarts',
  });
  return declaresConditions ? { ...waiting, findings: noController(object, context, message) } : waiting;
}

/** If an object of the kind has had no status for this long, the kind probably never gets one. */
const LONG_SILENCE_MS = 600_000;

function isSilent({ status }: KubeObject): boolean {
  return isBlank(status as Json | undefined);
}

/**
 * The objects of the same kind in this namespace or, if none of them has a status and we may list it, in the whole
 * cluster.
 */
function siblingsOf(object: KubeObject, { evidence, clock }: Context): readonly KubeObject[] {
  const { namespace, creationTimestamp } = object.metadata;
  // Most controllers write a status sooner than this, so these reads are usually not needed.
  if (!clock.hasReached(timeOf(creationTimestamp) + FIRST_STATUS_MS / 2)) return [];
  const inNamespace = evidence.select(object, namespace, '') ?? [];
  return (inNamespace.every(isSilent) && evidence.select(object, undefined, '')) || inNamespace;
}

function noController(object: KubeObject, { clock }: Context, message: string): readonly Finding[] {
  const advice = 'If this lasts, check that its controller runs and watches this namespace';
  const isOverdue = clock.hasReached(timeOf(object.metadata.creationTimestamp) + FIRST_STATUS_MS);
  return isOverdue ? [{ ...slowFinding(object, 'NoController', message), advice }] : [];
}

/** Whether a status is effectively empty. A schema can default it to empty lists, or to an unobserved generation. */
function isBlank(value: Json | undefined): boolean {
  if (Array.isArray(value)) return value.length === 0;
  return isMap(value)
    ? Object.entries(value).every(([name, each]) => name === 'observedGeneration' || isBlank(each))
    : (value ?? '') === '';
}

function predatesWrite(object: KubeObject, { statusAtWrite }: Context): boolean {
  return statusAtWrite !== undefined && !namesGeneration(object) && sameJson(object.status, statusAtWrite);
}

/**
 * Weakens a verdict whose status has not changed since our write and names no generation: it may be about the old spec.
 */
export function distrustIfUnchanged(verdict: Verdict, object: KubeObject, context: Context): Verdict {
  if (!predatesWrite(object, context)) return verdict;
  const message = 'its status names no generation, and has not changed since the apply';
  if (verdict.state === 'ready' && verdict.reason !== 'Exists')
    return untilUnverified(object, context, 'StatusUnchanged', message);
  // This apply may be what fixes the failure, so give the controller the grace period.
  const findings = verdict.findings?.map((finding) =>
    finding.severity === 'fatal' ? { ...finding, severity: 'stuck' as const } : finding,
  );
  return verdict.state === 'failed' ? progressing('StatusUnchanged', message, { findings }) : verdict;
}
