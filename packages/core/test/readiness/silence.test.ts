import { expect, test } from 'vitest';
import { at, NOT_FOUND, object, ownedBy, pod, podSet, rollout, workload } from '../support/objects.js';
import { brief, explained } from '../support/saved.js';
import { judged } from '../support/scripted-run.js';

const widget = (status, metadata = {}) => object('example.com/v1', 'Widget', 'it', { metadata, status });
const definition = (properties, subresources = {}) =>
  object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'widgets.example.com', {
    spec: {
      group: 'example.com',
      names: { kind: 'Widget' },
      versions: [{ name: 'v1', subresources, schema: { openAPIV3Schema: { properties } } }],
    },
  });
const CONDITIONS = definition({ status: { properties: { conditions: {} } } });
const UNVERIFIED = 'unverified NoStatus !';

test.for([
  ['a kind with no status', [widget(), definition({})], 'ready Exists'],
  ['a kind with a status subresource', [widget(), definition({}, { status: {} })], UNVERIFIED],
  ['a kind with a status of its own shape', [widget(), definition({ status: {} })], UNVERIFIED],
  ['a kind with conditions', [widget(), CONDITIONS], 'progressing NoStatus NoController'],
  ['a defaulted status', [widget({ conditions: [] }), CONDITIONS], 'progressing NoStatus NoController'],
  ['an unknown schema', [widget()], UNVERIFIED],
  ['a new object', [widget(undefined, { creationTimestamp: at(-2) })], 'progressing NoStatus'],
  ['a kind with a rule', [object('cert-manager.io/v1', 'Certificate', 'tls')], 'progressing NoStatus NoController'],
  ['a broken pod below', [widget(), pod('a', NOT_FOUND, { owner: widget() })], 'progressing NoStatus ImageNotFound'],
])('silence, with %s', async ([, objects, verdict]) => {
  expect(brief(await explained(objects))).toBe(verdict);
});

const OWNER = widget({ phase: 'Pending' });
const OWNED = { ownerReferences: ownedBy(OWNER) };
const adopt = ([first, ...rest]) => [{ ...first, metadata: { ...first.metadata, ...OWNED } }, ...rest];
const withBrokenPod = (owner) => adopt([owner, pod('a', NOT_FOUND, { owner })]);
const replicaSet = (name, age) => workload('ReplicaSet', { name, metadata: { creationTimestamp: at(-age) } });

test.for([
  ['its own pod', [pod('a', NOT_FOUND, { owner: OWNER })], true],
  ['a Deployment', adopt(rollout([NOT_FOUND])), true],
  ['a ReplicaSet', withBrokenPod(replicaSet('new', 1)), true],
  ['a StatefulSet', adopt(podSet('StatefulSet', [['new', NOT_FOUND]])), true],
  ['a Job', withBrokenPod(workload('Job')), true],
  ['an earlier ReplicaSet', [...withBrokenPod(replicaSet('old', 9)), ...adopt([replicaSet('new', 1)])], false],
  ["a stranger's pod", [pod('a', NOT_FOUND)], false],
])('a custom resource and the missing image of %s', ([, below, isBlamed]) => {
  expect(brief(judged([OWNER, ...below])).includes('ImageNotFound')).toBe(isBlamed);
});
