// The parts of an object that the rules read without checking them first, because the API server guarantees them.
import * as v from 'valibot';
import { groupKindOf, type KubeObject } from '../../model/object.js';
import { TypeRefSchema } from '../../model/object-schemas.js';
import { listOf, optionalNumber, optionalString, optionalStrings } from '../../model/validation.js';

const optionalObject = <Entries extends v.ObjectEntries>(entries: Entries) => v.optional(v.object(entries));
const optionalObjects = <Entries extends v.ObjectEntries>(entries: Entries) => v.optional(v.array(v.object(entries)));

/** Go writes an unset time as `null`, which the rules treat as absent. */
const timestamp = v.optional(
  v.custom<string>((value) => value === null || typeof value === 'string', 'must be a time'),
);
const stringMap = v.optional(v.record(v.string(), v.string()));

const METADATA_ENTRIES = {
  name: optionalString,
  namespace: optionalString,
  uid: optionalString,
  resourceVersion: optionalString,
  creationTimestamp: timestamp,
  deletionTimestamp: timestamp,
  labels: stringMap,
  annotations: stringMap,
  ownerReferences: v.optional(listOf(v.object({ ...TypeRefSchema.entries, name: v.string(), uid: v.string() }))),
  finalizers: optionalStrings,
};

const AnyObjectSchema = v.object({
  ...TypeRefSchema.entries,
  metadata: v.object({ ...METADATA_ENTRIES, name: v.string() }),
});

const anyObjects = optionalObjects({});
const containers = optionalObjects({
  name: v.string(),
  image: optionalString,
  env: anyObjects,
  envFrom: anyObjects,
  ports: anyObjects,
  volumeMounts: anyObjects,
});
const podSpec = optionalObject({
  containers,
  initContainers: containers,
  volumes: anyObjects,
  imagePullSecrets: anyObjects,
});
const REASON_ENTRIES = { reason: optionalString, message: optionalString };
const conditions = optionalObjects({ type: optionalString, status: optionalString, ...REASON_ENTRIES });
const stateDetails = optionalObject(REASON_ENTRIES);
const state = optionalObject({ waiting: stateDetails, running: stateDetails, terminated: stateDetails });
const containerStatuses = optionalObjects({ name: v.string(), restartCount: optionalNumber, state, lastState: state });

const PodSchema = v.object({
  ...AnyObjectSchema.entries,
  spec: podSpec,
  status: optionalObject({
    phase: optionalString,
    ...REASON_ENTRIES,
    conditions,
    containerStatuses,
    initContainerStatuses: containerStatuses,
  }),
});

const EventSchema = v.object({
  ...AnyObjectSchema.entries,
  involvedObject: v.object({ name: optionalString, uid: optionalString, fieldPath: optionalString }),
  type: optionalString,
  ...REASON_ENTRIES,
});

const ServiceSchema = v.object({
  ...AnyObjectSchema.entries,
  spec: optionalObject({ selector: stringMap, ports: anyObjects }),
  status: optionalObject({}),
});

const WorkloadSchema = v.object({
  ...AnyObjectSchema.entries,
  spec: optionalObject({
    replicas: optionalNumber,
    selector: optionalObject({
      matchLabels: stringMap,
      matchExpressions: optionalObjects({ key: v.string(), operator: v.string() }),
    }),
    template: optionalObject({
      metadata: optionalObject({ ...METADATA_ENTRIES, ownerReferences: anyObjects }),
      spec: podSpec,
    }),
  }),
  status: optionalObject({
    replicas: optionalNumber,
    updatedReplicas: optionalNumber,
    availableReplicas: optionalNumber,
    conditions,
  }),
});

const SCHEMAS_BY_KIND = new Map<string, v.GenericSchema<KubeObject>>([
  ['Pod', PodSchema],
  ['Event', EventSchema],
  ['Service', ServiceSchema],
  ['Deployment.apps', WorkloadSchema],
  ['ReplicaSet.apps', WorkloadSchema],
  ['StatefulSet.apps', WorkloadSchema],
  ['DaemonSet.apps', WorkloadSchema],
  ['Job.batch', WorkloadSchema],
]);

export const RecordedObjectSchema: v.GenericSchema<KubeObject> = v.lazy(
  (value) => (v.is(TypeRefSchema, value) && SCHEMAS_BY_KIND.get(groupKindOf(value))) || AnyObjectSchema,
);
