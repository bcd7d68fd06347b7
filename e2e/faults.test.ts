import { join } from 'node:path';
import { connect as connectCluster, explainObjects } from '@rollout-await/core';
import { Client, startTestbed } from '@rollout-await/testbed';
import { describe, vi } from 'vitest';
import { sessionFor } from '../packages/core/src/await/live/session-for.js';
import { startChild } from './support/child.js';
import { asked, heldBehindProxy, LOST, peakRate, RESTORED } from './support/faults.js';
import { configMap, crd, deployment, MISSING_IMAGE, manifest } from './support/manifests.js';
import { Namespace } from './support/namespace.js';
import { PLUGIN } from './support/plugin.js';
import { test } from './support/test.js';
import { HELD, IS_HELD, PROBED, release, startWait, verdictOf, wait } from './support/waiting.js';

// Most of these tests sit out a pause, so many fit at once.
vi.setConfig({ maxConcurrency: 12 });

const PROTOCOLS = [
  ['HTTP/2', { http1Only: false }],
  ['HTTP/1.1', { http1Only: true }],
];
const UNKNOWN = /The state is unknown: there has been no contact with the cluster since \d{4}-/;
/** A loop without pauses makes hundreds of requests a second. */
const CALM = 12;

test.concurrent('a restart of the API server and a dead APIService', async ({ signal, expect, onTestFinished }) => {
  const testbed = await startTestbed();
  const { connection, bin, folder } = testbed;
  const ns = new Namespace(
    { connection, kubectl: join(bin, 'kubectl'), scratch: folder },
    new Client(connection),
    signal,
  );
  onTestFinished(() => ns.close().finally(testbed.stop));
  await ns.open();
  await ns.apply([crd(ns.group, 'Widget'), deployment('web', HELD)]);
  const verbs = ['get', 'list', 'watch'];
  const kubeconfig = await ns.kubeconfigFor([{ apiGroups: ['', 'apps'], resources: ['*'], verbs }]);
  const run = startWait(ns, 'deploy/web', { kubeconfig });
  await run.untilOutput(IS_HELD);
  await testbed.restartApiServer(() => run.untilOutput(LOST));
  await run.untilOutput(RESTORED);
  await ns.apply(configMap('settings'));
  // The controllers may take a minute to come back, so the test ends the wait by other means.
  await ns.delete('deployment/web');
  expect(verdictOf(await run.result)).toBe('1 Deleted');
  expect(run.output()).not.toContain('permission');

  const group = 'dead.example.com';
  const service = { namespace: ns.name, name: 'absent' };
  const spec = { group, version: 'v1', service, groupPriorityMinimum: 100, versionPriority: 100 };
  await ns.apply(manifest(`${ns.group}/v1`, 'Widget', 'one', { spec: {} }));
  await ns.apply(manifest('apiregistration.k8s.io/v1', 'APIService', `v1.${group}`, { spec }));
  await ns.until(async () =>
    JSON.stringify(await ns.api.json('/apis', { accept: 'application/json' })).includes(group),
  );
  expect((await ns.plugin(['widget/one', '--for=create'])).code).toBe(0);
  const dead = await ns.plugin(['-f', '-'], { input: [manifest(`${group}/v1`, 'Gadget', 'one')] });
  expect([dead.code, dead.stderr]).toEqual([2, expect.stringMatching(/dead\.example\.com.*(unavailable|down|answer)/)]);
});

describe.concurrent.for(PROTOCOLS)('silence over %s', ([, protocol]) => {
  test('is reported as an outage, and the wait goes on over a new connection', async ({ ns, expect }) => {
    const { proxy, run } = await heldBehindProxy(ns, protocol);
    expect(proxy.requests[0].httpVersion).toBe(protocol.http1Only ? '1.1' : '2.0');
    proxy.relay.swallow();
    await release(ns);
    await run.untilOutput(/contact is lost.*no answer for/);
    proxy.relay.accept();
    proxy.relay.cut();
    expect(verdictOf(await run.result)).toBe('0 Ready');
  });
});

