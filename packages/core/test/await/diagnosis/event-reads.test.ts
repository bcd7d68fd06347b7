import { describe, expect, test } from 'vitest';
import { at, crashed, event, rollout, running, UP, waiting } from '../../support/objects.js';
import { explained } from '../../support/saved.js';
import { endingOf, ScriptedRun } from '../../support/scripted-run.js';

const REPLICAS = 40;
const LAST = 'involvedObject.uid=Pod-web-new-39';

const withNewest = (index, state) =>
  rollout([...Array(index).fill(UP), state], {
    replicas: REPLICAS,
    pods: { metadata: { creationTimestamp: at(index) } },
  });

/** Pods come up one by one, a second apart, until the last is in the given state. */
function rollUntil(last, warnings = []) {
  const run = new ScriptedRun(withNewest(0, waiting('ContainerCreating')));
  for (let index = 0; index < REPLICAS - 1; index++)
    for (const state of [waiting('ContainerCreating'), running(index)]) run.at(index, withNewest(index, state));
  const objects = withNewest(REPLICAS - 1, last);
  return run.at(REPLICAS, [...objects, ...warnings.map((warning) => event(objects.at(-1), ...warning, REPLICAS))]);
}

const eventReads = ({ needs }) => [
  ...new Set(needs.filter(({ kind }) => kind === 'Event').map(({ fields }) => fields)),
];

test('a healthy rollout reads events for its first few pods, and then shares the warnings', () => {
  const reads = eventReads(rollUntil(running(REPLICAS)));
  expect(reads).toHaveLength(9);
  expect(reads.at(-1)).toBe('type=Warning');
});

test('a late pod that only takes a while to be created is not read by itself', () => {
  expect(eventReads(rollUntil(waiting('ContainerCreating')).at(REPLICAS + 50))).not.toContain(LAST);
});

test('a late pod is still diagnosed from the shared warnings', () => {
  const run = rollUntil(running(REPLICAS), [['Unhealthy', 'Readiness probe failed: 503']]);
  expect(run.shown.causes).toMatchObject([{ reason: 'ReadinessProbeFailed' }]);
  expect(eventReads(run)).not.toContain(LAST);
});

test.for([
  ['has crashed', crashed(1), [], 0],
  ['could not mount a volume', waiting('ContainerCreating'), [['FailedMount', 'timed out']], 0],
  ['is slow to be created', waiting('ContainerCreating'), [], 60],
])('a late pod that %s has all its events read', ([, state, warnings, seconds]) => {
  expect(eventReads(rollUntil(state, warnings).at(REPLICAS + seconds))).toContain(LAST);
});

describe('an error about a Secret that may not be read', () => {
  const complaint = (pod) =>
    event(pod, 'FailedMount', 'MountVolume.SetUp failed for volume "v" : secret "db" not found');
  const news = (pod, reason, time) => event(pod, reason, '', time, 'Normal');
  // The first four pods get a read of their own, and the fifth shares the warnings.
  const objects = rollout(Array(5).fill(waiting('ContainerCreating')));
  const read = objects.at(-5);
  const shared = objects.at(-1);
  const complaints = [...objects, complaint(read), complaint(shared), news(read, 'Scheduled', 0)];

  test('ends the wait, as one cause, if a pod whose events are all known is still held by it', () => {
    const { report } = new ScriptedRun(complaints, { forbidden: ['Secret'] }).at(700);
    expect(report.outcome).toBe('failed');
    expect(report.objects[0].causes.filter(({ reason }) => reason === 'MissingSecret')).toMatchObject([
      { pods: ['web-new-0', 'web-new-4'] },
    ]);
  });

  test('does not, if the only such pod has moved on', () => {
    expect(endingOf([...complaints, news(read, 'Pulling', 5)], { forbidden: ['Secret'] })).toBe('timeout at 600');
  });

  test('does, if its own read shows that a pod has no Normal event at all', () => {
    expect(endingOf([...objects, complaint(read)], { forbidden: ['Secret'] })).toBe('failed at 60');
  });

  test('is only slow in a saved state without Normal events, which may have been filtered out', async () => {
    const severityIn = async (...events) => (await explained([read, complaint(read), ...events])).causes[0].severity;
    expect([await severityIn(), await severityIn(news(read, 'Scheduled', 0))]).toEqual(['slow', 'stuck']);
  });

  test('does, where the Secret is seen to be missing', () => {
    expect(endingOf([...objects, complaint(shared)])).toBe('failed at 60');
  });
});
