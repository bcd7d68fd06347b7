import { expect, test } from 'vitest';
import { afterSuccess } from '../../../src/deploy/record/member.js';
import { pack, unpack } from '../../../src/deploy/record/packing.js';
import { fromStoredRecord, NO_RECORD, StoredRecordSchema, toStoredRecord } from '../../../src/deploy/record/record.js';

const asFound = { kind: 'ConfigMap' };

test.for([
  [{}, { state: 'created' }],
  [{ isOnTrial: true }, { state: 'creating' }],
  [{ foundIn: 2 }, { state: 'adopted', foundIn: 2, isAssumed: true }],
  [
    { foundIn: 2, isShared: false },
    { state: 'adopted', foundIn: 2 },
  ],
  [
    { foundIn: 2, isOnTrial: true, isShared: false, asFound },
    { state: 'adopting', foundIn: 2, isShared: false, asFound },
  ],
  [
    { foundIn: 2, isOnTrial: true, isShared: true, asFound },
    { state: 'adopting', foundIn: 2, isShared: true, asFound },
  ],
  [
    { foundIn: 2, isShared: true, asFound },
    { state: 'shared', foundIn: 2, asFound },
  ],
])('a member that is stored with %j', ([fields, ownership]) => {
  const stored = { ...NO_RECORD, members: [{ name: 'a', ...fields }] };
  expect(fromStoredRecord(stored).members).toEqual([{ name: 'a', ownership }]);
  expect(toStoredRecord(fromStoredRecord(stored))).toEqual(stored);
});

test.for([
  [{ state: 'creating' }, 'rollback', 'created'],
  [{ state: 'adopting', isShared: false }, 'deploy', 'adopted'],
  [{ state: 'adopting', isShared: true }, 'deploy', 'shared'],
  [{ state: 'adopting', isShared: false }, 'rollback', 'adopting'],
  [{ state: 'shared' }, 'deploy', 'shared'],
])('%j after a good %s is %s', ([ownership, run, state]) => {
  expect(afterSuccess(ownership, run).state).toBe(state);
});

const member = { apiVersion: 'v1', kind: 'Secret', name: 'db', manager: 'rollout-await' };
const revision = {
  revision: 1,
  action: 'install',
  startedAt: '',
  user: '',
  manager: '',
  outcome: 'failed',
  changes: { created: 1, updated: 0, deleted: 0, objects: [] },
  images: [],
};
const reopen = (record) => unpack(pack({ ...NO_RECORD, ...record }).pieces, StoredRecordSchema);

test('fields that a later version added, and all of a stored manifest, are written back', () => {
  const manifest = {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'db', labels: { a: 'b' } },
    data: { constructor: 'YQ==' },
  };
  const record = {
    added: 1,
    members: [{ ...member, added: 2, foundIn: 1, isShared: true, asFound: manifest }],
    revisions: [{ ...revision, added: 3, content: { id: 'a', parts: 1, digest: 'b', added: 4 } }],
  };
  expect(toStoredRecord(fromStoredRecord(reopen(record)))).toEqual({ ...NO_RECORD, ...record });
});

test.for([
  [{ members: [{ name: 'hunter2' }] }, 'members[0].apiVersion is missing'],
  [{ members: [member, 'hunter2'] }, 'members[1] must be a map'],
  [{ members: [{ ...member, standing: 'hunter2' }] }, 'members[0].standing must be "dropped" or "idle"'],
  [{ members: [{ ...member, isOnTrial: 'hunter2' }] }, 'members[0].isOnTrial must be true or false'],
  [
    { revisions: [{ ...revision, content: { id: '', digest: '', parts: 1e9 } }] },
    'revisions[0].content.parts must be 1000 or less',
  ],
])('%j is damaged, and the error names the field but not its value', ([record, message]) => {
  expect(() => reopen(record)).toThrow(expect.objectContaining({ message }));
});
