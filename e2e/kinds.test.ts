import { describe } from 'vitest';
import { configMap, deployment, MISSING_IMAGE, manifest, pod, podTemplate, service } from './support/manifests.js';
import { test } from './support/test.js';
import { HELD, PROBED, startWait, verdictOf, wait } from './support/waiting.js';
import { defineWidgets } from './support/widgets.js';

const claim = (name, storageClassName) =>
  manifest('v1', 'PersistentVolumeClaim', name, {
    spec: { storageClassName, accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Mi' } } },
  });

describe.concurrent('built-in kinds', () => {
  test('a release of many kinds passes, with warnings', async ({ ns, expect }) => {
    const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
    const template = podTemplate('old', PROBED);
    const jobTemplate = { spec: { template: podTemplate('run', { pod: { restartPolicy: 'Never' } }) } };
    const objects = [
      deployment('web', PROBED),
      service('typo'),
      service('alias', { type: 'ExternalName', externalName: 'example.com', selector: undefined }),
      manifest('v1', 'ReplicationController', 'old', { spec: { template } }),
      manifest('batch/v1', 'CronJob', 'yearly', { spec: { schedule: '0 0 1 1 *', jobTemplate } }),
      manifest('autoscaling/v2', 'HorizontalPodAutoscaler', 'scale', { spec: { maxReplicas: 2, scaleTargetRef } }),
      manifest('policy/v1', 'PodDisruptionBudget', 'budget', {
        spec: { minAvailable: 1, selector: { matchLabels: { app: 'web' } } },
      }),
      manifest('storage.k8s.io/v1', 'StorageClass', ns.name, {
        provisioner: 'example.com/none',
        volumeBindingMode: 'WaitForFirstConsumer',
      }),
      claim('unused', ns.name),
    ];
    await ns.apply(objects);
    const { code, report } = await startWait(ns, '-f -', { input: objects }).result;
    const said = Object.fromEntries(report.objects.map((each) => [each.name, each]));
    expect([code, ...new Set(report.objects.map(({ state }) => state))]).toEqual([0, 'ready']);
    expect(said.typo.warnings).toEqual(['its selector app=typo matches no pod']);
    expect(said.unused.reason).toBe('WaitForFirstConsumer');
  });

  test('a LoadBalancer Service waits for its address', async ({ ns, expect }) => {
    await ns.apply(service('web', { type: 'LoadBalancer', loadBalancerClass: 'example.com/none' }));
    const run = startWait(ns, 'svc/web');
    await run.untilOutput('waiting for its load balancer');
    await ns.patch('service/web/status', { status: { loadBalancer: { ingress: [{ ip: '192.0.2.1' }] } } });
    expect((await run.result).report.objects[0]).toMatchObject({ message: 'its load balancer is at 192.0.2.1' });
  });

  test("an autoscaler's target is found under a version that is no longer served", async ({ ns, expect }) => {
    const scaleTargetRef = { apiVersion: 'apps/v1beta1', kind: 'Deployment', name: 'web' };
    const spec = { maxReplicas: 2, scaleTargetRef };
    await ns.apply([deployment('web', HELD), manifest('autoscaling/v2', 'HorizontalPodAutoscaler', 'web', { spec })]);
    const { code, stdout } = await ns.plugin(['why', 'hpa/web']);
    expect([code, stdout]).toEqual([3, expect.stringContaining('has 0 ready replicas')]);
  });

  test('a missing class and a deletion are failures', async ({ ns, expect }) => {
    const held = { ...configMap('held'), metadata: { name: 'held', finalizers: ['example.com/hold'] } };
    await ns.apply([claim('data', ns.name), held]);
    await ns.delete('configmap/held');
    const result = await startWait(ns, 'pvc/data cm/held --grace=1s --keep-going').result;
    await ns.patch('configmap/held', { metadata: { finalizers: null } });
    expect(verdictOf(result)).toBe('1 MissingStorageClass Deleted');
    expect(result.stderr).toContain('example.com/hold');
  });
});

describe.concurrent('custom resources', () => {
  const OPEN = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
  const withStatus = (properties) => ({ type: 'object', properties: { status: { type: 'object', properties } } });

  test('the schema says what silence means, also to one who may not read CRDs', async ({ ns, expect }) => {
    const kinds = [
      await defineWidgets(ns, { schema: { type: 'object' }, status: false }, 'Plain'),
      await defineWidgets(ns, { schema: withStatus({ id: { type: 'string' } }) }, 'Vague'),
      await defineWidgets(ns, { schema: withStatus({ conditions: { type: 'array', items: OPEN } }) }, 'Promised'),
    ];
    await ns.apply(kinds.map((kind) => kind.manifest('it')));
    const kubeconfig = await ns.kubeconfigFor([
      { apiGroups: [ns.group], resources: ['*'], verbs: ['get', 'list', 'watch'] },
    ]);
    await ns.until(async () => {
      const document = JSON.stringify((await ns.api.find(`/openapi/v3/apis/${ns.group}/v1`)) ?? {});
      return ['Plain', 'Vague', 'Promised'].every((kind) => document.includes(kind));
    });

    const runs = [{}, { kubeconfig }].map((who) => startWait(ns, kinds.map((kind) => kind.ref('it')).join(' '), who));
    // Both silences began together, so the one would have passed with the other.
    await Promise.all(runs.map((run) => run.untilOutput('unverified')));
    for (const run of runs) {
      run.signal('SIGINT');
      const { code, report } = await run.result;
      expect([code, ...report.objects.map(({ state }) => state)]).toEqual([130, 'ready', 'unverified', 'progressing']);
    }
  });

  test('silence passes as unverified, but not under --strict', async ({ ns, expect }) => {
    const widgets = await defineWidgets(ns);
    const spec = { ingressClassName: 'none', defaultBackend: { service: { name: 'web', port: { number: 80 } } } };
    await ns.apply([widgets.manifest('it'), manifest('networking.k8s.io/v1', 'Ingress', 'web', { spec })]);
    const targets = `${widgets.ref('it')} ingress/web`;
    const strict = startWait(ns, `${targets} --strict`);
    await strict.untilOutput('has not reported a status');
    expect(await wait(ns, targets)).toBe('0 NoStatus NoAddress');

    await widgets.report('it', { conditions: [{ type: 'Ready', status: 'True' }] });
    await ns.patch('ingress/web/status', { status: { loadBalancer: { ingress: [{ ip: '192.0.2.1' }] } } });
    expect(verdictOf(await strict.result)).toBe('0 Ready Ready');
  });

  test('a status that an apply left unchanged is not believed', async ({ ns, expect }) => {
    const widgets = await defineWidgets(ns);
    const applying = async (name, phase, annotations = {}) => {
      await ns.apply(widgets.manifest(name));
      await widgets.report(name, { phase });
      const input = [widgets.manifest(name, { metadata: { annotations }, spec: { size: 2 } })];
      return startWait(ns, 'apply -f -', { input });
    };
    const [generic, ruled, fixed] = await Promise.all([
      applying('generic', 'Ready'),
      applying('ruled', 'Up', { 'rollout-await/ready-when': "status.phase == 'Up'" }),
      applying('fixed', 'Broken', { 'rollout-await/failed-when': "status.phase == 'Broken'" }),
    ]);
    await fixed.untilOutput('has not changed since the apply');
    await widgets.report('fixed', { phase: 'Ready' });
    const results = await Promise.all([generic, ruled, fixed].map(({ result }) => result));
    expect(results.map(verdictOf)).toEqual(['0 StatusUnchanged', '0 StatusUnchanged', '0 Ready']);
  });

  test('the pods below one are diagnosed', async ({ ns, expect }) => {
    const widgets = await defineWidgets(ns);
    for (const [name, make] of Object.entries({ direct: pod, deep: deployment })) {
      await ns.apply(widgets.manifest(name));
      const { apiVersion, kind, metadata } = await ns.get(widgets.ref(name));
      const ownerReferences = [{ apiVersion, kind, name, uid: metadata.uid, controller: true }];
      await widgets.report(name, { phase: 'Pending' });
      await ns.apply(make(name, { image: MISSING_IMAGE, metadata: { ownerReferences } }));
    }
    const line = `${widgets.ref('direct')} ${widgets.ref('deep')} --grace=1s --keep-going`;
    expect(await wait(ns, line)).toBe('1 ImageNotFound ImageNotFound');
  });
});
