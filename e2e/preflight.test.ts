import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { annotated, apply, diff, exits } from './support/applying.js';
import {
  configMap,
  daemonSet,
  deployment,
  job,
  manifest,
  NEXT_IMAGE,
  pod,
  secret,
  service,
  statefulSet,
} from './support/manifests.js';
import {
  asking,
  findingsIn,
  foreseen,
  fromSecret,
  labelled,
  limitRange,
  quota,
  underQuota,
  untilRefused,
  wakeReplicaSets,
} from './support/preflight.js';
import { test } from './support/test.js';
import { defineWidgets } from './support/widgets.js';

const web = (options = {}) => deployment('web', options);
const needing = (key = 'password') => web({ container: fromSecret('db', key) });
const mounting = (volume) =>
  web({ container: { volumeMounts: [{ name: 'v', mountPath: '/v' }] }, pod: { volumes: [{ name: 'v', ...volume }] } });
const claimSpec = (storageClassName) => ({
  storageClassName,
  accessModes: ['ReadWriteOnce'],
  resources: { requests: { storage: '1Gi' } },
});
const nightly = (options, more = {}) =>
  manifest('batch/v1', 'CronJob', 'nightly', {
    spec: { schedule: '0 3 1 1 *', jobTemplate: { spec: job('nightly', options).spec }, ...more },
  });
const ingress = (name, port) =>
  manifest('networking.k8s.io/v1', 'Ingress', 'door', { spec: { defaultBackend: { service: { name, port } } } });
const scaler = (name) =>
  manifest('autoscaling/v2', 'HorizontalPodAutoscaler', 'scaler', {
    spec: {
      maxReplicas: 2,
      scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name },
      metrics: [{ type: 'Resource', resource: { name: 'cpu', target: { type: 'AverageValue', averageValue: '1' } } }],
    },
  });
const hook = (event, options = {}) => annotated(job('task', options), { 'helm.sh/hook': event });
const DB = secret('db', { password: 'hunter2' });
const HOST_NETWORK = { pod: { hostNetwork: true } };

