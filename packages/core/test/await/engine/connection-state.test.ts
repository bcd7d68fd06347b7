import { expect, test } from 'vitest';
import { ConnectionState } from '../../../src/await/engine/connection-state.js';

const NOON = Date.parse('2030-01-01T12:00:00Z');

test('an outage that took a while to notice counts from its start', () => {
  const connection = new ConnectionState();
  connection.markLost(30_000, NOON, 10_000);
  expect([connection.activeMs(45_000), connection.lostSince]).toEqual([20_000, '2030-01-01T11:59:50Z']);
  expect([connection.markRestored(50_000), connection.activeMs(51_000)]).toEqual([30_000, 21_000]);
});

test('two outages never overlap', () => {
  const connection = new ConnectionState();
  connection.markLost(1000, NOON);
  connection.markRestored(9000);
  connection.markLost(12_000, NOON, 10_000);
  expect([connection.markRestored(13_000), connection.activeMs(13_000)]).toEqual([4000, 1000]);
});
