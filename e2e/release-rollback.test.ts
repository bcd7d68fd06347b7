import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { describe, vi } from 'vitest';
import { annotated, apply, exits, idle, LAST_APPLIED, RECREATE } from './support/applying.js';
import {
  configMap,
  IMAGE,
  job,
  MISSING_IMAGE,
  manifest,
  NEXT_IMAGE,
  readyAfter,
  script,
  secret,
  statefulSet,
} from './support/manifests.js';
import {
  BAD_IMAGE,
  claim,
  command,
  deploy,
  deployed,
  heldWeb,
  hook,
  imageOf,
  keptIn,
  maps,
  namesOf,
  revisionsOf,
  rollback,
  startDeploy,
  uidOf,
  web,
} from './support/releasing.js';
import { test } from './support/test.js';

vi.setConfig({ maxConcurrency: 6 });

const UNDO = '--rollback-on-failure';
const settings = (v: string) => configMap('settings', { v });
const settingOf = async (ns) => (await ns.get('configmap/settings')).data.v;

describe.concurrent('rollback', () => {
  test('passes over failed revisions, whatever the limit, and is what a failure hints at', async ({ ns, expect }) => {
    await exits(0, deploy(ns, [web(), settings('1')], '--history=2'));
    await exits(1, deploy(ns, [web(BAD_IMAGE), settings('2'), configMap('added')]));
    const { report } = await exits(1, deploy(ns, [web(MISSING_IMAGE), settings('3'), configMap('added')], '-o=json'));
    const hint = `kubectl rollout-await rollback shop -n ${ns.name}`;
    expect([report.release.hint, report.objects[0].causes[0].hint]).toEqual([
      hint,
      hint.replace(' -n ', ' --to-revision=1 -n '),
    ]);
    expect(await revisionsOf(ns)).toEqual(['1 install ready', '3 upgrade failed']);
    expect((await command(ns, 'history', 'shop')).stdout).toMatch(
      /cause: +deployment\/web: Image not found.*\n.*2 updated.*\n.*busybox:missing/,
    );

    expect((await exits(0, rollback(ns, '--dry-run=server'))).stdout).toContain('configmap/added (deleted)');
    expect(await settingOf(ns)).toBe('3');
    expect((await ns.shell(hint)).code).toBe(0);
    expect([await imageOf(ns), await settingOf(ns), await namesOf(ns, 'configmap')]).toEqual([
      IMAGE,
      '1',
      ['settings'],
    ]);
    expect(await revisionsOf(ns)).toEqual(['3 upgrade failed', '4 rollback ready']);
    expect(await namesOf(ns, 'secret')).toHaveLength(3);
  });

  test('goes to a named revision, and a repeated apply is none', async ({ ns, expect }) => {
    await deployed(ns, [settings('1')], [settings('2')], [settings('3')], [settings('3')]);
    await exits(0, rollback(ns));
    expect(await settingOf(ns)).toBe('2');
    await exits(0, rollback(ns, '--to-revision=1'));
    expect(await settingOf(ns)).toBe('1');
    expect((await exits(2, rollback(ns, '--to-revision=9'))).output).toContain('has no revision 9');
  });

  test('says why it has nowhere to go, and how to undo a change made by hand', async ({ ns, expect }) => {
    await deployed(ns, [settings('1')]);
    await exits(1, deploy(ns, [settings('2'), web(BAD_IMAGE)]));
    await exits(0, rollback(ns));
    expect((await exits(2, rollback(ns))).output).toContain('no good revision that differs from the present one, 3');

    await deployed(ns, [settings('4')]);
    await ns.kubectl('patch', 'cm/settings', '-p', '{"data":{"v":"by hand"}}');
    const flags = (await exits(2, rollback(ns))).output.match(/--force-conflicts|--to-revision=\d+/g);
    await exits(0, rollback(ns, ...flags));
    expect(await settingOf(ns)).toBe('4');
  });

  test('restores a set of several megabytes, and prints no Secret', async ({ ns, expect }) => {
    const set = () => [1, 2, 3].map((n) => secret(`big-${n}`, { blob: randomBytes(400_000).toString('base64') }));
    const [first, second] = [set(), set()];
    await deployed(ns, first, second);
    const runs = [
      rollback(ns, '--dry-run=server'),
      rollback(ns, '--dry-run=server', '-o=json'),
      command(ns, 'history', 'shop', '-o=json'),
    ];
    const outputs = await Promise.all(runs.map((run) => exits(0, run)));
    outputs.push(await exits(0, rollback(ns, '-o=jsonl', '-v', '--record=run.jsonl')));
    const said = outputs.map(({ output }) => output).join() + readFileSync(`${ns.folder}/run.jsonl`, 'utf8');
    const values = [...first, ...second].flatMap(({ stringData: { blob } }) => [blob, btoa(blob)]);
    expect(values.filter((value) => said.includes(value.slice(0, 24)))).toHaveLength(0);
    expect(atob((await ns.get('secret/big-1')).data.blob) === first[0].stringData.blob).toBe(true);
  });

  test("deletes a StatefulSet's broken pod, and no other", async ({ ns, expect }) => {
    const set = (image) => [statefulSet('db', { replicas: 2, image, container: readyAfter() })];
    await deployed(ns, set(IMAGE));
    const healthy = await uidOf(ns, 'pod/db-0');
    await exits(1, deploy(ns, set(BAD_IMAGE), '--preflight=warn'));
    expect((await rollback(ns, '--dry-run=server', '-o=json')).report.objects[0].deletesPods).toEqual(['db-1']);
    await exits(0, rollback(ns));
    expect([await uidOf(ns, 'pod/db-0'), (await ns.get('statefulset/db')).status.readyReplicas]).toEqual([healthy, 2]);
  });

  test('keeps a claim that has grown', async ({ ns, expect }) => {
    const volume = {
      capacity: { storage: '9Gi' },
      accessModes: ['ReadWriteOnce'],
      storageClassName: ns.name,
      hostPath: { path: '/unused' },
    };
    await ns.apply([
      manifest('storage.k8s.io/v1', 'StorageClass', ns.name, {
        provisioner: 'example.com/none',
        allowVolumeExpansion: true,
      }),
      manifest('v1', 'PersistentVolume', ns.name, { spec: volume }),
    ]);
    const data = (size) => claim('data', size, { storageClassName: ns.name, volumeName: ns.name });
    await deployed(ns, [data('1Gi'), web()]);
    await ns.until('pvc/data', ({ status }) => status.phase === 'Bound');
    await exits(1, deploy(ns, [data('2Gi'), web(BAD_IMAGE)]));
    expect((await exits(0, rollback(ns))).output).toContain('stays at 2Gi');
    expect([await imageOf(ns), (await ns.get('pvc/data')).spec.resources.requests.storage]).toEqual([IMAGE, '2Gi']);
  });

  test('is refused before any write if it would undo another immutable change', async ({ ns, expect }) => {
    const frozen = (v) => ({ ...configMap('frozen', { v }), immutable: true });
    await deployed(ns, [settings('1'), frozen('1')], [settings('2'), annotated(frozen('2'), RECREATE)]);
    expect((await exits(2, rollback(ns))).output).toContain('A rollback cannot undo this');
    expect([await settingOf(ns), await revisionsOf(ns)]).toEqual(['2', ['1 install ready', '2 upgrade ready']]);
  });

  test('keeps the count that an autoscaler set', async ({ ns, expect }) => {
    const paused = (image) => [
      annotated(idle('web', { image, replicas: 2, paused: true }), { 'rollout-await/skip': 'true' }),
    ];
    await deployed(ns, paused(IMAGE), paused(NEXT_IMAGE));
    const path = `/apis/apps/v1/namespaces/${ns.name}/deployments/web/scale?fieldManager=kube-controller-manager`;
    await ns.api.json(path, { method: 'PATCH', patch: 'merge', body: { spec: { replicas: 8 } } });
    await exits(0, rollback(ns));
    expect([await imageOf(ns), (await ns.get('deployment/web')).spec.replicas]).toEqual([IMAGE, 8]);
  });

  test('deletes nothing that was there before it joined, and restores it', async ({ ns, expect }) => {
    await deployed(ns, maps('a'));
    await ns.kubectlApply(settings('theirs'));
    await exits(1, deploy(ns, [configMap('a'), settings('ours'), web(BAD_IMAGE)], UNDO));
    expect([await settingOf(ns), await ns.list('deployment')]).toEqual(['theirs', []]);
    expect(keptIn(await exits(0, deploy(ns, maps('a'), '-o=json')))).toEqual(['settings NotOurs']);
    await deployed(ns, [...maps('a'), settings('ours')]);
    expect(keptIn(await exits(0, rollback(ns, '--to-revision=1', '-o=json')))).toEqual(['settings Postponed']);
  });

  test('takes no object that a failed revision never wrote, and says which Job ran', async ({ ns, expect }) => {
    await deployed(ns, maps('a'));
    await ns.kubectlApply(settings('theirs'));
    const { metadata } = await ns.get('configmap/settings');
    await exits(1, deploy(ns, [...maps('a'), settings('ours'), hook('migrate', 'pre-upgrade', 'exit 1')]));
    expect((await exits(0, rollback(ns, '--to-revision=1'))).output).toContain('job/migrate is not undone');
    await exits(0, rollback(ns, '--to-revision=2'));
    await deployed(ns, maps('a'));
    expect((await ns.get('configmap/settings')).metadata).toEqual(metadata);
  });

  test('that was cut short goes on to the same revision', async ({ ns, expect }) => {
    await ns.apply(secret('go'));
    await deployed(ns, [heldWeb(IMAGE)], [web(NEXT_IMAGE, { strategy: { type: 'Recreate' } })]);
    await ns.delete('secret/go');
    const run = ns.start(['rollback', 'shop']);
    await run.untilOutput('deployment/web updated');
    run.signal('SIGINT');
    await run.result;
    expect((await rollback(ns, '--dry-run=server', '-o=json')).report.release.restores).toBe(1);
  });

  test('passes over an unawaited revision once that has been seen to fail', async ({ ns, expect }) => {
    await deployed(ns, [web()]);
    await exits(0, deploy(ns, [web(BAD_IMAGE)], '--wait=false'));
    await exits(1, deploy(ns, [web(`${BAD_IMAGE}2`)], UNDO));
    await exits(0, rollback(ns));
    expect(await imageOf(ns)).toBe(IMAGE);
  });
});

