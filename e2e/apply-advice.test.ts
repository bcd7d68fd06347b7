import { annotated, apply, change, diff, exits, idle, RECREATE } from './support/applying.js';
import {
  configMap,
  container,
  crd,
  daemonSet,
  deployment,
  job,
  manifest,
  NEXT_IMAGE,
  script,
  secret,
  statefulSet,
} from './support/manifests.js';
import { test } from './support/test.js';
import { defineWidgets } from './support/widgets.js';

const NOWHERE = { nodeSelector: { pool: 'none' } };

for (const [kind, make, history] of [
  ['deployment', deployment, 'replicaset'],
  ['statefulset', statefulSet, 'controllerrevision'],
  ['daemonset', daemonSet, 'controllerrevision'],
]) {
  test.concurrent(`the release after an undo of a ${kind} replaces what that restored`, async ({ ns, expect }) => {
    const release = (number, proxy) =>
      annotated(
        make('web', {
          pod: { ...NOWHERE, containers: [container('app', { image: `shop:${number}` }), container(proxy)] },
        }),
        { version: `${number}` },
      );
    for (const [number, proxy] of [
      [1, 'old'],
      [2, 'new'],
    ]) {
      await exits(0, apply(ns, [release(number, proxy)], '--wait=false'));
      await ns.until(
        async () =>
          (await ns.kubectl('get', history, '-o', 'name')).trim().split('\n').filter(Boolean).length === number,
      );
    }
    await ns.kubectl('rollout', 'undo', `${kind}/web`);
    expect(await change(ns, [release(3, 'new')])).toMatch(/^-\s+name: old$/m);
    const { containers } = (await ns.get(`${kind}/web`)).spec.template.spec;
    expect(containers.map(({ name }) => name)).toEqual(['app', 'new']);

    await ns.kubectl('set', 'image', `${kind}/web`, 'app=shop:hotfix');
    expect((await exits(2, apply(ns, [release(4, 'new')], '--wait=false'))).output).toContain('kubectl-set');
  });
}

const claimSpec = (storage) => ({ accessModes: ['ReadWriteOnce'], resources: { requests: { storage } } });
const database = (size, whenDeleted = 'Delete') =>
  statefulSet('db', {
    persistentVolumeClaimRetentionPolicy: { whenDeleted },
    volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claimSpec(size) }],
  });

test.concurrent('a StatefulSet that is created again keeps its claims, and says how to grow them', async ({
  ns,
  expect,
}) => {
  await exits(0, apply(ns, [database('1Gi')], '--wait=false'));
  const claim = await ns.until('persistentvolumeclaim/data-db-0', ({ metadata }) => metadata.ownerReferences);
  const pod = await ns.until('pod/db-0');
  const refusal = await exits(2, apply(ns, [database('2Gi')], '--wait=false'));
  expect(refusal.output).toMatch(/recreate: on-change.*keep their size.*kubectl patch pvc\/data-db-0 .*2Gi/s);
  expect(refusal.output).not.toContain('kubectl delete');

  const { output } = await exits(0, apply(ns, [annotated(database('2Gi'), RECREATE)], '--wait=false'));
  expect(output).toContain('keep their size');
  const { metadata } = await ns.get('statefulset/db');
  await ns.until('pod/db-0', (each) => each.metadata.uid !== pod.metadata.uid);
  const kept = await ns.until(
    'persistentvolumeclaim/data-db-0',
    (each) => each.metadata.ownerReferences?.[0].uid === metadata.uid,
  );
  expect([kept.metadata.uid, kept.metadata.deletionTimestamp]).toEqual([claim.metadata.uid, undefined]);
});

