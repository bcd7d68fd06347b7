import { describe, expect, test } from 'vitest';
import { refOf } from '../../../src/model/object.js';
import {
  at,
  condition,
  crashed,
  NOT_FOUND,
  object,
  ownedBy,
  pod,
  podSet,
  rollout,
  STARTING,
  template,
  UP,
  workload,
} from '../../support/objects.js';
import { ScriptedRun } from '../../support/scripted-run.js';

const NAMESPACE = object('v1', 'Pod', 'any').metadata.namespace;

/** A run whose command has just started. */
class Command extends ScriptedRun {
  constructor(objects, { named = [], labels = '', interruptOnFailure = false, ...options } = {}) {
    const targets = named.map((each) => ({ ref: refOf(each) }));
    const scope = { namespace: NAMESPACE, labels, customKinds: [], targets, queries: [] };
    super(objects, { ...options, targets: [], run: { interruptOnFailure }, before: [{ type: 'commandScope', scope }] });
  }

  exits(exitCode = 0, tool = undefined) {
    return this.send({ type: 'commandEnded', exitCode, tool });
  }

  /** How it ends if nothing more happens, with each object's reason. */
  get result() {
    this.at(5000);
    return [this.ending, ...(this.report?.objects ?? []).map(({ name, reason }) => `${name} ${reason}`)].join(', ');
  }
}

/** A Deployment that runs this image, with pods in these states. */
function app(image, states, { name = 'web', metadata = {}, ...options } = {}) {
  const [deployment, replicaSet, , ...pods] = rollout(states, { name, ...options });
  const withImage = (each) => ({ ...each, spec: { ...each.spec, template: template(name, image) } });
  const set = withImage({ ...replicaSet, metadata: { ...replicaSet.metadata, creationTimestamp: at(1) } });
  const readyReplicas = states.filter(({ ready }) => ready).length;
  const status = { ...deployment.status, readyReplicas };
  return [withImage({ ...deployment, metadata: { ...deployment.metadata, ...metadata }, status }), set, ...pods];
}

const V1 = app('web:1', [UP]);
const V2 = app('web:2', [UP]);
const BROKEN = app('web:2', [NOT_FOUND]);
const UNCHANGED = app('web:2', [NOT_FOUND], { name: 'other' });
const job = (type, metadata = {}) =>
  workload('Job', { name: 'migrate', metadata, status: { conditions: [condition(type, 'True')] } });
const HOOK = { annotations: { 'helm.sh/hook': 'pre-upgrade' } };
const runningHook = workload('Job', { name: 'migrate', metadata: HOOK, status: { active: 1 } });
const stuckHook = [runningHook, pod('migrate-x', NOT_FOUND, { owner: runningHook, labels: { app: 'migrate' } })];
const inRelease = (name) => ({ annotations: { 'meta.helm.sh/release-name': name } });
const service = (selector = 'web') =>
  object('v1', 'Service', 'front', { spec: { selector: { app: selector }, ports: [{ port: 80 }] } });
const ingress = (name) =>
  object('networking.k8s.io/v1', 'Ingress', 'door', {
    spec: { defaultBackend: { service: { name, port: { number: 80 } } } },
    status: { loadBalancer: { ingress: [{ ip: '192.0.2.1' }] } },
  });
const autoscaler = object('autoscaling/v2', 'HorizontalPodAutoscaler', 'other', {
  spec: { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'other' } },
});
const scaled = app('web:2', [NOT_FOUND, NOT_FOUND], { name: 'other' });
const ofCronJob = { ownerReferences: ownedBy(object('batch/v1', 'CronJob', 'nightly')) };

/** The cluster goes through these states, 10 s apart, and then the command ends. */
function through([first, ...later], exitCode = 0, options = {}) {
  const run = new Command(first, options);
  for (const [index, objects] of later.entries()) run.at(10 * (index + 1), objects);
  return run.exits(exitCode);
}

