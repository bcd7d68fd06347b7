import { describe, expect, test } from 'vitest';
import {
  at,
  condition,
  ending,
  event,
  object,
  ownedBy,
  podSet,
  rollout,
  START,
  STARTING,
  UP,
} from '../../support/objects.js';
import { explained } from '../../support/saved.js';

const ROLLED_OUT = condition('Progressing', 'True', 'NewReplicaSetAvailable', '"web-r2" has progressed', -100);
const DOWN = condition('Available', 'False', '', '', -1);
const written = (time) => [{ manager: 'kubectl', operation: 'Update', time: at(time), fieldsV1: { 'f:spec': {} } }];
/** Down after its third run of 5 s, and ready until a second ago. */
const LOOPING = { restartCount: 2, state: ending(1, -1) };
const startedAt = (time) => ({
  metadata: { creationTimestamp: at(time) },
  status: { startTime: at(time), conditions: [condition('Ready', 'False', '', '', -1)] },
});

/** A Deployment whose present revision was made at this time. */
function deployedAt(time, states, { conditions = [ROLLED_OUT, DOWN], ...options } = {}) {
  const objects = rollout(states, { status: { conditions }, ...options });
  Object.assign(objects[1].metadata, { creationTimestamp: at(time), managedFields: written(time) });
  objects[2].metadata.creationTimestamp = at(-90_000);
  return objects;
}
const history = async (objects) => {
  const { outage, changes = [] } = await explained(objects);
  return [
    outage && `${outage.extent} ${new Date(outage.failingSince ?? outage.since).toISOString()}`,
    changes.map(({ fromRevision }) => fromRevision),
  ];
};

test('pods that have crashed since they replaced the old ones are an outage from then, caused by the template', async () => {
  expect(await history(deployedAt(-30, [LOOPING], { pods: startedAt(-30) }))).toEqual([`total ${at(-30)}`, [1]]);
});

test('a first revision that has only ever crashed is not an outage', async () => {
  expect(await history(deployedAt(-30, [LOOPING], { pods: startedAt(-30) }).toSpliced(2, 1))).toEqual([undefined, []]);
});

test.for([
  ['its first back-off', -20, -20],
  ['the last crash, if the back-off is of an earlier loop', -2000, -1],
])('a loop after a long run dates from %s, and the template is not blamed', async ([, backOffAt, since]) => {
  const objects = deployedAt(-3000, [LOOPING], { pods: startedAt(-3000) });
  const backOff = event(objects[3], 'BackOff', 'Back-off restarting failed container', -1);
  backOff.metadata.creationTimestamp = at(backOffAt);
  expect(await history([...objects, backOff])).toEqual([`total ${at(since)}`, []]);
});

test.for([
  ['long after the last scaling', -3000, `partial ${at(-50)}`],
  ['as it is scaled up', -50, undefined],
])('a pod that is refused %s', async ([, scaledAt, outage]) => {
  const conditions = [ROLLED_OUT, condition('ReplicaFailure', 'True', 'FailedCreate', '', -50)];
  expect((await history(deployedAt(scaledAt, [UP, UP, UP], { replicas: 4, conditions })))[0]).toBe(outage);
});

test.for([
  ['long after the others were ready', -3000, `partial ${at(-20)}`],
  ['in the usual order', -21, undefined],
])("a StatefulSet's pod that is made %s", async ([, readyAt, outage]) => {
  const pods = [['new'], ['new', STARTING, { creationTimestamp: at(-20) }]];
  const objects = podSet('StatefulSet', pods, { status: { currentRevision: 'new' } });
  objects[0].metadata.managedFields = written(-3000);
  objects[1].status.conditions = [condition('Ready', 'True', '', '', readyAt)];
  expect((await history(objects))[0]).toBe(outage);
});

const timesOf = async (objects) => {
  const { outage } = await explained(objects);
  return outage && [outage.failingSince, outage.since].map((time) => time && (Date.parse(time) - START) / 1000);
};
/** Its second run ended at once, a second ago. */
const CRASHES_AT_ONCE = { restartCount: 1, state: ending(1, -1, { startedAt: at(-1) }) };

/** A workload that was created at this time with all of its pods, and has not been changed. */
function installedAt(time, kind, states) {
  const objects =
    kind === 'Deployment'
      ? deployedAt(time, states).toSpliced(2, 1)
      : podSet(
          kind,
          states.map((state) => ['new', state]),
          { status: { currentRevision: 'new' } },
        );
  Object.assign(objects[0].metadata, { generation: 1, managedFields: written(time) });
  for (const { metadata, status } of objects.filter((each) => each.kind === 'Pod')) {
    metadata.creationTimestamp = at(time);
    status.startTime = at(time);
    status.conditions[0].lastTransitionTime = at(-1);
  }
  return objects;
}

describe.for(['Deployment', 'StatefulSet', 'DaemonSet'])('the first install of a %s', (kind) => {
  test.for([
    ['is not an outage if its first run was short', -45, [CRASHES_AT_ONCE], undefined],
    ['is not an outage while another pod has yet to crash', -30, [LOOPING, UP], undefined],
    ['is not an outage after a slow pull', -300, [{ state: ending(1, -1) }], undefined],
    ['has one once it has run for long', -300, [CRASHES_AT_ONCE], [undefined, -1]],
  ])('%s', async ([, time, states, times]) => {
    expect(await timesOf(installedAt(time, kind, states))).toEqual(times);
  });
});

test('the outage of a pod that served between its crashes dates from the last of them', async () => {
  const objects = deployedAt(-3000, [LOOPING], { pods: startedAt(-3000) });
  const backOff = event(objects[3], 'BackOff', 'Back-off restarting failed container', -1);
  backOff.metadata.creationTimestamp = at(-20);
  expect(await timesOf([...objects, backOff])).toEqual([-20, -1]);
});

describe('the outage of pods that were lost one after another dates from the last loss', () => {
  const conditions = [ROLLED_OUT, condition('Available', 'False', '', '', -500)];

  test.for(['Deployment', 'StatefulSet'])('in a %s whose pods were replaced', async (kind) => {
    const objects = installedAt(-3000, kind, [STARTING, STARTING]);
    if (kind === 'Deployment') objects[0].status.conditions = conditions;
    for (const [index, time] of [-500, -40].entries()) {
      const { metadata, status } = objects.at(index - 2);
      metadata.creationTimestamp = at(time);
      Object.assign(status, { startTime: at(time), conditions: [condition('Ready', 'False', '', '', time)] });
    }
    expect(await timesOf(objects)).toEqual([-500, -40]);
  });

  test('in a Deployment that gets no new ones', async () => {
    const objects = deployedAt(-3000, [], { replicas: 2, conditions });
    objects[1].metadata.managedFields.push({ time: at(-40), fieldsV1: { 'f:status': {} } });
    expect(await timesOf(objects)).toEqual([-500, -40]);
  });
});

test.for(['StatefulSet', 'DaemonSet'])(
  'the first pod of a %s whose controller was late is not an outage',
  async (kind) => {
    const [set, pod] = installedAt(-1, kind, [STARTING]);
    set.metadata.managedFields = written(-30);
    const metadata = { creationTimestamp: at(-2), ownerReferences: ownedBy(set) };
    const revision = object('apps/v1', 'ControllerRevision', 'new', { metadata, revision: 1 });
    expect(await timesOf([set, pod, revision])).toBeUndefined();
  },
);
