// What a node reports. This passes on the stand-in and on a real kubelet, which is what keeps the stand-in honest.
import { readFileSync } from 'node:fs';
import type { V1ContainerStatus } from '@kubernetes/client-node';
import { Client, type Raw, startTestbed } from '@rollout-await/testbed';
import { describe } from 'vitest';
import {
  type Container,
  configMap,
  container,
  crashesAtFirst,
  crd,
  daemonSet,
  deployment,
  httpProbe,
  job,
  MISSING_IMAGE,
  manifest,
  NEXT_IMAGE,
  pod,
  readyAfter,
  script,
  secret,
  statefulSet,
} from './support/manifests.js';
import type { Namespace } from './support/namespace.js';
import type { Live } from './support/resources.js';
import { test } from './support/test.js';
import { until } from './support/until.js';

type Status = Raw<V1ContainerStatus>;
const WEB = 'pod/web';

const app = (pod: Live<'pod'>): Status | undefined => pod.status?.containerStatuses?.[0];
const condition = (pod: Live<'pod'>, type: string): { status?: string; reason?: string; message?: string } =>
  pod.status?.conditions?.find((each) => each.type === type) ?? {};
const isReady = (pod: Live<'pod'>): boolean => condition(pod, 'Ready').status === 'True';

async function waitingMessage(ns: Namespace, reason: string): Promise<string | undefined> {
  return app(await ns.until(WEB, (pod) => app(pod)?.state?.waiting?.reason === reason))?.state?.waiting?.message;
}

async function eventMessage(ns: Namespace, reason: string): Promise<string | undefined> {
  return (await ns.until('event', (event) => event.reason === reason)).message?.trim();
}

