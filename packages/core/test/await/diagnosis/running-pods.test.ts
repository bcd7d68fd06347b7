import { describe, expect, test } from 'vitest';
import { condition, crashed, event, object, rollout, running, UP, waiting } from '../../support/objects.js';
import { judged } from '../../support/scripted-run.js';
import { textOf } from './support.js';

const CRASHING = rollout([crashed(3)]);

describe('a refused pull', () => {
  const refused = (spec = {}, templateSpec = spec) => {
    const objects = rollout([waiting('ErrImagePull', 'pull access denied')], {
      pods: { container: { image: 'r.example.com/web:2' }, spec },
    });
    for (const { spec: each } of objects.slice(0, 2)) Object.assign(each.template.spec, templateSpec);
    return objects;
  };
  const PULL = { imagePullSecrets: [{ name: 'pull' }] };
  const login = (host, name = 'pull') =>
    object('v1', 'Secret', name, {
      type: 'kubernetes.io/dockerconfigjson',
      data: { '.dockerconfigjson': btoa(JSON.stringify({ auths: { [host]: {} } })) },
    });
  const account = (...names) =>
    object('v1', 'ServiceAccount', 'default', { imagePullSecrets: names.map((name) => ({ name })) });

  test.for([
    ['a missing Secret', [...refused(PULL)], /"pull" does not exist/],
    ['the wrong type', [...refused(PULL), object('v1', 'Secret', 'pull', { type: 'Opaque' })], /has the type Opaque/],
    [
      'another host',
      [...refused(PULL), login('old.example.com')],
      /no login for r.example.com, only for old.example.com/,
    ],
    ['the right host', [...refused(PULL), login('r.example.com')], /is wrong, has expired/],
    ['none at all', [...refused(), account()], /Neither the pod nor serviceaccount\/default/],
    ["the account's missing Secret", [...refused(PULL, {}), account('pull')], /does not exist.*way: default pull/s],
    ['an account that got one later', [...refused(), account('pull'), login('r.example.com')], /created before that/],
    [
      "an account's that the pod's own hide",
      [...refused(PULL), account('good'), login('r.example.com', 'good')],
      /names its own pull secrets/,
    ],
  ])('with %s', ([, objects, text]) => expect(textOf(objects)).toMatch(text));
});

describe('Forbidden in the log', () => {
  const AS_WEB = rollout([crashed(3)], { pods: { spec: { serviceAccountName: 'web' } } });
  const RBAC = 'rbac.authorization.k8s.io/v1';
  const refusal = (scope = 'in the namespace "shop"') => [
    `pods is forbidden: User "system:serviceaccount:shop:web" cannot list resource "pods" in API group "" ${scope}`,
  ];
  const binding = (namespace = 'shop') =>
    object(RBAC, 'RoleBinding', 'grant', {
      subjects: [{ kind: 'ServiceAccount', name: 'web', namespace }],
      roleRef: { kind: 'Role', name: 'reader' },
    });
  const role = (verbs, resources = ['pods']) =>
    object(RBAC, 'Role', 'reader', { rules: [{ apiGroups: [''], resources, verbs }] });

  test.for([
    [
      [],
      refusal(),
      /serviceaccount\/web was not allowed to list pods in namespace "shop".\nNo RoleBinding in its namespace, and no ClusterRoleBinding, names it/,
    ],
    [[binding()], refusal(), /role\/reader, which does not exist.*way: web grant reader/s],
    [[binding(), role(['get'])], refusal(), /allows only get/],
    [[binding(), role(['list'], ['secrets'])], refusal(), /has no rule for pods/],
    [[binding(), role(['list'])], refusal('at the cluster scope'), /only in namespace "shop".*ClusterRole/s],
    [[binding(), role(['*'])], refusal(), /allowed now/],
    [[binding('other'), role(['list'])], refusal(), /names an account "web" in another namespace/],
    [
      [],
      [...refusal(), 'panic: no setting'],
      /Earlier in its log, serviceaccount\/web was not allowed.*\nway: \nadvice: $/,
    ],
    [[], [...refusal(), 'error: timed out waiting for cache to be synced'], /Allow that in a Role/],
    [[], ['client.ApiException: (403)', 'Reason: Forbidden'], /serviceaccount\/web was refused by the API server/],
    [[], ['GET https://bucket.example.com: 403 Forbidden'], /exits with code 1\nway: \n/],
  ])('case %#', ([objects, logs, text]) => expect(textOf([...AS_WEB, ...objects], { logs })).toMatch(text));
});

