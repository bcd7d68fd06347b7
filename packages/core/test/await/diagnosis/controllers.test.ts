import { describe, expect, test } from 'vitest';
import {
  at,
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
  waiting,
  workload,
} from '../../support/objects.js';
import { judged } from '../../support/scripted-run.js';
import { causesOf, findingsOf } from './support.js';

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
    ['QuotaExceeded stuck', 'insufficient quota to match these scopes: [{PriorityClass In [system-node-critical]}]'],
    ['PodCreationFailed slow', forbidden('not yet ready to handle request')],
    ['PodCreationFailed slow', forbidden('error looking up service account shop/robot: etcdserver: leader changed')],
    ['PodCreationFailed slow', 'etcdserver: request timed out'],
  ])('%s: %s', ([expected, failure]) => expect(causesOf(refused(failure))).toEqual([expected]));

  test('a ServiceAccount that now exists is only slow', () => {
    expect(causesOf([...refused(ACCOUNT), object('v1', 'ServiceAccount', 'robot')])).toEqual([
      'MissingServiceAccount slow',
    ]);
  });

  test("the newest event outranks a ReplicaSet's condition, which keeps the first error", () => {
    const objects = refused(QUOTA);
    const findingAt = (time) =>
      findingsOf([...objects, event(objects[1], 'FailedCreate', `Error creating: ${ACCOUNT}`, time)])[0];
    expect(findingAt(5)).toMatchObject({ reason: 'MissingServiceAccount', triedAt: Date.parse(at(5)) });
    expect(findingAt(-5)).toMatchObject({ reason: 'QuotaExceeded', triedAt: Date.parse(at(0)) });
  });

  test('quota is slow while a ready pod has yet to become available', () => {
    const objects = rollout([UP], { replicas: 2, old: [UP], failure: QUOTA, spec: { minReadySeconds: 120 } });
    expect([119, 120].flatMap((after) => causesOf(objects, { after }))).toEqual([
      'QuotaExceeded slow',
      'QuotaExceeded stuck',
    ]);
  });

  test("a StatefulSet's refused claim is not blamed on the pod template", () => {
    const set = workload('StatefulSet');
    const why = `create Pod web-0 in StatefulSet web failed error: failed to create PVC data-web-0: ${QUOTA}`;
    expect(judged([set, event(set, 'FailedCreate', why)]).causes[0].advice).toContain('volumeClaimTemplates');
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

  const TWO = forbidden(
    'exceeded quota: team, requested: pods=1,requests.cpu=100m, used: pods=2,requests.cpu=300m, limited: pods=2,requests.cpu=300m',
  );
  const quota = (hard, used) => object('v1', 'ResourceQuota', 'team', { status: { hard, used } });
  const amounts = (pods, cpu) => ({ pods, 'requests.cpu': cpu });
  test.for([
    ['stuck', 'is as full as it was', quota(amounts('2', '300m'), amounts('2', '300m'))],
    ['slow', 'has just enough room', quota(amounts('2', '300m'), amounts('1', '200m'))],
    ['stuck', 'has room in one resource only', quota(amounts('2', '300m'), amounts('1', '201m'))],
    ['slow', 'has been raised', quota(amounts('3', '1'), amounts('2', '300m'))],
    ['slow', 'no longer limits what was short', quota({ pods: '3' }, { pods: '2' })],
    ['stuck', 'has no status', quota()],
  ])('an old refusal is %s where the quota %s', ([severity, , team]) => {
    for (const objects of [refused(TWO), [job, event(job, 'FailedCreate', TWO)]]) {
      const [cause] = judged([...objects, team]).causes;
      expect([cause.severity, cause.message.includes('has room now')]).toEqual([severity, severity === 'slow']);
    }
  });

  test.for([
    ['slow', 'while old pods were terminating', -20, 2, []],
    ['stuck', 'after they must have gone', -40, 2, []],
    ['stuck', 'with the old ReplicaSet as it was made', -20, 1, []],
    ['stuck', 'early, though the quota is seen to be full', -20, 2, [quota({ pods: '2' }, { pods: '2' })]],
  ])('a refusal is %s that came %s', ([severity, , scaledAt, generation, seen]) => {
    const objects = refused(QUOTA);
    const write = { manager: 'kube-controller-manager', time: at(scaledAt), fieldsV1: { 'f:spec': {} } };
    Object.assign(objects[2].metadata, { generation, managedFields: [write] });
    const forbiddenKinds = seen.length > 0 ? [] : ['ResourceQuota'];
    expect(causesOf([...objects, ...seen], { forbidden: forbiddenKinds })).toEqual([`QuotaExceeded ${severity}`]);
  });

  test("a controller's event holds only until a pod of any revision is created", () => {
    const objects = podSet('DaemonSet', [['old']]);
    const refusedAt = (time) => [...objects, event(objects[0], 'FailedCreate', `Error creating: ${QUOTA}`, time)];
    expect(causesOf(refusedAt(1))).toEqual(['QuotaExceeded stuck']);
    expect(causesOf(refusedAt(-600))).toEqual([]);
  });
});

