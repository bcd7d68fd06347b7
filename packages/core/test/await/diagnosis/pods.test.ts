import { describe, expect, test } from 'vitest';
import {
  at,
  condition,
  crashed,
  ending,
  event,
  object,
  pod,
  rollout,
  running,
  STARTING,
  UP,
  waiting,
  workload,
} from '../../support/objects.js';
import { explained } from '../../support/saved.js';
import { judged } from '../../support/scripted-run.js';

const web = (state, options = {}, ...events) => {
  const subject = pod('web', state, options);
  return [subject, ...events.map((each) => event(subject, ...each))];
};
const CREATING = waiting('ContainerCreating');
const misconfigured = (message) => web(waiting('CreateContainerConfigError', message));
const unscheduled = (reason, message, spec = {}) =>
  web(
    {},
    {
      spec: { nodeName: undefined, ...spec },
      status: {
        phase: 'Pending',
        containerStatuses: [],
        conditions: [condition('PodScheduled', 'False', reason, message)],
      },
    },
  );
const withInit = (state, fields = {}) =>
  web(waiting('PodInitializing'), {
    spec: { initContainers: [{ name: 'first', ...fields }] },
    status: { initContainerStatuses: [{ name: 'first', ...state }] },
  });
const RUNC =
  'failed to create containerd task: failed to create shim task: OCI runtime create failed: runc create failed: unable to start container process: ';
const NO_PROGRAM = 'exec: "nope": executable file not found in $PATH';
const NO_SETTINGS = ['FailedMount', 'MountVolume.SetUp failed for volume "c" : configmap "settings" not found'];
const NO_KEY = "couldn't find key user in Secret shop/db";
const db = (key) =>
  object('v1', 'Secret', 'db', { metadata: { managedFields: [{ fieldsV1: { 'f:data': { [`f:${key}`]: {} } } }] } });

