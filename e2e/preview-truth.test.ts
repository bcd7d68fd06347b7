import { describe } from 'vitest';
import { apply, diff, exits, idle, podSpecOf } from './support/applying.js';
import { configMap, deployment, NEXT_IMAGE, secret, service } from './support/manifests.js';
import { test } from './support/test.js';

const reading = (name, kind = 'configMapRef') => ({ container: { envFrom: [{ [kind]: { name } }] } });

describe.concurrent('settings that are read at start-up', () => {
  test('name the workloads that will not restart, and the command restarts them', async ({ ns, expect }) => {
    const mounted = {
      container: { volumeMounts: [{ name: 'v', mountPath: '/v' }] },
      pod: { volumes: [{ name: 'v', configMap: { name: 'settings' } }] },
    };
    const set = (level, image) => [
      configMap('settings', { level }),
      deployment('stale', reading('settings')),
      deployment('rolling', { ...reading('settings'), image }),
      deployment('mounting', mounted),
    ];
    await exits(0, apply(ns, set('info')));
    const { stderr } = await exits(0, apply(ns, set('debug', NEXT_IMAGE), '--restart-on-config=false'));
    const [, command] = /configmap\/settings changes, but deployment\/stale will not restart.* run: (.*)/.exec(stderr);
    const { generation } = (await ns.get('deployment/stale')).metadata;
    expect((await ns.shell(command)).code).toBe(0);
    expect((await ns.get('deployment/stale')).metadata.generation).toBe(generation + 1);
    expect((await exits(0, diff(ns, set('debug', NEXT_IMAGE)))).stderr).toBe('');
  });

  test('name a workload outside the set', async ({ ns, expect }) => {
    await exits(0, apply(ns, [secret('db', { password: 'old' }), deployment('web', reading('db', 'secretRef'))]));
    expect((await exits(1, diff(ns, [secret('db', { password: 'new' })]))).stderr).toContain(
      'rollout restart deployment/web',
    );
  });
});

test.concurrent('fields added by hand are named, and the advice removes them', async ({ ns, expect }) => {
  const set = [idle('web')];
  await exits(0, apply(ns, set));
  await ns.kubectl('set', 'env', 'deploy/web', 'HOTFIX=1');
  await ns.kubectl('patch', 'deploy/web', '-p', '{"spec":{"template":{"spec":{"nodeSelector":{"pool":"gpu"}}}}}');
  const { stderr } = await exits(0, diff(ns, set));
  expect(stderr).toMatch(/env\[name="?HOTFIX"?\], added by hand/);
  expect(stderr).toMatch(/nodeSelector\S*, added by hand/);
  await exits(0, apply(ns, set, ...stderr.match(/--from=\S+/g)));
  const { nodeSelector, containers } = await podSpecOf(ns, 'web');
  expect([nodeSelector, containers[0].env, (await exits(0, diff(ns, set))).stderr]).toEqual([undefined, undefined, '']);
});

test.concurrent('a generated object is compared with the one that it replaces, and a Secret stays hidden', async ({
  ns,
  expect,
}) => {
  const set = (hash, level, password) => [
    configMap(`settings-${hash}`, { level, kept: 'same' }),
    secret(`db-${hash}`, { password }),
    idle('web', {
      container: { envFrom: [{ configMapRef: { name: `settings-${hash}` } }, { secretRef: { name: `db-${hash}` } }] },
    }),
  ];
  await exits(0, apply(ns, set('7g9k2m4t8b', 'info', 'hunter2')));
  const { output } = await exits(1, diff(ns, set('5h6c8d2f9k', 'debug', 'hunter3')));
  expect(output).toMatch(/^-\s+level: info\n\+\s+level: debug$/m);
  expect(output).toContain('--- secret/db-7g9k2m4t8b (replaced)');
  expect(output).not.toMatch(new RegExp(`^\\+\\s+kept|hunter|${btoa('hunter')}`, 'm'));
});

test.concurrent('what kubectl has just applied has no stale annotation', async ({ ns, expect }) => {
  const set = [service('web', { clusterIP: '' })];
  await ns.kubectlApply(set);
  expect((await diff(ns, set, '-o=json')).report.objects[0].staleAnnotation).toBeFalsy();
  await ns.kubectl('patch', 'service/web', '-p', '{"spec":{"selector":{"app":"other"}}}');
  expect((await diff(ns, set, '-o=json')).report.objects[0].staleAnnotation).toBe(true);
});
