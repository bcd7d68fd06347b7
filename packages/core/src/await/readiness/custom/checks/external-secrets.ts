import { stringOrEmpty } from '../../../../model/conditions.js';
import type { Observed } from '../generations.js';
import type { CustomResource } from '../resource.js';
import { type StatusRule, whenCondition } from '../rule.js';

/** Whether an ExternalSecret is not synced again when its spec changes. A PushSecret always is. */
function syncsOnce({ kind, spec }: CustomResource): boolean {
  if (kind !== 'ExternalSecret' || spec.refreshPolicy === 'OnChange') return false;
  const interval = spec.refreshInterval;
  return spec.refreshPolicy === 'CreatedOnce' || interval === 0 || /^0[^1-9]*$/.test(stringOrEmpty(interval));
}

/** `syncedResourceVersion` is `GENERATION-HASH`. */
function syncedGeneration(resource: CustomResource): Observed | undefined {
  const generation = /^(\d+)-/.exec(stringOrEmpty(resource.status.syncedResourceVersion))?.[1];
  return generation && !syncsOnce(resource) ? { generation: Number(generation), movesOnSuccess: true } : undefined;
}

/** Only `Ready` is read. Reasons such as `SecretDeleted` are outcomes that the spec asked for, not errors. */
export const SYNCED_SECRET: StatusRule = {
  observed: syncedGeneration,
  checks: [whenCondition('Ready', 'True', 'ready'), whenCondition('Ready', 'False', 'error')],
};
