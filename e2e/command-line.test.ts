// The built plugin, started by a shell as users start it.
import { configMap } from './support/manifests.js';
import { test } from './support/test.js';

test.concurrent('a script that asks for JSON gets it for a mistake on the command line too', async ({ ns, expect }) => {
  const { code, stdout } = await ns.plugin(['--nonsense', '-ojson']);
  expect([code, JSON.parse(stdout)]).toMatchObject([2, { outcome: 'error', error: { reason: 'InvalidInput' } }]);
});

test.concurrent('a working folder that has been deleted does no harm', async ({ ns, expect }) => {
  await ns.apply(configMap('a'));
  const { code } = await ns.shell('mkdir gone && cd gone && rmdir ../gone && kubectl-rollout_await cm/a');
  expect(code).toBe(0);
});

test.concurrent("the user's language and package.json do not change the help", async ({ ns, expect }) => {
  const plain = await ns.shell('kubectl-rollout_await apply --help');
  ns.file('package.json', '{ "version": "9.9.9", "yargs": { "boolean-negation": true }');
  const german = await ns.shell('kubectl-rollout_await apply --help', { env: { LANG: 'de_DE.UTF-8' } });
  expect([german.code, german.stdout]).toEqual([0, plain.stdout]);
});

test.concurrent('a V8 flag in NODE_OPTIONS is accepted without a warning', async ({ ns, expect }) => {
  await ns.apply(configMap('a'));
  const { code, stderr } = await ns.plugin(['cm/a'], { env: { NODE_OPTIONS: '--max-old-space-size=512' } });
  expect([code, stderr]).toEqual([0, '']);
});

for (const [where, fault] of Object.entries({
  'inside a run': "require('node:http2').connect = function faultyCall() { throw new TypeError('boom'); };",
  'that nothing catches': "setImmediate(function faultyCall() { throw new TypeError('boom'); });",
})) {
  test.concurrent(`-v shows the stack of an internal error ${where}`, async ({ ns, expect }) => {
    const env = { NODE_OPTIONS: `--require ${ns.file('fault.cjs', fault)}` };
    const quiet = await ns.plugin(['cm/a'], { env });
    expect([quiet.code, quiet.stderr]).toEqual([
      2,
      expect.stringMatching(/internal error: boom\n.*-v shows its stack/),
    ]);
    expect(quiet.stderr).not.toContain('faultyCall');
    for (const flag of ['-v', '-qv'])
      expect((await ns.plugin(['cm/a', flag], { env })).stderr).toMatch(/internal error: boom\n.*at .*faultyCall/);
    expect((await ns.plugin(['cm/a', '-v', '0'], { env })).stderr).not.toContain('faultyCall');
  });
}

// `kubectl_complete-rollout_await` runs the plugin with `__complete`, and e2e/slow/install.test.ts checks that it does.
// Each answer ends in a directive for the shell: 0 offers files, 4 offers none, and 6 also adds no space.
const COMPLETIONS = [
  ['mig', 'migrate :4'],
  ['d', 'diff deployment/ daemonset/ :4'],
  ['why d', 'deployment/ daemonset/ :6'],
  ['cm/a', 'cm/a cm/ab :4'],
  ['cm a a', 'ab :4'],
  ['apply --for', '--force-conflicts --for :4'],
  ['apply --filename k8s --file', '--filename :4'],
  ['-o ""', 'json jsonl plain :4'],
  ['migrate --to=c', 'client :4'],
  ['migrate --dry-run=', 'server none :4'],
  ['-n $NS', '$NS :4'],
  ['apply -f ""', ':0'],
  ['--nonsense ""', ':4'],
];

test.concurrent("kubectl's tab completion offers commands, flags, choices and names", async ({ ns, expect }) => {
  await ns.apply([configMap('a'), configMap('ab')]);
  for (const [line, answer] of COMPLETIONS) {
    // Where SHELL names zsh, yargs would answer in a form that kubectl does not read.
    const env = { NS: ns.name, SHELL: 'zsh' };
    const { code, stdout, stderr } = await ns.shell(`kubectl-rollout_await __complete ${line}`, { env });
    const candidates = stdout.replace(/\t.+/g, '').replaceAll(ns.name, '$NS').trimEnd().split('\n');
    expect.soft([code, candidates, stderr], line).toEqual([0, answer.split(' '), '']);
  }
});
