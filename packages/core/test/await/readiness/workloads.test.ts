import { describe, expect, test } from 'vitest';
import {
  at,
  condition,
  ending,
  object,
  pod,
  podSet,
  replicaSetOf,
  revision,
  rollout,
  running,
  STARTING,
  TERMINATING,
  UP,
  workload,
} from '../../support/objects.js';
import { endingOf, judged } from '../../support/scripted-run.js';

function check([, objects, expected, options]) {
  const { state, reason } = judged(objects, options);
  expect(`${state} ${reason}`).toBe(expected);
}

const READY = 'ready Ready';
const deadline = (set) => ({
  conditions: [
    condition(
      'Progressing',
      'False',
      'ProgressDeadlineExceeded',
      `ReplicaSet "${set}" has timed out progressing.`,
      -60,
    ),
  ],
});

describe('Deployment', () => {
  const back = workload('Deployment', {
    image: 'web:1',
    metadata: revision(2),
    status: { replicas: 1, updatedReplicas: 1, availableReplicas: 1 },
  });
  const revived = replicaSetOf(back, 1);
  const paused = { paused: true };

  test.for([
    ['finished, with no conditions', rollout([UP, UP]), READY],
    [
      'a status for an older generation',
      rollout([UP], { status: { observedGeneration: 1 } }),
      'progressing NotObserved',
    ],
    ['no status', [{ ...workload('Deployment'), status: undefined }], 'progressing NotObserved'],
    ['zero replicas', rollout([]), READY],
    ['scaling to zero', rollout([UP], { replicas: 0 }), 'progressing ScalingDown'],
    ['scaling up', rollout([UP], { replicas: 2 }), 'progressing Updating'],
    ['only the old pod is available', rollout([STARTING], { old: [UP] }), 'progressing Starting'],
    ['an old pod remains', rollout([UP], { old: [UP] }), 'progressing OldPodsRemain'],
    ['Recreate, between the revisions', rollout([], { replicas: 1 }), 'progressing Updating'],
    ['ready, but within minReadySeconds', rollout([UP], { status: { availableReplicas: 0 } }), 'progressing Starting'],
    [
      'a status that lags behind a crash',
      rollout([STARTING], { status: { availableReplicas: 1 } }),
      'progressing Starting',
    ],
    [
      'a status that lags behind a deletion',
      rollout([UP], { pods: { metadata: TERMINATING } }),
      'progressing Starting',
    ],
    [
      'rolled back to an older ReplicaSet',
      [back, revived, replicaSetOf(back, 2), pod('a', UP, { owner: revived })],
      READY,
    ],
    ['paused with nothing pending', rollout([UP], { spec: paused }), READY],
    ['paused and scaling', rollout([UP, STARTING], { spec: paused }), 'progressing Starting'],
    ['paused with a change pending', rollout([], { old: [UP], replicas: 1, spec: paused }), 'suspended Paused'],
    ['available after its deadline', rollout([UP], { status: deadline('web-r2') }), READY],
    ['finished, where pods may not be read', rollout([UP]), READY, { forbidden: ['Pod', 'ReplicaSet'] }],
    ['enough new pods', rollout([UP, STARTING], { old: [UP] }), READY, { minReady: '50%' }],
    [
      'old pods do not count as enough',
      rollout([STARTING], { old: [UP, UP] }),
      'progressing Starting',
      { minReady: 1 },
    ],
    [
      'nor where they cannot be seen',
      rollout([STARTING], { old: [UP] }),
      'progressing Starting',
      { minReady: 1, forbidden: ['ReplicaSet'] },
    ],
  ])('%s', check);

  test("a deadline condition counts only if it is this revision's", () => {
    const causes = (set) => judged(rollout([STARTING], { status: deadline(set) })).causes;
    expect(causes('web-r1')).toEqual([]);
    expect(causes('web-r2')).toMatchObject([{ reason: 'ProgressDeadlineExceeded', severity: 'stuck' }]);
  });

  test('the message says that old pods still serve', () => {
    expect(judged(rollout([STARTING], { old: [UP, UP], replicas: 2 })).message).toBe(
      '0 of 2 new pods are available (2 old pods still serve)',
    );
  });
});

const ON_DELETE = { spec: { updateStrategy: { type: 'OnDelete' } } };

describe.for(['StatefulSet', 'DaemonSet'])('%s', (kind) => {
  test.for([
    ['finished', podSet(kind, [['new'], ['new']]), READY],
    [
      'a status for an older generation',
      podSet(kind, [['new']], { status: { observedGeneration: 1 } }),
      'progressing NotObserved',
    ],
    ['half updated', podSet(kind, [['old'], ['new']]), 'progressing Updating'],
    ['the last pod is starting', podSet(kind, [['new', STARTING], ['new']]), 'progressing Starting'],
    ['a terminating pod that the status counts', podSet(kind, [['new', UP, TERMINATING]]), 'progressing Starting'],
    ['OnDelete with outdated pods', podSet(kind, [['old'], ['new']], ON_DELETE), 'suspended OnDelete'],
    ['OnDelete while a pod is replaced', podSet(kind, [['old', UP, TERMINATING]], ON_DELETE), 'progressing Updating'],
    ['OnDelete with every pod replaced', podSet(kind, [['new']], ON_DELETE), READY],
    [
      'old pods do not count as enough',
      podSet(kind, [['old'], ['new', STARTING]]),
      'progressing Updating',
      { minReady: 1 },
    ],
  ])('%s', check);
});

