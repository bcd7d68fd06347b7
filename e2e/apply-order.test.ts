import { annotated, apply, diff, exits, idle, RECREATE } from './support/applying.js';
import { configMap, crd, deployment, job, manifest, NEXT_IMAGE, pod, script } from './support/manifests.js';
import type { Namespace } from './support/namespace.js';
import { test } from './support/test.js';
import { HELD, IS_HELD, release, verdictOf } from './support/waiting.js';

const after = (object, ...names: string[]) => annotated(object, { 'config.kubernetes.io/depends-on': names.join(',') });
const start = (ns: Namespace, input, ...flags: string[]) =>
  ns.start(['apply', '-f', '-', '--stable-for=0', '-o', 'json', ...flags], { input });

/** It names a Service that does not exist, so it refuses this namespace's widgets without calling anyone. */
function deadWebhook(ns: Namespace) {
  const webhook = {
    name: `check.${ns.group}`,
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    clientConfig: { service: { namespace: ns.name, name: 'webhook' } },
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': ns.name } },
    rules: [{ apiGroups: [ns.group], apiVersions: ['v1'], resources: ['widgets'], operations: ['CREATE'] }],
  };
  return manifest('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', ns.name, {
    webhooks: [webhook],
  });
}

test.concurrent('a set is written in order, and what needs another is checked after it', async ({ ns, expect }) => {
  const rbac = 'rbac.authorization.k8s.io';
  const set = [
    pod('p', { pod: { serviceAccountName: 'runner' } }),
    manifest(`${ns.group}/v1`, 'Widget', 'w'),
    manifest(`${rbac}/v1`, 'RoleBinding', 'b', { roleRef: { apiGroup: rbac, kind: 'Role', name: 'r' } }),
    manifest(`${rbac}/v1`, 'Role', 'r'),
    manifest('v1', 'ServiceAccount', 'runner'),
    crd(ns.group, 'Widget'),
  ];
  expect((await exits(1, diff(ns, set))).stdout).toContain('pod/p: unchecked: it depends on serviceaccount/runner');
  const { stdout } = await exits(0, apply(ns, set, '--wait=false', '-o', 'jsonl'));
  const events = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const kinds = events.filter(({ kind }) => kind === 'Applied').map(({ object }) => object.kind);
  expect(kinds[0]).toBe('CustomResourceDefinition');
  expect(kinds.indexOf('Role')).toBeLessThan(kinds.indexOf('RoleBinding'));
  expect(kinds.slice(4).sort()).toEqual(['Pod', 'Widget']);
});

test.concurrent("a CRD's new field can be used in the same set", async ({ ns, expect }) => {
  const withFields = (...names: string[]) => {
    const properties = Object.fromEntries(names.map((name) => [name, { type: 'integer' }]));
    return crd(ns.group, 'Widget', {
      schema: { type: 'object', properties: { spec: { type: 'object', properties } } },
    });
  };
  const widget = (spec) => manifest(`${ns.group}/v1`, 'Widget', 'w', { spec });
  await exits(0, apply(ns, [withFields('size'), widget({ size: 1 })], '--wait=false'));
  const set = [withFields('size', 'weight'), widget({ size: 1, weight: 2 })];
  expect((await exits(1, diff(ns, set))).stdout).toContain('widget/w: unchecked');
  await exits(0, apply(ns, set, '--wait=false'));
  expect((await ns.get(`widgets.${ns.group}/w`)).spec).toEqual({ size: 1, weight: 2 });
});

test.concurrent('a migration Job holds a Deployment until it is complete', async ({ ns, expect }) => {
  const run = start(ns, [
    after(idle('web'), `batch/namespaces/${ns.name}/Job/migrate`),
    job('migrate', { pod: HELD.pod }),
  ]);
  await run.untilOutput(IS_HELD);
  expect(await ns.find('deployment/web')).toBeUndefined();
  await release(ns);
  const { code, report } = await run.result;
  expect([code, report?.objects.map(({ state }) => state)]).toEqual([0, ['ready', 'ready']]);
});

