import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { CAUSE_TITLES } from '../../src/model/reasons.js';

test('docs/reasons.md gives every cause code a severity, a meaning and a remedy', () => {
  const page = readFileSync(new URL('../../../../docs/reasons.md', import.meta.url), 'utf8');
  const rows = page.matchAll(/^\| `(\w+)` +\| (?:fatal|stuck|slow)[^|]* \| [^|]+ \| [^|]+ \|$/gm);
  expect(Array.from(rows, ([, code]) => code).sort()).toEqual(Object.keys(CAUSE_TITLES).sort());
});
