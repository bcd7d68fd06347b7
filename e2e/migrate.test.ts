import { apply, env, exits, idle, LAST_APPLIED, managersOf, migrate, untrack } from './support/applying.js';
import { writesIn } from './support/core.js';
import { configMap, deployment, manifest, secret, service } from './support/manifests.js';
import { test } from './support/test.js';

test.concurrent('the audit shows each mode and writes nothing', async ({ ns, expect }) => {
  await ns.kubectlApply(['client', 'mixed', 'untracked'].map((name) => configMap(name, { a: '1' })));
  await ns.apply([configMap('mixed', { a: '2' }), configMap('server', { a: '1' })], 'rollout-await');
  await untrack(ns, 'configmap/untracked');
  const { stdout, stderr } = await exits(0, migrate(ns, '--all', '--dry-run', '-v'));
  expect(stdout).toMatch(/^configmap\/client +client-side +kubectl-client-side-apply\/Update +\d+ B +kubectl-client/m);
  expect(stdout).toMatch(/^configmap\/mixed +mixed .* B, stale /m);
  expect(stdout).toMatch(/^configmap\/server +server-side +rollout-await\/Apply +- +-$/m);
  expect(stdout).toMatch(/^configmap\/untracked +untracked /m);
  expect(writesIn(stderr.split('\n'))).toEqual([]);
});

test.concurrent('a namespace moves with one patch an object, and no pod or value changes', async ({ ns, expect }) => {
  await ns.kubectlApply([
    deployment('web'),
    service('web'),
    secret('db', { a: '1' }),
    manifest('v1', 'ServiceAccount', 'bare'),
  ]);
  await ns.untilRolledOut('deployment/web');
  const state = async () => [
    (await ns.get('deployment/web')).spec,
    (await ns.get('service/web')).spec,
    (await ns.get('secret/db')).data,
    (await ns.list('pod')).map(({ metadata }) => metadata.uid),
  ];
  const before = await state();
  const { stdout, stderr } = await exits(0, migrate(ns, '--all', '-v'));
  expect(stdout).toMatch(/^\[\d\/\d\] . deployment\/web migrated/m);
  expect(writesIn(stderr.split('\n')).filter((line) => line.includes(' 200 '))).toHaveLength(4);
  await ns.untilRolledOut('deployment/web');
  expect(await state()).toEqual(before);
  const live = await ns.get('secret/db');
  expect([managersOf(live), live.metadata.annotations]).toEqual([['rollout-await/Apply'], undefined]);
  expect(writesIn((await exits(0, migrate(ns, '--all', '-v'))).stderr.split('\n'))).toEqual([]);
});

test.concurrent('--from adopts another tool, and warns of a name that matches none', async ({ ns, expect }) => {
  await ns.apply(configMap('settings', { a: '1' }), 'pulumi-kubernetes');
  expect((await exits(0, migrate(ns, 'cm/settings', '--from=pulumi'))).stderr).toContain(
    'no selected object has the manager',
  );
  await exits(0, migrate(ns, 'cm/settings', '--from=pulumi-kubernetes', '--field-manager=ci'));
  expect(managersOf(await ns.get('configmap/settings'))).toEqual(['ci/Apply']);
});

test.concurrent('after --to=client kubectl finds nothing to change, and removes fields again', async ({
  ns,
  expect,
}) => {
  const set = [
    idle('web', { container: { ...env('A'), ports: [{ containerPort: 80 }] } }),
    service('web'),
    configMap('c', { a: '<&>', b: '2' }),
  ];
  await exits(0, apply(ns, set));
  await exits(0, migrate(ns, '--all', '--to=client'));
  expect((await ns.kubectlApply(set)).match(/\w+$/gm)).toEqual(['unchanged', 'unchanged', 'unchanged']);
  await ns.kubectlApply(configMap('c', { a: '1' }));
  expect((await ns.get('configmap/c')).data).toEqual({ a: '1' });
});

test.concurrent("there and back again leaves others' annotations out of kubectl's reach", async ({ ns, expect }) => {
  await ns.kubectlApply(configMap('c', { a: '1' }));
  await ns.patch('configmap/c', { metadata: { annotations: { theirs: '1' } } });
  const original = (await ns.get('configmap/c')).metadata.annotations?.[LAST_APPLIED];
  await exits(0, migrate(ns, 'cm/c'));
  await exits(0, migrate(ns, 'cm/c', '--to=client'));
  expect((await ns.get('configmap/c')).metadata.annotations).toEqual({ theirs: '1', [LAST_APPLIED]: original });
});

test.concurrent('an object too large to go back is refused, and the rest go', async ({ ns, expect }) => {
  await ns.apply([configMap('big', { a: 'x'.repeat(300_000) }), configMap('small', { a: '1' })], 'rollout-await');
  const { report, stderr } = await exits(2, migrate(ns, 'cm', 'big', 'small', '--to=client', '-o', 'json'));
  expect(report?.objects.map(({ result }) => result)).toEqual(['failed', 'migrated']);
  expect(stderr).toContain('too large for client-side apply');
});

test.concurrent("a shared Secret goes back with the advice that saves others' keys", async ({ ns, expect }) => {
  const set = [secret('db', { ours: '1' })];
  await exits(0, apply(ns, set));
  await ns.patch('secret/db', { stringData: { theirs: '1' } });
  expect((await exits(0, migrate(ns, 'secret/db', '--to=client'))).stderr).toContain('kubectl apply set-last-applied');
  await ns.kubectl('apply', 'set-last-applied', '-f', ns.file('db.yaml', set));
  await ns.kubectlApply(set);
  expect(Object.keys((await ns.get('secret/db')).data ?? {})).toEqual(['ours', 'theirs']);
});

test.concurrent('Helm is warned of, unless the fields go to Helm', async ({ ns, expect }) => {
  for (const name of ['ours', 'helms']) {
    const settings = configMap(name, { a: '1' });
    const annotations = { 'meta.helm.sh/release-name': 'shop' };
    await ns.apply({ ...settings, metadata: { ...settings.metadata, annotations } }, 'earlier');
  }
  const toUs = await exits(0, migrate(ns, 'configmap/ours', '--from=earlier'));
  expect(toUs.stderr).toContain('is managed by Helm');
  const toHelm = await exits(0, migrate(ns, 'configmap/helms', '--from=earlier', '--field-manager=helm'));
  expect(toHelm.stderr).not.toContain('is managed by Helm');
});
