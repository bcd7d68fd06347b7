import { describe, expect, test } from 'vitest';
import {
  at,
  condition,
  crashed,
  ending,
  NOT_FOUND,
  object,
  pod,
  rollout,
  running,
  STARTING,
  UP,
  waiting,
} from '../../support/objects.js';
import { endingOf, ScriptedRun } from '../../support/scripted-run.js';

const broken = rollout([NOT_FOUND]);
const PULLING = waiting('ContainerCreating');

describe('severity', () => {
  const invalid = rollout([waiting('InvalidImageName', 'invalid reference format')]);
  const paused = rollout([], { replicas: 1, old: [UP], spec: { paused: true } });

  test.for([
    ['a fatal cause ends the wait at once', invalid, {}, 'failed at 0'],
    ['even without --fail-fast', invalid, { failFast: false }, 'failed at 0'],
    ['a stuck cause ends it after the grace period', broken, {}, 'failed at 60'],
    ['which --grace sets', broken, { graceMs: 7000 }, 'failed at 7'],
    ['and --fail-fast=false lifts', broken, { failFast: false }, 'timeout at 600'],
    ['a shorter timeout comes first', broken, { timeoutMs: 21_000 }, 'timeout at 21'],
    [
      'a slow cause waits for the timeout',
      rollout([waiting('ErrImagePull', '503 Service Unavailable')]),
      {},
      'timeout at 600',
    ],
    ['which 0 turns off', rollout([STARTING]), { timeoutMs: 0 }, 'waiting'],
    ['a pause is stuck', paused, {}, 'failed at 60'],
    ['unless it is allowed', paused, { allowSuspended: true }, 'ready at 0'],
    ['pods that may not be read turn a failure into a timeout', broken, { forbidden: ['Pod'] }, 'timeout at 600'],
    [
      'a stuck pod that --min-ready can spare is slow',
      rollout([NOT_FOUND, STARTING]),
      { minReady: 1 },
      'timeout at 600',
    ],
    ['and one that it needs is stuck', rollout([NOT_FOUND, STARTING]), { minReady: 2 }, 'failed at 60'],
  ])('%s', ([, objects, options, expected]) => expect(endingOf(objects, options)).toBe(expected));

  test('a cause is shown at once, with the end of its grace period', () => {
    expect(new ScriptedRun(broken).events).toMatchObject([
      { graceEndsMs: 60_000, object: { state: 'progressing', causes: [{ reason: 'ImageNotFound' }] } },
    ]);
  });

  test.for([
    [{ timeoutMs: 9000 }, 9000],
    [{ graceMs: 900_000 }, 600_000],
    [{ timeoutMs: 90_000 }, undefined],
    [{ timeoutMs: 0 }, undefined],
  ])('with %j, the deadline that is shown before the end of the grace period is %s', ([options, deadlineMs]) => {
    expect(new ScriptedRun(broken, options).events.map((event) => event.deadlineMs)).toEqual([deadlineMs]);
  });

  test('a progress deadline is fatal during the run, and stuck if it passed before', () => {
    const message = 'ReplicaSet "web-r2" has timed out progressing.';
    const late = rollout([STARTING], {
      status: { conditions: [condition('Progressing', 'False', 'ProgressDeadlineExceeded', message)] },
    });
    expect(new ScriptedRun(rollout([STARTING])).at(20, late).ending).toBe('failed at 20');
    expect(endingOf(late)).toBe('failed at 60');
  });
});

