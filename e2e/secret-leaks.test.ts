// Plants drawn values in Secrets, has drawn faults echo them, and looks for them in everything that the plugin writes.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import fc from 'fast-check';
import { configMap, container, deployment, job, readyAfter, SERVE, script, secret } from './support/manifests.js';
import { PARENT } from './support/releasing.js';
import { test } from './support/test.js';
import { defineWidgets } from './support/widgets.js';

const SEED = Number(process.env.E2E_SEED ?? 1);
const DRAWS = Number(process.env.E2E_LEAKS ?? 2);

const running = (text, more = {}) => ({ container: { ...script(text), ...more } });
const failingWith = (file) => ({ exec: { command: ['sh', '-c', `cat ${file}; exit 1`] } });

/** Each has a container say `words`, in which the kubelet expands the variable. */
const FAULTS = {
  crash: (words) => running(`echo '${words}'; exit 1`),
  init: (words, source) => ({
    pod: { initContainers: [container('setup', { ...script(`echo '${words}'; exit 1`), ...source })] },
  }),
  'last-words': (words) => running(`echo '${words}' > /dev/termination-log; exit 1`),
  tail: (words) => running(`echo '${words}'; exit 1`, { terminationMessagePolicy: 'FallbackToLogsOnError' }),
  start: (words) => ({ container: { command: [`migrate ${words}`] } }),
  probe: (words) =>
    running(`echo '${words}' > /tmp/said; ${SERVE}`, {
      readinessProbe: { ...failingWith('/tmp/said'), periodSeconds: 1 },
    }),
};
const WORDINGS = [
  'refused $(VALUE)',
  'VALUE=$(VALUE)',
  'at db://app:$(VALUE)@db/x',
  '{"given":"$(VALUE)"}',
  'a$(VALUE)b',
];

const core = fc.stringMatching(/^[A-Z]\d[a-z][A-Za-z\d]{9,14}$/);
const planted = fc.record({
  core,
  edge: fc.constantFrom('', ' two words', '+/=', '&<é>', '-._'),
  words: fc.constantFrom(...WORDINGS),
  isWhole: fc.boolean(),
  isInSet: fc.boolean(),
});
const draws = fc.sample(fc.tuple(...Object.keys(FAULTS).map(() => planted), core), { seed: SEED, numRuns: DRAWS });

function faultsOf(draw) {
  return Object.entries(FAULTS).map(([name, fault], index) => {
    const { core, edge, words, isWhole, isInSet } = draw[index];
    const source = isWhole
      ? { envFrom: [{ secretRef: { name } }] }
      : { env: [{ name: 'VALUE', valueFrom: { secretKeyRef: { name, key: 'VALUE' } } }] };
    const options = fault(words, source);
    const workload = deployment(name, { ...options, container: { ...source, ...options.container } });
    return { workload, secret: secret(name, { VALUE: core + edge }), isInSet };
  });
}

/** Base64 spells a text in three ways, by where it begins. */
function formsOf(value) {
  const shifted = ['', 'x', 'xx'].map((lead) => btoa(lead + value).slice(lead ? 4 : 0, -4));
  return [value, ...shifted];
}

