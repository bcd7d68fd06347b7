import type { Socket } from 'node:net';
import { nodeModule } from '../node-module.js';
import { addressOf, loginOf, proxyHeaders } from './address.js';
import { NetworkFault } from './fault.js';
import { USER_AGENT } from './transport.js';

/** Has the proxy at the other end of `socket` connect it to `target`. The proxy resolves the name. */
export function tunnel(socket: Socket, proxy: URL, target: URL): Promise<void> {
  return proxy.protocol.startsWith('socks') ? socksTunnel(socket, proxy, target) : httpTunnel(socket, proxy, target);
}

function httpTunnel(socket: Socket, proxy: URL, target: URL): Promise<void> {
  const { request } = nodeModule('node:http');
  const authority = `${target.hostname}:${addressOf(target).port}`;
  const headers = { host: authority, connection: 'keep-alive', 'user-agent': USER_AGENT, ...proxyHeaders(proxy) };
  return new Promise((resolve, reject) => {
    request({ method: 'CONNECT', path: authority, headers, createConnection: () => socket })
      .on('error', reject)
      .on('connect', ({ statusCode = 0 }) => {
        if (statusCode === 200) return resolve();
        const remedy = statusCode === 407 ? '; check the user and password in its URL' : '';
        reject(new NetworkFault(statusCode < 500 ? 'misconfigured' : 'absent', `it answered ${statusCode}${remedy}`));
      })
      .end();
  });
}

async function socksTunnel(socket: Socket, proxy: URL, target: URL): Promise<void> {
  const { SocksClient } = (await import('socks')).default;
  const login = loginOf(proxy);
  try {
    await SocksClient.createConnection({
      command: 'connect',
      existing_socket: socket,
      proxy: { ...addressOf(proxy), type: 5, userId: login?.username, password: login?.password },
      destination: addressOf(target),
    });
  } catch (error) {
    // The library's error carries the password, so only its message is kept.
    const message = error instanceof Error ? error.message : 'the handshake failed';
    if (!/auth/i.test(message)) throw new NetworkFault('absent', message);
    throw new NetworkFault('misconfigured', 'it refused the login; check the user and password in its URL');
  }
}
