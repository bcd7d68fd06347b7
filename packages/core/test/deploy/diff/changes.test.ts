import { applyPatch } from 'diff';
import fc from 'fast-check';
import yaml from 'js-yaml';
import { expect, test } from 'vitest';
import { fieldChanges } from '../../../src/deploy/diff/field-changes.js';
import { unifiedDiff } from '../../../src/deploy/diff/unified.js';
import { sameJson } from '../../../src/model/json.js';

const [a, b] = [{ name: 'a' }, { name: 'b' }];

test.each([
  [{ m: { 'x.io/y': 1 } }, {}, ['m["x.io/y"]']],
  [{ l: [a, b] }, { l: [{ ...b, v: 1 }] }, ['l[name=a]', 'l[name=b].v']],
  [{ l: [a, b] }, { l: [b, a] }, ['l']],
  [{ l: [a, a] }, { l: [a] }, ['l']],
  [{ l: ['x'] }, { l: ['y'] }, ['l']],
  [{}, { constructor: 'x', empty: {} }, ['constructor', 'empty']],
])('from %j to %j, %j change', (before, after, paths) => {
  expect(fieldChanges(before, after).map(({ path }) => path)).toEqual(paths);
});

const { map: maps } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(1, '1', 'a', 'a\nb', false),
    tie('map'),
    fc.array(tie('value'), { maxLength: 3 }),
  ),
  map: fc.dictionary(fc.constantFrom('name', 'x', 'y'), tie('value'), { noNullPrototype: true }),
}));

test('there are changes exactly when two objects differ', () => {
  const property = fc.property(
    maps,
    maps,
    (before, after) => (fieldChanges(before, after).length === 0) === sameJson(before, after),
  );
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('the unified diff is a patch that turns one into the other', () => {
  const property = fc.property(maps, maps, (old, next) => {
    const [before, after] = [
      { kind: 'K', ...old },
      { kind: 'K', ...next },
    ];
    const text = yaml.dump(before, { sortKeys: true, noArrayIndent: true, noRefs: true });
    expect(yaml.load(applyPatch(text, `${unifiedDiff(before, after)}\n`))).toEqual(after);
  });
  fc.assert(property, { seed: 1 });
});

test('a large integer is shown exactly', () => {
  expect(unifiedDiff({ n: 1 }, { n: 9007199254740993n })).toMatch(/: 9007199254740993$/);
});
