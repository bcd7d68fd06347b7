import { describe, expect, test } from 'vitest';
import {
  at,
  condition,
  crashed,
  ending,
  NOT_FOUND,
  object,
  pod,
  replicaSetOf,
  rollout,
  running,
  STARTING,
  TERMINATING,
  UP,
  workload,
} from '../../support/objects.js';
import { endingOf, judged, ScriptedRun } from '../../support/scripted-run.js';

const healthy = rollout([UP]);
const starting = rollout([STARTING]);
const broken = rollout([NOT_FOUND]);
const unprobed = (state) => rollout([state], { pods: { container: { readinessProbe: undefined } } });
const justUp = running(0, { ready: true });

describe('a fresh read', () => {
  const silently = (seen, truth) => Object.assign(new ScriptedRun(seen), { server: truth });

  test('can reverse a failure or a timeout', () => {
    expect(silently(broken, healthy).at(700).ending).toBe('ready at 60');
    expect(silently(starting, healthy).at(700).ending).toBe('ready at 600');
  });

  test('can reverse a success that depends on time alone', () => {
    expect(silently(unprobed(justUp), unprobed(crashed(1))).at(30).ending).toBe('waiting');
  });

  test.for([
    [-12, 'waiting'],
    [-21, 'ready at 0'],
  ])('doubts an uptime from %i s only if a lagging cache could account for it', ([since, expected]) => {
    const run = new ScriptedRun(starting);
    run.server = unprobed(crashed(1));
    const cached = unprobed(running(since, { ready: true }));
    expect(run.send({ type: 'list', feed: 'all', objects: cached }).ending).toBe(expected);
  });

  test('that never comes leaves a timeout, not a failure', () => {
    expect(Object.assign(new ScriptedRun(broken), { answersReads: false }).at(700).ending).toBe('timeout at 603');
  });

  test('is impossible in an outage, and the report says since when', () => {
    const { report } = new ScriptedRun(starting).at(5).send({ type: 'connection', lost: 'refused' }).at(700);
    expect(report).toMatchObject({ outcome: 'timeout', unknownSince: '2030-01-01T00:00:05Z' });
  });
});

describe('staying up', () => {
  test.for([
    ['a probed container counts at once', rollout([justUp]), {}, 0],
    ['an unprobed one after 10 s', unprobed(justUp), {}, 10],
    ['of which some may have passed', unprobed(running(-7, { ready: true })), {}, 3],
    ["and no later if its node's clock is ahead", unprobed(running(500, { ready: true })), {}, 10],
    [
      'a probed one that just crashed after 10 s',
      rollout([{ ...justUp, restartCount: 1, lastState: ending(1, -9, { startedAt: at(-10) }) }]),
      {},
      10,
    ],
    ['--stable-for=0 turns that off', unprobed(justUp), { stableForMs: 0 }, 0],
    ['--stable-for counts from the first sight', healthy, { stableForMs: 33_000 }, 33],
  ])('%s', ([, objects, options, seconds]) => expect(endingOf(objects, options)).toBe(`ready at ${seconds}`));

  test('a crash fails --stable-for at once, and a moment of unreadiness restarts it', () => {
    const run = () => new ScriptedRun(healthy, { stableForMs: 30_000 });
    expect(
      run()
        .at(20, rollout([{ ...UP, restartCount: 1 }]))
        .at(99).ending,
    ).toBe('failed at 20');
    expect(run().at(20, starting).at(22, healthy).at(99).ending).toBe('ready at 52');
  });
});

describe('a target that changes', () => {
  test('is followed to its new number of replicas', () => {
    expect(new ScriptedRun(starting).at(5, rollout([UP, STARTING])).at(9, rollout([UP, UP])).ending).toBe('ready at 9');
  });

  test.for([
    ['is deleted', []],
    ['is being deleted', [workload('Deployment', { metadata: TERMINATING })]],
    ['is created again', [workload('Deployment', { metadata: { uid: 'other' }, spec: { replicas: 0 } })]],
  ])('fails if it %s', ([, objects]) => {
    const run = new ScriptedRun(starting).at(5, objects);
    expect([run.ending, run.shown.reason]).toEqual(['failed at 5', 'Deleted']);
  });

  const job = (type) => workload('Job', { status: { conditions: type ? [condition(type, 'True')] : [] } });
  test.for([
    ['Complete', 'ready', 'Complete'],
    ['Failed', 'failed', 'JobFailed'],
    ['', 'failed', 'Deleted'],
  ])('a Job that leaves with the condition "%s" is %s', ([type, outcome, reason]) => {
    const run = Object.assign(new ScriptedRun([job('')]), { server: [] });
    expect(run.send({ type: 'remove', feed: 'all', object: job(type) }).report).toMatchObject({
      outcome,
      objects: [{ reason }],
    });
  });

  test("a failed Job keeps its deleted pod's log", () => {
    const run = new ScriptedRun([job(''), pod('web-a', crashed(1), { owner: job('') })], { logs: ['no such table'] });
    expect(run.at(5, [job('Failed')]).shown.causes).toMatchObject([
      { reason: 'JobFailed' },
      { logs: ['no such table'] },
    ]);
  });
});

