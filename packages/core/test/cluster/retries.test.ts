import type { ServerResponse } from 'node:http';
import net from 'node:net';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import type { Api } from '../../src/cluster/cluster.js';
import { isTransient } from '../../src/cluster/retry.js';
import { ApiError, ConnectionError } from '../../src/model/errors.js';
import { authority, base64, CA } from './support/certificates.js';
import { folderWith } from './support/files.js';
import { connectTo, failureOf, listen, ok, PROTOCOLS, refuse, reply, serve } from './support/server.js';

const FAULTS: Record<string, (response: ServerResponse) => unknown> = {
  '429': (response) => refuse(response, 429),
  '500': (response) => refuse(response, 500, 'etcdserver: leader changed'),
  '502 in HTML': (response) => response.writeHead(502).end('<html>'),
  'a reset': (response) => response.destroy(new Error('reset')),
  'half a document': (response) => response.end('{"ok":'),
  'half a gzip stream': (response) =>
    response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync('{}').subarray(0, 12)),
};

describe.each(PROTOCOLS)('over %s', (protocol) => {
  test.each(Object.keys(FAULTS))('%s is retried', async (fault) => {
    const server = await serve(protocol, (request, response, nth) =>
      nth < 2 ? FAULTS[fault]?.(response) : ok(request, response, nth),
    );
    expect(await (await connectTo(server)).api.json({ path: '/' })).toEqual({ ok: true });
    expect(server.requests).toHaveLength(3);
  });

  test('a restart is ridden out, even by a POST, which cannot have arrived', async () => {
    const first = await serve(protocol, ok);
    const log: string[] = [];
    const { api } = await connectTo(first, { onRequest: (line) => log.push(line) });
    await api.json({ path: '/' });
    await first.stop();
    await expect.poll(async () => (await failureOf(api.json({ path: '/', retry: false }))).message).toMatch('refused');
    const answer = api.json({ method: 'POST', path: '/create', body: {} });
    await expect.poll(() => log.filter((line) => line.startsWith('POST')).length, { timeout: 9000 }).toBeGreaterThan(1);
    await serve(protocol, ok, { port: first.port });
    expect(await answer).toEqual({ ok: true });
  });
});

test.each([
  [{ method: 'POST', path: '/pods' }, 'a reset', 1],
  [{ method: 'POST', path: '/pods' }, '500', 1],
  [{ method: 'POST', path: '/pods' }, '429', 2],
  [{ method: 'POST', path: '/pods', query: { dryRun: 'All' } }, 'a reset', 2],
  [{ method: 'PATCH', path: '/pods/a' }, 'a reset', 2],
  [{ path: '/pods', retry: false }, '429', 1],
] as const)('%j meeting %s is sent %i time(s)', async (request, fault, times) => {
  const server = await serve('h2', (incoming, response, nth) =>
    nth === 0 ? FAULTS[fault]?.(response) : ok(incoming, response, nth),
  );
  await Promise.allSettled([(await connectTo(server)).api.json(request)]);
  expect(server.requests).toHaveLength(times);
});

test.each([
  [500, 'failed to create typed patch object (a/b; apps/v1, Kind=Deployment): .spec.x: field not declared in schema'],
  [500, 'Internal error occurred: failed calling webhook "a.example.com": connection refused'],
  [403, 'pods is forbidden'],
  [410, 'too old resource version'],
])("%i %s is not retried, and keeps the server's words", async (status, message) => {
  const server = await serve('h2', (_, response) => refuse(response, status, message));
  const error = await failureOf((await connectTo(server)).api.json({ path: '/' }));
  expect(error).toBeInstanceOf(ApiError);
  expect(error).toMatchObject({ status, message, details: {} });
  expect(server.requests).toHaveLength(1);
});

test('Retry-After joins the details; a path that nothing serves has none', async () => {
  const server = await serve('h2', (_, response, nth) =>
    nth === 0
      ? response.writeHead(404, { 'audit-id': '1' }).end('404 page not found\n')
      : reply(response, 429, { kind: 'Status', message: 'slow down', details: { name: 'a' } }, { 'retry-after': 7 }),
  );
  const { api } = await connectTo(server);
  expect(await failureOf(api.lines({ path: '/' }))).toMatchObject({
    message: `${server.url} answered 404 Not Found: 404 page not found`,
    details: undefined,
  });
  expect(await failureOf(api.lines({ path: '/' }))).toMatchObject({ details: { name: 'a', retryAfterSeconds: 7 } });
});

test('an outage that outlasts the limit ends the request, after few attempts', async () => {
  const server = await serve('h2', (_, response) => refuse(response, 500));
  const { api } = await connectTo(server, { limits: { outageMs: 600 } });
  await expect(api.json({ path: '/' })).rejects.toMatchObject({ status: 500 });
  expect(server.requests.length).toBeGreaterThan(1);
  expect(server.requests.length).toBeLessThan(7);
});

test('a redirect is not followed, and its query is not shown', async () => {
  const other = await serve('h2', ok);
  const server = await serve('h2', (_, response) => reply(response, 302, {}, { location: `${other.url}/in?code=abc` }));
  const { message } = await failureOf((await connectTo(server)).api.json({ path: '/' }));
  expect(message).toContain(`the redirect to ${other.url}/in is not followed`);
  expect(other.sockets).toHaveLength(0);
});

