import { readFileSync } from 'node:fs';
import { loadYaml } from '@kubernetes/client-node';
import { describe, vi } from 'vitest';
import { configMap, deployment, job, MISSING_IMAGE, script } from './support/manifests.js';
import { findingsIn, fromSecret, underQuota } from './support/preflight.js';
import { test } from './support/test.js';
import { HELD, IS_HELD, PROBED, release, startWait, verdictOf } from './support/waiting.js';

vi.setConfig({ maxConcurrency: 12 });

const page = readFileSync(new URL('../docs/permissions.md', import.meta.url), 'utf8');
const roles = [...page.matchAll(/```yaml\n(.*?)```/gs)].map(([, text]) => loadYaml(text));
const rulesOf = (name) => roles.find(({ metadata }) => metadata.name === name).rules;
const without = (rules, field, unwanted) =>
  rules
    .map((rule) => ({ ...rule, [field]: rule[field].filter((each) => each !== unwanted) }))
    .filter((rule) => rule[field].length > 0);
const under = async (ns, rules) => ({ kubeconfig: await ns.kubeconfigFor(rules) });

const CRASHING = { container: script('echo last words; exit 3') };
const warningsIn = (text) => text.split('\n').filter((line) => line.startsWith('warning:'));
/** From the log of `-v`. */
const requestsIn = (text) =>
  [...text.matchAll(/^[A-Z]+ (http\S+) (\S+)/gm)].map(([, url, status]) => ({ url: new URL(url), status }));
/** Whether the namespace is terminating is asked on the off chance. */
const refusedIn = (text) =>
  requestsIn(text).flatMap(({ url, status }) =>
    status === '403' && !/namespaces\/[^/]+$/.test(url.pathname) ? url.href : [],
  );
const strayIn = (text, ns) =>
  requestsIn(text).flatMap(({ url: { pathname } }) =>
    `${pathname}/`.includes(`/namespaces/${ns.name}/`) || /\/(apis?|version)$/.test(pathname) ? [] : pathname,
  );

describe.concurrent('under its documented Role', () => {
  test('a wait by get alone sees the rollout end', async ({ ns, expect }) => {
    await ns.apply(deployment('web', HELD));
    const run = startWait(ns, 'deploy/web -v', await under(ns, rulesOf('verdict-only')));
    await run.untilOutput('0 of 1');
    await release(ns);
    expect(verdictOf(await run.result)).toBe('0 Ready');
    expect(warningsIn(run.output()).filter((line) => line.includes('list and watch pods'))).toHaveLength(1);
    expect(strayIn(run.output(), ns)).toEqual([]);
  });

  test.for([
    ['wait', ['deploy/web']],
    ['watch', ['watch']],
  ])('%s shows a crash with its log, and is refused nothing', async ([role, args], { ns, expect }) => {
    await ns.apply(deployment('web', CRASHING));
    const run = ns.start([...args, '-v', '-o', 'jsonl'], await under(ns, rulesOf(role)));
    const output = await run.untilOutput('last words');
    expect([warningsIn(output), refusedIn(output), strayIn(output, ns)]).toEqual([[], [], []]);
  });

  test('why makes do without Services, and says so once', async ({ ns, expect }) => {
    await ns.rollOut(deployment('web', PROBED));
    const rules = without(without(rulesOf('watch'), 'resources', 'services'), 'resources', 'ingresses');
    const { code, stderr } = await ns.plugin(['why'], await under(ns, rules));
    expect([code, warningsIn(stderr)]).toEqual([
      0,
      [expect.stringContaining('permission to read Ingresses, Services')],
    ]);
  });

  test('why shows a crash with its log', async ({ ns, expect }) => {
    await ns.apply(deployment('web', CRASHING));
    const options = await under(ns, rulesOf('why'));
    const { stderr } = await ns.until(async () => {
      await ns.until('pod', (pod) => pod.status?.containerStatuses?.[0].restartCount);
      const result = await ns.plugin(['why', 'deploy/web', '-v'], options);
      return (result.code === 2 || result.stdout.includes('last words')) && result;
    });
    expect([warningsIn(stderr), strayIn(stderr, ns), stderr.match(/^error.*/m)]).toEqual([[], [], null]);
  });

  test.for([
    ['diff', ['-f', '-'], 1],
    ['apply', ['-f', '-'], 0],
    ['migrate', ['deploy/web'], 0],
  ])('%s works, and not with a verb less', async ([command, args, expected], { ns, expect }) => {
    await ns.kubectlApply(deployment('web', { replicas: 0 }));
    const input = [deployment('web', { ...PROBED, replicas: 1 }), deployment('new', { replicas: 0 })];
    const run = async (rules) => ns.plugin([command, ...args, '-v'], { ...(await under(ns, rules)), input });
    const rules = rulesOf(command);
    for (const verb of rules[0].verbs) {
      const { code, stdout, stderr } = await run(without(rules, 'verbs', verb));
      expect([verb, code, stdout + stderr]).toEqual([verb, 2, expect.stringMatching(/forbidden/i)]);
    }
    const { code, stderr } = await run(rules);
    const beyondPreflight = strayIn(stderr, ns).filter((path) => path !== '/api/v1/nodes');
    expect([code, beyondPreflight], stderr).toEqual([expected, []]);
  });

  test('preflight leaves only the nodes unchecked', async ({ ns, expect }) => {
    await underQuota(ns, { pods: '1' });
    const input = [deployment('web', { replicas: 2, container: fromSecret('db', 'password') })];
    const options = await under(ns, [...rulesOf('diff'), ...rulesOf('preflight')]);
    const result = await ns.plugin(['diff', '-f', '-', '-o=json'], { ...options, input });
    expect(findingsIn(result)).toEqual(['web MissingSecret', 'web QuotaExceeded']);
    expect(result.report.warnings).toEqual(['preflight left unchecked: Nodes (no permission)']);
  });
});

