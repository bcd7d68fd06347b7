import { describe, expect, test } from 'vitest';
import {
  at,
  condition,
  crashed,
  event,
  NOT_FOUND,
  object,
  pod,
  podSet,
  rollout,
  STARTING,
  TERMINATING,
  UP,
  workload,
} from '../../support/objects.js';
import { brief, explained } from '../../support/saved.js';
import { judged, ScriptedRun } from '../../support/scripted-run.js';

const job = (type = undefined) =>
  workload('Job', {
    status: { active: type ? 0 : 1, conditions: type ? [condition(type, 'True', 'DeadlineExceeded')] : [] },
  });

describe("a cause outlives a Job's pod", () => {
  const attempt = (state, more = {}) => pod('web-x7k2p', state, { owner: job(), ...more });
  const unscheduled = attempt(
    {},
    { status: { conditions: [condition('PodScheduled', 'False', 'Unschedulable', 'no room')] } },
  );

  test.for([
    ['an image', [attempt(NOT_FOUND)], 'failed JobFailed ImageNotFound'],
    ['no node', [unscheduled], 'failed JobFailed Unschedulable'],
    ['but not one that had passed', [unscheduled, attempt(UP)], 'failed JobFailed'],
  ])('as seen: %s', ([, states, verdict]) => {
    const run = new ScriptedRun([job(), states[0]]).at(5, [job(), states.at(-1)]);
    expect(brief(run.at(10, [job()]).at(11, [job('Failed')]).shown)).toBe(verdict);
  });

  const said = (reason, message, type = 'Warning', about = attempt(UP)) => event(about, reason, message, -60, type);
  const pull = ['Failed', 'Failed to pull image "web:2": docker.io/library/web:2: not found'];
  const pulled = said('Pulled', 'Successfully pulled image', 'Normal');
  test.for([
    ['an image', [said(...pull)], ' ImageNotFound'],
    ['a Secret', [pulled, said('Failed', 'Error: secret "db" not found')], ' MissingSecret'],
    [
      'a volume',
      [said('FailedMount', 'MountVolume.SetUp failed for volume "c" : configmap "c" not found')],
      ' MissingConfigMap',
    ],
    ['no node', [said('FailedScheduling', 'no room')], ' Unschedulable'],
    ['but not one that had passed', [said(...pull), pulled, said('Started', 'Started container app', 'Normal')], ''],
    ["nor another workload's with a similar name", [said(...pull, 'Warning', pod('web-admin'))], ''],
    [
      'nor one that it did not create',
      [said(...pull), said('SuccessfulCreate', 'Created pod: web-bbbbb', 'Normal', job())],
      '',
    ],
    [
      'but one that it did, whatever its name',
      [said(...pull, 'Warning', pod('cut')), said('SuccessfulCreate', 'Created pod: cut', 'Normal', job())],
      ' ImageNotFound',
    ],
    ["nor another Job's", [said(...pull, 'Warning', pod('web-admin-x7k2p'))], ''],
  ])('in its events: %s', async ([, events, causes]) => {
    expect(brief(await explained([job('Failed'), pod('unrelated'), ...events]))).toBe(`failed JobFailed${causes}`);
  });
});

describe('a Job that has been removed', () => {
  const earlier = { ...job(), metadata: { ...job().metadata, uid: 'earlier' } };
  const created = event(job(), 'SuccessfulCreate', 'Created pod', -30, 'Normal');
  const completed = (which, time) => event(which, 'Completed', 'Job completed', time, 'Normal');
  const gaveUp = (which, time) =>
    event(which, 'BackoffLimitExceeded', 'Job has reached the specified backoff limit', time);
  const hook = { target: { mayBeGone: true } };
  const ours = { written: { change: 'created', uid: job().metadata.uid } };

  test.for([
    ['a hook that left no trace', [], hook, 'unverified HookRemoved !'],
    ['the same under --strict', [], { ...hook, strict: true }, 'progressing HookRemoved'],
    ['a hook that completed', [gaveUp(earlier, -900), completed(job(), -9)], hook, 'ready Complete'],
    ['a hook that failed', [completed(earlier, -900), created, gaveUp(job(), -9)], hook, 'failed JobFailed'],
    ['one of which only the failure is left', [gaveUp(job(), -9)], hook, 'failed JobFailed'],
    ['any other Job', [completed(job(), -9)], {}, 'failed NotFound'],
    ['ours, before it was read', [completed(job(), 0)], ours, 'ready Complete'],
    ['ours, before it had ended', [completed(earlier, -900), created], ours, 'failed Deleted'],
  ])('%s', ([, events, options, verdict]) => {
    expect(brief(judged(events, { targets: [job()], ...options }))).toBe(verdict);
  });

  test('is not failed by the shared warnings, which would not show that a later run completed', () => {
    const others = Array.from({ length: 8 }, (_, index) => workload('Job', { name: `other-${index}` }));
    const run = new ScriptedRun([], { targets: [job(), ...others], ...hook, strict: true });
    expect(brief(run.at(1, [gaveUp(job(), -9)]).at(700).shown)).toBe('progressing HookRemoved');
  });
});

