import { expect, test } from 'vitest';
import { compileCel, loadCel } from '../../src/await/rules/cel.js';
import { headOf, oneLine, tailOf } from '../../src/model/text.js';

test('a cut leaves out the character that it would halve', () => {
  const text = 'a😀b';
  expect([0, 1, 2, 3, 4].map((at) => `${headOf(text, at)}|${tailOf(text, at)}`)).toEqual([
    '|a😀b',
    'a|😀b',
    'a|b',
    'a😀|b',
    'a😀b|',
  ]);
  expect(oneLine('😀'.repeat(9), 8)).toBe('😀😀...');
});

test('a CEL error quotes the whole emoji that it stopped at', async () => {
  await loadCel();
  expect(() => compileCel('"😁" == 😀')).toThrow(/Unexpected character: 😀$/);
});
