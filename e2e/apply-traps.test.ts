import {
  annotated,
  apply,
  change,
  diff,
  env,
  exits,
  idle,
  managersOf,
  podSpecOf,
  untrack,
} from './support/applying.js';
import { configMap, container, crd, job, manifest, NEXT_IMAGE, secret, service } from './support/manifests.js';
import { test } from './support/test.js';

test.concurrent('a new image and a removed container make one ReplicaSet', async ({ ns, expect }) => {
  await ns.kubectlApply(idle('web', { pod: { containers: [container('app'), container('side')] } }));
  await ns.untilRolledOut('deployment/web');
  expect(await change(ns, [idle('web', { image: NEXT_IMAGE })])).toMatch(/^-\s+name: side$/m);
  await ns.untilRolledOut('deployment/web');
  expect(await ns.list('replicaset')).toHaveLength(2);
});

test.concurrent('fields change their type, in the migrating apply and in later ones', async ({ ns, expect }) => {
  const first = {
    container: { readinessProbe: { httpGet: { port: 80 } }, ports: [{ name: 'http', containerPort: 80 }], ...env('A') },
    pod: { volumes: [{ name: 'v', emptyDir: {} }], serviceAccountName: 'special' },
  };
  const second = {
    container: {
      readinessProbe: { exec: { command: ['true'] } },
      ports: [{ name: 'http', containerPort: 81 }],
      env: [{ name: 'A', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } }],
    },
    pod: { volumes: [{ name: 'v', configMap: { name: 'settings' } }] },
    strategy: { type: 'Recreate' },
  };
  await ns.kubectlApply([idle('old', first), service('old')]);
  await ns.apply([idle('new', first), service('new')], 'rollout-await');
  await change(
    ns,
    ['old', 'new'].flatMap((name) => [idle(name, second), service(name, { ports: [{ port: 81 }] })]),
  );
  for (const name of ['old', 'new']) {
    const { spec } = await ns.get(`deployment/${name}`);
    expect(spec?.strategy).toEqual({ type: 'Recreate' });
    expect(spec?.template.spec).toMatchObject({ containers: [second.container], ...second.pod });
    expect(spec?.template.spec?.serviceAccountName).toBeUndefined();
    expect((await ns.get(`service/${name}`)).spec.ports).toMatchObject([{ port: 81, targetPort: 81 }]);
  }
});

test.concurrent('dropped replicas and an unstated pull policy keep their live values', async ({ ns, expect }) => {
  await ns.kubectlApply(idle('old', { image: 'busybox:latest' }));
  await ns.kubectlApply(idle('old'));
  await ns.apply(idle('new'), 'rollout-await');
  const { output } = await exits(
    0,
    apply(
      ns,
      ['old', 'new'].map((name) => idle(name, { replicas: undefined })),
    ),
  );
  for (const name of ['old', 'new']) {
    expect(output).toContain(`deployment/${name} has no replicas in its manifest, and keeps its live count`);
    expect((await ns.get(`deployment/${name}`)).spec?.replicas).toBe(0);
  }
  expect((await podSpecOf(ns, 'old'))?.containers[0].imagePullPolicy).toBe('Always');
});

test.concurrent('a renamed stringData key goes, whoever applied it', async ({ ns, expect }) => {
  await ns.kubectlApply(secret('client', { user: 'a' }));
  await ns.kubectlApply(secret('server', { user: 'a' }), '--server-side');
  await change(ns, [secret('client', { username: 'a' }), secret('server', { username: 'a' })]);
  expect((await ns.list('secret')).map(({ data }) => data)).toEqual(Array(2).fill({ username: btoa('a') }));
});