describe('after a command that succeeds', () => {
  test.for([
    ['a changed workload is judged', [V1, V2], 'ready at 10, web Ready'],
    ['so is a new one', [[], BROKEN], 'failed at 70, web ImageNotFound'],
    [
      'an unchanged workload is not',
      [
        [...V1, ...UNCHANGED],
        [...V2, ...UNCHANGED],
      ],
      'ready at 10, web Ready',
    ],
    [
      'nor one that its autoscaler has scaled',
      [
        [...V1, ...UNCHANGED, autoscaler],
        [...V2, ...scaled, autoscaler],
      ],
      'ready at 10, web Ready',
    ],
    [
      'but one that the command has scaled',
      [
        [...V1, ...UNCHANGED],
        [...V1, ...scaled],
      ],
      'failed at 70, other ImageNotFound',
    ],
    ["a CronJob's own run is not", [V1, [...V2, job('Failed', ofCronJob)]], 'ready at 10, web Ready'],
    [
      'but one that was started by hand',
      [V1, [...V1, job('Failed', { ...ofCronJob, annotations: { 'cronjob.kubernetes.io/instantiate': 'manual' } })]],
      'failed at 10, migrate JobFailed',
    ],
    ['a Job counts after it has gone', [V1, [...V2, job('Failed')], V2], 'failed at 20, web Ready, migrate JobFailed'],
    [
      'unless it was run again',
      [V1, [...V1, job('Failed')], [...V1, job('Complete', { uid: 'second' })]],
      'ready at 20, migrate Complete',
    ],
    ['a deletion is not a failure', [[...V1, ...UNCHANGED], UNCHANGED], 'ready at 10'],
    ['nor is a new name', [UNCHANGED, [...UNCHANGED, ...V2], V2], 'ready at 20, web Ready'],
    ['nor a first try that another replaces', [[], UNCHANGED, V2], 'ready at 20, web Ready'],
    ['nor a second template that works', [V1, BROKEN, app('web:3', [UP])], 'ready at 20, web Ready'],
    [
      'nor a workload that was made again',
      [V1, [], app('web:1', [UP], { metadata: { uid: 'second' } }).slice(0, 1)],
      expect.stringMatching(/^ready at 20/),
    ],
    [
      'a stuck hook that was removed is one',
      [V1, [...V1, ...stuckHook], V1],
      'failed at 20, web Ready, migrate ImageNotFound',
    ],
    [
      'so is a release that Helm took back while it was slow',
      [[], app('web:2', [STARTING], { metadata: inRelease('a') }), []],
      'failed at 20, web RolledBack',
    ],
    ['a rollback is one', [V1, BROKEN, V1], 'failed at 20, web ImageNotFound'],
    ['even of a template that was ready', [V1, V2, V1], 'failed at 20, web RolledBack'],
    ['and so is an install that was taken back', [[], BROKEN, []], 'failed at 20, web ImageNotFound'],
    [
      'also beside another release',
      [[], [...app('web:2', [NOT_FOUND], { name: 'other', metadata: inRelease('a') }), ...V2], V2],
      'failed at 20, web Ready, other ImageNotFound',
    ],
    [
      'a broken workload of the same Helm release is judged too',
      ['web:1', 'web:2'].map((image) => [
        ...app(image, [UP], { metadata: inRelease('a') }),
        ...app('web:2', [NOT_FOUND], { name: 'other', metadata: inRelease('a') }),
      ]),
      'failed at 70, web Ready, other ImageNotFound',
    ],
    [
      'a Service must still reach pods',
      [
        [...V1, service()],
        [...V1, service('wbe')],
      ],
      'failed at 70, front NoMatchingPods, web Ready',
    ],
    ['unless its workload was deleted', [[...V1, service()], [service()]], 'ready at 10'],
    [
      'or scaled to zero',
      [
        [...V1, service()],
        [...app('web:1', []), service()],
      ],
      'ready at 10, web Ready',
    ],
    [
      'an idle one is not judged',
      [
        [...V1, service('idle')],
        [...V2, service('idle')],
      ],
      'ready at 10, web Ready',
    ],
    [
      'an Ingress must keep its backend',
      [
        [...V1, service(), ingress('front')],
        [...V2, ingress('front')],
      ],
      'failed at 70, web Ready, door MissingBackend',
    ],
  ])('%s', ([, states, result]) => {
    expect(through(states).result).toEqual(result);
  });

  test('a StatefulSet that goes back to a revision from before the command was rolled back', () => {
    const running = (image) => podSet('StatefulSet', [['new']], { spec: { template: template('web', image) } });
    const first = object('apps/v1', 'ControllerRevision', 'web-1', {
      metadata: { ownerReferences: ownedBy(running('web:1')[0]), creationTimestamp: at(-600) },
      revision: 1,
      data: { spec: { template: { $patch: 'replace', ...template('web', 'web:1') } } },
    });
    const states = ['web:2', 'web:3', 'web:1'].map((image) => [...running(image), first]);
    expect(through(states).result).toBe('failed at 20, web RolledBack');
  });

  test('a waiver lets a rollback through', () => {
    expect(through([V1, V2, V1], 0, { waive: ['RolledBack'] }).result).toBe('ready at 20, web Ready');
  });

  test('a rollback that comes later still fails it', () => {
    expect(through([V1, BROKEN]).at(30, V1).result).toBe('failed at 30, web ImageNotFound');
  });

  test('what others change later is not judged', () => {
    const run = through([V1, app('web:2', [STARTING])]).at(20, [...app('web:2', [STARTING]), ...UNCHANGED]);
    expect(run.at(200, [...V2, ...UNCHANGED]).result).toBe('ready at 200, web Ready');
  });

  test('a selector narrows the scope', () => {
    const labelled = (image) => app(image, [UP], { metadata: { labels: { team: 'shop' } } });
    const states = [labelled('web:1'), [...labelled('web:2'), ...UNCHANGED]];
    expect(through(states, 0, { labels: 'team=shop' }).result).toBe('ready at 10, web Ready');
  });

  test.for([
    [
      'is judged though it has not changed',
      [
        [...V1, ...UNCHANGED],
        [...V2, ...UNCHANGED],
      ],
      'failed at 70, web Ready, other ImageNotFound',
    ],
    ['may be deleted', [[...V1, ...UNCHANGED], V2], 'ready at 10, web Ready'],
    ['must exist', [V1, V2], 'error at 10, web Ready, other NotFound'],
  ])('a named target %s', ([, states, result]) => {
    expect(through(states, 0, { named: UNCHANGED.slice(0, 1) }).result).toBe(result);
  });

  test("Pulumi's annotation does not skip a workload, and ours does", () => {
    const skipped = (key) => [[], app('web:2', [NOT_FOUND], { metadata: { annotations: { [key]: 'true' } } })];
    expect(through(skipped('pulumi.com/skipAwait')).result).toBe('failed at 70, web ImageNotFound');
    expect(through(skipped('rollout-await/skip')).result).toBe('ready at 10, web Skipped');
  });
});

