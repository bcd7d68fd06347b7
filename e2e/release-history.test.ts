import { loadAll } from 'js-yaml';
import { exits } from './support/applying.js';
import { configMap, manifest, secret } from './support/manifests.js';
import { command, deploy, deployed, maps, uninstall, withMetadata } from './support/releasing.js';
import { test } from './support/test.js';

test.concurrent("a revision's manifests are printed without its Secrets' values", async ({ ns, expect }) => {
  const value = 'Zq7f3a91c2-planted';
  await deployed(
    ns,
    [secret('db', { password: value }), configMap('a', { copy: value, plain: 'one' })],
    [secret('db'), ...maps('a')],
  );
  const { stdout } = await exits(0, command(ns, 'history', 'shop', '--revision=1'));
  const shown = [{ stringData: { password: '(hidden)' } }, { data: { copy: '(hidden)', plain: 'one' } }];
  expect(loadAll(stdout)).toMatchObject(shown);
  const { report } = await exits(0, command(ns, 'history', 'shop', '--revision=1', '-o=json'));
  expect(report.releases[0]).toMatchObject({ revisions: [{ revision: 1 }], manifests: shown });
  expect((await exits(2, command(ns, 'history', 'shop', '--revision=3'))).output).toContain('It has those of: 1, 2');
});

test.concurrent('a revision has its description, or in CI the commit', async ({ ns, expect }) => {
  const env = { GITHUB_SHA: '0123abc' };
  await ns.plugin(['apply', '-f', '-', '--release=shop'], { input: maps('a'), env });
  await ns.plugin(['apply', '-f', '-', '--release=shop', '--description=Add b'], { input: maps('a', 'b'), env });
  await ns.plugin(['rollback', 'shop'], { env });
  const { report } = await exits(0, command(ns, 'history', 'shop', '-o=json'));
  expect(report.releases[0].revisions.map(({ description }) => description)).toEqual(['0123abc', 'Add b', undefined]);
});

test.concurrent('under -n a release may have objects elsewhere, but not all, and -A lists it', async ({
  ns,
  expect,
}) => {
  const other = `${ns.name}-system`;
  await ns.apply(manifest('v1', 'Namespace', other));
  const away = withMetadata(configMap('away'), { namespace: other });
  expect((await exits(2, deploy(ns, [away], '-n', ns.name))).output).toContain(`pass -n ${other}`);
  await exits(0, deploy(ns, [configMap('home'), away], '-n', ns.name));
  expect(await ns.neighbour(other).find('configmap/away')).toBeDefined();

  // Other tests keep damaged records, which make it exit with 2.
  const { stdout } = await command(ns, 'history', '-A', '-n', other);
  expect(stdout).toMatch(new RegExp(`^NAMESPACE +NAME.*^${ns.name} +shop +1 `, 'ms'));
  await exits(0, uninstall(ns));
  expect(await ns.neighbour(other).find('configmap/away')).toBeUndefined();
});

test.concurrent('a user who may not list Secrets is told what to do instead', async ({ ns, expect }) => {
  const everywhere = await exits(2, command(ns, 'history', '-A', '--as=nobody'));
  expect(everywhere.output).toMatch(/releases of all namespaces cannot be listed.*Pass -n NAMESPACE.*"nobody"/s);
  const here = await exits(2, command(ns, 'history', '--as=nobody'));
  expect(here.output).toMatch(new RegExp(`releases of namespace "${ns.name}" cannot be listed.*history NAME`, 's'));
});
