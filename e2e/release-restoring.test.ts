import { describe, vi } from 'vitest';
import { annotated, apply, exits, idle, RECREATE } from './support/applying.js';
import { configMap, crd, deployment, IMAGE, NEXT_IMAGE, secret, statefulSet } from './support/manifests.js';
import {
  deploy,
  deployed,
  FAILING,
  hook,
  imageOf,
  maps,
  namesOf,
  rollback,
  stands,
  uidOf,
  withMetadata,
} from './support/releasing.js';
import { test } from './support/test.js';

vi.setConfig({ maxConcurrency: 6 });

const UNDO = '--rollback-on-failure';

describe.concurrent('a rollback puts back', () => {
  test.for([
    ['server-side apply', (ns, objects) => ns.apply(objects, 'pipeline')],
    ['client-side apply', (ns, objects) => ns.kubectlApply(objects)],
    [
      'create',
      (ns, items) => ns.kubectl('create', '-f', ns.file('found.json', [{ apiVersion: 'v1', kind: 'List', items }])),
    ],
  ])('a Secret that came from stringData by %s', async ([, write], { ns, expect }) => {
    await write(ns, [secret('db', { password: 'the only copy', user: 'old' }), idle('web')]);
    const { data } = await ns.get('secret/db');
    const set = [secret('db', { password: 'the only copy', user: 'new' }), idle('web'), FAILING];
    await exits(1, deploy(ns, set, UNDO, '--force-conflicts'));
    expect((await ns.get('secret/db')).data).toEqual(data);
  });

  test('what was there just before the write, and not at the check', async ({ ns, expect }) => {
    await deployed(ns, [idle('web')]);
    await ns.kubectlApply(configMap('settings', { v: 'at the check' }));
    const held = hook('held', 'pre-upgrade');
    held.spec.template.spec.containers[0].envFrom = [{ secretRef: { name: 'go' } }];
    const input = [idle('web'), configMap('settings', { v: 'ours' }), held, FAILING];
    const run = ns.start(['apply', '-f', '-', '--release=shop', '--stable-for=0', UNDO], { input });
    await run.untilOutput('job/held created');
    await ns.kubectlApply([configMap('settings', { v: 'before the write' }), secret('go')]);
    expect([(await run.result).code, (await ns.get('configmap/settings')).data.v]).toEqual([1, 'before the write']);
  });

  test('all keys of an immutable Secret that was created again', async ({ ns, expect }) => {
    const keys = (data) => ({ ...secret('keys', data), immutable: true });
    await ns.kubectlApply(keys({ current: 'one', previous: 'zero' }));
    const { data } = await ns.get('secret/keys');
    await exits(1, apply(ns, [annotated(keys({ current: 'two' }), RECREATE), FAILING], UNDO));
    expect((await ns.get('secret/keys')).data).toEqual(data);
  });

  test('a ConfigMap that is a hook', async ({ ns, expect }) => {
    const set = (v) => [
      annotated(configMap('settings', { v }), { 'helm.sh/hook': 'pre-install,pre-upgrade' }),
      idle('web'),
    ];
    await deployed(ns, set('1'), set('2'));
    await exits(0, rollback(ns));
    expect((await ns.get('configmap/settings')).data.v).toBe('1');
  });

  const settings = (v, events = undefined) =>
    annotated(configMap('settings', { v }), events ? { 'helm.sh/hook': events } : {});
  const ALWAYS = 'pre-install,pre-upgrade';

  test.for([
    ['a hook that has become a member', [settings('was', ALWAYS)], undefined, settings('new')],
    [
      'a hook that was changed by hand',
      [settings('1', ALWAYS)],
      (ns) => ns.patch('configmap/settings', { data: { v: 'was' } }),
      settings('new', ALWAYS),
    ],
    [
      'a hook that the last revision never wrote',
      [settings('was', 'pre-install'), settings('2', 'pre-install')],
      undefined,
      settings('new', ALWAYS),
    ],
    [
      'a key that was applied without the release',
      [settings('1')],
      (ns) => exits(0, apply(ns, [settings('was')])),
      settings('new'),
    ],
  ])('the value of %s', async ([, earlier, meanwhile, next], { ns, expect }) => {
    await deployed(ns, ...earlier.map((each) => [each, idle('web')]));
    await meanwhile?.(ns);
    await exits(0, deploy(ns, [next, idle('web', { image: NEXT_IMAGE })], '--force-conflicts'));
    await exits(0, rollback(ns));
    expect([(await ns.get('configmap/settings')).data.v, await imageOf(ns)]).toEqual(['was', IMAGE]);
  });

  test('a count of replicas that the earlier manifest left to the default', async ({ ns, expect }) => {
    await deployed(ns, [deployment('web')], [idle('web')]);
    await exits(0, rollback(ns));
    expect((await ns.get('deployment/web')).spec.replicas).toBe(1);
  });

  test('an object that someone made again, once it has refused and been told to', async ({ ns, expect }) => {
    await deployed(ns, maps('a', 'b'), maps('a', 'c'));
    await ns.kubectl('create', 'configmap', 'b', '--from-literal=name=by hand');
    expect((await exits(2, rollback(ns))).output).toMatch(/configmap\/b[\s\S]*--force-conflicts/);
    expect(await namesOf(ns, 'configmap')).toEqual(['a', 'b', 'c']);
    await exits(0, rollback(ns, '--force-conflicts'));
    expect((await ns.get('configmap/b')).data).toEqual({ name: 'b' });
  });
});

