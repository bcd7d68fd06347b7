import fc from 'fast-check';
import { expect, test } from 'vitest';
import { slim } from '../../../src/await/snapshot/slim.js';
import { keyOf, refOf } from '../../../src/model/object.js';
import { crashed, NOT_FOUND, podSet, rollout, STARTING, UP, waiting } from '../../support/objects.js';
import { ScriptedRun } from '../../support/scripted-run.js';

const state = fc.constantFrom(
  UP,
  UP,
  UP,
  STARTING,
  NOT_FOUND,
  crashed(4),
  waiting('CreateContainerConfigError', 'secret "db" not found'),
);
const states = fc.array(state, { maxLength: 3 });
const status = fc.record({ observedGeneration: fc.constantFrom(1, 2, 2, 2) });
const deployments = fc
  .tuple(states, fc.record({ old: states, status, spec: fc.record({ paused: fc.boolean() }) }))
  .map((args) => rollout(...args));
const sets = (kind) =>
  fc
    .tuple(fc.array(fc.tuple(fc.constantFrom('old', 'new'), state), { maxLength: 3 }), fc.record({ status }))
    .map((args) => podSet(kind, ...args));

/** For each object, what a watch would report as the cluster goes through these states. */
function changesIn([first, ...later]) {
  const byKey = (objects) => new Map(objects.map((object) => [keyOf(refOf(object)), slim(object, false)]));
  const versioned = (object, index) => ({ ...object, metadata: { ...object.metadata, resourceVersion: `${index}` } });
  const changes = new Map();
  let before = byKey(first);
  for (const [index, after] of later.map(byKey).entries()) {
    for (const key of new Set([...before.keys(), ...after.keys()])) {
      const was = before.get(key);
      const is = after.get(key);
      if (JSON.stringify(was) === JSON.stringify(is)) continue;
      const change = { type: is ? 'put' : 'remove', object: versioned(is ?? was, index + 2) };
      changes.set(key, [...(changes.get(key) ?? []), change]);
    }
    before = after;
  }
  return { listed: first.map((object) => versioned(slim(object, false), 1)), changes: [...changes.values()] };
}

/**
 * A feed keeps only each object's own changes in order, and may skip or repeat any but the last. One that lags may
 * not get to the last, unless that is a removal: an object stays for as long as any feed holds it.
 */
function delivered(changes, feeds, choose) {
  const queueOf = (feed, ofObject) =>
    ofObject.flatMap((change) => {
      const isCertain = change === ofObject.at(-1) && (feed !== 'lagging' || change.type === 'remove');
      return Array(Math.max(choose(3), Number(isCertain))).fill({ ...change, feed });
    });
  const queues = feeds.flatMap((feed) => changes.map((ofObject) => queueOf(feed, ofObject)));
  const inputs = [];
  for (;;) {
    const open = queues.filter(({ length }) => length > 0);
    if (open.length === 0) return inputs;
    inputs.push(open[choose(open.length)].shift());
  }
}

test.for([
  ['Deployment', deployments],
  ['StatefulSet', sets('StatefulSet')],
  ['DaemonSet', sets('DaemonSet')],
])("a %s's verdict does not depend on the order, repetition or loss of earlier events", ([, clusters]) => {
  const histories = fc.array(clusters, { minLength: 2, maxLength: 4 });
  // Feeds overlap, as when a wide one takes over from a narrow one.
  const feedLists = fc.constantFrom(['all'], ['all', 'lagging']);
  const verdicts = new Set();
  fc.assert(
    fc.property(histories, feedLists, fc.infiniteStream(fc.noBias(fc.nat())), (history, feeds, numbers) => {
      const choose = (count) => numbers.next().value % count;
      const { listed, changes } = changesIn(history);
      // In this mode a passing verdict does not end the run. Nothing is listed again, which would hide any mistake.
      const run = new ScriptedRun(listed, { mode: 'follow', answersReads: false });
      run.send(...feeds.map((feed) => ({ type: 'list', feed, objects: listed })));
      for (const inputs = delivered(changes, feeds, choose); inputs.length > 0; )
        run.send(...inputs.splice(0, 1 + choose(3)));

      const expected = new ScriptedRun(history.at(-1), { mode: 'follow' }).shown;
      expect(run.shown).toEqual(expected);
      verdicts.add(expected.state);
    }),
    { seed: 2, numRuns: 200 },
  );
  expect([...verdicts]).toEqual(expect.arrayContaining(['ready', 'progressing']));
});
