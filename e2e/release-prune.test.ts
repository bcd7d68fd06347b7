import { describe, vi } from 'vitest';
import { annotated, apply, exits, idle } from './support/applying.js';
import {
  configMap,
  crd,
  deployment,
  manifest,
  NEXT_IMAGE,
  pod,
  secret,
  service,
  statefulSet,
} from './support/manifests.js';
import {
  BAD_IMAGE,
  claim,
  command,
  deploy,
  deployed,
  hook,
  keptIn,
  maps,
  namesOf,
  PARENT,
  PART_OF,
  preview,
  revisionsOf,
  rollback,
  startDeploy,
  uidOf,
  uninstall,
  web,
} from './support/releasing.js';
import { test } from './support/test.js';

vi.setConfig({ maxConcurrency: 6 });

const TEN = maps(...'abcdefghij');
const JSON_OUT = '-o=json';
const isDeletion = ({ method, query }) => method === 'DELETE' && !query.has('dryRun');

describe.concurrent('a set is refused, and nothing deleted, if', () => {
  test('it is empty, has only hooks, or is narrowed by -l', async ({ ns, expect }) => {
    await deployed(ns, TEN);
    await exits(2, deploy(ns, []));
    expect((await exits(2, deploy(ns, [hook('migrate', 'pre-upgrade')]))).output).toContain('use uninstall');
    expect((await exits(2, deploy(ns, TEN, '-l', 'a=b'))).output).toContain('cannot be combined with -l');
    expect(await namesOf(ns, 'configmap')).toHaveLength(10);
  });

  test('it has lost most of its objects, which putting the pruning off does not hide', async ({ ns, expect }) => {
    await deployed(ns, TEN);
    expect((await exits(2, deploy(ns, maps('a')))).output).toMatch(
      /would delete 9 of the release's 10 objects.*--allow-mass-prune/,
    );
    expect(keptIn(await exits(0, deploy(ns, maps('a'), '--prune=false', JSON_OUT)))).toHaveLength(9);
    await exits(2, deploy(ns, maps('a')));
    expect(await namesOf(ns, 'configmap')).toHaveLength(10);
    await exits(0, deploy(ns, maps('a'), '--allow-mass-prune'));
    expect(await namesOf(ns, 'configmap')).toEqual(['a']);
  });

  test("its parent is kubectl's, or has another ID", async ({ ns, expect }) => {
    await deployed(ns, maps('a', 'b'));
    const { labels, annotations } = (await ns.get(`secret/${PARENT}`)).metadata;
    await ns.patch(`secret/${PARENT}`, {
      metadata: { annotations: { 'applyset.kubernetes.io/tooling': 'kubectl/v1.34.0' } },
    });
    expect((await exits(2, deploy(ns, maps('a')))).output).toContain('belongs to kubectl');
    await ns.patch(`secret/${PARENT}`, {
      metadata: { annotations, labels: { ...labels, 'applyset.kubernetes.io/id': 'applyset-x-v1' } },
    });
    expect((await exits(2, deploy(ns, maps('a')))).output).toContain('applyset.kubernetes.io/id does not match');
    expect(await namesOf(ns, 'configmap')).toEqual(['a', 'b']);
  });

  test("its name or an object is that of kubectl's ApplySet, until it is adopted", async ({ ns, expect }) => {
    const flags = [
      'apply',
      '--server-side',
      '--field-manager=theirs',
      '--prune',
      '--applyset=shop',
      '-n',
      ns.name,
      '-f',
      '-',
    ];
    expect((await ns.runKubectl(flags, { input: maps('a'), env: { KUBECTL_APPLYSET: 'true' } })).code).toBe(0);
    expect((await exits(2, deploy(ns, maps('b')))).output).toContain('already the name of an ApplySet');
    expect((await exits(2, apply(ns, maps('a'), '--release=blog'))).output).toContain("another tool's ApplySet");
    expect(await namesOf(ns, 'secret')).toEqual(['shop']);
    await exits(0, deploy(ns, maps('a'), '--adopt'));
    await exits(0, preview(ns, maps('a')));
  });

  test('a dropped Service holds its node port, and the advice fixes that', async ({ ns, expect }) => {
    await deployed(ns, [service('old', { type: 'NodePort' })]);
    const { ports } = (await ns.get('service/old')).spec;
    const renamed = [service('new', { type: 'NodePort', ports })];
    const { output } = await exits(2, deploy(ns, renamed));
    expect(output).toContain(`service/old holds the node port ${ports[0].nodePort}`);
    expect((await ns.shell(/kubectl delete .*/.exec(output)[0])).code).toBe(0);
    await ns.until(async () => (await deploy(ns, renamed)).code === 0);
  });
});