describe.concurrent('a rollback leaves', () => {
  const withFields = (ns, ...names) => {
    const properties = Object.fromEntries(names.map((name) => [name, { type: 'string' }]));
    return crd(ns.group, 'Widget', { schema: { type: 'object', properties } });
  };
  const withSecondVersion = (ns) => {
    const definition = withFields(ns, 'size');
    const [first] = definition.spec.versions;
    return {
      ...definition,
      spec: {
        ...definition.spec,
        versions: [
          { ...first, storage: false },
          { ...first, name: 'v2' },
        ],
      },
    };
  };

  test.for([
    ['a field', (ns) => withFields(ns, 'size', 'colour')],
    ['a version', withSecondVersion],
  ])('a CRD that has gained %s, and takes the rest back', async ([, widen], { ns, expect }) => {
    await deployed(ns, [withFields(ns, 'size'), idle('web')], [widen(ns), idle('web', { image: NEXT_IMAGE })]);
    const { spec } = await ns.get(`customresourcedefinition/widgets.${ns.group}`);
    expect((await exits(0, rollback(ns))).output).toContain('is left as it is');
    expect([(await ns.get(`customresourcedefinition/widgets.${ns.group}`)).spec, await imageOf(ns)]).toEqual([
      spec,
      IMAGE,
    ]);
  });

  test('the replicas of a StatefulSet that deletes the claims of those that it loses', async ({ ns, expect }) => {
    const db = (replicas, version) =>
      withMetadata(statefulSet('db', { replicas, persistentVolumeClaimRetentionPolicy: { whenScaled: 'Delete' } }), {
        labels: { version },
      });
    await deployed(ns, [db(0, 'one')], [db(1, 'two')]);
    await exits(0, rollback(ns));
    const { spec, metadata } = await ns.get('statefulset/db');
    expect([spec.replicas, metadata.labels.version]).toEqual([1, 'one']);
  });

  test('a placeholder that a controller has filled, even with --force-conflicts', async ({ ns, expect }) => {
    await deployed(ns, ...['1', '2'].map((v) => [secret('login', { token: '' }), configMap('settings', { v })]));
    await ns.kubectl(
      'patch',
      'secret/login',
      '--field-manager=token-controller',
      '-p={"stringData":{"token":"filled"}}',
    );
    await exits(0, rollback(ns, '--force-conflicts'));
    expect(atob((await ns.get('secret/login')).data.token)).toBe('filled');
  });

  test('the only install, which merely found a Secret', async ({ ns, expect }) => {
    await ns.kubectlApply(secret('registry', { token: 'x' }));
    await deployed(ns, [secret('registry', { token: 'x' }), idle('web')]);
    const uid = await uidOf(ns, 'deployment/web');
    expect((await exits(2, rollback(ns))).output).toContain('no good revision');
    expect(await uidOf(ns, 'deployment/web')).toBe(uid);
  });
});

test.concurrent('a rollback that is interrupted while it prunes is finished by the next', async ({ ns, expect }) => {
  await deployed(ns, [configMap('settings', { v: 'good' })], [configMap('settings', { v: 'bad' }), ...maps('held')]);
  await ns.patch('configmap/held', { metadata: { finalizers: ['example.com/held'] } });
  const run = ns.start(['rollback', 'shop']);
  await ns.until(async () => !(await stands(ns, 'configmap/held')));
  run.signal('SIGINT');
  await run.result;
  await ns.patch('configmap/held', { metadata: { finalizers: null } });
  await exits(0, rollback(ns));
  expect([(await ns.get('configmap/settings')).data.v, await namesOf(ns, 'configmap')]).toEqual(['good', ['settings']]);
});
