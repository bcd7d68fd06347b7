import { expect, test } from 'vitest';
import { FirstContact } from '../../src/cluster/api/first-contact.js';
import { silence } from '../../src/cluster/transport/fault.js';

const LIMIT_MS = 12_000;

test('a request that is abandoned before it is sent takes no time from the first one that is', () => {
  const contact = new FirstContact('https://cluster', LIMIT_MS);
  const reason = new Error('abandoned');
  expect(contact.explain(reason, 500)).toBe(reason);
  expect(contact.begin(3000)).toBe(LIMIT_MS);
});

test('attempts that get no answer share the limit', () => {
  const contact = new FirstContact('https://cluster', LIMIT_MS);
  contact.begin(0);
  contact.explain(silence(4000), 4000);
  expect(contact.begin(5000)).toBe(7000);
});
