import { expect, test } from 'vitest';
import { Contact } from '../../../src/await/engine/contact.js';

const NOON = Date.parse('2030-01-01T12:00:00Z');

test('an outage that took a while to notice counts from its start', () => {
  const contact = new Contact();
  contact.lose(30_000, NOON, 10_000);
  expect([contact.activeMs(45_000), contact.lostSince]).toEqual([20_000, '2030-01-01T11:59:50Z']);
  expect([contact.regain(50_000), contact.activeMs(51_000)]).toEqual([30_000, 21_000]);
});

test('two outages never overlap', () => {
  const contact = new Contact();
  contact.lose(1000, NOON);
  contact.regain(9000);
  contact.lose(12_000, NOON, 10_000);
  expect([contact.regain(13_000), contact.activeMs(13_000)]).toEqual([4000, 1000]);
});
