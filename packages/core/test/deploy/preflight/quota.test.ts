import fc from 'fast-check';
import { expect, test } from 'vitest';
import { withDefaults } from '../../../src/deploy/preflight/limit-ranges.js';
import { quotaFaults, quotaRefusalIn } from '../../../src/deploy/preflight/quota.js';
import { podResourceTotal } from '../../../src/model/amounts.js';
import { asking, podOf, starting, workload } from './support.js';

function faultOf(
  quota,
  pod,
  { replicas = 1, old = [], others = [], ended = [], requested, strategy, beside = [] } = {},
) {
  const own = starting(
    workload(pod, { replicas, strategy }),
    old.length > 0 ? workload(podOf({ image: 'old' })) : undefined,
  );
  const users = [{ workload: own, spec: pod, replicas, old, requested, isComplete: true }, ...beside];
  return quotaFaults({ metadata: { name: 'team' }, spec: quota }, users, { running: others, ended }).get(own)?.message;
}

const CPU = { hard: { 'requests.cpu': '300m' } };
const [ONE, THREE] = [asking('100m'), Array(3).fill(asking('100m'))];

test.for([
  ['an exact fit', CPU, ONE, { replicas: 3 }, undefined],
  ['one too many', CPU, ONE, { replicas: 4 }, 'would need 400m'],
  ['other pods', CPU, ONE, { others: THREE }, 'would need 400m'],
  ['pods that end', CPU, ONE, { ended: THREE }, undefined],
  ['pods that end, under pods', { hard: { pods: '1' } }, ONE, { ended: [ONE] }, undefined],
  ['pods that end, under count/pods', { hard: { 'count/pods': '1' } }, ONE, { ended: [ONE] }, 'would need 2'],
  ["the server's figure for the pod", CPU, ONE, { requested: new Map([['requests.cpu', 0.4]]) }, 'would need 400m'],
  ["the server's figure for another resource", CPU, ONE, { requested: new Map([['pods', 1]]) }, undefined],
  ['a workload that shrinks', CPU, ONE, { beside: [{ old: THREE, replicas: 2, spec: ONE }] }, undefined],
  ['the surge', CPU, ONE, { replicas: 3, old: THREE }, 'no room for the surge'],
  [
    'the last surge',
    { hard: { cpu: '400m' } },
    asking('200m'),
    { replicas: 2, old: [ONE, ONE] },
    'no room for the surge',
  ],
  ['Recreate', CPU, ONE, { replicas: 3, old: THREE, strategy: { type: 'Recreate' } }, undefined],
  ['no request', CPU, podOf(), {}, 'unless each container sets requests.cpu'],
  ['a count', { hard: { 'count/pods': '1' } }, podOf(), { replicas: 2 }, 'would need 2'],
  ['another scope', { ...CPU, scopes: ['Terminating'] }, ONE, { replicas: 4 }, undefined],
  ['its scope', { ...CPU, scopes: ['NotBestEffort'] }, ONE, { replicas: 4 }, 'would need 400m'],
  ['an unknown scope', { ...CPU, scopes: ['Future'] }, ONE, { replicas: 4 }, undefined],
  ['what is not about pods', { hard: { secrets: '0', 'requests.storage': '0' } }, ONE, {}, undefined],
])('a quota and %s', ([, quota, pod, options, fault]) => {
  expect(faultOf(quota, pod, options)).toEqual(fault && expect.stringContaining(fault));
});

test.for([
  [
    'exceeded quota: team, requested: pods=1,requests.memory=1Ki, used: pods=1,requests.memory=0, limited: pods=1,requests.memory=1',
    { pods: 1, 'requests.memory': 1024 },
  ],
  ['failed quota: team: must specify requests.cpu for: app', undefined],
])('what the server charged, in "%s"', ([message, amounts]) => {
  expect(quotaRefusalIn(message).requested).toEqual(amounts && new Map(Object.entries(amounts)));
});

test('new replicas are refused exactly when their thousandths exceed the quota', () => {
  const sizes = fc.tuple(
    fc.integer({ min: 1, max: 4000 }),
    fc.integer({ min: 1, max: 50 }),
    fc.integer({ min: -1, max: 1 }),
  );
  const holds = ([each, replicas, spare]) =>
    (faultOf({ hard: { cpu: `${each * replicas + spare}m` } }, asking(`${each}m`), { replicas }) !== undefined) ===
    spare < 0;
  fc.assert(fc.property(sizes, holds), { seed: 1 });
});

const init = (cpu, restartPolicy) => ({ resources: { requests: { cpu } }, restartPolicy });

test.for([
  [{ initContainers: [init('3')] }, 3],
  [{ initContainers: [init('2', 'Always')] }, 3],
  [{ initContainers: [init('2', 'Always'), init('3')] }, 5],
  [{ overhead: { cpu: '1' } }, 2],
  [{ resources: { requests: { cpu: '4' } } }, 4],
])('what a pod of one core counts for, with %j', ([more, amount]) => {
  expect(podResourceTotal(asking('1', more), 'requests', 'cpu')).toBe(amount);
});

test.for([
  [{}, 1],
  [{ limits: { cpu: '3' } }, 3],
  [{ requests: { cpu: '2' } }, 2],
])("a LimitRange's default request, for %j", ([resources, amount]) => {
  const range = {
    metadata: {},
    spec: { limits: [{ type: 'Container', default: { cpu: '4' }, defaultRequest: { cpu: '1' } }] },
  };
  expect(podResourceTotal(withDefaults(podOf({ resources }), [range]), 'requests', 'cpu')).toBe(amount);
});
