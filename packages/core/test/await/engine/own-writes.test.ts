import { describe, expect, test } from 'vitest';
import { keyOf, refOf } from '../../../src/model/object.js';
import {
  at,
  condition,
  crashed,
  ending,
  event,
  object,
  podSet,
  rollout,
  running,
  STARTING,
  UP,
  waiting,
  workload,
} from '../../support/objects.js';
import { brief, explained } from '../../support/saved.js';
import { endingOf, judged, ScriptedRun } from '../../support/scripted-run.js';

const applied = (each, change = 'updated') => ({ type: 'applied', object: { ...refOf(each), change } });
const source = (kind, changed, field = 'f:data') =>
  object('v1', kind, 'settings', { metadata: { managedFields: [{ time: at(changed), fieldsV1: { [field]: {} } }] } });
const MOUNT = { volumeMounts: [{ name: 'v' }] };
const READERS = {
  envFrom: ['ConfigMap', { container: { envFrom: [{ configMapRef: { name: 'settings' } }] } }],
  env: ['Secret', { container: { env: [{ name: 'A', valueFrom: { secretKeyRef: { name: 'settings' } } }] } }],
  volume: ['Secret', { container: MOUNT, spec: { volumes: [{ name: 'v', secret: { secretName: 'settings' } }] } }],
  projection: [
    'ConfigMap',
    {
      container: MOUNT,
      spec: { volumes: [{ name: 'v', projected: { sources: [{ configMap: { name: 'settings' } }] } }] },
    },
  ],
};
/** A loop whose last run ended at this time. */
const loop = (time, pods = {}, more = {}) =>
  rollout([{ ...crashed(5), state: ending(1, time) }], {
    pods: { metadata: { creationTimestamp: at(-900) }, ...pods },
    ...more,
  });

describe('a crash loop whose configuration has changed', () => {
  test.for(Object.entries(READERS))('by way of %s waits for a later run', async ([, [kind, pods]]) => {
    const run = new ScriptedRun([...loop(-20, pods), source(kind, -1)]).at(199);
    expect(run.ending).toBe('waiting');
    const expected = {
      severity: 'slow',
      message: expect.stringContaining('backing off'),
      hint: 'kubectl delete pod web-new-0 -n shop',
    };
    expect(run.shown.causes).toMatchObject([expected]);
    expect((await explained([...loop(-20, pods), source(kind, -1)])).causes).toMatchObject([expected]);
    expect(run.at(200, [...loop(200, pods), source(kind, -1)]).ending).toBe('failed at 200');
  });

  const [, fromEnv] = READERS.envFrom;
  test.for([
    ['before its last run', [...loop(-20, fromEnv), source('ConfigMap', -30)]],
    ['in its labels alone', [...loop(-20, fromEnv), source('ConfigMap', -1, 'f:metadata')]],
    ['though it does not read it', [...loop(-20), source('ConfigMap', -1)]],
  ])('%s fails as usual', ([, objects]) => expect(endingOf(objects)).toBe('failed at 60'));

  test('allows for the time that a mounted value takes', () => {
    expect(endingOf([...loop(-20, READERS.volume[1]), source('Secret', -60)])).toBe('timeout at 600');
  });

  test('is not failed by a deadline that passes while it waits', () => {
    const status = { conditions: [condition('Progressing', 'False', 'ProgressDeadlineExceeded', '', 30)] };
    const run = new ScriptedRun([...loop(-20, fromEnv), source('ConfigMap', -1)]);
    expect(run.at(30, [...loop(-20, fromEnv, { status }), source('ConfigMap', -1)]).at(200).ending).toBe('waiting');
  });

  test('is not failed by the deadline that it had missed before', () => {
    const status = { conditions: [condition('Progressing', 'False', 'ProgressDeadlineExceeded', '', -300)] };
    expect(endingOf([...loop(-20, fromEnv, { status }), source('ConfigMap', -1)])).toBe('timeout at 600');
  });
});

describe('evidence from before our write', () => {
  const policy = object('networking.k8s.io/v1', 'NetworkPolicy', 'database');

  test('fails the run only once the cluster has tried again', () => {
    const run = new ScriptedRun(loop(-20), { before: [applied(policy)] }).at(99);
    expect(run.shown.causes).toMatchObject([
      { severity: 'slow', message: expect.stringContaining('before this apply') },
    ]);
    expect(run.at(100, loop(100)).ending).toBe('failed at 100');
  });

  test("counts once the kubelet must have tried again, though a pull's event may have been dropped", () => {
    const failure = event(rollout([UP])[3], 'Failed', 'Failed to pull image "web:2": not found', -100);
    const backingOff = [...rollout([waiting('ImagePullBackOff', 'Back-off pulling image "web:2"')]), failure];
    expect(endingOf(backingOff, { before: [applied(policy)] })).toBe('failed at 358');
  });

  test('counts if nothing was changed', () => {
    expect(endingOf(loop(-20), { before: [applied(policy, 'unchanged')] })).toBe('failed at 60');
  });

  const ingress = object('networking.k8s.io/v1', 'Ingress', 'web');
  const warned = (time) => [ingress, event(ingress, 'FailedBuildModel', 'no subnet', time)];
  const ours = { before: [applied(ingress)], written: { change: 'updated', uid: ingress.metadata.uid } };
  test.for([
    ['a recent warning', warned(-60), {}, 'timeout at 600'],
    [
      'one that a success followed',
      [...warned(-60), event(ingress, 'AddedOrUpdated', '', -50, 'Normal')],
      {},
      'ready at 10',
    ],
    [
      'one that only another try followed',
      [...warned(-60), event(ingress, 'Sync', '', -50, 'Normal')],
      {},
      'timeout at 600',
    ],
    ['an old one', warned(-1800), {}, 'ready at 10'],
    ['one from before we changed it', warned(-60), ours, 'ready at 10'],
    ['one from afterwards', warned(1), ours, 'timeout at 600'],
  ])('an Ingress with no address and %s', ([, objects, options, expected]) => {
    expect(endingOf(objects, options)).toBe(expected);
  });
});

