import { describe, expect, test } from 'vitest';
import { crashed, ending, event, pod, rollout, STARTING, waiting } from '../../support/objects.js';
import { explained } from '../../support/saved.js';
import { judged, ScriptedRun } from '../../support/scripted-run.js';
import { causesOf } from './support.js';

const runc = (text, time = '2030-01-01T00:00:00Z') =>
  `container create failed: time="${time}" level=error msg=${JSON.stringify(`runc create failed: unable to start container process: ${text}`)}\n`;
const crun = (text) => `container create failed: ${text}\n`;
const uncreated = (message) => waiting('CreateContainerError', message);
const NO_FILE = 'exec: "/app": stat /app: no such file or directory';

test.for([
  ['CommandNotFound stuck', runc(NO_FILE)],
  ['CommandNotFound stuck', runc('error during container init: exec: "app": executable file not found in $PATH')],
  ['CommandNotFound stuck', crun('executable file `/app` not found: No such file or directory')],
  ['CommandNotFound stuck', crun('cannot find `` in $PATH: No such file or directory')],
  ['CommandNotFound stuck', 'failed to generate spec: no command specified'],
  ['WrongArchitecture stuck', crun('exec container process `/app`: Exec format error')],
  ['StartError stuck', runc('exec: "/app": permission denied')],
  ['StartError stuck', runc('exec: "/app": is a directory')],
  ['StartError stuck', crun('the path `/app` exists but it is not executable: Operation not permitted')],
  ['StartError stuck', crun('open executable: Permission denied')],
  ['StartError stuck', runc('chdir to cwd ("/home/app") set in config.json failed: permission denied')],
  ['StartError stuck', runc('error mounting "/a" to rootfs at "/etc": not a directory')],
  ['StartError stuck', 'unable to find user app: no matching entries in passwd file'],
  ['OOMKilled stuck', 'set memory limit 1 too low; should be at least 12582912 bytes'],
  ['OOMKilled stuck', runc('container init was OOM-killed (memory limit too low?)')],
  ['SecurityContextRefused stuck', 'setup seccomp: unable to load local profile "/p.json": no such file or directory'],
  ['SecurityContextRefused stuck', 'failed to generate apparmor spec opts: apparmor profile not found strict'],
  ['StartError slow', runc('error loading seccomp filter: errno 524')],
  ['StartError slow', runc('unable to apply cgroup configuration: no such file or directory')],
  ['StartError slow', 'failed to reserve container name "apparmor-loader_web_shop_0"'],
  ['StartError slow', 'context deadline exceeded'],
])('%s: %s', ([expected, message]) => {
  expect(causesOf([pod('web', uncreated(message))])).toEqual([expected]);
});

test("CRI-O's log lines are one cause, whenever each was written", () => {
  const states = ['00', '07'].map((second) => uncreated(runc(NO_FILE, `2030-01-01T00:00:${second}Z`)));
  expect(judged(rollout(states)).causes).toMatchObject([{ message: NO_FILE }]);
});

test.for([
  ['WrongArchitecture', ['{"msg":"exec container process `/app`: Exec format error","level":"error"}']],
  ['CommandNotFound', ['exec /app: no such file or directory']],
  ['CommandNotFound', ['exec container process (missing dynamic library?) `/app`: No such file or directory']],
  ['CrashLoop', ['starting', 'exec /plugin: no such file or directory']],
])('%s: the log %j', ([reason, logs]) => {
  expect(causesOf([pod('web', crashed(1))], { logs })).toEqual([`${reason} stuck`]);
});

test.for([
  ["killed at its pod's memory limit of 1Gi", {}],
  [
    "killed at its memory limit of 64Mi or its pod's memory limit of 1Gi",
    { resources: { limits: { memory: '64Mi' } } },
  ],
])('%s', ([message, container]) => {
  const spec = { resources: { limits: { memory: '1Gi' } } };
  expect(judged([pod('web', crashed(1, 137, { reason: 'OOMKilled' }), { spec, container })]).causes).toMatchObject([
    { message },
  ]);
});

test('an event that was combined with others reads as any other, live or saved', async () => {
  const web = pod('web', STARTING);
  const objects = [web, event(web, 'Unhealthy', '(combined from similar events): Readiness probe failed: 503')];
  const causes = [{ reason: 'ReadinessProbeFailed', message: 'Readiness probe failed: 503' }];
  expect(judged(objects).causes).toMatchObject(causes);
  expect((await explained(objects)).causes).toMatchObject(causes);
});

describe('a postStart hook', () => {
  const HOOKED = { lifecycle: { postStart: { exec: { command: ['warm-up'] } } } };
  const CREATING = waiting('ContainerCreating');
  const news = (subject, reason, name, { time = 1, count = 1 } = {}) => {
    const { involvedObject, ...rest } = event(subject, reason, '', time, 'Normal');
    const metadata = { ...rest.metadata, name: `${reason}-${name}` };
    return { ...rest, metadata, count, involvedObject: { ...involvedObject, fieldPath: `spec.containers{${name}}` } };
  };
  const hooked = (state) => pod('web', state, { container: HOOKED });
  const started = (subject, more) => [subject, news(subject, 'Started', 'app', more)];
  const withSidecar = pod('web', waiting('PodInitializing'), {
    container: HOOKED,
    spec: { initContainers: [{ name: 'proxy', restartPolicy: 'Always', ...HOOKED }] },
    status: { initContainerStatuses: [{ name: 'proxy', ...waiting('PodInitializing') }] },
  });
  const proxyStarted = [withSidecar, news(withSidecar, 'Started', 'proxy')];
  const once = { restartCount: 0, state: ending(1) };

  test.for([
    ['has not returned', started(hooked(CREATING)), 11, ['HookRunning app']],
    ['has only just begun', started(hooked(CREATING)), 10, []],
    ['waits for its image', [hooked(CREATING)], 20, []],
    ['is not there', started(pod('web', CREATING)), 20, []],
    ['has returned', started(hooked(STARTING)), 20, []],
    ["is a sidecar's", proxyStarted, 20, ['HookRunning proxy']],
    ["follows a sidecar's", [...proxyStarted, news(withSidecar, 'Started', 'app')], 20, ['HookRunning app']],
    ['hangs after a crash', started(hooked(once), { count: 2 }), 20, ['CrashLoop app', 'HookRunning app']],
    ['returned before a quick crash', started(hooked(once)), 20, ['CrashLoop app']],
  ])('that %s', ([, objects, after, expected]) => {
    expect(judged(objects, { after }).causes.map(({ reason, container }) => `${reason} ${container}`)).toEqual(
      expected,
    );
  });

  test('never ends the wait by itself', () => {
    expect(new ScriptedRun(started(hooked(CREATING))).at(700).ending).toBe('timeout at 600');
  });

  test('is suspected where events may not be read', () => {
    const [cause] = judged([hooked(CREATING)], { after: 30, forbidden: ['Event'] }).causes;
    expect(cause.message).toContain('postStart hook of "app"');
  });
});
