// Who wrote what, and when, as far as an object's `managedFields` show.
import { VALUE_FIELD } from './configuration.js';
import { valueAt } from './json.js';
import { timeOf } from './kinds.js';
import { groupKindOf, type KubeObject } from './object.js';

type ManagedFieldsEntry = NonNullable<KubeObject['metadata']['managedFields']>[number];

/** A workload's pod template, the rest of its spec, its status, or the data of a ConfigMap, Secret or ControllerRevision. */
type Part = 'template' | 'spec' | 'status' | 'values';

/** A controller reacts to a change of the spec within this time. */
export const CONTROLLER_REACTION_MS = 2000;

const MINIMAL_FIELDS = {
  template: { 'f:spec': { 'f:template': {} } },
  spec: { 'f:spec': {} },
  status: { 'f:status': {} },
  values: { 'f:data': {} },
};
const KINDS_WITH_WRITES = /^((Deployment|StatefulSet|DaemonSet|ReplicaSet|ControllerRevision)\.apps|ConfigMap|Secret)$/;

function partIn({ fieldsV1 }: ManagedFieldsEntry): Part | undefined {
  if (valueAt(fieldsV1, 'f:spec', 'f:template')) return 'template';
  if (valueAt(fieldsV1, 'f:spec')) return 'spec';
  if (valueAt(fieldsV1, 'f:status')) return 'status';
  return Object.keys(fieldsV1 ?? {}).some((field) => VALUE_FIELD.test(field)) ? 'values' : undefined;
}

/** The entries that own these parts. An entry's time is that of its manager's last write to any field. */
export function writesTo({ metadata }: KubeObject, ...parts: readonly Part[]): readonly ManagedFieldsEntry[] {
  return (metadata.managedFields ?? []).filter((entry) => parts.some((part) => part === partIn(entry)));
}

/** When the object was last written, by the server's clock, or 0 where that is not known. */
export function lastWrittenAt({ metadata }: KubeObject): number {
  return Math.max(0, ...(metadata.managedFields ?? []).map(({ time }) => timeOf(time)));
}

/** When the spec was last written, or Infinity where that is not known. */
export function specWrittenAt(object: KubeObject): number {
  const times = writesTo(object, 'spec', 'template').map(({ time }) => timeOf(time) || Number.POSITIVE_INFINITY);
  return times.length > 0 ? Math.max(...times) : Number.POSITIVE_INFINITY;
}

/** When a ReplicaSet's counts of pods last changed, or 0 where that is not known. */
export function statusWrittenAt(replicaSet: KubeObject): number {
  return Math.max(0, ...writesTo(replicaSet, 'status').map(({ time }) => timeOf(time)));
}

/** The names of the fields of the spec that an entry has, and `metadata` if it has any of that. */
export function fieldsIn({ fieldsV1 }: ManagedFieldsEntry): readonly string[] {
  const ofSpec = Object.keys(valueAt(fieldsV1, 'f:spec') ?? {}).map((field) => field.replace(/^f:/, ''));
  return valueAt(fieldsV1, 'f:metadata') ? [...ofSpec, 'metadata'] : ofSpec;
}

/**
 * Shrinks `managedFields` for the snapshot: each entry keeps only the one field that shows its part. For a workload with
 * no replicas, it keeps what `fieldsIn` reads too.
 */
export function slimManagedFields(object: KubeObject): readonly ManagedFieldsEntry[] | undefined {
  if (!KINDS_WITH_WRITES.test(groupKindOf(object))) return undefined;
  const isAtZero = object.kind !== 'ReplicaSet' && valueAt(object, 'spec', 'replicas') === 0;
  return object.metadata.managedFields?.flatMap((entry) => {
    const part = partIn(entry);
    const { manager, operation, time } = entry;
    if (!part || (part === 'status' && object.kind !== 'ReplicaSet')) return [];
    return { manager, operation, time, fieldsV1: isAtZero ? topLevelFieldsOf(entry) : MINIMAL_FIELDS[part] };
  });
}

function topLevelFieldsOf({ fieldsV1 }: ManagedFieldsEntry): NonNullable<ManagedFieldsEntry['fieldsV1']> {
  const spec = Object.fromEntries(Object.keys(valueAt(fieldsV1, 'f:spec') ?? {}).map((field) => [field, {}]));
  return { 'f:spec': spec, ...(valueAt(fieldsV1, 'f:metadata') !== undefined && { 'f:metadata': {} }) };
}