describe.concurrent.for(PROTOCOLS)('a first contact over %s', ([, protocol]) => {
  test('is tried again if the handshake goes silent', async ({ ns, expect }) => {
    const [proxy] = await Promise.all([ns.faultProxy(protocol), ns.apply(configMap('settings'))]);
    proxy.relay.swallow();
    const run = ns.start(['cm/settings'], proxy);
    await ns.until(() => proxy.relay.traffic().connections > 0);
    proxy.relay.accept();
    expect(await run.result).toMatchObject({ code: 0 });
  });

  test('is tried again if the request goes silent', async ({ ns, expect }) => {
    const [proxy] = await Promise.all([ns.faultProxy(protocol), ns.apply(configMap('settings'))]);
    proxy.inject(() => void (proxy.requests.length === 1 && proxy.relay.freeze()));
    expect(await ns.plugin(['cm/settings'], proxy)).toMatchObject({ code: 0 });
  });

  test('outlasts a short outage', async ({ ns, expect }) => {
    const [proxy] = await Promise.all([ns.faultProxy(protocol), ns.apply(configMap('settings'))]);
    proxy.relay.refuse();
    const run = ns.start(['cm/settings'], proxy);
    // The pauses before the eighth attempt add up to between 5 and 11 s.
    await ns.until(() => proxy.relay.traffic().refused >= 7 || !run.isRunning());
    proxy.relay.accept();
    expect(await run.result).toMatchObject({ code: 0 });
  });
});

/**
 * Waits for a held Deployment until the timeout, and replays the recording with the plugin. The wait's clock stands
 * still until it has seen the pod and `spoil` has run, so the order of events does not depend on the machine's speed.
 */
async function timedOut(ns, spoil) {
  await ns.apply(deployment('web', HELD));
  const relay = await ns.relay();
  const cluster = await connectCluster({ kubeconfig: relay.kubeconfig, env: {} });
  const recording = [];
  const options = { timeoutMs: 1000, record: (line) => recording.push(line) };
  const session = sessionFor(cluster, { resources: ['deploy/web'] }, options, 'wait');
  let startClock = () => {};
  void session.paused(new Promise((resolve) => (startClock = resolve)));
  // At the timeout the wait reads once more, for a few seconds. Without a fault, the clock stops for that read.
  const afterStep = () => !spoil && session.remainingMs === 0 && session.paused(new Promise(() => {}));
  const events = [];
  for await (const event of session.events(afterStep)) {
    events.push(event);
    if (!event.object?.causes.length) continue;
    spoil?.(relay);
    startClock();
  }
  cluster.close();
  return { report: events.at(-1), replayed: await ns.plugin(['replay', ns.file('wait.jsonl', recording.join(''))]) };
}

describe.concurrent('a timeout', () => {
  test.for([
    ['during an outage', (relay) => relay.refuse()],
    ['in a silence too young to be noticed', (relay) => relay.swallow()],
  ])('%s says that the state is unknown', async ([, spoil], { ns, expect }) => {
    const { report, replayed } = await timedOut(ns, spoil);
    expect(report).toMatchObject({ outcome: 'timeout', unknownSince: expect.any(String) });
    expect([replayed.code, replayed.stdout + replayed.stderr]).toEqual([3, expect.stringMatching(UNKNOWN)]);
  });

  test('in contact does not', async ({ ns, expect }) => {
    const { report, replayed } = await timedOut(ns);
    expect([report.outcome, report.unknownSince, replayed.code]).toEqual(['timeout', undefined, 3]);
  });
});

