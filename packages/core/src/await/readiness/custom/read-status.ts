import { textOf } from '../../../model/conditions.js';
import { type Hint, hintFor } from '../../../model/hint.js';
import { valueAt } from '../../../model/json.js';
import { groupOf, type KubeObject } from '../../../model/object.js';
import { oneLine } from '../../../model/text.js';
import { failed, NOT_OBSERVED, progressing, ready, suspended, type Verdict } from '../verdict.js';
import { faultOfSilent, observedBy, signOf } from './apply-rule.js';
import { conditionsNameGeneration } from './generations.js';
import { type CustomResource, customResourceOf } from './resource.js';
import type { Rule } from './rule.js';
import { customRuleFor } from './rule-for.js';
import type { Sign } from './sign.js';

const EXISTS = ready('exists', { reason: 'Exists' });

/** The verdict of a custom resource's own status, or `undefined` if that says nothing to judge by. */
export function readStatus(object: KubeObject): Verdict | undefined {
  const resource = customResourceOf(object);
  const rule = customRuleFor(resource);
  if (rule?.isStatic?.(resource)) return EXISTS;
  const sign = rule?.isSilent ? faultOfSilent(resource, rule) : withPause(resource, rule, signOf(resource, rule));
  if (sign) return verdictOf(resource, sign, isAboutThisSpec(resource, rule));
  return rule?.isSilent ? EXISTS : undefined;
}

/** Whether a specific rule knows that this kind will report, so that silence means "not yet". */
export function expectsStatus(object: KubeObject): boolean {
  const resource = customResourceOf(object);
  const rule = customRuleFor(resource);
  return rule !== undefined && !rule.mayBeSilent && !rule.isSilent && !rule.isStatic?.(resource);
}

/** Whether it is known that some objects of this kind get a status and others never do. */
export function mayBeSilent(object: KubeObject): boolean {
  return customRuleFor(customResourceOf(object))?.mayBeSilent === true;
}

/** Whether the status says which generation it is about. */
export function namesGeneration(object: KubeObject): boolean {
  const resource = customResourceOf(object);
  return observedBy(resource, customRuleFor(resource)) !== undefined || conditionsNameGeneration(resource.status);
}

function pauseOf({ spec, metadata }: CustomResource, rule: Rule | undefined): string | undefined {
  const key = ['suspend', 'suspended', 'paused', 'pause'].find((each) => spec[each] === true);
  if (key) return `spec.${key}`;
  const label = rule?.pauseLabel;
  return label && valueAt(metadata, 'labels', label) === 'true' ? `the label ${label}` : undefined;
}

/** A controller that is told to leave the object alone will never finish, or even see the change. */
function withPause(resource: CustomResource, rule: Rule | undefined, sign: Sign | undefined): Sign | undefined {
  const pause = pauseOf(resource, rule);
  if (!pause && sign?.tone !== 'paused') return sign;
  const queue = textOf(valueAt(resource.metadata, 'labels', 'kueue.x-k8s.io/queue-name'));
  if (queue && sign?.tone !== 'runFailed') return { tone: 'busy', text: `waiting in the queue ${queue}` };
  if (!pause || sign?.tone === 'runFailed' || sign?.tone === 'paused') return sign;
  if (sign?.tone === 'good' && namesGeneration(resource.object)) return sign;
  return sign || expectsStatus(resource.object) ? { tone: 'paused', text: `${pause} is true` } : undefined;
}

/** A failure that names no generation may be left from the spec that this change has just mended. */
function isAboutThisSpec({ object, generation }: CustomResource, rule: Rule | undefined): boolean {
  return generation <= 1 || rule?.runsOnce === true || namesGeneration(object);
}

const FAILURES = { stalled: 'Stalled', runFailed: 'RunFailed', aborted: 'RolloutAborted' } as const;

function verdictOf(resource: CustomResource, { tone, text, since }: Sign, isCurrent: boolean): Verdict {
  const message = oneLine(text);
  const grounds = { message, hint: describeHint(resource), ...(since && { since }) };
  const waiting = (reason: 'NotReady' | 'ControllerError'): Verdict =>
    progressing(reason, message, { findings: [{ ...grounds, reason, severity: 'slow' }] });
  switch (tone) {
    case 'good':
      return ready(message);
    case 'unseen':
      return NOT_OBSERVED;
    case 'busy':
      return progressing('Reconciling', message);
    case 'unmet':
      return waiting('NotReady');
    case 'trouble':
      return waiting('ControllerError');
    case 'paused':
      return suspended({
        ...grounds,
        reason: 'Suspended',
        advice: 'Resume it, or pass --allow-suspended to accept that',
      });
    case 'stalled':
    case 'aborted':
    case 'runFailed':
      return isCurrent ? failed({ ...grounds, reason: FAILURES[tone] }) : waiting('ControllerError');
  }
}

function describeHint({ apiVersion, kind, metadata }: CustomResource): Hint {
  const type = [kind, groupOf(apiVersion)].filter(Boolean).join('.');
  return hintFor('describe', type, { name: textOf(metadata.name), namespace: textOf(metadata.namespace) });
}