describe('a name that is too long', () => {
  const name = 'a'.repeat(56);
  const refused = (value, unit = 'characters', spec = {}) => {
    const set = workload('StatefulSet', { name, spec });
    const why = `Pod "${name}-0" is invalid: metadata.labels: Invalid value: "${value}": must be no more than 63 ${unit}`;
    return [set, event(set, 'FailedCreate', `create Pod ${name}-0 in StatefulSet ${name} failed error: ${why}`)];
  };

  test.for(['characters', 'bytes'])(
    "for a StatefulSet's label, counted in %s, comes with the length that fits",
    (unit) => {
      expect(judged(refused(`${name}-5d8f7b9c4`, unit)).causes).toMatchObject([
        { reason: 'NameTooLong', severity: 'stuck', advice: expect.stringContaining('at most 52') },
      ]);
    },
  );

  test('is not blamed for a value that was not made from it', () => {
    const serviceName = `${name}-headless`;
    expect(causesOf(refused('b'.repeat(64)))).toEqual(['AdmissionDenied stuck']);
    expect(causesOf(refused(serviceName, undefined, { serviceName }))).toEqual(['AdmissionDenied stuck']);
  });

  test.for([
    [['NameTooLong stuck'], 243],
    [[], 242],
  ])("for a DaemonSet's revision is %j at %i characters", ([expected, length]) => {
    expect(causesOf([workload('DaemonSet', { name: 'a'.repeat(length), status: { observedGeneration: 0 } })])).toEqual(
      expected,
    );
  });

  test.for([
    'failed to construct FQDN from pod hostname and cluster domain, FQDN a.b is too long (64 characters is the max, 89 characters requested)',
    'mkdir /var/log/pods/shop_web_1: file name too long',
  ])('for the kubelet is stuck: %s', (why) => {
    const web = pod('web', waiting('ContainerCreating'));
    expect(causesOf([web, event(web, 'FailedCreatePodSandBox', `Failed to create pod sandbox: ${why}`)])).toEqual([
      'NameTooLong stuck',
    ]);
  });
});

describe("a StatefulSet's older pod", () => {
  const parallel = { spec: { podManagementPolicy: 'Parallel' } };

  test('that is broken holds the rollout, and the new template is not blamed', () => {
    expect(judged(podSet('StatefulSet', [['old'], ['old', NOT_FOUND]])).causes).toMatchObject([
      { reason: 'BlockedByOldPod', severity: 'stuck', pods: ['web-1'], hint: 'kubectl delete pod web-1 -n shop' },
    ]);
  });

  test('is warned of while it is still the new one, unless pods are replaced in parallel', () => {
    const messageOf = (options) => judged(podSet('StatefulSet', [['new', NOT_FOUND]], options)).causes[0].message;
    expect(messageOf({})).toContain('delete pod web-0');
    expect(messageOf(parallel)).not.toContain('delete');
  });

  test('is warned of in parallel too, where the server counts unavailable pods', () => {
    const spec = { ...parallel.spec, updateStrategy: { type: 'RollingUpdate', rollingUpdate: { maxUnavailable: 1 } } };
    const [{ message }] = judged(podSet('StatefulSet', [['new', NOT_FOUND]], { spec })).causes;
    expect(message).toContain('delete pod web-0 if it stays');
  });

  test('is neither blamed nor warned of under Recreate', () => {
    const recreate = { spec: { updateStrategy: { type: 'Recreate' } } };
    expect(causesOf(podSet('StatefulSet', [['old'], ['old', NOT_FOUND]], recreate))).toEqual([]);
    expect(judged(podSet('StatefulSet', [['new', NOT_FOUND]], recreate)).causes[0].message).not.toContain('delete');
  });

  test('needs a partition first, if it would come back on its old revision', () => {
    const adviceWith = (rollingUpdate) => {
      const spec = { updateStrategy: { type: 'RollingUpdate', rollingUpdate } };
      const status = { currentRevision: 'old', currentReplicas: 2 };
      return judged(podSet('StatefulSet', [['old', NOT_FOUND], ['old']], { spec, status })).causes[0].advice;
    };
    expect(adviceWith(undefined)).toContain('partition');
    expect(adviceWith({ partition: 0 })).not.toContain('partition');
  });

  test('does not block a Parallel set until the new pod has been ready for minReadySeconds', () => {
    const objects = podSet('StatefulSet', [['old', crashed(5)], ['new']], {
      spec: { ...parallel.spec, minReadySeconds: 120 },
    });
    expect([119, 120].map((after) => causesOf(objects, { after }))).toEqual([[], ['BlockedByOldPod stuck']]);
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
  ])('that %s is not a cause', ([, objects]) => expect(causesOf(objects)).toEqual([]));
});
