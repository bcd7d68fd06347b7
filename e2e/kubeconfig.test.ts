import { once } from 'node:events';
import { createServer } from 'node:http';
import { type AddressInfo, connect as dial } from 'node:net';
import { delimiter, join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { BUILTIN_RESOURCES } from '../packages/core/src/cluster/builtin-resources.js';
import { type ConnectOptions, connect } from '../packages/core/src/cluster/connect.js';
import { pathOf } from '../packages/core/src/cluster/paths.js';
import { RolloutAwaitError } from '../packages/core/src/model/errors.js';
import { crd } from './support/manifests.js';
import type { Namespace } from './support/namespace.js';
import { test } from './support/test.js';

type Env = Record<string, string>;
type Flags = Record<string, string | true>;
/** Where a request for a ConfigMap goes, and who the server takes us to be. */
type View = { url: string | undefined; user: unknown } | 'refused';

interface Case {
  /** The files in KUBECONFIG, each in a folder of its own. `null` is one that is missing. */
  readonly files: readonly (object | string | null)[];
  readonly flags?: Flags;
  readonly env?: Env;
  readonly isRefused?: true;
}

interface Parts {
  /** Two addresses of the one cluster, and three users. The administrator may impersonate. */
  readonly direct: { readonly server: string };
  readonly relayed: { readonly server: string };
  readonly admin: object;
  readonly alice: { readonly token: string };
  readonly bob: { readonly token: string };
  readonly proxy: string;
  readonly ns: Namespace;
}

const REVIEWS = '/apis/authentication.k8s.io/v1/selfsubjectreviews';
const REVIEW = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' };
const EXEC_VERSION = 'client.authentication.k8s.io/v1';

function config(name: string, cluster: object, user: object, namespace?: string): object {
  return {
    'current-context': name,
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
    clusters: [{ name, cluster }],
    users: [{ name, user }],
  };
}

function mergeCases({ direct, relayed, alice, bob }: Parts): Record<string, Case> {
  const a = config('a', direct, alice, 'first');
  const b = config('b', relayed, bob);
  const anchored = [
    'current-context: 2024-01-01',
    'contexts: [{name: 2024-01-01, context: {<<: {cluster: c, user: u}, namespace: merged}}]',
    `clusters: [{name: c, cluster: {server: "${direct.server}", insecure-skip-tls-verify: yes}}]`,
    `users: [{name: u, user: {token: wrong, token: ${alice.token}}}]`,
    '---',
    'current-context: ignored',
  ];
  return {
    'two current contexts': { files: [b, a] },
    'missing and empty files': { files: [null, '', '# nothing\n', a, b] },
    'a name in two files': { files: [config('a', relayed, bob), a] },
    'a context from one file and its parts from others': {
      files: [
        { 'current-context': 'mixed' },
        a,
        { contexts: [{ name: 'mixed', context: { cluster: 'b', user: 'a' } }] },
        b,
      ],
    },
    'YAML 1.1, a merge key, a repeated key and a second document': { files: [anchored.join('\n')] },
    '--context': { files: [a, b], flags: { context: 'b' } },
    '--cluster and --namespace': { files: [a, b], flags: { cluster: 'b', namespace: 'other' } },
    '--user': { files: [a, b], flags: { user: 'b' } },
    'a current context that is gone': { files: [{ 'current-context': 'gone' }, a], isRefused: true },
    'an unknown --user': { files: [a], flags: { user: 'gone' }, isRefused: true },
    'a name twice in one file': { files: [{ ...a, users: [{ name: 'a' }, { name: 'a' }] }], isRefused: true },
    'a broken file after a good one': { files: [a, 'users: ['], isRefused: true },
  };
}

function credentialCases({ direct, admin, alice, bob, ns }: Parts): Record<string, Case> {
  const as = (user: object, flags?: Flags): Case => ({ files: [config('a', direct, user)], flags });
  ns.file('token', `${bob.token}\n`);
  // The plugin is Alice's only if it is told what kubectl would tell it.
  const script = `const { spec } = JSON.parse(process.env.KUBERNETES_EXEC_INFO);
    const token = spec.cluster.server === process.argv[1] && !spec.interactive ? process.env.TOKEN : 'wrong';
    console.log(JSON.stringify({ apiVersion: '${EXEC_VERSION}', kind: 'ExecCredential', status: { token } }));`;
  const exec = {
    apiVersion: EXEC_VERSION,
    command: process.execPath,
    args: ['-e', script, direct.server],
    env: [{ name: 'TOKEN', value: alice.token }],
    interactiveMode: 'IfAvailable',
    provideClusterInfo: true,
  };
  const impersonating = {
    ...admin,
    as: 'zoë',
    'as-uid': '7',
    'as-groups': ['a', 'b'],
    'as-user-extra': { 'x.io/k': ['v'] },
  };
  return {
    'a relative tokenFile, which beats a token': as({ ...alice, tokenFile: '../token' }),
    'a token, and a tokenFile that is missing': as({ ...alice, tokenFile: 'gone' }),
    '--token': as(alice, bob),
    'an exec plugin': as({ exec }),
    'a token, which beats an exec plugin': as({ ...bob, exec }),
    impersonation: as(impersonating),
    '--as and --as-group over impersonation': as(impersonating, { as: 'yann', 'as-group': 'c' }),
    '--as-group alone': { ...as(admin, { 'as-group': 'c' }), isRefused: true },
    'a token and a password': { ...as({ ...alice, username: 'u', password: 'p' }), isRefused: true },
    'a wrong token': { ...as({ token: 'wrong' }), isRefused: true },
  };
}

function routeCases({ direct, relayed, alice, proxy, ns }: Parts): Record<string, Case> {
  const at = (cluster: object, flags?: Flags): Case => ({ files: [config('a', cluster, alice)], flags });
  const { ca = '', serverName } = ns.cluster.connection;
  const caFile = ns.file('ca.crt', ca);
  const misnamed = { ...direct, 'tls-server-name': 'wrong.test' };
  // Only the proxy knows this host.
  const hidden = {
    ...direct,
    server: direct.server.replace(/\/\/[^/]+/, '//api.cluster.test:6443'),
    'tls-server-name': serverName ?? new URL(direct.server).hostname,
  };
  return {
    'a relative certificate authority': at({
      ...direct,
      'certificate-authority-data': '',
      'certificate-authority': '../ca.crt',
    }),
    'a certificate authority given twice': { ...at({ ...direct, 'certificate-authority': caFile }), isRefused: true },
    'a certificate authority, and no checking': {
      ...at({ ...direct, 'insecure-skip-tls-verify': true }),
      isRefused: true,
    },
    'no certificate authority': { ...at({ server: direct.server }), isRefused: true },
    '--certificate-authority': at({ ...direct, 'insecure-skip-tls-verify': true }, { 'certificate-authority': caFile }),
    '--insecure-skip-tls-verify': at(misnamed, { 'insecure-skip-tls-verify': true }),
    'a wrong tls-server-name': { ...at(misnamed), isRefused: true },
    '--server, which clears tls-server-name': at({ ...misnamed, server: relayed.server }, { server: direct.server }),
    'proxy-url': at({ ...hidden, 'proxy-url': proxy }),
    HTTPS_PROXY: { ...at(hidden), env: { HTTPS_PROXY: proxy, NO_PROXY: 'luster.test,api.cluster.test:443' } },
  };
}

for (const [topic, casesOf] of Object.entries({
  merging: mergeCases,
  credentials: credentialCases,
  routes: routeCases,
})) {
  test(`${topic}: the same files and flags mean what they mean to kubectl`, async ({ ns }) => {
    for (const [name, { files, flags = {}, env, isRefused }] of Object.entries(casesOf(await partsOf(ns)))) {
      const paths = files.map((content, index) =>
        content === null
          ? join(ns.folder, 'missing')
          : ns.file(`${index}/config`, typeof content === 'string' ? content : JSON.stringify(content)),
      );
      const whole = { ...env, KUBECONFIG: paths.join(delimiter) };
      const [ours, theirs] = await Promise.all([ourView(flags, whole), kubectlView(ns, flags, whole)]);
      expect.soft(theirs === 'refused', `kubectl refuses ${name}`).toBe(isRefused ?? false);
      expect.soft(ours, name).toEqual(theirs);
    }
  });
}

test('the built-in table and discovery agree with the server', async ({ ns }) => {
  await ns.apply(crd(ns.group, 'Widget'));
  const { discovery, close } = await connect({ kubeconfig: ns.kubeconfig, env: { KUBECACHEDIR: ns.folder } });
  onTestFinished(close);
  const served = await ns.until(async () => {
    discovery.invalidate();
    const all = await discovery.all();
    return all.some(({ apiVersion }) => apiVersion === `${ns.group}/v1`) && all;
  });
  for (const { categories: _, verbs, ...builtin } of BUILTIN_RESOURCES) {
    // Only the preferred version is listed, and both versions of the autoscaler are built in.
    const apiVersion = builtin.apiVersion.replace('autoscaling/v1', 'autoscaling/v2');
    const found = served.find((each) => each.apiVersion === apiVersion && each.kind === builtin.kind);
    expect.soft({ ...found, verbs: found?.verbs.toSorted() }).toMatchObject({ ...builtin, apiVersion, verbs });
  }
  expect(await discovery.ofName(`widget.${ns.group}`)).toMatchObject([
    { plural: 'widgets', hasStatusSubresource: true },
  ]);
});

async function partsOf(ns: Namespace): Promise<Parts> {
  const { server, ca, serverName, token, cert, key } = ns.cluster.connection;
  const { hostname, port, pathname } = new URL(server);
  const trust = { 'certificate-authority-data': ca && btoa(ca), 'tls-server-name': serverName };
  const relay = await ns.relay();
  const proxy = createServer().on('connect', (_, client) => {
    const upstream = dial(Number(port || 443), hostname).on('error', () => client.destroy());
    client.on('error', () => upstream.destroy()).write('HTTP/1.1 200 OK\r\n\r\n');
    client.pipe(upstream).pipe(client);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  const relayed = { ...trust, 'tls-server-name': serverName ?? hostname };
  return {
    direct: { server, ...trust },
    relayed: { server: `https://127.0.0.1:${relay.port}${pathname.replace(/\/$/, '')}`, ...relayed },
    admin: { token, 'client-certificate-data': cert && btoa(cert), 'client-key-data': key && btoa(key) },
    alice: { token: await ns.tokenFor([]) },
    bob: { token: await ns.tokenFor([]) },
    proxy: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`,
    ns,
  };
}

async function kubectlView(ns: Namespace, flags: Flags, env: Env): Promise<View> {
  const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
  const review = await ns.runKubectl(['create', '--raw', REVIEWS, '-f', '-', ...args], { env, input: [REVIEW] });
  if (review.code !== 0) return 'refused';
  const { stderr } = await ns.runKubectl(['get', 'configmap', 'absent', '-v=6', ...args], { env });
  return { url: /https:\S+\/configmaps\/absent/.exec(stderr)?.[0], user: JSON.parse(review.stdout).status.userInfo };
}

async function ourView({ 'as-group': group, ...flags }: Flags, env: Env): Promise<View> {
  const camel = (flag: string): string => flag.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase());
  const options: ConnectOptions = Object.fromEntries(
    Object.entries(flags).map(([flag, value]) => [camel(flag), value]),
  );
  try {
    const { api, server, namespace, close } = await connect({ ...options, asGroups: group ? [`${group}`] : [], env });
    const review = api.json<{ status: { userInfo: unknown } }>({ method: 'POST', path: REVIEWS, body: REVIEW });
    const path = pathOf({ apiVersion: 'v1', plural: 'configmaps', namespaced: true }, namespace, 'absent');
    return { url: server + path, user: (await review.finally(close)).status.userInfo };
  } catch (error) {
    if (error instanceof RolloutAwaitError) return 'refused';
    throw error;
  }
}