test.concurrent('a failed Job keeps back its dependants and the webhooks after them', async ({ ns, expect }) => {
  const failing = job('migrate', { backoffLimit: 0, container: script('exit 1') });
  const set = [after(idle('web'), `batch/namespaces/${ns.name}/Job/migrate`), failing, deadWebhook(ns)];
  const { report } = await exits(1, apply(ns, set, '--wait=false', '-o', 'json'));
  expect(report?.objects[0].message).toBe('not written, since job/migrate is not ready');
  expect(await ns.find('deployment/web')).toBeUndefined();
  expect(await ns.find(`validatingwebhookconfiguration/${ns.name}`)).toBeUndefined();
});

test.concurrent('a cycle and a dependency that does not exist are refused', async ({ ns, expect }) => {
  const on = (name: string, other: string) => after(configMap(name), `/namespaces/${ns.name}/ConfigMap/${other}`);
  expect((await exits(2, apply(ns, [on('a', 'b'), on('b', 'a')]))).stderr).toContain(
    'configmap/a -> configmap/b -> configmap/a',
  );
  expect((await exits(2, apply(ns, [on('a', 'b')]))).stderr).toContain('neither in this set nor in the cluster');
  expect(await ns.find('configmap/a')).toBeUndefined();
});

test.concurrent('a custom resource is retried until its webhook lets it in', async ({ ns, expect }) => {
  const widget = manifest(`${ns.group}/v1`, 'Widget', 'w');
  await ns.apply([crd(ns.group, 'Widget', { status: false }), deadWebhook(ns)], 'rollout-await');
  const path = `/apis/${ns.group}/v1/namespaces/${ns.name}/widgets?dryRun=All`;
  await ns.until(() =>
    ns.api.json(path, { method: 'POST', body: widget }).then(
      () => false,
      ({ message }) => message.includes('webhook'),
    ),
  );
  expect((await exits(2, apply(ns, [widget]))).stderr).toContain('failed calling webhook');

  const set = [widget, deadWebhook(ns)];
  await exits(3, apply(ns, set, '--wait=false', '--timeout=2s'));

  const run = start(ns, set, '--wait=false');
  await run.untilOutput('widget/w waits for its webhook');
  await run.untilOutput(`validatingwebhookconfiguration/${ns.name}`);
  await ns.delete(`validatingwebhookconfiguration/${ns.name}`);
  const { code, report } = await run.result;
  expect([code, report?.objects[0].change]).toEqual([0, 'created']);
});

test.concurrent('an interrupted re-creation says so, and the next run finishes it', async ({ ns, expect }) => {
  const frozen = (a: string) => annotated({ ...configMap('frozen', { a }), immutable: true }, RECREATE);
  await ns.apply(frozen('1'), 'rollout-await');
  await ns.patch('configmap/frozen', { metadata: { finalizers: ['example.com/held'] } });
  const run = start(ns, [frozen('2')]);
  await ns.until('configmap/frozen', ({ metadata }) => metadata.deletionTimestamp);
  run.signal('SIGINT');
  const { code, report } = await run.result;
  expect([code, report?.objects[0].message]).toEqual([130, 'deleted, and not yet created again']);
  await ns.patch('configmap/frozen', { metadata: { finalizers: null } });
  await exits(0, apply(ns, [frozen('2')]));
  expect((await ns.get('configmap/frozen')).data).toEqual({ a: '2' });
});

test.concurrent('another deploy supersedes ours', async ({ ns, expect }) => {
  const run = start(ns, [deployment('web', HELD)]);
  await run.untilOutput(IS_HELD);
  await ns.apply(deployment('web', { ...HELD, image: NEXT_IMAGE }));
  expect(verdictOf(await run.result)).toBe('1 Superseded');
});

test.concurrent('a restart and a scale are followed', async ({ ns, expect }) => {
  const run = start(ns, [deployment('web', HELD)]);
  await run.untilOutput(IS_HELD);
  await ns.kubectl('rollout', 'restart', 'deployment/web');
  await ns.patch('deployment/web', { spec: { replicas: 0 } });
  expect((await run.result).report).toMatchObject({ outcome: 'ready', objects: [{ replicas: { desired: 0 } }] });
});