describe('if nothing has changed', () => {
  test.for([
    ['healthy workloads pass', [V1], 'ready at 0, web Ready'],
    ['a broken one fails', [BROKEN], 'failed at 60, web ImageNotFound'],
    [
      'a hook that ran again hides nothing',
      [BROKEN, [...BROKEN, job('Complete', HOOK)]],
      'failed at 70, migrate Complete, web ImageNotFound',
    ],
    [
      'nor does a Job that is made anew each time',
      [BROKEN, [...BROKEN, job('Complete', { generateName: 'migrate-' })]],
      'failed at 70, migrate Complete, web ImageNotFound',
    ],
    ['an old hook does not count', [[...V1, job('Failed', HOOK)]], 'ready at 0, web Ready'],
  ])('%s', ([, states, result]) => {
    const run = through(states);
    expect(run.result).toBe(result);
    expect(run.report).toMatchObject({
      run: { changed: false },
      warnings: [expect.stringContaining('nothing changed')],
    });
  });

  test('an empty scope is an error', () => {
    expect(through([[]]).report).toMatchObject({
      outcome: 'error',
      error: { message: expect.stringContaining('namespace and context') },
    });
  });
});

describe('while the command runs', () => {
  test('no failure and no deadline ends the run, and the command may still fix things', () => {
    const run = new Command(V1, { timeoutMs: 30_000 }).at(10, BROKEN).at(900);
    expect(run.shown).toMatchObject({ state: 'failed', reason: 'ImageNotFound' });
    expect(run.effects).not.toContain('interruptCommand');
    expect(run.at(910, V2).exits().result).toBe('ready at 910, web Ready');
  });

  test('the timeout and the grace count from its end', () => {
    const after = (objects) => new Command(V1, { timeoutMs: 90_000 }).at(10, objects).at(900).exits().result;
    expect(after(app('web:2', [STARTING]))).toMatch(/^timeout at 990/);
    expect(after(BROKEN)).toBe('failed at 960, web ImageNotFound');
  });

  test('it is interrupted once, and only for what it has changed', () => {
    const run = new Command(BROKEN, { interruptOnFailure: true, named: BROKEN.slice(0, 1) }).at(200);
    const interruptions = () => run.effects.filter((type) => type === 'interruptCommand').length;
    expect(interruptions()).toBe(0);
    run.at(210, app('web:3', [NOT_FOUND])).at(269);
    expect(interruptions()).toBe(0);
    expect(run.at(400).exits().result).toBe('failed at 400, web ImageNotFound');
    expect(interruptions()).toBe(1);
  });

  test('a rollback that follows the interruption is seen to its end', () => {
    const { report } = new Command(V1, { interruptOnFailure: true }).at(10, BROKEN).at(80, V1).exits(1);
    expect(report.objects[0].causes).toMatchObject([
      { reason: 'ImageNotFound' },
      { message: expect.stringContaining('Now: 1 of 1') },
    ]);
  });

  test('its last write is not missed by a watch that is behind', () => {
    const run = new Command(V1);
    run.server = BROKEN;
    expect(run.exits().result).toBe('failed at 60, web ImageNotFound');
    expect(run.report.run.changed).toBe(true);
  });

  test('a cluster that does not answer after it gives no success', () => {
    expect(through([V1, V2], 0, { answersReads: false }).result).toMatch(/^timeout at 613/);
  });

  test('it is not started if no workload may be listed', () => {
    const run = new Command([], { forbidden: ['Deployment', 'StatefulSet', 'DaemonSet', 'Job'] });
    expect(run.report.error.reason).toBe('Refused');
    expect(run.effects).not.toContain('startCommand');
  });
});

