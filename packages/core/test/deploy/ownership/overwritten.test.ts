import { expect, test } from 'vitest';
import { earliestApplyTime, overwrittenField } from '../../../src/deploy/ownership/overwritten.js';
import { entry, thing } from './support.js';

const ours = (time, ...paths) => ({ ...entry('us/Apply', ...paths), time });
const written = thing({ data: { a: '1', b: '1' } }, [ours('t1', 'data.a', 'data.b')]);
const later = (body, ...entries) => thing({ ...body, metadata: { resourceVersion: '8' } }, entries);

test.for([
  [
    'changed a value, within the same second',
    later({ data: { a: '2', b: '1' } }, ours('t1', 'data.a', 'data.b')),
    'data.a',
  ],
  ['added a field', later({ data: { a: '1', b: '1', c: '1' } }, ours('t2', 'data.a', 'data.b', 'data.c')), 'data.c'],
  ['removed one', later({ data: { a: '1' } }, ours('t2', 'data.a')), 'data.b'],
  ['removed all', later({}), 'data.a'],
  [
    'created it again',
    thing({ data: { a: '1' }, metadata: { uid: 'new', resourceVersion: '9' } }, [ours('t1', 'data.a')]),
    'data.b',
  ],
  ['applied the same', later({ data: { a: '1', b: '1' } }, ours('t2', 'data.a', 'data.b')), undefined],
  ['only gave a field up', later({ data: { a: '1', b: '1' } }, ours('t2', 'data.a')), undefined],
])('another run that %s', ([, live, field]) => expect(overwrittenField(written, live, 'us')).toBe(field));

test.for([
  ['changed a value', later({ data: { a: '2', b: '1' } }, ours('t1', 'data.b'), entry('them/Update', 'data.a'))],
  [
    'added a field',
    later({ data: { a: '1', b: '1', c: '1' } }, ours('t1', 'data.a', 'data.b'), entry('them/Apply', 'data.c')),
  ],
  ['removed one', later({ data: { a: '1' } }, ours('t1', 'data.a'))],
  ['took one and removed the rest', later({ data: { a: '2' } }, entry('them/Update', 'data.a'))],
])('another writer that %s is followed', ([, live]) => expect(overwrittenField(written, live, 'us')).toBeUndefined());

test("another writer's field in an item of ours is followed", () => {
  const item = (more) => ({ spec: { containers: [{ name: 'app', ...more }] } });
  const entries = [ours('t1', 'spec.containers.[app]')];
  const live = later(item({ image: 'b' }), ...entries, entry('them/Update', 'spec.containers.[app].image'));
  expect(overwrittenField(thing(item({}), entries), live, 'us')).toBeUndefined();
});

test.for([
  ['another run', 't2', 'env'],
  ['another writer', 't1', undefined],
])('a list that %s reorders', ([, time, field]) => {
  const env = (...names) => ({ env: names.map((name) => ({ name })) });
  const paths = ['env.[A].name', 'env.[B].name', 'env.[A]', 'env.[B]'];
  const live = later(env('B', 'A'), ours(time, ...paths));
  expect(overwrittenField(thing(env('A', 'B'), [ours('t1', ...paths)]), live, 'us')).toBe(field);
});

test.for([
  ['a removal in the same second waits for the next', { a: '1' }, 300, 1000],
  ['a later one does not', { a: '1' }, 1300, 1300],
  ['nor does a change that shows by itself', { a: '2' }, 300, 300],
])('%s', ([, data, now, expected]) => {
  const time = new Date(0).toISOString();
  const live = thing({ data: { a: '1', b: '1' } }, [ours(time, 'data.a', 'data.b')]);
  expect(earliestApplyTime(live, thing({ data }, [ours(time, 'data.a')]), 'us', now)).toBe(expected);
});
