import { isDeepStrictEqual } from 'node:util';
import { describe } from 'vitest';
import { apply, diff, exits } from './support/applying.js';
import { configMap, deployment, job, manifest, NEXT_IMAGE, pod, script } from './support/manifests.js';
import type { Namespace } from './support/namespace.js';
import { asking, foreseen, quota, underQuota, untilRefused } from './support/preflight.js';
import { test } from './support/test.js';

const web = (options = {}) => deployment('web', options);
const LARGE = { pod: { resources: { limits: { cpu: '1' } } } };
const RECREATE = { strategy: { type: 'Recreate' } };
const FOUND = ['web QuotaExceeded'];

/** Resolves once the pods that are there have filled the quota. */
async function filled(ns: Namespace, hard: Record<string, string>): Promise<void> {
  // The controller counts a new quota's pods in its cache, and does not count again when a pod arrives there late.
  await ns.until(async () => {
    await underQuota(ns, hard);
    const isFull = isDeepStrictEqual((await ns.get('resourcequota/team')).status.used, hard);
    if (!isFull) await ns.delete('resourcequota/team');
    return isFull;
  });
  await untilRefused(ns, {}, /exceeded quota/);
}

async function completed(ns: Namespace, options = {}): Promise<void> {
  await ns.apply(job('task', options));
  await ns.until('job/task', ({ status }) => status?.succeeded);
}

describe.concurrent('a quota is foreseen to refuse', () => {
  test("a pod-level limit, in the server's words or by its figure", async ({ ns, expect, skip }) => {
    await underQuota(ns, { 'requests.cpu': '500m' });
    await ns.apply(web({ ...LARGE, replicas: 0 }), 'rollout-await');
    skip(!(await ns.get('deployment/web')).spec.template.spec.resources, 'the server has no pod-level resources');
    await untilRefused(ns, LARGE, /exceeded quota/);
    const { output } = await exits(2, diff(ns, [deployment('new', LARGE)], '--preflight=strict'));
    expect(output).toContain('exceeded quota: team, requested: requests.cpu=1');
    expect(await foreseen(ns, [web({ ...LARGE, replicas: 1 })])).toEqual(FOUND);
    expect(await foreseen(ns, [web({ ...LARGE, replicas: 1 }), quota({ 'requests.cpu': '900m' })])).toEqual(FOUND);
    expect(await foreseen(ns, [web({ ...LARGE, replicas: 1 }), quota({ 'requests.cpu': '1' })])).toEqual([]);
  });

  test('a pod beside a completed Job, under count/pods', async ({ ns, expect }) => {
    await completed(ns);
    expect(await foreseen(ns, [web(), quota({ 'count/pods': '1' })])).toEqual(FOUND);
    expect(await foreseen(ns, [web(), quota({ pods: '1' })])).toEqual([]);
    await filled(ns, { 'count/pods': '1' });
    expect(await foreseen(ns, [web()])).toEqual(FOUND);
  });

  test('a pod beside a bare pod that is never restarted', async ({ ns, expect }) => {
    await ns.apply(pod('shell', { pod: { restartPolicy: 'Never' } }));
    expect(await foreseen(ns, [web(), quota({ pods: '1' })])).toEqual(FOUND);
    await filled(ns, { pods: '1' });
    expect(await foreseen(ns, [web()])).toEqual(FOUND);
  });

  test('a pod without a request, whatever room is freed', async ({ ns, expect }) => {
    await exits(0, apply(ns, [web()]));
    await underQuota(ns, { 'requests.cpu': '1' });
    await untilRefused(ns, {}, /must specify/);
    expect(await foreseen(ns, [web({ image: NEXT_IMAGE })])).toEqual(FOUND);
    expect(await foreseen(ns, [web({ container: asking('10m') })])).toEqual([]);
  });
});

describe.concurrent('a full quota raises no alarm', () => {
  test('beside a Job that will end', async ({ ns, expect }) => {
    await ns.apply(job('task', { container: script('sleep 600') }));
    await ns.until(async () => (await ns.list('pod')).length);
    await filled(ns, { pods: '1' });
    expect(await foreseen(ns, [web()])).toEqual([]);
  });

  test('beside a completed Job that is about to be deleted', async ({ ns, expect }) => {
    await completed(ns, { ttlSecondsAfterFinished: 300 });
    await filled(ns, { 'count/pods': '1' });
    expect(await foreseen(ns, [web()])).toEqual([]);
  });

  test('for a hook whose earlier run is deleted first', async ({ ns }) => {
    const set = [
      configMap('settings'),
      job('task', { metadata: { annotations: { 'helm.sh/hook': 'pre-install,pre-upgrade' } } }),
    ];
    await exits(0, apply(ns, set, '--release=shop'));
    await filled(ns, { 'count/pods': '1' });
    await exits(0, apply(ns, set, '--release=shop', '--dry-run=server', '--preflight=strict'));
  });

  test('for a pod whose new class puts it outside the scope', async ({ ns, expect }) => {
    const scopeSelector = { matchExpressions: [{ scopeName: 'PriorityClass', operator: 'DoesNotExist' }] };
    await ns.apply(manifest('v1', 'ResourceQuota', 'team', { spec: { hard: { pods: '0' }, scopeSelector } }));
    await untilRefused(ns, {}, /exceeded quota/);
    const urgent = manifest('scheduling.k8s.io/v1', 'PriorityClass', ns.name, { value: 1 });
    expect(await foreseen(ns, [urgent, web({ pod: { priorityClassName: ns.name } })])).toEqual([]);
  });

  test('where the set stops pods first', async ({ ns, expect }) => {
    await exits(0, apply(ns, [web({ ...RECREATE, replicas: 2 })]));
    await filled(ns, { pods: '2' });
    expect(await foreseen(ns, [web({ ...RECREATE, replicas: 2, image: NEXT_IMAGE })])).toEqual([]);
    expect(await foreseen(ns, [web({ ...RECREATE, replicas: 1 }), deployment('api')])).toEqual([]);
  });
});
