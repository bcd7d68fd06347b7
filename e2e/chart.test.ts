import { once } from 'node:events';
import { chmodSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { delimiter, dirname, join } from 'node:path';
import { ensureHelm } from '@rollout-await/testbed';
import { dump as yaml } from 'js-yaml';
import { beforeAll, describe, vi } from 'vitest';
import { annotated, exits, idle } from './support/applying.js';
import { LOOKED_UP_SECRET, usingHelm, writeChart } from './support/charts.js';
import { configMap, crd, IMAGE, job, manifest, script, secret } from './support/manifests.js';
import { BAD_IMAGE, command, deploy, hook, namesOf, PART_OF, uidOf, uninstall, web } from './support/releasing.js';
import { test } from './support/test.js';

// Each test starts Helm many times, which is slow on a busy machine.
vi.setConfig({ maxConcurrency: 4, testTimeout: 360_000 });
beforeAll(() => Promise.all([ensureHelm({}, 3), ensureHelm({}, 4)]), 600_000);

const FACTS = configMap('facts', {
  release: '{{ .Release.Revision }} {{ .Release.IsInstall }} {{ .Release.Namespace }}',
  cluster: '{{ .Capabilities.KubeVersion }} {{ .Capabilities.APIVersions.Has `policy/v1/PodDisruptionBudget` }}',
  tag: '{{ .Values.tag }}',
});
const dataOf = async (ns, ref) => (await ns.get(ref)).data;
const passwordOf = async (ns) => atob((await dataOf(ns, 'secret/db')).password);

describe.concurrent.for([3, 4] as const)('with Helm %i', (major) => {
  test('a chart is installed and upgraded, with the cluster in view', async ({ ns, expect }) => {
    const { apply, diff } = await usingHelm(ns, major);
    writeChart(ns, {
      'facts.yaml': FACTS,
      'db.yaml': LOOKED_UP_SECRET,
      'migrate.yaml': job('migrate-{{ .Release.Revision }}'),
      'NOTES.txt': 'Log in with {{ (lookup "v1" "Secret" .Release.Namespace "db").data | toJson }}\n::error::no',
    });
    const { gitVersion } = await ns.api.json('/version');
    await exits(0, apply('--set=tag=1'));
    const password = await passwordOf(ns);
    const cluster = `${gitVersion} true`;
    expect(await dataOf(ns, 'configmap/facts')).toEqual({ release: `1 true ${ns.name}`, cluster, tag: '1' });

    ns.file('prod.yaml', 'tag: from-file\n');
    expect((await exits(1, diff('--values', 'prod.yaml'))).stdout).toContain('+  tag: from-file');
    const { output } = await exits(0, apply('--values', 'prod.yaml'));
    expect(await dataOf(ns, 'configmap/facts')).toEqual({ release: `2 false ${ns.name}`, cluster, tag: 'from-file' });
    expect([await passwordOf(ns), await namesOf(ns, 'job')]).toEqual([password, ['migrate-2']]);
    expect(output).toContain('Log in with {"password":"(hidden)"}\n  : :error::no');
    expect((await command(ns, 'history', 'shop')).stdout).toContain('chart:   app-1.0.0');
  });

  test("a takeover has Helm's values and number, and changes no Secret and no pod", async ({ ns, expect }) => {
    const { apply, diff, helm } = await usingHelm(ns, major);
    const env = [{ name: 'FACTS', value: '{{ .Release.Revision }} {{ .Values.build }}' }];
    const workload = web(undefined, { container: { env } });
    workload.spec.template.metadata.annotations = { checksum: '{{ randAlphaNum 8 | sha256sum }}' };
    writeChart(ns, { 'web.yaml': workload, 'db.yaml': LOOKED_UP_SECRET });
    for (const build of [1, 2, 3, 20240103]) await helm(`upgrade --install shop ./chart --set build=${build}`);
    const state = async () => [await passwordOf(ns), (await ns.get('deployment/web')).spec.template];
    const before = await state();

    expect((await exits(2, apply())).output).toContain('pass --from=helm');
    const { output } = await exits(0, apply('--from=helm'));
    expect(await state()).toEqual(before);
    await helm(/helm (get values .*)/.exec(output)[1]);
    expect(readFileSync(join(ns.folder, 'shop-values.yaml'), 'utf8')).toBe('build: 20240103\n');

    expect((await exits(2, diff())).output).toMatch(/revision 2 had some.*--reuse-values.*--reset-values/);
    await exits(0, apply('--reuse-values'));
    expect((await ns.get('deployment/web')).spec.template.spec.containers[0].env[0].value).toBe('5 20240103');
  });

  test("Helm's YAML errors quote no part of a password", async ({ ns, expect }) => {
    const { diff, plugin } = await usingHelm(ns, major);
    const template = 'apiVersion: v1\nkind: Secret\nmetadata: { name: db }\nstringData:\n  a: {{ .Values.password }}';
    writeChart(ns, { 'db.yaml': template });
    for (const password of ['*Zq7f3a91c2', '{{Zq7f3a91c2}}', '!!int Zq7f3a91c2']) {
      ns.file('bare.yaml', `tag: x\npassword: ${password}\n`);
      ns.file('quoted.yaml', `password: '${password}'\n`);
      const [bare, quoted] = await Promise.all(
        ['bare', 'quoted'].map((name) => exits(2, diff(`--values=${name}.yaml`))),
      );
      expect(bare.output).toContain('bare.yaml:2: a value is not valid YAML');
      expect(quoted.output).toContain('db.yaml: a value is not valid YAML');
      expect(bare.output + quoted.output).not.toContain('Zq7f');
    }
    const piped = plugin(['diff', '--chart=chart', '--release=shop', '--values=-'], { input: 'password: *Zq7f3a91c2' });
    expect((await exits(2, piped)).output).toContain('<stdin>:1: a value is not valid YAML');
    ns.file('open.yaml', 'tag: x\npassword: @Zq7f3a91c2\n');
    expect((await exits(2, diff('--values=open.yaml'))).output).toMatch(/open\.yaml: .*line 2: found character/);
  });

  test('crds/ are created if absent, and never owned or changed', async ({ ns, expect }) => {
    const { apply, plugin } = await usingHelm(ns, major);
    const [widgets, gadgets] = ['widgets', 'gadgets'].map((plural) => `customresourcedefinition/${plural}.${ns.group}`);
    const chart = (age) => ({
      'Chart.yaml':
        'apiVersion: v2\nname: app\nversion: 1.0.0\ndependencies: [{ name: optional, version: 1.0.0, condition: extra }]',
      'values.yaml': 'extra: false',
      'crds/widgets.yaml': yaml(annotated(crd(ns.group, 'Widget'), { age })),
      'crds/gizmos.yaml': yaml(crd(ns.group, 'Gizmo')),
      'charts/optional/Chart.yaml': 'apiVersion: v2\nname: optional\nversion: 1.0.0',
      'charts/optional/crds/gadgets.yaml': yaml(crd(ns.group, 'Gadget')),
      'widget.yaml': `{{ if not (.Capabilities.APIVersions.Has "${ns.group}/v1/Widget") }}{{ fail "no CRD" }}{{ end }}
{{ $_ := lookup "${ns.group}/v1" "Widget" "" "" }}
${yaml(annotated(manifest(`${ns.group}/v1`, 'Widget', '{{ .Release.Name }}'), { 'rollout-await/skip': 'true' }))}`,
    });
    writeChart(ns, chart('new'));
    await exits(0, apply());
    const created = await ns.get(widgets);
    expect([created.metadata.labels?.[PART_OF], await ns.find(gadgets)]).toEqual([undefined, undefined]);

    writeChart(ns, chart('old'));
    await exits(0, plugin(['apply', '--chart=chart', '--release=other']));
    await exits(0, apply());
    await exits(0, uninstall(ns, '--prune-data'));
    expect((await ns.get(widgets)).metadata).toMatchObject({ uid: created.metadata.uid, annotations: { age: 'new' } });
    expect(await namesOf(ns, `widgets.${ns.group}`)).toEqual(['other']);
  });

  test('a chart is fetched from a repository, in the version that is asked for', async ({
    ns,
    expect,
    onTestFinished,
  }) => {
    const { plugin, helm } = await usingHelm(ns, major);
    for (const version of ['1.0.0', '1.1.0', '2.0.0'])
      await helm(`package -d repo ${writeChart(ns, { 'facts.yaml': FACTS }, version, version)}`);
    await helm('repo index repo');
    const server = createServer(({ url }, response) => response.end(readFileSync(join(ns.folder, 'repo', url))));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    const fetching = [
      'apply',
      '--chart=app',
      `--repo=http://127.0.0.1:${server.address().port}`,
      '--release=shop',
      '-o=json',
    ];
    const { report } = await exits(0, plugin([...fetching, '--version', '^1']));
    expect(report.release.chart).toEqual({ name: 'app', version: '1.1.0' });
    expect(report.objects[0].source.file).toBe('app/templates/facts.yaml');
    expect((await exits(2, plugin([...fetching, '--version=3.0.0']))).output).toMatch(
      /could not fetch the chart: .*3\.0\.0/,
    );
  });
});

describe.concurrent('a chart', () => {
  test('is rendered as our user, who gives Helm no credentials and leaves no file', async ({ ns, expect }) => {
    const { plugin } = await usingHelm(ns);
    const token = await ns.tokenFor([{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }]);
    const spy = ns.file(
      'bin/helm',
      `#!/bin/sh\n(echo "$@"; env; cat "$KUBECONFIG") >> seen\nexec "${await ensureHelm()}" "$@"\n`,
    );
    chmodSync(spy, 0o755);
    const TMPDIR = join(ns.folder, 'tmp');
    mkdirSync(TMPDIR);
    const PATH = [dirname(spy), dirname(process.execPath), process.env.PATH].join(delimiter);
    const env = { PATH, TMPDIR, HELM_KUBECONTEXT: 'other', HELM_NAMESPACE: 'other', HELM_DEBUG: 'true' };
    const kubeconfig = ns.kubeconfigWith({ token: undefined, cert: undefined, key: undefined });
    const applying = () =>
      plugin(['apply', '--chart=chart', '--release=shop', `--token=${token}`], { kubeconfig, env });
    writeChart(ns, { 'facts.yaml': FACTS, 'db.yaml': LOOKED_UP_SECRET });
    await exits(0, applying());
    expect((await dataOf(ns, 'configmap/facts')).release).toBe(`1 true ${ns.name}`);

    writeChart(ns, { 'nodes.yaml': '# {{ lookup "v1" "Node" "" "" }}' });
    expect((await exits(2, applying())).output).toMatch(/nodes\.yaml.*nodes is forbidden: User "system:serviceaccount/);
    expect(readFileSync(join(ns.folder, 'seen'), 'utf8')).not.toContain(token);
    expect(readdirSync(TMPDIR).filter((name) => name.startsWith('rollout-await'))).toEqual([]);
  });

  test('takes every kind of value, from a pipe too, and never drops them all by itself', async ({ ns, expect }) => {
    const { apply, plugin } = await usingHelm(ns);
    writeChart(ns, {
      'all.yaml':
        'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: all }\ndata: { all: {{ toJson .Values | quote }} }',
    });
    const values = async () => JSON.parse((await dataOf(ns, 'configmap/all')).all);
    ns.file('text', 'a,b');
    const flags = [
      '--values=-',
      '--set=a=1,b={x,y}',
      '--set-string=c=2',
      '--set-json=d={"e":null}',
      '--set-file=f=text',
      '--set-literal=g=h,i',
    ];
    await exits(0, plugin(['apply', '--chart=chart', '--release=shop', ...flags], { input: 'a: 0\npiped: true' }));
    const given = { a: 1, b: ['x', 'y'], c: '2', d: { e: null }, f: 'a,b', g: 'h,i', piped: true };
    expect(await values()).toEqual(given);

    ns.file('empty.yaml', '# nothing\n');
    for (const none of [[], ['--values=empty.yaml']])
      expect((await exits(2, apply(...none))).output).toContain('would all be dropped');
    ns.file('blank.yaml', '');
    ns.file('a,"b".yaml', '# nothing\n');
    for (const files of ['blank.yaml', 'empty.yaml,blank.yaml', '"a,""b"".yaml","blank.yaml"'])
      expect((await exits(2, apply(`--values=${files}`, '--set=a=2'))).output).toContain('blank.yaml is empty');
    expect((await exits(2, apply('--values=empty.yaml,', '--set=a=2'))).output).toContain('an empty file name');
    const reusing = ['apply', '--chart=chart', '--release=shop', '--reuse-values', '--set=a=2', '--set-file=f=-'];
    await exits(0, plugin(reusing, { input: 'piped' }));
    expect(await values()).toEqual({ ...given, a: 2, f: 'piped' });
    await exits(0, command(ns, 'rollback', 'shop'));
    await exits(0, apply('--reuse-values', '--values="a,""b"".yaml"'));
    expect(await values()).toEqual(given);
    await exits(0, apply('--reset-values'));
    await exits(0, apply());
    expect(await values()).toEqual({});
  });

  test('that has failed to install is tried again with its password, and with new names for its Jobs', async ({
    ns,
    expect,
  }) => {
    const { apply } = await usingHelm(ns);
    const running = (name) => yaml(job(name, { container: script('exit {{ .Values.code }}'), backoffLimit: 0 }));
    writeChart(ns, {
      'db.yaml': LOOKED_UP_SECRET.replace('if $live', 'if .Release.IsUpgrade'),
      'migrate.yaml': running('migrate-{{ .Release.Revision }}'),
      'first.yaml': `{{ if .Release.IsInstall }}\n${yaml(configMap('first'))}{{ end }}`,
    });
    await exits(1, apply('--set=code=1'));
    const password = await passwordOf(ns);
    await exits(0, apply('--set=code=0'));
    expect([await passwordOf(ns), await namesOf(ns, 'job'), await namesOf(ns, 'configmap')]).toEqual([
      password,
      ['migrate-2'],
      ['first'],
    ]);
  });

  test("has no hooks but Helm's", async ({ ns, expect }) => {
    const { apply } = await usingHelm(ns);
    writeChart(ns, { 'skipped.yaml': annotated(configMap('skipped'), { 'argocd.argoproj.io/hook': 'Skip' }) });
    await exits(0, apply());
    expect((await ns.get('configmap/skipped')).metadata.labels[PART_OF]).toBeDefined();
  });

  test.for([
    [
      'a finding names the template',
      { 'web.yaml': idle('web', { replicas: 'many' }) },
      [],
      /chart\/templates\/web\.yaml:1: deployment\/web/,
    ],
    [
      "Helm's error is passed on",
      { 'a.yaml': '{{ required "give a host" .Values.host }}' },
      [],
      /could not render the chart: .*a\.yaml.*give a host$/m,
    ],
    [
      'a password in it is hidden',
      { 'a.yaml': '{{ fail .Values.db.password }}' },
      ['--set=db.password=Zq7f3a91c2'],
      /a\.yaml.*\(hidden\)$/m,
    ],
    ['an empty render is refused', { 'a.yaml': '' }, [], /holds no objects/],
    ['an unset variable is no version', {}, ['--version', ''], /--version needs the chart's version/],
    ['-f is no values file', {}, ['-f=values.yaml'], /Give values with --values/],
  ])('is refused: %s', async ([, files, flags, message], { ns, expect }) => {
    const { apply } = await usingHelm(ns);
    writeChart(ns, files);
    expect((await exits(2, apply(...flags))).output).toMatch(message);
    expect(await namesOf(ns, 'secret')).toEqual([]);
  });

  test('needs helm', async ({ ns, expect }) => {
    const { plugin } = await usingHelm(ns);
    await ns.shell(`mkdir bin && ln -s "${process.execPath}" bin/node`);
    const env = { PATH: join(ns.folder, 'bin') };
    const { output } = await exits(2, plugin(['diff', '--chart=chart', '--release=shop'], { env }));
    expect(output).toContain('--chart needs helm on the PATH');
  });
});

test.concurrent.for([
  ['an ordinary Secret', {}],
  ['a hook', { 'helm.sh/hook': 'pre-install,pre-upgrade' }],
])(
  'a takeover does not change a generated password in %s, unless it is waived',
  async ([, annotations], { ns, expect }) => {
    const { apply, helm } = await usingHelm(ns);
    const db = (password) => annotated(secret('db', { password }), annotations);
    writeChart(ns, { 'web.yaml': idle('web'), 'db.yaml': db('{{ randAlphaNum 24 }}') });
    await helm('install shop ./chart');
    const before = [await passwordOf(ns), await uidOf(ns, 'secret/db')];
    const waiver = '--waive=SecretChanged:secret/db';
    for (const taking of [() => apply('--from=helm'), () => deploy(ns, [idle('web'), db('piped')], '--from=helm')]) {
      const { output } = await exits(2, taking());
      expect(output).toMatch(new RegExp(`secret/db: .*password.*${waiver}`, 's'));
      expect(output).not.toContain(before[0]);
    }
    expect([await passwordOf(ns), await uidOf(ns, 'secret/db')]).toEqual(before);
    await exits(0, apply('--from=helm', waiver));
    expect(await passwordOf(ns)).not.toBe(before[0]);
  },
);

describe.concurrent('a takeover', () => {
  const files = {
    'web.yaml': web('{{ .Values.image }}'),
    'facts.yaml': FACTS,
    'values.yaml': `image: ${IMAGE}`,
    'db.yaml':
      'apiVersion: v1\nkind: Secret\nmetadata: { name: db }\ndata: { password: {{ .Values.password | default (randAlphaNum 24) | toString | b64enc }} }',
  };
  const tagOf = async (ns) => (await dataOf(ns, 'configmap/facts')).tag;

  test('that has failed still guards the password at the next try', async ({ ns, expect }) => {
    const { apply, helm } = await usingHelm(ns);
    writeChart(ns, files);
    await helm('install shop ./chart --set tag=red');
    const password = await passwordOf(ns);
    const keeping = ['--from=helm', '--reuse-values', `--set-string=password=${password}`];
    await exits(1, apply(...keeping, `--set=image=${BAD_IMAGE}`));
    expect((await exits(2, apply('--from=helm'))).output).toContain('SecretChanged');
    await exits(0, apply(...keeping));
    expect([await passwordOf(ns), await tagOf(ns)]).toEqual([password, 'red']);
  });

  test("keeps Helm's values for a rollback, and a password that is a number", async ({ ns, expect }) => {
    const { apply, helm } = await usingHelm(ns);
    writeChart(ns, files);
    await helm('install shop ./chart --set tag=red,password=84721935,extra=1');
    const { output } = await exits(0, apply('--from=helm', '--set=tag=blue,password=84721935'));
    expect(output).toMatch(/values for extra, which this deploy lacks.*helm get values/);
    await exits(0, command(ns, 'rollback', 'shop'));
    await exits(0, apply('--reuse-values'));
    expect([await passwordOf(ns), await tagOf(ns)]).toEqual(['84721935', 'red']);
  });

  test('names a failed revision of Helm and what it left, and needs a release to take', async ({ ns, expect }) => {
    const { apply, helm } = await usingHelm(ns);
    writeChart(ns, { 'facts.yaml': FACTS });
    expect((await exits(2, apply('--from=helm'))).output).toContain('no Secret holds a Helm release "shop"');
    await helm('install shop ./chart');
    writeChart(ns, { 'extra.yaml': configMap('extra'), 'job.yaml': hook('failing', 'post-upgrade', 'exit 1') }, 'next');
    await helm('upgrade shop ./next || true');
    expect((await exits(0, apply('--from=helm'))).output).toMatch(
      /revision 2 of Helm's "shop" is failed.*also has configmap\/extra/s,
    );
  });
});
