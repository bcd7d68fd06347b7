// The entry point for reading a custom resource's status. Each part of a status gives a `Reading`, and the worst wins.
// A kind's own checks (`rules.ts`) come first. Otherwise `generic.ts` goes by the conventions that controllers share.

import { stringOrEmpty } from '../../../model/conditions.js';
import { type Hint, hintFor } from '../../../model/hint.js';
import { valueAt } from '../../../model/json.js';
import { groupOf, type KubeObject } from '../../../model/object.js';
import { oneLine } from '../../../model/text.js';
import { failed, NOT_OBSERVED, progressing, ready, suspended, type Verdict } from '../verdict.js';
import { errorOfSilentKind, observedBy, readByRule } from './apply-rule.js';
import { conditionsNameGeneration } from './generations.js';
import type { Reading } from './reading.js';
import { type CustomResource, customResourceOf } from './resource.js';
import type { StatusRule } from './rule.js';
import { customRuleFor } from './rule-for.js';

const EXISTS = ready('exists', { reason: 'Exists' });

/** The verdict from a custom resource's own status, or `undefined` if the status says nothing about readiness. */
export function readStatus(object: KubeObject): Verdict | undefined {
  const resource = customResourceOf(object);
  const rule = customRuleFor(resource);
  if (rule?.isStatic?.(resource)) return EXISTS;
  const reading = rule?.isSilent
    ? errorOfSilentKind(resource, rule)
    : withPause(resource, rule, readByRule(resource, rule));
  if (reading) return verdictOf(resource, reading, isAboutThisSpec(resource, rule));
  return rule?.isSilent ? EXISTS : undefined;
}

/** Whether the kind is known to always get a status, so that having none means "not yet". */
export function expectsStatus(object: KubeObject): boolean {
  const resource = customResourceOf(object);
  const rule = customRuleFor(resource);
  return rule !== undefined && !rule.mayBeSilent && !rule.isSilent && !rule.isStatic?.(resource);
}

/** Whether the kind is known to get a status in some setups and not in others. */
export function mayBeSilent(object: KubeObject): boolean {
  return customRuleFor(customResourceOf(object))?.mayBeSilent === true;
}

/** Whether the status says which generation it is about. */
export function namesGeneration(object: KubeObject): boolean {
  const resource = customResourceOf(object);
  return observedBy(resource, customRuleFor(resource)) !== undefined || conditionsNameGeneration(resource.status);
}

function pauseOf({ spec, metadata }: CustomResource, rule: StatusRule | undefined): string | undefined {
  const key = ['suspend', 'suspended', 'paused', 'pause'].find((each) => spec[each] === true);
  if (key) return `spec.${key}`;
  const label = rule?.pauseLabel;
  return label && valueAt(metadata, 'labels', label) === 'true' ? `the label ${label}` : undefined;
}

/** Adjusts a reading for a paused object. Its controller will never finish, and may not even observe the change. */
function withPause(
  resource: CustomResource,
  rule: StatusRule | undefined,
  reading: Reading | undefined,
): Reading | undefined {
  const pause = pauseOf(resource, rule);
  if (!pause && reading?.health !== 'paused') return reading;
  const queue = stringOrEmpty(valueAt(resource.metadata, 'labels', 'kueue.x-k8s.io/queue-name'));
  if (queue && reading?.health !== 'runFailed') return { health: 'progressing', text: `waiting in the queue ${queue}` };
  if (!pause || reading?.health === 'runFailed' || reading?.health === 'paused') return reading;
  if (reading?.health === 'ready' && namesGeneration(resource.object)) return reading;
  return reading || expectsStatus(resource.object) ? { health: 'paused', text: `${pause} is true` } : undefined;
}

/**
 * Whether a failure is known to be about the current spec. One that names no generation may be left from the old spec.
 */
function isAboutThisSpec({ object, generation }: CustomResource, rule: StatusRule | undefined): boolean {
  return generation <= 1 || rule?.runsOnce === true || namesGeneration(object);
}

const FAILURES = { stalled: 'Stalled', runFailed: 'RunFailed', aborted: 'RolloutAborted' } as const;

function verdictOf(resource: CustomResource, { health, text, since }: Reading, isCurrent: boolean): Verdict {
  const message = oneLine(text);
  const cause = { message, hint: describeHint(resource), ...(since && { since }) };
  const waiting = (reason: 'NotReady' | 'ControllerError'): Verdict =>
    progressing(reason, message, { findings: [{ ...cause, reason, severity: 'slow' }] });
  switch (health) {
    case 'ready':
      return ready(message);
    case 'notObserved':
      return NOT_OBSERVED;
    case 'progressing':
      return progressing('Reconciling', message);
    case 'notReady':
      return waiting('NotReady');
    case 'error':
      return waiting('ControllerError');
    case 'paused':
      return suspended({
        ...cause,
        reason: 'Suspended',
        advice: 'Resume it, or pass --allow-suspended to accept that',
      });
    case 'stalled':
    case 'aborted':
    case 'runFailed':
      return isCurrent ? failed({ ...cause, reason: FAILURES[health] }) : waiting('ControllerError');
  }
}

function describeHint({ apiVersion, kind, metadata }: CustomResource): Hint {
  const type = [kind, groupOf(apiVersion)].filter(Boolean).join('.');
  return hintFor('describe', type, {
    name: stringOrEmpty(metadata.name),
    namespace: stringOrEmpty(metadata.namespace),
  });
}