describe.concurrent('rollback on failure', () => {
  test('reads the cause and the log first, and keeps the exit code, in every output', async ({ ns, expect }) => {
    await deployed(ns, [web(), settings('1')]);
    const broken = web(NEXT_IMAGE, { container: script('echo unknown setting; exit 1') });
    const files = ['--junit=junit.xml', '--summary=summary.md', '--record=run.jsonl'];
    const { report, stdout } = await exits(1, deploy(ns, [broken, settings('2')], UNDO, '-o=jsonl', ...files));
    expect(report.objects[0].causes[0].logs).toContain('unknown setting');
    expect(report).toMatchObject({
      outcome: 'failed',
      rollback: { outcome: 'ready', release: { revision: 3, restores: 1 } },
    });
    expect(stdout.match(/^{"apiVersion":"[^"]*","kind":"(Report|RollingBack)"/gm)).toHaveLength(2);
    expect(report.objects[0].causes[0].hint, 'its pod is gone').toBeUndefined();
    expect([await imageOf(ns), await settingOf(ns)]).toEqual([IMAGE, '1']);
    const read = (name) => readFileSync(`${ns.folder}/${name}`, 'utf8');
    expect(read('junit.xml').match(/<testsuite name="[^"]*" tests="2" failures="\d"/g)).toEqual([
      '<testsuite name="rollout-await" tests="2" failures="1"',
      '<testsuite name="rollback" tests="2" failures="0"',
    ]);
    expect(read('summary.md')).toContain('rolled back to revision 1');
    expect((await exits(1, command(ns, 'replay', 'run.jsonl'))).stdout).toMatch(
      /unknown setting.*rolled back to revision 1/s,
    );
  });

  test.for([['--release=shop'], ['--keep-going']])(
    'deletes nothing of a first install, with %s',
    async ([flag], { ns, expect }) => {
      const { report } = await exits(
        1,
        apply(ns, [web(BAD_IMAGE), settings('1'), claim('data')], flag, UNDO, '-o=json'),
      );
      expect(report.rollback).toBeUndefined();
      await ns.kubectl('get', 'deploy/web', 'cm/settings', 'pvc/data');
    },
  );

  test.for([['--release=shop'], ['--keep-going']])(
    'goes back to what kubectl had applied, with %s',
    async ([flag], { ns, expect }) => {
      await ns.kubectlApply([web(IMAGE, { container: { env: [{ name: 'OLD', value: '1' }] } }), settings('1')]);
      await ns.patch('configmap/settings', { data: { theirs: '1' } });
      await ns.untilRolledOut('deployment/web');
      const { template } = (await ns.get('deployment/web')).spec;
      const result = await exits(
        1,
        apply(
          ns,
          [web(BAD_IMAGE), settings('2'), configMap('added'), claim('data')],
          flag,
          UNDO,
          '--stable-for=0',
          '-o=json',
        ),
      );
      expect([result.report.rollback.outcome, keptIn({ report: result.report.rollback })]).toEqual([
        'ready',
        ['data Data'],
      ]);
      const { spec, metadata } = await ns.get('deployment/web');
      expect([spec.template, metadata.annotations[LAST_APPLIED]]).toEqual([template, undefined]);
      expect([(await ns.get('configmap/settings')).data, await namesOf(ns, 'configmap')]).toEqual([
        { v: '1', theirs: '1' },
        ['settings'],
      ]);
    },
  );

  test('undoes a set whose writing failed midway', async ({ ns, expect }) => {
    await deployed(ns, [settings('1'), idle('web')]);
    const proxy = await ns.faultProxy();
    proxy.inject(
      ({ method, path, query }) =>
        method === 'PATCH' && !query.has('dryRun') && path.endsWith('/denied') && { type: 'status', code: 403 },
    );
    const { code } = await startDeploy(
      ns,
      [settings('2'), configMap('added'), idle('web'), idle('denied')],
      [UNDO],
      proxy.kubeconfig,
    ).result;
    expect([code, await settingOf(ns), await namesOf(ns, 'configmap')]).toEqual([2, '1', ['settings']]);
  });

  test('runs no Job again, and gives both causes if it fails too', async ({ ns, expect }) => {
    const needy = web(IMAGE, { container: { envFrom: [{ secretRef: { name: 'go' } }] } });
    await ns.apply(secret('go'));
    await deployed(ns, [needy, job('migrate-1')]);
    await ns.delete('secret/go');
    await ns.delete('job/migrate-1');
    const { report, output } = await exits(
      1,
      deploy(
        ns,
        [web(BAD_IMAGE, { strategy: { type: 'Recreate' } }), job('migrate-2')],
        UNDO,
        '--preflight=warn',
        '-o=json',
      ),
    );
    expect([report, report.rollback].map(({ objects }) => objects[0].reason)).toEqual([
      'InvalidImageName',
      'MissingSecret',
    ]);
    expect(output).toContain('job/migrate-1 is left as it is: a rollback runs no Job again');
    expect([await ns.find('job/migrate-1'), await revisionsOf(ns)]).toEqual([
      undefined,
      ['1 install ready', '2 upgrade failed', '3 rollback failed'],
    ]);
  });

  test('follows a timeout, with a deadline of its own, and runs the rollback hooks', async ({ ns, expect }) => {
    await deployed(ns, [settings('1'), annotated(configMap('undone'), { 'helm.sh/hook': 'post-rollback' })]);
    const run = startDeploy(ns, [settings('2'), heldWeb(IMAGE)], [UNDO, '--timeout=15s', '-o=json']);
    const { code, report } = await run.result;
    expect([code, report.rollback.outcome, await namesOf(ns, 'configmap')]).toEqual([
      3,
      'ready',
      ['settings', 'undone'],
    ]);
  });

  test.for(['a signal', 'Superseded'])('does not follow %s', async (ending, { ns, expect }) => {
    await deployed(ns, [web(), settings('1')]);
    const run = startDeploy(ns, [heldWeb(NEXT_IMAGE), settings('2')], [UNDO, '-o=json']);
    await run.untilOutput('Secret not found');
    if (ending === 'a signal') run.signal('SIGTERM');
    else await ns.kubectl('set', 'image', 'deploy/web', 'app=busybox:theirs');
    const { code, report } = await run.result;
    expect([code, report.rollback, await settingOf(ns)]).toEqual([ending === 'a signal' ? 143 : 1, undefined, '2']);
    expect((await revisionsOf(ns)).at(-1)).toBe(`2 upgrade ${report.outcome}`);
    expect(await ns.list('lease')).toEqual([]);
  });

  test('has nothing to do after a hook that failed before any write', async ({ ns, expect }) => {
    await deployed(ns, [settings('1')]);
    const { output } = await exits(1, deploy(ns, [settings('2'), hook('migrate', 'pre-upgrade', 'exit 1')], UNDO));
    expect(output).toContain('the objects are still those of revision 1');
  });
});
