import { applyPatch, structuredPatch } from 'diff';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { unifiedDiff, unifiedDiffsOfRun } from '../../../src/deploy/diff/unified.js';
import { yamlLinesOf } from '../../../src/deploy/diff/yaml-lines.js';

const textOf = (content) => `${yamlLinesOf(content).join('\n')}\n`;
const lines = (amount, lineAt) => `${Array.from({ length: amount }, (_, index) => lineAt(index)).join('\n')}\n`;
const changedIn = (hunks) => hunks.split('\n').filter((line) => /^[-+]/.test(line));

test('a small diff has the hunks that the library would give', () => {
  const content = fc
    .array(fc.constantFrom('a', 'b', 'c', 'd'), { maxLength: 60, size: 'max' })
    .map((list) => ({ list }));
  const property = fc.property(content, content, (before, after) => {
    const { hunks } = structuredPatch('', '', textOf(before), textOf(after), '', '', { context: 1 });
    const expected = hunks.flatMap((each) => [
      `@@ -${each.oldStart},${each.oldLines} +${each.newStart},${each.newLines} @@`,
      ...each.lines,
    ]);
    expect(unifiedDiff(before, after, 1).replace(/ @@ .*/g, ' @@')).toBe(expected.join('\n'));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('a value that is too costly to compare is replaced whole, and its neighbours are not', () => {
  const around = { a: 'same', m: lines(20, (index) => `line ${index}`) };
  const before = { data: { ...around, big: lines(30_000, (index) => 'ab'[index % 2]), z: 'old' } };
  const after = { data: { ...around, big: lines(30_000, (index) => 'aab'[index % 3]), z: 'new' } };
  const hunks = unifiedDiff(before, after);
  expect(applyPatch(textOf(before), `${hunks}\n`) === textOf(after)).toBe(true);
  expect(changedIn(hunks).filter((line) => !/^. +[ab]$/.test(line))).toEqual(['-  z: old', '+  z: new']);
});

test('a few changes among 400,000 repeated lines are shown as such', () => {
  const [before, after] = ['a', 'x'].map((mark) => ({
    big: lines(400_000, (index) => (index % 150_000 === 9 ? mark : 'a')),
  }));
  expect(changedIn(unifiedDiff(before, after))).toHaveLength(6);
});

test('thousands of changed values keep their unchanged neighbours out of the diff', () => {
  const [before, after] = ['old', 'new'].map((value) => ({
    env: Array.from({ length: 4000 }, (_, index) => ({ name: `E${index}`, value })),
  }));
  expect(changedIn(unifiedDiff(before, after))).toHaveLength(8000);
});

test('the hunks of a run are limited together, yet a small change after the limit is shown', () => {
  const diff = unifiedDiffsOfRun();
  const big = { big: lines(3000, () => 'x'.repeat(1000)) };
  const endings = Array.from({ length: 12 }, () => diff({}, big).split('\n').at(-1));
  expect(endings[0]).toMatch(/^\+ +x+$/);
  expect(endings[11]).toMatch(/^\\ \d+ more lines did not fit/);
  expect(diff({ a: 1 }, { a: 2 })).toBe('@@ -1,1 +1,1 @@\n-a: 1\n+a: 2');
});

test.each([
  ['one long line', { a: 'x'.repeat(5e6) }],
  ['many lines', { a: '\n'.repeat(1.1e6) }],
  ['lines far indented', Array.from({ length: 100 }).reduce((a) => ({ a }), 'x\n'.repeat(1e5))],
])('an object that is too large gets a note: %s', (_, content) => {
  expect(unifiedDiff({}, content)).toMatch(/^\\ The object is too large to show/);
});
