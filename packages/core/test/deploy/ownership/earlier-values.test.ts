import { expect, test } from 'vitest';
import { manifestAsFound, withoutOthersChanges } from '../../../src/deploy/ownership/earlier-values.js';
import { staysShared } from '../../../src/deploy/ownership/sharing.js';
import { entry, thing } from './support.js';

const secret = (data, managedFields = undefined) => ({ ...thing({ data }, managedFields), kind: 'Secret' });

function writeOf(entries, data, more = {}) {
  const live = secret({ a: '1', b: '1' }, entries);
  return { live, desired: secret(data), after: secret({ ...live.data, ...data }, entries), ...more };
}

test.for([
  ["another manager's key that is written", [entry('them/Apply', 'data.a', 'data.b')], {}, { a: '1' }],
  ['a key that came as stringData, which nobody owns', [entry('them/Apply', 'stringData.a')], {}, { a: '1' }],
  ['our own key that is dropped', [entry('us/Apply', 'data.a', 'data.b')], {}, { a: '1', b: '1' }],
  ['all of an untracked object', [], {}, { a: '1', b: '1' }],
  ['all of one that is created again', [entry('them/Update', 'data.b')], { recreates: true }, { a: '1', b: '1' }],
])('what is found includes %s', ([, entries, more, data]) => {
  expect(manifestAsFound(writeOf(entries, { a: '2', c: '2' }, more), 'us').data).toEqual(data);
});

test.for([
  ['adds a key', [entry('them/Update', 'data.a', 'data.b')], { c: '1' }, true],
  ['has some of its keys', [entry('kubectl-create/Update', 'data.a', 'data.b')], { a: '1' }, true],
  ['has all of its keys', [entry('kubectl-create/Update', 'data.a', 'data.b')], { a: '1', b: '1' }, false],
  ['agrees with another who applies it', [entry('them/Apply', 'data.a', 'data.b')], { a: '1', b: '1' }, true],
  ['takes all from another who applied it', [entry('them/Apply', 'data.a', 'data.b')], { a: '2', b: '2' }, false],
  [
    'follows our own apply and an edit',
    [entry('us/Apply', 'data.a'), entry('kubectl-edit/Update', 'data.b')],
    { a: '1' },
    false,
  ],
])("an object is still someone else's after a write that %s", ([, entries, data, expected]) => {
  expect(staysShared(writeOf(entries, data), 'us')).toBe(expected);
});

test.for([
  ['only owns the map', [entry('them/Update', 'data'), entry('us/Apply', 'data.a')], { a: '0' }],
  ['has changed the key since', [entry('them/Update', 'data', 'data.a')], {}],
])('the manifest that restores an object, where another writer %s', ([, entries, data]) => {
  expect(withoutOthersChanges(secret({ a: '0' }), secret({ a: '1' }, entries), 'us').data).toEqual(data);
});
