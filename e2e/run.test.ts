import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { runAndAwait } from '@rollout-await/core';
import { describe, vi } from 'vitest';
import { connectTo } from './support/core.js';
import { declareSynced } from './support/gitops.js';
import {
  crd,
  deployment,
  job,
  MISSING_IMAGE,
  manifest,
  NEXT_IMAGE,
  script,
  secret,
  service,
} from './support/manifests.js';
import type { Namespace, PluginOptions } from './support/namespace.js';
import { KEYS } from './support/terminal.js';
import { test } from './support/test.js';
import { PROBED, verdictOf, wait } from './support/waiting.js';

vi.setConfig({ maxConcurrency: 6 });

const WEB = deployment('web', PROBED);
const setImage = (image: string): string => `kubectl set image deploy/web app=${image}`;
/** A step of a script that lasts until the test calls `proceed`, or kills the plugin. */
const PAUSE = 'until [ -e proceed ] || ! kill -0 $PPID; do sleep 0.1; done';
const proceed = (ns: Namespace): string => ns.file('proceed', '');
const read = (ns: Namespace, name: string): string => readFileSync(join(ns.folder, name), 'utf8');

function run(ns: Namespace, flags: string, shell: string, options?: PluginOptions): ReturnType<Namespace['start']> {
  return ns.start(['run', '-o', 'json', ...flags.split(' ').filter(Boolean), '--', 'sh', '-c', shell], options);
}

describe.concurrent('run judges', () => {
  test('what the command changes, and nothing else', async ({ ns, expect }) => {
    await ns.apply(deployment('other', { image: MISSING_IMAGE }));
    await ns.rollOut([WEB, service('web')]);
    expect(verdictOf(await run(ns, '', setImage(NEXT_IMAGE)).result)).toBe('0 Ready');
    const failure = await run(ns, '--grace=ImageNotFound=0s', setImage(MISSING_IMAGE)).result;
    expect(verdictOf(failure)).toBe('1 ImageNotFound');
    expect(failure.report).toMatchObject({ run: { exitCode: 0, changed: true } });
    expect(failure.stderr).toContain('deployment.apps/web image updated');
  });

  test('the workloads as they are if nothing changed, and refuses an empty scope', async ({ ns, expect }) => {
    expect(await run(ns, '', 'true').result).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('namespace and context'),
    });
    const metadata = { annotations: { 'pulumi.com/skipAwait': 'true' } };
    await ns.apply(deployment('web', { image: MISSING_IMAGE, metadata }));
    const result = await run(ns, '--grace=0s', 'true').result;
    expect(verdictOf(result)).toBe('1 ImageNotFound');
    expect(result.stderr).toContain('nothing changed');
  });

  test('a workload that is replaced under a new name', async ({ ns, expect }) => {
    await ns.apply(deployment('web-old', { image: MISSING_IMAGE }));
    ns.file('new.yaml', [WEB]);
    expect(verdictOf(await run(ns, '', 'kubectl apply -f new.yaml && kubectl delete deploy/web-old').result)).toBe(
      '0 Ready',
    );
  });

  test('a Service that the command has cut off', async ({ ns, expect }) => {
    await ns.rollOut([WEB, service('web')]);
    const result = await run(ns, '--grace=NoMatchingPods=0s', 'kubectl set selector service/web app=wbe').result;
    expect(result.code).toBe(1);
    expect(result.report?.objects[0]).toMatchObject({ kind: 'Service', reason: 'NoMatchingPods' });
  });

  test('a named kind that the command installs, and outlasts one that it removes', async ({ ns, expect }) => {
    const status = { conditions: [{ type: 'Ready', status: 'True' }] };
    ns.file('crd.yaml', [crd(ns.group, 'Widget', { status: false })]);
    ns.file('widget.yaml', [manifest(`${ns.group}/v1`, 'Widget', 'one', { status })]);
    const install = 'kubectl apply -f crd.yaml && until kubectl apply -f widget.yaml; do sleep 0.2; done';
    expect(verdictOf(await run(ns, '-f widget.yaml', install).result)).toBe('0 Ready');
    expect(verdictOf(await run(ns, '-f widget.yaml', 'kubectl delete -f crd.yaml').result)).toBe('0');
  });

  test('a named Kustomization by its members', async ({ ns, expect }) => {
    const broken = deployment('web', { image: MISSING_IMAGE });
    await ns.apply(broken);
    await declareSynced(ns, 'Kustomization', [broken]);
    const { code, report } = await run(ns, 'kustomization/shop --grace=0s --keep-going', 'true').result;
    expect([code, report?.objects[0]]).toMatchObject([1, { kind: 'Kustomization', reason: 'ImageNotFound' }]);
  });
});

