import { chmodSync, existsSync, symlinkSync } from 'node:fs';
import { relative } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node';
import { describe, expect, onTestFinished, test } from 'vitest';
import { connect } from '../../src/cluster/connect.js';
import { permittedProgram } from '../../src/cluster/credentials/exec.js';
import { readPluginPolicy } from '../../src/cluster/credentials/kuberc.js';
import { base64, CA, issue } from './support/certificates.js';
import { folderWith } from './support/files.js';
import { connectTo, ok, serve } from './support/server.js';

const HEAD = 'apiVersion: kubectl.config.k8s.io/v1beta1\nkind: Preference\n';
const DENY = `${HEAD}credentialPluginPolicy: DenyAll\n`;
const allowing = (entries) => `${HEAD}credentialPluginPolicy: Allowlist\ncredentialPluginAllowlist: ${entries}\n`;

/** The policy with its commands, or the error, and then any warnings. */
function outcome(files, { kuberc = undefined, ...variables } = {}) {
  const at = folderWith(files);
  const env = {
    HOME: at(),
    ...variables,
    ...(/^\w+\.yaml$/.test(variables.KUBERC) && { KUBERC: at(variables.KUBERC) }),
  };
  const said = [];
  try {
    const policy = readPluginPolicy({ env, kuberc: kuberc && at(kuberc), onWarning: (text) => said.push(text) });
    said.unshift([policy.type, ...(policy.commands ?? [])].join(' '));
  } catch (error) {
    said.unshift(`${error.name}: ${error.message}`);
  }
  return said.join(' | ').replaceAll(`${at()}/`, '');
}

test.each([
  [{}, /^DenyAll$/],
  [{ KUBERC: '' }, /^DenyAll$/],
  [{ KUBERC: 'variable.yaml' }, /^Allowlist variable$/],
  [{ KUBERC: 'variable.yaml', kuberc: 'flag.yaml' }, /^Allowlist flag$/],
  [{ KUBERC: 'off' }, /^AllowAll$/],
  [{ KUBECTL_KUBERC: 'False', KUBERC: 'variable.yaml' }, /^AllowAll$/],
  [{ KUBECTL_KUBERC: '0' }, /^DenyAll$/],
  [{ KUBERC: 'off', kuberc: 'flag.yaml' }, /^InputError: --kuberc cannot be used with KUBERC=off/],
  [{ KUBERC: 'absent.yaml' }, /^InputError: cannot read the kuberc absent.yaml: no such file; set KUBERC to a file/],
  [{ HOME: '/nowhere' }, /^AllowAll$/],
])('the kuberc is found with %j', (settings, expected) => {
  const files = {
    '.kube/kuberc': DENY,
    'variable.yaml': allowing('[{command: variable}]'),
    'flag.yaml': allowing('[{command: flag}]'),
  };
  expect(outcome(files, settings)).toMatch(expected);
});

test.each([
  ['nothing', '\n---\n', /^AllowAll$/],
  ['no policy', `${HEAD}credentialPluginPolicy: ""`, /^AllowAll$/],
  ['both words for a command', allowing('[{name: a}, {command: /b}, {name: c, command: c}]'), /^Allowlist a \/b c$/],
  [
    'JSON',
    '{"apiVersion":"kubectl.config.k8s.io/v1beta1","kind":"Preference","credentialPluginPolicy":"DenyAll"}',
    /^DenyAll$/,
  ],
  ['CRLF', `---\n# ours\n---\n${DENY}`.replaceAll('\n', '\r\n'), /^DenyAll$/],
  ['CR alone', DENY.replaceAll('\n', '\r'), /^DenyAll$/],
  ['a Unicode line break', DENY.replace(HEAD, `${HEAD}# ours\u2028`), /^DenyAll$/],
  ['text after its end marker', `${DENY}...\na: [`, /^DenyAll$/],
  ['its type in another case', DENY.replace('apiVersion', 'apiversion').replace('kind', 'Kind'), /^DenyAll \| /],
  [
    'a tag that only kubectl reads',
    `${DENY}a: !ours b\n---\n${HEAD}`,
    /^InputError: .kube\/kuberc:4: .*remove the tag/,
  ],
  ['two commands in one entry', allowing('[{name: a, command: b}]'), /^InputError: .*\[0\] has both name and command/],
  ['a later version first', `${HEAD.replace('v1beta1', 'v9')}---\n${DENY}`, /^DenyAll$/],
  ['a broken document first', `a: [\n--- # next\n${DENY}---\n${HEAD}`, /^DenyAll$/],
  ['an earlier version first', `${HEAD.replace('beta', 'alpha')}---\n${DENY}`, /^AllowAll$/],
  ['a policy in v1alpha1', DENY.replace('beta', 'alpha'), /^AllowAll \| .*"credentialPluginPolicy" is unknown/],
  ['an unknown field', `${DENY}colour: red`, /^DenyAll \| .*"colour" is unknown/],
  ['an unknown policy', DENY.replace('DenyAll', 'denyall'), /^InputError: .kube\/kuberc: .* not "denyall"$/],
  [
    'a list without its policy',
    `${HEAD}credentialPluginAllowlist: []`,
    /^InputError: .* needs "credentialPluginPolicy: Allowlist"/,
  ],
  ['no list', allowing('null'), /^InputError: .*use DenyAll/],
  ['an empty list', allowing('[]'), /^InputError: .*use DenyAll/],
  ['an empty entry', allowing('[{command: a}, {comand: b}]'), /^InputError: .*\[1\] has no command/],
  ['an untidy path', allowing('[{command: /usr//bin/a}]'), /^InputError: .*must be spelled "\/usr\/bin\/a"/],
])('a kuberc with %s', (_, text, expected) => {
  expect(outcome({ '.kube/kuberc': text })).toMatch(expected);
});

