import type { AppliedEvent } from '@rollout-await/core';
import { count, groupBy } from '@rollout-await/core/internal';
import { changeText, nameOf } from './wording.js';

/** Up to this many writes in a batch are listed. A larger batch is counted by kind. */
const MAX_LISTED = 5;

/** `configmap/settings created`, or `12 ConfigMap objects created`. */
export function writeTexts(
  objects: readonly AppliedEvent['object'][],
  namespace: string | undefined,
): readonly string[] {
  const listed = (object: AppliedEvent['object']): string => `${nameOf(object, namespace)} ${changeText(object)}`;
  if (objects.length <= MAX_LISTED) return objects.map(listed);
  return Array.from(groupBy(objects, (object) => `${object.kind} ${changeText(object)}`).values(), (same) =>
    same.length === 1 ? listed(same[0]) : `${count(same.length, `${same[0].kind} object`)} ${changeText(same[0])}`,
  );
}