describe.concurrent('a container that cannot start', () => {
  const key = { secretKeyRef: { name: 'db', key: 'user' } };
  const failingHook = { postStart: { exec: { command: ['sh', '-c', 'echo no; exit 1'] } } };

  test.for<[string, Container, RegExp]>([
    ['ImagePullBackOff', { image: MISSING_IMAGE }, /^Back-off pulling image "busybox:missing"/],
    ['InvalidImageName', { image: 'Web:1' }, /"Web:1": invalid reference format: repository name .*must be lowercase/],
    [
      'ErrImageNeverPull',
      { image: 'absent:1', imagePullPolicy: 'Never' },
      /"absent:1" is not present with pull policy/,
    ],
    ['RunContainerError', { command: ['nope'] }, /exec: "nope": executable file not found in \$PATH/],
    ['PostStartHookError', { lifecycle: failingHook }, /^Exec lifecycle hook .* exited with 1: , message: "no\\n"$/],
    ['CreateContainerConfigError', { securityContext: { runAsNonRoot: true } }, /image will run as root \(pod: "web_/],
    [
      'CreateContainerConfigError',
      { env: [{ name: 'U', valueFrom: key }] },
      /^couldn't find key user in Secret .*\/db$/,
    ],
  ])('waits with %s (%#)', async ([reason, container, message], { ns, expect }) => {
    await ns.apply([secret('db', { password: 'x' }), pod('web', { container })]);
    expect(await waitingMessage(ns, reason)).toMatch(message);
  });

  test('has its failed pull in an event as well as in its status', async ({ ns, expect }) => {
    await ns.apply(pod('web', { image: MISSING_IMAGE }));
    await ns.until(WEB, (pod) => app(pod)?.state?.waiting?.reason?.includes('Image'));
    // A kubelet sends events from a queue, so on a busy node they come after the status.
    await ns.until('event', ({ message }) => message?.startsWith('Failed to pull'));
    expect((await ns.list('event')).map(({ message }) => message)).toContainEqual(
      expect.stringMatching(
        /^Failed to pull image "busybox:missing": .*docker.io\/library\/busybox:missing: not found$/,
      ),
    );
    await expect(ns.logs('web')).rejects.toThrow(/400.*container .*app.* in pod .*web.* is waiting to start/s);
  });

  test('starts once its volume and then its Secret arrive', async ({ ns, expect }) => {
    const container = { envFrom: [{ secretRef: { name: 'db' } }], volumeMounts: [{ name: 'v', mountPath: '/v' }] };
    await ns.apply(pod('web', { container, pod: { volumes: [{ name: 'v', configMap: { name: 'tuning' } }] } }));
    const unmounted = await ns.until('event', ({ message }) => message?.includes('"tuning"'));
    expect(unmounted).toMatchObject({
      reason: 'FailedMount',
      message: 'MountVolume.SetUp failed for volume "v" : configmap "tuning" not found',
    });
    await ns.apply(configMap('tuning'));
    expect(await waitingMessage(ns, 'CreateContainerConfigError')).toBe('secret "db" not found');
    await ns.apply(secret('db'));
    await ns.until(WEB, isReady);
  });
});

describe.concurrent('a container that exits', () => {
  test('backs off, and keeps the log of the crashed run', async ({ ns, expect }) => {
    await ns.apply(pod('web', { container: script('echo one; echo two >&2; exit 3') }));
    const crashed = await ns.until(WEB, (pod) => app(pod)?.restartCount && !app(pod)?.state?.running);
    expect(crashed.status?.phase).toBe('Running');
    expect(app(crashed)).toMatchObject({ ready: false, lastState: { terminated: { exitCode: 3, reason: 'Error' } } });
    expect(await eventMessage(ns, 'BackOff')).toMatch(/^Back-off restarting failed container app in pod web_/);
    expect((await ns.logs('web')).split('\n').sort()).toEqual(['', 'one', 'two']);
  });

  test('can recover, with its previous log still there', async ({ ns, expect }) => {
    await ns.apply(pod('web', crashesAtFirst(1)));
    const recovered = await ns.until(WEB, (pod) => isReady(pod) && app(pod)?.restartCount);
    expect(app(recovered)).toMatchObject({ restartCount: 1, lastState: { terminated: { exitCode: 1 } } });
    expect(await ns.logs('web', { previous: true })).toBe('not yet\n');
  });

  test('fails the pod from an init container that may not restart', async ({ ns, expect }) => {
    const initContainers = [container('schema', script('nope'))];
    await ns.apply(pod('web', { pod: { restartPolicy: 'Never', initContainers } }));
    const failed = await ns.until(WEB, ({ status }) => status?.phase === 'Failed');
    expect(failed.status?.initContainerStatuses?.[0]?.state?.terminated?.exitCode).toBe(127);
    expect(app(failed)?.state).toEqual({ waiting: { reason: 'PodInitializing' } });
    expect(condition(failed, 'Initialized').message).toBe('containers with incomplete status: [schema]');
    expect(await ns.logs('web', { container: 'schema' })).toBe('sh: nope: not found\n');
  });

  test('completes a Job, whose sidecar is then stopped', async ({ ns, expect }) => {
    const initContainers = [container('setup', script('true')), container('proxy', { restartPolicy: 'Always' })];
    await ns.apply(job('task', { pod: { initContainers } }));
    await ns.until('job/task', ({ status }) => status?.succeeded);
    const { status } = await ns.until('pod');
    expect(status?.phase).toBe('Succeeded');
    expect(status?.initContainerStatuses?.map(({ state }) => Object.keys(state ?? {}))).toEqual([
      ['terminated'],
      ['terminated'],
    ]);
  });
});

describe.concurrent('probes and gates', () => {
  const refusing = { exec: { command: ['sh', '-c', 'echo warming up; exit 1'] }, periodSeconds: 1 };

  test.for<[string, Container]>([
    ['Readiness probe failed: HTTP probe failed with statuscode: 404', { readinessProbe: httpProbe('/nope') }],
    ['Readiness probe failed: warming up', { readinessProbe: refusing }],
    [':81: connect: connection refused', { readinessProbe: { tcpSocket: { port: 81 }, periodSeconds: 1 } }],
  ])('stay unready with "%s"', async ([words, container], { ns, expect }) => {
    await ns.apply(pod('web', { container }));
    await ns.until('event', ({ reason, message }) => reason === 'Unhealthy' && message?.includes(words));
    const running = await ns.until(WEB, (pod) => app(pod)?.state?.running);
    expect(condition(running, 'Ready')).toMatchObject({ message: 'containers with unready status: [app]' });
  });

  test.for(['liveness', 'startup'])('a failing %s probe restarts the container', async (kind, { ns, expect }) => {
    await ns.apply(pod('web', { container: { [`${kind}Probe`]: httpProbe('/nope', { failureThreshold: 2 }) } }));
    expect(await eventMessage(ns, 'Killing')).toBe(`Container app failed ${kind} probe, will be restarted`);
    const restarted = await ns.until(WEB, (pod) => app(pod)?.lastState?.terminated);
    expect(app(restarted)?.lastState?.terminated).toMatchObject({ exitCode: 0, reason: 'Completed' });
  });

  test('a readiness gate holds a pod until its condition is true', async ({ ns, expect }) => {
    await ns.apply(pod('web', { pod: { readinessGates: [{ conditionType: 'example.com/lb' }] } }));
    const held = await ns.until(WEB, (pod) => app(pod)?.ready);
    expect(condition(held, 'Ready')).toMatchObject({ status: 'False', reason: 'ReadinessGatesNotReady' });
    const conditions = [{ type: 'example.com/lb', status: 'True' }];
    await ns.patch('pod/web/status', { status: { conditions } }, 'strategic');
    expect(condition(await ns.until(WEB, isReady), 'Ready').reason).toBeUndefined();
  });
});

describe.concurrent('a healthy pod', () => {
  test('serves its log: tailed, limited and followed', async ({ ns, expect }) => {
    await ns.apply(
      pod('web', { container: script('echo one; echo two; sleep 3; echo three'), pod: { restartPolicy: 'Never' } }),
    );
    await ns.until(WEB, (pod) => app(pod)?.containerID);
    expect(await ns.logs('web', { follow: true })).toBe('one\ntwo\nthree\n');
    expect(await ns.logs('web', { tailLines: 1 })).toBe('three\n');
    expect(await ns.logs('web', { limitBytes: 5 })).toBe('one\nt');
    await expect(ns.logs('web', { previous: true })).rejects.toThrow(/previous terminated container .*app/);
  });

  test('is killed when it ignores SIGTERM for its grace period', async ({ ns, expect }) => {
    await ns.apply(pod('web', { container: script('sleep 1000'), metadata: { finalizers: ['example.com/hold'] } }));
    await ns.until(WEB, isReady);
    await ns.delete(WEB);
    const ended = await ns.until(WEB, ({ status }) => status?.phase === 'Failed');
    await ns.patch(WEB, { metadata: { finalizers: null } });
    expect(app(ended)?.state?.terminated).toMatchObject({ exitCode: 137, reason: 'Error' });
    await ns.until(async () => !(await ns.find(WEB)));
  });

  test('lets every kind of workload roll forward', async ({ ns, expect }) => {
    const builders = [deployment, statefulSet, daemonSet];
    await ns.rollOut(builders.map((build, index) => build(`app${index}`, { container: readyAfter(1) })));
    await ns.rollOut(builders.map((build, index) => build(`app${index}`, { image: NEXT_IMAGE })));
    const pods = (await ns.list('pod')).filter(({ metadata }) => !metadata.deletionTimestamp);
    expect(new Set(pods.map(({ spec }) => spec?.containers[0]?.image))).toEqual(new Set([NEXT_IMAGE]));
  });
});

describe.concurrent('the kit', () => {
  test('gives a kubeconfig only the rights asked for', async ({ ns, expect }) => {
    const kubeconfig = await ns.kubeconfigFor([{ apiGroups: [''], resources: ['pods'], verbs: ['list'] }]);
    expect(await ns.runKubectl(['get', 'pods'], { kubeconfig })).toMatchObject({ code: 0 });
    expect((await ns.runKubectl(['get', 'secrets'], { kubeconfig })).stderr).toContain('Forbidden');
  });

  test('reaches the cluster through the relay', async ({ ns, expect }) => {
    const { kubeconfig, refuse, traffic } = await ns.relay();
    expect(await ns.runKubectl(['get', '--raw', '/readyz'], { kubeconfig })).toMatchObject({ stdout: 'ok' });
    expect(traffic().received).toBeGreaterThan(0);
    refuse();
    expect(await ns.runKubectl(['get', '--raw', '/readyz', '--request-timeout=1s'], { kubeconfig })).toMatchObject({
      code: 1,
    });
  });

  test("sends and reads the fields that client-node's models would lose", async ({ ns, expect }) => {
    const ingress = [{ from: [{ podSelector: { matchLabels: { app: 'web' } } }] }];
    const limits = [{ type: 'Container', default: { cpu: '1' } }];
    await ns.apply([
      manifest('networking.k8s.io/v1', 'NetworkPolicy', 'door', { spec: { podSelector: {}, ingress } }),
      manifest('v1', 'LimitRange', 'limits', { spec: { limits } }),
    ]);
    const stored = JSON.parse(
      await ns.kubectl('get', 'netpol/door', 'limits/limits', '-o=json', '--show-managed-fields'),
    ).items;
    expect(stored).toMatchObject([{ spec: { ingress } }, { spec: { limits } }]);
    expect([await ns.get('netpol/door'), await ns.get('limits/limits')]).toEqual(stored);
  });

  test('applies a definition and its resource together', async ({ ns, expect }) => {
    await ns.apply([crd(ns.group, 'Gadget'), manifest(`${ns.group}/v1`, 'Gadget', 'one')]);
    await ns.patch(`gadgets.${ns.group}/one/status`, { status: { phase: 'Up' } });
    expect(await ns.get(`gadgets.${ns.group}/one`)).toMatchObject({ status: { phase: 'Up' } });
  });
});

// It starts a cluster of its own, since a restart would disturb every other test.
describe('the testbed itself', () => {
  test('takes client certificates, audits, and survives a restart', async ({ expect, onTestFinished }) => {
    const testbed = await startTestbed({ nodes: 2, events: false });
    onTestFinished(testbed.stop);
    const { server, ca } = testbed.connection;
    const api = new Client({ server, ca, ...(await testbed.issueClientCertificate('ada', ['system:masters'])) });
    onTestFinished(api.close);

    await testbed.restartApiServer(() => expect(api.core.listNode()).rejects.toThrow(/ECONN|hang up|EPIPE/));
    const root = '/api/v1/namespaces/default';
    await api.json(`${root}/pods`, { method: 'POST', body: pod('web', { pod: { nodeName: 'node-2' } }) });
    await until(async () => isReady(await api.json(`${root}/pods/web`)));
    expect(await api.json(`${root}/events?fieldSelector=involvedObject.kind=Pod`)).toMatchObject({ items: [] });
    expect(readFileSync(testbed.auditLog, 'utf8')).toContain('"username":"ada"');
  });
});