test('a web page is not mistaken for a truncated answer', async () => {
  const server = await serve('h2', (_, response) => response.end('<html>Sign in</html>'));
  await expect((await connectTo(server)).api.json({ path: '/' })).rejects.toThrow('did not answer in JSON');
  expect(server.requests).toHaveLength(1);
});

test("the request log has a line for each attempt, and the clock is the server's", async () => {
  const date = 'Sat, 01 Jan 2000 00:00:00 GMT';
  const server = await serve('h2', (_, response, nth) => reply(response, nth ? 200 : 500, { a: 'hidden' }, { date }));
  const log: string[] = [];
  const { api } = await connectTo(server, { onRequest: (line) => log.push(line.replace(/\d+ms$/, 'N')) });
  await api.json({ method: 'PATCH', path: '/a', query: { force: true }, body: { password: 'hidden' } });
  expect(log).toEqual([500, 200].map((status) => `PATCH ${server.url}/a?force=true ${status} in N`));
  expect(new Date(api.now()).getUTCFullYear()).toBe(2000);
});

describe('a cluster that has never answered', () => {
  const limits = { firstAnswerMs: 1500 };

  async function expectFinal(api: Api, url: string, cause: string): Promise<void> {
    const error = await failureOf(api.json({ path: '/' }));
    expect(error).toBeInstanceOf(ConnectionError);
    expect(error.message).toContain(`cannot reach ${url}: ${cause}`);
    expect(error.message).not.toContain('\n');
    expect(isTransient(error)).toBe(false);
  }

  test("refuses connections, which also ends a caller's own retry loop", async () => {
    const server = await serve('h2', ok);
    await server.stop();
    await expectFinal((await connectTo(server, { limits })).api, server.url, 'connection refused');
    const { api } = await connectTo(server, { limits });
    await expect.poll(async () => isTransient(await failureOf(api.lines({ path: '/' })))).toBe(false);
  });

  test('never finishes the handshake', async () => {
    const url = `https://127.0.0.1:${(await listen(net.createServer())).port}`;
    await expectFinal((await connectTo({ url }, { limits })).api, url, 'no answer for 1.5s');
  });

  test.each(PROTOCOLS)('takes requests over %s and says nothing until --request-timeout', async (protocol) => {
    const server = await serve(protocol, () => {});
    await expectFinal((await connectTo(server, { requestTimeoutMs: 500 })).api, server.url, 'no answer for 0.5s');
  });

  test('is a load balancer with nothing behind it', async () => {
    const server = await serve('https', (_, response) => response.writeHead(503).end('no healthy upstream'));
    const { api } = await connectTo(server, { limits });
    await expectFinal(api, server.url, 'it answered 503 Service Unavailable: no healthy upstream');
  });

  test('has a certificate from another authority', async () => {
    const server = await serve('h2', ok);
    const cluster = { 'certificate-authority-data': base64((await authority('other')).cert) };
    const { api } = await connectTo(server, { cluster, env: { SSL_CERT_FILE: folderWith({ ca: CA.cert })('ca') } });
    await expectFinal(api, server.url, 'its certificate is signed by an unknown authority');
    expect(server.sockets).toHaveLength(1);
    expect(server.requests).toHaveLength(0);
  });

  test('has a certificate for another name', async () => {
    const server = await serve('h2', ok);
    const { api } = await connectTo(server, { tlsServerName: 'other.test' });
    await expectFinal(api, server.url, 'its certificate is for another name');
  });

  test('speaks plain HTTP', async () => {
    const url = (await serve('http', ok)).url.replace('http', 'https');
    await expectFinal((await connectTo({ url })).api, url, 'it does not speak TLS');
  });

  test('is not one that is only slow with the first request', async () => {
    let slow: ServerResponse | undefined;
    const server = await serve('h2', (request, response, nth) => {
      if (nth === 0) slow = response;
      else ok(request, response, nth);
    });
    const answer = (await connectTo(server, { limits })).api.json({ path: '/slow' });
    // A second connection, started later with the same limit, shows when the first one's limit has passed.
    const silent = await serve('h2', () => {});
    await failureOf((await connectTo(silent, { limits })).api.json({ path: '/' }));
    slow?.end('{"late":true}');
    expect(await answer).toEqual({ late: true });
    expect(server.requests.map(({ url }) => url)).toEqual(['/slow', '/version']);
  });
});

test.each([
  ['its name', () => ({ tlsServerName: 'api.cluster.test' })],
  ['nothing, when told not to check', () => ({ insecureSkipTlsVerify: true, tlsServerName: 'other.test' })],
  [
    "the system's authorities",
    () => ({
      cluster: { 'certificate-authority-data': '' },
      env: { SSL_CERT_FILE: folderWith({ ca: CA.cert })('ca') },
    }),
  ],
])('a server is recognised by %s', async (_, setup) => {
  const { api } = await connectTo(await serve('h2', ok), setup());
  expect(await api.json({ path: '/' })).toEqual({ ok: true });
});
