import { describe } from 'vitest';
import { apply, diff, exits } from './support/applying.js';
import {
  configMap,
  container,
  daemonSet,
  deployment,
  httpProbe,
  IMAGE,
  job,
  MISSING_IMAGE,
  manifest,
  script,
  secret,
  service,
  statefulSet,
} from './support/manifests.js';
import { deploy } from './support/releasing.js';
import { test } from './support/test.js';
import { PROBED } from './support/waiting.js';

// Causes that lie between objects. `why` and preflight share the rules, so each must name what the other does.

const NETWORKING = 'networking.k8s.io/v1';
const RBAC = 'rbac.authorization.k8s.io';
const LISTENING = { container: { ...PROBED.container, ports: [{ containerPort: 8080 }] } };

/** Resolves once `why` says so. */
function whySays(ns, text, options = {}) {
  return ns.until(async () => {
    const { code, stdout, stderr } = await ns.plugin(['why', '--grace=1h'], options);
    return text.test(stdout + stderr) && { code, output: stdout + stderr };
  });
}

describe.concurrent('preflight and why', () => {
  const target = { type: 'Utilization', averageUtilization: 70 };
  const claim = (spec) => ({
    metadata: { name: 'store' },
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '900Ti' } }, ...spec },
  });

  test.for([
    [
      'a claim that no volume fits',
      [statefulSet('web', { volumeClaimTemplates: [claim({ storageClassName: '' })] })],
      /asks for no provisioner/,
      3,
    ],
    [
      'a class that does not exist',
      [statefulSet('web', { volumeClaimTemplates: [claim({ storageClassName: 'typo' })] })],
      /StorageClass "typo" not found/,
      3,
    ],
    [
      'two labels that no node has',
      [deployment('web', { pod: { nodeSelector: { disk: 'ssd', rack: 'a' } } })],
      /label disk=ssd.*label rack=a/s,
      3,
    ],
    [
      'a DaemonSet that is too large',
      [daemonSet('web', { container: { resources: { requests: { memory: '900Ti' } } } })],
      /the largest node/,
      3,
    ],
    [
      'a key in binaryData',
      [
        manifest('v1', 'ConfigMap', 'settings', { binaryData: { mode: btoa('ok') } }),
        deployment('web', {
          container: { env: [{ name: 'MODE', valueFrom: { configMapKeyRef: { name: 'settings', key: 'mode' } } }] },
        }),
      ],
      /in binaryData/,
      3,
    ],
    [
      'a request that an autoscaler needs',
      [
        deployment('web', {
          pod: {
            containers: [
              container('app', { resources: { requests: { cpu: '1m' } } }),
              container('shipper', script('sleep 86400')),
            ],
          },
        }),
        manifest('autoscaling/v2', 'HorizontalPodAutoscaler', 'web', {
          spec: {
            scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' },
            maxReplicas: 2,
            metrics: [{ type: 'Resource', resource: { name: 'cpu', target } }],
          },
        }),
      ],
      /no cpu request in container "shipper"/,
      3,
    ],
    [
      'a certificate that does not exist',
      [
        deployment('web', LISTENING),
        service('web'),
        manifest(NETWORKING, 'Ingress', 'web', {
          spec: { tls: [{ secretName: 'cert' }], defaultBackend: { service: { name: 'web', port: { number: 8080 } } } },
        }),
      ],
      /TLS secret "cert" does not exist/,
      3,
    ],
  ])('both name %s', async ([, objects, text, code], { ns, expect }) => {
    expect((await exits(2, diff(ns, objects, '--preflight=strict'))).output).toMatch(text);
    await ns.apply(objects);
    expect((await whySays(ns, text)).code).toBe(code);
  });

  const denying = (type) =>
    manifest(NETWORKING, 'NetworkPolicy', 'deny', { spec: { podSelector: {}, policyTypes: [type] } });
  const worker = deployment('mailer', {
    container: { readinessProbe: { exec: { command: ['true'] }, periodSeconds: 1 } },
  });
  worker.spec.template.metadata.labels.product = 'shop';
  const front = deployment('web', LISTENING);
  front.spec.template.metadata.labels.product = 'shop';
  const asksForVault = deployment('web', LISTENING);
  asksForVault.spec.template.metadata.annotations = { 'vault.hashicorp.com/agent-inject': 'true' };

  test.for([
    [
      'an undeclared port',
      [front, service('web', { ports: [{ port: 80, targetPort: 8181 }] })],
      /8181 .* declares 8080/,
    ],
    [
      "another workload's pods",
      [front, worker, service('web', { selector: { product: 'shop' } })],
      /also selects the pods of deployment\/mailer/,
    ],
    [
      'a Service that is not headless',
      [statefulSet('web', { ...LISTENING, replicas: 2 }), service('web')],
      /is not headless/,
    ],
    ['a policy that lets nothing in', [front, service('web'), denying('Ingress')], /lets nothing reach/],
    ['a policy that lets nothing out', [front, denying('Egress')], /connect to nothing/],
    ['an injection that does not happen', [asksForVault], /no webhook has injected/],
  ])('both note %s, and fail for none', async ([, objects, text], { ns, expect }) => {
    expect((await exits(1, diff(ns, objects, '--preflight=strict'))).output).toMatch(text);
    await exits(0, apply(ns, objects, '--preflight=strict'));
    const { code, stdout } = await ns.plugin(['why']);
    expect([code, stdout]).toEqual([0, expect.stringMatching(text)]);
  });
});

