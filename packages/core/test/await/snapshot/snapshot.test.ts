import { expect, test } from 'vitest';
import { slim } from '../../../src/await/snapshot/slim.js';
import { Snapshot, topic } from '../../../src/await/snapshot/snapshot.js';
import { keyOf, LAST_APPLIED, refOf } from '../../../src/model/object.js';
import { object, pod, UP, workload } from '../../support/objects.js';

const web = (version, metadata = {}) => pod('web', UP, { metadata: { resourceVersion: String(version), ...metadata } });
const put = (feed, object) => ({ type: 'put', feed, object });
const list = (feed, ...objects) => ({ type: 'list', feed, objects });

function after(...changes) {
  const snapshot = new Snapshot();
  for (const change of changes) snapshot.apply(change);
  return snapshot;
}

test.for([
  ['a list drops what it no longer holds', [put('a', web(1)), list('a')], undefined],
  ['a lagging feed does not undo a newer version', [put('a', web(10)), put('b', web(9))], '10'],
  ['a lone feed may go back, as after a restore', [put('a', web(10)), list('a', web(9))], '9'],
  ['an object stays while any feed holds it', [put('a', web(1)), put('b', web(1)), list('a')], '1'],
  ['it goes with the last of them', [put('a', web(1)), put('b', web(1)), list('a'), list('b')], undefined],
])('%s', ([, changes, version]) => {
  expect(after(...changes).get(keyOf(refOf(web(0))))?.metadata.resourceVersion).toBe(version);
});

test('the final state of a deleted or replaced object is handed over once', () => {
  const snapshot = after(put('a', web(1)), put('a', web(2, { uid: 'again' })), {
    type: 'remove',
    feed: 'a',
    object: web(3, { uid: 'again' }),
  });
  expect([...snapshot.takeChanges().departed.values()]).toEqual([web(1), web(3, { uid: 'again' })]);
  expect(snapshot.takeChanges().departed.size).toBe(0);
});

test('an orphaned pod leaves its owner', () => {
  const owner = workload('ReplicaSet');
  const owned = put('a', pod('web', UP, { owner }));
  const name = topic.owned(web(0), owner.metadata.uid);
  expect(after(owned).under(name)).toHaveLength(1);
  expect(after(owned, put('a', web(2))).under(name)).toEqual([]);
});

test("a Secret's keys are kept and its values are not", () => {
  const metadata = {
    annotations: { [LAST_APPLIED]: 'hunter2' },
    managedFields: [{ fieldsV1: { 'f:data': { '.': {}, 'f:password': {} } } }],
  };
  const slimmed = slim(object('v1', 'Secret', 'db', { metadata, data: { password: 'hunter2' } }), false);
  expect(slimmed.keys).toEqual(['password']);
  expect(JSON.stringify(slimmed)).not.toContain('hunter2');
});
