import { expect, test } from 'vitest';
import { unreachableWebhookIn, webhookBackendsOf } from '../../../src/deploy/survey/own-webhooks.js';
import { keyOf, refOf } from '../../../src/model/object.js';

const REFUSAL =
  'Internal error occurred: failed calling webhook "guard.example.com": failed to call webhook: Post "https://hook.ops.svc:443/?timeout=1s": service "hook" not found';
const object = (kind, namespace, name, rest) => ({ apiVersion: 'v1', kind, metadata: { namespace, name }, ...rest });
const workload = (namespace, labels) =>
  object('Deployment', namespace, 'x', { spec: { template: { metadata: { labels }, spec: { containers: [] } } } });
const configuration = (name) => object('ValidatingWebhookConfiguration', undefined, 'x', { webhooks: [{ name }] });

test.for([
  ['its Service', true, object('Service', 'ops', 'hook')],
  ['a namesake of its Service', false, object('Service', 'shop', 'hook')],
  ['a workload that the Service selects', true, workload('ops', { app: 'hook', tier: 'a' })],
  ['one with other labels', false, workload('ops', { app: 'web' })],
  ['one in another namespace', false, workload('shop', { app: 'hook' })],
  ['its configuration', true, configuration('guard.example.com')],
  ['a configuration that drops it', true, configuration('new.example.com'), configuration('guard.example.com')],
  ['another configuration', false, configuration('new.example.com')],
])('whether %s may fix an unreachable webhook: %s', ([, isBackend, desired, live]) => {
  expect(webhookBackendsOf(unreachableWebhookIn(REFUSAL), { app: 'hook' }, [{ desired, live }])).toEqual(
    isBackend ? [keyOf(refOf(desired))] : [],
  );
});

test('a Service without a selector selects nothing', () => {
  expect(webhookBackendsOf(unreachableWebhookIn(REFUSAL), undefined, [{ desired: workload('ops', {}) }])).toEqual([]);
});

test('a webhook that answers with a refusal is not unreachable', () => {
  expect(unreachableWebhookIn('admission webhook "guard.example.com" denied the request: no')).toBeUndefined();
});
