// Speed is measured by `npm run bench`. What it rests on, the number and reach of requests, is stable enough to test.
import { describe } from 'vitest';
import { configMap, deployment, manifest, service } from './support/manifests.js';
import { test } from './support/test.js';
import { HELD, IS_HELD, PROBED, release } from './support/waiting.js';

/** From the request log: `list pods app=web`, `watch deployments`, `dry-run configmaps`. */
function requestsIn(log) {
  return Array.from(log.matchAll(/^(GET|PATCH|POST|DELETE) (\S+)/gm), ([, method, address]) => {
    const { pathname, searchParams: query } = new URL(address);
    const [resource, name] = pathname.replace(/^.*\/namespaces\/[^/]+\//, '').split('/');
    const list = query.get('resourceVersion') === '0' ? 'cached list' : 'list';
    const read = name ? 'get' : query.has('watch') ? 'watch' : list;
    const verb = method === 'GET' ? read : query.has('dryRun') ? 'dry-run' : 'write';
    return [verb, resource, query.get('labelSelector') ?? query.get('fieldSelector')].filter(Boolean).join(' ');
  });
}

/**
 * Watches are held back only briefly, so on a slow machine one may be open by the time the verdict is in.
 * Every run also asks, once, whether its namespace is terminating.
 */
function tally({ stderr }) {
  const counts = {};
  for (const request of requestsIn(stderr.replace(/^GET \S+\/namespaces\/[^/\s]+ .*/m, '')).filter(
    (each) => !each.startsWith('watch'),
  ))
    counts[request] = (counts[request] ?? 0) + 1;
  return counts;
}

const several = (amount, build) => Array.from({ length: amount }, (_, index) => build(`app-${index}`));

describe.concurrent('requests', () => {
  test('one finished Deployment takes three narrow lists, and no discovery', async ({ ns, expect }) => {
    await ns.rollOut(deployment('web', PROBED));
    expect(tally(await ns.plugin(['deploy/web', '-v']))).toEqual({
      'list deployments metadata.name=web': 1,
      'cached list replicasets app=web': 1,
      'cached list pods app=web': 1,
    });
  });

  test('what picks targets, and what `why` reads, never comes from the cache', async ({ ns, expect }) => {
    await ns.rollOut(deployment('web', PROBED));
    const picked = tally(await ns.plugin(['deploy,pods', '-l', 'app=web', '-v']));
    expect([picked['list pods app=web'], picked['cached list pods app=web']]).toEqual([1, undefined]);
    expect(Object.keys(tally(await ns.plugin(['why', 'deploy/web', '-v'])))).toEqual(
      expect.arrayContaining(['list pods app=web', 'list replicasets app=web']),
    );
  });

  test('many Deployments and Services share one list and one watch of each kind', async ({ ns, expect }) => {
    const input = [...several(30, (name) => deployment(name, { replicas: 0 })), ...several(30, service)];
    await ns.rollOut(input);
    const ours = `app in (${several(30, String).sort()})`;
    const result = await ns.plugin(['-f', '-', '-v'], { input });
    expect([result.code, tally(result)]).toEqual([
      0,
      {
        'list deployments': 1,
        'list services': 1,
        [`cached list replicasets ${ours}`]: 1,
        [`cached list pods ${ours}`]: 1,
      },
    ]);
    expect(requestsIn(result.stderr).length).toBeLessThanOrEqual(9);
  });

  test('nine workloads read no pod but their own', async ({ ns, expect }) => {
    const input = several(9, (name) => deployment(name, { replicas: 0 }));
    await ns.rollOut(input);
    const result = await ns.plugin(['-f', '-', '-v'], { input });
    expect([result.code, Object.keys(tally(result)).filter((request) => !/app/.test(request))]).toEqual([0, []]);
  });

  test('a wait learns of progress from its watches, and lists nothing twice', async ({ ns, expect }) => {
    await ns.apply(deployment('web', HELD));
    const run = ns.start(['deploy/web', '-v']);
    await run.untilOutput(IS_HELD);
    await release(ns);
    const result = await run.result;
    expect([result.code, tally(result)['list deployments metadata.name=web']]).toEqual([0, 1]);
  });

  test('a changed set costs a few lists, a dry run each, and a write each; an unchanged one no write', async ({
    ns,
    expect,
  }) => {
    const release = (version) => ({ input: several(25, (name) => configMap(name, { version })) });
    await ns.plugin(['apply', '-f', '-', '--wait=false'], release('1'));
    const checks = { 'list configmaps': 1, 'dry-run configmaps': 25 };
    const readers = { 'list deployments': 1, 'list statefulsets': 1, 'list daemonsets': 1 };
    expect(tally(await ns.plugin(['diff', '-f', '-', '-v'], release('2')))).toEqual({ ...checks, ...readers });
    expect(tally(await ns.plugin(['apply', '-f', '-', '-v', '--wait=false'], release('2')))).toEqual({
      ...checks,
      ...readers,
      // The second looks for another run's overwrites.
      'list configmaps': 2,
      'write configmaps': 25,
    });
    expect(tally(await ns.plugin(['apply', '-f', '-', '-v'], release('2')))).toEqual({
      ...checks,
      'list configmaps': 3,
    });
  });
});

test.concurrent('many namespaces are listed as one, or each by itself where that is refused', async ({
  ns,
  expect,
}) => {
  const names = Array.from({ length: 33 }, (_, index) => `${ns.name}-${index}`);
  const input = names.map((namespace) => deployment('web', { replicas: 0, metadata: { namespace } }));
  await ns.apply([...names.map((name) => manifest('v1', 'Namespace', name)), ...input]);
  const { kubeconfig, inject, requests } = await ns.faultProxy();
  expect((await ns.plugin(['-f', '-'], { input, kubeconfig })).code).toBe(0);
  expect(requests.filter(({ path }) => /namespaces\/.*\/deployments/.test(path))).toEqual([]);
  inject(({ path }) => !path.includes('/namespaces/') && { type: 'status', code: 403 });
  expect(await ns.plugin(['-f', '-'], { input, kubeconfig })).toMatchObject({ code: 0, stderr: '' });
});

describe.concurrent('pace', () => {
  const input = several(40, (name) => configMap(name));

  test.for([
    ['diff -f -', 1],
    ['apply -f - --wait=false', 0],
    ['migrate -f - --to=client', 0],
    ['cm app-0 app-1 app-2 app-3 app-4 app-5 app-6 app-7', 0],
  ])('%s has no more under way than --concurrency', async ([line, code], { ns, expect }) => {
    if (!/^(diff|apply)/.test(line)) await ns.plugin(['apply', '-f', '-', '--wait=false'], { input });
    const { kubeconfig, inject, mostUnderWay } = await ns.faultProxy();
    // Where the first answer is slow, this asks whether a server is there at all, and must not wait its turn.
    inject(({ path }) => path === '/version' && { type: 'empty' });
    const result = await ns.plugin([...line.split(' '), '--concurrency=3'], { kubeconfig, input });
    expect(result.code).toBe(code);
    expect([2, 3]).toContain(mostUnderWay());
  });
});