describe('a partition', () => {
  const partitioned = (partition, hashes, start = 0) =>
    podSet(
      'StatefulSet',
      hashes.map((hash) => [hash]),
      { spec: { updateStrategy: { rollingUpdate: { partition } } }, start },
    );

  test.for([
    ['of 0 holds nothing back', partitioned(0, ['old', 'new']), 'progressing Updating'],
    ['that is reached', partitioned(1, ['old', 'new']), READY],
    ['that is not reached', partitioned(1, ['old', 'old', 'new']), 'progressing Updating'],
    ['above the replicas', partitioned(5, ['old', 'old']), READY],
    ['with the wrong pod updated', partitioned(1, ['new', 'old']), 'progressing Updating'],
    ['counts from the start ordinal', partitioned(1, ['old', 'new'], 5), READY],
    ['does not count from 0 under a start ordinal', partitioned(1, ['new', 'old'], 5), 'progressing Updating'],
  ])('%s', check);
});

test('a DaemonSet that matches no node is ready, with a warning', () => {
  expect(judged(podSet('DaemonSet', []))).toMatchObject({
    state: 'ready',
    warnings: [expect.stringContaining('no node')],
  });
});

describe('other kinds', () => {
  const job = (status, spec = {}, metadata = {}) => [workload('Job', { status, spec, metadata })];
  const has = (type) => ({ conditions: [condition(type, 'True', 'BackoffLimitExceeded')] });
  const ended = (phase, restartPolicy, time, metadata = {}) => [
    pod('web', { state: ending(0, time) }, { spec: { restartPolicy }, status: { phase }, metadata }),
  ];

  test.for([
    [
      'a ReplicaSet that is up',
      [workload('ReplicaSet', { status: { replicas: 1, availableReplicas: 1 } })],
      READY,
      { forbidden: ['Pod'] },
    ],
    ['a ReplicaSet that is starting', [workload('ReplicaSet', { status: { replicas: 1 } })], 'progressing Starting'],
    ['a complete Job', job(has('Complete')), 'ready Complete'],
    ['a running Job', job({ active: 1, ready: 1 }), 'progressing Running'],
    ['a Job that retries', job({ failed: 3 }), 'progressing Running'],
    [
      'an indexed Job, partly done',
      job({ succeeded: 2 }, { completions: 3, completionMode: 'Indexed' }),
      'progressing Running',
    ],
    ['a failed Job', job(has('Failed')), 'failed JobFailed'],
    ['a Job that is bound to fail', job(has('FailureTarget')), 'failed JobFailed'],
    ['a suspended Job', job({}, { suspend: true }), 'suspended Suspended'],
    [
      'a queued Job',
      job({}, { suspend: true }, { labels: { 'kueue.x-k8s.io/queue-name': 'q' } }),
      'progressing Queued',
    ],
    ['a ready Pod', [pod('web')], READY],
    ['an unready Pod', [pod('web', STARTING)], 'progressing Starting'],
    ['a Pod that ran to its end', ended('Succeeded', 'Never', -5), 'ready Complete'],
    [
      'a Pod that was deleted after its end',
      ended('Succeeded', 'Never', -5, { deletionTimestamp: at(0) }),
      'ready Complete',
    ],
    ['a Pod that its deletion stopped', ended('Succeeded', 'Never', 1, TERMINATING), 'failed Deleted'],
    ["a serving Pod that its node's shutdown stopped", ended('Succeeded', 'Always', -5), 'failed PodFailed'],
    ['a failed Pod', ended('Failed', 'Never', -5), 'failed PodFailed'],
    [
      'a Pod with no probe, just started',
      [pod('web', running(-2, { ready: true }), { container: { readinessProbe: undefined } })],
      'progressing Stabilizing',
    ],
    ['a ConfigMap', [object('v1', 'ConfigMap', 'settings')], 'ready Exists'],
    ['a Role', [object('rbac.authorization.k8s.io/v1', 'Role', 'reader')], 'ready Exists'],
  ])('%s', check);
});

test.for([
  [600, 'failed at 60'],
  [7200, 'timeout at 600'],
])(
  'a missed deadline under a progressDeadlineSeconds of %i, an hour into the rollout: %s',
  ([progressDeadlineSeconds, ending]) => {
    const status = { conditions: [condition('Progressing', 'False', 'ProgressDeadlineExceeded')] };
    expect(endingOf(rollout([STARTING], { spec: { progressDeadlineSeconds }, status }))).toBe(ending);
  },
);
