import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { loadYaml } from '@kubernetes/client-node';
import { applyRelease } from '@rollout-await/core';
import { describe, vi } from 'vitest';
import { NO_RECORD } from '../packages/core/src/deploy/record/record.js';
import { ReleaseStore } from '../packages/core/src/deploy/record/store.js';
import { annotated, apply, exits, idle } from './support/applying.js';
import { connectTo, manifestsOf, writesIn } from './support/core.js';
import { configMap, IMAGE, manifest, NEXT_IMAGE, secret } from './support/manifests.js';
import {
  command,
  deploy,
  deployed,
  expireLock,
  heldWeb,
  imageOf,
  maps,
  namesOf,
  PARENT,
  preview,
  revisionsOf,
  rollback,
  startDeploy,
  uninstall,
  web,
} from './support/releasing.js';
import { test } from './support/test.js';

vi.setConfig({ maxConcurrency: 8 });

const partsOf = async (ns) => (await namesOf(ns, 'secret')).filter((name) => name.includes('.part.'));
const adviceIn = (output) => /kubectl delete .*/.exec(output)[0];

describe.concurrent('the lock', () => {
  test('of a killed run expires, and the next run prunes its leftovers', async ({ ns, expect }) => {
    await deployed(ns, [web()]);
    const killed = startDeploy(ns, [heldWeb(NEXT_IMAGE), configMap('leftover')]);
    await killed.untilOutput('deployment/web updated');
    killed.signal('SIGKILL');
    await killed.result;
    await deployed(ns, [web()]);
    expect(await namesOf(ns, 'configmap')).toEqual([]);
    expect(await revisionsOf(ns)).toEqual(['1 install ready', '2 upgrade interrupted', '3 upgrade ready']);
  });

  test('makes a second run wait, naming the holder, or time out with nothing written', async ({ ns, expect }) => {
    const first = startDeploy(ns, [heldWeb(IMAGE)], ['--grace=3m']);
    await first.untilOutput('deployment/web created');
    const { holderIdentity } = (await ns.get(`lease/${PARENT}`)).spec;
    expect((await command(ns, 'history', 'shop')).stdout).toContain(`Locked by ${holderIdentity}`);
    const second = startDeploy(ns, [web(NEXT_IMAGE)]);
    await second.untilOutput(`locked by ${holderIdentity}`);
    await exits(3, deploy(ns, maps('impatient'), '--timeout=5s'));
    expect([await imageOf(ns), await namesOf(ns, 'configmap')]).toEqual([IMAGE, []]);
    await ns.apply(secret('go'));
    expect([(await first.result).code, (await second.result).code, await imageOf(ns)]).toEqual([0, 0, NEXT_IMAGE]);
  });

  test('lets runs that start together go one by one', async ({ ns, expect }) => {
    await Promise.all(['a', 'b', 'c', 'd'].map((name) => deployed(ns, maps(name))));
    expect([(await revisionsOf(ns)).length, (await namesOf(ns, 'configmap')).length]).toEqual([4, 1]);
  });

  test('once lost, stops the writes, the pruning and the rollback', async ({ ns, expect }) => {
    await deployed(ns, maps('a'));
    const late = annotated(configMap('late'), { 'argocd.argoproj.io/sync-wave': '1' });
    const run = startDeploy(ns, [heldWeb(IMAGE), late], ['--rollback-on-failure', '--grace=3m']);
    await run.untilOutput('deployment/web created');
    await ns.patch(`lease/${PARENT}`, { spec: { holderIdentity: 'someone else' } });
    const { code, stderr } = await run.result;
    expect([code, await namesOf(ns, 'configmap'), await namesOf(ns, 'deployment')]).toEqual([2, ['a'], ['web']]);
    expect(stderr).toContain('lost the lock on the release "shop" to someone else');
    expect((await ns.get(`lease/${PARENT}`)).spec.holderIdentity).toBe('someone else');
  });

  test('that cannot be renewed holds the writes back until it can', async ({ ns, expect }) => {
    const proxy = await ns.faultProxy();
    const late = annotated(configMap('late'), { 'argocd.argoproj.io/sync-wave': '1' });
    const run = startDeploy(ns, [heldWeb(IMAGE), late], ['--grace=3m'], proxy.kubeconfig);
    await run.untilOutput('deployment/web created');
    proxy.inject(({ path }) => path.includes('/leases') && { type: 'status', code: 403 });
    const refused = (since: number) =>
      proxy.requests.slice(since).filter(({ path }) => path.includes('/leases')).length;
    const start = proxy.requests.length;
    await ns.until(() => refused(start) >= 4);
    await ns.apply(secret('go'));
    await run.untilOutput('deployment/web ready');
    const ready = proxy.requests.length;
    await ns.until(() => refused(ready) >= 1);
    expect(await namesOf(ns, 'configmap')).toEqual([]);
    proxy.inject();
    expect([(await run.result).code, await namesOf(ns, 'configmap')]).toEqual([0, ['late']]);
  });

  test('is renewed though the answer to each renewal is lost', async ({ ns, expect }) => {
    const proxy = await ns.faultProxy();
    const isRenewal = ({ method, path, query }) =>
      method === 'PATCH' && path.includes('/leases') && !query.has('dryRun');
    let attempts = 0;
    proxy.inject((request) => isRenewal(request) && attempts++ % 2 === 0 && { type: 'lostAnswer' });
    const late = annotated(configMap('late'), { 'argocd.argoproj.io/sync-wave': '1' });
    const run = startDeploy(ns, [heldWeb(IMAGE), late], ['--grace=3m'], proxy.kubeconfig);
    await run.untilOutput('deployment/web created');
    await ns.until(async () => {
      const { acquireTime, renewTime, leaseDurationSeconds } = (await ns.get(`lease/${PARENT}`)).spec;
      return Date.parse(renewTime) >= Date.parse(acquireTime) + leaseDurationSeconds * 1000;
    });
    await ns.apply(secret('go'));
    expect([(await run.result).code, await namesOf(ns, 'configmap')]).toEqual([0, ['late']]);
  });

  test('is released though a last renewal lands just before the deletion', async ({ ns, expect }) => {
    const proxy = await ns.faultProxy();
    const isDeletion = ({ method, path }) => method === 'DELETE' && path.endsWith(`/leases/${PARENT}`);
    proxy.inject((request) => isDeletion(request) && { type: 'status', code: 503 });
    const run = startDeploy(ns, maps('a'), [], proxy.kubeconfig);
    await ns.until(() => proxy.requests.some(isDeletion));
    await ns.patch(`lease/${PARENT}`, { spec: { renewTime: new Date().toISOString().replace('Z', '000Z') } });
    proxy.inject();
    expect([(await run.result).code, await ns.list('lease')]).toEqual([0, []]);
  });
});

