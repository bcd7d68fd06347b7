import { describe, vi } from 'vitest';
import { annotated, exits, idle } from './support/applying.js';
import { configMap, job, manifest, secret } from './support/manifests.js';
import {
  claim,
  deploy,
  deployed,
  FAILING,
  hook,
  keptIn,
  maps,
  namesOf,
  ownedBy,
  PARENT,
  PART_OF,
  preview,
  stands,
  uninstall,
  withMetadata,
} from './support/releasing.js';
import { test } from './support/test.js';
import { defineWidgets } from './support/widgets.js';

vi.setConfig({ maxConcurrency: 6 });

const JSON_OUT = '-o=json';
const BASE = maps('base');
const RBAC = 'rbac.authorization.k8s.io';
const skipped = (object) => annotated(object, { 'rollout-await/skip': 'true' });
const cronJob = (name, options) =>
  manifest('batch/v1', 'CronJob', name, {
    spec: { schedule: '0 0 1 1 *', jobTemplate: { spec: job(name, options).spec } },
  });
const reading = (name) => ({ container: { envFrom: [{ secretRef: { name } }] } });

describe.concurrent('what is not ours', () => {
  test.for([
    ['platform', ['--server-side', '--field-manager=platform']],
    ['kubectl', ['--server-side']],
    ['kubectl-client-side-apply', []],
  ])('loses only the keys that the release added, if %s wrote it', async ([author, flags], { ns, expect }) => {
    await ns.kubectlApply(configMap('routes', { theirs: '1' }), ...flags);
    const before = await ns.get('configmap/routes');
    await deployed(ns, [...BASE, configMap('routes', { ours: '2' })]);
    const { objects } = (await exits(1, preview(ns, BASE, JSON_OUT))).report;
    expect(objects.map(({ name, change }) => `${name} ${change}`)).toContain('routes updated');
    await deployed(ns, BASE);
    const { data, metadata } = await ns.get('configmap/routes');
    expect([data, metadata.uid, metadata.labels]).toEqual([before.data, before.metadata.uid, undefined]);
    expect(metadata.managedFields.map(({ manager }) => manager)).toEqual([author]);
  });

  test.for([
    ['the Secret', BASE],
    ['our only key', [...BASE, manifest('v1', 'Secret', 'login')]],
  ])(
    'keeps the keys that came as stringData and have no owner, when %s is dropped',
    async ([, next], { ns, expect }) => {
      await ns.apply(secret('login', { theirs: 'the only copy' }), 'platform');
      const { data } = await ns.get('secret/login');
      await deployed(ns, [...BASE, secret('login', { ours: '1' })], next);
      await exits(0, preview(ns, next));
      expect((await ns.get('secret/login')).data).toEqual(data);
      await exits(0, uninstall(ns));
      expect((await ns.get('secret/login')).data).toEqual(data);
    },
  );

  test('is put back by an uninstall, if only a failed run wrote it', async ({ ns, expect }) => {
    await ns.kubectlApply(secret('db', { password: 'the only copy' }));
    const { data } = await ns.get('secret/db');
    await exits(1, deploy(ns, [secret('db', { user: 'shop' }), FAILING]));
    await exits(0, uninstall(ns));
    expect((await ns.get('secret/db')).data).toEqual(data);
  });

  test('gets back the value that a failed run took by force', async ({ ns, expect }) => {
    await ns.kubectl('create', 'configmap', 'routes', '--from-literal=only=theirs');
    await exits(1, deploy(ns, [...BASE, configMap('routes', { only: 'ours' }), FAILING], '--force-conflicts'));
    await deployed(ns, BASE);
    expect((await ns.get('configmap/routes')).data).toEqual({ only: 'theirs' });
  });

  test('includes the keys that something else has filled into our Secret', async ({ ns, expect }) => {
    await deployed(ns, [...BASE, secret('tls')]);
    await ns.patch('secret/tls', { stringData: { key: 'issued' } });
    expect(keptIn(await exits(0, deploy(ns, BASE, JSON_OUT)))).toEqual(['tls Data']);
    await exits(0, deploy(ns, BASE, '--prune-data'));
    expect(await ns.find('secret/tls')).toBeUndefined();
  });
});

describe.concurrent('what is needed stays', () => {
  test('if a template of the set names it, though no pod does', async ({ ns, expect }) => {
    const users = [idle('web', { pod: { serviceAccountName: 'app' } }), cronJob('report', reading('login'))];
    await deployed(ns, [manifest('v1', 'ServiceAccount', 'app'), secret('login'), ...users]);
    expect(keptIn(await exits(0, deploy(ns, users, JSON_OUT)))).toEqual(['app InUse', 'login InUse']);
  });

  test("until someone else's CronJob that names it has gone", async ({ ns, expect }) => {
    await deployed(ns, [...BASE, secret('login')]);
    await ns.apply(cronJob('theirs', reading('login')));
    expect(keptIn(await exits(0, deploy(ns, BASE, JSON_OUT)))).toEqual(['login InUse']);
    for (const flags of [['--dry-run=server'], []])
      expect((await exits(2, uninstall(ns, ...flags))).output).toContain('cronjob/theirs still uses it');
    await ns.delete('cronjob/theirs');
    await exits(0, uninstall(ns));
    expect(await ns.list('secret')).toEqual([]);
  });

  test("if it is the run's own access", async ({ ns, expect }) => {
    const account = { kind: 'ServiceAccount', name: 'deployer', namespace: ns.name };
    await deployed(ns, [
      manifest('v1', 'ServiceAccount', 'deployer'),
      manifest(`${RBAC}/v1`, 'Role', 'all', { rules: [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }] }),
      manifest(`${RBAC}/v1`, 'RoleBinding', 'all', {
        roleRef: { apiGroup: RBAC, kind: 'Role', name: 'all' },
        subjects: [account],
      }),
      idle('web'),
    ]);
    const token = (await ns.kubectl('create', 'token', 'deployer')).trim();
    const kept = keptIn(await exits(0, uninstall(ns, `--token=${token}`, JSON_OUT)));
    expect(kept).toEqual(['all OwnAccess', 'all OwnAccess', 'deployer OwnAccess']);
    expect([await ns.list('deployment'), await ns.list('secret')]).toEqual([[], []]);
  });
});

