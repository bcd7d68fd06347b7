import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fieldChanges } from '../../src/diff/field-changes.js';
import { isSecret, maskPair, scrubber } from '../../src/diff/secrets.js';

const secret = (body) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 's' }, ...body });
const base64 = (text) => Buffer.from(text).toString('base64');

test('masking hides every value and keeps every change', () => {
  const data = fc.dictionary(fc.constantFrom('a', 'b', 'c'), fc.constantFrom('czNjcmV0MQ==', 'czNjcmV0Mg=='));
  const withCopy = (data) => secret({ data, metadata: { annotations: { copy: JSON.stringify({ data }) } } });
  const property = fc.property(data.map(withCopy), data.map(withCopy), (before, after) => {
    const masked = maskPair(before, after);
    const paths = (pair) => fieldChanges(...pair).map(({ path }) => path);
    expect(JSON.stringify(masked)).not.toContain('czNjcmV0');
    expect(paths(masked)).toEqual(paths([before, after]));
  });
  fc.assert(property, { seed: 1 });
});

test('a value is scrubbed plain, quoted and in base64', () => {
  const values = fc.string({ unit: 'grapheme' }).map((text) => `s3${text}cret`);
  const property = fc.property(values, fc.boolean(), (value, isEncoded) => {
    const scrub = scrubber([secret(isEncoded ? { data: { a: base64(value) } } : { stringData: { a: value } })]);
    for (const form of [value, base64(value), JSON.stringify(value).slice(1, -1)]) {
      expect(scrub(`«${form}»`)).toBe('«(hidden)»');
    }
  });
  fc.assert(property, { seed: 1 });
});

test('a short value is scrubbed only where it stands alone', () => {
  expect(scrubber([secret({ stringData: { a: 'app' } })])('cannot apply "app"')).toBe('cannot apply "(hidden)"');
});

test.each([
  ['v1', true],
  ['core/v1', true],
  ['vault.example.com/v1', false],
])('a Secret of %s is hidden: %s', (apiVersion, expected) => {
  expect(isSecret({ apiVersion, kind: 'Secret' })).toBe(expected);
});
