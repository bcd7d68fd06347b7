import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import net, { type Socket } from 'node:net';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseProxy, proxyFromEnvironment } from '../../src/cluster/config/proxy.js';
import { base64, SERVER } from './support/certificates.js';
import { connectTo, failureOf, join, listen, ok, serve, type TestServer } from './support/server.js';

const LOGIN = 'me:p%40ss';
/** Only the test's proxies know this name, and they take it to mean the test's server. */
const CLUSTER = { url: 'https://api.cluster.test:6443' };

async function startProxy(scheme: string, server: TestServer): Promise<{ host: string; asked: string[] }> {
  const asked: string[] = [];
  const forward = (client: Socket): void => join(client, net.connect(server.port, '127.0.0.1'));

  function connect(request: IncomingMessage, client: Socket): void {
    if (request.headers['proxy-authorization'] !== `Basic ${base64('me:p@ss')}` || request.headers.authorization) {
      client.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n');
      return;
    }
    asked.push(request.url ?? '');
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    forward(client);
  }

  async function socks(client: Socket): Promise<void> {
    const exchange = async (...bytes: number[]): Promise<Buffer> => {
      client.write(Buffer.from(bytes));
      return (await once(client, 'data'))[0];
    };
    await once(client, 'data');
    if (!(await exchange(5, 2)).includes('p@ss')) return void client.end(Buffer.from([1, 1]));
    const target = await exchange(1, 0);
    asked.push(`${target.subarray(5, -2)}:${target.readUInt16BE(target.length - 2)}`);
    client.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
    forward(client);
  }

  const web = scheme === 'https' ? https.createServer(SERVER) : http.createServer();
  const { port } = await listen(scheme === 'socks5' ? net.createServer(socks) : web.on('connect', connect));
  return { host: `127.0.0.1:${port}`, asked };
}

describe.each(['http', 'https', 'socks5'])('a %s proxy', (scheme) => {
  test.each(['h2', 'https'] as const)('carries %s, and resolves the name itself', async (protocol) => {
    const server = await serve(protocol, ok);
    const { host, asked } = await startProxy(scheme, server);
    const { api } = await connectTo(CLUSTER, { cluster: { 'proxy-url': `${scheme}://${LOGIN}@${host}` } });
    expect(await api.json({ path: '/' })).toEqual({ ok: true });
    expect(asked).toEqual(['api.cluster.test:6443']);
    expect(server.requests[0]?.headers).not.toHaveProperty('proxy-authorization');
  });

  test('that refuses the password is named, and the password is not', async () => {
    const { host } = await startProxy(scheme, await serve('h2', ok));
    const { api } = await connectTo(CLUSTER, { env: { HTTPS_PROXY: `${scheme}://me:hunter2@${host}` } });
    const { message } = await failureOf(api.json({ path: '/' }));
    expect(message).toMatch(new RegExp(`the proxy ${host} failed: .*check the user and password`));
    expect(message).not.toContain('hunter2');
  });
});

test('plain HTTP goes to the proxy with its whole URL', async () => {
  const proxy = await serve('http', ok);
  const env = { http_proxy: `${LOGIN}@127.0.0.1:${proxy.port}` };
  await (await connectTo({ url: 'http://api.cluster.test:8001' }, { env })).api.json({ path: '/version' });
  expect(proxy.requests[0]).toMatchObject({
    url: 'http://api.cluster.test:8001/version',
    headers: { host: 'api.cluster.test:8001', 'proxy-authorization': `Basic ${base64('me:p@ss')}` },
  });
});

function isProxied(host: string, NO_PROXY: string): boolean {
  return proxyFromEnvironment(new URL(`https://${host}`), { HTTPS_PROXY: 'proxy.test:3128', NO_PROXY }) !== undefined;
}

test.each([
  ['a.test', '', true],
  ['localhost:6443', '', false],
  ['127.9.9.9', '', false],
  ['[::1]', '', false],
  ['a.test', '*', false],
  ['a.test', 'b.test, A.TEST', false],
  ['x.a.test', 'a.test', false],
  ['xa.test', 'a.test', true],
  ['a.test', '.a.test', true],
  ['x.a.test', '.a.test', false],
  ['x.a.test', '*.a.test', false],
  ['a.test', 'a.test:443', false],
  ['a.test:6443', 'a.test:443', true],
  ['192.0.2.7', '192.0.2.0/24', false],
  ['192.0.2.7', '192.0.2.128/25', true],
  ['192.0.2.7', '192.0.2.7:443', false],
  ['192.0.2.7', '2.7', true],
  ['192.0.2.7', '192.0.2.0/99', true],
  ['[2001:db8::1]', '2001:db8::/32', false],
  ['[2001:db8::1]', '2001:DB8:0::1', false],
  ['[2001:db8::1]:6443', '[2001:db8::1]:443', true],
])('%s with NO_PROXY=%s is proxied: %s', (host, list, expected) => {
  expect(isProxied(host, list)).toBe(expected);
});

test('no rubbish in NO_PROXY hides the entry after it', () => {
  const property = fc.property(fc.string(), fc.oneof(fc.domain(), fc.ipV4()), (rubbish, host) => {
    expect(isProxied(host, `${rubbish},${host}`)).toBe(false);
  });
  fc.assert(property, { seed: 6, numRuns: 300 });
});

test('each scheme has its own variable, and capitals win', () => {
  const env = { HTTPS_PROXY: 'big.test', https_proxy: 'small.test' };
  expect(proxyFromEnvironment(new URL('https://a.test'), env)?.href).toBe('http://big.test/');
  expect(proxyFromEnvironment(new URL('http://a.test'), env)).toBeUndefined();
});

test('a bad proxy URL is not quoted', () => {
  expect(() => parseProxy('ftp://me:hunter2@a.test', 'proxy-url')).toThrow(
    /^proxy-url must be an http:\/\/, https:\/\/ or socks5:\/\/ URL$/,
  );
});