test.concurrent('so do the claims that a scale-down left, and the live count of replicas', async ({ ns, expect }) => {
  const set = (size) => {
    const { spec, ...rest } = annotated(database(size), RECREATE);
    return { ...rest, spec: { ...spec, podManagementPolicy: 'Parallel' } };
  };
  await exits(0, apply(ns, [set('1Gi')], '--wait=false'));
  await ns.kubectl('scale', 'statefulset/db', '--replicas=3');
  await ns.until('persistentvolumeclaim/data-db-2', ({ metadata }) => metadata.ownerReferences);
  await ns.until('pod/db-2');
  await ns.kubectl('scale', 'statefulset/db', '--replicas=2');
  await ns.until(async () => !(await ns.find('pod/db-2')));
  const uids = async () =>
    (await ns.list('persistentvolumeclaim')).map(({ metadata }) => [metadata.uid, metadata.deletionTimestamp]);
  const before = await uids();

  const kubeconfig = await ns.kubeconfigFor([
    { apiGroups: ['apps'], resources: ['statefulsets'], verbs: ['get', 'create', 'patch', 'delete'] },
  ]);
  const blind = await ns.plugin(['apply', '-f', '-'], { input: [set('2Gi')], kubeconfig });
  expect([blind.code, blind.stderr]).toEqual([2, expect.stringContaining('Grant that permission')]);
  await change(ns, [set('2Gi')]);
  expect([await uids(), (await ns.get('statefulset/db')).spec.replicas]).toEqual([before, 2]);
});

test.concurrent('neither a claim nor its owner is created again', async ({ ns, expect }) => {
  const claim = (storageClassName, metadata = {}) =>
    annotated(
      manifest('v1', 'PersistentVolumeClaim', 'data', { metadata, spec: { ...claimSpec('1Gi'), storageClassName } }),
      RECREATE,
    );
  const task = (image = undefined) => annotated(job('task', { image, suspend: true }), RECREATE);
  const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }) => ({
    ownerReferences: [{ apiVersion, kind, name, uid }],
  });
  await exits(0, apply(ns, [task()], '--wait=false'));
  await ns.apply(manifest('v1', 'ConfigMap', 'between', { metadata: ownedBy(await ns.get('job/task')) }));
  const owner = ownedBy(await ns.get('configmap/between'));
  await exits(0, apply(ns, [claim('slow', owner)], '--wait=false'));

  expect((await exits(2, apply(ns, [claim('fast', owner)], '--wait=false'))).output).toContain('its data may be lost');
  expect((await exits(2, apply(ns, [task(NEXT_IMAGE)], '--wait=false'))).output).toContain(
    'persistentvolumeclaim/data would be deleted with it',
  );
  expect((await ns.get('persistentvolumeclaim/data')).metadata.deletionTimestamp).toBeUndefined();
});

test.concurrent('placeholders that controllers have filled are no conflict and no difference', async ({
  ns,
  expect,
}) => {
  const role = (suffix, body) => manifest('rbac.authorization.k8s.io/v1', 'ClusterRole', `${ns.name}-${suffix}`, body);
  const labels = { [`${ns.group}/into`]: 'sum' };
  const clientConfig = { url: 'https://127.0.0.1:1/', caBundle: '' };
  const set = [
    role('sum', { aggregationRule: { clusterRoleSelectors: [{ matchLabels: labels }] }, rules: [] }),
    role('part', { metadata: { labels }, rules: [{ apiGroups: [ns.group], resources: ['widgets'], verbs: ['get'] }] }),
    manifest('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', ns.name, {
      webhooks: [{ name: ns.group, clientConfig, sideEffects: 'None', admissionReviewVersions: ['v1'] }],
    }),
    secret('tls', { cert: '', note: 'a' }),
  ];
  await ns.apply(set, 'rollout-await');
  await ns.until(async () =>
    (await ns.kubectl('get', `clusterrole/${ns.name}-sum`, '-o', 'jsonpath={.rules}')).includes('widgets'),
  );
  const inject = [{ op: 'add', path: '/webhooks/0/clientConfig/caBundle', value: 'LS0t' }];
  await ns.kubectl('patch', `validatingwebhookconfiguration/${ns.name}`, '--type=json', '-p', JSON.stringify(inject));
  await ns.kubectl('patch', 'secret/tls', '--field-manager=issuer', '-p', '{"data":{"cert":"LS0t"}}');

  await exits(0, diff(ns, set));
  await change(ns, [...set.slice(0, 3), secret('tls', { cert: '', note: 'b' })]);
  expect((await ns.get('secret/tls')).data.cert).toBe('LS0t');
  await change(ns, [secret('tls', { cert: '', note: 'b' })], '--force-conflicts');
  expect((await ns.get('secret/tls')).data.cert).toBe('');
});

