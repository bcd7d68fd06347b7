import { once } from 'node:events';
import net, { type Socket } from 'node:net';
import type { SecureContext } from 'node:tls';
import { scopeOf, unlessAborted } from '../abort.js';
import { codeOf, readIfPossible } from '../config/files.js';
import { nodeModule } from '../node-module.js';
import { hostAndPortOf, loginOf, proxyHeaders } from './address.js';
import { faultOf, NetworkFault, silenceFault, UNKNOWN_AUTHORITY } from './fault.js';
import { type ClientCertificate, type Route, USER_AGENT } from './transport.js';

/** Opens a connection, offering these protocols in the TLS handshake. `duringHandshake` runs once that has begun. */
export type Dial = (protocols: readonly string[], duringHandshake?: () => void) => Promise<Socket>;

/** Plain HTTP is handed to an HTTP proxy request by request, since many refuse to tunnel it. */
export function forwardingProxy({ url, proxy }: Route): URL | undefined {
  return url.protocol === 'http:' && proxy?.protocol.startsWith('http') ? proxy : undefined;
}

/** Every socket that the dialer opens is destroyed when `closed` aborts. */
export function createDialer(
  route: Route,
  certificate: ClientCertificate | undefined,
  timeoutMs: number,
  closed: AbortSignal,
): Dial {
  const { url, proxy } = route;
  let context: SecureContext | undefined;
  let systemContext: SecureContext | undefined;

  function contextWith(ca: string | string[] | undefined): SecureContext {
    // Like Go, trust an intermediate authority without its root.
    return nodeModule('node:tls').createSecureContext({ ca, ...certificate, allowPartialTrustChain: true });
  }

  function secureContext(): SecureContext {
    context ??= contextWith(route.insecure ? [] : route.ca);
    return systemContext ?? context;
  }

  async function secure(
    socket: Socket,
    name: string,
    protocols: readonly string[],
    duringHandshake?: () => void,
  ): Promise<Socket> {
    const secured = nodeModule('node:tls').connect({
      socket,
      host: name,
      servername: net.isIP(name) ? undefined : name,
      secureContext: secureContext(),
      rejectUnauthorized: !route.insecure,
      ALPNProtocols: [...protocols],
    });
    secured.on('error', ignore);
    duringHandshake?.();
    await once(secured, 'secureConnect');
    return secured;
  }

  async function throughProxy(plain: Socket, via: URL): Promise<Socket> {
    await once(plain, 'connect');
    const socket = via.protocol === 'https:' ? await secure(plain, hostAndPortOf(via).host, ['http/1.1']) : plain;
    if (!forwardingProxy(route)) await tunnel(socket, via, url);
    return socket;
  }

  async function open(protocols: readonly string[], duringHandshake?: () => void): Promise<Socket> {
    closed.throwIfAborted();
    const plain = net.connect({
      ...hostAndPortOf(proxy ?? url),
      noDelay: true,
      keepAlive: true,
      keepAliveInitialDelay: 15_000,
      // Node drops an address after 250 ms, which is less than a round trip to another continent.
      autoSelectFamilyAttemptTimeout: 2000,
    });
    // Node loads its bundled authorities even where they are not used. Those 40 ms can pass while TCP connects.
    if (url.protocol === 'https:') once(plain, 'connectionAttempt').then(secureContext).catch(ignore);
    const lifetime = scopeOf(closed);
    lifetime.signal.addEventListener('abort', () => plain.destroy());
    plain.on('error', ignore).on('close', lifetime.release);
    const timer = setTimeout(() => {
      const fault = silenceFault(timeoutMs);
      // TCP has been retrying all this time, so an address that has not even accepted is taken to be wrong.
      const advice = 'check the address, your network and VPN';
      lifetime.abort(plain.connecting ? new NetworkFault('absent', `${fault.message}; ${advice}`) : fault);
    }, timeoutMs);
    const wasSystemTrusted = systemContext !== undefined;
    let atProxy = proxy !== undefined;
    try {
      const connected = proxy ? throughProxy(plain, proxy) : once(plain, 'connect').then(() => plain);
      const socket = await unlessAborted(connected, lifetime.signal);
      atProxy = false;
      if (url.protocol === 'http:') return socket;
      return await unlessAborted(
        secure(socket, route.serverName || hostAndPortOf(url).host, protocols, duringHandshake),
        lifetime.signal,
      );
    } catch (error) {
      plain.destroy();
      closed.throwIfAborted();
      // The system's authorities are slow to load, so they are tried only after Node's own.
      if (!route.ca && !wasSystemTrusted && UNKNOWN_AUTHORITY.test(codeOf(error) ?? '')) {
        systemContext ??= contextWith(systemRoots(route.systemCaFile));
        return open(protocols);
      }
      const { kind, message } = faultOf(error);
      const cause = atProxy ? `the proxy ${proxy?.host} failed: ${message.replace('the cluster', 'it')}` : message;
      throw new NetworkFault(kind, cause, false);
    } finally {
      clearTimeout(timer);
    }
  }

  return open;
}

/** Errors reach whoever next uses the socket or the context. Until then, one must not crash the process. */
function ignore(): void {}

const SYSTEM_CA_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];

/** The authorities that the system trusts. kubectl uses them, while Node brings its own. */
function systemRoots(file: string | undefined): string[] {
  const tls = nodeModule('node:tls');
  // From Node 22.15, this reads the macOS and Windows stores.
  const { getCACertificates } = tls as { getCACertificates?: (type: 'system') => string[] };
  const bundles = (file ? [file] : SYSTEM_CA_BUNDLES).flatMap((each) => readIfPossible(each) ?? []);
  return [...bundles.slice(0, 1), ...(getCACertificates?.('system') ?? [])];
}

/** Has the proxy at the other end of `socket` connect it to `target`. The proxy resolves the name. */
function tunnel(socket: Socket, proxy: URL, target: URL): Promise<void> {
  return proxy.protocol.startsWith('socks') ? socksTunnel(socket, proxy, target) : httpTunnel(socket, proxy, target);
}

function httpTunnel(socket: Socket, proxy: URL, target: URL): Promise<void> {
  const { request } = nodeModule('node:http');
  const authority = `${target.hostname}:${hostAndPortOf(target).port}`;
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
      proxy: { ...hostAndPortOf(proxy), type: 5, userId: login?.username, password: login?.password },
      destination: hostAndPortOf(target),
    });
  } catch (error) {
    // The library's error carries the password, so only its message is kept.
    const message = error instanceof Error ? error.message : 'the handshake failed';
    if (!/auth/i.test(message)) throw new NetworkFault('absent', message);
    throw new NetworkFault('misconfigured', 'it refused the login; check the user and password in its URL');
  }
}