describe.concurrent('pruning', () => {
  test('is shown by diff, and takes the last object of a kind and of a namespace', async ({ ns, expect }) => {
    const other = `${ns.name}-other`;
    await ns.apply(manifest('v1', 'Namespace', other));
    const far = manifest('v1', 'ConfigMap', 'far', { metadata: { namespace: other } });
    await deployed(ns, [...maps('a'), secret('password', { p: 'hunter2-hunter2' }), far, web()]);
    const { report, stdout } = await exits(1, preview(ns, maps('a'), JSON_OUT, '--allow-mass-prune'));
    expect(report.objects.map(({ name, change }) => `${name} ${change}`)).toEqual([
      'a unchanged',
      'web deleted',
      'password deleted',
      'far deleted',
    ]);
    expect(stdout).not.toMatch(/hunter2|aHVudGVy/);
    await exits(0, deploy(ns, maps('a'), '--allow-mass-prune'));
    expect(await ns.kubectl('get', 'cm/far', '-n', other, '--ignore-not-found')).toBe('');
    expect([await ns.find('secret/password'), await ns.list('deployment')]).toEqual([undefined, []]);
    expect((await ns.get(`secret/${PARENT}`)).metadata.annotations).toMatchObject({
      'applyset.kubernetes.io/contains-group-kinds': 'ConfigMap',
      'applyset.kubernetes.io/additional-namespaces': '',
    });
    await exits(0, preview(ns, maps('a')));
  });

  test('that was denied is tried again by the next run', async ({ ns, expect }) => {
    await deployed(ns, maps('a', 'b'));
    const proxy = await ns.faultProxy();
    proxy.inject((request) => isDeletion(request) && request.path.endsWith('/b') && { type: 'status', code: 403 });
    expect((await startDeploy(ns, maps('a'), [], proxy.kubeconfig).result).code).toBe(2);
    expect([await namesOf(ns, 'configmap'), await revisionsOf(ns)]).toEqual([
      ['a', 'b'],
      ['1 install ready', '2 upgrade ready'],
    ]);
    await deployed(ns, maps('a'));
    expect(await namesOf(ns, 'configmap')).toEqual(['a']);
  });

  test('keeps a Namespace, a CRD and a claim until it is told not to', async ({ ns, expect }) => {
    const other = `${ns.name}-other`;
    await ns.apply(manifest('v1', 'Namespace', other));
    await deployed(ns, [configMap('a'), manifest('v1', 'Namespace', other), crd(ns.group, 'Widget'), claim('data')]);
    await ns.apply([
      manifest(`${ns.group}/v1`, 'Widget', 'w'),
      manifest('v1', 'ConfigMap', 'theirs', { metadata: { namespace: other } }),
    ]);
    const kept = ['data Data', `${other} Data`, `widgets.${ns.group} Data`];
    expect(keptIn(await exits(0, deploy(ns, maps('a'), JSON_OUT)))).toEqual(kept);
    expect(keptIn(await exits(0, uninstall(ns, '--dry-run=server', JSON_OUT)))).toEqual(kept);
    await ns.kubectl('get', `widgets.${ns.group}/w`, 'pvc/data');
    await ns.kubectl('get', 'cm/theirs', '-n', other);
    // A controller has to take the claim's finalizer off, and the run waits for that only as long as the grace period.
    await exits(0, deploy(ns, [configMap('a'), manifest('v1', 'Namespace', other)], '--prune-data', '--grace=1m'));
    expect([await ns.list('persistentvolumeclaim'), await ns.find(`crd/widgets.${ns.group}`)]).toEqual([[], undefined]);
  });

  test('takes no claim along with its owner, nor a kept object with its CRD', async ({ ns, expect }) => {
    const db = statefulSet('db', { replicas: 0, persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete' } });
    const widget = annotated(manifest(`${ns.group}/v1`, 'Widget', 'w'), { 'rollout-await/skip': 'true' });
    await deployed(ns, [configMap('a'), db, crd(ns.group, 'Widget'), widget]);
    for (const [name, owner] of [
      ['of-db', 'statefulset/db'],
      ['of-widget', `widgets.${ns.group}/w`],
    ] as const) {
      const { apiVersion, kind, metadata } = await ns.get(owner);
      const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid }];
      await ns.apply({ ...claim(name), metadata: { name, ownerReferences } });
    }
    expect(keptIn(await exits(0, deploy(ns, maps('a'), JSON_OUT)))).toEqual(['w Data', `widgets.${ns.group} Data`]);
    expect([await ns.list('statefulset'), (await ns.get('pvc/of-db')).metadata.ownerReferences]).toEqual([
      [],
      undefined,
    ]);
    await ns.patch(`widgets.${ns.group}/w`, { metadata: { annotations: { 'rollout-await/keep': 'true' } } });
    expect(keptIn(await exits(0, deploy(ns, maps('a'), '--prune-data', JSON_OUT)))).toEqual([
      'w KeepMarker',
      `widgets.${ns.group} Data`,
    ]);
    expect(await namesOf(ns, 'persistentvolumeclaim')).toEqual(['of-db', 'of-widget']);
  });

  test('takes no kept object along with its owner, nor one that a Namespace holds', async ({ ns, expect }) => {
    const other = `${ns.name}-other`;
    await ns.apply(manifest('v1', 'Namespace', other));
    const marked = { 'rollout-await/keep': 'true' };
    await deployed(ns, [
      ...maps('a', 'owner'),
      annotated(configMap('child'), marked),
      manifest('v1', 'Namespace', other),
    ]);
    const ownerReferences = [
      { apiVersion: 'v1', kind: 'ConfigMap', name: 'owner', uid: await uidOf(ns, 'configmap/owner') },
    ];
    await ns.patch('configmap/child', { metadata: { ownerReferences } });
    await ns.apply(manifest('v1', 'ConfigMap', 'theirs', { metadata: { namespace: other, annotations: marked } }));
    expect(keptIn(await exits(0, uninstall(ns, '--prune-data', JSON_OUT)))).toEqual([
      'child KeepMarker',
      `${other} Data`,
      'owner Data',
    ]);
  });

  test('respects a keep marker that a failed revision did not get to write', async ({ ns, expect }) => {
    await deployed(ns, maps('a', 'precious'));
    const precious = annotated(configMap('precious'), { 'rollout-await/keep': 'true' });
    await exits(1, deploy(ns, [configMap('a'), precious, hook('migrate', 'pre-upgrade', 'exit 1')]));
    expect(keptIn(await exits(0, uninstall(ns, JSON_OUT)))).toEqual(['migrate Hook', 'precious KeepMarker']);
  });

  test('does not count what failed revisions have left as a mass deletion', async ({ ns, expect }) => {
    const set = (hash, ...more) => [...maps(`a-5f7d${hash}`, `b-5f7d${hash}`, `c-5f7d${hash}`), ...more];
    await deployed(ns, set(1));
    for (const hash of [2, 3]) await exits(1, deploy(ns, set(hash, web(BAD_IMAGE))));
    await deployed(ns, set(4));
    expect(await namesOf(ns, 'configmap')).toEqual(['a-5f7d4', 'b-5f7d4', 'c-5f7d4']);
  });

  test('that outlasts the timeout does not fail a good rollout', async ({ ns, expect }) => {
    await deployed(ns, [configMap('a'), deployment('old')]);
    const [{ metadata }] = await ns.list('pod');
    await ns.patch(`pod/${metadata.name}`, { metadata: { finalizers: ['example.com/held'] } });
    const { report } = await exits(0, deploy(ns, [configMap('a')], '--timeout=12s', JSON_OUT));
    expect(report.objects[1]).toMatchObject({ name: 'old', deleted: true, reason: 'Terminating' });
    await ns.patch(`pod/${metadata.name}`, { metadata: { finalizers: null } });
  });

  test('respects a keep marker, live or in the manifest, and so does uninstall', async ({ ns, expect }) => {
    const helm = annotated(configMap('helm'), { 'helm.sh/resource-policy': 'keep' });
    const flux = annotated(configMap('flux'), { 'kustomize.toolkit.fluxcd.io/prune': 'disabled' });
    await deployed(ns, [...maps('a', 'argo'), helm, flux, claim('data')]);
    await ns.patch('configmap/helm', { metadata: { annotations: { 'helm.sh/resource-policy': null } } });
    await ns.patch('configmap/argo', {
      metadata: { annotations: { 'argocd.argoproj.io/sync-options': 'Replace=true, Prune=false' } },
    });
    const kept = ['argo KeepMarker', 'data Data', 'flux KeepMarker', 'helm KeepMarker'];
    expect(keptIn(await exits(0, deploy(ns, maps('a'), JSON_OUT)))).toEqual(kept);
    expect(keptIn(await exits(0, uninstall(ns, JSON_OUT)))).toEqual(kept);
    expect([await namesOf(ns, 'configmap'), await namesOf(ns, 'persistentvolumeclaim')]).toEqual([
      ['argo', 'flux', 'helm'],
      ['data'],
    ]);
  });

  test("leaves objects that only copy a member's labels, even under a member's name", async ({ ns, expect }) => {
    await deployed(ns, maps('a', 'again', 'dropped'));
    const { labels, annotations } = (await ns.get('configmap/a')).metadata;
    const copy = (object) => ({ ...object, metadata: { name: object.metadata.name, labels, annotations } });
    await ns.delete('configmap/again');
    const slice = manifest('discovery.k8s.io/v1', 'EndpointSlice', 'copy', { addressType: 'IPv4', endpoints: [] });
    await ns.apply(
      [configMap('again'), claim('copy'), manifest('v1', 'Endpoints', 'copy'), slice].map(copy),
      'rollout-await',
    );
    expect(keptIn(await exits(0, deploy(ns, maps('a'), '--prune-data', JSON_OUT)))).toEqual(['again NotOurs']);
    expect(await namesOf(ns, 'configmap')).toEqual(['a', 'again']);
    await ns.kubectl('get', 'pvc/copy', 'endpoints/copy', 'endpointslice/copy');
  });

  test('spares what is created again, or marked, after the check', async ({ ns, expect }) => {
    await deployed(ns, maps('a', 'again', 'marked'));
    const held = pod('held', { container: { envFrom: [{ secretRef: { name: 'go' } }] } });
    const run = startDeploy(ns, [configMap('a'), held], [JSON_OUT]);
    await ns.until('pod/held');
    const { labels, annotations } = (await ns.get('configmap/again')).metadata;
    await ns.delete('configmap/again');
    await ns.apply(manifest('v1', 'ConfigMap', 'again', { metadata: { labels, annotations } }), 'rollout-await');
    await ns.patch('configmap/marked', { metadata: { annotations: { 'rollout-await/keep': 'true' } } });
    await ns.apply(secret('go'));
    expect(keptIn(await run.result)).toEqual(['again NotOurs', 'marked KeepMarker']);
    expect(await namesOf(ns, 'configmap')).toEqual(['a', 'again', 'marked']);
  });

  test('of one release spares what another has adopted, and so do its rollback and uninstall', async ({
    ns,
    expect,
  }) => {
    await deployed(
      ns,
      [configMap('a', { v: '1' }), configMap('shared', { by: 'shop' })],
      [configMap('a', { v: '2' }), configMap('shared', { by: 'shop' })],
    );
    const theirs = [configMap('shared', { by: 'blog' })];
    expect((await exits(2, apply(ns, theirs, '--release=blog'))).output).toContain(
      `belongs to the release "shop" in namespace "${ns.name}"`,
    );
    await exits(0, apply(ns, theirs, '--release=blog', '--adopt'));
    await exits(0, rollback(ns));
    expect((await ns.get('configmap/a')).data.v).toBe('1');
    await deployed(ns, maps('a'));
    await exits(0, uninstall(ns));
    expect((await ns.get('configmap/shared')).data.by).toBe('blog');
    await exits(0, apply(ns, theirs, '--release=blog'));
  });

  test('does not take a new API version or group for another object', async ({ ns, expect }) => {
    const spec = { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' }, maxReplicas: 2 };
    const skipped = (object) => annotated(object, { 'rollout-await/skip': 'true' });
    const autoscaler = (version) =>
      skipped(manifest(`autoscaling/${version}`, 'HorizontalPodAutoscaler', 'web', { spec }));
    // An Event is the one kind that two groups still serve.
    const regarding = { apiVersion: 'v1', kind: 'ConfigMap', namespace: ns.name, name: 'a' };
    const note = {
      eventTime: '2026-01-01T00:00:00.000000Z',
      reportingInstance: 'a',
      action: 'A',
      reason: 'A',
      type: 'Normal',
    };
    const before = manifest('v1', 'Event', 'e', { ...note, reportingComponent: 'a.io/a', involvedObject: regarding });
    const after = manifest('events.k8s.io/v1', 'Event', 'e', { ...note, reportingController: 'a.io/a', regarding });
    await deployed(ns, [autoscaler('v1'), skipped(before)]);
    const uids = () => Promise.all([uidOf(ns, 'hpa/web'), uidOf(ns, 'event/e')]);
    const were = await uids();
    await deployed(ns, [autoscaler('v2'), skipped(after)]);
    expect(await uids()).toEqual(were);
  });

  test('of a ConfigMap waits for a good rollout, and for its last pod', async ({ ns, expect }) => {
    const reading = (name) => ({ envFrom: [{ configMapRef: { name } }] });
    const set = (name, image?) => [configMap(name), web(image, { container: reading(name) })];
    await deployed(ns, set('aaa'));
    await exits(1, deploy(ns, set('bbb', BAD_IMAGE)));
    expect(await namesOf(ns, 'configmap')).toEqual(['aaa', 'bbb']);
    await ns.apply(pod('debug', { container: reading('aaa') }));
    expect(keptIn(await exits(1, preview(ns, set('ccc'), JSON_OUT)))).toEqual(['aaa InUse']);
    expect(keptIn(await exits(0, deploy(ns, set('ccc'), JSON_OUT)))).toEqual(['aaa InUse']);
    expect(await namesOf(ns, 'configmap')).toEqual(['aaa', 'ccc']);
    await ns.delete('pod/debug');
    await deployed(ns, set('ccc'));
    expect(await namesOf(ns, 'configmap')).toEqual(['ccc']);
  });

  test('forgets a kind whose CRD is gone, and not one that merely cannot be read', async ({ ns, expect }) => {
    const [widget, gadget] = ['Widget', 'Gadget'].map((kind) =>
      annotated(manifest(`${ns.group}/v1`, kind, kind.toLowerCase()), { 'rollout-await/skip': 'true' }),
    );
    await ns.apply([crd(ns.group, 'Widget'), crd(ns.group, 'Gadget'), widget, gadget], 'rollout-await');
    await deployed(ns, [configMap('a'), widget, gadget]);
    await ns.kubectl('delete', `crd/gadgets.${ns.group}`);
    const proxy = await ns.faultProxy();
    proxy.inject(({ path }) => path.includes('/widgets') && { type: 'status', code: 403 });
    const result = await startDeploy(ns, maps('a'), [JSON_OUT], proxy.kubeconfig).result;
    expect([result.code, keptIn(result)]).toEqual([0, ['widget Unknown']]);
    await deployed(ns, maps('a'));
    expect(await ns.list(`widgets.${ns.group}`)).toEqual([]);
  });

  test('names a finalizer that holds an object, leaves it on, and lets the rollout pass', async ({ ns, expect }) => {
    await deployed(ns, [...maps('a', 'later'), idle('old')]);
    await ns.patch('deployment/old', { metadata: { finalizers: ['example.com/held'] } });
    const result = await exits(0, deploy(ns, maps('a'), JSON_OUT));
    expect([result.output.includes('example.com/held'), keptIn(result)]).toEqual([true, ['later Postponed']]);
    await ns.patch('deployment/old', { metadata: { finalizers: null } });
    await deployed(ns, maps('a'));
    expect(await namesOf(ns, 'configmap')).toEqual(['a']);
  });
});

describe.concurrent('membership', () => {
  test('begins with no restart, and prunes nothing', async ({ ns, expect }) => {
    await ns.kubectlApply([deployment('web'), configMap('bystander')]);
    await ns.untilRolledOut('deployment/web');
    const pods = await namesOf(ns, 'pod');
    await deployed(ns, [deployment('web')]);
    expect((await ns.get('deployment/web')).metadata.labels[PART_OF]).toBe(
      (await ns.get(`secret/${PARENT}`)).metadata.labels['applyset.kubernetes.io/id'],
    );
    expect([await namesOf(ns, 'pod'), await namesOf(ns, 'configmap')]).toEqual([pods, ['bystander']]);
    expect(await revisionsOf(ns)).toEqual(['1 found found', '2 upgrade ready']);
  });

  test('outlasts an apply without the release', async ({ ns, expect }) => {
    await deployed(ns, maps('a', 'b'));
    expect((await exits(0, apply(ns, [configMap('b', { v: '2' })]))).output).toContain('belongs to the release "shop"');
    await deployed(ns, maps('a'));
    expect(await namesOf(ns, 'configmap')).toEqual(['a']);
  });

  test('names the targets of a wait, of why and of completion', async ({ ns, expect }) => {
    await ns.apply(deployment('bystander', { image: BAD_IMAGE }));
    await deployed(ns, [web(), configMap('old')]);
    await exits(0, deploy(ns, [web(NEXT_IMAGE)], '--prune=false'));
    for (const verb of ['wait', 'why']) {
      const { report } = await exits(0, command(ns, verb, '--release=shop', JSON_OUT));
      expect(report.objects.map(({ name }) => name)).toEqual(['web']);
    }
    await exits(2, command(ns, '--release=shop', 'deploy/web'));
    expect((await exits(2, command(ns, '--release=blog'))).output).toContain('there is no release "blog"');
    for (const words of [
      ['rollback', ''],
      ['why', '--release', 's'],
    ])
      expect((await command(ns, '__complete', ...words)).stdout).toBe('shop\n:4\n');
  });

  test('can begin with the namespace itself', async ({ ns, expect }) => {
    const own = `${ns.name}-new`;
    expect((await exits(2, deploy(ns, maps('a'), '-n', own))).output).toContain(`kubectl create namespace ${own}`);
    await exits(0, deploy(ns, [manifest('v1', 'Namespace', own), configMap('a')], '-n', own));
    await ns.apply(manifest('v1', 'Namespace', own));
    expect(keptIn(await exits(0, uninstall(ns, '-n', own, '--prune-data', JSON_OUT)))).toEqual([`${own} Data`]);
  });
});

describe.concurrent('uninstall', () => {
  test('deletes a custom resource before its operator, names a stuck finalizer, and removes the record last', async ({
    ns,
    expect,
  }) => {
    const widget = annotated(manifest(`${ns.group}/v1`, 'Widget', 'w'), { 'rollout-await/skip': 'true' });
    await ns.apply(configMap('bystander'));
    await deployed(ns, [crd(ns.group, 'Widget'), idle('operator'), widget, configMap('a')]);
    await ns.patch(`widgets.${ns.group}/w`, { metadata: { finalizers: ['example.com/held'] } });
    const run = ns.start(['uninstall', 'shop', JSON_OUT]);
    await run.untilOutput('waits for the finalizers example.com/held');
    run.signal('SIGINT');
    const { code, report } = await run.result;
    expect([code, report.objects[0].causes[0].reason]).toEqual([130, 'HeldByFinalizer']);
    await ns.kubectl('get', 'deploy/operator', 'cm/a', `secret/${PARENT}`);
    expect((await ns.get(`widgets.${ns.group}/w`)).metadata.finalizers).toEqual(['example.com/held']);

    await ns.patch(`widgets.${ns.group}/w`, { metadata: { finalizers: null } });
    await exits(0, uninstall(ns));
    const left = await Promise.all(['deployment', 'configmap', 'secret', 'lease'].map((type) => namesOf(ns, type)));
    expect(left.flat()).toEqual(['bystander']);
    await exits(2, uninstall(ns));
  });
});
