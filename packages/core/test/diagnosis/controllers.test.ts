import { describe, expect, test } from 'vitest';
import {
  crashed,
  event,
  NOT_FOUND,
  object,
  pod,
  podSet,
  rollout,
  STARTING,
  TERMINATING,
  UP,
  workload,
} from '../support/objects.js';
import { judged } from '../support/scripted-run.js';

const causesOf = (objects) => judged(objects).causes.map(({ reason, severity }) => `${reason} ${severity}`);
const forbidden = (why) => `pods "web-x" is forbidden: ${why}`;
const QUOTA = forbidden('exceeded quota: team, requested: pods=1, used: pods=2, limited: pods=2');
const ACCOUNT = forbidden('error looking up service account shop/robot: serviceaccount "robot" not found');

describe('pods that cannot be created', () => {
  const refused = (failure) => rollout([], { replicas: 1, failure });

  test.for([
    ['QuotaExceeded stuck', QUOTA],
    ['QuotaExceeded stuck', forbidden('failed quota: team: must specify limits.memory for: app')],
    ['PodCreationFailed slow', forbidden('status unknown for quota: team, resources: pods')],
    ['LimitRangeViolated stuck', forbidden('maximum memory usage per Container is 1Gi, but limit is 2Gi')],
    ['PodSecurityViolated stuck', forbidden('violates PodSecurity "restricted:latest": runAsNonRoot != true')],
    ['AdmissionDenied stuck', 'admission webhook "policy.example.com" denied the request: exceeded quota of ours'],
    ['AdmissionDenied stuck', forbidden('no PriorityClass with name high was found')],
    [
      'WebhookUnavailable slow',
      'Internal error occurred: failed calling webhook "policy.example.com": connection refused',
    ],
    ['MissingServiceAccount stuck', ACCOUNT],
    ['PodCreationFailed slow', 'etcdserver: request timed out'],
  ])('%s: %s', ([expected, failure]) => expect(causesOf(refused(failure))).toEqual([expected]));

  test('a ServiceAccount that now exists is only slow', () => {
    expect(causesOf([...refused(ACCOUNT), object('v1', 'ServiceAccount', 'robot')])).toEqual([
      'MissingServiceAccount slow',
    ]);
  });

  const job = workload('Job', { spec: { parallelism: 2 } });
  const surging = (state, pods = {}) => rollout([state], { replicas: 2, old: [UP], failure: QUOTA, pods });
  test.for([
    ['stuck', 'nothing is moving', surging(UP)],
    ['slow', 'a pod terminates', surging(UP, { metadata: TERMINATING })],
    ['slow', 'a new pod starts, to replace an old one', surging(STARTING)],
    ['stuck', 'a Job has no pod', [job, event(job, 'FailedCreate', QUOTA)]],
    ['slow', "a Job's pods take turns", [job, event(job, 'FailedCreate', QUOTA), pod('web-a', UP, { owner: job })]],
  ])('quota is %s while %s', ([severity, , objects]) =>
    expect(causesOf(objects)).toEqual([`QuotaExceeded ${severity}`]),
  );

  test("a controller's event holds only until a pod of any revision is created", () => {
    const objects = podSet('DaemonSet', [['old']]);
    const refusedAt = (time) => [...objects, event(objects[0], 'FailedCreate', `Error creating: ${QUOTA}`, time)];
    expect(causesOf(refusedAt(1))).toEqual(['QuotaExceeded stuck']);
    expect(causesOf(refusedAt(-600))).toEqual([]);
  });
});

describe("a StatefulSet's older pod", () => {
  const parallel = { spec: { podManagementPolicy: 'Parallel' } };

  test('that is broken holds the rollout, and the new template is not blamed', () => {
    expect(judged(podSet('StatefulSet', [['old'], ['old', NOT_FOUND]])).causes).toMatchObject([
      { reason: 'BlockedByOldPod', severity: 'stuck', pods: ['web-1'], hint: 'kubectl delete pod web-1 -n shop' },
    ]);
  });

  test.for([
    ['is only starting', podSet('StatefulSet', [['old', STARTING]])],
    ['has been deleted', podSet('StatefulSet', [['old', NOT_FOUND, TERMINATING]])],
    [
      'waits behind a new pod, in parallel',
      podSet(
        'StatefulSet',
        [
          ['old', crashed(5)],
          ['new', STARTING],
        ],
        parallel,
      ),
    ],
    [
      'waits behind a terminating pod, in parallel',
      podSet(
        'StatefulSet',
        [
          ['old', crashed(5)],
          ['old', UP, TERMINATING],
        ],
        parallel,
      ),
    ],
  ])('that %s is no cause', ([, objects]) => expect(causesOf(objects)).toEqual([]));
});