describe.concurrent('a cluster that cannot be reached', () => {
  test.for([
    ['resets', '', (proxy) => proxy.relay.refuse(), 'was cut'],
    ['is silent', '--request-timeout=1s', (proxy) => proxy.relay.swallow(), 'no answer'],
    ['is silent past the timeout', '--timeout=1s', (proxy) => proxy.relay.swallow(), 'no answer'],
    ['has only its load balancer', '', (proxy) => proxy.inject(() => ({ type: 'page', code: 503 })), '503'],
    ['does not listen', '', (proxy) => proxy.relay.close(), 'connection refused'],
  ])('is named with the cause when it %s', async ([, flags, spoil, cause], { ns, expect }) => {
    const proxy = await ns.faultProxy();
    await spoil(proxy);
    const { code, stderr } = await startWait(ns, `deploy/web ${flags}`.trim(), proxy).result;
    expect([code, stderr]).toEqual([2, expect.stringContaining(`cannot reach ${proxy.connection.server}`)]);
    expect(stderr).toContain(cause);
    expect(stderr).not.toContain(LOST);
    expect(proxy.requests.length + proxy.relay.traffic().refused).toBeLessThan(20);
  });
});

test.concurrent('a wrong URL does not pass for a deleted object', async ({ ns, expect }) => {
  const proxy = await ns.faultProxy({ prefix: '/right' });
  const server = proxy.connection.server.replace('right', 'wrong');
  const { code, stderr } = await ns.plugin(['deploy/web', '--for=delete', '--server', server], proxy);
  expect([code, stderr]).toEqual([2, expect.stringContaining("check the server's URL")]);
});

describe.concurrent('an outage', () => {
  test('leaves why without a verdict', async ({ ns, expect }) => {
    const proxy = await ns.faultProxy();
    proxy.inject(() => ({ type: 'status', code: 500 }));
    const cluster = await connectCluster({ kubeconfig: proxy.kubeconfig, env: {} });
    const report = await explainObjects(cluster, { resources: ['deploy/web'] }, { timeoutMs: 1000 });
    cluster.close();
    expect(report).toMatchObject({ outcome: 'error', error: { reason: 'Unreachable' } });
  });

  test('stops the grace clock', async ({ ns, expect }) => {
    await ns.apply(deployment('web', { image: MISSING_IMAGE }));
    const { relay, kubeconfig } = await ns.faultProxy();
    const run = ns.start(['deploy/web', '--grace=10m', '-o', 'jsonl'], { kubeconfig });
    await run.untilOutput('graceEndsMs');
    relay.refuse();
    await run.untilOutput('"lost"');
    relay.accept();
    const lines = (await run.untilOutput(/"restored".*graceEndsMs.*\n/s)).split('\n');
    const events = lines.slice(0, -1).map((line) => JSON.parse(line));
    const [lost, restored] = events.filter(({ kind }) => kind === 'Connection');
    const ends = events.flatMap(({ graceEndsMs }) => graceEndsMs ?? []);
    expect(ends.at(-1) - ends[0]).toBe(restored.elapsedMs - lost.elapsedMs);
    expect(ends.at(-1)).toBeGreaterThan(ends[0]);
  });

  test('of pods alone holds back a success that they might belie', async ({ ns, expect }) => {
    const { proxy, run } = await heldBehindProxy(ns);
    proxy.inject(({ path }) => path.endsWith('/pods') && { type: 'status', code: 503 });
    proxy.cutWatches();
    await run.untilOutput(LOST);
    await release(ns);
    await ns.untilRolledOut('deployment/web');
    const before = asked(proxy, 'pods').length;
    await ns.until(() => asked(proxy, 'pods').length > before || !run.isRunning());
    expect(run.isRunning()).toBe(true);
    proxy.inject();
    expect(verdictOf(await run.result)).toBe('0 Ready');
  });

  test('is not a time during which a pod stayed up', async ({ ns, expect }) => {
    await ns.rollOut(deployment('web', PROBED));
    const proxy = await ns.faultProxy();
    proxy.inject(({ path }) => asked(proxy, 'pods').length > 1 && !path.endsWith('/events') && { type: 'cut' });
    const run = startWait(ns, 'deploy/web --stable-for=1s', proxy);
    await run.untilOutput(LOST);
    await ns.until(() => asked(proxy, 'pods').length > 6 || !run.isRunning());
    await ns.delete('deployment/web');
    proxy.inject();
    expect(verdictOf(await run.result)).toBe('1 Deleted');
  });

  test('of events alone holds nothing up', async ({ ns, expect }) => {
    await ns.apply(deployment('web', { image: MISSING_IMAGE }));
    const proxy = await ns.faultProxy();
    proxy.inject(({ path }) => path.endsWith('/events') && { type: 'status', code: 500 });
    expect(await wait(ns, 'deploy/web --grace=1s', proxy)).toBe('1 ImageNotFound');
  });

  test.for(
    [
      ['cut requests', { type: 'cut' }],
      ['cut bodies', { type: 'truncate', isCut: true }],
      ['short bodies', { type: 'truncate', isCut: false }],
      ['500', { type: 'status', code: 500 }],
      ['401', { type: 'status', code: 401 }],
      ['403, as from a server that has not loaded its roles', { type: 'status', code: 403 }],
      ["a front end's 502", { type: 'page', code: 502 }],
      ["a front end's 404", { type: 'page', code: 404 }],
      ['a login page', { type: 'page', code: 200 }],
    ].map((row, index) => [...row, PROTOCOLS[index % 2][1]]),
  )('of %s is sat out calmly', async ([, fault, protocol], { ns, expect }) => {
    const { proxy, run } = await heldBehindProxy(ns, protocol);
    // A watch with no event has no body to spoil, and would stay open.
    proxy.inject(({ isWatch }) => (isWatch && fault.type === 'truncate' ? { type: 'cut' } : fault));
    proxy.cutWatches();
    await run.untilOutput(LOST);
    await ns.until(() => asked(proxy, 'deployments').length > 5 || !run.isRunning());
    proxy.inject();
    await release(ns);
    expect(verdictOf(await run.result)).toBe('0 Ready');
    expect(run.output()).toContain(RESTORED);
    expect(run.output()).not.toContain('warning');
    expect(peakRate(asked(proxy, 'deployments'))).toBeLessThan(CALM);
  });
});

