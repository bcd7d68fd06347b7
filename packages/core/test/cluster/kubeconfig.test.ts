import path from 'node:path';
import fc from 'fast-check';
import { dump } from 'js-yaml';
import { expect, test } from 'vitest';
import { mergeKubeconfigs } from '../../src/cluster/config/load.js';
import { parseKubeconfig } from '../../src/cluster/config/parse.js';
import { select } from '../../src/cluster/config/select.js';
import { type ConnectOptions, connect } from '../../src/cluster/connect.js';
import { InputError } from '../../src/model/errors.js';
import { base64, CA, SERVER } from './support/certificates.js';
import { folderWith, kubeconfig } from './support/files.js';
import { failureOf } from './support/server.js';

const A = kubeconfig('a', { server: 'https://a.test' }, {}, { namespace: 'in-a' });
const B = kubeconfig('b', { server: 'https://b.test' });
const SERVED = { server: 'https://a.test' };

test.each<[string, string[], ConnectOptions, object]>([
  ['the first current-context wins', ['a', 'b'], {}, { server: 'https://a.test', context: 'a', namespace: 'in-a' }],
  ['missing, empty and repeated files are fine', ['missing', 'empty', 'b', 'b', 'a'], {}, { context: 'b' }],
  ['the first definition wins', ['other-a', 'a'], {}, { server: 'https://other.test', namespace: 'default' }],
  ['--context', ['a', 'b'], { context: 'b' }, { server: 'https://b.test', namespace: 'default' }],
  ['--cluster', ['a', 'b'], { cluster: 'b' }, { server: 'https://b.test', namespace: 'in-a' }],
  ['--namespace', ['a'], { namespace: 'x' }, { namespace: 'x', namespaceIsExplicit: true }],
  ['--server needs no file', ['missing'], { server: 'c.test:8001' }, { server: 'http://c.test:8001' }],
  ['a password in the URL is hidden', ['a'], { server: 'https://me:pw@c.test/x/' }, { server: 'https://c.test/x' }],
  ['the home folder is the default', [], {}, { context: 'b' }],
  ['UTF-16', ['utf-16'], {}, { context: 'a' }],
])('%s', async (_, files, options, expected) => {
  const at = folderWith({
    a: dump(A),
    b: JSON.stringify(B, null, '\t'),
    empty: '',
    'other-a': kubeconfig('a', { server: 'https://other.test' }),
    'utf-16': Buffer.from(`\ufeff${dump(A)}`, 'utf16le'),
    '.kube/config': B,
  });
  const env = { HOME: at(), KUBECONFIG: files.map(at).join(path.delimiter) };
  expect(await connect({ ...options, env })).toMatchObject(expected);
});

test("in a pod, a kubeconfig's cluster wins, and the pod's namespace is the default", async () => {
  const at = folderWith({ a: A, b: B, token: 't', namespace: 'of-pod' });
  const env = { KUBERNETES_SERVICE_HOST: 'pod.test', KUBERNETES_SERVICE_PORT: '443' };
  const from = (name: string): Promise<object> => connect({ env, serviceAccountDir: at(), kubeconfig: at(name) });
  expect(await from('a')).toMatchObject({ server: 'https://a.test', namespace: 'in-a' });
  expect(await from('b')).toMatchObject({ server: 'https://b.test', namespace: 'of-pod' });
});

test('with no kubeconfig there is no localhost:8080', async () => {
  const at = folderWith();
  await expect(connect({ env: { HOME: at() } })).rejects.toThrow(
    `no kubeconfig was found at ${at('.kube/config')}; set KUBECONFIG or pass --kubeconfig`,
  );
  await expect(connect({ env: {}, kubeconfig: at('x') })).rejects.toThrow(`kubeconfig ${at('x')}: no such file`);
});

