import { expect, test } from 'vitest';
import { requirementsOf } from '../../../src/await/links/requirements.js';
import { readsAtStartUp } from '../../../src/deploy/plan/startup-reads.js';
import { stopsServingPods } from '../../../src/deploy/preflight/starting-workload.js';
import { nameWithoutHash } from '../../../src/model/references.js';
import { podOf, starting, workload } from './support.js';

const NEXT = podOf({ image: 'web:2' });

test.for([
  ['a new workload', undefined, workload(), false],
  ['a new template', workload(), workload(NEXT), true],
  ['more replicas', workload(), workload(podOf(), { replicas: 2 }), false],
  ['a resumption', { ...workload(podOf(), { paused: true }), status: { updatedReplicas: 1 } }, workload(), false],
  ['a resumption with a change that waits', workload(podOf(), { paused: true }), workload(), true],
  ['no change', workload(), workload(), undefined],
  ['fewer replicas', workload(podOf(), { replicas: 2 }), workload(), undefined],
  ['a paused change', workload(), workload(NEXT, { paused: true }), undefined],
  ['no replicas', undefined, workload(NEXT, { replicas: 0 }), undefined],
  [
    'a partition over all',
    workload(),
    workload(NEXT, { updateStrategy: { rollingUpdate: { partition: 1 } } }, 'StatefulSet'),
    undefined,
  ],
  ['OnDelete', workload(), workload(NEXT, { updateStrategy: { type: 'OnDelete' } }, 'StatefulSet'), undefined],
])('%s: whether pods start, and replace others', ([, live, after, rolls]) => {
  expect(starting(after, live)?.rolls).toBe(rolls);
});

test.for([
  ['RollingUpdate', 'stops a pod before it replaces it'],
  ['Recreate', 'its strategy is Recreate'],
])('why a StatefulSet under %s stops pods that serve', ([type, why]) => {
  const live = { ...workload(podOf(), {}, 'StatefulSet'), status: { readyReplicas: 1 } };
  expect(stopsServingPods(starting(workload(NEXT, { updateStrategy: { type } }, 'StatefulSet'), live))).toContain(why);
});

const mounting = (volume, mount = {}) =>
  podOf({ volumeMounts: [{ name: 'v', ...mount }] }, { volumes: [{ name: 'v', ...volume }] });

test.for([
  [podOf({ envFrom: [{ secretRef: { name: 'a' } }, { configMapRef: { name: 'b', optional: true } }] }), ['Secret a']],
  [
    podOf({}, { initContainers: [{ name: 'i', env: [{ valueFrom: { configMapKeyRef: { name: 'a', key: 'k' } } }] }] }),
    ['ConfigMap a k'],
  ],
  [mounting({ secret: { secretName: 'a', items: [{ key: 'x' }, { key: 'y' }] } }), ['Secret a x', 'Secret a y']],
  [mounting({ configMap: { name: 'kube-root-ca.crt' } }), []],
  [podOf({}, { volumes: [{ name: 'v', persistentVolumeClaim: { claimName: 'a' } }] }), ['PersistentVolumeClaim a']],
  [podOf({}, { serviceAccountName: 'default', imagePullSecrets: [{ name: 'a' }] }), []],
  [podOf({}, { volumes: [{ name: 'v', secret: { secretName: 'unmounted' } }] }), []],
  [
    mounting({ projected: { sources: [{ secret: { name: 'a' } }, { configMap: { name: 'b' } }] } }),
    ['Secret a', 'ConfigMap b'],
  ],
  [podOf({}, { resourceClaims: [{ name: 'gpu', resourceClaimTemplateName: 'a' }] }), ['ResourceClaimTemplate a']],
  [podOf({ env: 'none', envFrom: [null, 3] }, { volumes: [null, { secret: 'a' }] }), []],
])('the objects that a pod needs in order to start (%#)', ([pod, expected]) => {
  expect(
    requirementsOf(workload(pod)).flatMap(({ ref, items = [{}] }) =>
      items.map(({ key }) => [ref.kind, ref.name, key].join(' ').trim()),
    ),
  ).toEqual(expected);
});

test.for([
  [podOf({ envFrom: [{ configMapRef: { name: 'a' } }] }), true],
  [podOf({ envFrom: [{ secretRef: { name: 'a' } }] }), false],
  [podOf({ env: [{ valueFrom: { configMapKeyRef: { name: 'a', key: 'changed' } } }] }), true],
  [podOf({ env: [{ valueFrom: { configMapKeyRef: { name: 'a', key: 'same' } } }] }), false],
  [mounting({ configMap: { name: 'a' } }), false],
  [mounting({ configMap: { name: 'a' } }, { subPath: 'changed' }), true],
  [mounting({ configMap: { name: 'a', items: [{ key: 'changed', path: 'f' }] } }, { subPath: 'f' }), true],
])('whether a changed key is read only at start-up (%#)', ([pod, expected]) => {
  expect(readsAtStartUp(workload(pod), { kind: 'ConfigMap', metadata: { name: 'a' } }, ['changed'])).toBe(expected);
});

test.for([
  ['app-settings-7g9k2m4t8b', 'app-settings'],
  ['settings-bcdfghkmtt', 'settings'],
  ['settings-3f2a9c1', 'settings'],
  ['settings-production', undefined],
  ['settings-v2', undefined],
])('the stem of %s', ([name, stem]) => expect(nameWithoutHash(name)).toBe(stem));
