import { expect, test } from 'vitest';
import { desiredStateForRollback, planRollback, rollbackTargetIn } from '../../../src/deploy/plan/rollback.js';
import { safeToRestore } from '../../../src/deploy/plan/safe-restore.js';
import { defaultRollbackTarget } from '../../../src/deploy/record/revisions.js';
import { keyOfObject } from '../../../src/model/object.js';
import { object, workload } from '../../support/objects.js';
import { entry } from '../ownership/support.js';
import { annotated, CONTEXT, map, maps, marked, memberOf, revision, stepsOf, storedWith, surveyOf } from './support.js';

/** From a release whose members are the marked ones among `live`, back to `objects`. */
function rollbackPlan(objects, live, options = {}) {
  const members = live.filter(({ metadata }) => metadata.labels).map((each) => memberOf(each));
  const stored = storedWith(objects, { members, revisions: [revision(1, 'install'), revision(2)] });
  const desired = desiredStateForRollback(stored, new Map(live.map((each) => [keyOfObject(each), each])), options);
  return planRollback(desired, surveyOf(desired, live), { ...CONTEXT, ...options });
}

test.for([
  [9, /revision 9 .*not in the history/],
  [1, /revision 1 .*before the install/],
  [3, /revision 3 .*Secrets .* missing/],
  [4, /revision 4 .*an uninstall/],
])('a rollback to revision %i is refused with its own reason', ([toRevision, reason]) => {
  const revisions = [
    revision(1, 'found', 'found'),
    revision(2, 'install', 'ready', { changes: { created: 1 } }),
    revision(3, 'upgrade', 'ready', { content: undefined }),
    revision(4, 'uninstall', 'failed', { content: undefined }),
  ];
  const stored = { ...storedWith([], { revisions }), revision: rollbackTargetIn(revisions, toRevision) };
  expect(() => desiredStateForRollback(stored, new Map(), { toRevision })).toThrow(reason);
});

const settings = (v, events = undefined) => {
  const plain = map('settings', {}, { data: { v } });
  return events ? annotated(plain, { 'helm.sh/hook': events }) : plain;
};

test.for([
  [
    'writes the old and prunes the new',
    maps('a b'),
    maps('a c').map((each) => marked(each)),
    ['write a', 'write b', 'remove c'],
  ],
  ['runs no Job again', [map('a'), workload('Job')], [], ['write a']],
  [
    'restores a hook that upgrades write',
    [settings('1', 'pre-upgrade')],
    [marked(settings('2', 'pre-upgrade'))],
    ['delete settings', 'write settings'],
  ],
  [
    'leaves a hook that only the install wrote',
    [settings('1', 'pre-install')],
    [marked(settings('2', 'pre-install'))],
    [],
  ],
])('a rollback %s', ([, objects, live, steps]) => {
  expect(stepsOf(rollbackPlan(objects, live))).toEqual(steps);
});

test.for([
  ['2', {}, ['OwnedByAnother']],
  ['2', { forceConflicts: true }, []],
  ['1', {}, []],
])('an object of value 1, made again by hand with %s, and %j', ([v, options, reasons]) => {
  expect(rollbackPlan([settings('1')], [settings(v)], options).problems.map(({ reason }) => reason)).toEqual(reasons);
});

const created = { changes: { created: 1 } };

test.for([
  ['what an install found', [revision(1, 'found', 'found'), revision(2, 'install', 'ready', created)], undefined],
  ['what an upgrade found', [revision(1, 'found', 'found'), revision(2, 'upgrade', 'ready', created)], 1],
  ['a finished rollback', [revision(1), revision(2), revision(3, 'rollback', 'ready', { restores: 1 })], 2],
  [
    'one that was stopped while it pruned',
    [revision(1), revision(2), revision(3, 'rollback', 'ready', { restores: 1, isUnfinished: true })],
    1,
  ],
])('the rollback target after %s', ([, revisions, expected]) => {
  expect(defaultRollbackTarget(revisions)?.revision).toBe(expected);
});

const TEXT = { type: 'string' };
const ANY = { 'x-kubernetes-preserve-unknown-fields': true };
const version = (name, openAPIV3Schema, served = true) => ({ name, served, schema: { openAPIV3Schema } });
const definition = (...versions) =>
  object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'x', { spec: { versions } });
const having = (properties) => version('v1', { properties });

test.for([
  [[having({ a: TEXT })], [having({ a: { ...TEXT, maxLength: 9 } })], undefined],
  [[having({ a: TEXT, b: TEXT })], [having({ a: TEXT })], undefined],
  [[version('v1', ANY)], [having({ a: TEXT })], undefined],
  [[having({})], [having({ metadata: {} })], undefined],
  [[having({ a: TEXT })], [having({ a: TEXT, b: TEXT })], 'the field b of v1'],
  [[having({ a: { items: {} } })], [having({ a: { items: { properties: { b: TEXT } } } })], 'the field a[].b of v1'],
  [[having({ a: {} })], [having({ a: ANY })], 'the field a.* of v1'],
  [[having({ a: { additionalProperties: { properties: { b: TEXT } } } })], [having({ a: ANY })], 'the field a.* of v1'],
  [[having({ a: { additionalProperties: ANY } })], [having({ a: ANY })], undefined],
  [[version('v1', ANY)], [version('v1', ANY), version('v2', ANY)], 'the version v2'],
  [[version('v1', ANY, false)], [version('v1', ANY)], 'the version v1'],
])('a CRD is rolled back unless it would lose something (%#)', ([earlier, present, lost]) => {
  const manifest = definition(...earlier);
  expect(safeToRestore(manifest, definition(...present))).toEqual(
    lost ? { note: expect.stringContaining(`lacks ${lost},`) } : { manifest },
  );
});

const set = (replicas, whenScaled, managedFields = undefined) =>
  workload('StatefulSet', {
    metadata: { managedFields },
    spec: { replicas, persistentVolumeClaimRetentionPolicy: { whenScaled } },
  });

test.for([
  ['fewer replicas', set(1, 'Retain'), set(3, 'Retain'), 1],
  ['more replicas', set(3, 'Delete'), set(1, 'Delete'), 3],
  ['fewer, where the live one deletes claims', set(1, 'Retain'), set(3, 'Delete'), undefined],
  ['fewer, where the old one deletes claims', set(1, 'Delete'), set(3, 'Retain'), undefined],
  [
    'fewer than someone has scaled it to',
    set(1, 'Retain'),
    set(3, 'Retain', [entry('kubectl/Update/scale', 'spec.replicas')]),
    undefined,
  ],
])('a StatefulSet that goes back to %s', ([, earlier, live, replicas]) => {
  expect(safeToRestore(earlier, live).manifest.spec.replicas).toBe(replicas);
});