describe.concurrent('a rollout is followed, calmly, though every watch', () => {
  test.for(
    [
      ['is refused with 410', { type: 'status', code: 410 }],
      ['says 410 in its stream', { type: 'watchError', code: 410 }],
      ['says 500 in its stream', { type: 'watchError', code: 500 }],
      ['closes empty', { type: 'empty' }],
      ['ends within its first event', { type: 'truncate', isCut: false }],
      ['is cut', { type: 'lostAnswer' }],
    ].map((row, index) => [...row, PROTOCOLS[index % 2][1]]),
  )('%s', async ([, fault, protocol], { ns, expect }) => {
    const { proxy, run } = await heldBehindProxy(ns, protocol);
    proxy.inject(({ isWatch }) => isWatch && fault);
    proxy.cutWatches();
    await release(ns);
    expect(verdictOf(await run.result)).toBe('0 Ready');
    expect(peakRate(asked(proxy, 'deployments'))).toBeLessThan(CALM);
  });
});

describe.concurrent('single requests', () => {
  test('Retry-After is honoured', async ({ ns, expect }) => {
    await ns.apply(configMap('settings'));
    const proxy = await ns.faultProxy();
    proxy.inject(() => proxy.requests.length < 3 && { type: 'status', code: 429, retryAfter: 1 });
    expect((await ns.plugin(['cm/settings'], proxy)).code).toBe(0);
    expect(peakRate(proxy.requests.slice(0, 3))).toBeLessThan(3);
  });

  test.for([
    ['never expire', 0],
    ['expire once', 1],
    ['always expire', Number.POSITIVE_INFINITY],
  ])('a list is whole when its pages %s', async ([, times], { ns, expect }) => {
    const names = ['a', 'b', 'c', 'd', 'e'];
    await ns.apply(names.map((name) => ({ ...configMap(name), metadata: { name, labels: { paged: 'yes' } } })));
    const proxy = await ns.faultProxy();
    let expired = 0;
    proxy.inject(({ query }) =>
      query.has('continue') && expired++ < times ? { type: 'status', code: 410 } : { type: 'smallPages', size: 2 },
    );
    const { code, report } = await startWait(ns, 'cm -l paged', proxy).result;
    expect([code, report.objects.map(({ name }) => name)]).toEqual([0, names]);
    expect(expired).toBeGreaterThan(1);
    expect(proxy.requests.filter(({ query }) => query.has('labelSelector')).length).toBeLessThan(10);
  });

  test('a write whose answer is lost is made again', async ({ ns, expect }) => {
    const proxy = await ns.faultProxy();
    const isWrite = ({ method, query }) => method === 'PATCH' && !query.has('dryRun');
    proxy.inject((request) => isWrite(request) && proxy.injected.size === 0 && { type: 'lostAnswer' });
    const { code } = await ns.plugin(['apply', '-f', '-'], { ...proxy, input: [configMap('settings', { a: '1' })] });
    expect([code, proxy.requests.filter(isWrite).length]).toEqual([0, 2]);
  });

  test('a refusal that is cut short is asked for again', async ({ ns, expect }) => {
    await ns.apply(configMap('settings', { a: 'theirs' }));
    const proxy = await ns.faultProxy();
    proxy.inject(({ method }) => method === 'PATCH' && proxy.injected.size === 0 && { type: 'truncate', isCut: false });
    const input = [configMap('settings', { a: 'ours' })];
    const { code } = await ns.plugin(['apply', '-f', '-', '--force-conflicts'], { ...proxy, input });
    expect([code, (await ns.get('configmap/settings')).data]).toEqual([0, { a: 'ours' }]);
  });

  test('a 500 that the object itself causes is not retried', async ({ ns, expect }) => {
    const proxy = await ns.faultProxy();
    const input = [deployment('web', { replicaz: 1 })];
    const { code, stderr } = await ns.plugin(['apply', '-f', '-'], { ...proxy, input });
    expect([code, stderr]).toEqual([2, expect.stringContaining('replicaz')]);
    expect(proxy.requests.filter(({ method }) => method === 'PATCH')).toHaveLength(1);
  });
});

