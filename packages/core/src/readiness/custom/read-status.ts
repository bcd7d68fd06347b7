import { generationOf, textOf } from '../../model/conditions.js';
import { isMap, type JsonMap, valueAt } from '../../model/json.js';
import { groupOf, type KubeObject } from '../../model/object.js';
import { kubectl, oneLine } from '../../model/text.js';
import { failed, NOT_OBSERVED, progressing, ready, suspended, type Verdict } from '../verdict.js';
import { attachmentsOf, mapsOf, observedGenerationOf, readGeneric, type Subject } from './generic.js';
import { presentConditions } from './read-conditions.js';
import type { Rule } from './rule.js';
import { ruleFor } from './rules.js';
import { type Sign, UNSEEN } from './sign.js';

/** The verdict of a custom resource's own status, or `undefined` if that says nothing to judge by. */
export function readStatus(object: KubeObject): Verdict | undefined {
  const subject = subjectOf(object);
  const rule = ruleFor(subject);
  if (rule?.isStatic?.(subject)) return ready('exists', { reason: 'Exists' });
  const sign = withPause(object, subject, signOf(subject, rule));
  return sign && verdictOf(object, sign, isAboutThisSpec(object, subject, rule));
}

/** Whether a specific rule knows that this kind will report, so that silence means "not yet". */
export function expectsStatus(object: KubeObject): boolean {
  const subject = subjectOf(object);
  const rule = ruleFor(subject);
  return rule !== undefined && !rule.mayBeSilent && !rule.isStatic?.(subject);
}

/** Whether the status says which generation it is about. */
export function namesGeneration(object: KubeObject): boolean {
  const { status } = subjectOf(object);
  if (observedGenerationOf(status) !== undefined) return true;
  return [status, ...attachmentsOf(status).map(([, each]) => each)].some((each) =>
    presentConditions(each).some(({ observedGeneration }) => observedGeneration),
  );
}

function subjectOf(object: KubeObject): Subject {
  const mapAt = (key: string): JsonMap => {
    const value = valueAt(object, key);
    // A few controllers write a bare word as the status.
    return isMap(value) ? value : typeof value === 'string' ? { [key]: value } : {};
  };
  const metadata = mapAt('metadata');
  const generation = generationOf(metadata.generation) ?? 0;
  return {
    apiVersion: textAt(object, 'apiVersion'),
    kind: textAt(object, 'kind'),
    metadata,
    spec: mapAt('spec'),
    status: mapAt('status'),
    generation,
  };
}

function textAt(object: KubeObject, ...path: readonly string[]): string {
  return textOf(valueAt(object, ...path));
}

function signOf(subject: Subject, rule: Rule | undefined): Sign | undefined {
  const { status, generation } = subject;
  if ((observedGenerationOf(status) ?? generation) < generation) return UNSEEN;
  for (const check of rule?.checks ?? []) {
    const sign = check(subject);
    if (sign) return sign;
  }
  const ignored = rule?.ignores;
  if (!ignored) return readGeneric(subject);
  const conditions = mapsOf(status.conditions).filter(({ type }) => !ignored.includes(textOf(type)));
  return readGeneric({ ...subject, status: { ...status, conditions } });
}

/** A controller that is told to leave the object alone will never finish, or even see the change. */
function withPause(object: KubeObject, { spec, metadata }: Subject, sign: Sign | undefined): Sign | undefined {
  const key = ['suspend', 'suspended', 'paused', 'pause'].find((each) => spec[each] === true);
  if (!key && sign?.tone !== 'paused') return sign;
  const queue = textOf(valueAt(metadata, 'labels', 'kueue.x-k8s.io/queue-name'));
  if (queue && sign?.tone !== 'runFailed') return { tone: 'busy', text: `waiting in the queue ${queue}` };
  if (!key || sign?.tone === 'runFailed' || sign?.tone === 'paused') return sign;
  if (sign?.tone === 'good' && namesGeneration(object)) return sign;
  return sign || expectsStatus(object) ? { tone: 'paused', text: `spec.${key} is true` } : undefined;
}

/** A failure that names no generation may be left from the spec that this change has just mended. */
function isAboutThisSpec(object: KubeObject, { generation }: Subject, rule: Rule | undefined): boolean {
  return generation <= 1 || rule?.runsOnce === true || namesGeneration(object);
}

const FAILURES = { stalled: 'Stalled', runFailed: 'RunFailed', aborted: 'RolloutAborted' } as const;

function verdictOf(object: KubeObject, { tone, text, since }: Sign, isCurrent: boolean): Verdict {
  const message = oneLine(text);
  const grounds = { message, hint: describeCommand(object), ...(since && { since }) };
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

function describeCommand(object: KubeObject): string {
  const type = [textAt(object, 'kind').toLowerCase(), groupOf(textAt(object, 'apiVersion'))].filter(Boolean).join('.');
  const name = textAt(object, 'metadata', 'name');
  return kubectl(textAt(object, 'metadata', 'namespace'), 'describe', name ? `${type}/${name}` : type);
}