test.concurrent.for(draws.map((draw, index) => [index, draw]))(
  'no planted value is in any output of any command (draw %i)',
  { timeout: 300_000 },
  async ([, draw], { ns, expect }) => {
    const faults = faultsOf(draw);
    const repeated = draw.at(-1);
    const values = [repeated, ...draw.slice(0, -1).map(({ core }) => core)];
    const envFrom = [{ secretRef: { name: 'db' } }];
    const good = (value) => [
      secret('db', { VALUE: value }),
      configMap('copy', { dsn: `host=db ${value}`, encoded: btoa(value), other: `${value.length}` }),
      deployment('fine', { container: { ...readyAfter(), envFrom, ...script(`echo "up with $(VALUE)"; ${SERVE}`) } }),
    ];
    const set = [
      ...good(`${repeated}-next`),
      job('task', { backoffLimit: 0, container: { envFrom, ...script('echo "task has $(VALUE)"; exit 1') } }),
      ...faults.flatMap(({ workload, secret, isInSet }) => (isInSet ? [workload, secret] : workload)),
    ];
    await ns.apply(faults.flatMap(({ secret, isInSet }) => (isInSet ? [] : secret)));

    const outputs = new Map();
    let serial = 0;
    const files = (...flags) => flags.map((flag) => `--${flag}=out-${serial++}`);
    async function run(args, input = undefined) {
      const { stdout, stderr, code } = await ns.plugin(args, { input, env: { GITHUB_ACTIONS: 'true' } });
      outputs.set(`${serial++} ${args.join(' ')}`, stdout + stderr);
      return { code, output: stdout + stderr };
    }
    const inEveryFormat = (args, input = undefined, formats = ['plain', 'json', 'jsonl']) =>
      Promise.all(formats.map((format) => run([...args(), `-o=${format}`], input)));
    const reports = () => [...files('summary', 'junit'), '--summary-logs'];
    const release = ['-f', '-', '--release=shop'];
    const waiting = () => [
      '--stable-for=0',
      '--grace=1s',
      '--grace=ReadinessProbeFailed=1s,CrashLoop=1s,CommandNotFound=1s',
      '--keep-going',
      '--logs=all',
      ...reports(),
      ...files('record'),
    ];

    expect((await run(['apply', ...release, ...waiting()], good(repeated))).code).toBe(0);
    await inEveryFormat(() => ['diff', ...release, ...files('summary')], set, ['plain', 'json']);
    expect((await run(['apply', ...release, ...waiting(), '-o=jsonl'], set)).code).toBe(1);
    const waits = await inEveryFormat(() => ['--release=shop', ...waiting()]);
    const looks = await inEveryFormat(() => ['why', ...reports()]);
    expect([...waits, ...looks].map(({ code }) => code)).toEqual([1, 1, 1, 1, 1, 1]);
    await run(['apply', ...release, ...waiting()], set);
    await inEveryFormat(() => ['history', 'shop'], undefined, ['plain', 'json']);
    await inEveryFormat(() => ['migrate', '-f', '-', '--dry-run=server'], set, ['plain', 'json']);
    const dump = ns.file('dump.json', await ns.kubectl('get', 'all,events,secrets', '-o=json'));
    await inEveryFormat(() => ['why', '--local', '-f', dump]);

    for (const name of Object.keys(FAULTS)) {
      const terminal = await ns.terminal(
        `read -r _; exec kubectl-rollout_await watch deploy/${name} ${files('record')}`,
      );
      terminal.resize(200, 60);
      terminal.type('\r');
      await terminal.shows('(hidden)');
      for (const [key, sign] of [
        ['2', /Scaled up/],
        ['3', /Logs/],
        ['5', /kind: Deployment/],
      ]) {
        terminal.type(key);
        await terminal.shows(sign);
      }
      outputs.set(`watch ${name}`, terminal.raw);
      terminal.close();
    }

    // The faults do echo every value, so the masker has had work to do.
    const { stdout: shown } = await ns.plugin(['why', '--show-secrets']);
    expect(values.filter((value) => !shown.includes(value))).toEqual([]);

    await inEveryFormat(() => ['rollback', 'shop', '--dry-run=server'], undefined, ['plain', 'json']);
    await run(['rollback', 'shop', ...waiting()]);
    outputs.set(
      'history',
      gunzipSync(Buffer.from((await ns.get(`secret/${PARENT}`)).data.record, 'base64')).toString(),
    );
    await run(['uninstall', 'shop', '--dry-run=server']);
    await run(['uninstall', 'shop', ...files('record')]);

    for (const name of readdirSync(ns.folder).filter((each) => each.startsWith('out-'))) {
      const text = readFileSync(join(ns.folder, name), 'utf8');
      outputs.set(name, text);
      if (text.startsWith('{')) await run(['replay', name]);
    }
    const leaks = [...outputs].flatMap(([name, text]) =>
      text
        .split('\n')
        .flatMap((line) =>
          values.flatMap(formsOf).some((form) => line.includes(form)) ? `${name}: ${line.slice(0, 600)}` : [],
        ),
    );
    expect(leaks).toEqual([]);
  },
);

