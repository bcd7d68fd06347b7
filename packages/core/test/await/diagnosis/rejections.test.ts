import { describe, expect, test } from 'vitest';
import { at, condition, event, pod, podSet, rollout, STARTING, UP, workload } from '../../support/objects.js';
import { judged, ScriptedRun } from '../../support/scripted-run.js';
import { causesOf } from './support.js';

const SYSCTL = ['SysctlForbidden', 'forbidden sysctl: "net.core.somaxconn" not allowlisted'];
const born = (subject, time, status = subject.status) => ({
  ...subject,
  metadata: { ...subject.metadata, creationTimestamp: at(time), uid: `${subject.metadata.name}@${time}` },
  status,
});
const rejected = ([reason, message] = SYSCTL) => ({ phase: 'Failed', reason, message: `Pod was rejected: ${message}` });
const NEW = { phase: 'Pending' };
const UNPLACED = { phase: 'Pending', conditions: [condition('PodScheduled', 'False', 'Unschedulable', 'no room')] };

describe('a Deployment', () => {
  /** Its pods, created a second apart up to now. `undefined` is one that starts. */
  const withPods = (...statuses) => {
    const [web, next, previous, ...pods] = rollout(
      statuses.map(() => STARTING),
      { replicas: 1 },
    );
    return [web, next, previous, ...pods.map((each, index) => born(each, index - pods.length + 1, statuses[index]))];
  };
  const thrice = (why) => Array(3).fill(rejected(why));

  test.for([
    SYSCTL,
    ['OutOfnvidia.com/gpu', "Node didn't have enough resource"],
    ['NodeAffinity', 'Predicate NodeAffinity failed'],
    ['Evicted', 'The node had condition: [DiskPressure]. '],
    ['SomethingNew', 'a reason of a later version'],
  ])('whose every pod is rejected with %s is stuck', (why) => {
    expect(judged(withPods(...thrice(why), NEW)).causes).toMatchObject([
      {
        reason: 'PodRejected',
        severity: 'stuck',
        message: expect.stringContaining(why[0]),
        hint: 'kubectl describe node/node-1',
      },
    ]);
  });

  test.for([
    ['one pod was rejected', [rejected(), NEW]],
    ['a later pod was let in', [...thrice(), undefined]],
    ['the next pod waits for another node', [...thrice(), UNPLACED]],
    ['the node is shutting down', thrice(['NodeShutdown', 'Pod was rejected as the node is shutting down.'])],
  ])('is not stuck where %s', ([, statuses]) => {
    const causes = causesOf(withPods(...statuses));
    expect([causes.includes('PodRejected slow'), causes.join()]).toEqual([true, expect.not.stringContaining('stuck')]);
  });

  test('is not stuck on pods that were rejected long ago', () => {
    const [web, next, ...rest] = withPods(...thrice());
    const lacking = [web, { ...next, status: { ...next.status, replicas: 0 } }, ...rest];
    expect([599, 600].map((after) => causesOf(lacking, { after, timeoutMs: 0 }))).toEqual([['PodRejected stuck'], []]);
  });

  test('is stuck though an earlier pod was let in', () => {
    expect(causesOf(withPods(undefined, ...thrice()))).toEqual(['PodRejected stuck']);
  });
});

describe('a DaemonSet', () => {
  const [set, member] = podSet('DaemonSet', [['new', STARTING]]);
  const withPod = (time, status) => [set, born(member, time, status)];

  test('whose rejected pods come and go fails', () => {
    const run = new ScriptedRun(withPod(0, rejected()));
    for (const time of [1, 3, 7, 15, 31, 63]) run.at(time, withPod(time, NEW)).at(time, withPod(time, rejected()));
    expect(run.at(700).ending).toMatch(/^failed at 6\d$/);
  });

  test('is not stuck on one rejection', () => {
    expect(causesOf(withPod(0, rejected()))).toEqual(['PodRejected slow']);
    const run = new ScriptedRun(withPod(0, rejected()), { graceMs: 0 }).at(1, withPod(1));
    expect(run.at(700).ending).toBe('timeout at 600');
  });

  test('is still stuck after the longest back-off', () => {
    expect(causesOf(withPod(-890, rejected()))).toEqual(['PodRejected stuck']);
  });
});

describe('a StatefulSet', () => {
  const [set, member] = podSet('StatefulSet', [['new', STARTING]]);
  const rejections = (...times) => times.map((time) => event(born(member, time), ...SYSCTL, time));
  const readsWarnings = (objects) => new ScriptedRun(objects).needs.some(({ fields }) => fields === 'type=Warning');

  test.for([
    ['is gone', []],
    ['is new', [born(member, 0, NEW)]],
    ['is rejected', [born(member, 0, rejected())]],
  ])('is stuck by the events of earlier pods, while the pod of that name %s', ([, pods]) => {
    expect(causesOf([set, ...pods, ...rejections(-2, -1, 0)])).toEqual(['PodRejected stuck']);
  });

  test.for([
    ['once', [born(member, 0, NEW), ...rejections(-1)]],
    ['until one was let in', [member, ...rejections(-3, -2, -1)]],
    ['a while ago', [born(member, 0, NEW), ...rejections(-62, -61, -60)]],
  ])('is not, if its pods were rejected %s', ([, objects]) => expect(causesOf([set, ...objects])).toEqual([]));

  test('has the warnings of its namespace read only once there is a sign', () => {
    const lacking = { ...set, status: { ...set.status, replicas: 0 } };
    const created = (count) => ({
      ...event(set, 'SuccessfulCreate', 'create Pod web-0 in StatefulSet web successful', 0, 'Normal'),
      count,
    });
    expect(readsWarnings([set, born(member, 0, NEW)])).toBe(false);
    expect(readsWarnings([lacking, created(3)])).toBe(false);
    expect(readsWarnings([lacking, created(13)])).toBe(true);
    expect(readsWarnings([set, born(member, 0, rejected())])).toBe(true);
  });
});

test("a Job's rejected pods are stuck long before its backoffLimit is used up", () => {
  const owner = workload('Job');
  const pods = ['a', 'b', 'c'].map((name) => born(pod(name, UP, { owner }), 0, rejected()));
  expect(causesOf([owner, ...pods])).toEqual(['PodRejected stuck']);
});