test.each<[string, string | object, ConnectOptions?]>([
  ['there is no context "aa" in FILE; did you mean "a"?', A, { context: 'aa' }],
  ['there is no user "nobody" in FILE; see kubectl config get-users', A, { user: 'nobody' }],
  ['there is no context "gone"', { ...A, 'current-context': 'gone' }, { server: 'https://c.test' }],
  ['no current context is set in FILE', { ...A, 'current-context': '' }],
  ['names the cluster "a", which is not in FILE', { ...A, clusters: null }],
  ['the cluster "a" in FILE has no server', kubeconfig('a', {})],
  ['FILE defines the user "a" twice', { ...A, users: [{ name: 'a' }, { name: 'a' }] }],
  ['FILE is not a kubeconfig', { apiVersion: 'v1', kind: 'Secret' }],
  ['FILE: a kubeconfig must be a map', 'hunter2'],
  ['FILE: this file has bytes that are not valid UTF-8', Buffer.from('# caf\xe9\nkind: Config', 'latin1')],
  ['FILE: users[0].user.token must be a string', kubeconfig('a', SERVED, { token: ['hunter2'] })],
  ['FILE:2: the kubeconfig is not valid YAML: unidentified alias', 'users:\n- user: { password: *hunter2 }'],
  ['FILE:1: the kubeconfig is not valid YAML: unknown tag', 'password: !hunter2 x'],
  ['the server "ftp://a.test" is not a URL', kubeconfig('a', { server: 'ftp://me:hunter2@a.test' })],
  ['holds a line break', kubeconfig('a', SERVED, { token: 'hunter2\nmore' })],
  ['has both a token and a password', kubeconfig('a', SERVED, { token: 'hunter2', username: 'u' })],
  ['gke-gcloud-auth-plugin', kubeconfig('a', SERVED, { 'auth-provider': { name: 'gcp' } })],
  ['needs a user as well', A, { asGroups: ['g'] }],
  ['is not base64-encoded PEM', kubeconfig('a', { ...SERVED, 'certificate-authority-data': 'hunter2' })],
  ['no client key', kubeconfig('a', SERVED, { 'client-certificate-data': base64(SERVER.cert) })],
  [
    'do not belong together',
    kubeconfig('a', SERVED, { 'client-certificate-data': base64(SERVER.cert), 'client-key-data': base64(CA.key) }),
  ],
  [
    'its content was given where the path of a file is expected',
    kubeconfig('a', SERVED, { 'client-certificate-data': base64(SERVER.cert), 'client-key': '-----BEGIN hunter2' }),
  ],
  [
    'contradict each other',
    kubeconfig('a', { ...SERVED, 'certificate-authority-data': base64(CA.cert), 'insecure-skip-tls-verify': true }),
  ],
])('refused: %s', async (message, config, options) => {
  const file = folderWith({ config })('config');
  const error = await failureOf(connect({ ...options, kubeconfig: file, env: {} }));
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toContain(message.replace('FILE', file));
  expect(error.message).not.toMatch(/hunter2|\n/);
});

test('the first file to name a thing decides it, however many follow', () => {
  const name = fc.constantFrom('a', 'b', 'c');
  const file = fc.record({
    current: fc.option(name),
    contexts: fc.dictionary(name, name),
    clusters: fc.uniqueArray(name),
  });
  const property = fc.property(fc.array(file, { maxLength: 5 }), (files) => {
    const configs = files.map(({ current, contexts, clusters }, index) => {
      const yaml = dump({
        'current-context': current,
        contexts: Object.entries(contexts).map(([name, cluster]) => ({ name, context: { cluster } })),
        clusters: clusters.map((name) => ({ name, cluster: { server: `https://${name}${index}.test` } })),
      });
      return parseKubeconfig(Buffer.from(yaml), 'config');
    });
    const current = files.find((each) => each.current)?.current;
    const cluster = current && files.map(({ contexts }) => contexts[current]).find(Boolean);
    const index = cluster ? files.findIndex(({ clusters }) => clusters.includes(cluster)) : -1;
    const chosen = (): string => select(mergeKubeconfigs(configs), {}, {}).cluster.server;
    if (index < 0) expect(chosen).toThrow(InputError);
    else expect(chosen()).toBe(`https://${cluster}${index}.test`);
  });
  fc.assert(property, { seed: 6, numRuns: 500 });
});

test('a damaged kubeconfig is read or refused, and never crashes the parser or leaks its token', () => {
  const whole = dump(kubeconfig('a', SERVED, { token: 'hunter2', exec: { args: ['x'], env: [{ name: 'A' }] } }));
  const damage = fc.string({ unit: fc.constantFrom(...'*&!%@`"\'[]{}:-,?|>#\n\t 1'), maxLength: 4 });
  const property = fc.property(fc.nat(whole.length), fc.nat(6), damage, (at, lost, added) => {
    try {
      parseKubeconfig(Buffer.from(whole.slice(0, at) + added + whole.slice(at + lost)), 'config');
    } catch (error) {
      expect(error).toBeInstanceOf(InputError);
      expect(String(error)).not.toContain('hunter2');
    }
  });
  fc.assert(property, { seed: 6, numRuns: 3000 });
});
