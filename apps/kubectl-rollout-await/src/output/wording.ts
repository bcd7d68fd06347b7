import type { Cause, ObjectRef, ObjectReport } from '@rollout-await/core';
import { count, hintText, labelOf, titleOf } from '@rollout-await/core/internal';
import { printable } from './printable.js';
import type { Style } from './style.js';

/** `deployment/web`, with its namespace where that is not the one the user is in. */
export function nameOf(ref: ObjectRef, namespace: string | undefined): string {
  return printable(`${labelOf(ref)}${ref.namespace && ref.namespace !== namespace ? ` (${ref.namespace})` : ''}`);
}

/** `Crash loop · container "app" · 3 pods` */
export function headingOf({ reason, member, container, pods = [] }: Cause, { marks }: Pick<Style, 'marks'>): string {
  const where = pods.length === 1 ? `pod ${pods[0]}` : pods.length > 1 && count(pods.length, 'pod');
  return printable(
    [titleOf(reason), member && labelOf(member), container && `container "${container}"`, where]
      .filter(Boolean)
      .join(` ${marks.dot} `),
  );
}

/** The lines of a cause's message. A leading `::` is broken up, so that a CI runner does not take it as a command. */
export function messageLines({ message }: Cause): readonly string[] {
  return message.split('\n').map((line) => printable(line).replace(/^\s*::/, ': :'));
}

export function nextStepOf({ advice, hintParts }: Cause): string {
  return printable([advice, hintParts && hintText(hintParts)].filter(Boolean).join(': '));
}

export function changeText({
  change,
  migrated,
  recreated,
  hook,
}: Pick<ObjectReport, 'change' | 'migrated' | 'recreated' | 'hook'>): string {
  const role = hook ? ` as a ${printable(hook)} hook` : '';
  return `${recreated ? 'deleted and created again' : change}${role}${migrated ? ', and migrated to server-side apply' : ''}`;
}

/** The lines between a cause's message and its log. */
export function factLines({ pods: [pod] = [], path = [], probe, commandLine }: Cause): readonly string[] {
  const steps = [...(pod ? [`pod/${pod}`] : []), ...path.map(labelOf)];
  return [
    path.length > 0 && steps.length > 1 && `Path: ${steps.join(' -> ')}`,
    probe && `The probe: ${probe}`,
    commandLine && `It runs: ${commandLine}`,
  ].flatMap((line) => (line ? printable(line) : []));
}