describe.concurrent('with less', () => {
  test('many targets are polled by name, and each refusal is met once', async ({ ns, expect }) => {
    const names = Array.from({ length: 25 }, (_, index) => `settings-${index}`);
    const input = names.map((name) => configMap(name));
    await ns.apply(input.slice(1));
    const options = await under(ns, [
      { apiGroups: [''], resources: ['configmaps'], resourceNames: names, verbs: ['get'] },
    ]);
    const run = startWait(ns, '-f - --for=create -v', { ...options, input });
    await run.untilOutput(/(settings-0 404.*){2}/s);
    await ns.apply(input[0]);
    const { code, report, stderr } = await run.result;
    expect([code, report.objects.length, strayIn(stderr, ns)]).toEqual([0, 25, []]);
    expect(refusedIn(stderr)).toEqual([...new Set(refusedIn(stderr))]);
  });

  test('without watch it lists, and still names the cause', async ({ ns, expect }) => {
    await ns.apply(deployment('web', HELD));
    const run = startWait(ns, 'deploy/web --grace=1s -v', await under(ns, without(rulesOf('wait'), 'verbs', 'watch')));
    await run.untilOutput(IS_HELD);
    await ns.apply(deployment('web', { image: MISSING_IMAGE }));
    const result = await run.result;
    expect([verdictOf(result), warningsIn(result.stderr)]).toEqual(['1 ImageNotFound', []]);
    expect(refusedIn(result.stderr).filter((url) => url.includes('/deployments?'))).toHaveLength(1);
  });

  test.for(['pods', 'events', 'pods/log'])(
    'without %s the verdict stands, with one warning',
    async (resource, { ns, expect }) => {
      await ns.apply(['one', 'two'].map((name) => job(name, { ...CRASHING, backoffLimit: 0 })));
      const rules = [...rulesOf('wait'), { apiGroups: ['batch'], resources: ['jobs'], verbs: ['list', 'watch'] }];
      const options = await under(ns, without(rules, 'resources', resource));
      const { code, report, stderr } = await startWait(ns, 'job one two --keep-going', options).result;
      expect([code, ...report.objects.map(({ state }) => state)]).toEqual([1, 'failed', 'failed']);
      expect(warningsIn(stderr)).toEqual([expect.stringMatching(`permission to .* ${resource} would`)]);
    },
  );

  test('a selector needs list, and says so', async ({ ns, expect }) => {
    const { code, stderr } = await ns.plugin(['deploy', '-l', 'app'], await under(ns, rulesOf('verdict-only')));
    expect([code, stderr]).toEqual([2, expect.stringContaining('cannot list resource "deployments"')]);
  });
});