describe('an object that this run has yet to write', () => {
  const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
  const autoscaler = object('autoscaling/v2', 'HorizontalPodAutoscaler', 'web', { spec: { scaleTargetRef } });
  const secret = object('v1', 'Secret', 'db');
  const needy = rollout([waiting('CreateContainerConfigError', 'secret "db" not found')]);
  const planned = (each) => ({ before: [{ type: 'planned', keys: [keyOf(refOf(each))] }] });

  test.for([
    ["an autoscaler's target", [autoscaler], workload('Deployment')],
    ["a pod's Secret", needy, secret],
  ])('is not missed as %s', ([, objects, lacking]) => {
    expect(endingOf(objects, planned(lacking))).toBe('timeout at 600');
    expect(endingOf(objects, planned(object('v1', 'Secret', 'other')))).toBe('failed at 60');
  });

  test('does not make a silent gate wait for the workload that needs it', () => {
    const widget = object('example.com/v1', 'Widget', 'gate');
    const run = new ScriptedRun([widget, ...needy], {
      ...planned(secret),
      targets: [widget, needy[0]],
      declares: 'some',
    });
    expect(run.at(11).shown).toMatchObject({ kind: 'Widget', state: 'unverified' });
  });
});

describe('a workload that is scaled to zero after our write', () => {
  const written = (replicas) => ({ written: { change: 'updated', uid: 'Deployment-web', generation: 1, replicas } });
  const zero = rollout([]);

  test.for([
    ['against the manifest', 2, 'failed Superseded'],
    ['as the manifest asks', 0, 'ready Ready'],
    ['where the manifest leaves it open', undefined, 'ready Ready !'],
  ])('%s', ([, replicas, verdict]) => {
    expect(brief(judged(zero, written(replicas)))).toBe(verdict);
    expect(brief(new ScriptedRun(rollout([STARTING]), written(replicas)).at(5, zero).shown)).toBe(verdict);
  });

  test.for([2, undefined])('is followed once a new pod has been ready (replicas: %s)', (replicas) => {
    expect(brief(new ScriptedRun(rollout([UP, STARTING]), written(replicas)).at(5, zero).shown)).toBe('ready Ready');
  });

  test.for([
    ['an old pod', rollout([STARTING], { old: [UP] })],
    [
      'one that may be about to crash',
      rollout([running(0, { ready: true })], { pods: { container: { readinessProbe: undefined } } }),
    ],
    [
      'one that a partition holds back',
      podSet('StatefulSet', [['old'], ['new', STARTING]], {
        spec: { updateStrategy: { rollingUpdate: { partition: 1 } } },
      }),
    ],
  ])('%s that was ready does not count', ([, [first, ...rest]]) => {
    const options = { written: { ...written(1).written, uid: first.metadata.uid } };
    const scaled = { ...first, spec: { ...first.spec, replicas: 0 } };
    expect(new ScriptedRun([first, ...rest], options).at(5, [scaled]).shown.reason).toBe('Superseded');
  });
});

describe('a gate', () => {
  const gate = { target: { isGate: true } };

  test.for([{ for: ['create'] }, { minReady: 1 }, { for: ['jsonpath={.kind}=Deployment'] }])(
    'is not opened by %j',
    (options) => {
      expect(endingOf(rollout([UP, STARTING]), options)).toBe('ready at 0');
      expect(endingOf(rollout([UP, STARTING]), { ...options, ...gate })).toBe('timeout at 600');
    },
  );

  test.for([{ for: ['condition=Other'] }, { expectImages: ['other:1'] }, { revision: 9 }])(
    'is not held by %j',
    (options) => {
      expect(endingOf(rollout([UP]), options)).toBe('timeout at 600');
      expect(endingOf(rollout([UP]), { ...options, ...gate })).toBe('ready at 0');
    },
  );

  test('is not opened by --allow-suspended', () => {
    expect(endingOf([workload('Job', { spec: { suspend: true } })], { allowSuspended: true, ...gate })).toBe(
      'failed at 60',
    );
  });
});
