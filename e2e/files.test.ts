import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { configMap } from './support/manifests.js';
import { test } from './support/test.js';

const SAVED = new URL('../examples/recordings/good-rollout.jsonl', import.meta.url);
const read = (ns, name) => readFileSync(join(ns.folder, name), 'utf8');

function contentsOf({ folder }) {
  const files = readdirSync(folder, { recursive: true }).filter((name) =>
    statSync(join(folder, name), { throwIfNoEntry: false })?.isFile(),
  );
  return Object.fromEntries(files.map((name) => [name, read({ folder }, name)]));
}

async function workspace(ns) {
  ns.file('k8s/app.yaml', [configMap('settings')]);
  ns.file('k8s/more/db.yaml', [configMap('db')]);
  ns.file('base/kustomization.yaml', 'resources: [../k8s/app.yaml]');
  ns.file('prod/kustomization.yaml', 'resources: [../base]\nsecretGenerator: [{name: a, files: [key=key.txt]}]');
  ns.file('broken/kustomization.yaml', 'resources: [../k8s/app.yaml');
  ns.file('windows/kustomization.yaml', Buffer.from('\uFEFFresources: [../k8s/app.yaml]\r\n', 'utf16le'));
  for (const name of ['prod/key.txt', 'rules.yaml', 'log.txt', 'ca.crt']) ns.file(name, 'kept');
  ns.file('other.kubeconfig', 'clusters: [{name: a, cluster: {certificate-authority: ca.crt}}]');
  ns.file('run.jsonl', readFileSync(SAVED));
  await ns.shell('ln -s k8s/app.yaml soft; ln k8s/app.yaml hard; ln -s k8s/more deep; ln -s new dangling');
}

describe.concurrent('an output file', () => {
  test.for([
    ['apply -f k8s/app.yaml --junit k8s/app.yaml', 'k8s/app.yaml, which is read for -f'],
    ['diff -f k8s --summary soft', 'k8s/app.yaml, which is read for -f'],
    ["apply -f 'k8s/*.yaml' --record hard", 'k8s/app.yaml, which is read for -f'],
    ['why --local -f k8s -R --junit deep/../more/db.yaml', 'db.yaml, which is read for -f'],
    ['apply -f absent.yaml -f k8s --junit hard', 'k8s/app.yaml, which is read for -f'],
    ['apply -f absent.yaml --junit ./absent.yaml', 'absent.yaml, which is read for -f'],
    ['apply -f k8s -R --record deep/run.json', 'would be read as a manifest'],
    ["apply -f 'k8s/*' --junit k8s/report.xml", 'would be read as a manifest'],
    ['apply -k prod --junit prod/kustomization.yaml', 'read for -k'],
    ['apply -k prod --junit prod/key.txt', 'read for -k'],
    ['apply -k prod --summary hard', 'read for -k'],
    ['apply -k windows --summary hard', 'read for -k'],
    ['apply -k broken --summary hard', 'read for -k'],
    ['apply -f - --junit hard < soft', 'standard input'],
    ['cm/a --rules rules.yaml --summary rules.yaml', 'read for --rules'],
    ['watch --record "$KUBECONFIG"', 'read to connect'],
    ['cm/a --kubeconfig other.kubeconfig --junit ca.crt', 'read to connect'],
    ['replay run.jsonl --junit run.jsonl', 'read as the recording'],
    ['replay - --summary run.jsonl < run.jsonl', 'standard input'],
    ['apply -f k8s --junit new --summary deep/../../new', '--junit new'],
    ['apply -f k8s --summary dangling --record new', '--summary dangling'],
    ['apply -f k8s --junit log.txt >> log.txt', 'standard output'],
  ])('is refused in: %s', async ([line, reason], { ns, expect }) => {
    await workspace(ns);
    const before = contentsOf(ns);
    const { code, stderr } = await ns.shell(`kubectl-rollout_await ${line}`);
    expect([code, stderr]).toEqual([2, expect.stringMatching(/^error: --\w+ [^\n]+\n$/)]);
    expect(stderr).toContain(reason);
    expect(contentsOf(ns)).toEqual(before);
    expect(await ns.find('configmap/settings')).toBeUndefined();
  });

  test.for([
    ['--junit /dev/null --summary /dev/null --record /dev/null > /dev/null', /^kept$/],
    ['--junit k8s/report.xml --record k8s/more/run.json', /^kept$/],
    ['--junit /dev/stdout --summary /dev/stdout >> log.txt', /^kept.*configmap\/settings.*<testsuites.*###/s],
    ['--summary /dev/stdout | cat > log.txt', /configmap\/settings.*###/s],
    ['--junit "$GITHUB_STEP_SUMMARY" --summary log.txt >> log.txt', /^kept.*<testsuites.*###/s],
  ])('is fine in: %s', async ([flags, log], { ns, expect }) => {
    await workspace(ns);
    const env = { GITHUB_STEP_SUMMARY: join(ns.folder, 'log.txt') };
    expect(await ns.shell(`kubectl-rollout_await apply -f k8s ${flags}`, { env })).toMatchObject({
      code: 0,
      stderr: '',
    });
    expect(read(ns, 'log.txt')).toMatch(log);
  });
});

describe.concurrent('standard output', () => {
  const FAILED = /^error: cannot write to standard output \((ENOSPC|EFBIG)\)/m;

  test
    .skipIf(!existsSync('/dev/full'))
    .for([
      'apply -f k8s',
      'diff -f k8s',
      'cm/db -o json -q',
      'migrate cm/db',
      'why cm/db',
      'watch cm/db',
      'replay run.jsonl',
      '--help',
      '--version',
    ])('that is full is exit 2 for: %s', async (line, { ns, expect }) => {
    await Promise.all([workspace(ns), ns.apply(configMap('db'))]);
    const { code, stderr } = await ns.shell(`kubectl-rollout_await ${line} > /dev/full`);
    expect([code, stderr]).toEqual([2, expect.stringMatching(FAILED)]);
  });

  test.skipIf(!existsSync('/dev/full'))('that is full is no fault if nothing is printed', async ({ ns, expect }) => {
    await ns.apply(configMap('db'));
    expect(await ns.shell('kubectl-rollout_await cm/db -q > /dev/full')).toMatchObject({ code: 0, stderr: '' });
  });

  test('that takes only a part of the last write is exit 2', async ({ ns, expect }) => {
    const { code, stderr } = await ns.shell('ulimit -f 1; kubectl-rollout_await --help > help.txt');
    expect([code, stderr]).toEqual([2, expect.stringMatching(FAILED)]);
  });
});
