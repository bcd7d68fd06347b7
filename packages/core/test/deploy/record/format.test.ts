import { expect, test } from 'vitest';
import { recordFrom, storedFormOf } from '../../../src/deploy/record/format.js';
import { afterSuccess } from '../../../src/deploy/record/member.js';
import { NO_RECORD } from '../../../src/deploy/record/record.js';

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
  expect(recordFrom(stored).members).toEqual([{ name: 'a', ownership }]);
  expect(storedFormOf(recordFrom(stored))).toEqual(stored);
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
