import { describe } from 'vitest';
import { annotated, apply, diff, exits, RECREATE } from './support/applying.js';
import { configMap, IMAGE, SERVE, script, secret } from './support/manifests.js';
import { BAD_IMAGE, deploy, deployed, rollback, web } from './support/releasing.js';
import { test } from './support/test.js';

const env = [{ name: 'CODE', valueFrom: { configMapKeyRef: { name: 'settings', key: 'code' } } }];
/** It crashes unless the setting is a command that succeeds. */
const READING = { env, ...script(`echo "has $(CODE)"; $(CODE) || exit 1; ${SERVE}`) };
const READER = web(IMAGE, { container: READING });
const settings = (code, more = {}) => configMap('settings', { code, ...more });
const generationOf = async (ns) => (await ns.get('deployment/web')).metadata.generation;

async function valuesInPods(ns) {
  const pods = (await ns.list('pod')).filter(({ metadata }) => !metadata.deletionTimestamp);
  return Promise.all(pods.map(async ({ metadata }) => (await ns.logs(metadata.name)).trim()));
}

describe.concurrent('a changed setting that is read at start-up', () => {
  test('goes live, as diff says, and comes back in a rollback', async ({ ns, expect }) => {
    await deployed(ns, [settings('true'), READER]);
    const { report } = await exits(1, diff(ns, [settings('true again'), READER], '--release=shop', '-o=json'));
    expect(report.objects.find(({ name }) => name === 'web')).toMatchObject({
      replacesPods: true,
      restartsFor: ['configmap/settings'],
    });
    await deployed(ns, [settings('true again'), READER]);
    expect(await valuesInPods(ns)).toEqual(['has true again']);
    await exits(0, diff(ns, [settings('true again'), READER], '--release=shop'));
    await exits(0, rollback(ns));
    expect(await valuesInPods(ns)).toEqual(['has true']);
    await exits(0, diff(ns, [settings('true'), READER], '--release=shop'));
  });

  test.for([[['--release=shop']], [[]]])(
    'fails now if it is bad, and is undone (%j)',
    async ([flags], { ns, expect }) => {
      await exits(0, apply(ns, [settings('true'), READER], ...flags));
      const failing = apply(ns, [settings('false'), READER], ...flags, '--grace=CrashLoop=1s', '--rollback-on-failure');
      expect((await exits(1, failing)).output).toContain('has false');
      expect(await valuesInPods(ns)).toEqual(['has true']);
      await exits(0, diff(ns, [settings('true'), READER], ...flags));
    },
  );

  test('goes live in the next run, if the first stopped between the two writes', async ({ ns, expect }) => {
    const gate = (data) => annotated(configMap('gate', data), { 'rollout-await/ready-when': 'has(data.open)' });
    const held = annotated(READER, { 'config.kubernetes.io/depends-on': '/ConfigMap/gate' });
    await exits(0, apply(ns, [gate({ open: 'yes' }), settings('true'), held]));
    const killed = ns.start(['apply', '-f', '-'], { input: [gate({ shut: 'yes' }), settings('true again'), held] });
    await ns.until('configmap/settings', ({ data }) => data.code === 'true again');
    killed.signal('SIGKILL');
    await killed.result;
    await exits(0, apply(ns, [gate({ open: 'yes' }), settings('true again'), held]));
    expect(await valuesInPods(ns)).toEqual(['has true again']);
  });

  test('comes back in a pod of the old template that started meanwhile', async ({ ns, expect }) => {
    await deployed(ns, [settings('true'), READER]);
    const [old] = await ns.list('pod');
    await exits(1, deploy(ns, [settings('true again'), web(BAD_IMAGE, { container: READING })]));
    await ns.delete(`pod/${old.metadata.name}`);
    await ns.until(
      'pod',
      ({ metadata, status }) => metadata.uid !== old.metadata.uid && status.containerStatuses?.[0].ready,
    );
    await exits(0, rollback(ns));
    expect(await valuesInPods(ns)).toEqual(['has true']);
  });

  test('goes live if it was edited by hand, and then put in the manifest', async ({ ns, expect }) => {
    await exits(0, apply(ns, [settings('true'), READER]));
    const [{ status }] = await ns.list('pod');
    // Timestamps have whole seconds.
    await ns.until(() => Date.now() > Date.parse(status.containerStatuses[0].state.running.startedAt) + 2000);
    await ns.kubectl('patch', 'configmap/settings', '-p', '{"data":{"code":"true again"}}');
    await exits(0, apply(ns, [settings('true again'), READER]));
    expect(await valuesInPods(ns)).toEqual(['has true again']);
    await exits(0, diff(ns, [settings('true again'), READER]));
  });

  test('is refused in an immutable object, unless the old pods go first', async ({ ns, expect }) => {
    const frozen = (code) => annotated({ ...settings(code), immutable: true }, RECREATE);
    await exits(0, apply(ns, [frozen('true'), READER]));
    expect((await exits(2, diff(ns, [frozen('true again'), READER]))).output).toContain('--waive=ImmutableInUse');
    await exits(
      0,
      apply(ns, [frozen('true again'), web(IMAGE, { container: READING, strategy: { type: 'Recreate' } })]),
    );
    expect(await valuesInPods(ns)).toEqual(['has true again']);
  });

  test('restarts nothing in a takeover, or for a key that is not read', async ({ ns, expect }) => {
    await ns.kubectlApply([settings('true'), READER]);
    await deployed(ns, [settings('true'), READER], [settings('true', { other: 'new' }), READER]);
    expect(await ns.list('replicaset')).toHaveLength(1);
  });

  test.for([
    ['the flag', READER, ['--restart-on-config=false']],
    ['the annotation', annotated(READER, { 'rollout-await/restart-on-config': 'false' }), []],
  ])('is only named after %s', async ([, reader, flags], { ns, expect }) => {
    await deployed(ns, [settings('true'), reader]);
    const generation = await generationOf(ns);
    expect((await exits(0, deploy(ns, [settings('true again'), reader], ...flags))).output).toContain(
      'will not restart',
    );
    expect(await generationOf(ns)).toBe(generation);
  });

  test('is only named for a workload outside the set', async ({ ns, expect }) => {
    await exits(0, apply(ns, [settings('true')]));
    await ns.rollOut(READER);
    expect((await exits(0, apply(ns, [settings('true again')]))).output).toContain('deployment/web will not restart');
    expect(await generationOf(ns)).toBe(1);
  });

  test('is left to Reloader, whose restart is awaited', async ({ ns, expect }) => {
    const reader = annotated(READER, { 'reloader.stakater.com/auto': 'true' });
    await exits(0, apply(ns, [settings('true'), reader]));
    const run = ns.start(['apply', '-f', '-', '--stable-for=0'], { input: [settings('true again'), reader] });
    await run.untilOutput('Reloader');
    await ns.patch('deployment/web', { spec: { template: { metadata: { annotations: { reloaded: 'now' } } } } });
    expect((await run.result).code).toBe(0);
    expect([await valuesInPods(ns), await generationOf(ns)]).toEqual([['has true again'], 2]);
  });

  test('is unverified if Reloader does nothing, and refused if its restart would do harm', async ({ ns, expect }) => {
    const container = { ...READING, envFrom: [{ secretRef: { name: 'mailer' } }] };
    const reader = annotated(web(IMAGE, { container, strategy: { type: 'Recreate' } }), {
      'reloader.stakater.com/auto': 'true',
    });
    await ns.apply(secret('mailer'));
    await exits(0, apply(ns, [settings('true'), reader]));
    const { report } = await exits(0, apply(ns, [settings('true again'), reader], '-o=json'));
    expect(report.objects.find(({ name }) => name === 'web').state).toBe('unverified');
    await ns.delete('secret/mailer');
    await exits(2, diff(ns, [settings('true'), reader]));
  });

  test("shows nothing of a Secret's value in the template", async ({ ns, expect }) => {
    const reader = web(IMAGE, { container: { envFrom: [{ secretRef: { name: 'db' } }] } });
    await exits(0, apply(ns, [secret('db', { PASSWORD: 'first-s3cret' }), reader]));
    const { output } = await exits(1, diff(ns, [secret('db', { PASSWORD: 'second-s3cret' }), reader]));
    expect(output).toMatch(/pods will be replaced.*secret\/db/);
    expect(output).not.toContain('s3cret');
  });
});
