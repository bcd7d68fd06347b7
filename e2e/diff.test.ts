import { annotated, apply, diff, env, exits, idle, LAST_APPLIED } from './support/applying.js';
import { writesIn } from './support/core.js';
import { configMap, crd, job, manifest, NEXT_IMAGE, secret, service, statefulSet } from './support/manifests.js';
import { test } from './support/test.js';

test.concurrent('shows what migrating and applying would change, and writes nothing', async ({ ns, expect }) => {
  await ns.kubectlApply([idle('web', { container: env('KEEP', 'OLD') }), configMap('same', { a: '1' })]);
  const set = [
    idle('web', { image: NEXT_IMAGE, container: env('KEEP') }),
    configMap('same', { a: '1' }),
    service('new'),
  ];

  const { stdout, stderr } = await exits(1, diff(ns, set, '-v'));
  expect(stdout).toContain('-        - name: OLD\n');
  expect(stdout).toContain(`+        image: ${NEXT_IMAGE}\n`);
  expect(stdout).toContain('# deployment/web: its pods will be replaced');
  expect(stdout).toContain('3 objects: 1 to create, 1 to update, 1 unchanged; 1 replacing pods, 2 to migrate');
  expect(stderr).toContain('dryRun=All');
  expect(writesIn(stderr.split('\n'))).toEqual([]);

  const { report } = await exits(1, diff(ns, set, '-o', 'json'));
  expect(report?.objects[0].fields).toEqual([
    { path: 'spec.template.spec.containers[name=app].env[name=OLD]', before: { name: 'OLD', value: '1' }, after: null },
    { path: 'spec.template.spec.containers[name=app].image', before: 'busybox:1.36', after: NEXT_IMAGE },
  ]);
  expect((await exits(0, apply(ns, set, '--dry-run=server'))).stdout).toContain('- name: OLD');
  expect(await ns.find('service/new')).toBeUndefined();
});

test.concurrent('defaults, quantities, nulls and the migration are no differences', async ({ ns, expect }) => {
  const claim = {
    metadata: { name: 'data' },
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1024Mi' } } },
  };
  const container = {
    resources: { requests: { cpu: '1000m' } },
    env: [{ name: 'POD', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } }],
  };
  const set = [
    idle('web', { container }),
    statefulSet('db', { replicas: 0, volumeClaimTemplates: [claim] }),
    job('once', { suspend: true }),
    service('web', { type: 'NodePort' }),
    secret('db', { password: 'x' }),
    manifest('v1', 'ConfigMap', 'nulls', { data: { a: '1', b: null } }),
  ];
  await ns.kubectlApply(set);
  const { stdout } = await exits(0, diff(ns, set));
  expect(stdout).toContain('6 objects: 6 unchanged; 6 to migrate');
  expect(stdout).not.toContain('stale');
  await exits(0, apply(ns, set, '--wait=false'));
  expect((await exits(0, diff(ns, set))).stdout).toMatch(/^# context .*\n6 objects: 6 unchanged\n$/);
});

test.concurrent('a first install is previewed, with what the server cannot check marked', async ({ ns, expect }) => {
  const namespace = `${ns.name}-new`;
  const set = [
    manifest(`${ns.group}/v1`, 'Widget', 'w', { spec: { size: 1 } }),
    manifest('v1', 'ConfigMap', 'settings', { metadata: { namespace } }),
    crd(ns.group, 'Widget'),
    manifest('v1', 'Namespace', namespace),
  ];
  const { report } = await exits(1, diff(ns, set, '-o', 'json'));
  expect(report?.objects.map(({ change, unchecked }) => [change, unchecked])).toEqual([
    ['created', expect.stringContaining(`widgets.${ns.group}`)],
    ['created', expect.stringContaining(`namespace/${namespace}`)],
    ['created', undefined],
    ['created', undefined],
  ]);
});

