import { groupKindOf, type KubeObject } from '../../model/object.js';
import { fields, listOf, mapOf, NUMBER, type Shape, satisfying, TEXT } from '../../model/shape.js';

// The parts of an object that the rules walk through without looking first, since the server guarantees them.

const MAP = fields({});
const TIME = satisfying('a time', (value) => value === null || typeof value === 'string');
const LABELS = mapOf(TEXT);

const METADATA = fields({
  'name? namespace? uid? resourceVersion?': TEXT,
  'creationTimestamp? deletionTimestamp?': TIME,
  'labels? annotations?': LABELS,
  'ownerReferences?': listOf(fields({ 'kind? name? uid?': TEXT })),
  'finalizers?': listOf(TEXT),
});

const CONTAINER = fields({ name: TEXT, 'image?': TEXT, 'env? envFrom? ports? volumeMounts?': listOf(MAP) });
const POD_SPEC = fields({
  'containers? initContainers?': listOf(CONTAINER),
  'volumes? imagePullSecrets?': listOf(MAP),
});
const CONDITIONS = listOf(fields({ 'type? status? reason? message?': TEXT }));
const STATE = fields({ 'waiting? running? terminated?': fields({ 'reason? message?': TEXT }) });

const POD = fields({
  'spec?': POD_SPEC,
  'status?': fields({
    'phase? reason? message?': TEXT,
    'conditions?': CONDITIONS,
    'containerStatuses? initContainerStatuses?': listOf(
      fields({ name: TEXT, 'restartCount?': NUMBER, 'state? lastState?': STATE }),
    ),
  }),
});

const WORKLOAD = fields({
  'spec?': fields({
    'replicas?': NUMBER,
    'selector?': fields({ 'matchLabels?': LABELS, 'matchExpressions?': listOf(fields({ 'key operator': TEXT })) }),
    'template?': fields({ 'metadata?': METADATA, 'spec?': POD_SPEC }),
  }),
  'status?': fields({ 'replicas? updatedReplicas? availableReplicas?': NUMBER, 'conditions?': CONDITIONS }),
});

const BY_KIND = new Map<string, Shape>([
  ['Pod', POD],
  ['Event', fields({ involvedObject: fields({ 'name? uid? fieldPath?': TEXT }), 'type? reason? message?': TEXT })],
  ['Service', fields({ 'spec?': fields({ 'selector?': LABELS }), 'status?': MAP })],
  ...['Deployment.apps', 'ReplicaSet.apps', 'StatefulSet.apps', 'DaemonSet.apps', 'Job.batch'].map(
    (kind) => [kind, WORKLOAD] as const,
  ),
]);

const NAMED = fields({ name: TEXT });
const ANY_OBJECT = fields({ 'apiVersion kind': TEXT, metadata: (value) => NAMED(value) ?? METADATA(value) });

export const OBJECT: Shape = (value) => ANY_OBJECT(value) ?? BY_KIND.get(groupKindOf(value as KubeObject))?.(value);
