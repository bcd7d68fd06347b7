import { expect, test } from 'vitest';
import { cleanManifest } from '../../../src/deploy/ownership/desired.js';
import { treeOf } from '../../../src/deploy/ownership/field-set.js';
import { isAnnotationStale } from '../../../src/deploy/ownership/last-applied.js';
import { mergeManifest } from '../../../src/deploy/ownership/merge.js';
import { fields, LAST, thing } from './support.js';

test.each([
  ['nulls go', { data: { a: '1', b: null } }, { data: { a: '1' } }],
  ['an export loses its bookkeeping', { metadata: { uid: 'u', annotations: { [LAST]: '{}' } }, status: { a: 1 } }, {}],
  ['status stays where it is no subresource', { status: { a: 1 } }, { status: { a: 1 } }],
  [
    'stringData becomes data, and wins',
    { kind: 'Secret', data: { a: 'eA==', b: 'eA==' }, stringData: { a: 'é' } },
    { kind: 'Secret', data: { a: 'w6k=', b: 'eA==' } },
  ],
])('in what is applied, %s', (_, body, expected) => {
  expect(cleanManifest(thing(body), false)).toEqual({
    apiVersion: 'v1',
    kind: 'Thing',
    metadata: { name: 'x' },
    ...expected,
  });
});

test('a number in stringData is refused without being shown', () => {
  expect(() => cleanManifest(thing({ kind: 'Secret', stringData: { pin: 1234 } }), false)).toThrow(
    /^stringData.pin must be a string: put its value in quotes$/,
  );
});

test.each([
  [{ cpu: '1000m', memory: '1024Mi' }, { cpu: '1', memory: '1Gi' }, false],
  [{ paused: false }, { added: 1 }, false],
  [{ env: [{ name: 'A' }] }, { env: [{ name: 'B' }, { name: 'A' }] }, false],
  [{ image: 'a' }, { image: 'b' }, true],
  [{ args: ['a'] }, { args: ['a', 'b'] }, true],
])('an annotation with %j over %j is stale: %s', (written, spec, expected) => {
  expect(isAnnotationStale(thing({ spec }, [], { spec: written }))).toBe(expected);
});

test.each([
  ['ABC', 'CA', 'BCA'],
  ['AXB', 'AB', 'AXB'],
  ['AX', 'AN', 'AXN'],
])('the list %s merged with %s is %s', (live, wanted, expected) => {
  const list = (names) => [...names].map((name) => ({ name }));
  expect(mergeManifest(list(live), list(wanted), treeOf(fields('[A]')))).toEqual(list(expected));
});