describe.concurrent('in an empty namespace', () => {
  test.for([
    ['a Secret', [needing()], 'web MissingSecret'],
    ['a key', [needing('passwd'), DB], 'web MissingKey'],
    ['a mounted ConfigMap', [mounting({ configMap: { name: 'settings' } })], 'web MissingConfigMap'],
    [
      'a projected key',
      [mounting({ projected: { sources: [{ secret: { name: 'db', items: [{ key: 'x', path: 'x' }] } }] } }), DB],
      'web MissingKey',
    ],
    ['a claim', [mounting({ persistentVolumeClaim: { claimName: 'data' } })], 'web MissingClaim'],
    [
      'a class of storage',
      [statefulSet('db', { volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claimSpec('gold') }] })],
      'db MissingStorageClass',
    ],
    [
      "a claim's class",
      [manifest('v1', 'PersistentVolumeClaim', 'data', { spec: claimSpec('gold') })],
      'data MissingStorageClass',
    ],
    ['an account', [web({ pod: { serviceAccountName: 'shop' } })], 'web MissingServiceAccount'],
    ['a PriorityClass', [web({ pod: { priorityClassName: 'urgent' } })], 'web AdmissionDenied'],
    ['a RuntimeClass', [web({ pod: { runtimeClassName: 'sandbox' } })], 'web AdmissionDenied'],
    ["a CronJob's Secret", [nightly({ container: fromSecret('db', 'password') })], 'nightly MissingSecret'],
    ["a bare pod's Secret", [pod('one', { container: fromSecret('db', 'password') })], 'one MissingSecret'],
    ['a node with the label', [web({ pod: { nodeSelector: { pool: 'gpu' } } })], 'web Unschedulable'],
    ['a node of the size', [web({ container: asking('9000') })], 'web Unschedulable'],
    ['a variable', [web({ image: 'shop/web:$TAG' })], 'web InvalidImageName'],
    [
      "a probe's port",
      [web({ container: { readinessProbe: { tcpSocket: { port: 'http' } } } })],
      'web ReadinessProbeFailed',
    ],
    ["a Service's pods", [web(), service('front', { selector: { app: 'wbe' } })], 'front NoMatchingPods'],
    ["a Service's port", [web(), service('web', { ports: [{ port: 80, targetPort: 'http' }] })], 'web PortNotFound'],
    ["an Ingress's Service", [ingress('front', { number: 80 })], 'door MissingBackend'],
    ["an Ingress's port", [web(), service('web'), ingress('web', { number: 80 })], 'door PortNotFound'],
    ["an autoscaler's target", [web(), scaler('wbe')], 'scaler MissingScaleTarget'],
    ['room under a quota of the set', [web({ replicas: 3 }), quota({ pods: '2' })], 'web QuotaExceeded'],
    [
      'room under a LimitRange of the set',
      [web({ container: asking('600m') }), limitRange({ max: { cpu: '500m' } })],
      'web LimitRangeViolated',
    ],
    [
      "an autoscaler's kind",
      [
        web(),
        manifest('autoscaling/v2', 'HorizontalPodAutoscaler', 'scaler', {
          spec: { maxReplicas: 2, scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deploymnet', name: 'web' } },
        }),
      ],
      'scaler MissingScaleTarget',
    ],
    [
      'room for claims',
      [
        statefulSet('db', { replicas: 2, volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claimSpec('') }] }),
        quota({ 'requests.storage': '1Gi' }),
      ],
      'db NoMatchingVolume, db QuotaExceeded',
    ],
    [
      'room for a last hook',
      [web({ container: asking('80m') }), hook('post-install', { container: asking('50m') }), quota({ cpu: '100m' })],
      'task QuotaExceeded',
    ],
    [
      'a default limit below the request',
      [web({ container: asking('20m') }), limitRange({ default: { cpu: '10m' } })],
      'web LimitRangeViolated',
    ],
    [
      "a pod's own limit",
      [web({ container: { resources: { limits: { cpu: '20m' } } } }), limitRange({ type: 'Pod', max: { cpu: '10m' } })],
      'web LimitRangeViolated',
    ],
  ])('it misses %s', async ([, set, finding], { ns, expect }) => {
    expect((await foreseen(ns, set)).join(', ')).toBe(finding);
  });

  test('it foresees a name that is too long for a label', async ({ ns, expect }) => {
    const name = 'x'.repeat(60);
    expect(await foreseen(ns, [statefulSet(name)])).toEqual([`${name} NameTooLong`]);
  });

  test.for([
    ['what the set brings', [needing(), DB, service('web'), ingress('web', { number: 8080 }), scaler('web')]],
    ['an optional reference', [web({ container: fromSecret('db', 'password', true) })]],
    ['a pull secret', [web({ pod: { imagePullSecrets: [{ name: 'login' }] } })]],
    ['a volume that nothing mounts', [web({ pod: { volumes: [{ name: 'v', secret: { secretName: 'db' } }] } })]],
    ['a Secret that a hook may make', [needing(), annotated(job('make'), { 'helm.sh/hook': 'pre-install' })]],
    ['a workload without pods', [web({ replicas: 0, container: fromSecret('db', 'password') })]],
    ['a suspended CronJob', [nightly({ container: fromSecret('db', 'password') }, { suspend: true })]],
    ['a DaemonSet for nodes to come', [daemonSet('agent', { pod: { nodeSelector: { pool: 'gpu' } } })]],
    [
      'a Service for one pod of a StatefulSet',
      [statefulSet('db'), service('first', { selector: { 'statefulset.kubernetes.io/pod-name': 'db-0' } })],
    ],
    [
      "a LimitRange's default",
      [web(), quota({ 'requests.cpu': '1' }), limitRange({ defaultRequest: { cpu: '100m' } })],
    ],
    [
      "an autoscaler's request that a LimitRange of the set supplies",
      [
        web(),
        { ...scaler('web'), spec: { ...scaler('web').spec, metrics: undefined } },
        limitRange({ defaultRequest: { cpu: '10m' } }),
      ],
    ],
    ['a hook that runs before the quota is written', [hook('pre-install'), quota({ 'requests.cpu': '1' })]],
    [
      'a hook that makes what it may read',
      [needing(), hook('pre-install', { container: fromSecret('db', 'password', true) })],
    ],
    [
      'what a DaemonSet without nodes would need',
      [
        daemonSet('agent', { container: fromSecret('db', 'password'), pod: { nodeSelector: { pool: 'gpu' } } }),
        web(),
        quota({ pods: '1' }),
      ],
    ],
  ])('it raises no alarm for %s', async ([, set], { ns, expect }) => {
    expect(await foreseen(ns, set)).toEqual([]);
  });

  test("the project's example raises no alarm", async ({ ns, expect }) => {
    const result = await ns.plugin(['diff', '-f', new URL('../examples/shop', import.meta.url).pathname, '-o=json']);
    expect([result.code, findingsIn(result), result.stderr]).toEqual([1, [], '']);
  });
});

