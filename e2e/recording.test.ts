import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { configMap, deployment, job, MISSING_IMAGE, readyAfter, script, secret } from './support/manifests.js';
import { test } from './support/test.js';

const recordingOf = (ns) => readFileSync(join(ns.folder, 'run.jsonl'), 'utf8');
const replay = (ns, ...flags) => ns.plugin(['replay', 'run.jsonl', ...flags], { kubeconfig: join(ns.folder, 'none') });

describe.concurrent('a recording', () => {
  test('of an apply replays to the very same events, and holds nothing confidential', async ({ ns, expect }) => {
    const env = [{ name: 'DSN', value: 'literal-env-value' }];
    await ns.kubectlApply(deployment('web', { container: { ...readyAfter(), env } }));
    const input = [
      secret('db', { password: 'secret-value' }),
      configMap('settings', { a: 'configmap-value' }),
      deployment('web', { image: MISSING_IMAGE, container: { env } }),
    ];
    const live = await ns.plugin(['apply', '-f', '-', '--grace=1s', '--record=run.jsonl', '-o', 'jsonl'], { input });
    const replayed = await replay(ns, '-o', 'jsonl');
    expect([live.code, replayed.code]).toEqual([1, 1]);
    const eventsOf = ({ stdout }) =>
      stdout
        .trimEnd()
        .split('\n')
        .map((line) => JSON.parse(line));
    expect(eventsOf(replayed)).toEqual(eventsOf(live));

    const { token, key } = ns.cluster.connection;
    for (const value of ['literal-env-value', 'secret-value', btoa('secret-value'), 'configmap-value', token ?? key]) {
      expect(recordingOf(ns)).not.toContain(value);
    }
    expect(statSync(join(ns.folder, 'run.jsonl')).mode & 0o777).toBe(0o600);
  });

  test('hides the values that a rule made it read, and still meets that rule', async ({ ns, expect }) => {
    await ns.apply(configMap('settings', { a: 'configmap-value' }));
    const live = await ns.plugin(['cm/settings', '--for=jsonpath={.data.a}=configmap-value', '--record=run.jsonl']);
    expect([live.code, (await replay(ns)).code]).toEqual([0, 0]);
    expect(recordingOf(ns)).not.toContain('configmap-value');
  });

  test.for([
    ['10', true],
    ['0', false],
  ])('with --log-lines=%s holds log lines: %s', async ([lines, holdsLogs], { ns, expect }) => {
    await ns.apply(job('task', { backoffLimit: 0, container: script('echo last "words"; exit 1') }));
    await ns.plugin(['job/task', `--log-lines=${lines}`, '--record=run.jsonl']);
    await ns.delete('job/task');
    const { code, stdout } = await replay(ns);
    expect([code, stdout.includes('last words'), recordingOf(ns).includes('last words')]).toEqual([
      1,
      holdsLogs,
      holdsLogs,
    ]);
  });

  test('of a watch replays what came and went', async ({ ns, expect }) => {
    const watch = ns.start(['watch', '--record=run.jsonl']);
    await ns.apply(deployment('web', { container: readyAfter() }));
    await watch.untilOutput('deployment/web ready');
    await ns.delete('deployment/web');
    await watch.untilOutput('deployment/web is gone');
    watch.signal('SIGTERM');
    const [live, replayed] = [await watch.result, await replay(ns)];
    const changesIn = ({ stdout }) => stdout.split('\n').filter((line) => /deployment\/web(:| ready| is)/.test(line));
    expect([live.code, replayed.code]).toEqual([143, 0]);
    expect(changesIn(replayed)).toEqual(changesIn(live));
  });

  test('that cannot be written stops an apply before it writes', async ({ ns, expect }) => {
    const { code, stderr } = await ns.plugin(['apply', '-f', '-', '--record=no/such/folder'], {
      input: [configMap('settings')],
    });
    expect([code, stderr]).toEqual([2, 'error: --record: cannot write no/such/folder (ENOENT). Check the folder.\n']);
    expect(await ns.find('configmap/settings')).toBeUndefined();
  });
});
