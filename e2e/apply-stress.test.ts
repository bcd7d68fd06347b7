import { annotated, apply, diff, exits, RECREATE } from './support/applying.js';
import { configMap, deployment, job, manifest } from './support/manifests.js';
import { test } from './support/test.js';
import { HELD, IS_HELD, release, startWait, verdictOf } from './support/waiting.js';

const maps = (count) => Array.from({ length: count }, (_, index) => configMap(`map-${index}`));
const isWrite = ({ method, query }) => method === 'PATCH' && !query.has('dryRun');
const reasonsOf = ({ report }) => [...new Set(report.objects.map(({ reason }) => reason))].sort();

test.concurrent('a set goes through a server that has few seats for us, which is said', async ({ ns, expect }) => {
  const kubeconfig = await ns.kubeconfigFor([{ apiGroups: [''], resources: ['configmaps'], verbs: ['*'] }]);
  const api = 'flowcontrol.apiserver.k8s.io/v1';
  const limited = { nominalConcurrencyShares: 1, borrowingLimitPercent: 0, limitResponse: { type: 'Reject' } };
  const subjects = [{ kind: 'ServiceAccount', serviceAccount: { namespace: ns.name, name: '*' } }];
  const resourceRules = [{ verbs: ['*'], apiGroups: ['*'], resources: ['*'], namespaces: ['*'] }];
  const spec = {
    matchingPrecedence: 100,
    priorityLevelConfiguration: { name: ns.name },
    rules: [{ subjects, resourceRules }],
  };
  await ns.apply([
    manifest(api, 'PriorityLevelConfiguration', ns.name, { spec: { type: 'Limited', limited } }),
    manifest(api, 'FlowSchema', ns.name, { spec }),
  ]);
  const input = maps(100);
  await ns.until(async () =>
    (await ns.plugin(['diff', '-f', '-'], { kubeconfig, input })).stderr.includes('throttling'),
  );
  const result = await ns.plugin(['apply', '-f', '-', '-o', 'json'], { kubeconfig, input });
  expect([result.code, reasonsOf(result)]).toEqual([0, ['Exists']]);
});

test.concurrent('a server that throttles for good is given up at the timeout', async ({ ns, expect }) => {
  const proxy = await ns.faultProxy();
  proxy.inject((request) => isWrite(request) && { type: 'status', code: 429, retryAfter: 1 });
  const result = await startWait(ns, 'apply -f - --timeout=8s', { kubeconfig: proxy.kubeconfig, input: maps(3) })
    .result;
  expect([result.code, reasonsOf(result), result.report.warnings]).toEqual([
    3,
    ['NotWritten'],
    [expect.stringContaining('throttling')],
  ]);
});

test.concurrent.for([500, 503])('a write that meets a %i is reported as unknown', async (code, { ns, expect }) => {
  const proxy = await ns.faultProxy();
  proxy.inject((request) => isWrite(request) && { type: 'status', code });
  const run = startWait(ns, 'apply -f -', { kubeconfig: proxy.kubeconfig, input: maps(1) });
  await ns.until(async () => proxy.requests.filter(isWrite).length > 1);
  run.signal('SIGTERM');
  expect(verdictOf(await run.result)).toBe('143 WriteUnanswered');
});

test.concurrent('a signal after a failed verdict stops the writes', async ({ ns, expect }) => {
  const proxy = await ns.faultProxy();
  // These writes are refused, and so tried again, until the run has been told to stop.
  proxy.inject(
    (request) =>
      isWrite(request) && request.path.includes('/deployments/') && { type: 'status', code: 429, retryAfter: 1 },
  );
  const input = [job('bad', { image: 'Bad//Name' }), deployment('a'), deployment('b')];
  const run = ns.start(['apply', '-f', '-', '-o', 'jsonl'], { kubeconfig: proxy.kubeconfig, input });
  await run.untilOutput('"state":"failed"');
  run.signal('SIGINT');
  const { code, stdout } = await run.result;
  const report = JSON.parse(stdout.trim().split('\n').at(-1));
  expect([code, report.outcome, reasonsOf({ report })]).toEqual([
    130,
    'interrupted',
    ['InvalidImageName', 'NotWritten'],
  ]);
});