describe('the grace clock', () => {
  test('starts when the cause is first seen, and a fix within it is a success', () => {
    const seenLate = () => new ScriptedRun(rollout([PULLING])).at(25, broken);
    expect(seenLate().at(200).ending).toBe('failed at 85');
    expect(seenLate().at(84, rollout([UP])).ending).toBe('ready at 84');
  });

  test("survives the kubelet's alternating reasons, but not a long absence", () => {
    const backOff = rollout([waiting('ImagePullBackOff', 'Back-off pulling image "web:2"')]);
    const flipping = new ScriptedRun(broken)
      .at(10, rollout([PULLING]))
      .at(15, broken)
      .at(20, backOff)
      .at(200);
    expect([flipping.ending, flipping.shown.reason]).toEqual(['failed at 60', 'ImageNotFound']);
    expect(
      new ScriptedRun(broken)
        .at(10, rollout([PULLING]))
        .at(50, broken)
        .at(200).ending,
    ).toBe('failed at 110');
  });

  test('restarts when a pod first becomes available, and not when it does so again', () => {
    const before = rollout([NOT_FOUND, STARTING]);
    const after = rollout([NOT_FOUND, UP]);
    expect(new ScriptedRun(before).at(40, after).at(50, before).at(70, after).at(200).ending).toBe('failed at 100');
  });

  test('stands still in an outage', () => {
    const run = new ScriptedRun(broken).at(50).send({ type: 'connection', lost: 'refused' });
    expect(run.at(150).send({ type: 'connection' }).at(300).ending).toBe('failed at 160');
  });

  test('stops when the missing Secret exists, though the kubelet still complains', () => {
    const lacking = rollout([waiting('CreateContainerConfigError', 'secret "db" not found')]);
    expect(endingOf(lacking)).toBe('failed at 60');
    expect(new ScriptedRun(lacking).at(59, [...lacking, object('v1', 'Secret', 'db')]).at(200).ending).toBe('waiting');
  });
});

describe('a crash loop', () => {
  test('needs three crashes', () => {
    expect(new ScriptedRun(rollout([crashed(2)])).at(90, rollout([crashed(3)])).ending).toBe('failed at 90');
  });

  test('ends the wait only while the container is down', () => {
    const retrying = () =>
      new ScriptedRun(rollout([crashed(3)])).at(55, rollout([running(55, { restartCount: 3, lastState: ending(1) })]));
    expect(retrying().at(80, rollout([crashed(4)])).ending).toBe('failed at 80');
    expect(retrying().at(80, rollout([{ ...UP, restartCount: 3, lastState: ending(1) }])).ending).toBe('ready at 80');
  });

  const beside = (web, db) => [...rollout([web]), ...rollout([db], { name: 'db' })];
  const both = (objects, options = {}) =>
    new ScriptedRun(objects, { targets: objects.filter(({ kind }) => kind === 'Deployment'), ...options });

  test('is tolerated while another object starts, and needs one more crash afterwards', () => {
    const tolerated = () => both(beside(crashed(4), STARTING)).at(100, beside(crashed(4), UP));
    expect(tolerated().at(140, beside(crashed(5), UP)).ending).toBe('failed at 140');
    expect(tolerated().at(140, beside(UP, UP)).ending).toBe('ready at 140');
  });

  test.for([
    ['is ready', UP, {}],
    ['has been stable for long enough', UP, { stableForMs: 5000 }],
    ['crashes too', crashed(1), {}],
  ])('is not tolerated for an object that %s', ([, db, options]) => {
    expect(both(beside(crashed(4), db), options).at(200).ending).toBe('failed at 60');
  });

  test('is tolerated for each container of a pod by its own count', () => {
    const containerStatuses = [
      { name: 'app', ...crashed(6) },
      { name: 'proxy', ...crashed(3) },
    ];
    const web = pod('web', {}, { status: { containerStatuses } });
    const db = pod('db', STARTING);
    expect(new ScriptedRun([web, db], { targets: [web, db] }).at(200).ending).toBe('waiting');
  });
});

test('a watch that opens on an old fault shows it as failed, where a wait gives it the grace period', () => {
  const old = [pod('web', NOT_FOUND, { metadata: { creationTimestamp: at(-3600) } })];
  expect(['follow', 'wait'].map((mode) => new ScriptedRun(old, { mode }).shown.state)).toEqual([
    'failed',
    'progressing',
  ]);
});

test('--expect-image does not pass where no target has an image to compare', () => {
  expect(endingOf([object('v1', 'ConfigMap', 'settings')], { expectImages: ['web:2'] })).toBe('error at 0');
});

test("--for waits out the moment between a Job's FailureTarget and its Failed condition", () => {
  const job = (...types) => [
    object('batch/v1', 'Job', 'task', { status: { conditions: types.map((type) => ({ type, status: 'True' })) } }),
  ];
  const waitsFor = (condition, objects) => new ScriptedRun(objects, { for: [`condition=${condition}`] }).at(1).ending;
  expect(waitsFor('Failed', job('FailureTarget'))).toBe('waiting');
  expect(waitsFor('Failed', job('FailureTarget', 'Failed'))).toBe('ready at 0');
  expect(waitsFor('Complete', job('FailureTarget', 'Failed'))).toBe('failed at 0');
});