describe.concurrent('the record', () => {
  test('is all that an unchanged release writes, and a refused set writes nothing at all', async ({ ns, expect }) => {
    const writesOf = ({ stderr }) =>
      writesIn(stderr.split('\n')).filter((line) => !line.includes('selfsubjectreviews'));
    expect(writesOf(await exits(2, deploy(ns, [configMap('a'), configMap('Bad_Name')], '-v')))).toEqual([]);
    await deployed(ns, [idle('web'), configMap('a')]);
    const writes = writesOf(await exits(0, deploy(ns, [idle('web'), configMap('a')], '-v')));
    expect(writes.filter((line) => !line.includes('/leases') && !line.includes(PARENT))).toEqual([]);
    expect(writesOf(await exits(1, preview(ns, maps('b'), '-v')))).toEqual([]);
  });

  test('survives answers that get lost', async ({ ns, expect }) => {
    const proxy = await ns.faultProxy();
    let writes = 0;
    proxy.inject(
      ({ method, path, query }) =>
        method !== 'GET' &&
        !query.has('dryRun') &&
        /secrets|leases/.test(path) &&
        writes++ % 2 === 0 && { type: 'lostAnswer' },
    );
    for (const name of ['a', 'b'])
      await exits(0, deploy(ns, maps(name), '--concurrency=1', '--kubeconfig', proxy.kubeconfig));
    expect([await revisionsOf(ns), await ns.list('lease')]).toEqual([['1 install ready', '2 upgrade ready'], []]);
  });

  test.for([
    ['damaged', { data: { record: btoa('hunter2') } }, /is damaged: it is not compressed JSON/],
    ['newer', { metadata: { annotations: { 'rollout-await/format': '2' } } }, /is in format 2.*Upgrade/],
  ] as const)(
    'that is %s is refused by every command, and nothing is deleted',
    async ([kind, patch, message], { ns, expect }) => {
      await deployed(ns, maps('a'), maps('a', 'b'));
      await ns.patch(`secret/${PARENT}`, patch);
      const runs = [
        deploy(ns, maps('a')),
        preview(ns, maps('a')),
        rollback(ns),
        uninstall(ns),
        command(ns, 'history'),
        command(ns, '--release=shop'),
      ];
      const outputs = (await Promise.all(runs.map((run) => exits(2, run)))).map(({ output }) => output);
      for (const output of outputs) expect(output).toMatch(message);
      if (kind === 'damaged') {
        expect((await ns.shell(adviceIn(outputs[0]))).code).toBe(0);
        await deployed(ns, maps('a'));
      }
      expect(await namesOf(ns, 'configmap')).toEqual(['a', 'b']);
    },
  );

  test('with a damaged revision is refused, until that one is dropped', async ({ ns, expect }) => {
    await deployed(ns, maps('a', 'b'));
    const [name] = await partsOf(ns);
    const { metadata, type } = await ns.get(`secret/${name}`);
    await ns.delete(`secret/${name}`);
    await ns.apply(
      manifest('v1', 'Secret', name, {
        metadata: { labels: metadata.labels, annotations: metadata.annotations },
        type,
        data: { part: 'AAAA' },
      }),
    );
    const { output } = await exits(2, deploy(ns, maps('a')));
    expect([output.includes('revision 1 of the release "shop" is damaged'), await namesOf(ns, 'configmap')]).toEqual([
      true,
      ['a', 'b'],
    ]);
    await ns.shell(adviceIn(output));
    await deployed(ns, maps('a'));
    expect((await exits(2, rollback(ns))).output).toContain('no good revision');
    expect(await namesOf(ns, 'configmap')).toEqual(['a']);
  });

  test('is split when it outgrows its Secret, and joined again', async ({ ns, expect }) => {
    const cluster = await connectTo(ns);
    const store = () => new ReleaseStore(cluster.api, { name: 'shop', namespace: ns.name });
    const members = Array.from({ length: 20_000 }, () => ({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      name: randomBytes(60).toString('hex'),
      manager: 'm',
      ownership: { state: 'created' },
    }));
    const writer = store();
    for (const [record, parts] of [
      [{ ...NO_RECORD, members }, 2],
      [NO_RECORD, 0],
    ] as const) {
      expect(await writer.write(record, undefined)).toBe(true);
      await writer.sweep(record, undefined);
      expect([(await store().read(undefined)).members.length, (await partsOf(ns)).length]).toEqual([
        record.members.length,
        parts,
      ]);
    }
    cluster.close();
  });

  test('of a killed run shows it as interrupted', async ({ ns, expect }) => {
    const killed = startDeploy(ns, [heldWeb(IMAGE)]);
    await killed.untilOutput('deployment/web created');
    killed.signal('SIGKILL');
    await killed.result;
    await expireLock(ns);
    expect((await command(ns, 'history')).stdout).toMatch(/^NAME .*\nshop +1 +\S+ +install +interrupted +\S+\n$/);
  });
});

