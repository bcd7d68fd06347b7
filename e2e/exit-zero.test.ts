import { utimesSync } from 'node:fs';
import { annotated, apply, exits } from './support/applying.js';
import {
  deployment,
  IMAGE,
  job,
  MISSING_IMAGE,
  manifest,
  pod,
  readyAfter,
  script,
  secret,
} from './support/manifests.js';
import { fromSecret } from './support/preflight.js';
import { BAD_IMAGE, command, deploy, deployed, hook, ownedBy, startDeploy, web } from './support/releasing.js';
import { test } from './support/test.js';
import { defineWidgets } from './support/widgets.js';

const readiness = (status) => ({ observedGeneration: 1, conditions: [{ type: 'Ready', status, reason: 'Reported' }] });
const lacksConfiguration = ({ status }) => /Config/.test(status?.containerStatuses?.[0].state.waiting?.reason);
const reasonsIn = ({ report }) => report.objects.flatMap(({ causes }) => causes.map(({ reason }) => reason));

test.concurrent('a custom resource is not ready over a stuck workload of its own', async ({ ns, expect }) => {
  const widgets = await defineWidgets(ns);
  await ns.apply(widgets.manifest('store', { spec: {} }));
  await widgets.report('store', readiness('True'));
  const metadata = await ownedBy(ns, widgets.ref('store'));
  await ns.apply(deployment('web', { metadata, image: MISSING_IMAGE }));
  const failed = await exits(1, command(ns, widgets.ref('store'), '--grace=1s', '-o=json'));
  expect(reasonsIn(failed)).toEqual(['ImageNotFound']);
  await ns.rollOut(web(IMAGE, { metadata }));
  await exits(0, command(ns, widgets.ref('store'), '--stable-for=0'));
});

test.concurrent('a CronJob is not ready while a run of its present template cannot start', async ({ ns, expect }) => {
  const cronJob = (container) =>
    manifest('batch/v1', 'CronJob', 'digest', {
      spec: { schedule: '* * * * *', jobTemplate: { spec: job('digest', { container }).spec } },
    });
  await ns.apply(cronJob(fromSecret('mail', 'token')));
  await ns.until(async () => (await ns.get('cronjob/digest')).status?.active, { timeoutMs: 100_000 });
  await ns.until('pod', lacksConfiguration);
  const failed = await exits(1, command(ns, 'cronjob/digest', '--grace=1s', '-o=json'));
  expect(reasonsIn(failed)).toEqual(['MissingSecret']);
  await ns.apply(cronJob({}));
  await exits(0, command(ns, 'cronjob/digest'));
}, 150_000);

test.concurrent('a wait does not pass on a release whose last revision failed', async ({ ns, expect }) => {
  await deployed(ns, [web()]);
  await exits(1, deploy(ns, [web(), hook('migrate', 'pre-upgrade', 'exit 1')]));
  const wait = (...flags) => command(ns, '--release=shop', '--stable-for=0', ...flags);
  expect(reasonsIn(await exits(1, wait('-o=json')))).toEqual(['ReleaseFailed']);
  await exits(1, command(ns, 'why', '--release=shop'));
  await exits(0, wait('--waive=ReleaseFailed'));
  await deployed(ns, [web()]);
  await exits(0, wait());
});

test.concurrent('a missing Secret is slow while its maker is at work, and stuck afterwards', async ({ ns, expect }) => {
  const widgets = await defineWidgets(ns);
  const maker = (name) => widgets.manifest(name, { spec: { secretName: name } });
  const set = (name) => [maker(name), deployment(name, { container: { ...readyAfter(), ...fromSecret(name, 'crt') } })];
  await exits(0, apply(ns, [maker('tls')], '--wait=false'));
  await widgets.report('tls', readiness('False'));
  const run = ns.start(['apply', '-f', '-', '--stable-for=0', '--grace=0s'], { input: set('tls') });
  await run.untilOutput('may still create it');
  await ns.apply(secret('tls', { crt: 'issued' }));
  await widgets.report('tls', readiness('True'));
  expect((await run.result).code).toBe(0);

  const idle = apply(ns, set('other'), '--grace=1s', '-o=json');
  await ns.until(widgets.ref('other'));
  await widgets.report('other', readiness('True'));
  expect(reasonsIn(await exits(1, idle))).toEqual(['MissingSecret']);
});

