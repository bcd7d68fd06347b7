import { expect, test } from 'vitest';
import { at, condition, ending, event, podSet, rollout, STARTING, UP } from '../../support/objects.js';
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
    outage && `${outage.extent} ${new Date(outage.since).toISOString()}`,
    changes.map(({ fromRevision }) => fromRevision),
  ];
};

test('pods that have crashed since they replaced the old ones are an outage from then, caused by the template', async () => {
  expect(await history(deployedAt(-30, [LOOPING], { pods: startedAt(-30) }))).toEqual([`total ${at(-30)}`, [1]]);
});

test('a first revision that has only ever crashed is no outage', async () => {
  expect(await history(deployedAt(-30, [LOOPING], { pods: startedAt(-30) }).toSpliced(2, 1))).toEqual([undefined, []]);
});

test.for([
  ['its first back-off', -20, -20],
  ['the last crash, if the back-off is of an earlier loop', -2000, -1],
])('a loop after a long run dates from %s, and the template is no suspect', async ([, backOffAt, since]) => {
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
  ['in its turn', -21, undefined],
])("a StatefulSet's pod that is made %s", async ([, readyAt, outage]) => {
  const pods = [['new'], ['new', STARTING, { creationTimestamp: at(-20) }]];
  const objects = podSet('StatefulSet', pods, { status: { currentRevision: 'new' } });
  objects[0].metadata.managedFields = written(-3000);
  objects[1].status.conditions = [condition('Ready', 'True', '', '', readyAt)];
  expect((await history(objects))[0]).toBe(outage);
});
