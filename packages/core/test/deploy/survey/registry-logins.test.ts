import type { ServerResponse } from 'node:http';
import net from 'node:net';
import { afterEach, expect, test, vi } from 'vitest';
import { type ImageLookup, Registries } from '../../../src/deploy/survey/registry/registries.js';
import { base64, CA } from '../../cluster/support/certificates.js';
import { folderWith } from '../../cluster/support/files.js';
import { type Handler, join, listen, reply, serve, type TestServer } from '../../cluster/support/server.js';

const PRESENT: ImageLookup = { is: 'present', platforms: ['linux/arm64'] };
const REFUSED: ImageLookup = { is: 'unknown', why: 'no permission' };
const NO_ANSWER: ImageLookup = { is: 'unknown', why: 'no answer' };

afterEach(() => void vi.unstubAllEnvs());

const basic = (user: string): string => `Basic ${base64(`${user}:password`)}`;
const hostOf = ({ url }: TestServer): string => new URL(url).host;

/** Asks about `shop/web:1`. `logins` gives the server for which Docker has each user's login. */
function ask(registry: TestServer, logins: Record<string, TestServer>): Promise<ImageLookup> {
  const auths = Object.entries(logins).map(([user, server]) => [
    hostOf(server),
    { username: user, password: 'password' },
  ]);
  const at = folderWith({ 'config.json': { auths: Object.fromEntries(auths) }, 'ca.pem': CA.cert });
  vi.stubEnv('DOCKER_CONFIG', at());
  vi.stubEnv('SSL_CERT_FILE', at('ca.pem'));
  const registries = new Registries(new AbortController().signal);
  return registries.ask({ registry: hostOf(registry), repository: 'shop/web', version: '1' });
}

/** Every Authorization header that the server has received, each once. */
function received({ requests }: TestServer): string[] {
  return [...new Set(requests.flatMap(({ headers }) => headers.authorization ?? []))];
}

/** Serves a manifest and its configuration, so that each check makes two requests. */
const image: Handler = ({ url }, response) =>
  reply(
    response,
    200,
    url.includes('/blobs/') ? { os: 'linux', architecture: 'arm64' } : { config: { digest: 'sha256:1' } },
  );

function redirect(response: ServerResponse, location: string): void {
  response.writeHead(307, { location }).end();
}

function redirectTo(server: TestServer): Handler {
  return ({ url }, response) => redirect(response, server.url + url);
}

function requiring(authorization: string, challenge: string, next: Handler): Handler {
  return (request, response, nth) =>
    request.headers.authorization === authorization
      ? next(request, response, nth)
      : reply(response, 401, {}, { 'www-authenticate': challenge });
}

const withLogin = (user: string, next: Handler): Handler => requiring(basic(user), 'Basic realm="test"', next);

const withToken = (token: string, service: TestServer, next: Handler): Handler =>
  requiring(`Bearer ${token}`, `Bearer realm="${service.url}/token",service="test"`, next);

function issuing(token: string): Handler {
  return (_, response) => reply(response, 200, { token });
}

test('a login goes to the token service that its registry names, on whatever origin', async () => {
  const tokens = await serve('https', withLogin('a', issuing('for-a')));
  const a = await serve('https', withToken('for-a', tokens, image));
  expect(await ask(a, { a, other: tokens })).toEqual(PRESENT);
  expect([a, tokens].map(received)).toEqual([['Bearer for-a'], [basic('a')]]);
});

test.each(['https', 'http'] as const)('a redirect over %s takes no login to the next registry', async (protocol) => {
  const tokens = await serve(protocol, issuing('for-b'));
  const b = await serve(protocol, withToken('for-b', tokens, image));
  const a = await serve(protocol, redirectTo(b));
  expect(await ask(a, { a })).toEqual(PRESENT);
  expect([a, b, tokens].map(received)).toEqual([[], ['Bearer for-b'], []]);
});

test('each registry of a redirect gets its own token, which is asked for once', async () => {
  const tokensOfA = await serve('https', withLogin('a', issuing('for-a')));
  const tokensOfB = await serve('https', withLogin('b', issuing('for-b')));
  const b = await serve('https', withToken('for-b', tokensOfB, image));
  const a = await serve('https', withToken('for-a', tokensOfA, redirectTo(b)));
  expect(await ask(a, { a, b })).toEqual(PRESENT);
  expect([a, b].map(received)).toEqual([['Bearer for-a'], ['Bearer for-b']]);
  expect([tokensOfA, tokensOfB].map(received)).toEqual([[basic('a')], [basic('b')]]);
  expect([tokensOfA.requests.length, tokensOfB.requests.length]).toEqual([1, 1]);
});