function unready(answer, { container = {}, ...options } = {}) {
  const readinessProbe = { httpGet: { path: '/healthz', port: 8081 } };
  const objects = rollout([running(-30)], { ...options, pods: { container: { readinessProbe, ...container } } });
  return [...objects, event(objects[3], 'Unhealthy', `Readiness probe failed: ${answer}`, -1)];
}

test.for([
  ['connection refused', [8080], true],
  ['connection refused', [8080, 8081], false],
  ['connection refused', [], false],
  ['HTTP probe failed with statuscode: 500', [8080], false],
])('a probe of 8081 that gets "%s" where %j are declared', ([answer, numbers, isBlamed]) => {
  const objects = unready(answer, { container: { ports: numbers.map((containerPort) => ({ containerPort })) } });
  expect(textOf(objects).includes('asks for port 8081, and the container declares 8080')).toBe(isBlamed);
});

describe('what an old pod holds', () => {
  const lease = (holderIdentity) => object('coordination.k8s.io/v1', 'Lease', 'leader', { spec: { holderIdentity } });
  const logs = ['attempting to acquire leader lease shop/leader...'];

  test.for([
    ['web-old-0_7c1d', {}, true],
    ['web-old-0', {}, true],
    ['web-old-01_7c1d', {}, false],
    ['web-new-0_7c1d', {}, false],
    ['web-old-0', { strategy: { rollingUpdate: { maxUnavailable: 1 } } }, false],
  ])('a Lease of %s, with %j', ([holder, spec, isBlamed]) => {
    const text = textOf([...unready('500', { old: [UP], spec }), lease(holder)], { logs });
    expect(/web-old-0 holds lease\/leader.*Recreate/s.test(text)).toBe(isBlamed);
  });

  test.for([
    ['opening storage failed: lock DB directory: resource temporarily unavailable', true],
    ['FATAL: lock file "postmaster.pid" already exists', true],
    ['database is locked', true],
    ['Waiting for changelog lock\nERROR: syntax error', false],
    ['failed to read the block clock', false],
  ])('a shared claim, and the log "%s"', ([line, isBlamed]) => {
    const objects = rollout([crashed(3)], { old: [UP] });
    for (const { spec } of objects.slice(3))
      spec.volumes = [{ name: 'v', persistentVolumeClaim: { claimName: 'data' } }];
    expect(/uses the claim "data" too.*Recreate/s.test(textOf(objects, { logs: line.split('\n') }))).toBe(isBlamed);
  });
});

test.for([
  ['500', ['attempting to acquire leader lease', 'serving metrics'], true],
  ['HTTP probe failed with statuscode: 404', ['attempting to acquire leader lease'], false],
  ['500', ['attempting to acquire leader lease', 'ERROR no database'], false],
  ['500', ['attempting to acquire leader lease', 'successfully acquired lease'], false],
  ['500', ['flags: --leader-elect=true'], false],
  ['500', [], false],
])('whether a Lease explains the answer "%s" and the log %j', ([answer, logs, isBlamed]) => {
  const lease = object('coordination.k8s.io/v1', 'Lease', 'leader', { spec: { holderIdentity: 'web-old-0' } });
  expect(textOf([...unready(answer, { old: [UP] }), lease], { logs }).includes('Recreate')).toBe(isBlamed);
});

test('a workload that runs warns of a deleted Secret, but a wait reads none', () => {
  const objects = rollout([UP]);
  for (const { spec } of objects.slice(0, 2))
    spec.template.spec.containers[0].envFrom = [{ secretRef: { name: 'db' } }];
  expect([textOf(objects), judged(objects).warnings]).toEqual([
    'note: its next pod could not start: secret "db" not found',
    undefined,
  ]);
});