test.concurrent('an object outgrows the annotation, and a live duplicate is cleaned up', async ({ ns, expect }) => {
  await ns.kubectlApply([configMap('big', { small: '1' }), idle('web', { container: env('A', 'A') })]);
  await change(ns, [configMap('big', { big: 'x'.repeat(300_000) }), idle('web', { container: env('A') })]);
  expect(Object.keys((await ns.get('configmap/big')).data ?? {})).toEqual(['big']);
  expect((await podSpecOf(ns, 'web'))?.containers[0].env).toHaveLength(1);
});

test.concurrent("without managedFields, the annotation's fields go and others' stay", async ({ ns, expect }) => {
  await ns.kubectlApply([idle('web', { container: env('OLD') }), configMap('settings', { old: '1' })]);
  await ns.kubectl('set', 'env', 'deployment/web', 'THEIRS=1');
  await ns.patch('configmap/settings', { metadata: { labels: { team: 'shop' } }, data: { theirs: '1' } });
  await Promise.all([untrack(ns, 'deployment/web'), untrack(ns, 'configmap/settings')]);
  await change(ns, [idle('web', { image: NEXT_IMAGE }), manifest('v1', 'ConfigMap', 'settings')]);
  expect((await podSpecOf(ns, 'web'))?.containers).toMatchObject([{ image: NEXT_IMAGE, ...env('THEIRS') }]);
  const { metadata, data } = await ns.get('configmap/settings');
  expect([metadata.labels, data]).toEqual([{ team: 'shop' }, { theirs: '1' }]);
});

test.concurrent('a list that nobody owns is previewed as merged, even beside a change of type', async ({
  ns,
  expect,
}) => {
  await ns.kubectlApply(idle('web', { container: { readinessProbe: { httpGet: { port: 80 } } } }));
  await ns.kubectl('set', 'env', 'deployment/web', 'THEIRS=1');
  await untrack(ns, 'deployment/web');
  const container = { readinessProbe: { exec: { command: ['true'] } }, ...env('OURS') };
  expect(await change(ns, [idle('web', { container })])).not.toMatch(/^-.*THEIRS/m);
  expect((await podSpecOf(ns, 'web'))?.containers[0].env).toHaveLength(2);
});

test.concurrent('an object with no record at all conflicts first, and can become Recreate', async ({ ns, expect }) => {
  await ns.apply(idle('web'));
  await untrack(ns, 'deployment/web');
  const set = [idle('web', { strategy: { type: 'Recreate' } })];
  expect((await exits(2, apply(ns, set))).stderr).toContain('spec.strategy.type is owned by "before-first-apply"');
  await change(ns, set, '--force-conflicts');
});

test.concurrent("a clash with another manager's field names the managers", async ({ ns, expect }) => {
  await ns.apply(idle('web', { container: { readinessProbe: { httpGet: { port: 80 } } } }), 'oncall');
  const set = [idle('web', { container: { readinessProbe: { exec: { command: ['true'] } } } })];
  expect((await exits(2, apply(ns, set))).stderr).toContain('another manager keeps (the managers: "oncall")');
  await change(ns, set, '--from=oncall');
});

