import { expect, test } from 'vitest';
import { membershipOf } from '../../../src/deploy/ownership/address.js';
import { mayDelete, NO_CONTEXT } from '../../../src/deploy/plan/may-delete.js';
import { remainingObjectsOf } from '../../../src/deploy/plan/remaining-objects.js';
import { keyOfObject } from '../../../src/model/object.js';
import { object, ownedBy, pod, workload } from '../../support/objects.js';
import { entry } from '../ownership/support.js';
import { annotated, MANAGER, MEMBERSHIP, map, marked, memberOf } from './support.js';

const OURS = marked(map('settings'));
const BLOG = membershipOf({ name: 'blog', namespace: 'shop' });
const CLAIM = object('v1', 'PersistentVolumeClaim', 'data');
const NAMESPACE = marked(object('v1', 'Namespace', 'other', { metadata: { namespace: undefined } }));
const READER = pod('reader', undefined, { container: { envFrom: [{ configMapRef: { name: 'settings' } }] } });
const CRON_JOB = object('batch/v1', 'CronJob', 'report', {
  spec: { jobTemplate: { spec: { template: { spec: READER.spec } } } },
});
const HOOK = annotated(map('settings'), { 'helm.sh/hook': 'pre-install' });
const filledBy = (who) => marked(map('settings', { managedFields: [entry(who, 'data.key')] }, { data: { key: 'v' } }));
const used = (...users) => new Map([[keyOfObject(OURS), users]]);
const owning = (state, more = {}) => ({ ownership: { state, foundIn: 2, ...more } });

function answerTo({
  live = OURS,
  purpose = 'prune',
  member = {},
  remaining = [],
  policy = {},
  manifest,
  uid,
  ...around
}) {
  const answer = mayDelete(
    { purpose, live, manifest, uid, member: memberOf(live, member) },
    { ...NO_CONTEXT, ...around },
    { adoption: { manager: MANAGER, from: [] }, membership: MEMBERSHIP, ...policy },
    remainingObjectsOf(remaining),
  );
  return answer.is === 'keep' ? answer.reason : answer.is;
}

const DATA = { deletesData: true };

test.for([
  ['that the release created', {}, 'delete'],
  ['that a failed revision created', { member: { ownership: { state: 'creating' } } }, 'delete'],
  ['that it took over whole', { member: owning('adopted') }, 'delete'],
  [
    'that it took over after the revision that is restored',
    { member: owning('adopted'), policy: { rollbackRevision: 1 } },
    'Postponed',
  ],
  ['that only a failed revision took', { member: owning('adopting') }, 'withdraw'],
  ['to which it only added', { member: owning('shared') }, 'withdraw'],
  ['that another manager applies too', { live: filledBy('platform/Apply'), member: owning('adopted') }, 'withdraw'],
  [
    'that an earlier version took, and in which it has only a label',
    { live: filledBy('them/Update'), member: owning('adopted', { isAssumed: true }) },
    'withdraw',
  ],
  [
    'that an earlier version took whole',
    { live: filledBy(`${MANAGER}/Apply`), member: owning('adopted', { isAssumed: true }) },
    'delete',
  ],
  ['without the label', { live: map('settings') }, 'NotOurs'],
  ['of another release', { live: marked(map('settings'), BLOG) }, 'NotOurs'],
  ['that was made again', { member: { uid: 'earlier' } }, 'NotOurs'],
  ['whose UID a killed run never learnt, and whose label is a copy', { member: { uid: undefined } }, 'NotOurs'],
  [
    'that a controller has claimed',
    { live: marked(map('settings', { ownerReferences: ownedBy(workload('Deployment')) })) },
    'NotOurs',
  ],
  [
    'with a keep marker',
    { live: marked(annotated(map('settings'), { 'rollout-await/keep': 'true' })), policy: DATA },
    'KeepMarker',
  ],
  ['whose last manifest had one', { member: { keep: 'rollout-await/keep' } }, 'KeepMarker'],
  ['with our own keys', { live: filledBy(`${MANAGER}/Apply`) }, 'delete'],
  ['that something else has filled', { live: filledBy('issuer/Update') }, 'Data'],
  ['that something else has filled, with --prune-data', { live: filledBy('issuer/Update'), policy: DATA }, 'delete'],
  ['that is a claim', { live: marked(CLAIM) }, 'Data'],
  ['that a pod uses', { users: used(READER) }, 'InUse'],
  ['that a pod uses, with --prune-data', { users: used(READER), policy: DATA }, 'InUse'],
  ["that someone else's CronJob names", { users: used(CRON_JOB) }, 'InUse'],
  ['that a CronJob of the set names', { remaining: [CRON_JOB] }, 'InUse'],
  ['whose only user goes with it', { users: used(READER), dependents: [READER] }, 'delete'],
  ['that gives the run its permissions', { ownAccess: new Set([keyOfObject(OURS)]) }, 'OwnAccess'],
  ['whose dependents or users cannot be listed', { unknown: 'forbidden', policy: DATA }, 'Unknown'],
  ['that owns a plain object', { dependents: [map('cache')] }, 'delete'],
  ['that owns a claim', { dependents: [CLAIM] }, 'Data'],
  ['that owns a claim, with --prune-data', { dependents: [CLAIM], policy: DATA }, 'delete'],
  ['that owns a Secret', { dependents: [object('v1', 'Secret', 'password')] }, 'Data'],
  [
    'that owns a marked object',
    { dependents: [annotated(map('cache'), { 'helm.sh/resource-policy': 'keep' })], policy: DATA },
    'Data',
  ],
  [
    'that owns an object of the set',
    { remaining: [map('cache', { ownerReferences: ownedBy(OURS) })], policy: DATA },
    'Data',
  ],
  ['that is an empty Namespace, with --prune-data', { live: NAMESPACE, policy: DATA }, 'delete'],
  [
    'that is a Namespace with a member',
    { live: NAMESPACE, remaining: [map('a', { namespace: 'other' })], policy: DATA },
    'Data',
  ],
  [
    "that is a Namespace with another release's object",
    { live: NAMESPACE, dependents: [marked(map('a'), BLOG)], policy: DATA },
    'Data',
  ],
  [
    "that is a Namespace with Helm's record",
    { live: NAMESPACE, dependents: [map('a', { labels: { owner: 'helm' } })], policy: DATA },
    'Data',
  ],
  ["that is the release's namespace", { live: marked(object('v1', 'Namespace', 'shop')), policy: DATA }, 'Data'],
])('a dropped object %s', ([, question, answer]) => {
  expect(answerTo(question)).toBe(answer);
});

