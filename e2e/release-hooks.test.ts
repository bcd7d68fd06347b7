import { describe, vi } from 'vitest';
import { annotated, apply, diff, exits, idle } from './support/applying.js';
import { configMap, IMAGE, job, manifest, NEXT_IMAGE, pod, script, secret } from './support/manifests.js';
import {
  deploy,
  deployed,
  hook,
  imageOf,
  maps,
  namesOf,
  preview,
  startDeploy,
  uidOf,
  uninstall,
  web,
} from './support/releasing.js';
import { test } from './support/test.js';

vi.setConfig({ maxConcurrency: 6 });

const POLICY = 'helm.sh/hook-delete-policy';
const argo = (object, hook) => annotated(object, { 'argocd.argoproj.io/hook': hook });
const wave = (object, number) => annotated(object, { 'argocd.argoproj.io/sync-wave': `${number}` });

/** From `-o jsonl`: each write and deletion, and each Job or pod that has ended well. */
function storyOf({ stdout }): string[] {
  const events = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  return events.flatMap(({ kind, object }) => {
    if (kind === 'Status')
      return /^(Job|Pod)$/.test(object.kind) && object.state === 'ready' ? `ran ${object.name}` : [];
    return kind === 'Applied' ? `wrote ${object.name}` : kind === 'Deleted' ? `deleted ${object.name}` : [];
  });
}

