// Who wrote what, and when, as far as an object's `managedFields` tell.
import { VALUE_FIELD } from './configuration.js';
import { valueAt } from './json.js';
import { timeOf } from './kinds.js';
import { groupKindOf, type KubeObject } from './object.js';

type Entry = NonNullable<KubeObject['metadata']['managedFields']>[number];

/** A workload's pod template, the rest of its spec, its status, or the data of a ConfigMap, Secret or ControllerRevision. */
export type Part = 'template' | 'spec' | 'status' | 'values';

/** A controller answers a change of the spec within this time. */
export const REACTION_MS = 2000;

const MARKS = {
  template: { 'f:spec': { 'f:template': {} } },
  spec: { 'f:spec': {} },
  status: { 'f:status': {} },
  values: { 'f:data': {} },
};
const KEPT_FOR = /^((Deployment|StatefulSet|DaemonSet|ReplicaSet|ControllerRevision)\.apps|ConfigMap|Secret)$/;

function partIn({ fieldsV1 }: Entry): Part | undefined {
  if (valueAt(fieldsV1, 'f:spec', 'f:template')) return 'template';
  if (valueAt(fieldsV1, 'f:spec')) return 'spec';
  if (valueAt(fieldsV1, 'f:status')) return 'status';
  return Object.keys(fieldsV1 ?? {}).some((field) => VALUE_FIELD.test(field)) ? 'values' : undefined;
}

/** An entry has the time of its manager's last write, to whichever field. */
export function writesTo({ metadata }: KubeObject, ...parts: readonly Part[]): readonly Entry[] {
  return (metadata.managedFields ?? []).filter((entry) => parts.some((part) => part === partIn(entry)));
}

/** By the server's clock, or 0 where that is not known. */
export function lastWrittenAt({ metadata }: KubeObject): number {
  return Math.max(0, ...(metadata.managedFields ?? []).map(({ time }) => timeOf(time)));
}

/** Infinity where it is not known. */
export function specWrittenAt(object: KubeObject): number {
  const times = writesTo(object, 'spec', 'template').map(({ time }) => timeOf(time) || Number.POSITIVE_INFINITY);
  return times.length > 0 ? Math.max(...times) : Number.POSITIVE_INFINITY;
}

/** When a ReplicaSet's counts of pods last changed, or 0 where that is not known. */
export function statusWrittenAt(replicaSet: KubeObject): number {
  return Math.max(0, ...writesTo(replicaSet, 'status').map(({ time }) => timeOf(time)));
}

/** The names of the fields of the spec that an entry has, and `metadata` if it has any of that. */
export function fieldsIn({ fieldsV1 }: Entry): readonly string[] {
  const ofSpec = Object.keys(valueAt(fieldsV1, 'f:spec') ?? {}).map((field) => field.replace(/^f:/, ''));
  return valueAt(fieldsV1, 'f:metadata') ? [...ofSpec, 'metadata'] : ofSpec;
}

/** The entries, each with one mark in place of its fields. Those of a workload with no replicas keep `fieldsIn` too. */
export function slimWrites(object: KubeObject): readonly Entry[] | undefined {
  if (!KEPT_FOR.test(groupKindOf(object))) return undefined;
  const isAtZero = object.kind !== 'ReplicaSet' && valueAt(object, 'spec', 'replicas') === 0;
  return object.metadata.managedFields?.flatMap((entry) => {
    const [part, { manager, operation, time }] = [partIn(entry), entry];
    if (!part || (part === 'status' && object.kind !== 'ReplicaSet')) return [];
    return { manager, operation, time, fieldsV1: isAtZero ? outlineOf(entry) : MARKS[part] };
  });
}

function outlineOf({ fieldsV1 }: Entry): NonNullable<Entry['fieldsV1']> {
  const spec = Object.fromEntries(Object.keys(valueAt(fieldsV1, 'f:spec') ?? {}).map((field) => [field, {}]));
  return { 'f:spec': spec, ...(valueAt(fieldsV1, 'f:metadata') !== undefined && { 'f:metadata': {} }) };
}