test.concurrent('no write begins after the timeout, and a set that is cut short has timed out', async ({
  ns,
  expect,
}) => {
  const proxy = await ns.faultProxy();
  let firstSeen: number;
  // One write is refused until well after the deadline, and would then go through.
  proxy.inject((request) => {
    firstSeen ??= performance.now();
    const isRefused = isWrite(request) && request.path.endsWith('map-1') && performance.now() < firstSeen + 9500;
    return isRefused && { type: 'status', code: 429, retryAfter: 1 };
  });
  const line = 'apply -f - --wait=false --concurrency=1 --timeout=8s --record run.jsonl';
  const result = await startWait(ns, line, { kubeconfig: proxy.kubeconfig, input: maps(2) }).result;
  expect([verdictOf(result), await ns.find('configmap/map-1')]).toEqual(['3 NotAwaited NotWritten', undefined]);
  expect(verdictOf(await startWait(ns, 'replay run.jsonl').result)).toBe(verdictOf(result));
});

test.concurrent('what was deleted is created again, though the run has ended otherwise', async ({ ns, expect }) => {
  const old = { ...annotated(configMap('settings', { v: '1' }), RECREATE), immutable: true };
  await exits(0, apply(ns, [old, configMap('other', { v: '1' })]));
  await ns.patch('configmap/settings', { metadata: { finalizers: ['example.com/held'] } });
  const input = [{ ...old, data: { v: '2' } }, configMap('other', { v: '2' })];
  const run = ns.start(['apply', '-f', '-', '-o', 'jsonl'], { input });
  await ns.until(async () => (await ns.get('configmap/settings')).metadata.deletionTimestamp);
  await run.untilOutput('"kind":"Applied"');
  await exits(0, apply(ns, [configMap('other', { v: '3' })]));
  await run.untilOutput('so the run goes on until it is created again');
  await ns.patch('configmap/settings', { metadata: { finalizers: null } });
  expect([(await run.result).code, (await ns.get('configmap/settings')).data]).toEqual([1, { v: '2' }]);
});

test.concurrent.for(['', ' --keep-going'])(
  'an overwrite by another run is Superseded%s',
  async (flags, { ns, expect }) => {
    const input = [configMap('settings', { v: '1' }), deployment('web', HELD)];
    const run = startWait(ns, `apply -f - --record run.jsonl${flags}`, { input });
    // The pod and the Deployment's status arrive in either order.
    await run.untilOutput(IS_HELD);
    await ns.until('deployment/web', ({ status }) => status?.updatedReplicas);
    await run.untilOutput('0 of 1 pods are available');
    await exits(0, apply(ns, [configMap('settings', { v: '2' })]));
    if (flags) await release(ns);
    const expected = flags ? '1 Superseded Ready' : '1 Superseded Starting';
    expect(verdictOf(await run.result)).toBe(expected);
    expect(verdictOf(await startWait(ns, 'replay run.jsonl').result)).toBe(expected);
  },
);

test.concurrent('the same manifest from another run, and a change by another writer, are followed', async ({
  ns,
  expect,
}) => {
  const input = [configMap('settings', { v: '1', w: '1' }), deployment('web', HELD)];
  const run = startWait(ns, 'apply -f -', { input });
  await run.untilOutput(IS_HELD);
  await exits(0, apply(ns, input, '--wait=false'));
  await ns.patch('configmap/settings', { data: { v: '2', w: null } });
  await release(ns);
  expect(verdictOf(await run.result)).toBe('0 Exists Ready');
});

test.concurrent('-l picks the manifests of diff and apply', async ({ ns, expect }) => {
  const set = [{ ...configMap('a'), metadata: { name: 'a', labels: { tier: 'web' } } }, configMap('b')];
  expect((await exits(2, diff(ns, set, '-l', 'tier=db'))).output).toContain('no object in the files matches tier=db');
  await exits(0, apply(ns, set, '-l', 'tier=web'));
  await exits(0, diff(ns, set, '-l', 'tier=web'));
  expect(await ns.find('configmap/b')).toBeUndefined();
});
