import { describe, expect, test } from 'vitest';
import { Engine } from '../../../src/await/engine/engine.js';
import { settingsFrom } from '../../../src/await/engine/options.js';
import { refOf } from '../../../src/model/object.js';
import { at, ending, event, NOT_FOUND, podSet, rollout, running, START, STARTING, UP } from '../../support/objects.js';
import { brief, explained } from '../../support/saved.js';
import { endingOf, judged, ScriptedRun } from '../../support/scripted-run.js';

/** Ready for so many seconds, after a run that lasted so many. */
const between = (upFor, lastRun, restartCount) =>
  running(-upFor, { ready: true, restartCount, lastState: ending(1, -upFor, { startedAt: at(-upFor - lastRun) }) });

describe('a container that is up between crashes', () => {
  test.for([
    ['must outlive its last run', between(12, 20, 2), 33],
    ['for at most two minutes', between(12, 300, 5), 108],
    ['also after one short run', between(12, 20, 1), 33],
    ['but not after one long run', between(12, 300, 1), 0],
    ['nor after a run of days', between(12, 200_000, 4), 0],
    ['nor after an old crash', between(3000, 20, 1), 0],
  ])('%s', async ([, state, seconds]) => {
    expect(endingOf(rollout([state]))).toBe(`ready at ${seconds}`);
    expect(brief({ ...(await explained(rollout([state]))), warnings: [] })).toBe(
      seconds ? 'progressing Stabilizing CrashLoop' : 'ready Ready',
    );
  });

  test.for([
    ['it has only just outlived its runs', between(130, 20, 7), true],
    ['its runs are longer than the present one', between(900, 1200, 7), true],
    ['the loop is long over', between(900, 20, 7), false],
  ])('passes, with a warning or none, when %s', ([, state, isWarned]) => {
    const { state: verdict, warnings = [] } = judged(rollout([state]));
    expect([verdict, warnings.some((each) => each.includes('7 restarts'))]).toEqual(['ready', isWarned]);
  });

  test.for([
    [0, 0],
    [5000, 33],
  ])('with a --stable-for of %i ms passes after %i s', ([stableForMs, seconds]) => {
    expect(endingOf(rollout([between(12, 20, 2)]), { stableForMs })).toBe(`ready at ${seconds}`);
  });

  test.for([15, 22, 30])('never passes if it crashes every %i s', (period) => {
    const up = (count) => rollout([between(-(count - 2) * period, period, count)]);
    const run = new ScriptedRun(up(2));
    for (let count = 3; count < 12; count++) run.at((count - 2) * period, up(count));
    expect(run.ending).toBe('waiting');
  });
});

