import type { Cause, ObjectReport } from '@rollout-await/core';
import { groupBy, labelOf } from '@rollout-await/core/internal';

export interface SharedCause {
  /** The first object's copy of the cause. */
  readonly cause: Cause;
  readonly objects: readonly ObjectReport[];
}

// Only causes outside the workload are shared. Two workloads that crash with the same code may have nothing in common.
const CLUSTER_WIDE = /^(NodeNotReady|SandboxFailed|WebhookUnavailable|PodRejected)$/;
const NAMESPACE_WIDE = /^(Missing\w+|Image\w+|Registry\w+|QuotaExceeded|VolumeNotReady)$/;

function keyOf({ reason, message, member, path = [] }: Cause, object: ObjectReport): string | undefined {
  const { namespace } = member ?? object;
  const scope = CLUSTER_WIDE.test(reason) ? '' : NAMESPACE_WIDE.test(reason) ? namespace : undefined;
  return scope === undefined ? undefined : `${scope} ${reason} ${message.split('\n')[0]} ${path.map(labelOf)}`;
}

/** For each cause that several objects have, the one entry that stands for them all. */
export function sharedCausesIn(objects: readonly ObjectReport[]): ReadonlyMap<Cause, SharedCause> {
  const pairs = objects.flatMap((object) => object.causes.map((cause) => ({ object, cause })));
  const shared = new Map<Cause, SharedCause>();
  for (const same of groupBy(pairs, ({ cause, object }) => keyOf(cause, object) ?? cause).values()) {
    const entry = { cause: same[0].cause, objects: [...new Set(same.map(({ object }) => object))] };
    if (entry.objects.length > 1) for (const { cause } of same) shared.set(cause, entry);
  }
  return shared;
}
