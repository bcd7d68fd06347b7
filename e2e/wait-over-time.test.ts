import { annotated } from './support/applying.js';
import {
  configMap,
  deployment,
  httpProbe,
  job,
  MISSING_IMAGE,
  manifest,
  readyAfter,
  script,
} from './support/manifests.js';
import { test } from './support/test.js';
import { HELD, IS_HELD, PROBED, startWait, verdictOf, wait } from './support/waiting.js';
import { defineWidgets } from './support/widgets.js';

const reasonsOf = ({ report }) => report.objects[0].causes.map(({ reason }) => reason);

test.concurrent('a ready container whose liveness probe fails does not pass', async ({ ns, expect }) => {
  // The probe fails at once. Its timeout is how long the wait allows for a report, which a busy kubelet sends late.
  const livenessProbe = httpProbe('/nope', { periodSeconds: 2, timeoutSeconds: 60, failureThreshold: 1000 });
  await ns.apply(deployment('web', { container: { ...readyAfter(), livenessProbe } }));
  expect(await wait(ns, 'deploy/web --grace=LivenessProbeFailed=1s')).toBe('1 LivenessProbeFailed');
});

test.concurrent('a crash loop is not failed by a run from before its ConfigMap changed', async ({ ns, expect }) => {
  const container = { ...script('exit 1'), ...readyAfter(), envFrom: [{ configMapRef: { name: 'settings' } }] };
  await ns.apply([configMap('settings', { MODE: 'a' }), deployment('web', { container })]);
  const pod = await ns.until('pod', ({ status }) => status.containerStatuses?.[0].restartCount >= 2);
  await ns.apply(configMap('settings', { MODE: 'b' }));
  const { restartCount } = (await ns.get(`pod/${pod.metadata.name}`)).status.containerStatuses[0];
  const result = await startWait(ns, 'deploy/web --grace=0').result;
  expect([verdictOf(result), result.stderr]).toEqual([
    '1 CrashLoop',
    expect.stringContaining('before configmap/settings changed'),
  ]);
  expect((await ns.get(`pod/${pod.metadata.name}`)).status.containerStatuses[0].restartCount).toBeGreaterThan(
    restartCount,
  );
});

test.concurrent('a Job that its deadline ended still reports its image, also afterwards', async ({ ns, expect }) => {
  await ns.apply(job('task', { image: MISSING_IMAGE }));
  const run = startWait(ns, 'job/task');
  await run.untilOutput('Image not found');
  await ns.patch('job/task', { spec: { activeDeadlineSeconds: 1 } });
  expect(reasonsOf(await run.result)).toEqual(['ImageNotFound', 'JobFailed']);
  await ns.until(async () => (await ns.list('pod')).length === 0);
  await ns.until('event', ({ message }) => message.startsWith('Failed to pull'));
  expect(reasonsOf(await startWait(ns, 'why job/task').result)).toEqual(['ImageNotFound', 'JobFailed']);
});

test.concurrent('a scale to zero before any pod was ready supersedes the apply', async ({ ns, expect }) => {
  const run = startWait(ns, 'apply -f -', { input: [deployment('web', { ...HELD, replicas: 1 })] });
  await run.untilOutput(IS_HELD);
  await ns.kubectl('scale', 'deploy/web', '--replicas=0');
  expect(verdictOf(await run.result)).toBe('1 Superseded');
});

test.concurrent('a pod that a selector picked is followed to its replacement', async ({ ns, expect }) => {
  await ns.apply(deployment('web', HELD));
  const first = await ns.until('pod', () => true);
  const run = startWait(ns, 'pod -l app=web');
  await run.untilOutput(IS_HELD);
  await ns.apply(deployment('web', PROBED));
  const result = await run.result;
  expect(verdictOf(result)).toBe('0 Ready');
  expect(result.report.objects[0].name).not.toBe(first.metadata.name);
});

test.concurrent('an autoscaler waits for a target that is held back', async ({ ns, expect }) => {
  const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
  const input = [
    job('task', { suspend: true, metadata: { labels: { 'kueue.x-k8s.io/queue-name': 'batch' } } }),
    annotated(deployment('web', PROBED), { 'config.kubernetes.io/depends-on': 'batch/Job/task' }),
    manifest('autoscaling/v2', 'HorizontalPodAutoscaler', 'web', { spec: { maxReplicas: 2, scaleTargetRef } }),
  ];
  const run = startWait(ns, 'apply -f - --grace=MissingScaleTarget=0', { input });
  await run.untilOutput('yet to write deployment/web');
  await ns.patch('job/task', { spec: { suspend: false } });
  expect(verdictOf(await run.result)).toBe('0 Complete Ready Ready');
});

test.concurrent('an unknown kind is waited for while another of it has a status', async ({ ns, expect }) => {
  const widgets = await defineWidgets(ns);
  await ns.apply([widgets.manifest('new'), widgets.manifest('old')]);
  await widgets.report('old', { phase: 'Ready' });
  const run = startWait(ns, widgets.ref('new'));
  await run.untilOutput('though widget/old has one');
  await ns.delete(widgets.ref('old'));
  expect(verdictOf(await run.result)).toBe('0 NoStatus');
});
