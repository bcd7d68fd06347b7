import { conditionOf } from './conditions.js';
import { valueAt } from './json.js';
import { runsToCompletion } from './kinds.js';
import type { KubeObject } from './object.js';

/** How a Job, or a pod that runs once, has ended. `undefined` if it has not, or is neither. */
export function completionOf(object: KubeObject): 'succeeded' | 'failed' | undefined {
  if (!runsToCompletion(object)) return undefined;
  const phase = valueAt(object, 'status', 'phase');
  const hasCondition = (type: string): boolean => conditionOf(object, type, 'True') !== undefined;
  if (phase === 'Failed' || hasCondition('Failed') || hasCondition('FailureTarget')) return 'failed';
  return phase === 'Succeeded' || hasCondition('Complete') ? 'succeeded' : undefined;
}
