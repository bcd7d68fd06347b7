import { applyPatch } from 'diff';
import { expect, test } from 'vitest';
import { unifiedDiff, unifiedDiffsOfRun } from '../../../src/deploy/diff/unified.js';
import { yamlLinesOf } from '../../../src/deploy/diff/yaml-lines.js';

const textOf = (content) => `${yamlLinesOf(content).join('\n')}\n`;
const lines = (amount, lineAt) => `${Array.from({ length: amount }, (_, index) => lineAt(index)).join('\n')}\n`;
const changedIn = (hunks) => hunks.split('\n').filter((line) => /^[-+]/.test(line));

test('the header of a hunk names the keys that enclose it', () => {
  const [before, after] = ['old', 'new'].map((z) => ({ spec: { $$map: { a: 1, b: 2, c: 3, d: 4, z } } }));
  expect(unifiedDiff(before, after).split('\n')[0]).toBe('@@ -4,4 +4,4 @@ spec.$$map');
});

test('an object that is too costly to compare is replaced whole, with a note that says so', () => {
  const before = { data: { big: lines(30_000, (index) => `line ${index}`), z: 'old' } };
  const after = { data: { big: lines(30_000, (index) => `line ${30_000 - index}`), z: 'new' } };
  const diff = unifiedDiff(before, after).split('\n');
  expect(diff.pop()).toMatch(/^\\ Too many lines differ/);
  expect(applyPatch(textOf(before), `${diff.join('\n')}\n`) === textOf(after)).toBe(true);
});

test.each([
  ['between unique lines', (index) => (index % 2 === 0 ? `flag${index}:` : `on: ${index % 4 === 1}`)],
  ['with no unique line', (index) => `on: ${index % 4 === 1}`],
])('thousands of changes to lines that repeat are shown as such: %s', (_, lineAt) => {
  const before = { big: lines(30_000, lineAt) };
  const after = { big: lines(30_000, (index) => (index % 12 === 3 ? 'on: true' : lineAt(index))) };
  const diff = unifiedDiff(before, after);
  expect(changedIn(diff)).toHaveLength(2 * 2500);
  expect(applyPatch(textOf(before), `${diff}\n`) === textOf(after)).toBe(true);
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