test.concurrent('--stable-for fails at the first crash', async ({ ns, expect }) => {
  const container = script('touch /tmp/healthz; httpd -p 8080 -h /tmp; sleep 15; echo pool exhausted; exit 1');
  const { report } = await exits(
    1,
    ns.plugin(['apply', '-f', '-', '--stable-for=5m', '-o=json'], { input: [web(IMAGE, { container })] }),
  );
  expect(report.objects[0].reason).toBe('NotStable');
  expect(JSON.stringify(report)).toContain('pool exhausted');
});

test.concurrent('why --local judges a dump as of when it was saved', async ({ ns, expect }) => {
  await ns.apply(deployment('web', { image: MISSING_IMAGE }));
  await ns.until('pod', ({ status }) => /Image/.test(status?.containerStatuses?.[0].state.waiting?.reason));
  const dump = await ns.kubectl('get', 'deployments,replicasets,pods,events', '-o=json');
  const yearAgo = (time) => new Date(Date.parse(time) - 365 * 86_400_000);
  const file = ns.file(
    'dump.json',
    dump.replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, (time) => yearAgo(time).toISOString()),
  );
  const stateAt = async (time) => {
    utimesSync(file, time, time);
    return (await command(ns, 'why', '--local', '-f', file, 'deploy/web', '--grace=10m', '-o=json')).report.objects[0]
      .state;
  };
  expect(await stateAt(yearAgo(new Date().toISOString()))).toBe('progressing');
  expect(await stateAt(new Date(0))).toBe('progressing');
  expect(await stateAt(new Date())).toBe('failed');
});

test.concurrent.for([
  ['a pod', pod, false],
  ['a Job', job, false],
  ['a Deployment of another resource', deployment, true],
])('a custom resource is not ready over %s that cannot start', async ([, workload, isNested], { ns, expect }) => {
  const widgets = await defineWidgets(ns);
  await ns.apply(widgets.manifest('top', { spec: {} }));
  await widgets.report('top', readiness('True'));
  await ns.apply(widgets.manifest('part', { metadata: await ownedBy(ns, widgets.ref('top')), spec: {} }));
  const metadata = await ownedBy(ns, widgets.ref(isNested ? 'part' : 'top'));
  await ns.apply(workload('work', { metadata, container: fromSecret('absent', 'key') }));
  await ns.until('pod', lacksConfiguration);
  expect(reasonsIn(await exits(1, command(ns, widgets.ref('top'), '--grace=1s', '-o=json')))).toEqual([
    'MissingSecret',
  ]);
  await exits(0, command(ns, widgets.ref('top'), '--waive=MissingSecret'));
});

test.concurrent('a CronJob is not ready if its last run could not find its command', async ({ ns, expect }) => {
  const cronJob = (name, container) =>
    manifest('batch/v1', 'CronJob', name, {
      spec: { schedule: '* * * * *', jobTemplate: { spec: job(name, { container, backoffLimit: 0 }).spec } },
    });
  await ns.apply([cronJob('typo', { command: ['/absent'] }), cronJob('failing', script('exit 1'))]);
  for (const name of ['typo', 'failing']) {
    await ns.until(`cronjob/${name}`, ({ status }) => status?.lastScheduleTime && !status.active);
    await ns.patch(`cronjob/${name}`, { spec: { schedule: '0 0 29 2 *' } });
  }
  expect(reasonsIn(await exits(1, command(ns, 'cronjob/typo', '--grace=1s', '-o=json')))).toEqual(['CommandNotFound']);
  await exits(0, command(ns, 'cronjob/failing'));
}, 150_000);

test.concurrent.for([
  ['passes with the objects that it adds', IMAGE, 0],
  ['fails though it is rolled back', BAD_IMAGE, 1],
])('a wait on a running revision %s', async ([, image, code], { ns, expect }) => {
  await deployed(ns, [web()]);
  const held = annotated(job('migrate', { container: fromSecret('go', 'key') }), { 'helm.sh/hook': 'pre-upgrade' });
  const deploying = startDeploy(ns, [web(), held, job('added', { image })], ['--rollback-on-failure']);
  await ns.until('job/migrate');
  const waiting = ns.start(['--release=shop', '--stable-for=0', '-o=jsonl']);
  await waiting.untilOutput('had not ended');
  await ns.apply(secret('go', { key: 'now' }));
  const [{ code: own }, result] = await Promise.all([deploying.result, waiting.result]);
  expect([own, result.code]).toEqual([code, code]);
  expect(result.report.objects.map(({ name }) => name)).toEqual(['web', code === 0 ? 'added' : 'shop']);
});