test.for([
  ['CrashLoop stuck', 'exits with code 3', web(crashed(1, 3))],
  [
    'CrashLoop stuck',
    'exits with code 139 (SIGSEGV)',
    web(waiting('CrashLoopBackOff', 'back-off 20s', { lastState: ending(139) })),
  ],
  ['CrashLoop stuck', 'exits with code 0, but must keep running', web(crashed(2, 0))],
  ['CrashLoop stuck', 'exits with code 4', withInit(crashed(2, 4))],
  ['CrashLoop stuck', 'exits with code 0, but must', withInit(crashed(2, 0), { restartPolicy: 'Always' })],
  [
    'OOMKilled stuck',
    'limit of 64Mi',
    web(crashed(1, 137, { reason: 'OOMKilled' }), { container: { resources: { limits: { memory: '64Mi' } } } }),
  ],
  ['OOMKilled stuck', 'no memory limit', web(crashed(1, 137, { reason: 'OOMKilled' }))],
  [
    'CommandNotFound stuck',
    NO_PROGRAM,
    web(crashed(1, 128, { reason: 'StartError', message: `${RUNC}${NO_PROGRAM}: unknown` })),
  ],
  [
    'CommandNotFound stuck',
    'nope',
    web(crashed(1, 127, { reason: 'ContainerCannotRun', message: `starting container process caused: ${NO_PROGRAM}` })),
  ],
  [
    'CommandNotFound stuck',
    'nope',
    web(waiting('CreateContainerError', 'container create failed: executable file `nope` not found in $PATH')),
  ],
  ['CommandNotFound stuck', 'code 127', web(crashed(1, 127))],
  [
    'StartError stuck',
    'permission denied',
    web(crashed(1, 128, { reason: 'StartError', message: `${RUNC}exec: "/app": permission denied` })),
  ],
  ['WrongArchitecture stuck', 'code 255', web(crashed(1, 255)), { logs: ['exec /app: exec format error'] }],
  [
    'HookFailed stuck',
    'PostStartHook failed',
    web(crashed(1, 137), {}, ['FailedPostStartHook', 'PostStartHook failed', -1]),
  ],
  [
    'LivenessProbeFailed stuck',
    'statuscode: 500',
    web(crashed(1, 137), {}, ['Unhealthy', 'Liveness probe failed: HTTP probe failed with statuscode: 500', -1]),
  ],
  [
    'CrashLoop stuck',
    'SIGKILL',
    web(crashed(1, 137), {}, ['Unhealthy', 'Liveness probe failed: in an earlier run', -30]),
  ],
  [
    'StartupProbeFailed stuck',
    'failed startup probe',
    web(crashed(1, 2), {}, ['Killing', 'Container app failed startup probe, will be restarted', -1, 'Normal']),
  ],
  [
    'StartupProbeFailed slow',
    'refused',
    web(running(0, { started: false }), {}, ['Unhealthy', 'Startup probe failed: refused']),
  ],
  [
    'ReadinessProbeFailed slow',
    'dial tcp POD_IP:80',
    web(STARTING, {}, ['Unhealthy', 'Readiness probe failed: dial tcp 10.0.0.7:80: connect: connection refused']),
  ],
  [
    'ReadinessProbeFailed slow',
    'no port named "http"',
    web(STARTING, {}, [
      'Unhealthy',
      'Readiness probe errored and resulted in unknown state: strconv.Atoi: parsing "http": invalid syntax',
    ]),
  ],
  [
    'ReadinessGate slow',
    'example.com/lb is not set',
    web(UP, {
      spec: { readinessGates: [{ conditionType: 'example.com/lb' }] },
      status: { conditions: [condition('Ready', 'False', 'ReadinessGatesNotReady')] },
    }),
  ],
  ['InitContainerRunning slow', 'not finished', withInit(running(-40))],
  ['ImageNeverPull stuck', 'imagePullPolicy is Never', web(waiting('ErrImageNeverPull'))],
  [
    'SlowImagePull slow',
    'still being pulled',
    web(CREATING, {}, ['Pulling', 'Pulling image "web:2"', 1, 'Normal']),
    { after: 11 },
  ],
  ['MissingSecret stuck', 'secret "db" not found', misconfigured('secret "db" not found')],
  ['MissingSecret stuck', 'secret "db" not found', misconfigured('secrets "db" not found'), { forbidden: ['Secret'] }],
  ['MissingSecret slow', 'exists now', [...misconfigured('secret "db" not found'), db('user')]],
  ['MissingKey stuck', 'no key "user"', [...misconfigured(NO_KEY), db('password')]],
  ['MissingKey slow', 'exists now', [...misconfigured(NO_KEY), db('user')]],
  [
    'MissingKey stuck',
    'no key "a.conf"',
    web(
      CREATING,
      {},
      ['Scheduled', '', 0, 'Normal'],
      ['FailedMount', 'MountVolume.SetUp failed for volume "c" : configmap references non-existent config key: a.conf'],
    ),
  ],
  ['MissingConfigMap stuck', '"settings" not found', web(CREATING, {}, NO_SETTINGS)],
  [
    'SecurityContextRefused stuck',
    'will run as root',
    misconfigured('container has runAsNonRoot and image will run as root (pod: "web_shop(1)", container: app)'),
  ],
  [
    'StartError slow',
    'secret cache',
    misconfigured('failed to sync secret cache: timed out waiting for the condition'),
  ],
  [
    'VolumeNotReady slow',
    'Multi-Attach',
    web(CREATING, {}, ['FailedAttachVolume', 'Multi-Attach error for volume "pvc-1"']),
  ],
  [
    'SandboxFailed slow',
    'no IP addresses',
    web(CREATING, {}, [
      'FailedCreatePodSandBox',
      'Failed to create pod sandbox: rpc error: code = Unknown desc = no IP addresses available',
    ]),
  ],
  [
    'MissingClaim slow',
    '"data" not found',
    unscheduled('Unschedulable', '0/1 nodes are available: persistentvolumeclaim "data" not found. not found'),
  ],
  [
    'Unschedulable slow',
    '3 Insufficient cpu',
    unscheduled('Unschedulable', '0/3 nodes are available: 3 Insufficient cpu. preemption: 0/3 nodes are available'),
  ],
  [
    'SchedulingGated slow',
    'example.com/quota',
    unscheduled('SchedulingGated', '', { schedulingGates: [{ name: 'example.com/quota' }] }),
  ],
  ['NodeNotReady slow', 'node-1 is not ready', web(UP, { status: { conditions: [condition('Ready', 'False')] } })],
  [
    'Evicted slow',
    'low on resource',
    rollout([{}], {
      pods: { status: { phase: 'Failed', reason: 'Evicted', message: 'The node was low on resource: memory.' } },
    }),
  ],
  [
    'PodTerminating slow',
    'example.com/hold',
    rollout([STARTING], { pods: { metadata: { deletionTimestamp: at(-60), finalizers: ['example.com/hold'] } } }),
  ],
  ['PodNotReady slow', 'Novel: something new', web(waiting('Novel', 'something\nnew'))],
  ['PodNotReady slow', 'Novel: something new', web(CREATING, {}, ['Novel', 'something\nnew'])],
  [
    'PodNotReady slow',
    'still in ContainerCreating',
    web(CREATING, {}, NO_SETTINGS),
    { after: 35, forbidden: ['Event'] },
  ],
])('%s: %s (%#)', ([expected, words, objects, options]) => {
  const [reason, severity] = expected.split(' ');
  expect(judged(objects, options).causes).toMatchObject([
    { reason, severity, message: expect.stringContaining(words) },
  ]);
});

