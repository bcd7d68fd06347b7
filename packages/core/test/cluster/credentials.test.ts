import {
  chmodSync,
  closeSync,
  lstatSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { text } from 'node:stream/consumers';
import type { TLSSocket } from 'node:tls';
import { inspect } from 'node:util';
import { KubeConfig } from '@kubernetes/client-node';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import type { Cluster } from '../../src/cluster/cluster.js';
import { connect } from '../../src/cluster/connect.js';
import { InputError } from '../../src/model/errors.js';
import { base64, CA, issue } from './support/certificates.js';
import { folderWith } from './support/files.js';
import { connectTo, failureOf, type Handler, refuse, reply, type Setup, serve } from './support/server.js';

const ALICE = await issue(CA, 'alice');
const BOB = await issue(CA, 'bob');

/** Answers with who it takes the client to be. */
const mirror: Handler = ({ headers: { authorization }, socket }, response) => {
  const name = (socket as TLSSocket).getPeerCertificate?.().subject?.CN;
  if (authorization?.includes('revoked')) refuse(response, 401, 'Unauthorized');
  else reply(response, 200, { as: authorization ?? name ?? 'nobody' });
};

async function whoAmI({ api }: Cluster): Promise<string> {
  return (await api.json<{ as: string }>({ path: '/' })).as;
}

function skipAhead(ms: number): void {
  vi.setSystemTime(Date.now() + ms);
  onTestFinished(() => void vi.useRealTimers());
}

test.each<[string, Setup]>([
  ['nobody', { user: {} }],
  ['Bearer flag', { user: { token: 'inline', tokenFile: 't' }, files: { t: 'file' }, token: 'flag' }],
  ['Bearer file', { user: { token: 'inline', tokenFile: 'sub/t' }, files: { 'sub/t': 'file\n' } }],
  ['Bearer inline', { user: { token: 'inline', tokenFile: 'missing', exec: { command: 'never-run' } } }],
  [`Basic ${base64('a:b')}`, { user: { username: 'a', password: 'b' } }],
  ['alice', { user: { 'client-certificate-data': base64(ALICE.cert), 'client-key': 'k' }, files: { k: ALICE.key } }],
])('the server sees %s', async (expected, setup) => {
  expect(await whoAmI(await connectTo(await serve('h2', mirror), setup))).toBe(expected);
});

test('plain HTTP gets impersonation but no credentials', async () => {
  const server = await serve('http', mirror);
  expect(await whoAmI(await connectTo(server, { token: 'flag', as: 'bob' }))).toBe('nobody');
  expect(server.requests[0]?.headers['impersonate-user']).toBe('bob');
});

test.each(['h2', 'https'] as const)('impersonation over %s has a header for each value, in UTF-8', async (protocol) => {
  const server = await serve(protocol, mirror);
  const user = { as: 'zoë', 'as-groups': ['a', 'b'], 'as-user-extra': { 'example.com/team': ['x'] } };
  await whoAmI(await connectTo(server, { user }));
  const raw = Buffer.from(server.requests[0]?.rawHeaders.join(' ') ?? '', 'latin1').toString();
  expect(raw).toContain(
    'impersonate-user zoë impersonate-group a impersonate-group b impersonate-extra-example.com%2fteam x',
  );
});

test('a fixed token that is rejected is sent once, and not quoted', async () => {
  const server = await serve('h2', mirror);
  await expect(whoAmI(await connectTo(server, { user: { token: 'revoked' } }))).rejects.toMatchObject({
    status: 401,
    message: `${server.url} answered 401 Unauthorized: the credentials of the user "test" are wrong or have expired; log in again`,
  });
  expect(server.requests).toHaveLength(1);
});

test('a token file is read again after a 401 and after a minute, unless it is half written', async () => {
  const cluster = await connectTo(await serve('h2', mirror), { user: { tokenFile: 't' }, files: { t: 'revoked' } });
  writeFileSync(cluster.at('t'), 'second');
  expect(await whoAmI(cluster)).toBe('Bearer second');
  writeFileSync(cluster.at('t'), '');
  skipAhead(61_000);
  expect(await whoAmI(cluster)).toBe('Bearer second');
  writeFileSync(cluster.at('t'), 'third');
  skipAhead(61_000);
  expect(await whoAmI(cluster)).toBe('Bearer third');
});

describe('an exec plugin', () => {
  const apiVersion = 'client.authentication.k8s.io/v1';

  /** A plugin that gives each status in turn, and notes what it was told. */
  function plugin(statuses: readonly object[], exec: object = {}): Setup {
    const at = folderWith({
      runs: '',
      'plugin.cjs': `const fs = require('node:fs');
        const nth = fs.readFileSync(process.env.RUNS, 'utf8').split('\\n').length - 1;
        fs.appendFileSync(process.env.RUNS, process.env.KUBERNETES_EXEC_INFO + '\\n');
        console.log(JSON.stringify({ apiVersion: '${apiVersion}', status: ${JSON.stringify(statuses)}[nth] }));`,
    });
    const command = { command: process.execPath, args: [at('plugin.cjs')], env: [{ name: 'RUNS', value: at('runs') }] };
    return {
      user: { exec: { apiVersion, interactiveMode: 'Never', ...command, ...exec } },
      runs: () => JSON.parse(`[${readFileSync(at('runs'), 'utf8').trim().split('\n')}]`),
    };
  }

  test('runs once for concurrent requests, and once more for all their 401s', async () => {
    const setup = plugin([{ token: 'revoked' }, { token: 'good' }]);
    const cluster = await connectTo(await serve('h2', mirror), setup);
    expect(setup.runs()).toEqual([]);
    const names = await Promise.all(Array.from({ length: 16 }, () => whoAmI(cluster)));
    expect(new Set([...names, await whoAmI(cluster)])).toEqual(new Set(['Bearer good']));
    expect(setup.runs()).toEqual(Array(2).fill({ apiVersion, kind: 'ExecCredential', spec: { interactive: false } }));
  });

  test('is not asked a third time', async () => {
    const setup = plugin([{ token: 'revoked' }, { token: 'revoked too' }, { token: 'good' }]);
    await expect(whoAmI(await connectTo(await serve('h2', mirror), setup))).rejects.toMatchObject({ status: 401 });
    expect(setup.runs()).toHaveLength(2);
  });

  test('replaces a certificate that has expired, on a new connection', async () => {
    const expirationTimestamp = new Date(Date.now() + 3_600_000).toISOString();
    const setup = plugin([
      { clientCertificateData: ALICE.cert, clientKeyData: ALICE.key, expirationTimestamp },
      { clientCertificateData: BOB.cert, clientKeyData: BOB.key },
    ]);
    const cluster = await connectTo(await serve('h2', mirror), setup);
    expect([await whoAmI(cluster), await whoAmI(cluster)]).toEqual(['alice', 'alice']);
    skipAhead(3_600_000);
    expect(await whoAmI(cluster)).toBe('bob');
  });

  test('is ended by close', async () => {
    const at = folderWith({ pid: '' });
    const script = 'fs.writeFileSync(process.argv[1], String(process.pid)); setInterval(() => {}, 1000)';
    const cluster = await connectTo(await serve('h2', mirror), plugin([], { args: ['-e', script, at('pid')] }));
    const failure = failureOf(whoAmI(cluster));
    const pid = await vi.waitUntil(() => Number(readFileSync(at('pid'), 'utf8')), 20_000);
    cluster.close();
    expect((await failure).message).toContain('was closed');
    await vi.waitFor(() => expect(() => process.kill(pid, 0)).toThrow('ESRCH'), 20_000);
  });

  test.each([
    [{ command: 'no-such-plugin', installHint: 'Get it\nfrom us' }, '"no-such-plugin" was not found; Get it from us'],
    [{ args: ['-e', 'console.log("hunter2"); process.exit(3)'] }, 'failed with exit code 3'],
    [{ args: ['-e', 'console.log("hunter2")'] }, 'did not print an ExecCredential'],
    [{ apiVersion: `${apiVersion}beta1` }, 'answered in another version'],
    [{ apiVersion: `${apiVersion}alpha1` }, 'has no supported apiVersion'],
    [{ interactiveMode: undefined }, 'needs exec.interactiveMode'],
    [{ interactiveMode: 'Always' }, 'standard input is not a terminal'],
    [{}, 'gave neither a token nor a client certificate'],
  ])('with %j: %s', async (exec, message) => {
    const error = await failureOf(whoAmI(await connectTo(await serve('h2', mirror), plugin([{}], exec))));
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toContain(message);
    expect(error.message).not.toContain('hunter2');
  });
});

describe('OIDC', () => {
  function jwt(secondsLeft: number): string {
    const parts = [{ alg: 'none' }, { exp: Math.floor(Date.now() / 1000) + secondsLeft }];
    return `${parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.')}.x`;
  }
  const fresh = jwt(7200);

  const TOKENS = { access_token: 'access', token_type: 'Bearer', id_token: fresh, refresh_token: 'refresh-2' };

  function secretInForm(response, form) {
    const isRight = form.get('refresh_token') === 'refresh-1' && form.get('client_secret') === 's';
    return isRight ? reply(response, 200, TOKENS) : reply(response, 400, { error: 'invalid_grant' });
  }

  async function login(config: object, { onWarning, grant = secretInForm, protocol = 'https', path = '' } = {}) {
    const issuer = await serve(protocol, async (request, response) => {
      if (request.method === 'POST') return grant(response, new URLSearchParams(await text(request)), request.headers);
      const document = '/.well-known/openid-configuration';
      if (request.url === `/moved${document}`) return reply(response, 301, {}, { location: document });
      if (request.url !== document) return response.writeHead(404).end('<html>');
      return reply(response, 200, { issuer: 'https://issuer.test', token_endpoint: `${issuer.url}/token` });
    });
    const client = { 'client-id': 'c', 'client-secret': 's', 'idp-certificate-authority-data': base64(CA.cert) };
    const provider = { name: 'oidc', config: { 'idp-issuer-url': issuer.url + path, ...client, ...config } };
    return connectTo(await serve('h2', mirror), { user: { 'auth-provider': provider }, onWarning });
  }

  const answering = (status, body) => ({ grant: (response) => reply(response, status, body) });
  const wanting = (isRight) => ({
    grant: (response, form, headers) => reply(response, isRight(form, headers) ? 200 : 401, TOKENS),
  });

  test.each([
    [
      'wants the secret in the header',
      { 'client-id': 'my-app' },
      wanting((_, { authorization }) => authorization === `Basic ${btoa('my-app:s')}`),
    ],
    [
      'has a public client',
      { 'client-secret': '' },
      wanting((form) => form.get('client_id') === 'c' && !form.has('client_secret')),
    ],
    ['speaks HTTP/2', {}, { protocol: 'h2' }],
    ['speaks plain HTTP', {}, { protocol: 'http' }],
    ['is named with a final slash', {}, { path: '/' }],
    ['has moved', {}, { path: '/moved' }],
    [
      'leaves fields empty',
      {},
      answering(200, { access_token: 'a', id_token: fresh, refresh_token: '', expires_in: null }),
    ],
  ])('like kubectl, it accepts an issuer that %s', async (_, config, issuer) => {
    const cluster = await login({ 'refresh-token': 'refresh-1', ...config }, issuer);
    expect(await whoAmI(cluster)).toBe(`Bearer ${fresh}`);
    expect(readFileSync(cluster.at('config'), 'utf8')).toMatch(/refresh-[12]/);
  });

  test.each([
    ['the issuer answered 400', {}, answering(400, { error: 'bad refresh-1', error_description: 'refresh-1' })],
    ['the issuer answered 500, and not as an OpenID provider would', {}, answering(500, TOKENS)],
    ['the issuer answered 404, and not as an OpenID provider would', {}, { path: '/wrong' }],
    ['the issuer answered with no ID token', {}, answering(200, { ...TOKENS, id_token: undefined })],
    ['"access_token" property must be a string', {}, answering(200, { ...TOKENS, access_token: undefined })],
    [
      'failed to parse "response" body as JSON',
      {},
      { grant: (response) => response.writeHead(200, { 'content-type': 'application/json' }).end('refresh-2') },
    ],
    ['unknown authority; check certificate-authority', { 'idp-certificate-authority-data': '' }, {}],
  ])('a failed refresh says "%s", and shows no token', async (cause, config, issuer) => {
    const error = await failureOf(whoAmI(await login({ 'refresh-token': 'refresh-1', ...config }, issuer)));
    expect(error.message).toContain(`${cause}; log in again`);
    expect(inspect(error, { depth: null })).not.toMatch(/refresh-[12]|eyJ/);
  });

  test('a token that is still good is used as it is', async () => {
    const token = jwt(3600);
    expect(await whoAmI(await login({ 'id-token': token, 'refresh-token': 'refresh-1' }))).toBe(`Bearer ${token}`);
  });

  test.each([
    ['expired', jwt(-60)],
    ['about to expire', jwt(5)],
    ['unreadable', 'not.a.jwt'],
    ['rejected', `${jwt(3600)}revoked`],
  ])('a token that is %s is refreshed, and kubectl finds the new ones', async (_, token) => {
    const cluster = await login({ 'id-token': token, 'refresh-token': 'refresh-1' });
    const before = readFileSync(cluster.at('config'), 'utf8');
    expect(await whoAmI(cluster)).toBe(`Bearer ${fresh}`);
    expect(readFileSync(cluster.at('config'), 'utf8')).toBe(
      before.replace(token, fresh).replace('refresh-1', 'refresh-2'),
    );
  });

  test('the kubeconfig is replaced whole, through a link and with its mode, so no reader sees half of it', async () => {
    const cluster = await login({ 'id-token': jwt(-60), 'refresh-token': 'refresh-1' });
    const real = cluster.at('real');
    renameSync(cluster.at('config'), real);
    symlinkSync(real, cluster.at('config'));
    chmodSync(real, 0o600);
    const before = readFileSync(real, 'utf8');
    const reader = openSync(real, 'r');
    await whoAmI(cluster);
    expect(readFileSync(reader, 'utf8')).toBe(before);
    closeSync(reader);
    expect(readFileSync(real, 'utf8')).toContain('refresh-2');
    expect([lstatSync(cluster.at('config')).isSymbolicLink(), lstatSync(real).mode & 0o777]).toEqual([true, 0o600]);
  });

  test('a token that cannot be saved still serves this run, with a warning', async () => {
    const warnings = [];
    const cluster = await login(
      { 'id-token': jwt(-60), 'refresh-token': 'refresh-1' },
      { onWarning: (text) => warnings.push(text) },
    );
    rmSync(cluster.at('config'));
    expect(await whoAmI(cluster)).toBe(`Bearer ${fresh}`);
    expect(warnings).toEqual([expect.stringMatching(/could not be saved in .*config \(ENOENT\)/)]);
  });

  test.each([
    [{ 'refresh-token': 'spent' }, 'the issuer answered 400 invalid_grant; log in again'],
    [{ 'id-token': jwt(-60) }, 'there is no refresh-token to refresh it with; log in again'],
    [{ 'refresh-token': 'refresh-1', 'client-id': '' }, 'there is no client-id to refresh it with; log in again'],
  ])('a login that is over says so (%#)', async (config, message) => {
    await expect(whoAmI(await login(config))).rejects.toThrow(message);
  });
});

test("a caller's KubeConfig brings its contexts and its own authenticators", async () => {
  const server = await serve('h2', mirror);
  const config = new KubeConfig();
  config.addAuthenticator({
    isAuthProvider: ({ authProvider }) => authProvider?.name === 'ours',
    applyAuthentication: async ({ name }, { headers }) => void Object.assign(headers ?? {}, { Authorization: name }),
  });
  config.loadFromOptions({
    currentContext: 'plain',
    clusters: [{ name: 'c', server: server.url, caData: base64(CA.cert) }],
    users: [
      { name: 'plain', token: 't' },
      { name: 'custom', authProvider: { name: 'ours' } },
    ],
    contexts: ['plain', 'custom'].map((name) => ({ name, cluster: 'c', user: name, namespace: name })),
  });
  const seen = [];
  for (const context of [undefined, 'custom']) {
    const cluster = await connect({ kubeconfig: config, context, env: {} });
    onTestFinished(cluster.close);
    seen.push(cluster.namespace, await whoAmI(cluster));
  }
  expect(seen).toEqual(['plain', 'Bearer t', 'custom', 'custom']);
  expect(config.getCurrentContext()).toBe('plain');
});

test("in a pod with no kubeconfig, the pod's service account is used", async () => {
  const server = await serve('h2', mirror);
  const at = folderWith({ token: 'pod', 'ca.crt': CA.cert, namespace: 'shop\n' });
  const env = { HOME: at(), KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: String(server.port) };
  const cluster = await connect({ env, serviceAccountDir: at(), requestTimeoutMs: 30_000 });
  onTestFinished(cluster.close);
  expect(cluster).toMatchObject({ server: server.url, namespace: 'shop', namespaceIsExplicit: false });
  expect(await whoAmI(cluster)).toBe('Bearer pod');
});