describe('an injection', () => {
  const asking = (state, more = {}) =>
    rollout([state], { pods: { metadata: { annotations: { 'vault.hashicorp.com/agent-inject': 'true' } }, ...more } });

  test('that did not happen is a note on a pod that works, and a link of one that crashes', () => {
    expect(textOf(asking(UP))).toMatch(/^note: it asks for Vault's sidecar/);
    expect(textOf(asking(crashed(3)))).toMatch(/^CrashLoop stuck: exits with code 1\nIt asks for Vault's sidecar/);
  });

  test('that happened is not mentioned', () => {
    expect(textOf(asking(UP, { spec: { initContainers: [{ name: 'vault-agent-init' }] } }))).toBe('');
  });

  test('is the cause where it leaves a placeholder image', () => {
    const state = { name: 'istio-proxy', ...waiting('ErrImagePull', 'pull access denied') };
    const objects = rollout([state], { pods: { container: { name: 'istio-proxy', image: 'auto' } } });
    expect(textOf(objects)).toMatch(/^NotInjected stuck/);
  });
});

describe('egress', () => {
  const policy = (egress, podSelector = {}) =>
    object('networking.k8s.io/v1', 'NetworkPolicy', 'deny', { spec: { podSelector, policyTypes: ['Egress'], egress } });
  const DNS = { ports: [{ port: 53, protocol: 'UDP' }] };

  test.for([
    [policy(), /lets its pods connect to nothing/],
    [policy([{ ports: [{ port: 5432 }, { port: 53 }] }]), /DNS queries/],
    [policy([{ ...DNS, to: [{ podSelector: {} }] }]), /DNS queries/],
    [policy([{ ...DNS, to: [{ namespaceSelector: {} }] }]), /^$/],
    [policy([{ ports: [{ port: 1, endPort: 1024, protocol: 'UDP' }] }]), /^$/],
    [policy([{}]), /^$/],
    [policy([{ ...DNS, to: [{ namespaceSelector: { matchLabels: { name: 'kube-system' } } }] }]), /DNS queries/],
    [policy(undefined, { matchLabels: { app: 'other' } }), /^$/],
  ])('of a pod that works, case %#', ([only, text]) => expect(textOf([...rollout([UP]), only])).toMatch(text));

  test.for([
    ['dial tcp: lookup db: i/o timeout', true],
    ['no such setting', false],
    ['config: read_timeout=30s', false],
    ['dial tcp 127.0.0.1:5432: connection refused', false],
    ['dial tcp db: i/o timeout\nFATAL: no such setting', false],
  ])('of a pod that crashes with "%s"', ([line, isBlamed]) => {
    expect(textOf([...CRASHING, policy()], { logs: line.split('\n') }).includes('way: deny')).toBe(isBlamed);
  });
});

describe('the evidence', () => {
  test('an empty log is said to be empty, and the hint does not point to it', () => {
    expect(judged(CRASHING, { logs: [] }).causes[0]).toMatchObject({
      message: 'exits with code 1\nIts log is empty.',
      hint: expect.stringContaining('describe'),
    });
    expect(judged(CRASHING).causes[0]).toMatchObject({
      message: 'exits with code 1',
      hint: expect.stringContaining('logs'),
    });
  });

  test('the limit of memory is the one in force, not the one that a resize asks for', () => {
    const state = { ...crashed(3, 137, { reason: 'OOMKilled' }), resources: { limits: { memory: '128Mi' } } };
    expect(textOf(rollout([state], { pods: { container: { resources: { limits: { memory: '64Gi' } } } } }))).toMatch(
      /limit of 128Mi/,
    );
  });

  test('a resize that cannot be done is a note', () => {
    const conditions = [condition('Ready', 'True'), condition('PodResizePending', 'True', 'Infeasible', 'too large')];
    expect(textOf(rollout([UP], { pods: { status: { conditions } } }))).toMatch(/^note: .*infeasible: too large/);
  });

  test('a restart of all containers is no crash of the other container, and no failure of the one that asks for it', () => {
    const lastState = { terminated: { exitCode: 137, reason: 'RestartingAllContainers' } };
    expect(textOf(rollout([running(0, { restartCount: 3, lastState })]))).toBe('');
    const restartPolicyRules = [{ action: 'RestartAllContainers', exitCodes: { operator: 'In', values: [88] } }];
    const after = (code) => textOf(rollout([crashed(3, code)], { pods: { container: { restartPolicyRules } } }));
    expect([after(88), after(1)]).toEqual([
      expect.stringMatching(/^CrashLoop slow/),
      expect.stringMatching(/^CrashLoop stuck/),
    ]);
  });
});
