import { expect, test } from 'vitest';
import { isWaived, parseWaiver, waiverFlag } from '../../src/model/waivers.js';
import { object } from '../support/objects.js';

const web = (annotations = {}) => object('apps/v1', 'Deployment', 'web', { metadata: { annotations } });

test.for([
  ['MissingSecret', true],
  ['MissingSecret:deployment/web', true],
  ['MissingSecret:Deployment.apps/web', true],
  ['MissingSecret:deployments/web', true],
  ['MissingKey', false],
  ['MissingSecret:deployment/api', false],
  ['MissingSecret:statefulset/web', false],
])('%s waives a missing Secret of deployment/web: %s', ([waiver, expected]) => {
  expect(isWaived('MissingSecret', web(), [waiver])).toBe(expected);
});

test.for([
  ['MissingSecret', true],
  ['MissingKey, MissingSecret', true],
  ['MissingSecrets', false],
  ['', false],
])('the annotation %j waives it: %s', ([text, expected]) => {
  expect(isWaived('MissingSecret', web({ 'rollout-await/waive': text }))).toBe(expected);
});

test.for(['', 'MissingSecret:web', 'MissingSecret:/web', 'NoSuchReason'])('%j is refused', (text) => {
  expect(() => parseWaiver(text)).toThrow(expect.objectContaining({ reason: 'InvalidInput' }));
});

test.for([web(), object('example.com/v1', 'Service', 'a.b'), object('v1', 'Service', 'web')])(
  'the flag that a refusal prints waives its finding (%#)',
  (each) => {
    const flag = waiverFlag('PortNotFound', { ...each, ...each.metadata });
    expect(isWaived('PortNotFound', each, [flag.slice('--waive='.length)])).toBe(true);
  },
);
