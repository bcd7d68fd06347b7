import { cpSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { describe, expect } from 'vitest';
import { configMap, deployment, MISSING_IMAGE, readyAfter, SERVE, script } from './support/manifests.js';
import { PLUGIN } from './support/plugin.js';
import { KEYS } from './support/terminal.js';
import { test } from './support/test.js';
import { until } from './support/until.js';

/** Runs the plugin, and then prints its exit code and whether the terminal's modes are as they were. */
const run = (words, before = '') =>
  `echo earlier output; modes=$(stty -g); trap : INT; ${before} sh -c 'echo $$ >pid; exec kubectl-rollout_await ${words}'
   code=$?; [ "$modes" = "$(stty -g)" ] && echo "restored, exit $code" || echo "garbled, exit $code"; read -r _`;

const pidIn = (ns) => Number(readFileSync(join(ns.folder, 'pid'), 'utf8'));
const healthy = (name, more = {}) => deployment(name, { container: { ...readyAfter(), ...more } });
const broken = (name) => deployment(name, { image: MISSING_IMAGE, container: readyAfter() });

async function expectRestored(terminal, code) {
  const text = await terminal.shows(/, exit \d+/);
  expect(text).toContain(`restored, exit ${code}`);
  expect(text).toMatch(/^earlier output/);
  expect(terminal.isFullScreen).toBe(false);
  expect(terminal.raw.lastIndexOf('\x1b[?25h')).toBeGreaterThanOrEqual(terminal.raw.lastIndexOf('\x1b[?25l'));
  // This would erase the user's scrollback.
  expect(terminal.raw).not.toContain('\x1b[3J');
  return text;
}

describe.concurrent('watch', () => {
  test('follows a rollout that breaks, answers keys and resizes, and quits with 0', async ({ ns }) => {
    const talker = script(`echo "hello \x1b]0;title\x07 世界"; ${SERVE}`);
    await Promise.all([ns.rollOut(healthy('api', talker)), ns.rollOut(healthy('web'))]);
    const terminal = await ns.terminal(run('watch'));
    await terminal.shows('2 ready');
    expect(terminal.isFullScreen).toBe(true);

    await ns.apply(broken('web'));
    await terminal.shows(/! deploy\/web +Image not found[\s\S]*› ✔ deploy\/api/);
    terminal.type('g');
    await terminal.shows(/› ! deploy\/web +Image not found[\s\S]*rollout undo/);
    terminal.type(KEYS.tab);
    await terminal.shows(/! Failed.*pod\/web-/);
    terminal.type('4');
    await terminal.shows(/- busybox:1.36\n +\+ busybox:missing/);
    terminal.type(`/api${KEYS.enter}3`);
    expect(await terminal.shows('hello \\u001b]0;title\\u0007 世界')).not.toContain('deploy/web');

    terminal.resize(160, 50);
    await terminal.shows(/^(.*\n){2}.*NAME.*│.*Logs(.*\n){47}.*q quit/);
    terminal.resize(60, 16);
    await terminal.shows(/^.*live *\n.*NAME +STATUS *\n(.*\n){13}.*q quit/);
    terminal.type('q');
    await expectRestored(terminal, 0);
  });

  test('uses no colour under NO_COLOR, and only ASCII in an ASCII locale', async ({ ns }) => {
    await ns.apply(broken(`${'a-long-name-'.repeat(4)}web`));
    const terminal = await ns.terminal(run('watch'), { env: { NO_COLOR: '1', LANG: 'C' } });
    await terminal.shows(/> ! deploy\/a-long\S*~\S*web +Image not found/);
    terminal.resize(160, 50);
    await terminal.shows(/NAME.*\|-\[Why\]/);
    terminal.type('q');
    await expectRestored(terminal, 0);
    expect(terminal.raw).toMatch(/^\p{ASCII}+$/u);
    expect(terminal.raw).not.toMatch(/\[[\d;]*m/);
  });

  test('gives the terminal back on Ctrl-Z, and draws the whole screen again afterwards', async ({ ns }) => {
    await ns.rollOut(healthy('web'));
    const terminal = await ns.terminal(run('watch'));
    await terminal.shows('deploy/web');
    // Without a shell that has job control, the process is not stopped, and so goes on at once.
    terminal.type(KEYS.ctrlZ);
    await until(() => terminal.raw.split('\x1b[?1049h').length === 3);
    await terminal.shows(/^ rollout-await.*\n.*NAME.*\n.*deploy\/web(.*\n){21}.*q quit/);
    terminal.type('q');
    await expectRestored(terminal, 0);
  });

  test('gives the terminal back on Ctrl-C', async ({ ns }) => {
    const terminal = await ns.terminal(run('watch'));
    await terminal.shows('q quit');
    terminal.type(KEYS.ctrlC);
    await expectRestored(terminal, 130);
  });

  test('gives the terminal back on SIGTERM', async ({ ns }) => {
    const terminal = await ns.terminal(run('watch'));
    await terminal.shows('q quit');
    process.kill(pidIn(ns), 'SIGTERM');
    await expectRestored(terminal, 143);
  });

  test('gives the terminal back on a crash, and then says so', async ({ ns }) => {
    const fault = ns.file('fault.cjs', "process.on('SIGUSR2', () => { throw new Error('boom'); });");
    const terminal = await ns.terminal(run('watch'), { env: { NODE_OPTIONS: `--require ${fault}` } });
    await terminal.shows('q quit');
    process.kill(pidIn(ns), 'SIGUSR2');
    expect(await expectRestored(terminal, 2)).toContain('internal error: boom');
  });

  test('leaves an error in the scrollback', async ({ ns }) => {
    const terminal = await ns.terminal(run('watch deploymnets'));
    expect(await expectRestored(terminal, 2)).toMatch(/error: .*deploymnets/);
  });

  test('marks what it shows as stale while there is no contact', async ({ ns }) => {
    await ns.apply(broken('web'));
    const relay = await ns.relay();
    const terminal = await ns.terminal(run('watch'), { kubeconfig: relay.kubeconfig });
    await terminal.shows('deploy/web');
    relay.refuse();
    relay.cut();
    await terminal.shows(/STALE[\s\S]*No contact[\s\S]*deploy\/web/);
    relay.accept();
    await terminal.shows('● live');
  });

  test('steps aside for a credential plugin that prompts', async ({ ns }) => {
    const token = await ns.tokenFor([{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list', 'watch'] }]);
    const apiVersion = 'client.authentication.k8s.io/v1';
    const answer = JSON.stringify({ apiVersion, kind: 'ExecCredential', status: { token } });
    const login = `printf 'Code: ' >&2; read -r code; [ "$code" = 1234 ] && echo '${answer}'`;
    const exec = { apiVersion, command: 'sh', args: ['-c', login], interactiveMode: 'Always' };
    const config = JSON.parse(await ns.kubectl('config', 'view', '--raw', '-o', 'json'));
    config.users[0].user = { exec };
    await ns.apply(broken('web'));

    const terminal = await ns.terminal(run('watch'), { kubeconfig: ns.file('login', JSON.stringify(config)) });
    await terminal.shows('Code:');
    expect(terminal.isFullScreen).toBe(false);
    terminal.type(`1234${KEYS.enter}`);
    await terminal.shows('deploy/web');
    terminal.type('q');
    await expectRestored(terminal, 0);
  });
});

describe.concurrent('the inline view', () => {
  test('shows a cause with its countdown below the request log, and leaves only the report', async ({ ns }) => {
    await ns.apply(broken('web'));
    const terminal = await ns.terminal(run('deploy/web --grace=5m -v'));
    await terminal.shows(/GET [\s\S]*\n! deployment\/web +□.*\n +Image not found.*fails in \dm/);
    terminal.type(KEYS.ctrlC);
    const text = await expectRestored(terminal, 130);
    expect(text.match(/Image not found/g)).toHaveLength(1);
    expect(text).not.toMatch(/fails in|□/);
  });

  test('leaves nothing of its frame behind in a window that was made smaller', async ({ ns }) => {
    await ns.apply(broken('web'));
    const terminal = await ns.terminal(run('deploy/web --grace=5m'));
    // A frame that is on its way during a resize was made for the old width. So the resize follows a tick of the clock.
    const failing = /available +(\d+)s.*fails in/s;
    const [, seconds] = failing.exec(await terminal.shows(failing));
    await terminal.shows(new RegExp(`available +(?!${seconds}s)\\d+s`));
    terminal.resize(50, 20);
    await terminal.shows(/Image not found( · container "app")? · fails in/);
    terminal.type(KEYS.ctrlC);
    expect(await expectRestored(terminal, 130)).not.toMatch(/fails in|□/);
  });

  test('counts down to --timeout if that comes before the end of the grace period', async ({ ns }) => {
    await ns.apply(broken('web'));
    const terminal = await ns.terminal(run('deploy/web --grace=1h --timeout=9m'));
    await terminal.shows(/Image not found.*times out in \dm/);
  });

  test('is replayed full screen, with pause and step, and stays open at the end', async ({ ns }) => {
    await ns.apply(broken('web'));
    await ns.plugin(['deploy/web', '--grace=1s', '--record', 'run.jsonl']);
    // So slowly that only the keys move it, and from stdin, so that they come from the terminal itself.
    const terminal = await ns.terminal(run('replay - --full-screen --speed=0.00001', 'cat run.jsonl |'));
    await terminal.shows('playing');
    terminal.type(' ');
    await terminal.shows('paused');
    await until(() => {
      terminal.type('.');
      return terminal.text().includes('ended: failed');
    });
    terminal.type('?');
    await terminal.shows('Step to the next change');
    terminal.type('q');
    expect(await expectRestored(terminal, 0)).toContain('deployment/web failed');
  });

  test('is not even loaded in a pipe, in CI, on a dumb terminal, or with -o or --quiet', async ({ ns }) => {
    await ns.apply(broken('web'));
    // ink cannot be loaded without compiling its layout engine.
    const spy = ns.file(
      'spy.cjs',
      `const { instantiate } = WebAssembly;
       WebAssembly.instantiate = (...all) => (require('fs').appendFileSync('loaded', process.env.CASE), instantiate(...all));`,
    );
    const wait = 'kubectl-rollout_await deploy/web --grace=2s';
    const cases = [
      `CASE=pipe ${wait} | cat`,
      `CASE=ci CI=true ${wait}`,
      `CASE=empty CI= ${wait}`,
      `CASE=dumb TERM=dumb ${wait}`,
      `CASE=output ${wait} -o plain`,
      `CASE=quiet ${wait} --quiet`,
      `CASE=terminal ${wait} --grace=5m`,
    ];
    const others = cases.slice(0, -1).join(' & ');
    const terminal = await ns.terminal(`${others} & wait; ${cases.at(-1)}`, {
      env: { NODE_OPTIONS: `--require ${spy}` },
    });
    await terminal.shows('fails in');
    expect(terminal.raw.match(/failed after/g)).toHaveLength(6);
    expect(readFileSync(join(ns.folder, 'loaded'), 'utf8')).toMatch(/^(terminal)+$/);
  });
});

describe.concurrent('apply --confirm', () => {
  const ask = async (ns) => {
    ns.file('settings.json', [configMap('settings', { colour: 'blue' })]);
    const terminal = await ns.terminal(run('apply --confirm -f -', 'cat settings.json |'));
    await terminal.shows(/\+ +colour: blue[\s\S]*\[y\/N\]/);
    expect(await ns.find('configmap/settings')).toBeUndefined();
    return terminal;
  };

  test('writes after a yes, though the manifests came on stdin', async ({ ns }) => {
    const terminal = await ask(ns);
    terminal.type(`y${KEYS.enter}`);
    expect(await expectRestored(terminal, 0)).toContain('configmap/settings created');
    expect((await ns.get('configmap/settings')).data).toEqual({ colour: 'blue' });
  });

  test.for([
    ['Enter', KEYS.enter],
    ['Ctrl-C', KEYS.ctrlC],
  ])('writes nothing after %s', async ([, keys], { ns }) => {
    const terminal = await ask(ns);
    terminal.type(keys);
    expect(await expectRestored(terminal, 130)).toContain('Nothing was written');
    expect(await ns.find('configmap/settings')).toBeUndefined();
  });

  test('refuses without a terminal, before it reads anything', async ({ ns }) => {
    const { code, stderr } = await ns.plugin(['apply', '--confirm', '-f', 'absent.yaml']);
    expect([code, stderr]).toEqual([2, expect.stringContaining('--confirm needs a terminal')]);
  });
});

// The single executable has no file to take away.
test
  .skipIf(process.env.E2E_BIN)
  .concurrent('a deploy goes on in plain text if the live view cannot be loaded', async ({ ns }) => {
    const filter = (path) => basename(path) !== 'live-frame.cjs';
    cpSync(dirname(PLUGIN), join(ns.folder, 'broken'), { recursive: true, filter });
    ns.file('web.json', [healthy('web')]);
    const terminal = await ns.terminal(run('apply -f web.json', 'PATH="$PWD/broken:$PATH"'));
    expect(await expectRestored(terminal, 0)).toMatch(/live view could not be loaded[\s\S]*deployment\/web ready/);
  });
