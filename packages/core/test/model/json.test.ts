import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseJson, reusingEqualParts, sameJson, stringifyJson } from '../../src/model/json.js';

const LARGE = 9007199254740993n;

test('no string or key is taken for a large integer, however much it looks like one on its way', () => {
  const text = fc.string({ unit: fc.constantFrom('\0', '\0', `${LARGE}`, '"', '\\', '\\u0000', ':', ',', ' ') });
  // Node 24's own JSON.parse takes a key for an earlier one that is spelt like the start of its escaped form
  // (nodejs/node#63785). Only a key with a backslash can be that, so these few have a letter that no other key has.
  const key = fc.oneof(
    text.filter((each) => !each.includes('\\')),
    fc.constantFrom('a\\', '\0b\\', '\\u0000c', 'd\\"\0'),
  );
  const map = fc.dictionary(key, fc.oneof(text, fc.array(text), fc.constantFrom(LARGE, -LARGE)));
  fc.assert(
    fc.property(map, fc.constantFrom(undefined, 2), (value, indent) => {
      const json = stringifyJson([value, LARGE], indent);
      expect(json).toMatch(/[,\s]9007199254740993\s*\]$/);
      expect(parseJson(json)).toEqual([value, LARGE]);
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test('a value that shares parts with another is the same value', () => {
  fc.assert(
    fc.property(fc.jsonValue(), fc.jsonValue(), fc.jsonValue(), (common, a, b) => {
      const other = { common: [structuredClone(common)], own: b };
      const shared = reusingEqualParts({ common: [common], own: a }, other);
      expect(sameJson(shared, { common: [common], own: a })).toBe(true);
      expect(shared.common).toBe(other.common);
    }),
    { seed: 1 },
  );
});