test.concurrent('an entry under another served version is adopted', async ({ ns, expect }) => {
  const spec = { maxReplicas: 3, scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' } };
  const scaler = (version, more) => manifest(`autoscaling/${version}`, 'HorizontalPodAutoscaler', 'web', more);
  await ns.kubectlApply(scaler('v1', { metadata: { labels: { old: '1' } }, spec: { ...spec, minReplicas: 2 } }));
  expect(await change(ns, [scaler('v2', { spec: { ...spec, maxReplicas: 4 } })])).toContain('+  minReplicas: 1');
  const live = await ns.get('hpa/web');
  expect(live.spec).toMatchObject({ minReplicas: 1, maxReplicas: 4 });
  expect(live.metadata.labels).toBeUndefined();
});

test.concurrent('an entry under a version that is no longer served is adopted', async ({ ns, expect }) => {
  const definition = crd(ns.group, 'Widget');
  const [v1] = definition.spec.versions;
  const serving = (served) => ({
    ...definition,
    spec: { ...definition.spec, versions: [v1, { ...v1, name: 'v1beta1', storage: false, served }] },
  });
  const widget = (version, spec) => manifest(`${ns.group}/${version}`, 'Widget', 'w', { spec });
  await ns.apply(serving(true));
  await ns.until(
    async () =>
      (await ns.runKubectl(['apply', '-f', '-'], { input: [widget('v1beta1', { a: 1, old: 1 })] })).code === 0,
  );
  await ns.apply(serving(false));
  await ns.until(async () => !(await ns.api.find(`/apis/${ns.group}/v1beta1`)));
  expect(await change(ns, [widget('v1', { a: 2 })])).toContain('-  old: 1');
  expect((await ns.api.json(`/apis/${ns.group}/v1/namespaces/${ns.name}/widgets/w`)).spec).toEqual({ a: 2 });
});

test.concurrent('exported manifests apply, to the same objects and to new ones', async ({ ns, expect }) => {
  await ns.kubectlApply([idle('web'), job('once', { suspend: true })]);
  await ns.untilRolledOut('deployment/web');
  const exported = [await ns.get('deployment/web'), await ns.get('job/once')];
  const applyExported = async () => {
    const { report } = await exits(0, apply(ns, exported, '--wait=false', '-o', 'json'));
    return report?.objects.map(({ change }) => change);
  };
  expect(await applyExported()).toEqual(['unchanged', 'unchanged']);
  await Promise.all([ns.delete('deployment/web'), ns.delete('job/once')]);
  expect(await applyExported()).toEqual(['created', 'created']);
});

test.concurrent("Helm's test hooks are skipped, and a server warning is shown once", async ({ ns, expect }) => {
  const hook = annotated(configMap('smoke'), { 'helm.sh/hook': 'test' });
  const set = [hook, idle('web', { pod: { nodeSelector: { 'beta.kubernetes.io/os': 'linux' } } })];
  const { output } = await exits(0, apply(ns, set));
  expect(output).toContain('configmap/smoke is skipped: it is a Helm test hook');
  expect(output.match(/the server says: .*deprecated/g)).toHaveLength(1);
  expect(await ns.find('configmap/smoke')).toBeUndefined();
});

test.concurrent("a colleague's kubectl apply is migrated again", async ({ ns, expect }) => {
  await ns.apply(configMap('settings', { a: '1' }), 'rollout-await');
  await ns.kubectlApply(configMap('settings', { a: '2', extra: '1' }));
  await change(ns, [configMap('settings', { a: '3' })]);
  const live = await ns.get('configmap/settings');
  expect([live.data, managersOf(live)]).toEqual([{ a: '3' }, ['rollout-await/Apply']]);
});

test.concurrent("Helm's fields are adopted only with --from", async ({ ns, expect }) => {
  await ns.apply(idle('web', { strategy: { type: 'Recreate' }, container: env('OLD') }), 'helm');
  const set = [idle('web', { image: NEXT_IMAGE })];
  const { output } = await exits(2, diff(ns, set));
  expect(output).toContain('is managed by Helm, which will revert');
  expect(output).toContain('--from=helm');
  await change(ns, set, '--from=helm');
  const { spec } = await ns.get('deployment/web');
  expect([spec?.strategy?.type, spec?.template.spec?.containers[0].env]).toEqual(['RollingUpdate', undefined]);
});

test.concurrent('a dropped field that another manager keeps is pointed out', async ({ ns, expect }) => {
  await ns.kubectl('create', 'configmap', 'settings', '--from-literal=a=1', '--from-literal=old=1');
  await ns.kubectlApply(configMap('settings', { a: '1', old: '1' }));
  const set = [configMap('settings', { a: '1' })];
  expect((await exits(0, diff(ns, set))).stderr).toContain(
    'keeps data.old, dropped from its manifest but owned by "kubectl-create"',
  );
  expect(await change(ns, set, '--from=kubectl-create')).not.toContain('keeps');
});
