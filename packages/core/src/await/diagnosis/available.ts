import type { Clock } from '../../model/clock.js';
import { conditionOf } from '../../model/conditions.js';
import { valueAt } from '../../model/json.js';
import type { Pod } from '../../model/kinds.js';
import type { KubeObject } from '../../model/object.js';

/** A controller moves on only once a pod has been ready for the workload's `minReadySeconds`. */
export function isAvailable(pod: Pod, workload: KubeObject, clock: Clock): boolean {
  const ready = conditionOf(pod, 'Ready', 'True');
  const seconds = Number(valueAt(workload, 'spec', 'minReadySeconds') ?? 0);
  return ready !== undefined && (seconds === 0 || clock.hasReached(ready.time + seconds * 1000));
}