test.concurrent('without the right to read a Secret, what is marked as its value is hidden', async ({ ns, expect }) => {
  const env = [{ name: 'LICENCE', valueFrom: { secretKeyRef: { name: 'db', key: 'a' } } }];
  const said = 'echo LICENCE=$(LICENCE); echo at db://app:$(LICENCE)@db; echo gave up; exit 1';
  await ns.apply([secret('db', { a: 'open-s3cret' }), deployment('web', { container: { env, ...script(said) } })]);
  const kubeconfig = await ns.kubeconfigFor([
    { apiGroups: ['', 'apps'], resources: ['deployments', 'replicasets', 'pods', 'events'], verbs: ['list', 'watch'] },
    { apiGroups: [''], resources: ['pods/log'], verbs: ['get'] },
  ]);
  const { report } = await ns.plugin(['deploy/web', '--grace=CrashLoop=1s', '-o=json'], { kubeconfig });
  expect(report.objects[0].causes[0].logs).toEqual(['LICENCE=(hidden)', 'at db://app:(hidden)@db', 'gave up']);
});

test.concurrent("a log's tail in a termination message is a log", async ({ ns, expect }) => {
  const input = [
    deployment(
      'web',
      running('echo customer-1; echo customer-2; exit 1', { terminationMessagePolicy: 'FallbackToLogsOnError' }),
    ),
  ];
  const flags = ['--release=shop', '--grace=CrashLoop=1s', '--summary=summary.md', '--log-lines=1', '-o=json'];
  const { report } = await ns.plugin(['apply', '-f', '-', ...flags], { input });
  const [cause] = report.objects[0].causes;
  expect([cause.logs, cause.message.includes('customer')]).toEqual([['customer-2'], false]);
  const others = await Promise.all([ns.plugin(['why', '--log-lines=0']), ns.plugin(['history', 'shop', '-o=json'])]);
  expect([readFileSync(join(ns.folder, 'summary.md')), ...others.map(({ stdout }) => stdout)].join()).not.toContain(
    'customer',
  );
});

test.concurrent('a value that a release has replaced is hidden in what an old pod says', async ({ ns, expect }) => {
  const envFrom = [{ secretRef: { name: 'db' } }];
  const readinessProbe = { ...failingWith('/tmp/said'), periodSeconds: 1 };
  const web = deployment('web', running(`echo 'refused $(A)' > /tmp/said; ${SERVE}`, { envFrom, readinessProbe }));
  const flags = ['apply', '-f', '-', '--release=shop', '--wait=false', '--restart-on-config=false'];
  await ns.plugin(flags, { input: [secret('db', { A: 'first-s3cret' }), web] });
  const { firstTimestamp } = await ns.until('event', ({ message }) => message.includes('first-s3cret'));
  // Timestamps have whole seconds.
  await ns.until(() => Date.now() > Date.parse(firstTimestamp) + 2000);
  await ns.plugin(flags, { input: [secret('db', { A: 'second-s3cret' }), web] });
  expect((await ns.plugin(['why', 'deploy/web'])).stdout).toContain('refused (hidden)');
});

test.concurrent("the set's Secrets are hidden in the status of any object, by a wait too", async ({ ns, expect }) => {
  const widgets = await defineWidgets(ns);
  const input = [secret('db', { key: 'open-s3cret' }), widgets.manifest('store', { spec: {} })];
  await ns.plugin(['apply', '-f', '-', '--release=shop', '--wait=false'], { input });
  await widgets.report('store', { conditions: [{ type: 'Stalled', status: 'True', message: 'refused open-s3cret' }] });
  for (const words of [['-f', '-'], ['--release=shop'], ['why', '-f', '-'], ['why', '--release=shop']]) {
    const { stdout, stderr } = await ns.plugin(words, { input });
    expect([stdout.includes('refused (hidden)'), (stdout + stderr).includes('s3cret')]).toEqual([true, false]);
  }
});

test.concurrent('a diff hides the value of a Secret outside the set that its pods will read', async ({
  ns,
  expect,
}) => {
  await ns.apply(secret('db', { A: 'open-s3cret' }));
  const set = (level) => [
    configMap('copy', { level, same: 'open-s3cret' }),
    deployment('web', { container: { envFrom: [{ secretRef: { name: 'db' } }], args: [level] } }),
  ];
  await ns.plugin(['apply', '-f', '-', '--wait=false'], { input: set('info') });
  expect((await ns.plugin(['diff', '-f', '-'], { input: set('debug') })).stdout).toContain('same: (hidden)');
});
