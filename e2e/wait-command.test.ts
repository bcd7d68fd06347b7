import { describe } from 'vitest';
import { configMap, deployment, job, script, secret, statefulSet } from './support/manifests.js';
import { test } from './support/test.js';
import { HELD, IS_HELD, startWait } from './support/waiting.js';

describe.concurrent('targets', () => {
  test.for([
    ['deploy/web sts/db cm/settings secret/key', 'web db settings key'],
    ['deployments.apps web api', 'web api'],
    ['deploy', 'api web'],
    ['deploy,sts --all', 'api web db'],
    ['-l app!=api', 'web db'],
    ['-f k8s -R', 'web db'],
    ['-f k8s -R -l app=db', 'db'],
    ['-A -l run=NAMESPACE', 'db'],
  ])('%s names %s', async ([line, names], { ns, expect }) => {
    const web = deployment('web', { replicas: 0 });
    const db = statefulSet('db', { replicas: 0, metadata: { labels: { app: 'db', run: ns.name } } });
    await ns.apply([web, db, deployment('api', { replicas: 0 }), configMap('settings'), secret('key')]);
    ns.file('k8s/web.yaml', [web]);
    ns.file('k8s/data/db.yaml', [db]);
    const { code, report } = await startWait(ns, line.replace('NAMESPACE', ns.name)).result;
    expect([code, report.objects.map(({ name }) => name).sort()]).toEqual([0, names.split(' ').sort()]);
  });

  test.for([
    ['cm/settings deploy/absent', 'not found: deployment/absent'],
    ['deploy -l app=absent', 'matches app=absent'],
    ['--all', 'there is no Deployment'],
    ['dploy/web', 'dploy'],
    ['wach', 'Did you mean "watch"?'],
    ['deploy/', 'empty'],
    ['deploy/web -l a=b', 'cannot be combined'],
    ['deploy -l =', 'not a label selector'],
    ['-f absent.yaml', 'absent.yaml'],
    ['deploy/web --timeout=90', 'a duration with a unit'],
    ['deploy/web --timeuot=9s', 'Did you mean --timeout?'],
    ['deploy/web --min-ready=0', '--min-ready must be'],
  ])('%s is exit 2, in one line', async ([line, words], { ns, expect }) => {
    await ns.apply(configMap('settings'));
    const { code, stderr } = await ns.plugin(line.split(' '));
    expect([code, stderr]).toEqual([2, expect.stringMatching(/^error: .*\n$/)]);
    expect(stderr).toContain(words);
  });

  test('that may not be read are exit 2, with a report', async ({ ns, expect }) => {
    const result = await startWait(ns, 'deploy/web', { kubeconfig: await ns.kubeconfigFor([]) }).result;
    expect(result).toMatchObject({ code: 2, report: { outcome: 'error', error: { reason: 'Refused' } } });
  });

  test('on a cluster that cannot be reached are exit 2, in one line', async ({ ns, expect }) => {
    const { kubeconfig, refuse } = await ns.relay();
    refuse();
    expect(await ns.plugin(['deploy/web'], { kubeconfig })).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/^error: .*\n$/),
    });
  });
});

describe.concurrent('output', () => {
  test('through kubectl is empty for a quiet success', async ({ ns, expect }) => {
    await ns.apply(configMap('settings'));
    expect(await ns.runKubectl(['rollout-await', 'cm/settings', '--quiet'])).toMatchObject({
      code: 0,
      stdout: '',
      stderr: '',
    });
  });

  test('as jsonl is an event a line, with the report last', async ({ ns, expect }) => {
    await ns.apply(configMap('settings'));
    const { stdout } = await ns.plugin(['cm/settings', '-ojsonl']);
    expect(
      stdout
        .trimEnd()
        .split('\n')
        .map((line) => JSON.parse(line)),
    ).toMatchObject([
      { apiVersion: 'rollout-await/v1', kind: 'Status', object: { name: 'settings', state: 'ready' } },
      { apiVersion: 'rollout-await/v1', kind: 'Report', outcome: 'ready' },
    ]);
  });

  test.for([
    ['SIGINT', 130],
    ['SIGTERM', 143],
  ])('still holds the report after %s', async ([signal, code], { ns, expect }) => {
    await ns.apply(deployment('web', HELD));
    const run = startWait(ns, 'deploy/web');
    await run.untilOutput(IS_HELD);
    run.signal(signal);
    expect(await run.result).toMatchObject({
      code,
      report: { outcome: 'interrupted', objects: [{ causes: [{ reason: 'SchedulingGated' }] }] },
    });
  });

  test("shows a container's escape codes and forged lines as text", async ({ ns, expect }) => {
    const hostile = script(String.raw`echo -e '\033[2Jwiped\rover\n::error::forged\n##[error]forged'; exit 1`);
    await ns.apply(job('noisy', { container: hostile, backoffLimit: 0 }));
    const { code, stdout } = await ns.plugin(['job/noisy', '--quiet'], { env: { LC_ALL: 'C' } });
    expect(stdout).toContain('    | \\u001b[2Jwiped\\u000dover\n    | ::error::forged\n    | # #[error]forged\n');
    expect(stdout).toMatch(/^[ -~\n]*$/);
    expect(code).toBe(1);
  });
});