test.concurrent('a takeover from Helm says how to make Helm forget, and no longer warns of it', async ({
  ns,
  expect,
}) => {
  const marks = { 'meta.helm.sh/release-name': 'store', 'meta.helm.sh/release-namespace': ns.name };
  const text = [idle('web'), configMap('forgotten')].map((object) => JSON.stringify(object)).join('\n---\n');
  const helmSecret = (name) =>
    manifest('v1', 'Secret', `sh.helm.release.v1.${name}.v1`, {
      metadata: { labels: { owner: 'helm', name, status: 'deployed' } },
      stringData: { release: gzipSync(JSON.stringify({ manifest: `---\n${text}` })).toString('base64') },
    });
  await ns.apply([annotated(idle('web'), marks), helmSecret('store'), helmSecret('other')], 'helm');
  const { output } = await exits(0, deploy(ns, [idle('web', { image: NEXT_IMAGE })], '--from=helm'));
  expect(output).not.toContain('will revert');
  expect(output).toContain('also has configmap/forgotten, which this set lacks');
  await ns.shell(adviceIn(output));
  expect((await namesOf(ns, 'secret')).filter((name) => name.startsWith('sh.'))).toEqual([
    'sh.helm.release.v1.other.v1',
  ]);
  expect((await exits(0, rollback(ns))).output).not.toContain('Helm');
  await exits(0, uninstall(ns));
  expect(await ns.list('deployment')).toEqual([]);
});

