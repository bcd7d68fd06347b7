import { describe, vi } from 'vitest';
import { annotated, exits, idle } from './support/applying.js';
import { container, job, manifest, script, secret } from './support/manifests.js';
import { deploy, deployed, hook, maps, PARENT, preview, startDeploy, uidOf } from './support/releasing.js';
import { test } from './support/test.js';
import { defineWidgets } from './support/widgets.js';

vi.setConfig({ maxConcurrency: 6 });

describe.concurrent('nothing runs twice', () => {
  test('a Job that its TTL has removed runs again only when it changes', async ({ ns, expect }) => {
    const set = (text) => [...maps('a'), job('import', { container: script(text), ttlSecondsAfterFinished: 1 })];
    const changeOf = async (text) =>
      (await exits(0, deploy(ns, set(text), '-o=json'))).report.objects.find(({ name }) => name === 'import').change;
    expect(await changeOf('echo 1')).toBe('created');
    await ns.until(async () => !(await ns.find('job/import')));
    await exits(0, preview(ns, set('echo 1')));
    expect([await changeOf('echo 1'), await ns.find('job/import')]).toEqual(['unchanged', undefined]);
    expect(await changeOf('echo 2')).toBe('created');
  });

  test('a retried install leaves alone the hooks that had succeeded', async ({ ns, expect }) => {
    const set = (password, check) => [
      annotated(secret('db', { password }), { 'helm.sh/hook': 'pre-install' }),
      hook('seed', 'pre-install'),
      idle('web'),
      hook('check', 'post-install', check),
    ];
    await exits(1, deploy(ns, set('first', 'exit 1')));
    const seed = await uidOf(ns, 'job/seed');
    await deployed(ns, set('second', 'true'));
    expect([atob((await ns.get('secret/db')).data.password), await uidOf(ns, 'job/seed')]).toEqual(['first', seed]);
  });

  test.for([
    [{ 'argocd.argoproj.io/hook': 'PreSync', 'argocd.argoproj.io/hook-delete-policy': 'HookFailed' }, undefined],
    [{ 'helm.sh/hook': 'pre-install,pre-upgrade', 'helm.sh/hook-delete-policy': 'hook-failed' }, undefined],
    [{ 'helm.sh/hook': 'pre-install,pre-upgrade' }, true],
  ])('a custom resource with %j is deleted beforehand: %s', async ([marks, recreates], { ns, expect }) => {
    const widgets = await defineWidgets(ns);
    const set = [...maps('a'), annotated(widgets.manifest('orders'), { ...marks, 'rollout-await/skip': 'true' })];
    await deployed(ns, set);
    const uid = await uidOf(ns, widgets.ref('orders'));
    expect((await preview(ns, set, '-o=json')).report.hooks[0].recreates).toBe(recreates);
    await deployed(ns, set);
    expect((await uidOf(ns, widgets.ref('orders'))) === uid).toBe(!recreates);
  });
});

test.concurrent('an earlier run whose init container is at work gets the grace period', async ({ ns, expect }) => {
  const migration = job('migrate', { pod: { initContainers: [container('work', script('sleep 600'))] } });
  const set = [...maps('a'), annotated(migration, { 'helm.sh/hook': 'pre-install,pre-upgrade' })];
  const first = startDeploy(ns, set);
  await ns.until('pod', ({ status }) => status.initContainerStatuses?.[0].state.running);
  first.signal('SIGINT');
  await first.result;
  const uid = await uidOf(ns, 'job/migrate');
  await startDeploy(ns, set, ['--grace=10m']).untilOutput('is still running from before');
  expect((await ns.get('job/migrate')).metadata).toMatchObject({ uid });
});

test.concurrent('a lock is not taken because its holder has a slow clock', async ({ ns, expect }) => {
  const renewTime = new Date(Date.now() - 60_000).toISOString().replace('Z', '000Z');
  const spec = { holderIdentity: 'slow clock', leaseDurationSeconds: 20, renewTime };
  await ns.apply(manifest('coordination.k8s.io/v1', 'Lease', PARENT, { spec }));
  const run = startDeploy(ns, maps('a'));
  await run.untilOutput('is locked by slow clock');
  expect(await ns.find('configmap/a')).toBeUndefined();
  await ns.delete(`lease/${PARENT}`);
  expect((await run.result).code).toBe(0);
});