describe.concurrent('in a release', () => {
  test('a pre-upgrade Job ends before the workloads are written, each time, and its failure stops them', async ({
    ns,
    expect,
  }) => {
    const set = (image, text?) => [
      idle('web', { image }),
      hook('seed', 'pre-install'),
      hook('migrate', 'pre-upgrade', text),
    ];
    const story = async (image) => storyOf(await exits(0, deploy(ns, set(image), '-o=jsonl')));
    expect(await story(IMAGE)).toEqual(['wrote seed', 'ran seed', 'wrote web']);
    for (const image of [NEXT_IMAGE, IMAGE])
      expect(await story(image)).toEqual(['wrote migrate', 'ran migrate', 'wrote web']);
    const { stdout } = await exits(0, preview(ns, set(IMAGE)));
    expect(stdout).toMatch(/^.*\n# job\/migrate: will run \(pre-upgrade\)\n1 object: 1 unchanged; 1 hook to run\n$/);

    const { output } = await exits(1, deploy(ns, set(NEXT_IMAGE, 'echo column exists; exit 1')));
    expect(output).toMatch(/deployment\/web: not written, since job\/migrate is not ready.*column exists/s);
    expect(await imageOf(ns)).toBe(IMAGE);
  });

  test('an install that has failed is tried again as an install', async ({ ns, expect }) => {
    await exits(1, deploy(ns, [idle('web'), hook('seed', 'post-install', 'exit 1')]));
    const result = await exits(0, deploy(ns, [idle('web'), hook('seed', 'post-install')], '-o=jsonl'));
    expect(storyOf(result)).toEqual(['wrote web', 'wrote seed', 'ran seed']);
  });

  test('hooks go by weight, a Pod must finish, and one of two events is cleaned up after each', async ({
    ns,
    expect,
  }) => {
    const both = { 'helm.sh/hook': 'pre-install,post-install', [POLICY]: 'before-hook-creation,hook-succeeded' };
    const slow = pod('a-pod', { container: script('sleep 2'), pod: { restartPolicy: 'Never' } });
    const set = [
      configMap('member'),
      annotated(slow, { 'helm.sh/hook': 'pre-install' }),
      annotated(manifest('v1', 'ServiceAccount', 'z-account'), { ...both, 'helm.sh/hook-weight': '-1' }),
      hook('patch', 'post-install'),
    ];
    expect(storyOf(await exits(0, deploy(ns, set, '-o=jsonl'))).join(', ')).toBe(
      'wrote z-account, wrote a-pod, ran a-pod, deleted z-account, wrote member, wrote z-account, wrote patch, ran patch, deleted z-account',
    );
    expect((await ns.get('pod/a-pod')).status.phase).toBe('Succeeded');
  });

  test('a failure is followed by the delete policies and by SyncFail, with the log in hand', async ({ ns, expect }) => {
    const set = [
      configMap('member'),
      hook('a', 'pre-install', 'true', { [POLICY]: 'hook-succeeded' }),
      hook('b', 'pre-install', 'echo no such table; exit 1', { [POLICY]: 'hook-failed' }),
      argo(job('alarm'), 'SyncFail'),
    ];
    const { output } = await exits(1, deploy(ns, set));
    expect([output.includes('no such table'), output.includes('kubectl logs')]).toEqual([true, false]);
    expect([await namesOf(ns, 'job'), await namesOf(ns, 'configmap')]).toEqual([['alarm'], []]);
  });

  test('an object that becomes a hook is not pruned', async ({ ns, expect }) => {
    await deployed(ns, maps('a', 'now', 'never'));
    const uids = () => Promise.all(['now', 'never'].map((name) => uidOf(ns, `configmap/${name}`)));
    const were = await uids();
    const hooks = [
      annotated(configMap('now'), { 'helm.sh/hook': 'pre-upgrade' }),
      annotated(configMap('never'), { 'helm.sh/hook': 'pre-install' }),
    ];
    await deployed(ns, [configMap('a'), ...hooks], [configMap('a'), ...hooks], maps('a'));
    await exits(0, uninstall(ns));
    expect(await uids()).toEqual(were);
  });

  test("a hook does not take the place of someone else's object, unless it adopts it", async ({ ns, expect }) => {
    await ns.apply([job('migrate', { container: script('true'), backoffLimit: 0 }), ...maps('theirs')]);
    const uid = await uidOf(ns, 'job/migrate');
    const passing = annotated(maps('theirs')[0], { 'helm.sh/hook': 'pre-install', [POLICY]: 'hook-succeeded' });
    const { report } = await exits(2, deploy(ns, [configMap('a'), hook('migrate', 'pre-install'), passing], '-o=json'));
    expect(report.problems.map(({ reason }) => reason)).toEqual(['OwnedByAnother', 'OwnedByAnother']);
    await exits(0, deploy(ns, [configMap('a'), hook('migrate', 'pre-install')], '--adopt'));
    expect(await uidOf(ns, 'job/migrate')).not.toBe(uid);
  });

  test("a hook's earlier run may end before it is replaced", async ({ ns, expect }) => {
    await ns.apply(hook('migrate', 'pre-install', 'sleep 900'));
    const { metadata } = await ns.until('job/migrate', ({ status }) => status.ready);
    const run = startDeploy(ns, [configMap('a'), hook('migrate', 'pre-install')], ['--grace=3m']);
    await run.untilOutput('job/migrate is still running from before');
    expect((await ns.get('job/migrate')).metadata).toMatchObject({ uid: metadata.uid, generation: 1 });
    await ns.patch('job/migrate', { spec: { suspend: true } });
    expect((await run.result).code).toBe(0);
  });

  test("a stored Secret's value stays out of a hook's log", async ({ ns, expect }) => {
    await deployed(ns, [
      secret('password', { p: 'hunter2-hunter2' }),
      hook('backup', 'pre-delete', 'echo using hunter2-hunter2; exit 1'),
    ]);
    const { output } = await exits(1, uninstall(ns, '-o=jsonl'));
    expect([output.includes('using (hidden)'), output.includes('hunter2')]).toEqual([true, false]);
  });

  test('an uninstall that is taken up again does not repeat its first hooks, and an apply meanwhile is an upgrade', async ({
    ns,
    expect,
  }) => {
    const set = [...maps('a', 'held'), hook('backup', 'pre-delete'), hook('seed', 'pre-install')];
    await deployed(ns, set);
    await ns.patch('configmap/held', { metadata: { finalizers: ['example.com/held'] } });
    const run = ns.start(['uninstall', 'shop']);
    await run.untilOutput('configmap/a deleted');
    run.signal('SIGINT');
    await run.result;
    await ns.patch('configmap/held', { metadata: { finalizers: null } });
    expect((await uninstall(ns, '--dry-run=server', '-o=json')).report.hooks).toBeUndefined();
    const { release, hooks } = (await preview(ns, set, '-o=json')).report;
    expect([release.action, hooks]).toEqual(['upgrade', undefined]);
  });

  test('waves wait for each other, and the delete hooks run around an uninstall only', async ({ ns, expect }) => {
    const set = [
      wave(configMap('late'), 1),
      job('middle'),
      wave(job('early'), -1),
      argo(job('skipped'), 'Skip'),
      argo(job('after'), 'PostDelete'),
      hook('before', 'pre-delete'),
    ];
    expect(storyOf(await exits(0, deploy(ns, set, '-o=jsonl'))).join(', ')).toBe(
      'wrote early, ran early, wrote middle, ran middle, wrote late',
    );
    expect(storyOf(await exits(0, uninstall(ns, '-o=jsonl'))).join(', ')).toBe(
      'wrote before, ran before, deleted late, deleted middle, deleted early, wrote after, ran after',
    );
  });

  test('a delete hook that fails keeps the release, until the hooks are turned off', async ({ ns, expect }) => {
    await deployed(ns, [configMap('a'), hook('backup', 'pre-delete', 'exit 1')]);
    expect((await exits(1, uninstall(ns))).output).toContain('pass --hooks=false');
    expect(await namesOf(ns, 'configmap')).toEqual(['a']);
    await exits(0, uninstall(ns, '--hooks=false'));
    expect(await namesOf(ns, 'configmap')).toEqual([]);
  });

  test("the run's own conditions still hold for objects that a hook waits for", async ({ ns, expect }) => {
    const set = [idle('web', { paused: true, replicas: 1 }), hook('notify', 'post-install')];
    await exits(0, deploy(ns, set, '--allow-suspended', `--expect-image=${IMAGE}`));
    expect(await namesOf(ns, 'job')).toEqual(['notify']);
  });

  test('a hook may go by generateName', async ({ ns, expect }) => {
    const { metadata, ...rest } = argo(job('unused'), 'PreSync');
    await deployed(ns, [
      configMap('a'),
      { ...rest, metadata: { generateName: 'migrate-', annotations: metadata.annotations } },
    ]);
    expect(await namesOf(ns, 'job')).toEqual(['migrate-hook']);
  });
});

describe.concurrent('without a release', () => {
  test('hooks of both kinds gate the writes, and run again once their spec has changed', async ({ ns, expect }) => {
    const reading = { ...script('true'), envFrom: [{ configMapRef: { name: 'settings' } }] };
    const migrate = annotated(job('migrate', { container: reading }), { 'helm.sh/hook': 'pre-upgrade' });
    const set = (text?) => [web(), configMap('settings'), migrate, hook('seed', 'pre-install', text)];
    const first = await exits(0, apply(ns, set(), '-o=jsonl'));
    expect(storyOf(first).join(', ')).toBe(
      'wrote settings, wrote migrate, ran migrate, wrote seed, ran seed, wrote web',
    );
    expect(first.stderr).toContain('the hooks of both run');
    await exits(0, diff(ns, set()));
    const uids = () => Promise.all([uidOf(ns, 'job/migrate'), uidOf(ns, 'job/seed')]);
    const were = await uids();
    expect((await exits(1, diff(ns, set('echo 2')))).stdout).toContain('job/seed: will run');
    await exits(0, apply(ns, set('echo 2')));
    expect((await uids()).map((uid, index) => uid === were[index])).toEqual([true, false]);
    expect(await ns.list('secret')).toEqual([]);
  });

  test('--wait=false only orders them', async ({ ns, expect }) => {
    const set = [wave(configMap('late'), 1), configMap('member'), hook('endless', 'pre-install', 'sleep 900')];
    expect(storyOf(await exits(0, apply(ns, set, '--wait=false', '-o=jsonl')))).toEqual([
      'wrote endless',
      'wrote member',
      'wrote late',
    ]);
  });
});