describe.concurrent('the diagnosis', () => {
  test('comes while the command runs, and outlives a rollback that exits with 0', async ({ ns, expect }) => {
    const value = 'quince-marzipan-7741';
    const container = { ...script('echo "no schema for $(TOKEN)"; exit 1'), envFrom: [{ secretRef: { name: 'db' } }] };
    await ns.rollOut([WEB, secret('db', { TOKEN: value })]);
    ns.file('next.yaml', [deployment('web', { container })]);
    const deploy = `kubectl apply --server-side --field-manager=e2e -f next.yaml; ${PAUSE}`;
    const undo = 'kubectl rollout undo deploy/web; kubectl delete secret/db; kubectl rollout status deploy/web';
    const running = run(
      ns,
      '--record=run.jsonl --junit=junit.xml --summary=summary.md',
      `${deploy}; ${undo} # hunter2`,
    );
    await running.untilOutput('no schema for (hidden)');
    proceed(ns);
    const result = await running.result;
    expect(verdictOf(result)).toBe('1 CrashLoop');
    const causes = [{ reason: 'CrashLoop', logs: ['no schema for (hidden)'] }, { reason: 'RolledBack' }];
    expect(result.report?.objects[0]?.causes?.slice(0, 2)).toMatchObject(causes);
    expect(read(ns, 'junit.xml')).toMatch(/<failure.*no schema/s);
    const everything = [running.output(), ...['run.jsonl', 'junit.xml', 'summary.md'].map((name) => read(ns, name))];
    expect(everything.join()).not.toMatch(new RegExp(`${value}|hunter2`));
    expect(await wait(ns, 'replay run.jsonl')).toBe('1 CrashLoop');
  });

  test('hides a value that the command has since replaced in its Secret', async ({ ns, expect }) => {
    const value = 'quince-marzipan-7741';
    const container = {
      ...script('echo "cannot log in with $(TOKEN)"; exit 1'),
      envFrom: [{ secretRef: { name: 'db' } }],
    };
    await ns.apply([
      secret('db', { TOKEN: value }),
      job('login', { container, backoffLimit: 0 }),
      deployment('web', { container }),
    ]);
    await ns.until('job/login', ({ status }) => status?.failed);
    ns.file('db.yaml', [secret('db', { TOKEN: 'another-value-0815' })]);
    const { stdout, stderr } = await run(ns, '', 'kubectl replace -f db.yaml; exit 1').result;
    expect(stdout).toContain('cannot log in with (hidden)');
    expect(stdout + stderr).not.toContain(value);
  });

  test('of a Job outlives its deletion, and the exit code is that of the command', async ({ ns, expect }) => {
    ns.file('job.yaml', [job('migrate', { container: script('echo "table is locked"; exit 1'), backoffLimit: 0 })]);
    const running = run(ns, '', `kubectl apply -f job.yaml; ${PAUSE}; kubectl delete -f job.yaml; exit 9`);
    await running.untilOutput(/job\/migrate failed(?=.*table is locked)|table is locked.*job\/migrate failed/s);
    proceed(ns);
    const result = await running.result;
    expect(verdictOf(result)).toBe('9 JobFailed');
    expect(result.stdout).toContain('table is locked');
  });

  test('says that the workloads are ready when the tool has failed on them', async ({ ns, expect }) => {
    await ns.apply(WEB, 'HashiCorp');
    await ns.untilRolledOut('deployment/web');
    const { code, stdout } = await ns.plugin(['run', '--junit=junit.xml', '--', 'false']);
    expect([code, stdout]).toEqual([1, expect.stringMatching(/the workloads are ready.*wait_for_rollout = false/s)]);
    expect(read(ns, 'junit.xml')).toContain('the command failed with exit code 1');
  });
});

