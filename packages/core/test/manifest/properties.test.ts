import fc from 'fast-check';
import { dump } from 'js-yaml';
import { expect, test } from 'vitest';
import { lineOf } from '../../src/manifest/locate.js';
import { InputError } from '../../src/model/errors.js';
import { stringifyJson } from '../../src/model/json.js';
import { configMap, configMapObject, parse } from './support.js';

const SETTINGS = { seed: 20_240_611, numRuns: 300 };

const tricky = fc.constantFrom(
  '---',
  '\n',
  '"',
  '\\',
  '{',
  ']',
  ': ',
  ' #',
  '<<',
  'on',
  '0644',
  '__proto__',
  'é',
  '😀',
);
const text = fc.oneof(
  fc.string(),
  fc.array(tricky).map((parts) => parts.join('')),
);
const { value } = fc.letrec<{ value: unknown }>((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.oneof(text, fc.integer(), fc.boolean(), fc.constant(null)),
    fc.array(tie('value'), { maxLength: 4 }),
    fc.dictionary(
      text.map((key) => `k${key}`),
      tie('value'),
      { maxKeys: 4, noNullPrototype: true },
    ),
  ),
}));
const objects = fc
  .array(value, { minLength: 1, maxLength: 4 })
  .map((values) => values.map((v, i) => ({ ...configMapObject(`object-${i}`), v })));

const toYaml = (each: unknown, flowLevel = -1): string => dump(each, { forceQuotes: true, flowLevel });
const layout = fc.constantFrom<(items: readonly object[]) => string>(
  (items) => items.map((each) => toYaml(each)).join('---\n'),
  (items) => items.map((each) => `--- # c\n\n${toYaml(each, 1)}`).join(''),
  (items) => toYaml({ kind: 'List', items }),
  (items) => items.map((each) => JSON.stringify(each, null, 2)).join('\n'),
  (items) => JSON.stringify({ items, kind: 'List' }, null, '\t'),
);
const encoding = fc.constantFrom<(written: string) => Uint8Array>(
  (written) => Buffer.from(written),
  (written) => Buffer.from(`\uFEFF${written.replaceAll('\n', '\r\n')}`),
  (written) => Buffer.from(`\uFEFF${written}`, 'utf16le'),
  (written) => Buffer.from(`\uFEFF${written}`, 'utf16le').swap16(),
);

test('objects and their lines survive any layout and encoding', () => {
  const property = fc.property(objects, layout, encoding, (items, write, encode) => {
    const lines = write(items).split('\n');
    const { manifests, warnings } = parse(encode(write(items)));
    expect(manifests.map(({ object }) => object)).toEqual(items);
    expect(warnings).toEqual([]);
    for (const manifest of manifests) {
      expect(lines[(manifest.place?.line ?? 0) - 1]).toMatch(/apiVersion|^\s*\{$/);
      expect(lines[(lineOf(manifest, ['metadata', 'name']) ?? 0) - 1]).toContain(manifest.object.metadata.name);
    }
  });
  fc.assert(property, SETTINGS);
});

test('integers keep every digit', () => {
  const property = fc.property(fc.bigInt({ min: -(2n ** 80n), max: 2n ** 80n }), fc.nat(80), (large, shift) => {
    const v = large >> BigInt(shift);
    for (const written of [`${configMap()}v: ${v}`, stringifyJson({ ...configMapObject(), v })]) {
      expect(parse(written).manifests[0]?.object.v).toBe(Number.isSafeInteger(Number(v)) ? Number(v) : v);
    }
  });
  fc.assert(property, SETTINGS);
});

test('damaged input is read, or refused with a line in the file and none of its values', () => {
  const secret = { ...configMapObject(), stringData: { password: 'hunter2', list: ['hunter2'] } };
  const symbol = fc.constantFrom(...'*&!%@|>"\'\\{}[],:?#-\t\n \0', '---', '...', '<<: ', '\n  ', '');
  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(2), symbol), { minLength: 1, maxLength: 4 });
  const property = fc.property(layout, edits, fc.boolean(), (write, changes, lenient) => {
    const damaged = changes.reduce(
      (before, [offset, cut, insert]) => {
        const at = offset % before.length;
        return before.slice(0, at) + insert + before.slice(at + cut);
      },
      write([secret, secret]),
    );
    try {
      expect(parse(damaged, 'f', { lenient }).warnings.join()).not.toContain('hunter2');
    } catch (error) {
      if (lenient || !(error instanceof InputError)) throw error;
      expect(error.message).not.toContain('hunter2');
      expect(error.place?.line).toBeLessThanOrEqual(damaged.split('\n').length);
    }
  });
  fc.assert(property, { ...SETTINGS, numRuns: 5000 });
});