describe.concurrent('what the set changes counts', () => {
  test('a class and an account', async ({ ns, expect }) => {
    const urgent = manifest('scheduling.k8s.io/v1', 'PriorityClass', ns.name, { value: 1 });
    const set = [
      web({ pod: { priorityClassName: ns.name, serviceAccountName: 'shop' } }),
      urgent,
      manifest('v1', 'ServiceAccount', 'shop'),
    ];
    expect(await foreseen(ns, set)).toEqual([]);
  });

  test("a namespace's level", async ({ ns, expect }) => {
    await ns.apply(labelled(ns, 'baseline'));
    await untilRefused(ns, HOST_NETWORK, /PodSecurity/);
    expect(await foreseen(ns, [web(HOST_NETWORK)])).toEqual(['web PodSecurityViolated']);
    expect(await foreseen(ns, [web(HOST_NETWORK), labelled(ns, 'restricted')])).toEqual(['web PodSecurityViolated']);
    expect(await foreseen(ns, [web(HOST_NETWORK), labelled(ns, 'privileged')])).toEqual([]);
    const { stderr } = await diff(ns, [web(), labelled(ns, 'restricted')], '--force-conflicts');
    expect(stderr).toContain('preflight left unchecked: the new Pod Security level');
  });

  test('a LimitRange', async ({ ns, expect }) => {
    const big = { container: { resources: { limits: { cpu: '600m' } } } };
    await ns.apply(limitRange({ max: { cpu: '500m' } }));
    await untilRefused(ns, big, /maximum cpu/);
    expect(await foreseen(ns, [web(big)])).toEqual(['web LimitRangeViolated']);
    expect(await foreseen(ns, [web(big), limitRange({ max: { cpu: '1' } })])).toEqual([]);
  });

  test('what a release prunes', async ({ ns, expect }) => {
    const others = [service('web'), scaler('web')];
    await exits(0, apply(ns, [web(), ...others], '--release=shop', '--wait=false'));
    await ns.untilRolledOut('deployment/web');
    const renamed = [deployment('next'), ...others];
    expect(await foreseen(ns, renamed, '--release=shop', '--preflight=warn')).toEqual([
      'web NoMatchingPods',
      'scaler MissingScaleTarget',
    ]);
    expect(await foreseen(ns, renamed, '--release=shop', '--prune=false')).toEqual([]);
  });

  test('a key that it drops', async ({ ns, expect }) => {
    await exits(0, apply(ns, [DB]));
    expect(await foreseen(ns, [needing()])).toEqual([]);
    expect(await foreseen(ns, [needing(), secret('db', { other: 'x' })])).toEqual(['web MissingKey']);
  });

  test('a Secret that its custom resource may make', async ({ ns, expect }) => {
    const widgets = await defineWidgets(ns);
    const maker = (name) => widgets.manifest('vault', { spec: { target: { name } } });
    expect(await foreseen(ns, [needing(), maker('other')])).toEqual(['web MissingSecret']);
    const result = await diff(ns, [needing(), maker('db')], '-o=json');
    expect([findingsIn(result), result.stderr]).toEqual([
      [],
      'warning: preflight left unchecked: secret/db (widget/vault may create it)\n',
    ]);
  });

  test("a policy's parameters", async ({ ns, expect, skip }) => {
    const apiVersion = 'admissionregistration.k8s.io/v1';
    const { resources } = await ns.api.json(`/apis/${apiVersion}`);
    skip(!resources.some(({ kind }) => kind === 'ValidatingAdmissionPolicy'));
    const resourceRules = [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] }];
    const validations = [
      { expression: 'object.spec.containers[0].image == params.data.image', message: 'wrong image' },
    ];
    await ns.apply([
      configMap('allowed', { image: 'none' }),
      manifest(apiVersion, 'ValidatingAdmissionPolicy', ns.name, {
        spec: { paramKind: { apiVersion: 'v1', kind: 'ConfigMap' }, matchConstraints: { resourceRules }, validations },
      }),
      manifest(apiVersion, 'ValidatingAdmissionPolicyBinding', ns.name, {
        spec: {
          policyName: ns.name,
          validationActions: ['Deny'],
          paramRef: { name: 'allowed', namespace: ns.name, parameterNotFoundAction: 'Allow' },
          matchResources: { namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': ns.name } } },
        },
      }),
    ]);
    await untilRefused(ns, {}, /wrong image/);
    const set = [web({ image: NEXT_IMAGE })];
    expect(await foreseen(ns, [...set, configMap('other')])).toEqual(['web AdmissionDenied']);
    expect(await foreseen(ns, [...set, configMap('allowed', { image: NEXT_IMAGE })])).toEqual([]);
  });
});

