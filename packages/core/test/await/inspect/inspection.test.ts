import { expect, test } from 'vitest';
import { eventsOf } from '../../../src/await/inspect/events.js';
import { toIdentity } from '../../../src/await/inspect/identity.js';
import { inspect } from '../../../src/await/inspect/inspection.js';
import { summarisePods } from '../../../src/await/inspect/pod-summary.js';
import { templateChange } from '../../../src/await/inspect/template-change.js';
import { Snapshot } from '../../../src/await/snapshot/snapshot.js';
import { Masker } from '../../../src/mask/masker.js';
import { keyOf, refOf } from '../../../src/model/object.js';
import {
  crashed,
  event,
  NOT_FOUND,
  pod,
  podSet,
  rollout,
  START,
  STARTING,
  TERMINATING,
  UP,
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
])('pod %# has its health and status', ([object, health, status]) => {
  expect(summarisePods([object])).toMatchObject([{ health, status }]);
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
