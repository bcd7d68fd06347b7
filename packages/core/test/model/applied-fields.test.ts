import { expect, test } from 'vitest';
import { firstDifferingField, withStoredValues } from '../../src/model/applied-fields.js';

test.for([
  ['an empty map', { annotations: {} }, { annotations: { restartedAt: 'now' } }, undefined],
  ['an empty list', { env: [] }, { env: [{ name: 'A' }] }, undefined],
  ['a false value', { hostNetwork: false }, { hostNetwork: true }, '.hostNetwork'],
])('%s that the server dropped, and that someone fills', ([, applied, live, departure]) => {
  expect(firstDifferingField(withStoredValues(applied, {}), live, '')).toBe(departure);
});
