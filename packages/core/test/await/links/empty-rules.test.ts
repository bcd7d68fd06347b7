import { expect, test } from 'vitest';
import { emptyRulesOf } from '../../../src/await/links/backends.js';
import { cutOffOf } from '../../../src/await/links/cut-off.js';
import { object } from '../../support/objects.js';

test.for([
  ['no backend', {}, true],
  ['only a backend of weight 0', { backendRefs: [{ name: 'web', weight: 0 }] }, true],
  ['a canary of weight 0', { backendRefs: [{ name: 'web' }, { name: 'canary', weight: 0 }] }, false],
  ['a backend of another kind', { backendRefs: [{ kind: 'Bucket', name: 'files' }] }, false],
  ['a redirect', { filters: [{ type: 'RequestRedirect' }] }, false],
])('whether a rule with %s is cut off', ([, rule, expected]) => {
  const route = object('gateway.networking.k8s.io/v1', 'HTTPRoute', 'shop', { spec: { rules: [rule] } });
  expect(emptyRulesOf(route).length > 0).toBe(expected);
  expect(cutOffOf(route, { parts: ['rule 1'], leaving: [], after: [] }, {}) !== 'reached').toBe(expected);
});
