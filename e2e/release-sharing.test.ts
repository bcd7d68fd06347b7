// Objects that are someone else's, and in which a release sets a few fields.
import { describe, vi } from 'vitest';
import { exits, idle } from './support/applying.js';
import { configMap, manifest, secret } from './support/manifests.js';
import { deploy, deployed, FAILING, keptIn, maps, preview, uninstall, withMetadata } from './support/releasing.js';
import { test } from './support/test.js';

vi.setConfig({ maxConcurrency: 6 });

const BASE = maps('base');
const ports = (...items) => manifest('v1', 'Service', 'theirs', { spec: { ports: items } });
const SERVICE = manifest('v1', 'Service', 'theirs', {
  spec: { selector: { app: 'theirs' }, ports: [{ name: 'http', port: 80, targetPort: 8080 }] },
});
const ROLE = manifest('rbac.authorization.k8s.io/v1', 'Role', 'theirs', {
  rules: [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }],
});
const DENY_ALL = manifest('networking.k8s.io/v1', 'NetworkPolicy', 'theirs', { spec: { podSelector: {} } });
const labelOn = ({ apiVersion, kind }) => withMetadata(manifest(apiVersion, kind, 'theirs'), { labels: { team: 'x' } });
const inContainer = (container, spec = {}) =>
  manifest('apps/v1', 'Deployment', 'theirs', {
    spec: { ...spec, template: { spec: { containers: [{ name: 'app', ...container }] } } },
  });

async function contentOf(ns, { kind }) {
  const { metadata, status: _, ...content } = await ns.get(`${kind.toLowerCase()}/theirs`);
  return { uid: metadata.uid, labels: metadata.labels, ...content };
}

const WRITERS = { kubectl: ['create'], 'kubectl apply': ['apply'], 'a program': ['create', '--field-manager=theirs'] };
const write = (ns, writer, object) =>
  ns.kubectl(...WRITERS[writer], '-f', ns.file('theirs.json', JSON.stringify(object)));

describe.concurrent.for(Object.keys(WRITERS))('an object from %s is as it was after an uninstall', (writer) => {
  test.for([
    ['a field of a port', SERVICE, ports({ port: 80, appProtocol: 'http' })],
    ['a variable of a container', idle('theirs'), inContainer({ env: [{ name: 'X', value: 'x' }] })],
    ['a label on a Role', ROLE, labelOn(ROLE)],
    ['a label on an object that has only defaults', DENY_ALL, labelOn(DENY_ALL)],
  ])('if the release added %s', async ([, theirs, ours], { ns, expect }) => {
    await write(ns, writer, theirs);
    const before = await contentOf(ns, theirs);
    await deployed(ns, [...BASE, ours]);
    await exits(0, uninstall(ns));
    expect(await contentOf(ns, theirs)).toEqual(before);
  });
});

test.concurrent.for(Object.keys(WRITERS))(
  'what %s made is taken over whole by the same manifests',
  async (writer, { ns, expect }) => {
    const set = [SERVICE, ROLE, DENY_ALL, idle('theirs'), manifest('v1', 'Namespace', `${ns.name}-other`)];
    for (const object of set) await write(ns, writer, object);
    await deployed(ns, set);
    expect(keptIn(await exits(0, uninstall(ns, '--dry-run=server', '-o=json')))).toEqual([`${ns.name}-other Data`]);
  },
);

