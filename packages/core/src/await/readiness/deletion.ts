import { conditionsOf } from '../../model/conditions.js';
import { type Hint, hintFor } from '../../model/hint.js';
import { valueAt } from '../../model/json.js';
import type { KubeObject, ObjectRef } from '../../model/object.js';
import { slowFinding } from './missing-status.js';
import { failed, progressing, ready, type Verdict } from './verdict.js';

/**
 * Describes the finalizers that block a deletion. A Namespace also has finalizers in its spec, and explains them in
 * conditions.
 */
export function finalizersText(object: KubeObject): string | undefined {
  const isNamespace = object.kind === 'Namespace';
  const ofSpec = isNamespace ? valueAt(object, 'spec', 'finalizers') : undefined;
  const finalizers = [...(object.metadata.finalizers ?? []), ...(Array.isArray(ofSpec) ? ofSpec : [])];
  const explanations = isNamespace ? conditionsOf(object).filter(({ status }) => status === 'True') : [];
  return finalizers.length > 0
    ? [`waits for the finalizers ${finalizers.join(', ')}`, ...explanations.map(({ message }) => message)].join('. ')
    : undefined;
}

export function beingDeleted(object: KubeObject): Verdict | undefined {
  if (!object.metadata.deletionTimestamp) return undefined;
  const holders = finalizersText(object);
  return failed(slowFinding(object, 'Deleted', `it is being deleted${holders ? `, and ${holders}` : ''}`));
}

export function eventsHint({ namespace, name }: ObjectRef): Hint {
  return hintFor('get', 'events', { namespace }, '--field-selector', `involvedObject.name=${name}`);
}

export function deleted(ref: ObjectRef, isReplaced: boolean): Verdict {
  const message = isReplaced
    ? 'deleted, and created again as another object'
    : 'deleted before it was seen to be ready';
  return failed({
    reason: 'Deleted',
    message,
    hint: eventsHint(ref),
  });
}

/** The verdict for `--for=delete`. */
export function untilDeleted(object: KubeObject | null): Verdict {
  if (!object) return ready('it is gone', { reason: 'Gone' });
  if (!object.metadata.deletionTimestamp)
    return progressing('NotDeleted', 'it exists, and its deletion has not been asked for');
  const holders = finalizersText(object);
  return progressing('Terminating', 'it is being deleted', {
    findings: holders ? [slowFinding(object, 'HeldByFinalizer', `it ${holders}`)] : [],
  });
}