test.each([
  [`---\n${DENY}\ta: b`, /:5: the kuberc is not valid YAML/],
  ['apiVersion: v1\nkind: Config', /is not a kuberc/],
  [allowing('[aws]'), /credentialPluginAllowlist\[0\] must be a map/],
  [DENY.replace('v1beta1', 'v9'), /is not a kuberc/],
  ['--- {"credentialPluginPolicy": "DenyAll"}', /:1: the kuberc has text after "---"/],
  [`${HEAD}--- ${DENY}`, /:3: the kuberc has text after "---"/],
  [`${DENY}defaults: [{command: apply, options: [{name: server-side, default: true}]}]`, /default must be a string/],
])('unreadable kuberc %# is an error if it was named, and otherwise a warning', (text, fault) => {
  const [named, found] = [outcome({ 'a.yaml': text }, { kuberc: 'a.yaml' }), outcome({ '.kube/kuberc': text })];
  expect([named, found]).toEqual([expect.stringMatching(/^InputError/), expect.stringMatching(/^AllowAll \| /)]);
  expect([named, found]).toEqual([expect.stringMatching(fault), expect.stringMatching(fault)]);
});

test.each([
  ['is a folder', { '.kube/kuberc/file': '' }],
  ['cannot be looked for', { '.kube': '' }],
])('a kuberc that %s is an error if it was named, and otherwise a warning', (_, files) => {
  expect(outcome(files, { kuberc: '.kube/kuberc' })).toMatch(/^InputError: cannot read .*; set --kuberc to a file/);
  expect(outcome(files)).toMatch(/^AllowAll \| cannot read the kuberc .kube\/kuberc: .*any credential plugin may run/);
});

/** Each program leaves a file `ran` beside itself. */
function programs(files = {}) {
  const script = `#!/bin/sh\n: > "\${0%/*}/ran"\necho '{"status":{"token":"t"}}'`;
  const at = folderWith({ 'bin/login': script, 'other/login': script, ...files });
  for (const name of ['bin/login', 'other/login']) chmodSync(at(name), 0o755);
  symlinkSync(at('bin'), at('link'));
  return at;
}

test.each([
  ['login', 'login', '~/bin/login'],
  ['login', '~/bin/login', '~/bin/login'],
  ['~/bin/login', 'login', '~/bin/login'],
  ['~/other/login', '~/other/login', '~/other/login'],
  ['~/other/login', 'login', 'may not run'],
  ['login', '~/other/login', 'may not run'],
  ['~/link/login', '~/bin/login', 'may not run'],
  ['login', 'log*', 'may not run'],
  ['absent', 'login', 'may not run'],
  ['absent', 'absent', 'not in PATH'],
])('the command %s, where %s is listed: %s', (command, entry, expected) => {
  const at = programs();
  const inFolder = (name) => name.replace('~', at());
  const policy = { type: 'Allowlist', file: 'kuberc', commands: [inFolder(entry)] };
  const find = () => permittedProgram(inFolder(command), policy, { PATH: `${at('bin')}:${at('other')}` });
  if (expected.startsWith('~')) expect(find()).toBe(inFolder(expected));
  else expect(find).toThrow(expected);
});

test('a relative entry of PATH does not supply a listed plugin', () => {
  const policy = { type: 'Allowlist', file: 'kuberc', commands: ['login'] };
  expect(() => permittedProgram('login', policy, { PATH: relative('.', programs()('bin')) })).toThrow('not in PATH');
});

describe('a connection', () => {
  const exec = { apiVersion: 'client.authentication.k8s.io/v1beta1', command: 'login' };
  const ran = (at) => ['bin', 'other'].filter((folder) => existsSync(at(`${folder}/ran`)));
  const request = ({ api }) => api.json({ path: '/' });

  test('runs the listed program, whatever PATH the kubeconfig gives it', async () => {
    const at = programs({ '.kube/kuberc': allowing('[{command: login}]') });
    const user = { exec: { ...exec, env: [{ name: 'PATH', value: at('other') }] } };
    await request(await connectTo(await serve('h2', ok), { user, env: { HOME: at(), PATH: at('bin') } }));
    expect(ran(at)).toEqual(['bin']);
  });

  test('that needs no plugin does not read the kuberc', async () => {
    const user = { token: 't', exec };
    await request(await connectTo(await serve('h2', ok), { user, kuberc: '/nowhere' }));
  });

  test.each(['exec', 'authProvider', 'certificate'])("from a caller's KubeConfig with %s obeys too", async (form) => {
    const at = programs({ kuberc: DENY });
    const plugin = { ...exec, command: at('bin/login') };
    const { cert, key } = await issue(CA, 'alice');
    const users = {
      exec: { exec: plugin },
      authProvider: { authProvider: { name: 'exec', config: { exec: plugin } } },
      certificate: { exec: plugin, certData: base64(cert), keyData: base64(key) },
    };
    const kubeconfig = new KubeConfig();
    const { url } = await serve('h2', ok);
    kubeconfig.loadFromClusterAndUser(
      { name: 'c', server: url, caData: base64(CA.cert) },
      { name: 'u', ...users[form] },
    );
    const cluster = await connect({ kubeconfig, kuberc: at('kuberc'), env: {} });
    onTestFinished(cluster.close);
    const answer = await request(cluster).catch(({ message }) => message);
    expect([answer, ran(at)]).toEqual([form === 'certificate' ? { ok: true } : expect.stringContaining('DenyAll'), []]);
  });
});