test.for([
  ['though a pod uses it', { users: used(READER), remaining: [CRON_JOB] }, 'delete'],
  [
    'with a key that its manifest has too',
    { live: filledBy('editor/Update'), manifest: map('settings', {}, { data: { key: 'w' } }) },
    'delete',
  ],
  [
    'with a key that would be lost, whatever --prune-data says',
    { live: filledBy('editor/Update'), policy: DATA },
    'Data',
  ],
  ['that owns a claim, whatever --prune-data says', { dependents: [CLAIM], policy: DATA }, 'Data'],
  ['of another release', { live: marked(map('settings'), BLOG) }, 'NotOurs'],
  ['of another release, with --adopt', { live: marked(map('settings'), BLOG), policy: { adopts: true } }, 'delete'],
  ["that is someone else's, under the name of a hook", { live: map('settings'), manifest: HOOK }, 'NotOurs'],
  ['whose dependents or users cannot be listed', { unknown: 'forbidden' }, 'Unknown'],
])('an object to create again %s', ([, question, answer]) => {
  expect(answerTo({ purpose: 'recreate', manifest: map('settings'), ...question })).toBe(answer);
});

test.for([
  ['that has run', {}, 'delete'],
  ['that someone has made again', { uid: 'earlier' }, 'NotOurs'],
  ['that a member names', { remaining: [CRON_JOB] }, 'InUse'],
])('a hook %s', ([, question, answer]) => {
  expect(answerTo({ purpose: 'hook', live: marked(HOOK), manifest: HOOK, uid: HOOK.metadata.uid, ...question })).toBe(
    answer,
  );
});

test('a StatefulSet keeps its claims, unless --prune-data allows deleting them', () => {
  const live = marked(workload('StatefulSet'));
  const claim = { ...CLAIM, metadata: { ...CLAIM.metadata, ownerReferences: ownedBy(live) } };
  const ask = (deletesData) =>
    mayDelete(
      { purpose: 'prune', live, member: memberOf(live) },
      { ...NO_CONTEXT, dependents: [claim] },
      { adoption: { manager: MANAGER, from: [] }, membership: MEMBERSHIP, deletesData },
      remainingObjectsOf([]),
    );
  expect(ask(false)).toEqual({ is: 'delete', cascade: [], claimsToKeep: [claim] });
  expect(ask(true)).toEqual({ is: 'delete', cascade: [claim], claimsToKeep: [] });
});