describe('several targets', () => {
  const db = (state) => rollout([state], { name: 'db' });
  const targets = [healthy[0], db(UP)[0]];

  test('must be ready together', () => {
    const run = new ScriptedRun([...healthy, ...db(STARTING)], { targets }).at(5, [...starting, ...db(UP)]);
    expect(run.at(9, [...healthy, ...db(UP)]).ending).toBe('ready at 9');
  });

  test.for([
    [false, 'failed at 60', 'progressing'],
    [true, 'failed at 90', 'ready'],
  ])('with keepGoing %s have %s', ([keepGoing, expected, other]) => {
    const run = new ScriptedRun([...broken, ...db(STARTING)], { targets, keepGoing }).at(90, [...broken, ...db(UP)]);
    expect([run.ending, ...run.report.objects.map(({ state }) => state)]).toEqual([expected, 'failed', other]);
  });

  test.for([
    ['one is missing', { targets }],
    ['one may not be read', { forbidden: ['Deployment'] }],
    ['there are none', { targets: [] }],
  ])('are an error if %s', ([, options]) => expect(endingOf(healthy, options)).toBe('error at 0'));
});

describe('expectations', () => {
  test.for([
    [{ revision: 2 }, 'Ready'],
    [{ revision: 1 }, 'Superseded'],
    [{ revision: 3 }, 'RevisionPending'],
    [{ expectImages: ['web:2'] }, 'Ready'],
    [{ expectImages: ['web:3'] }, 'ImageNotExpected'],
    [{ expectImages: ['wbe:2'] }, 'ImageNotExpected'],
    [{ expectImages: ['web:2', 'db:9'] }, 'Ready'],
    [{ waitForOldPods: true, forbidden: ['Pod'] }, 'OldPodsRemain'],
  ])('%j gives %s', ([options, reason]) => expect(judged(healthy, options).reason).toBe(reason));

  test('a broken rollout of another image does not fail --expect-image', () => {
    expect(endingOf(broken, { expectImages: ['web:3'] })).toBe('timeout at 600');
  });

  test.for([
    ['is kept', 10],
    ['is pruned', 0],
  ])('--wait-for-old-pods sees a terminating pod whose ReplicaSet %s', ([, revisionHistoryLimit]) => {
    const done = rollout([UP], { spec: { revisionHistoryLimit } }).filter(
      ({ metadata }) => revisionHistoryLimit || metadata.name !== 'web-r1',
    );
    const lingering = pod('old', UP, {
      owner: replicaSetOf(done[0], 1),
      labels: { 'pod-template-hash': 'r1' },
      metadata: TERMINATING,
    });
    expect(endingOf([...done, lingering])).toBe('ready at 0');
    expect(new ScriptedRun([...done, lingering], { waitForOldPods: true }).at(20, done).ending).toBe('ready at 20');
  });
});

test('a copy from before our write is not judged, though the kind has no generation', () => {
  const service = (resourceVersion, type) =>
    object('v1', 'Service', 'web', { metadata: { resourceVersion }, spec: { type } });
  const written = { change: 'updated', uid: 'Service-web', resourceVersion: '10' };
  const run = new ScriptedRun([service('9', 'ClusterIP')], { written });
  expect([run.at(5).ending, run.shown]).toEqual(['waiting', undefined]);
  expect(run.at(6, [service('10', 'LoadBalancer')]).shown.reason).toBe('NoAddress');
});

test("a release's failed revision is reported once: as a cause or, if that is waived, as a warning", () => {
  const message = 'revision 2 of the release failed';
  const object = { apiVersion: 'v1', kind: 'Release', namespace: 'shop', name: 'shop' };
  const before = [
    { type: 'warning', message },
    { type: 'failed', object, cause: { reason: 'ReleaseFailed', severity: 'fatal', message } },
  ];
  const reported = (waive) => {
    const { objects, warnings } = new ScriptedRun(rollout([UP]), { mode: 'once', before, waive }).report;
    return [objects.flatMap(({ causes }) => causes.map((cause) => cause.message)), warnings];
  };
  expect(reported([])).toEqual([[message], undefined]);
  expect(reported(['ReleaseFailed'])).toEqual([[], [message]]);
});
