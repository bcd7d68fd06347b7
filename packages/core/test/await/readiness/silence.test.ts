import { describe, expect, test } from 'vitest';
import { at, NOT_FOUND, object, ownedBy, pod, podSet, rollout, STARTING, UP, workload } from '../../support/objects.js';
import { brief, explained } from '../../support/saved.js';
import { judged, ScriptedRun } from '../../support/scripted-run.js';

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
const aged = (seconds) => widget(undefined, { creationTimestamp: at(-seconds) });
const sibling = (status = undefined, namespace = 'shop') => widget(status, { name: 'other', uid: 'other', namespace });
const REPORTED = { phase: 'Ready' };
const UNVERIFIED = 'unverified NoStatus !';

test.for([
  ['a kind with no status', [widget(), definition({})], 'ready Exists'],
  ['a kind with a status subresource', [widget(), definition({}, { status: {} })], UNVERIFIED],
  ['a kind with a status of its own shape', [widget(), definition({ status: {} })], UNVERIFIED],
  ['a kind with conditions', [widget(), CONDITIONS], UNVERIFIED],
  ['a defaulted status', [widget({ conditions: [] }), CONDITIONS], UNVERIFIED],
  ['conditions, within the grace period', [aged(30), CONDITIONS], 'progressing NoStatus NoController'],
  ['conditions that have long been absent', [aged(30), sibling(), CONDITIONS], UNVERIFIED],
  ['another that has a status', [widget(), sibling(REPORTED), CONDITIONS], 'progressing NoStatus NoController'],
  ['one in another namespace', [widget(), sibling(REPORTED, 'qa'), CONDITIONS], 'progressing NoStatus NoController'],
  ['an unknown schema', [widget()], UNVERIFIED],
  ['a new object', [widget(undefined, { creationTimestamp: at(-2) })], 'progressing NoStatus'],
  ['a kind with a rule', [object('cert-manager.io/v1', 'Certificate', 'tls')], 'progressing NoStatus NoController'],
  ['a broken pod below', [widget(), pod('a', NOT_FOUND, { owner: widget() })], 'progressing NoStatus ImageNotFound'],
])('silence, with %s', async ([, objects, verdict]) => {
  expect(brief(await explained(objects))).toBe(verdict);
});

describe('the wait for an unknown kind that stays silent', () => {
  const waitOn = (objects, options = {}) => new ScriptedRun(objects, { declares: 'conditions', ...options });

  test.for([
    ['ends after the grace period', [aged(0)], {}, 'ready at 60'],
    ['which may be shorter', [aged(0)], { graceMs: 15_000 }, 'ready at 15'],
    ['but not below 10 s', [aged(0)], { graceMs: 0 }, 'ready at 10'],
    ['ends after 10 s if it has long been silent', [widget()], {}, 'ready at 10'],
    ['or another of its kind has', [aged(0), sibling()], {}, 'ready at 10'],
    ['or no conditions are declared', [aged(0)], { declares: 'some' }, 'ready at 10'],
    ['goes on while another has a status', [widget(), sibling(REPORTED)], {}, 'timeout at 600'],
    ['goes on under --strict', [widget()], { strict: true }, 'timeout at 600'],
    ['fails if NoController has a grace', [widget()], { graceByReason: { NoController: 30_000 } }, 'failed at 30'],
  ])('%s', ([, objects, options, ending]) => expect(waitOn(objects, options).at(700).ending).toBe(ending));

  test.for([
    ['a new object, which then gets the whole grace period', aged(0), 'ready at 160'],
    ['an old one', widget(), 'ready at 100'],
  ])('goes on while a workload starts, for %s', ([, silent, ending]) => {
    const starting = rollout([STARTING]);
    const started = rollout([UP]);
    const run = waitOn([silent, ...starting], { targets: [silent, starting[0]] }).at(99);
    expect(run.events.filter(({ object }) => object?.state === 'unverified')).toEqual([]);
    expect(run.at(100, [silent, ...started]).at(700).ending).toBe(ending);
  });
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
  ['an unrelated pod', [pod('a', NOT_FOUND)], false],
])('a custom resource and the missing image of %s', ([, below, isBlamed]) => {
  expect(brief(judged([OWNER, ...below])).includes('ImageNotFound')).toBe(isBlamed);
});