test.concurrent('a refused change is shown without phantom defaults, and exits 2', async ({ ns, expect }) => {
  await ns.kubectlApply(job('once', { suspend: true, container: env('OLD') }));
  const { report } = await exits(2, diff(ns, [job('once', { suspend: true, image: NEXT_IMAGE })], '-o', 'json'));
  expect(report?.objects[0].fields.map(({ path }) => path)).toEqual([
    'spec.template.spec.containers[name=app].env[name=OLD]',
    'spec.template.spec.containers[name=app].image',
  ]);
  expect(report?.problems).toMatchObject([{ reason: 'Immutable', message: 'spec.template: field is immutable' }]);
});

test.concurrent('Secret values appear in no output unless asked for', async ({ ns, expect }) => {
  const values = ['old-s3cret', 'new-s3cret', 'kept-s3cret', 'their-s3cret', 'copied-s3cret', '31415926535'];
  const copy = { 'example.com/original': '{"stringData":{"gone":"copied-s3cret"}}' };
  await ns.kubectlApply(annotated(secret('db', { password: values[0], token: values[2], shared: 'x' }), copy));
  await ns.patch('secret/db', { stringData: { shared: values[3] } });
  await ns.apply({ ...secret('frozen', { password: values[0] }), immutable: true }, 'rollout-await');
  const set = [
    secret('db', { password: values[1], token: values[2], shared: values[1] }),
    { ...secret('frozen', { password: values[1] }), immutable: true },
    manifest('v1', 'Secret', 'number', { data: { pin: Number(values[5]) } }),
    manifest('v1', 'Secret', 'not-base64', { data: { pin: values[1] } }),
    manifest('v1', 'Secret', 'typo', { stringdata: { pin: values[1] } }),
    { ...secret('docker', { '.dockerconfigjson': values[1] }), type: 'kubernetes.io/dockerconfigjson' },
  ];
  const runs = [diff(ns, set, '-v'), diff(ns, set, '-o', 'json'), apply(ns, set, '-o', 'jsonl', '-v')];
  const results = await Promise.all(runs.map((run) => exits(2, run)));
  for (const { output } of results) {
    expect([...values, ...values.map(btoa)].filter((form) => output.includes(form))).toEqual([]);
  }
  expect(results[0].stdout).toContain('-  password: (hidden, old)');
  expect(results[0].stdout).toContain('   token: (hidden)');
  expect(results[1].report?.problems.map(({ name }) => name)).toEqual(set.map(({ metadata }) => metadata.name));
  expect((await diff(ns, set.slice(0, 1), '--show-secrets')).stdout).toContain(btoa(values[1]));
});

test.concurrent('a stale annotation makes no difference and no wait for a rollout', async ({ ns, expect }) => {
  await ns.kubectlApply(idle('web'));
  await ns.untilRolledOut('deployment/web');
  const next = idle('web', { replicas: 1, image: NEXT_IMAGE });
  await ns.apply(next, 'rollout-await');
  await ns.untilRolledOut('deployment/web');
  const before = await ns.get('deployment/web');
  expect(before.metadata.annotations?.[LAST_APPLIED]).not.toContain(NEXT_IMAGE);

  expect((await exits(0, diff(ns, [next]))).stdout).toContain('its last-applied annotation is stale');
  const { report } = await exits(0, apply(ns, [next], '-o', 'json'));
  expect(report?.objects).toMatchObject([{ change: 'unchanged', migrated: true, state: 'ready' }]);
  const after = await ns.get('deployment/web');
  expect(after.spec).toEqual(before.spec);
  expect(after.metadata.annotations).toEqual({ 'deployment.kubernetes.io/revision': '2' });
});

test.concurrent('without write permission it says which is missing', async ({ ns, expect }) => {
  await ns.apply(configMap('settings'));
  const kubeconfig = await ns.kubeconfigFor([{ apiGroups: [''], resources: ['configmaps'], verbs: ['get'] }]);
  const { stderr } = await exits(2, diff(ns, [configMap('settings', { a: '1' })], '--kubeconfig', kubeconfig));
  expect(stderr).toContain('cannot patch resource "configmaps"');
  expect(stderr).toContain('a dry run needs the same permission');
});