describe('a pod that a selector picked', () => {
  const picked = (objects) =>
    new ScriptedRun(objects, {
      targets: [],
      before: [{ type: 'query', query: { apiVersion: 'v1', kind: 'Pod', namespace: 'shop', labels: 'app=web' } }],
    });
  const names = ({ report }) => report.objects.map(({ name }) => name);
  const [deployment] = rollout([]);
  const replica = (name, hash, state, metadata = {}, of = deployment.metadata.name) =>
    pod(name, state, {
      owner: workload('ReplicaSet', { name: `${of}-${hash}` }),
      labels: { 'pod-template-hash': hash },
      metadata,
    });
  const old = replica('old', 'aaa', STARTING);

  test('is followed to the next revision', () => {
    const run = picked([old]).at(5, [replica('old', 'aaa', STARTING, TERMINATING), replica('new', 'bbb', STARTING)]);
    expect(run.at(30, [replica('new', 'bbb', UP)]).ending).toBe('ready at 30');
    expect(names(run)).toEqual(['new']);
  });

  test('is followed across a gap, though its peers are ready', () => {
    const peer = replica('peer', 'aaa', UP);
    const run = picked([old, peer])
      .at(5, [peer])
      .at(7, [peer, replica('new', 'aaa', NOT_FOUND)]);
    expect([run.at(100).report.outcome, names(run)]).toEqual(['failed', ['peer', 'new']]);
  });

  test('is dropped if it was surplus', () => {
    const run = picked([old, replica('new', 'bbb', UP)]).at(5, [replica('new', 'bbb', UP)]);
    expect([run.at(100).ending, names(run)]).toEqual(['ready at 10', ['new']]);
  });

  test("is not replaced by another workload's pod", () => {
    const unrelated = replica('api', 'ccc', UP, {}, 'api');
    expect(picked([old, unrelated]).at(5, [unrelated]).at(100).ending).toBe('failed at 65');
  });

  test('is followed to the new pod of the same name in a StatefulSet', () => {
    const member = (state, metadata) => podSet('StatefulSet', [['new', state, metadata]]);
    const run = picked(member(STARTING)).at(5, member(STARTING, TERMINATING)).at(35, []);
    expect(run.at(36, member(UP, { uid: 'next' })).ending).toBe('ready at 36');
  });

  const attempt = (name, phase, created) =>
    pod(name, phase === 'Failed' ? crashed(1) : STARTING, {
      owner: job(),
      spec: { restartPolicy: 'Never' },
      status: { phase },
      metadata: { creationTimestamp: at(created) },
    });
  test("is followed to its Job's next attempt, but fails with the Job", () => {
    const failed = attempt('first', 'Failed', 0);
    const retried = picked([job(), failed]).at(20, [job(), failed, attempt('second', 'Succeeded', 20)]);
    expect([retried.at(100).ending, names(retried)]).toEqual(['ready at 25', ['second']]);
    expect(picked([job(), failed]).at(3, [job('Failed'), failed]).ending).toBe('failed at 3');
  });

  test('fails if it has no controller, as does a named one', () => {
    expect(picked([pod('bare', STARTING)]).at(5, []).ending).toBe('failed at 5');
    expect(new ScriptedRun([old]).at(5, [replica('new', 'bbb', UP)]).ending).toBe('failed at 5');
  });
});

test.for([
  [true, 'failed Deleted'],
  [false, 'timeout NotRead'],
])(
  'an object that we wrote and never saw is deleted only if a fresh read says so (answered: %s)',
  ([answersReads, said]) => {
    const written = { change: 'created', uid: 'Deployment-web' };
    const run = new ScriptedRun([], { targets: [workload('Deployment')], written, answersReads }).at(700);
    expect(`${run.report.outcome} ${run.shown.reason}`).toBe(said);
  },
);

test("a pod that its deletion stopped is not complete, though the kubelet's final delete comes later", () => {
  const stopped = (deletionTimestamp, deletionGracePeriodSeconds) =>
    object('v1', 'Pod', 'task', {
      metadata: {
        deletionTimestamp,
        deletionGracePeriodSeconds,
        resourceVersion: `${100 - deletionGracePeriodSeconds}`,
      },
      spec: { restartPolicy: 'Never', containers: [{ name: 'app' }] },
      status: {
        phase: 'Succeeded',
        containerStatuses: [{ name: 'app', state: { terminated: { exitCode: 0, finishedAt: at(0) } } }],
      },
    });
  const run = new ScriptedRun([pod('task', STARTING, { spec: { restartPolicy: 'Never' } })]).at(2);
  run.server = [];
  run.send(
    { type: 'put', feed: 'all', object: stopped(at(30), 30) },
    { type: 'remove', feed: 'all', object: stopped(at(2), 0) },
  );
  expect(brief(run.at(700).shown)).toBe('failed Deleted');
});