test.for([
  ['a mount that has since succeeded', web(CREATING, {}, NO_SETTINGS, ['Pulled', 'already present', 2, 'Normal'])],
  ["an earlier run's probe", web(STARTING, {}, ['Unhealthy', 'Readiness probe failed: 500', -5])],
  [
    'an init container that passed on its third try',
    withInit({ restartCount: 2, state: ending(0), lastState: ending(1, -9) }),
  ],
  [
    "a container that waits to be created after its node's restart",
    web(waiting('PodInitializing', '', { restartCount: 5, lastState: ending(255) })),
  ],
  ["the previous revision's crash", rollout([STARTING], { old: [crashed(9)] })],
  ['a pod with the same labels and another owner', [...rollout([STARTING]), pod('other', crashed(9))]],
])('%s is not a cause', ([, objects]) => {
  expect(judged(objects)).toMatchObject({ state: 'progressing', causes: [] });
});

test.for([
  ['password', 'stuck'],
  ['user', 'slow'],
])('a volume that wants the key "user" of a Secret with "%s" is %s', ([key, severity]) => {
  const complaint = 'MountVolume.SetUp failed for volume "v" : references non-existent secret key: user';
  const objects = web(CREATING, { spec: { volumes: [{ name: 'v', secret: { secretName: 'db' } }] } }, [
    'FailedMount',
    complaint,
  ]);
  expect(judged([...objects, db(key)]).causes).toMatchObject([
    { reason: 'MissingKey', severity, hint: 'kubectl describe secret/db -n shop' },
  ]);
});

const reading = (name, key) => ({ name: key.toUpperCase(), valueFrom: { secretKeyRef: { name, key } } });

test.for([
  ['a key', NO_KEY, [reading('db', 'user')], ['MissingKey stuck']],
  ['a Secret', 'secret "api" not found', [reading('api', 'token')], ['MissingSecret stuck']],
  [
    'a Secret that two variables read',
    'secret "api" not found',
    [reading('api', 'token'), reading('api', 'id')],
    ['MissingSecret stuck'],
  ],
  [
    'a key, and a Secret that the kubelet has not reached',
    NO_KEY,
    [reading('db', 'user'), reading('api', 'token'), reading('api', 'id')],
    ['MissingKey stuck', 'MissingSecret slow'],
  ],
])('what is missing is named once: %s', ([, complaint, env, expected]) => {
  const objects = web(waiting('CreateContainerConfigError', complaint), { container: { env } });
  const { causes } = judged([...objects, db('password')], { after: 10 });
  expect(causes.map(({ reason, severity }) => `${reason} ${severity}`)).toEqual(expected);
});

describe('a crash', () => {
  test.for([
    [crashed(2), 'kubectl logs web -c app -n shop'],
    [waiting('CrashLoopBackOff', '', { lastState: ending(1) }), 'kubectl logs web -c app -n shop --previous'],
  ])('comes with the log of the run that crashed (%#)', ([state, hint]) => {
    expect(judged(web(state), { logs: ['FATAL'] }).causes).toMatchObject([{ logs: ['FATAL'], hint }]);
  });

  test("of a Job's pod is a retry, and the sidecar stopped with it is not blamed", () => {
    const owner = workload('Job', { status: { failed: 1 } });
    const attempt = pod('web-a', crashed(1), {
      owner,
      spec: { restartPolicy: 'Never', initContainers: [{ name: 'proxy', restartPolicy: 'Always' }] },
      status: { phase: 'Failed', initContainerStatuses: [{ name: 'proxy', ...crashed(1, 143) }] },
    });
    expect(judged([owner, attempt]).causes).toMatchObject([
      { reason: 'JobRetrying', severity: 'slow', container: 'app' },
    ]);
  });
});

test.for([
  ['Never', 'Running', {}, 'ContainerFailed'],
  ['Never', 'Failed', {}, 'ContainerFailed'],
  ['Always', 'Running', { restartPolicy: 'Never' }, 'ContainerFailed'],
  ['Always', 'Running', {}, 'CrashLoop'],
  ['Never', 'Running', { restartPolicy: 'OnFailure' }, 'CrashLoop'],
  ['Never', 'Running', { restartPolicy: 'Never', restartPolicyRules: [{ action: 'Restart' }] }, 'CrashLoop'],
])('a crash under restartPolicy %s in phase %s, with %j, is %s', async ([restartPolicy, phase, container, reason]) => {
  const { causes } = await explained(pod('a', crashed(1), { container, spec: { restartPolicy }, status: { phase } }));
  expect(causes.filter((cause) => cause.container).map((cause) => cause.reason)).toEqual([reason]);
});