/** Counts its SIGINTs, and gives a second one time to arrive before it ends. */
const COUNTER = `
  let count = 0;
  process.on('SIGINT', () => count++ || setTimeout(() => { console.log('SIGINTs: ' + count); process.exit(5); }, 1500));
  const parent = process.ppid;
  setInterval(() => process.kill(parent, 0), 100);
  console.log('listening');`;

describe.concurrent('the command', () => {
  test('keeps its input, words, environment and exit code', async ({ ns, expect }) => {
    const shell = 'read -r answer; echo "$answer|$1|$2|$COLOUR"; exit 7';
    const words = ['run', '--', 'sh', '-c', shell, 'sh', '$(id) *', '-o=json'];
    const { code, stdout } = await ns.plugin(words, { input: 'yes\n', env: { COLOUR: 'blue' } });
    expect([code, stdout]).toEqual([7, expect.stringContaining('\nyes|$(id) *|-o=json|blue\n')]);
  });

  test.for([
    [['run', 'terraform', 'apply', '--password=hunter2', '-hunter2'], 'name the command after --'],
    [['run', '--'], 'name the command after --'],
    [['run', '--', 'TOKEN=hunter2', 'terraform'], 'was not found'],
    [['run', '-f', '-', '--', 'touch', 'started'], 'standard input'],
    [['run', '-l', '==', '--', 'touch', 'started'], 'not a label selector'],
    [['run', '--record=no/folder/x', '--', 'touch', 'started'], 'cannot write'],
  ] as const)('is refused, and not repeated, in %s', async ([words, message], { ns, expect }) => {
    const { code, stdout, stderr } = await ns.plugin(words);
    expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
    expect(stdout + stderr).not.toContain('hunter2');
    expect(existsSync(join(ns.folder, 'started'))).toBe(false);
  });

  test('is not started where nothing may be read', async ({ ns, expect }) => {
    const { code, stderr } = await run(ns, '', 'touch started', { kubeconfig: await ns.kubeconfigFor([]) }).result;
    expect([code, stderr]).toEqual([2, expect.stringMatching(/the command was not started.*forbidden/)]);
    expect(existsSync(join(ns.folder, 'started'))).toBe(false);
  });

  test('outlasts an outage, and what it changed meanwhile is judged', async ({ ns, expect }) => {
    await ns.rollOut(WEB);
    const relay = await ns.relay();
    const running = run(
      ns,
      `--kubeconfig=${relay.kubeconfig} --grace=0s`,
      `echo started; ${PAUSE}; ${setImage(MISSING_IMAGE)}`,
    );
    await running.untilOutput(/^started/m);
    relay.refuse();
    await running.untilOutput('contact is lost');
    proceed(ns);
    await running.untilOutput('the command has ended');
    relay.accept();
    expect(verdictOf(await running.result)).toBe('1 ImageNotFound');
  });

  test('outlasts an error of ours', async ({ ns, expect }) => {
    ns.file('web.yaml', [deployment('web', { metadata: { annotations: { 'rollout-await/timeout': 'soon' } } })]);
    const running = run(ns, '', `kubectl apply -f web.yaml; ${PAUSE}; touch finished`);
    await running.untilOutput('the command goes on');
    proceed(ns);
    expect(await running.result).toMatchObject({ code: 2, report: { outcome: 'error', run: { exitCode: 0 } } });
    expect(existsSync(join(ns.folder, 'finished'))).toBe(true);
  });

  test('gets a signal that was sent to us alone', async ({ ns, expect }) => {
    const running = ns.start(['run', '--', 'node', '-e', COUNTER]);
    await running.untilOutput('listening');
    running.signal('SIGINT');
    expect(await running.result).toMatchObject({ code: 5, stdout: expect.stringContaining('SIGINTs: 1') });
  });

  test('that a signal ends gives its code', async ({ ns, expect }) => {
    const running = run(ns, '', 'echo started; exec sleep 600');
    await running.untilOutput(/^started/m);
    running.signal('SIGTERM');
    expect(await running.result).toMatchObject({ code: 143, report: { outcome: 'interrupted' } });
  });

  test('gets one SIGINT under --interrupt-on-failure', async ({ ns, expect }) => {
    await ns.rollOut(WEB);
    const running = ns.start(['run', '--interrupt-on-failure', '--grace=0s', '--', 'node', '-e', COUNTER]);
    await running.untilOutput('listening');
    await ns.kubectl('set', 'image', 'deploy/web', `app=${MISSING_IMAGE}`);
    expect(await running.result).toMatchObject({
      code: 5,
      stdout: expect.stringMatching(/SIGINTs: 1.*Image not found.*was interrupted/s),
    });
  });

  test.runIf(process.platform === 'linux')('gets Ctrl-C though it has left the process group', async ({ ns }) => {
    const terminal = await ns.terminal(
      `trap : INT; kubectl-rollout_await run -- setsid sh -c 'echo started; exec sleep 170'; echo "exit $?"`,
    );
    await terminal.shows('started');
    terminal.type(KEYS.ctrlC);
    await terminal.shows('exit 130');
  });

  test('asks its question on the terminal', async ({ ns }) => {
    await ns.rollOut(WEB);
    ns.file('ask.sh', `[ -t 0 ] && [ -t 1 ] && printf 'Proceed? ' && read -r answer </dev/tty && echo "got $answer"`);
    const terminal = await ns.terminal('kubectl-rollout_await run -- sh ask.sh; echo "exit $?"');
    await terminal.shows('Proceed?');
    terminal.type(`yes${KEYS.enter}`);
    await terminal.shows(/got yes.*exit 0/s);
  });

  test('gets each Ctrl-C once, and a second one does not end us before it', async ({ ns }) => {
    const report = "process.on('SIGINT', () => console.log('got ' + ++count));";
    ns.file(
      'count.js',
      `let count = 0; ${report} process.stdin.once('data', () => { console.log('in all ' + count); process.exit(5); }); console.log('listening');`,
    );
    const terminal = await ns.terminal('trap : INT; kubectl-rollout_await run -- node count.js; echo "exit $?"');
    await terminal.shows('listening');
    for (const count of [1, 2, 3]) {
      terminal.type(KEYS.ctrlC);
      await terminal.shows(`got ${count}`);
    }
    terminal.type(KEYS.enter);
    await terminal.shows(/in all 3.*exit 5/s);
  });
});

test.concurrent('the library takes a function, and aborts its signal at a failure', async ({ ns, expect }) => {
  await ns.rollOut(WEB);
  const cluster = await connectTo(ns);
  const deploy = async (signal: AbortSignal): Promise<void> => {
    await ns.apply(deployment('web', { image: MISSING_IMAGE }));
    await ns.until(() => signal.aborted);
    throw new Error('cancelled');
  };
  const events = [];
  for await (const event of runAndAwait(cluster, {}, deploy, { graceMs: 0, interruptOnFailure: true }))
    events.push(event);
  cluster.close();
  expect(events.at(-1)).toMatchObject({
    outcome: 'failed',
    objects: [{ reason: 'ImageNotFound' }],
    run: { exitCode: 1, error: 'cancelled' },
  });
});