describe.concurrent('a shared object', () => {
  test.for([
    ['a label', labelOn(SERVICE)],
    ['a port', ports({ name: 'metrics', port: 9090 })],
  ])('is not deleted, if a plain apply had added %s before the release did', async ([, ours], { ns, expect }) => {
    await write(ns, 'a program', SERVICE);
    await exits(0, ns.plugin(['apply', '-f', '-'], { input: [ours] }));
    await deployed(ns, [...BASE, ours]);
    await exits(0, uninstall(ns));
    expect((await ns.get('service/theirs')).spec.selector).toEqual(SERVICE.spec.selector);
  });

  test("stays its author's when the author applies one of our keys", async ({ ns, expect }) => {
    await ns.kubectlApply(configMap('theirs', { a: '1' }));
    const set = [...BASE, configMap('theirs', { ours: '1' })];
    await deployed(ns, set);
    await ns.kubectlApply(configMap('theirs', { a: '1', ours: '2' }));
    await exits(2, deploy(ns, set));
    await exits(0, deploy(ns, set, '--force-conflicts'));
    await exits(0, uninstall(ns));
    expect((await ns.get('configmap/theirs')).data).toEqual({ a: '1', ours: '2' });
  });

  test.for([
    ['a good revision', 0, [], []],
    ['one that was rolled back', 1, [FAILING], ['--rollback-on-failure']],
  ])(
    'gets back a value that %s overrode, once the manifest drops it',
    async ([, code, more, flags], { ns, expect }) => {
      await write(ns, 'kubectl', secret('theirs', { key: 'theirs', other: 'theirs' }));
      const set = [...BASE, secret('theirs', { ours: '1' })];
      await deployed(ns, set);
      const { data } = await ns.get('secret/theirs');
      const overriding = [...BASE, secret('theirs', { ours: '1', key: 'ours' }), ...more];
      await exits(code, deploy(ns, overriding, '--force-conflicts', ...flags));
      await deployed(ns, set, set);
      expect((await ns.get('secret/theirs')).data).toEqual(data);
    },
  );

  test('gets back a value that the manifest repeated, then changed, then dropped', async ({ ns, expect }) => {
    await write(ns, 'kubectl', configMap('theirs', { key: 'theirs', other: '1' }));
    for (const data of [{ key: 'theirs' }, { key: 'ours' }, {}])
      await exits(0, deploy(ns, [...BASE, configMap('theirs', { ours: '1', ...data })], '--force-conflicts'));
    expect((await ns.get('configmap/theirs')).data).toEqual({ key: 'theirs', other: '1', ours: '1' });
  });

  test('gets back a list that no manager owned', async ({ ns, expect }) => {
    const pulling = (...names) => ({ imagePullSecrets: names.map((name) => ({ name })) });
    await ns.kubectl('create', 'serviceaccount', 'theirs');
    await ns.patch('serviceaccount/theirs', pulling('theirs'));
    await ns.kubectl('label', 'serviceaccount/theirs', 'team=theirs');
    for (const fields of [pulling('theirs', 'ours'), {}])
      await exits(0, deploy(ns, [...BASE, manifest('v1', 'ServiceAccount', 'theirs', fields)], '--force-conflicts'));
    expect(await ns.get('serviceaccount/theirs')).toMatchObject(pulling('theirs'));
  });

  test('from kubectl apply keeps its keys if the manifest overrides only a few', async ({ ns, expect }) => {
    await ns.kubectlApply(secret('theirs', { user: 'a', password: 'b', host: 'c' }));
    const { data } = await ns.get('secret/theirs');
    const set = [...BASE, secret('theirs', { host: 'ours' })];
    await exits(2, deploy(ns, set));
    await exits(0, deploy(ns, set, '--force-conflicts'));
    await exits(0, uninstall(ns));
    expect((await ns.get('secret/theirs')).data).toEqual(data);
  });

  test.for([
    ['install', []],
    ['upgrade', [BASE]],
  ])(
    'keeps its keys if a takeover failed in an %s, and the next manifest only adds',
    async ([, earlier], { ns, expect }) => {
      const theirs = { x: 'theirs', z: 'theirs' };
      await ns.kubectlApply(configMap('theirs', theirs));
      await deployed(ns, ...earlier);
      await exits(1, deploy(ns, [...BASE, configMap('theirs', { x: 'ours' }), FAILING], '--rollback-on-failure'));
      const set = [...BASE, configMap('theirs', { added: 'ours' })];
      await deployed(ns, set);
      await exits(0, preview(ns, set));
      expect((await ns.get('configmap/theirs')).data).toEqual({ ...theirs, added: 'ours' });
      await exits(0, uninstall(ns));
      expect((await ns.get('configmap/theirs')).data).toEqual(theirs);
    },
  );

  test('that was dropped gets our keys again in a rollback', async ({ ns, expect }) => {
    await write(ns, 'kubectl', configMap('theirs', { other: '1' }));
    await deployed(ns, [...BASE, configMap('theirs', { ours: '1' })], BASE);
    await exits(0, ns.plugin(['rollback', 'shop']));
    expect((await ns.get('configmap/theirs')).data).toEqual({ other: '1', ours: '1' });
    await exits(0, uninstall(ns));
    expect((await ns.get('configmap/theirs')).data).toEqual({ other: '1' });
  });

  test('does not get back a key that its author has removed', async ({ ns, expect }) => {
    await write(ns, 'kubectl', configMap('theirs', { revoked: '1', other: '1' }));
    await deployed(ns, [...BASE, configMap('theirs', { revoked: '1', ours: '1' })]);
    await ns.patch('configmap/theirs', { data: { revoked: null } });
    await exits(0, uninstall(ns));
    expect((await ns.get('configmap/theirs')).data).toEqual({ other: '1' });
  });

  test.for([
    ['gets back a variable that the release overrode', {}, 'info'],
    ['is not sent back to an older version', { image: 'shop:2' }, 'debug'],
  ])('that is a workload %s', async ([, container, expected], { ns, expect }) => {
    const logging = (value) => ({ env: [{ name: 'LOG', value }] });
    await write(ns, 'kubectl', idle('theirs', { container: logging('info') }));
    await exits(0, deploy(ns, [...BASE, inContainer({ ...logging('debug'), ...container })], '--force-conflicts'));
    await exits(0, uninstall(ns));
    expect((await ns.get('deployment/theirs')).spec.template.spec.containers).toMatchObject([
      { ...logging(expected), ...container },
    ]);
  });
});