describe.concurrent('an update', () => {
  test('needs room for its surge, and the advice makes that room', async ({ ns, expect }) => {
    await underQuota(ns, { 'requests.cpu': '25m' });
    const two = { replicas: 2, container: asking('10m') };
    await exits(0, apply(ns, [web(two)]));
    const { output } = await diff(ns, [web({ ...two, image: NEXT_IMAGE })]);
    expect(output).toMatch(/no room for the surge.*maxUnavailable to 1/s);
    expect(await foreseen(ns, [web({ ...two, image: NEXT_IMAGE }), quota({ 'requests.cpu': '30m' })])).toEqual([]);
    const advised = web({ ...two, image: NEXT_IMAGE, strategy: { rollingUpdate: { maxUnavailable: 1 } } });
    const run = ns.start(['apply', '-f', '-', '--preflight=strict'], { input: [advised] });
    await ns.until(async () => {
      if ((await ns.get('resourcequota/team')).status.used['requests.cpu'] !== '20m') await wakeReplicaSets(ns);
      return !run.isRunning();
    });
    await exits(0, run.result);
  });

  test('is blocked by its own old pod, until the advice is taken', async ({ ns, expect }) => {
    const [{ metadata }] = await ns.list('node');
    const apart = [{ topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: { app: 'web' } } }];
    const alone = {
      pod: {
        nodeSelector: { 'kubernetes.io/hostname': metadata.labels['kubernetes.io/hostname'] },
        affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: apart } },
      },
    };
    await exits(0, apply(ns, [web(alone)], '--preflight=strict'));
    expect(await foreseen(ns, [web({ ...alone, image: NEXT_IMAGE })])).toEqual(['web ConflictsWithOldPod']);
    expect(await foreseen(ns, [web({ ...alone, replicas: 2 })])).toEqual(['web Unschedulable']);
    await exits(
      0,
      apply(
        ns,
        [web({ ...alone, image: NEXT_IMAGE, strategy: { rollingUpdate: { maxUnavailable: 1 } } })],
        '--preflight=strict',
      ),
    );
  });

  test('that starts no pod costs no request, and neither does off', async ({ ns, expect }) => {
    const set = [web(), service('web'), configMap('settings')];
    await exits(0, apply(ns, set));
    const requests = async (objects, ...flags) =>
      (await diff(ns, objects, '-v', ...flags)).stderr.match(/^[A-Z]+ http\S+/gm).sort();
    const relabelled = [annotated(web(), { note: 'x' }), ...set.slice(1)];
    const bare = await requests(relabelled, '--preflight=off');
    expect(await requests(relabelled)).toEqual(bare);
    expect(await requests([needing(), ...set.slice(1)], '--preflight=off')).toEqual(bare);
  });

  test('of many workloads reads what they share once', async ({ ns, expect }) => {
    await ns.apply(DB);
    const set = Array.from({ length: 8 }, (_, index) =>
      deployment(`app-${index}`, { container: fromSecret('db', 'password') }),
    );
    const reads = (await diff(ns, set, '-v')).stderr.match(/^GET http\S+/gm);
    expect([reads.filter((line) => /\/(nodes|secrets)/.test(line)).length, new Set(reads).size]).toEqual([
      2,
      reads.length,
    ]);
  });
});

