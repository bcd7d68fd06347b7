import { describe } from 'vitest';
import {
  container,
  deployment,
  httpProbe,
  job,
  MISSING_IMAGE,
  manifest,
  NEXT_IMAGE,
  readyAfter,
  script,
  secret,
  statefulSet,
} from './support/manifests.js';
import { underQuota, untilRefused, wakeReplicaSets } from './support/preflight.js';
import { test } from './support/test.js';
import { PROBED, startWait, verdictOf, wait } from './support/waiting.js';

const probed = (fields) => ({ container: { ...readyAfter(3600), ...fields } });
const CRASH = script('echo starting; echo "FATAL: no database"; exit 3');
const fromSecret = (name) => probed({ env: [{ name: 'U', valueFrom: { secretKeyRef: { name, key: 'user' } } }] });
const mounting = (source) => ({
  container: { volumeMounts: [{ name: 'v', mountPath: '/v' }] },
  pod: { volumes: [{ name: 'v', ...source }] },
});
const causesOf = ({ report }) => report.objects[0].causes;

describe.concurrent('a broken rollout', () => {
  test.for([
    ['CrashLoop', 'exits with code 3', probed(CRASH)],
    ['CommandNotFound', '"nope"', probed({ command: ['nope'] })],
    ['InvalidImageName', 'invalid reference format', { image: 'Web:1' }],
    ['ImageNeverPull', 'absent:1', { image: 'absent:1', container: { imagePullPolicy: 'Never' } }],
    ['MissingSecret', '"absent" not found', fromSecret('absent')],
    ['MissingKey', 'no key "user"', fromSecret('db')],
    ['MissingConfigMap', '"settings" not found', mounting({ configMap: { name: 'settings' } })],
    ['MissingServiceAccount', '"robot" not found', { pod: { serviceAccountName: 'robot' } }],
    ['SecurityContextRefused', 'will run as root', probed({ securityContext: { runAsNonRoot: true } })],
  ])('fails with %s', async ([reason, words, options], { ns, expect }) => {
    await ns.apply([secret('db', { password: 'x' }), deployment('web', options)]);
    const result = await startWait(ns, 'deploy/web --grace=1s').result;
    expect(causesOf(result)).toMatchObject([
      { reason, message: expect.stringContaining(words), hint: expect.stringMatching(/^kubectl /) },
    ]);
    expect(verdictOf(result)).toBe(`1 ${reason}`);
    // A short wait ends before it looks for further causes, but `why` looks at once.
    const reasons = causesOf(await startWait(ns, 'why deploy/web').result).map((cause) => cause.reason);
    expect(reasons).toEqual([...new Set(reasons)]);
  });

  test.for([
    ['HTTP probe failed with statuscode: 404', { container: { readinessProbe: httpProbe('/absent') } }],
    [
      'killed by the kubelet: Liveness probe failed',
      probed({ livenessProbe: httpProbe('/absent', { failureThreshold: 1 }) }),
    ],
    ['Lifecycle hook failed', probed({ lifecycle: { postStart: { exec: script('exit 1') } } })],
    ['exits with code 0, but must keep running', probed(script('true'))],
    ['Crash loop . container "schema"', { pod: { initContainers: [container('schema', CRASH)] } }],
    [
      'Crash loop . container "proxy"',
      { pod: { initContainers: [container('proxy', { ...CRASH, restartPolicy: 'Always' })] } },
    ],
    ['Insufficient cpu', probed({ resources: { requests: { cpu: '9000' } } })],
    ['persistentvolumeclaim "data" not found', mounting({ persistentVolumeClaim: { claimName: 'data' } })],
    ['example.com/lb is not set', { ...PROBED, pod: { readinessGates: [{ conditionType: 'example.com/lb' }] } }],
  ])('shows "%s" while it still waits', async ([words, options], { ns, expect }) => {
    await ns.apply(deployment('web', options));
    const run = startWait(ns, 'deploy/web --grace=1h');
    await run.untilOutput(new RegExp(words));
    run.signal('SIGINT');
    expect(await run.result).toMatchObject({ code: 130, report: { objects: [{ state: 'progressing' }] } });
  });

  const limits = [{ type: 'Container', max: { memory: '1Mi' } }];
  const restricted = { metadata: { labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } } };
  test.for([
    ['QuotaExceeded', deployment, () => manifest('v1', 'ResourceQuota', 'team', { spec: { hard: { pods: '0' } } })],
    ['LimitRangeViolated', job, () => manifest('v1', 'LimitRange', 'small', { spec: { limits } })],
    ['PodSecurityViolated', statefulSet, (ns) => manifest('v1', 'Namespace', ns.name, restricted)],
  ])('has no pod because of %s', async ([reason, build, rule], { ns, expect }) => {
    const web = build('web', { container: { resources: { limits: { memory: '64Mi' } } } });
    await ns.apply(rule(ns));
    // Admission learns of a rule a moment after it is stored.
    const body = manifest('v1', 'Pod', 'trial', { spec: web.spec.template.spec });
    const trial = () => ns.api.json(`/api/v1/namespaces/${ns.name}/pods?dryRun=All`, { method: 'POST', body });
    await ns.until(() =>
      trial().then(
        () => false,
        ({ message }) => /exceeded quota|maximum|violates/.test(message),
      ),
    );
    await ns.apply(web);
    expect(await wait(ns, '-f - --grace=1s', { input: [web] })).toBe(`1 ${reason}`);
  });

  test('is not failed by a quota that has room again, while its controller backs off', async ({ ns, expect }) => {
    await underQuota(ns, { pods: '0' });
    await untilRefused(ns, {}, /exceeded quota/);
    await ns.apply(deployment('web', PROBED));
    expect(await wait(ns, 'deploy/web --grace=1s')).toBe('1 QuotaExceeded');
    // The first wake-ups are overtaken by the retry that was due, so the back-off is long only after one more wait.
    for (let refusals = 0; refusals < 20; refusals++) await wakeReplicaSets(ns);
    expect(await wait(ns, 'deploy/web --grace=3s')).toBe('1 QuotaExceeded');
    await underQuota(ns, { pods: '1' });
    await ns.until('resourcequota/team', ({ status }) => status.hard.pods === '1');
    const run = startWait(ns, 'deploy/web --grace=15s');
    await ns.until(() => run.output().includes('has room now') || !run.isRunning());
    await wakeReplicaSets(ns);
    expect(verdictOf(await run.result)).toBe('0 Ready');
  });

  test("shows a failed Job's last lines, as many as asked for and permitted", async ({ ns, expect }) => {
    await ns.apply(job('migrate', { container: CRASH, backoffLimit: 0 }));
    const kubeconfig = await ns.kubeconfigFor([
      { apiGroups: ['', 'batch'], resources: ['jobs', 'pods'], verbs: ['get', 'list', 'watch'] },
    ]);
    const runs = [
      ['job/migrate'],
      ['job/migrate --log-lines=1'],
      ['job/migrate --log-lines=0'],
      ['job/migrate', { kubeconfig }],
    ];
    const results = await Promise.all(runs.map(([line, options]) => startWait(ns, line, options).result));
    expect(results.map(verdictOf)).toEqual(runs.map(() => '1 JobFailed'));
    expect(results.map((each) => causesOf(each).flatMap(({ logs = [] }) => logs))).toEqual([
      ['starting', 'FATAL: no database'],
      ['FATAL: no database'],
      [],
      [],
    ]);
    expect(results[3].stderr).toContain('pods/log');
  });

  test('shows the log that a restart had put out of reach for a moment', async ({ ns, expect }) => {
    await ns.apply(job('migrate', { container: CRASH, backoffLimit: 0 }));
    await ns.until('job/migrate', ({ status }) => status?.failed);
    const gone = { type: 'logError', message: 'failed to open log file "/var/log/pods/0.log"' };
    const empty = { type: 'empty' };
    async function logsAfter(...faults) {
      const proxy = await ns.faultProxy();
      proxy.inject(({ path }) => path.endsWith('/log') && faults.shift());
      const result = await ns.plugin(['why', 'job/migrate', '-o=json'], { kubeconfig: proxy.kubeconfig });
      return causesOf(result).flatMap(({ logs = [] }) => logs);
    }
    const log = ['starting', 'FATAL: no database'];
    expect(await logsAfter(empty, gone)).toEqual(log);
    expect(await logsAfter(gone, gone, gone, gone)).toEqual(log);
    expect(await logsAfter(...Array(20).fill(gone))).toEqual([]);
  });

  test('of a StatefulSet is freed by the command that it prints', async ({ ns, expect }) => {
    await ns.apply(statefulSet('db', { image: MISSING_IMAGE }));
    await ns.until('pod/db-0');
    await ns.apply(statefulSet('db', { ...PROBED, image: NEXT_IMAGE }));
    const causes = causesOf(await startWait(ns, 'sts/db --grace=1s').result);
    expect(causes).toMatchObject([{ reason: 'BlockedByOldPod', hint: `kubectl delete pod db-0 -n ${ns.name}` }]);
    // kubectl can take the pod's successor for it, and wait for ever (kubernetes/kubernetes#135562).
    await ns.kubectl(...causes[0].hint.split(' ').slice(1), '--wait=false');
    await ns.until('pod/db-0', ({ spec }) => spec.containers[0].image === NEXT_IMAGE);
    expect(await wait(ns, 'sts/db')).toBe('0 Ready');
  });

  test('times out, and never passes, where pods may not be read', async ({ ns, expect }) => {
    await ns.apply(deployment('web', { image: MISSING_IMAGE }));
    const kubeconfig = await ns.kubeconfigFor([
      { apiGroups: ['apps'], resources: ['deployments'], verbs: ['get', 'list', 'watch'] },
    ]);
    expect(await wait(ns, 'deploy/web --grace=0 --timeout=3s', { kubeconfig })).toMatch(/^3 /);
  });
});
