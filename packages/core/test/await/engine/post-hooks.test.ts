import { expect, test } from 'vitest';
import { condition, crashed, event, NOT_FOUND, object, rollout, running } from '../../support/objects.js';
import { ScriptedRun } from '../../support/scripted-run.js';

const starting = rollout([running(-100)]);
const unready = [...starting, event(starting[3], 'Unhealthy', 'Readiness probe failed: 404')];
const widget = [object('example.com/v1', 'Widget', 'it', { status: { conditions: [condition('Ready', 'False')] } })];
const crashing = rollout([crashed(3)]);

function before(starts, objects, options = {}) {
  const postHook = { ref: { apiVersion: 'batch/v1', kind: 'Job', name: 'setup' }, event: 'post-upgrade', starts };
  return new ScriptedRun(objects, { last: { type: 'checkpoint', postHook }, ...options });
}

/** The second at which the hooks start, or else how the run ends. */
function outcomeOf(run) {
  for (let second = 0; second < 700 && !run.report; second++)
    if (run.at(second).effects.includes('passed')) return `hooks at ${second}`;
  return run.ending;
}

test.for([
  ['whenPodsWait', 'crashes', crashing, {}, 'hooks at 60'],
  ['whenPodsWait', 'crashes, with --fail-fast=false', crashing, { failFast: false }, 'hooks at 60'],
  ['whenPodsWait', 'is unready', unready, {}, 'hooks at 90'],
  ['whenPodsWait', 'lacks its image', rollout([NOT_FOUND]), {}, 'failed at 60'],
  ['whenReady', 'crashes', crashing, {}, 'failed at 60'],
  ['whenReady', 'is unready', unready, {}, 'failed at 210'],
  [
    'whenReady',
    'is unready, with more grace',
    unready,
    { graceByReason: { ReadinessProbeFailed: 400_000 } },
    'failed at 400',
  ],
  ['whenReady', 'is unready, with --fail-fast=false', unready, { failFast: false }, 'timeout at 600'],
  ['whenPodsWait', 'is an unready custom resource', widget, {}, 'hooks at 210'],
  ['whenReady', 'is an unready custom resource', widget, {}, 'timeout at 600'],
  ['atOnce', 'crashes', crashing, {}, 'hooks at 0'],
])('a hook that starts %s, and a target that %s', ([starts, , objects, options, outcome]) => {
  expect(outcomeOf(before(starts, objects, options))).toBe(outcome);
});

test.for([
  ['may wait for it', unready, true],
  ['are those of a custom resource', widget, true],
  ['cannot be waiting for it', rollout([NOT_FOUND]), false],
])('a hook that has not run is named if the pods %s', ([, objects, isNamed]) => {
  const { causes } = before('whenReady', objects).at(700).shown;
  expect(causes.some(({ message }) => message.includes('post-upgrade hook job/setup'))).toBe(isNamed);
});

test('no grace runs out while the hooks run, and a whole one begins after them', () => {
  const run = before('atOnce', crashing).at(300);
  expect(run.ending).toBe('waiting');
  expect(run.send({ type: 'checkpoint', resumes: true }).at(700).ending).toBe('failed at 360');
});
