import { expect, test } from 'vitest';
import { ending, pod, running, workload } from '../../support/objects.js';
import { endingOf, judged, ScriptedRun } from '../../support/scripted-run.js';
import { causesOf } from './support.js';

/** A Job whose container `app` has ended, beside `proxy`. */
function job(
  exitCode,
  { spec = {}, status = {}, policy = 'Never', isInjected = false, app = {}, podSpec = {}, metadata = {} } = {},
) {
  const containers = [{ name: 'app', ...app }, { name: 'proxy' }];
  const template = { spec: { containers: isInjected ? containers.slice(0, 1) : containers, ...podSpec } };
  const owner = workload('Job', { spec: { backoffLimit: 0, template, ...spec }, status: { active: 1, ...status } });
  const containerStatuses = [
    { name: 'app', restartCount: 0, state: ending(exitCode) },
    { name: 'proxy', restartCount: 0, ...running(-5) },
  ];
  return [
    owner,
    pod('web-a', {}, { owner, metadata, spec: { restartPolicy: policy, containers }, status: { containerStatuses } }),
  ];
}

const retrying = (more = {}) => ({ ...more, spec: { backoffLimit: 3 } });
const DEADLINE = { podSpec: { activeDeadlineSeconds: 300 } };

test.for([
  ['stuck', 'there is no retry', {}],
  ['stuck', 'the retry cannot come while the pod is open', retrying()],
  ['stuck', 'the other container was injected', retrying({ isInjected: true })],
  ['slow', "the pod's deadline will bring a retry", retrying(DEADLINE)],
  ['stuck', 'it would, but this was the last try', retrying({ ...DEADLINE, status: { failed: 3 } })],
  ['slow', 'other pods may be enough', { spec: { successPolicy: { rules: [{ succeededCount: 1 }] } } }],
])('a failure beside a running container is %s where %s', ([severity, , options]) => {
  expect(causesOf(job(2, options))).toEqual([`HeldBySidecar ${severity}`]);
});

test.for([
  ["the pod's policy", { policy: 'OnFailure' }],
  ['its own policy', { app: { restartPolicy: 'OnFailure' } }],
  ['its rules', { app: { restartPolicy: 'Never', restartPolicyRules: [{ action: 'Restart' }] } }],
])('a container that %s will restart is only an attempt', ([, options]) => {
  expect(causesOf(job(2, options))).toEqual(['JobRetrying slow']);
});

test('the failure ends the wait, with its log and the name of the sidecar', () => {
  const run = new ScriptedRun(job(2), { logs: ['column exists'] }).at(700);
  expect(run.ending).toBe('failed at 60');
  expect(run.shown.causes).toMatchObject([
    { container: 'app', logs: ['column exists'], message: expect.stringMatching(/code 2.*"proxy"/s) },
  ]);
});

test('a container that outlasts a finished one is named after a moment, and waited for', () => {
  expect(causesOf(job(0), { after: 9 })).toEqual([]);
  expect(judged(job(0), { after: 10 }).causes).toMatchObject([{ reason: 'HeldBySidecar', container: 'proxy' }]);
  expect(endingOf(job(0))).toBe('timeout at 600');
});

test('a bare pod has no retry', () => {
  expect(causesOf(job(2).slice(1))).toEqual(['HeldBySidecar stuck']);
});
