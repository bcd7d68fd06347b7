// Stored recordings still open, and the JSON keeps the fields that its schema shows.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { annotated, apply, diff, idle, migrate, RECREATE } from './support/applying.js';
import { configMap, job, NEXT_IMAGE, script } from './support/manifests.js';
import { test } from './support/test.js';

const pathOf = (file) => fileURLToPath(new URL(file, import.meta.url));

for (const [name, code] of Object.entries({ 'good-rollout': 0, 'wrong-tag': 1, 'crash-loop': 1, 'failed-job': 1 })) {
  test.concurrent(`the recording ${name} gives the events that it gave`, async ({ ns, expect }) => {
    // `*` stands for prose, which may be reworded.
    const eventsIn = (text) =>
      text
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line, (_, value) => (value === '*' ? expect.any(String) : value)));
    const result = await ns.plugin(['replay', pathOf(`../examples/recordings/${name}.jsonl`), '-o', 'jsonl']);
    expect(result.code).toBe(code);
    expect(eventsIn(result.stdout)).toMatchObject(eventsIn(readFileSync(pathOf(`released/${name}.jsonl`), 'utf8')));
  });
}

const REPORT = { apiVersion: 'rollout-await/v1', kind: 'Report' };
const json = async (run) => {
  const { code, stdout } = await run;
  return { code, ...JSON.parse(stdout) };
};

test.concurrent('diff, migrate and apply say in JSON what they said', async ({ ns, expect }) => {
  const task = (image = undefined) => annotated(job('task', { image, suspend: true }), RECREATE);
  await ns.kubectlApply([configMap('old', { a: '1' }), configMap('same'), task()]);
  const set = [idle('web'), configMap('old', { a: '2' }), configMap('same'), task(NEXT_IMAGE)];
  const ref = (name) => ({ namespace: ns.name, name, source: { file: expect.any(String), line: expect.any(Number) } });

  expect(await json(migrate(ns, 'cm/same', '-o', 'json'))).toMatchObject({
    ...REPORT,
    code: 0,
    command: 'migrate',
    outcome: 'ready',
    objects: [{ kind: 'ConfigMap', name: 'same', mode: 'client-side', result: 'migrated' }],
  });
  const plain = { recreates: false, migrates: false, replacesPods: false, staleAnnotation: false, conflicts: [] };
  expect(await json(diff(ns, set, '-o', 'json'))).toMatchObject({
    ...REPORT,
    code: 1,
    command: 'diff',
    outcome: 'pending',
    objects: [
      { ...ref('web'), ...plain, apiVersion: 'apps/v1', change: 'created' },
      {
        ...ref('old'),
        ...plain,
        change: 'updated',
        migrates: true,
        fields: [{ path: 'data.a', before: '1', after: '2' }],
      },
      { ...ref('same'), ...plain, change: 'unchanged', fields: [], unified: '' },
      { ...ref('task'), change: 'updated', recreates: true, replacesPods: true },
    ],
  });
  const unawaited = { state: 'unverified', reason: 'NotAwaited', causes: [] };
  expect(await json(apply(ns, set, '--wait=false', '-o', 'json'))).toMatchObject({
    ...REPORT,
    code: 0,
    outcome: 'ready',
    objects: [
      { ...ref('web'), ...unawaited, change: 'created' },
      { ...ref('old'), ...unawaited, change: 'updated', migrated: true },
      { ...ref('same'), ...unawaited, change: 'unchanged' },
      { ...ref('task'), ...unawaited, change: 'updated', recreated: true },
    ],
  });
});

test.concurrent('so does an apply that is refused, or stops halfway', async ({ ns, expect }) => {
  await ns.apply(configMap('theirs', { a: '1' }), 'someone');
  const unwritten = { state: 'progressing', reason: 'NotWritten' };
  expect(await json(apply(ns, [configMap('theirs', { a: '2' })], '-o', 'json'))).toMatchObject({
    ...REPORT,
    code: 2,
    outcome: 'error',
    error: { reason: 'Refused' },
    problems: [{ name: 'theirs', reason: 'Conflict' }],
    objects: [unwritten],
  });
  const set = [
    job('task', { container: script('exit 1'), backoffLimit: 0 }),
    annotated(idle('web'), { 'config.kubernetes.io/depends-on': `batch/namespaces/${ns.name}/Job/task` }),
  ];
  expect(await json(apply(ns, set, '-o', 'json'))).toMatchObject({
    ...REPORT,
    code: 1,
    outcome: 'failed',
    objects: [{ change: 'created', state: 'failed', reason: 'JobFailed' }, unwritten],
  });
});