describe.concurrent('why', () => {
  test('follows a refused pull to a Secret for another host, and shows none of the login', async ({ ns, expect }) => {
    const auth = btoa('ci:made-up-password');
    const login = {
      ...secret('pull', { '.dockerconfigjson': JSON.stringify({ auths: { 'old.example.com': { auth } } }) }),
      type: 'kubernetes.io/dockerconfigjson',
    };
    await ns.apply([
      login,
      deployment('web', { image: 'registry.example.com/web:private', pod: { imagePullSecrets: [{ name: 'pull' }] } }),
    ]);
    const { output } = await whySays(ns, /"pull" has no login for registry.example.com/);
    const recorded = await ns.shell(
      'kubectl-rollout_await deploy/web --grace=0s --record=run.jsonl; cat run.jsonl; kubectl-rollout_await replay run.jsonl 2>&1',
    );
    expect(recorded.stdout).toMatch(/has no login for/);
    for (const value of [auth, 'made-up-password', btoa(login.stringData['.dockerconfigjson'])])
      expect(output + recorded.stdout).not.toContain(value);
  });

  test('follows a refusal far up in the log to the binding, and its check can be run', async ({ ns, expect }) => {
    const refusal = `User "system:serviceaccount:${ns.name}:default" cannot list resource "pods" in API group "" in the namespace "${ns.name}"`;
    const subjects = [{ kind: 'ServiceAccount', name: 'default' }];
    await ns.apply([
      manifest(`${RBAC}/v1`, 'Role', 'reader', { rules: [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }] }),
      manifest(`${RBAC}/v1`, 'RoleBinding', 'grant', {
        subjects,
        roleRef: { apiGroup: RBAC, kind: 'Role', name: 'reader' },
      }),
      deployment('web', {
        container: script([`echo '${refusal}'`, ...Array(15).fill('echo stopping'), 'exit 1'].join('; ')),
      }),
    ]);
    const { output } = await whySays(ns, /rolebinding\/grant gives it role\/reader, which allows only get/);
    expect((await ns.shell(/kubectl auth can-i.*/.exec(output)[0])).stdout).toMatch(/^pods .*\[get\]/m);
  });

  test('takes no word of a log into a command or a recording', async ({ ns, expect }) => {
    const refusal = `User "system:serviceaccount:${ns.name}:default" cannot list resource "pods" in API group "" in the namespace`;
    const app = { ...script(`echo '${refusal}' $(TENANT); exit 1`), envFrom: [{ secretRef: { name: 'tenant' } }] };
    await ns.apply([secret('tenant', { TENANT: 'made-up-7731' }), deployment('web', { container: app })]);
    const { output } = await whySays(ns, /was not allowed to list pods/);
    const recorded = await ns.shell(
      'kubectl-rollout_await deploy/web --timeout=3s -o json --record=run.jsonl; cat run.jsonl',
    );
    expect(output + recorded.stdout).not.toContain('made-up-7731');
  });

  test("hides a Secret's value that a generated ConfigMap repeats", async ({ ns, expect }) => {
    const reading = (name, image) =>
      deployment('web', {
        image,
        container: { ...PROBED.container, envFrom: [{ secretRef: { name: 'db' } }, { configMapRef: { name } }] },
      });
    await ns.apply([
      secret('db', { PW: 'made-up-7731' }),
      configMap('cfg-aaaa1', { UPSTREAM: 'none' }),
      configMap('cfg-bbbb2', { UPSTREAM: 'made-up-7731' }),
    ]);
    await ns.rollOut(reading('cfg-aaaa1', IMAGE));
    await ns.apply(reading('cfg-bbbb2', MISSING_IMAGE));
    expect((await whySays(ns, /UPSTREAM: none/)).output).not.toContain('made-up-7731');
  });

  test("notes what a CronJob's next pod would miss", async ({ ns, expect }) => {
    const { spec } = job('task', { container: { envFrom: [{ secretRef: { name: 'db' } }] } });
    await ns.apply(manifest('batch/v1', 'CronJob', 'task', { spec: { schedule: '0 0 1 1 *', jobTemplate: { spec } } }));
    expect((await ns.plugin(['why'])).stdout).toMatch(/cronjob\/task.*could not start: secret "db" not found/s);
  });

  test('shows what a stuck init container runs and says', async ({ ns, expect }) => {
    await ns.apply(
      deployment('web', { pod: { initContainers: [container('gate', script('echo no answer; sleep 86400'))] } }),
    );
    expect((await whySays(ns, /[|│] no answer/)).output).toContain('It runs: sh -c echo no answer; sleep 86400');
  });

  test('says that a log is empty', async ({ ns, expect }) => {
    await ns.apply(deployment('web', { container: script('exit 139') }));
    expect((await whySays(ns, /Its log is empty/)).output).not.toContain('kubectl logs');
  });

  test('says once what it may not read', async ({ ns, expect }) => {
    const rules = [
      {
        apiGroups: ['', 'apps', 'batch'],
        resources: 'pods events deployments replicasets statefulsets daemonsets jobs'.split(' '),
        verbs: ['list'],
      },
    ];
    await ns.apply(deployment('web', { pod: { nodeSelector: { disk: 'ssd' } } }));
    const { code, output } = await whySays(ns, /Its nodeSelector is disk=ssd/, {
      kubeconfig: await ns.kubeconfigFor(rules),
    });
    expect([code, output.match(/.*permission.*/g)]).toEqual([
      3,
      [expect.stringMatching(/without permission to read .*Ingresses, NetworkPolicies, Nodes/)],
    ]);
  });
});