describe.concurrent('an owner stays', () => {
  test('if a Namespace would go with it', async ({ ns, expect }) => {
    const tenants = await defineWidgets(ns, { scope: 'Cluster' }, 'Tenant');
    await deployed(ns, [...BASE, skipped(tenants.manifest('one'))]);
    await ns.apply(manifest('v1', 'Namespace', `${ns.name}-one`, { metadata: await ownedBy(ns, tenants.ref('one')) }));
    expect(keptIn(await exits(0, deploy(ns, BASE, JSON_OUT)))).toEqual(['one Data']);
    expect(await stands(ns, tenants.ref('one'))).toBe(true);
  });

  test('if a claim would, and diff shows what is deleted with it once that is allowed', async ({ ns, expect }) => {
    await deployed(ns, [...BASE, ...maps('owner')]);
    await ns.apply(withMetadata(configMap('between'), await ownedBy(ns, 'configmap/owner')));
    await ns.apply(withMetadata(claim('data'), await ownedBy(ns, 'configmap/between')));
    expect(keptIn(await exits(0, deploy(ns, BASE, JSON_OUT)))).toEqual(['owner Data']);
    const { objects } = (await exits(1, preview(ns, BASE, '--prune-data', JSON_OUT))).report;
    expect(objects.at(-1).goesAlong.map(({ name }) => name)).toEqual(['between', 'data']);
  });

  test('if it comes to own a claim after the plan was made', async ({ ns, expect }) => {
    await deployed(ns, [...BASE, ...maps('owner')]);
    const input = [...BASE, job('held', reading('go'))];
    const run = ns.start(['apply', '-f', '-', '--release=shop'], { input });
    await run.untilOutput('job/held created');
    await ns.apply([withMetadata(claim('data'), await ownedBy(ns, 'configmap/owner')), secret('go')]);
    expect([(await run.result).code, await stands(ns, 'configmap/owner')]).toEqual([0, true]);
  });

  test("if it is a Namespace that holds another tool's release, even with --prune-data", async ({ ns, expect }) => {
    const name = `${ns.name}-shared`;
    await deployed(ns, [...BASE, manifest('v1', 'Namespace', name)]);
    await ns.neighbour(name).apply(withMetadata(secret('sh.helm.release.v1.blog.v1'), { labels: { owner: 'helm' } }));
    expect(keptIn(await exits(0, deploy(ns, BASE, '--prune-data', JSON_OUT)))).toEqual([`${name} Data`]);
  });
});

describe.concurrent('an uninstall', () => {
  test('that may not read a member deletes nothing, and keeps the record', async ({ ns, expect }) => {
    await deployed(ns, [...BASE, idle('web')]);
    const kubeconfig = await ns.kubeconfigFor([
      { apiGroups: [''], resources: ['secrets', 'configmaps', 'pods'], verbs: ['*'] },
      { apiGroups: ['coordination.k8s.io'], resources: ['leases'], verbs: ['*'] },
    ]);
    expect((await ns.plugin(['uninstall', 'shop'], { kubeconfig })).code).toBe(2);
    expect([await namesOf(ns, 'configmap'), await stands(ns, `secret/${PARENT}`)]).toEqual([['base'], true]);
  });

  test('after a restore from backup is refused, and --adopt finishes it', async ({ ns, expect }) => {
    await deployed(ns, [...BASE, idle('web')]);
    for (const ref of ['configmap/base', 'deployment/web'] as const) {
      const { metadata, status: _, ...content } = await ns.get(ref);
      await ns.kubectl('delete', ref);
      const { name, labels, annotations } = metadata;
      await ns.apply({ ...content, metadata: { name, labels, annotations } }, 'backup');
    }
    expect((await exits(2, uninstall(ns))).output).toContain('pass --adopt');
    await exits(0, uninstall(ns, '--adopt'));
    expect([await ns.list('configmap', PART_OF), await ns.list('deployment'), await ns.list('secret')]).toEqual([
      [],
      [],
      [],
    ]);
  });

  test('names the hook objects that it leaves', async ({ ns, expect }) => {
    await deployed(ns, [...BASE, hook('seed', 'post-install')]);
    expect(keptIn(await exits(0, uninstall(ns, JSON_OUT)))).toEqual(['seed Hook']);
  });
});
