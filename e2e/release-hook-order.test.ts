// Hooks as the authors of charts and of Argo CD applications expect them.
import { describe, vi } from 'vitest';
import { annotated, exits, idle } from './support/applying.js';
import { configMap, container, IMAGE, job, manifest, NEXT_IMAGE, pod, script, secret } from './support/manifests.js';
import {
  BAD_IMAGE,
  command,
  deploy,
  deployed,
  heldWeb,
  hook,
  imageOf,
  maps,
  namesOf,
  preview,
  startDeploy,
  uidOf,
  uninstall,
  web,
  withMetadata,
} from './support/releasing.js';
import { test } from './support/test.js';
import { defineWidgets } from './support/widgets.js';

vi.setConfig({ maxConcurrency: 6 });

const POLICY = 'helm.sh/hook-delete-policy';
const hooked = (object, events, more = {}) => annotated(object, { 'helm.sh/hook': events, ...more });
const account = manifest('v1', 'ServiceAccount', 'hooks');
/** It prints the key's value. */
const reader = (name, key, text = 'true') =>
  job(name, {
    backoffLimit: 0,
    container: {
      ...script(`echo "read $(VALUE)"; ${text}`),
      env: [{ name: 'VALUE', valueFrom: { configMapKeyRef: { name: 'settings', key } } }],
    },
  });

describe.concurrent('pods that wait for a later hook', () => {
  /** The test plays the hook's work, and makes the Secret once the Job is there. */
  async function withSetUp(ns, set, flags) {
    const { result } = startDeploy(ns, set, flags);
    await ns.until('job/setup');
    await ns.apply(secret('go'));
    return result;
  }
  const setup = hook('setup', 'post-install,post-upgrade', 'sleep 2');

  test('get it in an install', async ({ ns, expect }) => {
    const { code, stderr } = await withSetUp(ns, [heldWeb(IMAGE), setup], ['--grace=20s']);
    expect(code, stderr).toBe(0);
    expect(stderr).toContain('may be waiting for the post-install hook job/setup');
  });

  test('fail an upgrade early, with a flag that works', async ({ ns, expect }) => {
    await deployed(ns, [web(IMAGE)]);
    const set = [heldWeb(NEXT_IMAGE), setup];
    const { output } = await exits(1, deploy(ns, set));
    expect(output).toMatch(/post-upgrade hook job\/setup runs only once this is ready.*--early-post-hooks/s);
    expect(await namesOf(ns, 'job')).toEqual([]);
    expect((await withSetUp(ns, set, ['--early-post-hooks'])).code).toBe(0);
  });

  test('still fail if the hook does not help', async ({ ns, expect }) => {
    const { report } = await exits(1, deploy(ns, [heldWeb(IMAGE), setup], '-o=json'));
    expect(report.objects.map(({ state, causes }) => [state, causes[0]?.reason])).toEqual([
      ['failed', 'MissingSecret'],
      ['ready', undefined],
    ]);
  });

  test('get a Secret that is such a hook at once, and its new values too', async ({ ns, expect }) => {
    const set = (value) => [heldWeb(IMAGE), hooked(secret('go', { value }), 'post-install,post-upgrade')];
    await exits(0, deploy(ns, set('one'), '--preflight=strict'));
    const { stdout } = await exits(0, deploy(ns, set('two')));
    expect(stdout).toMatch(/secret\/go updated.*deployment\/web updated/s);
  });
});