test.concurrent("a null is sent in a custom resource's free-form fields, and only there", async ({ ns, expect }) => {
  const properties = { size: { type: 'integer' }, values: { 'x-kubernetes-preserve-unknown-fields': true } };
  const schema = { type: 'object', properties: { spec: { type: 'object', properties } } };
  const widgets = await defineWidgets(ns, { schema });
  const widget = (resources) => widgets.manifest('w', { spec: { size: null, values: { resources, kept: 1 } } });
  for (const resources of [null, { cpu: 1 }, null]) {
    await change(ns, [widget(resources)]);
    expect((await ns.get(widgets.ref('w'))).spec).toEqual({ values: { resources, kept: 1 } });
  }

  await ns.kubectlApply(widgets.manifest('old', { spec: { values: { resources: { cpu: 1 } } } }));
  expect(await change(ns, [widgets.manifest('old', { spec: { values: { resources: null } } })])).toMatch(
    /^\+\s+resources: null$/m,
  );

  const gadget = manifest(`${ns.group}/v1`, 'Gadget', 'g', { spec: { size: null, values: { a: null } } });
  await exits(0, apply(ns, [gadget, crd(ns.group, 'Gadget', { schema })], '--wait=false'));
  expect((await ns.get(`gadgets.${ns.group}/g`)).spec).toEqual({ values: { a: null } });
});

const after = (object, entry) => annotated(object, { 'config.kubernetes.io/depends-on': entry });

test.concurrent("a gate is in the dependant's namespace, and --for does not open it", async ({ ns, expect }) => {
  const task = job('task', { container: script('exit 1'), backoffLimit: 0 });
  const dependant = after(configMap('settings'), 'batch/Job/task');
  await exits(1, apply(ns, [task, dependant], '--for=create'));
  await exits(1, apply(ns, [dependant], '--for=create'));
  expect(await ns.find('configmap/settings')).toBeUndefined();
});

test.concurrent('an entry that names another namespace than that of our own object gets a warning', async ({
  ns,
  expect,
}) => {
  const set = [
    manifest('v1', 'ServiceAccount', 'default'),
    after(idle('web'), '/namespaces/default/ServiceAccount/default'),
  ];
  expect((await exits(1, diff(ns, set))).output).toContain('write /ServiceAccount/default');
  expect((await exits(1, diff(ns, [set[0], after(set[1], '/ServiceAccount/default')]))).output).not.toContain(
    'waits for',
  );
});

test.concurrent('apply, a wait and migrate skip the same hooks', async ({ ns, expect }) => {
  const set = [configMap('settings'), annotated(job('cleanup'), { 'argocd.argoproj.io/hook': 'PostDelete' })];
  for (const verb of [['apply'], [], ['migrate']]) {
    const { code, stderr } = await ns.plugin([...verb, '-f', '-'], { input: set });
    expect([code, stderr]).toEqual([0, expect.stringContaining('job/cleanup is skipped')]);
  }
  expect(await ns.find('job/cleanup')).toBeUndefined();
});

for (const [exitCode, reason] of [
  [0, 'Complete'],
  [1, 'JobFailed'],
]) {
  test.concurrent(`a wait tells that a hook which its TTL has removed ended as ${reason}`, async ({ ns, expect }) => {
    const spec = { container: script(`exit ${exitCode}`), backoffLimit: 0, ttlSecondsAfterFinished: 0 };
    const hook = annotated(job('migrate', spec), { 'helm.sh/hook': 'pre-upgrade' });
    await ns.apply(hook);
    await ns.until('event', (event) => /^(Completed|BackoffLimitExceeded)$/.test(event.reason));
    await ns.until(async () => !(await ns.find('job/migrate')));
    const { code, report } = await ns.plugin(['-f', '-', '-o', 'json'], { input: [hook] });
    expect([code, report.objects[0].reason]).toEqual([exitCode, reason]);
  });
}
