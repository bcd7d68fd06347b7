import { annotated, apply, diff, env, exits, idle, podSpecOf, RECREATE } from './support/applying.js';
import { writesIn } from './support/core.js';
import { configMap, job, manifest, NEXT_IMAGE, secret, service, statefulSet } from './support/manifests.js';
import { test } from './support/test.js';

const FAULTY = `apiVersion: v1
kind: ConfigMap
metadata: {name: fine}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: frozen}
immutable: true
data:
  a: '2'
---
apiVersion: v1
kind: Service
metadata: {name: twice}
spec:
  ports:
  - {name: a, port: 80}
  - {name: b, port: 80}
---
apiVersion: v1
kind: Service
metadata: {name: typo}
spec:
  port: 80
---
apiVersion: v1
kind: Service
metadata: {name: invalid}
spec:
  ports:
  - port: 70000
    targetPort: 80
---
apiVersion: extensions/v1beta1
kind: Deployment
metadata: {name: ancient}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: quantity}
spec:
  hard:
    cpu: 500m
    memory: 1GB
---
apiVersion: v1
kind: Secret
metadata: {name: plain}
data:
  password: not encoded
`;

test.concurrent('every problem is listed with its line, and nothing is written', async ({ ns, expect }) => {
  await ns.kubectlApply({ ...configMap('frozen', { a: '1' }), immutable: true });
  ns.file('set.yaml', FAULTY);
  const { code, report, stderr } = await ns.plugin(['apply', '-f', 'set.yaml', '-o', 'json', '-v']);
  expect(code).toBe(2);
  expect(report?.problems.map(({ source, reason }) => `${source.file}:${source.line} ${reason}`)).toEqual([
    'set.yaml:34 UnknownKind',
    'set.yaml:9 Immutable',
    'set.yaml:18 DuplicateKey',
    'set.yaml:24 Invalid',
    'set.yaml:31 Invalid',
    'set.yaml:44 Invalid',
    'set.yaml:50 Invalid',
  ]);
  expect(stderr).toContain('apps/v1');
  expect(stderr).toContain('spec.hard.memory is not a quantity');
  // The server calls some of these its own errors, but trying again will not help.
  expect(stderr.match(/PATCH \S+\/quantity\?/g)).toHaveLength(1);
  expect(stderr).toContain('7 problems; nothing was written');
  expect(writesIn(stderr.split('\n'))).toEqual([]);
});

test.concurrent('one denied write stops the set', async ({ ns, expect }) => {
  const kubeconfig = await ns.kubeconfigFor([
    { apiGroups: [''], resources: ['configmaps'], verbs: ['get', 'create', 'patch'] },
    { apiGroups: [''], resources: ['secrets'], verbs: ['get'] },
  ]);
  const { report } = await exits(2, apply(ns, [configMap('a'), secret('b')], '--kubeconfig', kubeconfig, '-o', 'json'));
  expect(report?.problems).toMatchObject([{ name: 'b', reason: 'Forbidden' }]);
  expect(await ns.find('configmap/a')).toBeUndefined();
});

test.concurrent('conflicts name the manager, the field and both values', async ({ ns, expect }) => {
  await ns.kubectlApply(idle('web', { paused: true }));
  await ns.kubectl('scale', 'deployment/web', '--replicas=2');
  await ns.kubectl('set', 'image', 'deployment/web', `app=${NEXT_IMAGE}`);
  const set = [idle('web', { paused: true })];
  const { stderr } = await exits(2, apply(ns, set));
  expect(stderr).toContain('spec.replicas is owned by "kubectl" (`kubectl scale`): it is 2, and the manifest says 0');
  expect(stderr).toContain(`[name=app].image is owned by "kubectl-set" (\`kubectl set\`): it is "${NEXT_IMAGE}"`);
  await exits(0, apply(ns, set, '--force-conflicts', '--wait=false'));
  expect((await podSpecOf(ns, 'web'))?.containers[0].image).toBe('busybox:1.36');
});

