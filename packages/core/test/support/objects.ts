// Minimal objects, as controllers and kubelets write them. Times are seconds from the start of the run.
export const START = Date.parse('2030-01-01T00:00:00Z');
export const at = (seconds) => new Date(START + seconds * 1000).toISOString();
export const LONG_AGO = -3600;

export function object(apiVersion, kind, name, { metadata = {}, ...fields } = {}) {
  const identity = { name, namespace: 'shop', uid: `${kind}-${name}`, creationTimestamp: at(LONG_AGO) };
  return { apiVersion, kind, metadata: { ...identity, ...metadata }, ...fields };
}

export const ownedBy = ({ kind, metadata: { name, uid } }) => [{ kind, name, uid, controller: true }];

export const condition = (type, status, reason = '', message = '', time = 0) => ({
  type,
  status,
  reason,
  message,
  lastTransitionTime: at(time),
});

export const template = (name, image = 'web:2') => ({
  metadata: { labels: { app: name } },
  spec: { containers: [{ name: 'app', image }] },
});

/** A workload whose controller has seen its latest generation. */
export function workload(kind, { name = 'web', image = 'web:2', metadata = {}, spec = {}, status = {} } = {}) {
  return object(kind === 'Job' ? 'batch/v1' : 'apps/v1', kind, name, {
    metadata: { generation: 2, ...metadata },
    spec: { selector: { matchLabels: { app: name } }, template: template(name, image), ...spec },
    status: { observedGeneration: 2, ...status },
  });
}

export const revision = (number) => ({ annotations: { 'deployment.kubernetes.io/revision': String(number) } });

export function replicaSetOf(deployment, number, { image = `web:${number}`, spec = {}, status = {} } = {}) {
  const { name } = deployment.metadata;
  const metadata = { ...revision(number), ownerReferences: ownedBy(deployment) };
  return workload('ReplicaSet', {
    name: `${name}-r${number}`,
    metadata,
    spec: { template: template(name, image), ...spec },
    status,
  });
}

export const UP = { ready: true, started: true, state: { running: { startedAt: at(LONG_AGO) } } };
export const running = (since, more = {}) => ({ started: true, state: { running: { startedAt: at(since) } }, ...more });
export const waiting = (reason, message = '', more = {}) => ({ state: { waiting: { reason, message } }, ...more });
export const ending = (exitCode, time = 0, more = {}) => ({
  terminated: { exitCode, reason: 'Error', startedAt: at(time - 5), finishedAt: at(time), ...more },
});
/** Down after so many crashes. */
export const crashed = (times, exitCode = 1, more = {}) => ({
  restartCount: times - 1,
  state: ending(exitCode, 0, more),
});
export const NOT_FOUND = waiting('ErrImagePull', 'docker.io/library/web:2: not found');
export const STARTING = running(0);

/** A pod whose one container, `app`, has a readiness probe and is in the given state. */
export function pod(
  name,
  state = UP,
  { owner = undefined, labels = {}, container = {}, metadata = {}, spec = {}, status = {} } = {},
) {
  return object('v1', 'Pod', name, {
    metadata: {
      labels: { app: 'web', ...labels },
      creationTimestamp: at(0),
      ownerReferences: owner && ownedBy(owner),
      ...metadata,
    },
    spec: {
      nodeName: 'node-1',
      restartPolicy: 'Always',
      containers: [{ name: 'app', image: 'web:2', readinessProbe: {}, ...container }],
      ...spec,
    },
    status: {
      phase: 'Running',
      conditions: [condition('Ready', state.ready ? 'True' : 'False')],
      containerStatuses: [{ name: 'app', ready: false, restartCount: 0, ...state }],
      ...status,
    },
  });
}

export const TERMINATING = { deletionTimestamp: at(30), deletionGracePeriodSeconds: 30 };

export function event({ kind, metadata }, reason, message, time = 1, type = 'Warning') {
  return object('v1', 'Event', `${metadata.name}.${reason}.${time}`, {
    involvedObject: { kind, name: metadata.name, uid: metadata.uid, fieldPath: 'spec.containers{app}' },
    type,
    reason,
    message,
    lastTimestamp: at(time),
  });
}

/** A Deployment at revision 2 with its ReplicaSets and pods, whose statuses agree with the containers' states. */
export function rollout(
  states,
  { name = 'web', old = [], replicas = states.length, spec = {}, status = {}, failure = '', pods = {} } = {},
) {
  const up = (list) => list.filter(({ ready }) => ready).length;
  const deployment = workload('Deployment', {
    name,
    metadata: revision(2),
    spec: { replicas, ...spec },
    status: {
      replicas: states.length + old.length,
      updatedReplicas: states.length,
      availableReplicas: up(states) + up(old),
      ...status,
    },
  });
  const conditions = failure ? [condition('ReplicaFailure', 'True', 'FailedCreate', failure)] : [];
  const next = replicaSetOf(deployment, 2, {
    spec: { replicas },
    status: { replicas: states.length, availableReplicas: up(states), conditions },
  });
  const previous = replicaSetOf(deployment, 1, { status: { replicas: old.length, availableReplicas: up(old) } });
  return [
    deployment,
    next,
    previous,
    ...states.map((state, index) => pod(`${name}-new-${index}`, state, { owner: next, ...pods })),
    ...old.map((state, index) => pod(`${name}-old-${index}`, state, { owner: previous })),
  ];
}

/** A StatefulSet or DaemonSet that awaits the revision `new`. Each pod is its revision, its state and its metadata. */
export function podSet(kind, pods, { spec = {}, status = {}, start = 0 } = {}) {
  const updated = pods.filter(([hash]) => hash === 'new').length;
  const up = pods.filter(([, state = UP]) => state.ready).length;
  const { length } = pods;
  const set = workload(kind, {
    metadata: { annotations: { 'deprecated.daemonset.template.generation': '2' } },
    spec: { replicas: length, ordinals: { start }, ...spec },
    status: {
      ...(kind === 'StatefulSet'
        ? { updateRevision: 'new', replicas: length, updatedReplicas: updated, availableReplicas: up }
        : {
            desiredNumberScheduled: length,
            currentNumberScheduled: length,
            updatedNumberScheduled: updated,
            numberAvailable: up,
          }),
      ...status,
    },
  });
  const members = pods.map(([hash, state, metadata], index) => {
    const labels = { 'controller-revision-hash': hash, 'pod-template-generation': hash === 'new' ? '2' : '1' };
    return pod(`web-${start + index}`, state, { owner: set, labels, metadata });
  });
  return [set, ...members];
}