describe.concurrent('a hook', () => {
  test('gets a new key, while the other values stay until it has succeeded', async ({ ns, expect }) => {
    await deployed(ns, [configMap('settings', { a: 'old', dropped: 'old' })]);
    const set = (text) => [
      configMap('settings', { a: 'new', b: 'added' }),
      hooked(reader('migrate', 'b', text), 'pre-upgrade'),
    ];
    expect((await exits(1, deploy(ns, set('exit 1')))).output).toContain('read added');
    expect((await ns.get('configmap/settings')).data).toEqual({ a: 'old', dropped: 'old', b: 'added' });
    await exits(0, command(ns, 'rollback', 'shop'));
    expect((await ns.get('configmap/settings')).data).toEqual({ a: 'old', dropped: 'old' });
    await deployed(ns, set('true'));
    expect((await ns.get('configmap/settings')).data).toEqual({ a: 'new', b: 'added' });
  });

  test('is refused if only a hook of another event has its key', async ({ ns, expect }) => {
    const settings = (data) => hooked(configMap('settings', data), 'pre-install');
    await deployed(ns, [configMap('a'), settings({ a: '1' })]);
    const set = [configMap('a'), settings({ a: '1', b: '2' }), hooked(reader('migrate', 'b'), 'pre-upgrade')];
    expect((await exits(2, deploy(ns, set))).output).toMatch(/job\/migrate: .*"settings" has no key "b"/);
    expect(await namesOf(ns, 'job')).toEqual([]);
  });

  test('runs again in a second try of an install if its script has changed', async ({ ns, expect }) => {
    const events = 'pre-install,pre-upgrade';
    const set = (version, last) => [
      configMap('a'),
      hooked(configMap('settings', { version }), events, { 'helm.sh/hook-weight': '-1' }),
      hooked(reader('migrate', 'version'), events),
      hook('last', 'post-install', last),
    ];
    await exits(1, deploy(ns, set('one', 'exit 1')));
    expect((await exits(1, deploy(ns, set('one', 'exit 1')))).output).toContain('job/migrate is left alone');
    expect((await exits(0, deploy(ns, set('two', 'true'), '--logs'))).stdout).toContain('read two');
  });

  test('takes no key from the member of its name', async ({ ns, expect }) => {
    await deployed(ns, [configMap('settings', { needed: 'old' })]);
    const early = hooked(configMap('settings', { mode: 'migrating' }), 'pre-upgrade');
    await exits(
      1,
      deploy(ns, [
        configMap('settings', { needed: 'new', added: '1' }),
        early,
        hook('migrate', 'pre-upgrade', 'exit 1'),
      ]),
    );
    expect((await ns.get('configmap/settings')).data).toEqual({ needed: 'old', added: '1', mode: 'migrating' });
  });

  test('that is no Job shows its content in a diff, and is a difference only if that changes', async ({
    ns,
    expect,
  }) => {
    const set = (value) => [
      configMap('a'),
      hooked(configMap('script', { value }), 'pre-install,pre-upgrade', { [POLICY]: 'before-hook-creation' }),
      hooked(secret('token', { token: `Zq7f3a91c2-${value}` }), 'pre-install,pre-upgrade'),
      hooked(account, 'pre-install,pre-upgrade', { [POLICY]: 'hook-succeeded' }),
    ];
    await deployed(ns, set('one'));
    expect((await exits(0, preview(ns, set('one')))).stdout).not.toContain('value');
    const { stdout } = await exits(1, preview(ns, set('two')));
    expect(stdout).toMatch(
      /script \(pre-upgrade hook\).*- {2}value: one\n\+ {2}value: two.*\+ {2}token: \(hidden, new\)/s,
    );
    const { report } = await exits(1, preview(ns, set('two'), '-o=json'));
    expect(report.hooks[0].fields).toEqual([{ path: 'data.value', before: 'one', after: 'two' }]);
  });

  test("of Helm's that is no Job holds nothing back, and is judged at each try", async ({ ns, expect }) => {
    const widgets = await defineWidgets(ns);
    const set = [hooked(widgets.manifest('early'), 'pre-install'), configMap('store')];
    const { result } = startDeploy(ns, set);
    await ns.until('configmap/store');
    await widgets.report('early', { conditions: [{ type: 'Stalled', status: 'True' }] });
    expect((await result).code).toBe(1);
    const uid = await uidOf(ns, widgets.ref('early'));
    await exits(1, deploy(ns, set));
    await widgets.report('early', { conditions: [{ type: 'Ready', status: 'True' }] });
    await deployed(ns, set);
    expect(await uidOf(ns, widgets.ref('early'))).toBe(uid);
  });

  test("of Argo CD's lasts for the whole sync", async ({ ns, expect }) => {
    const argo = (object, name, more = {}) => annotated(object, { 'argocd.argoproj.io/hook': name, ...more });
    const smoke = job('smoke', { pod: { serviceAccountName: 'hooks' } });
    const early = argo(account, 'PreSync', { 'argocd.argoproj.io/hook-delete-policy': 'HookSucceeded' });
    await deployed(ns, [configMap('a'), early, argo(smoke, 'PostSync')]);
    expect(await namesOf(ns, 'serviceaccount')).toEqual(['default']);
  });

  test('may share its name with another hook', async ({ ns, expect }) => {
    const set = [
      configMap('a'),
      hook('task', 'pre-install', 'echo first'),
      hook('task', 'post-install', 'echo second', { [POLICY]: 'before-hook-creation,hook-succeeded' }),
    ];
    expect((await exits(0, deploy(ns, set, '--logs'))).stdout).toMatch(/first.*second/s);
    expect(await namesOf(ns, 'job')).toEqual([]);
    const twice = [configMap('a'), hook('task', 'pre-upgrade'), hook('task', 'pre-upgrade')];
    expect((await exits(2, deploy(ns, twice))).output).toContain('job/task in namespace');
  });

  test('may share its name with a member, which is never deleted for it', async ({ ns, expect }) => {
    const events = 'pre-install,pre-upgrade,pre-delete';
    const set = [
      configMap('settings', { mode: 'serving' }),
      hooked(configMap('settings', { mode: 'migrating' }), events, {
        [POLICY]: 'before-hook-creation,hook-succeeded',
        'helm.sh/hook-weight': '-1',
      }),
      hooked(reader('migrate', 'mode'), events),
    ];
    const { stdout } = await exits(0, deploy(ns, set, '--logs'));
    expect(stdout).toContain('read migrating');
    const { uid } = (await ns.get('configmap/settings')).metadata;
    await deployed(ns, set);
    expect(await ns.get('configmap/settings')).toMatchObject({ metadata: { uid }, data: { mode: 'serving' } });
    await exits(0, uninstall(ns));
    expect(await namesOf(ns, 'configmap')).toEqual([]);
  });

  test('may have a generated name, which another has too', async ({ ns, expect }) => {
    const generated = (events) => withMetadata(hook('', events), { name: undefined, generateName: 'task-' });
    await deployed(ns, [configMap('a'), generated('pre-install'), generated('post-install')]);
    expect(await namesOf(ns, 'job')).toEqual(['task-hook', 'task-hook-2']);
  });
});

