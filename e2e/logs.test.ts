import { describe } from 'vitest';
import { annotated, apply, exits } from './support/applying.js';
import {
  container,
  deployment,
  IMAGE,
  job,
  NEXT_IMAGE,
  readyAfter,
  SERVE,
  script,
  secret,
} from './support/manifests.js';
import { test } from './support/test.js';

const saying = (...lines) => lines.map((line) => `echo ${line}`).join('; ');
const numbers = (amount) => Array.from({ length: amount }, (_, index) => `line-${index}`);
const linesIn = ({ stdout }) =>
  stdout
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line))
    .filter(({ kind }) => kind === 'Log')
    .map(({ line }) => line);

describe.concurrent('--logs', () => {
  test('streams a Job as it runs, with its source, and as text', async ({ ns, expect }) => {
    const input = [job('task', { container: script('echo "::error::\x1b[2Jboom"; sleep 600') })];
    const run = ns.start(['apply', '-f', '-', '--logs'], { input, env: { LC_ALL: 'C.UTF-8' } });
    expect(await run.untilOutput('boom')).toMatch(/ task-\w+\/app │ ::error::\\u001b\[2Jboom/);
  });

  test('gives the whole log of a Job that was complete at first sight, init container first', async ({
    ns,
    expect,
  }) => {
    const initContainers = [container('setup', script('echo first'))];
    await ns.apply(job('task', { container: script(saying(...numbers(700))), pod: { initContainers } }));
    await ns.until('job/task', ({ status }) => status.completionTime);
    expect(linesIn(await ns.plugin(['job/task', '--logs', '-o=jsonl']))).toEqual(['first', ...numbers(700)]);
  });

  test('gives each line once across restarts', async ({ ns, expect }) => {
    const runs = [0, 1].map((run) => `test ! -e /runs/${run} && touch /runs/${run} && echo run-${run} && sleep 600`);
    const task = job('task', {
      container: { ...script([...runs, 'echo last'].join('; ')), volumeMounts: [{ name: 'runs', mountPath: '/runs' }] },
      pod: { restartPolicy: 'OnFailure', volumes: [{ name: 'runs', emptyDir: {} }] },
    });
    await ns.apply(task);
    const { name } = (await ns.until('pod', ({ status }) => status.phase === 'Running')).metadata;
    // The kubelet keeps the log of only one dead run, so the test says when a run ends. A new image ends it.
    const restart = (image) => ns.patch(`pod/${name}`, { spec: { containers: [{ name: 'app', image }] } }, 'strategic');
    await ns.until(() => ns.logs(name));
    await restart(NEXT_IMAGE);
    await ns.until('pod', ({ status }) => status.containerStatuses[0].restartCount);
    const run = ns.start(['job/task', '--logs', '-o=jsonl']);
    await run.untilOutput('"run-1"');
    await restart(IMAGE);
    expect(linesIn(await exits(0, run.result))).toEqual(['run-0', 'run-1', 'last']);
  });

  test('gives each line once across reconnections', async ({ ns, expect }) => {
    const relay = await ns.relay();
    const batches = [0, 1, 2, 3].map((batch) => saying(...numbers(20).slice(batch * 5, batch * 5 + 5)));
    const input = [job('task', { container: script(batches.join('; sleep 2; ')) })];
    const run = ns.start(['apply', '-f', '-', '--logs', '-o=jsonl'], { input, kubeconfig: relay.kubeconfig });
    for (const line of ['"line-4"', '"line-9"']) {
      await run.untilOutput(line);
      relay.cut();
    }
    expect(linesIn(await run.result)).toEqual(numbers(20));
  });

  test("reads a hook's log before its policy deletes it, without the set's Secrets", async ({ ns, expect }) => {
    const hook = annotated(job('task', { container: script(saying('with open-sesame', 'done')) }), {
      'helm.sh/hook': 'pre-install',
      'helm.sh/hook-delete-policy': 'hook-succeeded',
    });
    const result = await exits(
      0,
      apply(ns, [hook, secret('db', { password: 'open-sesame' })], '--release=shop', '--logs', '-o=jsonl'),
    );
    expect([linesIn(result), await ns.find('job/task')]).toEqual([['with (hidden)', 'done'], undefined]);
  });

  test('has every Job, though there are more than streams', async ({ ns, expect }) => {
    const jobs = numbers(24).map((name) => job(name, { container: script(`echo ${name}; sleep 3`) }));
    expect(linesIn(await exits(0, apply(ns, jobs, '--logs', '-o=jsonl'))).sort()).toEqual(numbers(24).sort());
  });

  test('=all has new pods too, and not those that were ready', async ({ ns, expect }) => {
    const web = (name) => deployment(name, { container: { ...script(`echo ${name}; ${SERVE}`), ...readyAfter(4) } });
    expect(linesIn(await exits(0, apply(ns, [web('old')], '--logs', '-o=jsonl')))).toEqual([]);
    expect(linesIn(await exits(0, apply(ns, [web('old'), web('new')], '--logs', 'all', '-o=jsonl')))).toEqual(['new']);
  });

  test('without permission warns once, and changes no verdict', async ({ ns, expect }) => {
    await ns.apply([job('one'), job('two')]);
    const kubeconfig = await ns.kubeconfigFor([
      { apiGroups: ['', 'batch'], resources: ['jobs', 'pods', 'events'], verbs: ['list', 'watch'] },
    ]);
    const { code, stderr } = await ns.plugin(['job', 'one', 'two', '--logs'], { kubeconfig });
    expect([code, stderr]).toEqual([0, 'warning: --logs needs permission to get pods/log\n']);
  });
});