describe.concurrent('the process', () => {
  test.for([
    ['SIGINT', 130],
    ['SIGTERM', 143],
  ])('reports at %s, even in an outage', async ([name, expected], { ns, expect }) => {
    const { proxy, run } = await heldBehindProxy(ns);
    proxy.relay.swallow();
    run.signal(name);
    const { code, report } = await run.result;
    expect([code, report.outcome]).toEqual([expected, 'interrupted']);
  });

  test('ends quietly when stdout is closed', async ({ ns, expect }) => {
    await ns.apply(deployment('web', HELD));
    const run = ns.start(['watch', 'deploy/web']);
    await run.untilOutput(IS_HELD);
    run.closeStdout();
    await release(ns);
    expect(await run.result).toMatchObject({ code: 141, stderr: '' });
  });

  test('gives a slow pipe all of a large report', async ({ ns, expect }) => {
    const value = 'x'.repeat(500_000);
    const file = ns.file('large.json', [configMap('large', { value })]);
    // The reader takes nothing until the plugin has begun to write, and then sleeps.
    const line = '"$0" diff -f "$1" -o json | { dd bs=1 count=1; sleep 1; cat; }';
    const env = { PATH: process.env.PATH, HOME: ns.folder, KUBECONFIG: ns.kubeconfig };
    const { stdout } = await startChild('sh', ['-c', line, PLUGIN, file], { env }).result;
    expect(JSON.stringify(JSON.parse(stdout)).includes(value)).toBe(true);
  });
});