describe('a liveness probe', () => {
  const probed = (state, livenessProbe = { periodSeconds: 10 }) =>
    rollout([state], { pods: { container: { livenessProbe } } });
  const objects = probed(UP);
  const failure = (time) => event(objects[3], 'Unhealthy', 'Liveness probe failed: statuscode: 500', time);
  const kill = (time) =>
    event(objects[3], 'Killing', 'Container app failed liveness probe, will be restarted', time, 'Normal');
  const storedAt = (time, { metadata, ...rest }) => ({
    ...rest,
    metadata: { ...metadata, managedFields: [{ manager: 'kubelet', time: at(time) }] },
  });
  const beside = (other) => {
    const containers = [
      { name: 'app', readinessProbe: {}, livenessProbe: {} },
      { name: 'proxy', readinessProbe: {} },
    ];
    const containerStatuses = [
      { name: 'app', ...running(-60, { ready: true }) },
      { name: 'proxy', ...other },
    ];
    return rollout([UP], { pods: { spec: { containers }, status: { containerStatuses } } });
  };

  test.for([
    ['that has never failed holds nothing', objects, 'ready at 0'],
    ['that failed long ago holds nothing', [...objects, failure(-60)], 'ready at 0'],
    ['that has just failed holds until it has passed', [...objects, failure(-3)], 'ready at 10'],
    ['whose failure was reported late counts from the report', [...objects, storedAt(-1, failure(-15))], 'ready at 12'],
    ['that has killed holds until the restart', [...objects, failure(-20), kill(-20)], 'timeout at 600'],
    [
      'that failed in an earlier run is over',
      [...probed(running(-20, { ready: true })), failure(-20), kill(-20)],
      'ready at 0',
    ],
    ['that starts early is given time to run once', probed(running(0, { ready: true })), 'ready at 13'],
    [
      'that starts late is not waited for',
      probed(running(0, { ready: true }), { initialDelaySeconds: 30 }),
      'ready at 0',
    ],
    [
      'also with a short delay and a long timeout',
      probed(running(0, { ready: true }), { initialDelaySeconds: 5, timeoutSeconds: 5 }),
      'ready at 22',
    ],
    [
      'and after a startup probe',
      rollout([running(-60, { ready: true })], { pods: { container: { startupProbe: {}, livenessProbe: {} } } }),
      'ready at 13',
    ],
    ['and after a container that was slow to pull', beside(running(-2, { ready: true })), 'ready at 11'],
    ['but not again when that one restarts', beside(running(-2, { ready: true, restartCount: 1 })), 'ready at 0'],
    [
      'whose events are throttled holds until it would have killed',
      [...objects, { ...failure(-20), count: 25 }],
      'ready at 19',
    ],
  ])('%s', ([, all, expected]) => expect(endingOf(all)).toBe(expected));

  test('is named while it fails, by why too', async () => {
    const { causes } = await explained([...objects, failure(-3)]);
    expect(causes).toMatchObject([
      { reason: 'LivenessProbeFailed', severity: 'slow', message: expect.stringContaining('500') },
    ]);
  });

  test('that has not run yet does not hide the progress of the rollout', () => {
    const step = (ready) => {
      const states = [0, 1, 2, 3].slice(0, ready + 1).map((index) => running(index * 5, { ready: index < ready }));
      const all = rollout(states, { replicas: 4, pods: { container: { livenessProbe: {} } } });
      return [...all, event(all.at(-1), 'Unhealthy', 'Readiness probe failed', ready * 5)];
    };
    const run = new ScriptedRun(step(0), { graceByReason: { ReadinessProbeFailed: 8000 } });
    for (const ready of [1, 2, 3, 4]) run.at(ready * 5, step(ready));
    expect(run.at(100).ending).toBe('ready at 28');
  });

  test('is still the cause once its events are throttled', async () => {
    const state = { restartCount: 9, state: ending(0) };
    expect(brief(await explained([...probed(state), kill(-300)]))).toContain('LivenessProbeFailed');
  });

  test.for([undefined, 5000])('that fails now and then does not hold for ever (--stable-for: %s)', (stableForMs) => {
    const run = new ScriptedRun([...objects, failure(0)], { stableForMs });
    for (let time = 10; time < 100; time += 10) run.at(time, [...objects, failure(time)]);
    expect(run.ending).toBe('ready at 39');
  });

  test('fails the run once it has killed three times, though the container is never seen down', () => {
    const killed = (time) => [...probed(between(-time, 30, 1 + time / 30)), kill(time)];
    const run = new ScriptedRun([...killed(0), failure(0)]).at(30, killed(30)).at(60, killed(60));
    expect(run.ending).toBe('waiting');
    expect(run.at(70, [...killed(60), failure(70)]).ending).toBe('failed at 70');
    expect(run.shown.reason).toBe('LivenessProbeFailed');
  });

  test('keeps a success waiting for the events, but not for long', () => {
    const engine = new Engine(settingsFrom({}, 'wait'), ({ kind }) => (kind === 'Event' ? 'pending' : 'read'));
    const inputs = [
      { type: 'list', feed: 'all', objects },
      { type: 'target', target: { ref: refOf(objects[0]) } },
      { type: 'sealed' },
    ];
    const { events, wakeAt } = engine.advance({ elapsedMs: 0, now: START, inputs });
    expect([events, wakeAt]).toEqual([[], 3000]);
    expect(engine.advance({ elapsedMs: wakeAt, now: START + wakeAt, inputs: [] }).events.at(-1)).toMatchObject({
      outcome: 'ready',
    });
  });
});

describe('--min-ready under a partition', () => {
  const partitioned = (partition, ...pods) =>
    podSet('StatefulSet', pods, { spec: { updateStrategy: { rollingUpdate: { partition } } } });

  test.for([
    ['the one new pod is broken', partitioned(2, ['old'], ['old'], ['new', NOT_FOUND]), 1, 'failed at 60'],
    ['it is starting', partitioned(2, ['old'], ['old'], ['new', STARTING]), '50%', 'timeout at 600'],
    ['it has yet to be replaced', partitioned(2, ['old'], ['old'], ['old']), 1, 'timeout at 600'],
    ['it is up', partitioned(2, ['old'], ['old'], ['new']), 1, 'ready at 0'],
    ['it is up, and no more can be', partitioned(2, ['old'], ['old'], ['new']), 3, 'ready at 0'],
    ['one of two is up', partitioned(1, ['old'], ['new', STARTING], ['new']), 2, 'timeout at 600'],
    ['the partition allows no new pod', partitioned(2, ['old'], ['old']), 1, 'ready at 0'],
  ])('when %s', ([, objects, minReady, expected]) => expect(endingOf(objects, { minReady })).toBe(expected));

  test('counts no held-back pod where pods may not be read', () => {
    const objects = partitioned(2, ['old'], ['old'], ['new', NOT_FOUND]);
    expect(endingOf(objects, { minReady: 1, forbidden: ['Pod'] })).toBe('timeout at 600');
  });
});