test.concurrent('only the annotation allows re-creation, and only for an immutable change', async ({ ns, expect }) => {
  const first = annotated(job('migrate'), RECREATE);
  await ns.kubectlApply(first);
  const uid = async () => (await ns.get('job/migrate')).metadata.uid;
  const original = await uid();
  await exits(0, apply(ns, [annotated(first, { note: 'mutable' })]));

  const second = job('migrate', { container: env('STEP') });
  expect((await exits(2, apply(ns, [second]))).stderr).toContain(
    'annotate its manifest rollout-await/recreate: on-change',
  );
  const invalid = annotated(job('migrate', { pod: { restartPolicy: 'Always' } }), RECREATE);
  expect((await exits(2, apply(ns, [invalid]))).stderr).toContain('restartPolicy');
  const set = [annotated(second, RECREATE)];
  expect((await exits(1, diff(ns, set, '-v'))).stderr).toMatch(/DELETE \S+\/jobs\/migrate\?dryRun=All /);
  expect((await exits(1, diff(ns, set))).stdout).toContain('will be deleted and created again');
  expect((await ns.get('job/migrate')).metadata).not.toHaveProperty('deletionTimestamp');
  expect(await uid()).toBe(original);

  const { report } = await exits(0, apply(ns, set, '-o', 'json'));
  expect(report?.objects).toMatchObject([{ recreated: true, state: 'ready' }]);
  expect(await uid()).not.toBe(original);
});

test.concurrent("a claim's immutable change is not answered with advice to delete it", async ({ ns, expect }) => {
  const claim = (storageClassName) =>
    manifest('v1', 'PersistentVolumeClaim', 'data', {
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } }, storageClassName },
    });
  await ns.kubectlApply(claim('pinned'));
  const { stderr } = await exits(2, apply(ns, [claim(undefined)]));
  expect(stderr).toContain('its data may be lost');
  expect(stderr).toContain('nothing was written');
});

test.concurrent("a StatefulSet's immutable change names the field, which the server does not", async ({
  ns,
  expect,
}) => {
  await exits(0, apply(ns, [statefulSet('db', { replicas: 0 })]));
  const { report } = await exits(
    2,
    apply(ns, [statefulSet('db', { replicas: 1, serviceName: 'other' })], '-o', 'json'),
  );
  expect(report?.problems).toMatchObject([
    { reason: 'Immutable', message: expect.stringMatching(/^spec.serviceName: .*immutable/) },
  ]);
});

test.concurrent('a Service can be created again with the node port that it holds', async ({ ns, expect }) => {
  const exposed = (spec) => annotated(service('web', { type: 'LoadBalancer', ...spec }), RECREATE);
  await exits(0, apply(ns, [exposed({ loadBalancerClass: 'example.com/a' })], '--wait=false'));
  const { ports } = (await ns.get('service/web')).spec;
  // The server frees the port a moment after the Service has gone. Here that moment always comes.
  const { kubeconfig, inject } = await ns.faultProxy();
  let writes = 0;
  const refusal = { type: 'status', code: 422, message: 'provided port is already allocated' } as const;
  inject(({ method, query }) => method === 'PATCH' && !query.has('dryRun') && ++writes === 1 && refusal);
  const input = [exposed({ loadBalancerClass: 'example.com/b', ports })];
  const { code, stdout } = await ns.plugin(['apply', '-f', '-', '--wait=false'], { kubeconfig, input });
  expect([code, stdout, writes > 1]).toEqual([0, expect.stringContaining('deleted and created again'), true]);
});

test.concurrent('a failure midway says what was written, and a second run finishes', async ({ ns, expect }) => {
  // Each Secret fits the quota alone, so both pass the check.
  const allow = async (secrets) => {
    await ns.apply(manifest('v1', 'ResourceQuota', 'few', { spec: { hard: { secrets } } }));
    await ns.until('resourcequota/few', ({ status }) => status?.hard?.secrets === secrets && status.used?.secrets);
  };
  await allow('1');
  const set = [secret('a'), secret('b'), idle('web')];
  const { report } = await exits(2, apply(ns, set, '--concurrency=1', '-o', 'json'));
  expect(report?.objects.map(({ change, reason }) => change ?? reason)).toEqual([
    'created',
    'NotWritten',
    'NotWritten',
  ]);
  expect(report?.error.message).toContain('1 of 3 objects had been written');
  expect(await ns.find('deployment/web')).toBeUndefined();

  await allow('2');
  const again = await exits(0, apply(ns, set, '-o', 'json'));
  expect(again.report?.objects.map(({ change }) => change)).toEqual(['unchanged', 'created', 'created']);
});
