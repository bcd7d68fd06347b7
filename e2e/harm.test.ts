import { describe } from 'vitest';
import { annotated, apply, diff, exits } from './support/applying.js';
import {
  configMap,
  daemonSet,
  deployment,
  IMAGE,
  job,
  manifest,
  NEXT_IMAGE,
  readyAfter,
  secret,
  service,
  statefulSet,
} from './support/manifests.js';
import { fromSecret } from './support/preflight.js';
import { command, deploy, deployed, hook, imageOf, preview, revisionsOf, rollback, web } from './support/releasing.js';
import { test } from './support/test.js';
import { defineWidgets } from './support/widgets.js';

const NEEDY = { ...readyAfter(), ...fromSecret('mailer', 'key') };
const problemsIn = ({ report }) => (report.problems ?? []).map(({ name, reason }) => `${name} ${reason}`);
const waiverIn = ({ output }) => /--waive=\S+/.exec(output)[0];
const listening = (name, containerPort = 8080) => ({ container: { ports: [{ name, containerPort }] } });

function ingress(name, port) {
  const defaultBackend = { service: { name, port: { number: port } } };
  const object = manifest('networking.k8s.io/v1', 'Ingress', 'shop', { spec: { defaultBackend } });
  return annotated(object, { 'rollout-await/ready-when': 'true' });
}

describe.concurrent('pods that serve are not stopped for pods that cannot start', () => {
  test.for([
    ['Recreate', deployment, { strategy: { type: 'Recreate' } }],
    ['maxUnavailable', deployment, { strategy: { rollingUpdate: { maxUnavailable: 1 } } }],
    ['the default maxUnavailable of four replicas', deployment, { replicas: 4 }],
    ['a StatefulSet', statefulSet, {}],
    ['a DaemonSet', daemonSet, {}],
  ])('%s', async ([, workload, options], { ns, expect }) => {
    const set = (version, container) => [configMap('base', { version }), workload('web', { container, ...options })];
    await exits(0, apply(ns, set('1', readyAfter())));
    expect(problemsIn(await exits(2, diff(ns, set('2', NEEDY), '-o=json')))).toEqual(['web MissingSecret']);
    const refused = await exits(2, apply(ns, set('2', NEEDY)));
    expect((await ns.get('configmap/base')).data).toEqual({ version: '1' });

    await exits(1, diff(ns, set('2', NEEDY), '--preflight=warn'));
    await exits(1, diff(ns, [...set('2', NEEDY), secret('mailer', { key: 'value' })]));
    await exits(2, diff(ns, set('2', NEEDY), '--waive=MissingSecret:deployment/other', '--waive=MissingKey'));
    await exits(0, apply(ns, set('2', NEEDY), waiverIn(refused), '--preflight=strict', '--wait=false'));
  });

  test('a first install and a surge only warn, and an annotation waives', async ({ ns, expect }) => {
    const recreated = deployment('web', { container: NEEDY, strategy: { type: 'Recreate' } });
    expect((await exits(1, diff(ns, [recreated]))).output).toContain('"mailer" not found');
    await exits(0, apply(ns, [web()]));
    expect((await exits(1, diff(ns, [deployment('web', { container: NEEDY })]))).output).toContain(
      '"mailer" not found',
    );
    await exits(2, diff(ns, [recreated]));
    await exits(1, diff(ns, [annotated(recreated, { 'rollout-await/waive': 'MissingKey, MissingSecret' })]));
  });

  test('a scale-up that needs every old pod stops none', async ({ ns, expect }) => {
    await exits(0, apply(ns, [web()]));
    const { output } = await exits(1, diff(ns, [deployment('web', { container: NEEDY, replicas: 4 })]));
    expect(output).toContain('"mailer" not found');
  });

  test('what has done its work, or comes too late, is not expected to bring the Secret', async ({ ns, expect }) => {
    const widgets = await defineWidgets(ns);
    const maker = (spec) => annotated(widgets.manifest('mailer', { spec }), { 'rollout-await/skip': 'true' });
    const bystanders = [job('done', { pod: { serviceAccountName: 'default' } }), hook('smoke', 'post-upgrade')];
    const set = (container, spec = {}) => [
      web(IMAGE, { container, strategy: { type: 'Recreate' } }),
      maker(spec),
      ...bystanders,
    ];
    await deployed(ns, set({}));
    expect(problemsIn(await exits(2, preview(ns, set(NEEDY), '-o=json')))).toEqual(['web MissingSecret']);
    await exits(1, preview(ns, set(NEEDY, { fetch: 'key' })));
  });

  test('root under runAsNonRoot is foreseen', async ({ ns, expect }) => {
    const set = (securityContext) => [web(IMAGE, { pod: { securityContext }, strategy: { type: 'Recreate' } })];
    await exits(0, apply(ns, set({})));
    const refused = await exits(2, diff(ns, set({ runAsNonRoot: true, runAsUser: 0 }), '-o=json'));
    expect(problemsIn(refused)).toEqual(['web SecurityContextRefused']);
  });

  test('a DaemonSet does not lose all its nodes', async ({ ns, expect }) => {
    const nowhere = daemonSet('agent', { pod: { nodeSelector: { disk: 'sdd' } } });
    await exits(1, diff(ns, [nowhere]));
    await exits(0, apply(ns, [daemonSet('agent')]));
    const refused = await exits(2, apply(ns, [nowhere]));
    expect(refused.output).toContain('no node has the label disk=sdd');
    await exits(0, apply(ns, [nowhere], waiverIn(refused)));
  });

  test('nor in a rollback', async ({ ns, expect }) => {
    const strategy = { type: 'Recreate' };
    await ns.apply(secret('mailer', { key: 'value' }));
    await deployed(ns, [web(IMAGE, { strategy, container: NEEDY })], [web(NEXT_IMAGE, { strategy })]);
    await ns.delete('secret/mailer');
    await exits(2, rollback(ns, '--dry-run=server'));
    const refused = await exits(2, rollback(ns));
    expect([await imageOf(ns), (await revisionsOf(ns)).length]).toEqual([NEXT_IMAGE, 2]);
    await exits(0, rollback(ns, waiverIn(refused), '--wait=false'));
  });
});