test.concurrent('what another release adopts while --confirm waits is not taken back', async ({ ns, expect }) => {
  await deployed(ns, [configMap('shared', { by: 'shop' })]);
  const cluster = await connectTo(ns);
  const confirm = async () =>
    (await apply(ns, [configMap('shared', { by: 'blog' })], '--release=blog', '--adopt')).code === 0;
  const events = [];
  for await (const event of applyRelease(cluster, 'shop', manifestsOf([configMap('shared', { by: 'shop 2' })]), {
    confirm,
  }))
    events.push(event);
  cluster.close();
  expect([events.at(-1).problems[0].reason, (await ns.get('configmap/shared')).data.by]).toEqual([
    'OwnedByAnother',
    'blog',
  ]);
});

describe.concurrent('the documented Role', () => {
  const page = readFileSync(new URL('../docs/releases.md', import.meta.url), 'utf8');
  const { rules } = loadYaml(/```yaml\n(.*?)```/s.exec(page)[1]);

  test('is enough for every command', async ({ ns, expect }) => {
    const kubeconfig = await ns.kubeconfigFor(rules);
    for (const name of ['old', 'new'])
      expect((await startDeploy(ns, [idle(name), secret(name)], [], kubeconfig).result).code).toBe(0);
    for (const verb of ['rollback', 'history']) expect((await ns.plugin([verb, 'shop'], { kubeconfig })).code).toBe(0);
    expect(await namesOf(ns, 'deployment')).toEqual(['old']);
    expect((await ns.plugin(['uninstall', 'shop'], { kubeconfig })).code).toBe(0);
    expect([await ns.list('deployment'), await ns.list('secret')]).toEqual([[], []]);
  });

  test.for([
    ['secrets', 'create'],
    ['secrets', 'delete'],
    ['leases', 'patch'],
    ['deployments', 'delete'],
  ])('less %s %s is found wanting before the first write', async ([resource, verb], { ns, expect }) => {
    await deployed(ns, [idle('old')]);
    const less = rules.map((rule) =>
      rule.resources.includes(resource) ? { ...rule, verbs: rule.verbs.filter((each) => each !== verb) } : rule,
    );
    const { code, stderr } = await startDeploy(ns, [idle('new')], [], await ns.kubeconfigFor(less)).result;
    expect(stderr).toContain(`cannot ${verb} resource "${resource}"`);
    expect([code, await namesOf(ns, 'deployment'), await revisionsOf(ns)]).toEqual([2, ['old'], ['1 install ready']]);
  });
});
