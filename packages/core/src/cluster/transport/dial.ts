import { once } from 'node:events';
import net, { type Socket } from 'node:net';
import type { SecureContext } from 'node:tls';
import { scopeOf, unlessAborted } from '../abort.js';
import { codeOf } from '../config/files.js';
import { nodeModule } from '../node-module.js';
import { addressOf } from './address.js';
import { faultOf, NetworkFault, silence, UNKNOWN_AUTHORITY } from './fault.js';
import { systemRoots } from './system-roots.js';
import type { ClientCertificate, Route } from './transport.js';
import { tunnel } from './tunnel.js';

/** Opens a connection, offering these protocols in the TLS handshake. `meanwhile` runs once that has begun. */
export type Dial = (protocols: readonly string[], meanwhile?: () => void) => Promise<Socket>;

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
    meanwhile?: () => void,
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
    meanwhile?.();
    await once(secured, 'secureConnect');
    return secured;
  }

  async function throughProxy(plain: Socket, via: URL): Promise<Socket> {
    await once(plain, 'connect');
    const socket = via.protocol === 'https:' ? await secure(plain, addressOf(via).host, ['http/1.1']) : plain;
    if (!forwardingProxy(route)) await tunnel(socket, via, url);
    return socket;
  }

  async function open(protocols: readonly string[], meanwhile?: () => void): Promise<Socket> {
    closed.throwIfAborted();
    const plain = net.connect({
      ...addressOf(proxy ?? url),
      noDelay: true,
      keepAlive: true,
      keepAliveInitialDelay: 15_000,
      // Node drops an address after 250 ms, which is less than a round trip to another continent.
      autoSelectFamilyAttemptTimeout: 2000,
    });
    // Node loads its bundled authorities even where they are not used. Those 40 ms can pass while TCP connects.
    if (url.protocol === 'https:') once(plain, 'connectionAttempt').then(secureContext).catch(ignore);
    const life = scopeOf(closed);
    life.signal.addEventListener('abort', () => plain.destroy());
    plain.on('error', ignore).on('close', life.release);
    const timer = setTimeout(() => {
      const fault = silence(timeoutMs);
      // TCP has been retrying all this time, so an address that has not even accepted is taken to be wrong.
      const advice = 'check the address, your network and VPN';
      life.abort(plain.connecting ? new NetworkFault('absent', `${fault.message}; ${advice}`) : fault);
    }, timeoutMs);
    const wasSystemTrusted = systemContext !== undefined;
    let atProxy = proxy !== undefined;
    try {
      const connected = proxy ? throughProxy(plain, proxy) : once(plain, 'connect').then(() => plain);
      const socket = await unlessAborted(connected, life.signal);
      atProxy = false;
      if (url.protocol === 'http:') return socket;
      return await unlessAborted(
        secure(socket, route.serverName || addressOf(url).host, protocols, meanwhile),
        life.signal,
      );
    } catch (error) {
      plain.destroy();
      closed.throwIfAborted();
      // The system's authorities are slow to load, so they are the second try.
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
