import { expect, test } from 'vitest';
import { eventsOf } from '../../../src/await/inspect/events.js';
import { toIdentity } from '../../../src/await/inspect/identity.js';
import { inspect } from '../../../src/await/inspect/inspection.js';
import { summarisePods } from '../../../src/await/inspect/pod-summary.js';
import { templateChange } from '../../../src/await/inspect/template-change.js';
import { RELEASE_HISTORY } from '../../../src/await/snapshot/lookups.js';
import { Snapshot } from '../../../src/await/snapshot/snapshot.js';
import { Masker } from '../../../src/mask/masker.js';
import { keyOf, refOf } from '../../../src/model/object.js';
import {
  at,
  crashed,
  event,
  NOT_FOUND,
  object,
  pod,
  podSet,
  replicaSetOf,
  rollout,
  START,
  STARTING,
  TERMINATING,
  template,
  UP,
  workload,
} from '../../support/objects.js';

function snapshotOf(objects) {
  const snapshot = new Snapshot();
  snapshot.apply({ type: 'list', feed: 'all', objects });
  return snapshot;
}
const inspectFirst = (objects) => inspect(snapshotOf(objects), keyOf(refOf(objects[0])), START);
const outline = ({ revisions }) => revisions.map(({ isNew, pods }) => [isNew, pods.map(({ name }) => name)]);

test("a Deployment's new revision comes first, and in it the worst pod", () => {
  expect(outline(inspectFirst(rollout([UP, NOT_FOUND], { old: [UP] })))).toEqual([
    [true, ['web-new-1', 'web-new-0']],
    [false, ['web-old-0']],
  ]);
});

test.for(['StatefulSet', 'DaemonSet'])("a %s's pods are grouped before its history is read", (kind) => {
  const inspection = inspectFirst(podSet(kind, [['old'], ['new', NOT_FOUND]]));
  expect(outline(inspection)).toEqual([
    [true, ['web-1']],
    [false, ['web-0']],
  ]);
  expect(inspection.needs.map((need) => need.kind)).toContain('ControllerRevision');
});

test.for([
  [pod('a', crashed(3, 2)), 'failing', 'Exit code 2'],
  [pod('a', crashed(1, 137, { reason: 'OOMKilled' })), 'failing', 'OOMKilled'],
  [pod('a', STARTING), 'starting', 'Running, not ready'],
  [pod('a', UP, { metadata: TERMINATING }), 'leaving', 'Terminating'],
])('pod %# has its health and status', ([summarised, health, status]) => {
  expect(summarisePods([summarised])).toMatchObject([{ health, status }]);
});

test("a paused Deployment's change is told field by field, the image first", () => {
  const objects = rollout([UP]);
  objects[0].spec.template.spec.containers = [{ name: 'app', image: 'web:3', env: [{ name: 'A', value: 'b' }] }];
  expect(templateChange(inspectFirst(objects), new Masker()).fields).toEqual([
    { path: 'spec.containers[name=app].image', lines: ['-web:2', '+web:3'] },
    { path: 'spec.containers[name=app].env[name=A]', lines: ['+name: A', '+value: b'] },
  ]);
});

test('events come newest first, and a crowd of pods takes only a few watches', () => {
  const pods = Array.from({ length: 50 }, (_, index) => pod(`web-${index}`));
  const snapshot = snapshotOf([event(pods[0], 'Early', '', 1), event(pods[49], 'Late', '', 2)]);
  const { events, needs } = eventsOf(snapshot, pods.map(toIdentity));
  expect([events.map(({ reason }) => reason), needs.length]).toEqual([['Late', 'Early'], 6]);
});

/** A digit is the image's tag, `e` adds a variable, `k` keeps one that a patch added, and `r` marks a restart. */
function templateFrom(word) {
  const { metadata, spec } = template('web', `web:${word[0]}`);
  if (/[ek]/.test(word)) spec.containers[0].env = [{ name: 'A', value: 'b' }];
  return { metadata: word.includes('r') ? { ...metadata, annotations: { restartedAt: 'now' } } : metadata, spec };
}

/** Each step is a template that the release applies or, after `+`, that `kubectl patch` leaves. They are a minute apart. */
function releaseNumbersAfter(text, keeps = Number.POSITIVE_INFINITY) {
  const steps = text.split(' ').map((word, index) => ({
    word: word.replace('+', ''),
    isPatch: word.startsWith('+'),
    time: (index - 10) * 60,
  }));
  const applies = steps.filter(({ isPatch }) => !isPatch);
  const managedFields = [applies.at(-1), steps.findLast(({ isPatch }) => isPatch)].filter(Boolean).map((step) => ({
    ...(step.isPatch
      ? { manager: 'kubectl-patch', operation: 'Update' }
      : { manager: 'rollout-await', operation: 'Apply' }),
    time: at(step.time),
    fieldsV1: { 'f:spec': { 'f:template': {} } },
  }));
  const deployment = workload('Deployment', {
    metadata: { annotations: { 'release.rollout-await/name': 'shop/shop' }, managedFields },
    spec: { template: templateFrom(steps.at(-1).word) },
  });
  const replicaSets = steps
    .filter(({ word }, index) => index === steps.findLastIndex((step) => step.word === word))
    .map(({ word }, index) => {
      // The controller uses a template's ReplicaSet again, and gives it the next number.
      const { time } = steps.find((step) => step.word === word);
      const set = replicaSetOf(deployment, index + 1, { spec: { template: templateFrom(word) } });
      return { ...set, metadata: { ...set.metadata, creationTimestamp: at(time) } };
    });
  const revisions = applies.map(({ word, time }, index) => ({
    revision: index + 1,
    startedAt: START + time * 1000,
    isGood: true,
    template: templateFrom(word.replace(/[rk]/, '')),
  }));
  const history = object(RELEASE_HISTORY.apiVersion, RELEASE_HISTORY.kind, 'shop/shop/Deployment/web/2', { revisions });
  return inspectFirst([deployment, ...replicaSets.slice(-keeps), history])
    .revisions.map(({ number = '-' }) => number)
    .toReversed()
    .join(' ');
}

test.for([
  ['no patch', '1 2 3', '1 2 3'],
  ['a patch after them', '1 2 3 +3e', '1 2 3 -'],
  ['a patch between them', '1 +1e 2 3', '1 - 2 3'],
  ['a patch after a revision that changed no template', '1 1 +1e 2 3', '1 - 3 4'],
  ['a restart by hand', '1 +1r 2 3', '1 - 2 3'],
  ['a restart by hand before the last', '1 2 +2r 3', '1 2 - 3'],
  ['a patch that is taken back after a revision', '1 +1e 2k +2 3 4', '1 - 2 - 3 4'],
  ['a patch that is taken back at once', '1 2 +2e +2', '1 - 2'],
  ['an undo by hand', '1 2 3 +2', '1 3 2'],
  ['a restart for a changed ConfigMap', '1 1r 2 3', '1 2 3 4'],
  ['a revision that removes a field', '1e 1 2 3 +4', '1 2 3 4 -'],
])("a member's revisions have the release's numbers, with %s", ([, steps, numbers]) => {
  expect(releaseNumbersAfter(steps)).toBe(numbers);
});

test("a member's only revision has the release's number, unless it was patched", () => {
  expect([releaseNumbersAfter('1 2', 1), releaseNumbersAfter('1 2 +2e', 1)]).toEqual(['2', '-']);
});