test('a Basic challenge after a redirect gets the login of the server that sent it, or none', async () => {
  const b = await serve('https', withLogin('b', image));
  const a = await serve('https', withLogin('a', redirectTo(b)));
  expect([await ask(a, { a }), received(b)]).toEqual([REFUSED, []]);
  expect(await ask(a, { a, b })).toEqual(PRESENT);
  expect([a, b].map(received)).toEqual([[basic('a')], [basic('b')]]);
});

test('a token is asked for the repository that the redirect leads to', async () => {
  const tokens = await serve('https', issuing('for-b'));
  const b = await serve('https', withToken('for-b', tokens, image));
  const a = await serve('https', ({ url }, response) => redirect(response, b.url + url.replace('shop', 'mirror/shop')));
  expect(await ask(a, {})).toEqual(PRESENT);
  expect(new URL(tokens.requests[0].url, tokens.url).searchParams.get('scope')).toBe('repository:mirror/shop/web:pull');
});

test('a login does not follow a redirect from the token service', async () => {
  const elsewhere = await serve('https', issuing('for-a'));
  const tokens = await serve('https', redirectTo(elsewhere));
  const a = await serve('https', withToken('for-a', tokens, image));
  expect([await ask(a, { a, elsewhere }), received(elsewhere)]).toEqual([PRESENT, []]);
});

test('a token service without TLS gets no login from a registry that has TLS', async () => {
  const tokens = await serve('http', issuing('for-a'));
  const a = await serve('https', withToken('for-a', tokens, image));
  expect([await ask(a, { a }), received(tokens)]).toEqual([PRESENT, []]);
});

test('a redirect from HTTPS to HTTP is followed without any login', async () => {
  const open = await serve('http', image);
  const closed = await serve('http', withLogin('closed', image));
  const a = await serve('https', withLogin('a', redirectTo(open)));
  const b = await serve('https', withLogin('b', redirectTo(closed)));
  expect([await ask(a, { a, open }), await ask(b, { b, closed })]).toEqual([PRESENT, REFUSED]);
  expect([open, closed].map(received)).toEqual([[], []]);
});

test('a registry that has replied over TLS is not tried again without it', async () => {
  const cutAtBlob: Handler = (request, response, nth) =>
    request.url.includes('/blobs/') ? request.socket.destroy() : image(request, response, nth);
  const secure = await serve('https', withLogin('a', cutAtBlob));
  const plain = await serve('http', withLogin('a', image));
  // One port serves both protocols. A TLS handshake begins with the byte 22.
  const front = net.createServer((client) =>
    client.once('data', (first) => {
      const upstream = net.connect(first[0] === 22 ? secure.port : plain.port, '127.0.0.1');
      upstream.write(first);
      join(client, upstream);
    }),
  );
  const a = { ...secure, url: `https://127.0.0.1:${(await listen(front)).port}` };
  expect([await ask(a, { a }), plain.requests.length]).toEqual([NO_ANSWER, 0]);
});

test('a missing repository is definite only if the registry that says so had a login', async () => {
  const missing: Handler = (_, response) => reply(response, 404, { errors: [{ code: 'NAME_UNKNOWN' }] });
  const b = await serve('https', withToken('for-b', await serve('https', issuing('for-b')), missing));
  const a = await serve('https', redirectTo(b));
  expect([await ask(a, { a }), await ask(a, { b })]).toEqual([
    { is: 'unknown', why: 'it answered 404' },
    { is: 'absent' },
  ]);
});

test('registries that redirect to each other leave the image unchecked', async () => {
  const a: TestServer = await serve(
    'https',
    withLogin('a', ({ url }, response) => redirect(response, b.url + url)),
  );
  const b = await serve('https', withLogin('b', redirectTo(a)));
  expect(await ask(a, { a, b })).toEqual({ is: 'unknown', why: 'it answered 307' });
  expect([a, b].map(received)).toEqual([[basic('a')], [basic('b')]]);
});