describe.concurrent('what reaches pods is not cut off', () => {
  const byName = service('web', { ports: [{ port: 80, targetPort: 'http' }] });
  const first = [web(IMAGE, listening('http')), byName, ingress('web', 80)];
  const changed = (index, object) => first.with(index, object);

  test.for([
    ['a selector', changed(1, service('web', { ...byName.spec, selector: { app: 'wbe' } })), 'web NoMatchingPods'],
    ["a container's port name", changed(0, web(IMAGE, listening('web'))), 'web PortNotFound'],
    ['a target port', changed(1, service('web', { ports: [{ port: 80, targetPort: 9090 }] })), 'web PortNotFound'],
    [
      "a Service's port",
      changed(1, service('web', { ports: [{ port: 81, targetPort: 'http' }] })),
      'shop PortNotFound',
    ],
    ["an Ingress's backend", changed(2, ingress('wbe', 80)), 'shop MissingBackend'],
    ['pruning the workload alone', first.slice(1), 'web NoMatchingPods'],
  ])('by %s', async ([, next, problem], { ns, expect }) => {
    await deployed(ns, first);
    expect(problemsIn(await exits(2, deploy(ns, next, '-o=json')))).toContain(problem);
    expect(await revisionsOf(ns)).toEqual(['1 install ready']);
  });

  test.for([
    ['Service', [service('web', { selector: { app: 'green' } }), ingress('web', 8080)], 'web NoMatchingPods'],
    ['Ingress', [service('web'), service('green'), ingress('green', 8080)], 'shop NoMatchingPods'],
  ])('by moving a %s to pods that cannot start', async ([, ways, problem], { ns, expect }) => {
    await exits(0, apply(ns, [web(), service('web'), ingress('web', 8080)]));
    const next = [web(), deployment('green', { container: NEEDY }), ...ways];
    expect(problemsIn(await exits(2, diff(ns, next, '-o=json')))).toEqual([problem]);
    await exits(1, diff(ns, [...next, secret('mailer', { key: 'value' })]));
  });

  test('and a second try of a set that did so does not pass', async ({ ns, expect }) => {
    const cutOff = [web(), service('web', { selector: { app: 'wbe' } })];
    await deployed(ns, [web(), service('web')]);
    await exits(1, deploy(ns, cutOff, '--preflight=off'));
    expect((await exits(1, deploy(ns, cutOff))).output).toContain('app=wbe');
    await deployed(ns, [web(), service('web')]);
  });

  test('though it is outside the set', async ({ ns, expect }) => {
    await ns.apply(byName);
    await exits(0, apply(ns, [first[0]]));
    expect(problemsIn(await exits(2, apply(ns, [web(IMAGE, listening('web'))], '-o=json')))).toEqual([
      'web PortNotFound',
    ]);
  });

  test('a scale to zero, and a Service that goes with its workload, are no harm', async ({ ns, expect }) => {
    const rest = ['a', 'b', 'c'].map((name) => configMap(name));
    const up = [...rest, web(), service('web')];
    await deployed(ns, up, [...rest, web(IMAGE, { replicas: 0 }), service('web')]);
    await deployed(ns, [...rest, web(IMAGE, { replicas: 1 }), service('web')], rest);
    expect(await ns.find('service/web')).toBeUndefined();
  });

  test('unforeseen, it fails the run and is rolled back, unless it is waived', async ({ ns, expect }) => {
    const cutOff = [web(), service('web', { selector: { app: 'wbe' } })];
    await deployed(ns, [web(), service('web')]);
    await exits(1, deploy(ns, cutOff, '--preflight=off', '--rollback-on-failure'));
    expect((await ns.get('service/web')).spec.selector).toEqual({ app: 'web' });
    expect(await revisionsOf(ns)).toEqual(['1 install ready', '2 upgrade failed', '3 rollback ready']);
    expect((await exits(0, deploy(ns, cutOff, '--waive=NoMatchingPods:svc/web'))).output).toContain('waived');
  });

  test('a Service that is idle beside a working sibling is only a warning', async ({ ns, expect }) => {
    const byRole = (role) => service(role, { selector: { app: 'web', role } });
    await exits(0, apply(ns, [web(), byRole('primary'), byRole('replica')]));
    const [{ metadata }] = await ns.list('pod');
    await ns.patch(`pod/${metadata.name}`, { metadata: { labels: { role: 'primary' } } });
    await exits(0, command(ns, 'why'));
    await ns.apply(service('typo', { selector: { app: 'wbe' } }));
    expect((await command(ns, 'why')).code).not.toBe(0);
  });
});

test.concurrent.for([
  ['of the set', true],
  ['outside the set', false],
])('a key that a template %s needs is not removed', async ([, isInSet], { ns, expect }) => {
  const reader = deployment('web', { container: NEEDY });
  const set = (data) => [secret('mailer', data), ...(isInSet ? [reader] : [])];
  await exits(0, apply(ns, set({ key: 'first', spare: 'second' })));
  if (!isInSet) await ns.rollOut(reader);
  expect(problemsIn(await exits(2, apply(ns, set({ spare: 'second' }), '-o=json')))).toEqual(['web MissingKey']);
  await exits(0, apply(ns, set({ key: 'first' })));
});
