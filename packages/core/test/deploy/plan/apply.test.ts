import { expect, test } from 'vitest';
import { hookDigestOf, hookRunId, isDeletedBeforeRunning } from '../../../src/deploy/plan/hooks.js';
import { lastRunOf } from '../../../src/deploy/plan/members.js';
import { keptObjectOf } from '../../../src/deploy/plan/plan.js';
import { releaseNamespaceFor } from '../../../src/deploy/plan/prune-guard.js';
import { refOf } from '../../../src/model/object.js';
import { at, condition, object, START, workload } from '../../support/objects.js';
import { annotated, applyPlan, map, maps, marked, memberOf, revision, stepsOf, storedWith } from './support.js';

const web = (name, namespace) => workload('Deployment', { name, metadata: { namespace } });

function refusalOf(before, after, options = {}) {
  try {
    applyPlan(storedWith(before), after, options);
    return 'passes';
  } catch ({ message }) {
    return message;
  }
}

test.for([
  ['a b c d', 'a', /delete 3 of the release's 4/],
  ['a b c d', 'a u v w x y z', /delete 3 of the release's 4/],
  ['a b c', 'x y z', /delete 3 of the release's 3/],
  ['a b c', 'a', /passes/],
  ['a b c d e f', 'a b c', /passes/],
  ['a-5f7d1 b-5f7d1 c-5f7d1', 'a-8c2b4 b-8c2b4 c-8c2b4', /passes/],
  ['a-5f7d1 a-5f7d2 a-5f7d3 a-5f7d4', 'a-8c2b4', /delete 3 of the release's 4/],
  ['shop-front shop-queue shop-cache', 'shop-admin shop-proxy shop-store', /delete 3/],
])('from "%s" to "%s": %s', ([before, after, expected]) => {
  expect(refusalOf(maps(before), maps(after))).toMatch(expected);
  expect(refusalOf(maps(before), maps(after), { allowMassPrune: true })).toBe('passes');
});

test.for([
  [
    'an empty source and a dropped object',
    maps('a b'),
    maps('a'),
    { emptySource: 'web.yaml' },
    /^web.yaml holds no objects/,
  ],
  ['a skipped file and a dropped object', maps('a b'), maps('a'), { skippedPath: 'b.YAML' }, /^b.YAML was not read/],
  ['a skipped file alone', maps('a b'), maps('a b c'), { skippedPath: 'b.YAML' }, /passes/],
  ['an empty source alone', maps('a b'), maps('a b c'), { emptySource: 'web.yaml' }, /passes/],
  ['another overlay', maps('a', 'production'), maps('a', 'staging'), {}, /another environment/],
  ['another overlay, unpruned', maps('a', 'production'), maps('a', 'staging'), { prune: false }, /another environment/],
  [
    'an overlay that shares an object',
    maps('a ca', 'production'),
    [...maps('a', 'staging'), ...maps('ca', 'production')],
    {},
    /another environment/,
  ],
  [
    'one whose names have a prefix',
    [web('prod-web', 'production'), ...maps('ca', 'production')],
    [web('test-web', 'staging'), ...maps('ca', 'production')],
    {},
    /another environment/,
  ],
  ...[
    ['web', 'web'],
    ['prod-web', 'test-web'],
  ].map(([old, next]) => [
    `overlays that both have objects in both namespaces, from ${old} to ${next}`,
    [web(old, 'production'), ...maps('pull', 'production'), ...maps('pull', 'staging')],
    [web(next, 'staging'), ...maps('pull', 'production'), ...maps('pull', 'staging')],
    {},
    /in "production", and this set has objects in "staging" instead/,
  ]),
  [
    'overlays that both have a workload in both namespaces',
    [web('prod-web', 'production'), web('agent', 'production'), web('agent', 'staging')],
    [web('test-web', 'staging'), web('agent', 'production'), web('agent', 'staging')],
    {},
    /another environment/,
  ],
  [
    'an object that moves between known namespaces',
    [...maps('db ca', 'production'), ...maps('ca', 'staging')],
    [...maps('ca', 'production'), ...maps('db ca', 'staging')],
    {},
    /another environment/,
  ],
  [
    'objects of different kinds that leave and enter',
    [map('a'), ...maps('b', 'old')],
    [map('a'), web('c', 'new')],
    {},
    /passes/,
  ],
  ['a renamed workload', [web('a', 'shop')], [web('b', 'shop')], {}, /passes/],
  [
    'a workload in a new namespace, and a dropped ConfigMap',
    [web('a', 'shop'), map('b')],
    [web('a', 'shop'), web('c', 'other')],
    {},
    /passes/,
  ],
  ['a second namespace', maps('a'), [...maps('a'), ...maps('b', 'other')], {}, /passes/],
  ['the last object of a namespace', [...maps('a'), ...maps('b', 'other')], maps('a'), {}, /passes/],
])('%s', ([, before, after, options, expected]) => {
  expect(refusalOf(before, after, options)).toMatch(expected);
});

test('a new release lives with most of its workloads, and then of its objects', () => {
  const refs = [...maps('a b', 'monitoring'), ...maps('c', 'zone')].map(refOf);
  expect([
    releaseNamespaceFor([...refs, refOf(web('web', 'app'))], 'default'),
    releaseNamespaceFor(refs, 'default'),
    releaseNamespaceFor([], 'default'),
  ]).toEqual(['app', 'monitoring', 'default']);
});

const job = (name, spec = {}, status = {}) => workload('Job', { name, spec, status });
const hook = (base, events, policy = undefined) =>
  annotated(base, { 'helm.sh/hook': events, ...(policy && { 'helm.sh/hook-delete-policy': policy }) });

test('the record opens, hooks run around the writes, and pruning comes last', () => {
  const set = [
    hook(job('check'), 'post-upgrade', 'hook-succeeded'),
    ...maps('new'),
    hook(job('migrate'), 'pre-upgrade'),
    hook(job('seed'), 'pre-install'),
  ];
  const plan = applyPlan(storedWith(maps('old')), set);
  expect(plan.openingSteps.map(({ action }) => action)).toEqual(['lock', 'saveRecord']);
  expect(stepsOf(plan)).toEqual([
    'delete migrate',
    'write migrate',
    'write new',
    'delete check',
    'write check',
    'remove check',
    'remove old',
  ]);
});

test('what only a kept object needs is kept too', () => {
  const reader = annotated(workload('Deployment'), { 'rollout-await/keep': 'true' });
  reader.spec.template.spec.containers[0].envFrom = [{ configMapRef: { name: 'b' } }];
  const { kept, removals, desired } = applyPlan(storedWith([...maps('a b'), reader]), maps('a'));
  expect(keptObjectOf(kept[1], desired).message).toMatch(/deployment\/web still uses it.*later run prunes it/);
  expect([kept.map(({ name, reason }) => `${name} ${reason}`), removals.size]).toEqual([
    ['web KeepMarker', 'b InUse'],
    0,
  ]);
});

const FAILED = { conditions: [condition('Failed', 'True')] };
const COMPLETE = { conditions: [condition('Complete', 'True')] };

test.for([
  [undefined, COMPLETE, true],
  ['before-hook-creation,hook-failed', COMPLETE, true],
  ['hook-failed', COMPLETE, false],
  ['hook-failed', FAILED, true],
  ['hook-succeeded', FAILED, false],
  ['hook-succeeded', COMPLETE, true],
  ['hook-succeeded', {}, false],
])('with the policy %s, an earlier run that is %j is deleted beforehand: %s', ([policy, status, expected]) => {
  expect(isDeletedBeforeRunning(hook(job('x'), 'pre-install', policy), job('x', {}, status))).toBe(expected);
});

const password = (value) => hook(object('v1', 'Secret', 'db', { data: { value } }), 'pre-install');
const migration = (image) => hook(workload('Job', { name: 'migrate', image }), 'pre-install,pre-upgrade');

test.for([
  [
    'a Job that succeeded',
    hook(job('seed'), 'pre-install'),
    hook(job('seed', { backoffLimit: 1 }), 'pre-install'),
    false,
  ],
  ['a generated password', password('first'), password('second'), false],
  ['a migration that is the same', migration('web:1'), migration('web:1'), false],
  ['a migration for new code', migration('web:1'), migration('web:2'), true],
])('a retried install, and %s', ([, before, after, isWritten]) => {
  const fresh = storedWith([], { isInstalled: false, revisions: [] });
  const { objects, desired } = applyPlan(fresh, [before, map('a')]);
  const [first] = objects.values();
  const stored = storedWith([before], {
    isInstalled: false,
    revisions: [revision(1, 'install', 'failed', { startedAt: at(0) })],
    succeededHooks: { [hookRunId(first, 'pre-install')]: hookDigestOf(first, desired) },
  });
  expect(stepsOf(applyPlan(stored, [after, map('a')])).includes(`write ${after.metadata.name}`)).toBe(isWritten);
});

const expiring = (more = {}) => job('import', { ttlSecondsAfterFinished: 60, ...more });

test.for([
  ['is the same', expiring(), 61, []],
  ['has changed', expiring({ backoffLimit: 1 }), 61, ['write import']],
  ['went before its time', expiring(), 10, ['write import']],
  ['asks to run each time', annotated(expiring(), { 'rollout-await/recreate': 'always' }), 61, ['write import']],
])('a Job with a TTL that has gone, and %s', ([, next, seconds, steps]) => {
  const lastRun = lastRunOf({ manifest: { object: expiring() }, check: {} }, undefined, START);
  const stored = storedWith([expiring()], { members: [memberOf(expiring(), { expires: true, lastRun })] });
  expect(stepsOf(applyPlan(stored, [next], { live: [], now: START + seconds * 1000 }))).toEqual(steps);
});

test('an object that someone else has made again is forgotten', () => {
  const plan = applyPlan(storedWith(maps('a b')), maps('a'), {
    live: [marked(map('a')), marked(map('b', { uid: 'new' }))],
  });
  expect([[...plan.forgotten], plan.removals.size]).toEqual([['ConfigMap/shop/b'], 0]);
});