test.concurrent("a Job with Argo CD's Force and Replace runs each time", async ({ ns, expect }) => {
  const set = [annotated(job('migrate'), { 'argocd.argoproj.io/sync-options': 'Force=true, Replace=true' })];
  await deployed(ns, set);
  const uid = await uidOf(ns, 'job/migrate');
  await deployed(ns, set);
  expect(await uidOf(ns, 'job/migrate')).not.toBe(uid);
});

describe.concurrent('--tests', () => {
  const check = (text, image = IMAGE) =>
    hooked(pod('check', { image, container: script(text), pod: { restartPolicy: 'Never' } }), 'test', {
      [POLICY]: 'hook-failed',
    });
  const set = (image, test) => [idle('web', { image }), configMap(image === IMAGE ? 'old' : 'new'), test];

  test('fails the release before it prunes, and the rollback follows', async ({ ns, expect }) => {
    expect((await exits(0, deploy(ns, set(IMAGE, check('true')), '--tests'))).stdout).toContain('1 test passed');
    const uid = await uidOf(ns, 'configmap/old');
    const failing = set(NEXT_IMAGE, check('echo checkout gave 500; exit 1'));
    const { stdout } = await exits(1, deploy(ns, failing, '--tests', '--rollback-on-failure'));
    expect(stdout).toMatch(/checkout gave 500.*the test pod\/check failed.*rolled back to revision 1/s);
    expect([await imageOf(ns), await uidOf(ns, 'configmap/old')]).toEqual([IMAGE, uid]);
  });

  test('tells a test that could not run from one that failed', async ({ ns, expect }) => {
    const resultOf = async (test) =>
      (await exits(1, deploy(ns, set(IMAGE, test), '--tests', '-o=json'))).report.objects.at(-1).test;
    expect(await resultOf(hook('check', 'test', 'exit 1'))).toBe('failed');
    const containers = [container('idle', script('sleep 999')), container('asserting', script('exit 1'))];
    expect(await resultOf(hooked(pod('pair', { pod: { containers, restartPolicy: 'Never' } }), 'test'))).toBe('failed');
    expect(await resultOf(check('true', BAD_IMAGE))).toBe('couldNotRun');
    expect((await command(ns, 'history', 'shop')).stdout).toContain('the test pod/check could not run');
  });

  test.for([
    ['there are none', [hooked(configMap('script'), 'test')], [], 'there are no tests'],
    ['one would never end', [hooked(pod('check'), 'test')], [], 'would never end'],
    ['nothing is waited for', [check('true')], ['--wait=false'], 'cannot go with --wait=false'],
  ])('is refused if %s', async ([, tests, flags, message], { ns, expect }) => {
    expect((await exits(2, deploy(ns, [...maps('a'), ...tests], '--tests', ...flags))).output).toContain(message);
    expect(await namesOf(ns, 'configmap')).toEqual([]);
  });
});
