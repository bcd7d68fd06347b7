import { describe, vi } from 'vitest';
import { annotated, apply, diff, exits, idle } from './support/applying.js';
import { manifest, secret, service } from './support/manifests.js';
import { command, deploy, deployed, maps, namesOf, PARENT, preview, withMetadata } from './support/releasing.js';
import { test } from './support/test.js';

vi.setConfig({ maxConcurrency: 6 });

/** Another namespace, and an overlay whose objects all name it. */
async function overlay(ns, suffix) {
  const name = `${ns.name}-${suffix}`;
  await ns.apply(manifest('v1', 'Namespace', name));
  const set = [idle('web'), service('web')].map((object) => withMetadata(object, { namespace: name }));
  return { name, set, objects: ns.neighbour(name) };
}

describe.concurrent('two overlays under one name', () => {
  test('are two releases without -n, and history and rollback say where they are', async ({ ns, expect }) => {
    const production = await overlay(ns, 'production');
    const staging = await overlay(ns, 'staging');
    await deployed(ns, production.set, staging.set, production.set);
    for (const { objects } of [production, staging]) {
      expect(await namesOf(objects, 'deployment')).toEqual(['web']);
      expect(await objects.find(`secret/${PARENT}`)).toBeDefined();
    }
    for (const verb of ['history', 'rollback'])
      expect((await exits(2, command(ns, verb, 'shop'))).output).toContain(production.name);
  });

  test('are refused where one record would have both, until the user insists', async ({ ns, expect }) => {
    const { set, objects } = await overlay(ns, 'staging');
    // Both overlays have this Service, so the second finds the first one's record.
    await deployed(ns, [idle('web'), ...maps('a'), set[1]]);
    const both = [...set, ...maps('a')].map((object) => withMetadata(object, { namespace: set[0].metadata.namespace }));
    for (const run of [preview, deploy])
      expect((await exits(2, run(ns, both))).output).toContain('another environment');
    expect([await namesOf(ns, 'deployment'), await namesOf(objects, 'deployment')]).toEqual([['web'], []]);
    await exits(0, deploy(ns, both, '--allow-mass-prune'));
    expect([await namesOf(ns, 'deployment'), await namesOf(objects, 'deployment')]).toEqual([[], ['web']]);
  });
});

describe.concurrent('a set is refused before any write', () => {
  test('if most members would go, however many newcomers it has', async ({ ns, expect }) => {
    await deployed(ns, maps('a', 'b', 'c', 'd'));
    const other = maps('a', ...'uvwxyz');
    for (const run of [preview, deploy])
      expect((await exits(2, run(ns, other))).output).toMatch(/delete 3 of the release's 4 .*--allow-mass-prune/);
    expect(await namesOf(ns, 'configmap')).toEqual(['a', 'b', 'c', 'd']);
    await exits(0, deploy(ns, other, '--allow-mass-prune'));
    expect(await namesOf(ns, 'configmap')).toEqual(['a', ...'uvwxyz']);
  });

  test.for(['--wait=false', '--prune=false'])(
    'if a run with %s has let the newcomers in',
    async (flag, { ns, expect }) => {
      await deployed(ns, maps('a', 'b', 'c'));
      await exits(0, deploy(ns, maps(...'wxyz'), flag));
      expect((await exits(2, deploy(ns, maps(...'wxyz')))).output).toContain('would delete 3');
      await deployed(ns, maps('a', 'b', 'c', 'w', 'x'));
    },
  );

  test.for([
    ['standard input', '-', ''],
    ['a file', 'render.yaml', ''],
    ['a file of comments', 'render.yaml', '---\n# Source: shop/templates/web.yaml\n'],
  ])(
    'if %s is empty beside another source, and something would be pruned',
    async ([, source, text], { ns, expect }) => {
      ns.file('base.json', maps('a', 'b'));
      ns.file('render.yaml', text);
      const both = (...flags) => command(ns, 'apply', '--release=shop', '-f', 'base.json', '-f', source, ...flags);
      await exits(0, both());
      await deployed(ns, [...maps('a', 'b'), secret('password')]);
      expect((await exits(2, both())).output).toMatch(/holds no objects, and secret\/password would be pruned/);
      expect(await ns.find('secret/password')).toBeDefined();
      await exits(0, both('--allow-mass-prune'));
      expect(await ns.find('secret/password')).toBeUndefined();
    },
  );

  test.for([{ 'rollout-await/timeout': 'soon' }, { 'rollout-await/ready-when': 'status.(' }])(
    'by diff as by apply, if it has the annotation %j',
    async (annotations, { ns, expect }) => {
      const set = [annotated(idle('web'), annotations)];
      const [previewed, applied] = await Promise.all([exits(2, diff(ns, set)), exits(2, apply(ns, set))]);
      expect(previewed.stderr).toBe(applied.stderr);
    },
  );
});
