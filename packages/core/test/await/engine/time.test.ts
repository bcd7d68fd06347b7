import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  at,
  condition,
  ending,
  event,
  NOT_FOUND,
  rollout,
  running,
  STARTING,
  UP,
  waiting,
} from '../../support/objects.js';
import { ScriptedRun } from '../../support/scripted-run.js';

const NO_LIMITS = { graceMs: 1e9, timeoutMs: 0 };

test('a cause that depends on age is reported at that age, with no tick before or after', () => {
  const run = new ScriptedRun(rollout([running(-7)], { pods: { status: { conditions: [] } } }), NO_LIMITS).at(7200);
  const reported = run.events.map(({ elapsedMs, object }) => [elapsedMs, object.causes.map(({ reason }) => reason)]);
  expect(reported).toEqual([
    [0, []],
    [30_000, ['PodNotReady']],
  ]);
  expect(run.ticks).toBe(2);
});

test('a cause without an error reuses an earlier one only if that was recent', () => {
  const after = (seconds) =>
    new ScriptedRun(rollout([NOT_FOUND]), NO_LIMITS)
      .at(40, rollout([STARTING]))
      .at(40 + seconds, rollout([waiting('ImagePullBackOff', 'Back-off pulling image "web:2"')])).shown.causes[0]
      .reason;
  expect([after(20), after(40)]).toEqual(['ImageNotFound', 'ImagePullFailed']);
});

const time = fc.integer({ min: -100, max: 0 });
const restarted = (ready) => (since) => running(since, { ready, restartCount: 1, lastState: ending(1, since) });
const state = fc.oneof(
  fc.constantFrom(UP, waiting('ContainerCreating')),
  time.map(running),
  time.map(restarted(true)),
  time.map(restarted(false)),
);
const traits = fc.oneof(
  fc.constantFrom({}, { status: { containerStatuses: [] } }, { spec: { nodeName: undefined } }),
  time.map((since) => ({ metadata: { deletionTimestamp: at(since) } })),
  time.map((since) => ({
    status: { phase: 'Failed', reason: 'Evicted', conditions: [condition('Ready', 'False', '', '', since)] },
  })),
  time.map((since) => ({
    spec: { initContainers: [{ name: 'init' }] },
    status: { initContainerStatuses: [{ name: 'init', ...running(since) }] },
  })),
);

test('what is shown after waiting is what a new assessment at that moment would find', () => {
  const reasons = new Set();
  fc.assert(
    fc.property(state, traits, time, fc.integer({ min: 1, max: 800 }), (container, pods, pulledAt, seconds) => {
      const objects = rollout([container], { replicas: 2, pods });
      const all = [...objects, event(objects.at(-1), 'Pulling', 'Pulling image "web:2"', pulledAt, 'Normal')];
      const run = new ScriptedRun(all, NO_LIMITS).at(seconds);
      const waited = run.shown;
      expect(run.at(seconds, all).shown).toEqual(waited);
      if (run.events.length > 1) for (const { reason } of waited.causes) reasons.add(reason);
    }),
    { seed: 7, numRuns: 400 },
  );
  expect([...reasons]).toEqual(
    expect.arrayContaining(['PodNotReady', 'NodeNotReady', 'PodTerminating', 'SlowImagePull', 'InitContainerRunning']),
  );
});