describe('after a command that fails', () => {
  test.for([
    ['a known cause is reported at once', [V1, BROKEN], 'failed at 10, web Starting'],
    ['one that is not known gets a moment', [V1, app('web:2', [STARTING])], 'failed at 22, web Starting'],
    ['the cause outlives a clean-up', [V1, BROKEN, []], 'failed at 20, web ImageNotFound'],
    ['and a return to another template', [V1, BROKEN, app('web:0', [UP])], 'failed at 20, web ImageNotFound'],
    ['a verdict that has failed stays so', [V1, ...Array(8).fill(BROKEN)], 'failed at 80, web ImageNotFound'],
    ['an empty scope is no error', [[]], 'failed at 0'],
  ])('%s', ([, states, result]) => {
    expect(through(states, 7).result).toEqual(result);
  });

  test('the log outlives a rollback that takes the pod first, and no hint leads to what has gone', () => {
    const crashing = app('web:2', [crashed(3)]);
    const run = through([V1, crashing, crashing.slice(0, 2), V1], 1, { logs: ['schema 42 is unknown'] });
    const [cause, rolledBack] = run.report.objects[0].causes;
    expect(cause).toMatchObject({ reason: 'CrashLoop', logs: ['schema 42 is unknown'] });
    expect(cause.hint).toBeUndefined();
    expect(rolledBack).toMatchObject({ reason: 'RolledBack', message: expect.stringContaining('Now: 1 of 1') });
    expect(run.report.run.advice).toBeUndefined();
  });

  const writtenBy = (manager) => ({ managedFields: [{ manager, fieldsV1: { 'f:spec': { 'f:template': {} } } }] });
  test.for([
    ['Terraform', undefined, /Terraform's own wait.*wait_for_rollout = false/],
    ['Helm', 'pulumi-kubernetes', /Helm's own wait.*--wait/],
    [undefined, 'pulumi-kubernetes', /Pulumi's own wait.*skipAwait/],
    [undefined, 'kubectl', /wait_for_rollout.*skipAwait.*--wait/],
  ])('ready workloads are said to be so, with the setting of %s or %s', ([tool, manager, advice]) => {
    const { report } = new Command(app('web:1', [UP], { metadata: writtenBy(manager) })).exits(1, tool);
    expect(report.run).toMatchObject({
      message: expect.stringContaining('the workloads are ready'),
      advice: expect.stringMatching(advice),
    });
  });
});
