import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { annotated, apply, diff, exits } from './support/applying.js';
import {
  configMap,
  deployment,
  httpProbe,
  IMAGE,
  job,
  MISSING_IMAGE,
  manifest,
  readyAfter,
  SERVE,
  script,
  secret,
  service,
  statefulSet,
} from './support/manifests.js';
import { fromSecret } from './support/preflight.js';
import { test } from './support/test.js';

const EXEC_API = 'client.authentication.k8s.io/v1';
const SERVING = { container: { ...readyAfter(), ports: [{ name: 'http', containerPort: 8080 }] } };
const ingress = (name) =>
  manifest('networking.k8s.io/v1', 'Ingress', 'door', {
    spec: { defaultBackend: { service: { name, port: { number: 8080 } } } },
  });
const briefly = ({ report }) =>
  report.objects.map(({ kind, causes, warnings = [] }) =>
    [kind, ...causes.map(({ reason }) => reason), ...warnings].join(' '),
  );
/** Resolves to the first answer of `why` that shows this. */
const whyShows = (ns, pattern, ...flags) =>
  ns.until(async () => {
    const result = await ns.plugin(['why', ...flags]);
    return pattern.test(result.stdout) && result;
  });

describe.concurrent('why follows the traffic', () => {
  test.for([
    ['nothing wrong', [service('web'), ingress('web')], 0, ['Deployment']],
    ['a near miss', [service('front', { selector: { app: 'wbe' } })], 3, ['Service NoMatchingPods', 'Deployment']],
    [
      'a port',
      [service('web', { ports: [{ port: 80, targetPort: 'web' }] })],
      3,
      ['Service PortNotFound', 'Deployment'],
    ],
    ['a backend', [ingress('front')], 3, ['Ingress MissingBackend', 'Deployment']],
    [
      'a backend at rest',
      [deployment('idle', { replicas: 0 }), service('idle')],
      0,
      ['Deployment', 'Deployment', 'Service its backend deployment/idle is scaled to zero'],
    ],
    [
      'a revision that has gone',
      [service('web', { selector: { app: 'web', 'pod-template-hash': 'gone' } })],
      0,
      ['Deployment', 'Service its selector app=web,pod-template-hash=gone matches no pod'],
    ],
    ['a Service that opts out', [annotated(service('other'), { 'rollout-await/skip': 'true' })], 0, ['Deployment']],
  ])('to %s', async ([, objects, code, expected], { ns, expect }) => {
    await ns.rollOut([deployment('web', SERVING), ...objects]);
    const result = await ns.plugin(['why', '-o=json']);
    expect([result.code, briefly(result).sort()]).toEqual([code, expected.sort()]);
  });

  test('and a wait only warns', async ({ ns, expect }) => {
    const input = [
      deployment('web', SERVING),
      service('web', { ports: [{ port: 80, targetPort: 'web' }] }),
      service('front', { selector: { app: 'wbe' } }),
    ];
    const { stdout } = await exits(0, apply(ns, input));
    expect(stdout).toMatch(
      /service\/web: its targetPort "web" is not a port.*service\/front: its selector app=wbe matches no pod/s,
    );
    expect((await ns.plugin(['why', 'svc/front'])).stdout).toContain('deployment/web has app=web');
  });

  test('to a mistyped key or backend', async ({ ns, expect }) => {
    await ns.rollOut([deployment('web', SERVING), service('front', { selector: { ap: 'web' } }), ingress('fornt')]);
    const { stdout } = await ns.plugin(['why']);
    for (const text of ['service/front stuck', 'deployment/web has app=web', 'there is service/front'])
      expect(stdout).toContain(text);
  });

  test('and Services alone are not workloads', async ({ ns, expect }) => {
    await ns.apply(service('outside', { selector: undefined }));
    expect(await ns.plugin(['why'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('there is no Deployment'),
    });
  });

  test('and watch tells of the trouble and its end', async ({ ns }) => {
    await ns.rollOut([deployment('web', SERVING), service('front', { selector: { app: 'wbe' } })]);
    const run = ns.start(['watch', '-o=plain']);
    await run.untilOutput('service/front: Selects no pod');
    await ns.apply(service('front', { selector: { app: 'web' } }));
    await run.untilOutput('service/front ready');
  });
});

describe.concurrent('why tells what came before', () => {
  const env = [{ name: 'MODE', valueFrom: { configMapKeyRef: { name: 'tuning', key: 'MODE' } } }];
  const tuned = { container: { ...readyAfter(), env } };

  test.for([
    ['Deployment', deployment],
    ['StatefulSet', statefulSet],
  ])('a %s that has lost its pods is an outage, and the edit is named', async ([kind, build], { ns, expect }) => {
    await ns.rollOut([configMap('tuning', { MODE: 'good' }), build('web', tuned)]);
    const [{ metadata }] = await ns.list('pod');
    await ns.until(() => Date.now() > Date.parse(metadata.creationTimestamp) + 4000);
    await ns.kubectl('patch', 'cm/tuning', '-p', '{"data":{"MODE":null,"mode":"good"}}');
    await ns.delete(`pod/${metadata.name}`);
    await ns.until(`${kind}/web`, ({ status }) => !status.availableReplicas);
    const { stdout } = await whyShows(ns, /What changed/);
    expect(stdout).toMatch(
      /web down: outage since .* UTC \(\S+ ago\).*configmap\/tuning, which it reads, was edited at .* by kubectl patch/s,
    );
    const [{ state, outage, changes }] = (await whyShows(ns, /"changes"/, '-o=json')).report.objects;
    expect([state, outage.extent, changes.map(({ manager }) => manager)]).toEqual([
      'progressing',
      'total',
      ['kubectl-patch'],
    ]);
  });

  test('neither a first rollout nor a scale-up is an outage', async ({ ns, expect }) => {
    const held = { container: readyAfter(600) };
    await ns.apply([deployment('first', held), statefulSet('db', held)]);
    await ns.rollOut(deployment('grown', { ...held, replicas: 0 }));
    await ns.kubectl('scale', 'deploy/grown', '--replicas=1');
    await ns.until(async () => (await ns.list('pod')).filter(({ status }) => status.phase === 'Running').length === 3);
    expect((await ns.plugin(['why', '-o=json'])).report.objects.map(({ outage }) => outage)).toEqual([
      undefined,
      undefined,
      undefined,
    ]);
  });

  test('after two bad deploys with no old pod left, the way back is past both', async ({ ns, expect }) => {
    await ns.rollOut(deployment('web', { ...SERVING, strategy: { type: 'Recreate' } }));
    // The cluster's timestamps tell the order, and they count whole seconds.
    const nextSecondAfter = (status) =>
      ns.until(async () => {
        const available = (await ns.get('deploy/web')).status.conditions.find(({ type }) => type === 'Available');
        return available.status === status && Date.now() > Date.parse(available.lastTransitionTime) + 1000;
      });
    await nextSecondAfter('True');
    await ns.kubectl('set', 'image', 'deploy/web', `app=${MISSING_IMAGE}`);
    await whyShows(ns, /Image not found/);
    await nextSecondAfter('False');
    await ns.kubectl('set', 'env', 'deploy/web', 'MODE=other');
    expect((await whyShows(ns, /Image not found.*MODE/s)).stdout).toMatch(
      /--to-revision=1.*Since revision 1:\n.*image: /s,
    );
  });

  test.for([
    ['deployment', deployment],
    ['statefulset', statefulSet],
  ])('a template that a %s gets again is dated by the last write', async ([type, build], { ns, expect }) => {
    await ns.rollOut(build('web', SERVING));
    const setImage = (image) => ns.kubectl('set', 'image', `${type}/web`, `app=${image}`);
    const changedAt = async (revision) => {
      const { report } = await whyShows(ns, new RegExp(`"fromRevision": ${revision}`), '-o=json');
      return Date.parse(report.objects[0].changes[0].at);
    };
    await setImage(MISSING_IMAGE);
    const first = await changedAt(1);
    await setImage(IMAGE);
    await ns.until(async () => {
      const { metadata, status } = await ns.get(`${type}/web`);
      return status.observedGeneration === metadata.generation && Date.now() > first + 3000;
    });
    await setImage(MISSING_IMAGE);
    expect(await changedAt(3)).toBeGreaterThan(first + 1000);
  });

  test('a patch is named with its field, and the selector is the evidence', async ({ ns, expect }) => {
    await ns.rollOut(deployment('web', SERVING));
    await ns.kubectl('patch', 'deploy/web', '-p', '{"spec":{"template":{"spec":{"nodeSelector":{"pool":"highmem"}}}}}');
    const { stdout } = await whyShows(ns, /Unschedulable/);
    expect(stdout).toMatch(
      /Its nodeSelector is pool=highmem.*by kubectl patch. Since revision 1:\n +nodeSelector.pool: added, as highmem/s,
    );
  });

  test('a release is named, and its values stay out of the summary', async ({ ns, expect }) => {
    const set = (image, level, password) => [
      secret('db', { password }),
      deployment('web', {
        image,
        container: {
          env: [
            { name: 'LEVEL', value: level },
            { name: 'DSN', value: `db/${password}` },
            { name: 'API_TOKEN', value: `token-${level}` },
          ],
        },
      }),
    ];
    await exits(0, apply(ns, set(undefined, 'quiet', 'old-sesame'), '--release=shop'));
    const { output } = await exits(
      1,
      apply(ns, set(MISSING_IMAGE, 'chatty', 'new-sesame'), '--release=shop', '--grace=1s', '--summary=summary.md'),
    );
    expect(output).toMatch(/by release shop.*env\[name=LEVEL\].value: quiet -> chatty/s);
    expect(output).not.toMatch(/sesame|token-/);
    const summary = readFileSync(join(ns.folder, 'summary.md'), 'utf8');
    expect(summary).toMatch(
      new RegExp(`^### .*namespace ${ns.name}.*-> ${MISSING_IMAGE}.*LEVEL\\].value: changed`, 's'),
    );
    expect(summary).not.toMatch(/chatty|quiet|sesame/);
  });

  test('a probe shows what it does, and the log', async ({ ns, expect }) => {
    await ns.apply(
      deployment('web', {
        container: { ...script(`echo pool exhausted; ${SERVE}`), readinessProbe: httpProbe('/deep?token=hunter2') },
      }),
    );
    const { stdout } = await whyShows(ns, /pool exhausted/);
    expect([stdout.includes('The probe: GET /deep?token=(hidden) on port 8080'), stdout.includes('hunter2')]).toEqual([
      true,
      false,
    ]);
  });

  test('a cause that several share is told once', async ({ ns, expect }) => {
    await ns.apply(['a', 'b', 'c'].map((name) => deployment(name, { container: fromSecret('db', 'password') })));
    const { stdout } = await whyShows(ns, /3 objects\n.*\n.*It holds up deployment\/a, deployment\/b, deployment\/c/);
    expect(stdout.match(/secret "db" not found/g)).toHaveLength(1);
  });
});

describe.concurrent('a Job that has ended', () => {
  const task = (policy, text = 'exit 1') =>
    annotated(
      job('task', { container: script(text), backoffLimit: 0 }),
      policy ? { 'rollout-await/recreate': policy } : {},
    );
  const uidOf = async (ns) => (await ns.get('job/task')).metadata.uid;

  test('says that it did not run again, and does once the advice is taken', async ({ ns, expect }) => {
    expect((await exits(1, apply(ns, [task()]))).output).not.toContain('did not run again');
    const first = await uidOf(ns);
    expect((await exits(1, apply(ns, [task()], '--logs'))).output).toMatch(/did not run again.*recreate: on-failure/s);
    expect((await exits(1, diff(ns, [task('on-failure')]))).stdout).toContain('deleted and created again');
    expect((await exits(1, apply(ns, [task('on-failure')]))).output).not.toContain('did not run again');
    expect(await uidOf(ns)).not.toBe(first);
  });

  test.for([
    ['on-failure', true],
    ['always', false],
  ])('well, under %s', async ([policy, stays], { ns, expect }) => {
    await exits(0, apply(ns, [task(policy, 'true')]));
    const first = await uidOf(ns);
    await exits(0, apply(ns, [task(policy, 'true')]));
    expect((await uidOf(ns)) === first).toBe(stays);
  });

  test('is all that may be created again each time', async ({ ns, expect }) => {
    const { output } = await exits(
      2,
      apply(ns, [annotated(deployment('web'), { 'rollout-await/recreate': 'always' })]),
    );
    expect(output).toContain('is for a Job');
  });
});

describe.concurrent('a run says where it is', () => {
  test('in its first line and its JSON, and warns of a second --context', async ({ ns, expect }) => {
    const context = (await ns.kubectl('config', 'current-context')).trim();
    expect((await ns.plugin(['sa/default'])).stdout).toMatch(
      new RegExp(`^# context ${context}, namespace ${ns.name}\n`),
    );
    const { report, stderr } = await ns.plugin(['sa/default', '--context=prod', '--context', context, '-o=json']);
    expect([report.context, report.namespace]).toEqual([context, ns.name]);
    expect(stderr).toContain(`warning: --context is given twice; the last one, "${context}", is used`);
  });

  test('and that its namespace is terminating', async ({ ns, expect }) => {
    const held = manifest('v1', 'ConfigMap', 'held', { metadata: { finalizers: ['example.com/hold'] } });
    await ns.apply(held);
    await ns.api.core.deleteNamespace({ name: ns.name });
    // A credential plugin as slow as a cloud's must not cost the warning.
    const proxy = await ns.faultProxy();
    const status = JSON.stringify({
      apiVersion: EXEC_API,
      kind: 'ExecCredential',
      status: { token: proxy.connection.token },
    });
    const config = JSON.parse(readFileSync(proxy.kubeconfig, 'utf8'));
    const args = ['-c', 'sleep 3; echo "$0"', status];
    config.users[0].user = { exec: { apiVersion: EXEC_API, command: 'sh', args, interactiveMode: 'Never' } };
    const options = { kubeconfig: ns.file('slow-login', [config]), input: [held] };
    const lines = ['why', 'cm/held --for=create', 'diff -f -'];
    for (const { stderr } of await Promise.all(lines.map((line) => ns.plugin(line.split(' '), options))))
      expect(stderr).toContain(`namespace/${ns.name} is terminating`);
    await ns.patch('configmap/held', { metadata: { finalizers: null } });
  });

  test.for([
    ['apply -f x --prune', '--release=NAME'],
    ['apply -f x --atomic', '--rollback-on-failure'],
    ['undo deploy/web', '"rollback NAME"'],
    ['delete shop', '"uninstall NAME"'],
    ['rollback deploy/web', 'kubectl rollout undo deploy/web'],
  ])("and answers another tool's words: %s", async ([line, ours], { ns, expect }) => {
    expect(await ns.plugin(line.split(' '))).toMatchObject({ code: 2, stderr: expect.stringContaining(ours) });
  });
});