test.concurrent("a new pod that waits for the old one's Lease rolls out once the advice is followed", async ({
  ns,
  expect,
}) => {
  await exits(0, apply(ns, [deployment('web', PROBED)]));
  const { metadata } = await ns.until('pod');
  await ns.apply(
    manifest('coordination.k8s.io/v1', 'Lease', 'leader', { spec: { holderIdentity: `${metadata.name}_7c1d` } }),
  );
  await ns.apply(
    deployment('web', {
      container: { ...script('echo attempting to acquire leader lease; sleep 86400'), readinessProbe: httpProbe() },
    }),
    'rollout-await',
  );
  expect((await whySays(ns, /holds lease\/leader/)).output).toContain('set strategy.type to Recreate');
  await exits(0, apply(ns, [deployment('web', { ...PROBED, strategy: { type: 'Recreate' } })], '--force-conflicts'));
});

test.concurrent('a dropped member that holds the quota is named, and the way out works', async ({ ns, expect }) => {
  await ns.apply(manifest('v1', 'ResourceQuota', 'team', { spec: { hard: { pods: '1' } } }));
  await ns.until('resourcequota/team', ({ status }) => status?.used);
  await exits(0, deploy(ns, [deployment('old', PROBED)]));
  const { output } = await exits(1, deploy(ns, [deployment('next', PROBED)], '--grace=1s'));
  expect(output.match(/delete deployment\/old first/g).length).toBeGreaterThanOrEqual(2);
  await whySays(ns, /delete deployment\/old first/);
  await ns.kubectl('delete', 'deployment/old', '--cascade=foreground');
  await exits(0, deploy(ns, [deployment('next', PROBED)]));
});