describe.concurrent('a finding', () => {
  const FILE = [
    'apiVersion: v1',
    'kind: Pod',
    'metadata: {name: one}',
    'spec:',
    '  containers:',
    '  - name: app',
    '    image: busybox:1.36',
    '    envFrom:',
    '    - secretRef: {name: db}',
    '',
  ].join('\n');

  test('has its line, in every output', async ({ ns, expect }) => {
    ns.file('app.yaml', FILE);
    const env = { GITHUB_ACTIONS: 'true', GITHUB_WORKSPACE: ns.folder, GITHUB_STEP_SUMMARY: ns.file('summary.md', '') };
    const { code, stdout, stderr } = await ns.plugin(['diff', '-f', 'app.yaml', '--summary=summary.md'], { env });
    expect([code, stdout]).toEqual([
      1,
      expect.stringMatching(/app.yaml:9: pod\/one: foreseen: Secret not found.*1 fault foreseen/s),
    ]);
    expect(stdout + stderr).toMatch(/^::warning .*file=app.yaml,line=9.*::secret "db" not found/m);
    expect(readFileSync(join(ns.folder, 'summary.md'), 'utf8')).toMatch(
      /^\n### .*\n+- Foreseen for \S+pod\/one\S+ at `app.yaml:9`/,
    );
    const { report } = await ns.plugin(['diff', '-f', 'app.yaml', '-o=json']);
    expect(report.objects[0].preflight).toMatchObject([
      { reason: 'MissingSecret', container: 'app', source: { file: 'app.yaml', line: 9 } },
    ]);
  });

  test('comes before the first write, changes no exit code, and is replayed', async ({ ns, expect }) => {
    const run = await exits(0, apply(ns, [needing()], '--wait=false', '-o=jsonl', '--record=run.jsonl'));
    const kinds = run.stdout
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line).kind);
    expect([kinds.slice(0, 2), findingsIn(run)]).toEqual([['Foreseen', 'Applied'], ['web MissingSecret']]);
    expect(findingsIn(await ns.plugin(['replay', 'run.jsonl', '-o=json']))).toEqual(['web MissingSecret']);
  });

  test.for([[[]], [['--release=shop']]])('refuses the whole set under strict %s', async ([flags], { ns, expect }) => {
    const set = [configMap('settings'), needing()];
    await exits(2, diff(ns, set, '--preflight=strict', ...flags));
    const { output } = await exits(2, apply(ns, set, '--preflight=strict', ...flags));
    expect(output).toMatch(/secret "db" not found.*nothing was written/s);
    expect([await ns.find('configmap/settings'), await ns.list('secret')]).toEqual([undefined, []]);
  });

  test('is not made of what may not be read, and one line says so', async ({ ns, expect }) => {
    const kubeconfig = await ns.kubeconfigFor([
      { apiGroups: ['apps'], resources: ['deployments'], verbs: ['get', 'create', 'patch'] },
    ]);
    const input = [web({ container: fromSecret('db', 'password'), pod: { nodeSelector: { pool: 'gpu' } } })];
    const result = await ns.plugin(['diff', '-f', '-', '--preflight=strict', '-o=json'], { kubeconfig, input });
    expect([result.code, findingsIn(result)]).toEqual([1, []]);
    expect(result.stderr).toMatch(/^warning: preflight left unchecked: .*Nodes.*Secrets.*\n$/);
  });
});
