import { isReasonOf, onAbort, unlessAborted } from '../abort.js';
import type { Limits } from '../limits.js';
import { createDialer } from './dial.js';
import { faultOf, NetworkFault } from './fault.js';
import { createHttp1 } from './http1.js';
import { Http2Connection, loadHttp2 } from './http2.js';
import type { ClientCertificate, HttpRequest, HttpResponse, Route, Transport } from './transport.js';

const MAX_DECLINES = 3;

/** Speaks HTTP/2 if the first handshake offers it, and else HTTP/1.1. Everything ends when `closed` aborts. */
export function createTransport(
  route: Route,
  certificate: ClientCertificate | undefined,
  limits: Limits,
  closed: AbortSignal,
): Transport {
  const dial = createDialer(route, certificate, limits.dialMs, closed);
  let http1 = route.url.protocol === 'http:' ? createHttp1(route, dial) : undefined;
  let connections: Http2Connection[] = [];
  let connecting: Promise<void> | undefined;
  let streamLimit: number | undefined;

  onAbort(closed, (reason) => {
    for (const connection of connections) connection.destroy(reason);
  });

  async function addConnection(): Promise<void> {
    const socket = await dial(['h2', 'http/1.1'], loadHttp2);
    closed.throwIfAborted();
    if (!('alpnProtocol' in socket) || socket.alpnProtocol !== 'h2') {
      http1 = createHttp1(route, dial, socket);
      return;
    }
    streamLimit = connections.at(-1)?.streamLimit ?? streamLimit;
    const connection = new Http2Connection(route.url, socket, limits.pingedSilenceMs, streamLimit);
    if (!connection.isUsable) throw new NetworkFault('cut', 'the connection was cut', false);
    connections = [...connections.filter(({ isOpen }) => isOpen), connection];
  }

  async function send(request: HttpRequest): Promise<HttpResponse> {
    for (let declines = 0; ; ) {
      request.signal.throwIfAborted();
      request.halted?.throwIfAborted();
      const transport = http1 ?? connections.find(({ hasRoom }) => hasRoom);
      if (!transport) {
        connecting ??= addConnection().finally(() => {
          connecting = undefined;
        });
        await unlessAborted(unlessAborted(connecting, request.signal), request.halted);
        continue;
      }
      try {
        return await transport.send(request);
      } catch (error) {
        request.signal.throwIfAborted();
        if (isReasonOf(request.halted, error)) throw error;
        const fault = faultOf(error);
        if (fault.kind !== 'declined' || ++declines > MAX_DECLINES) throw fault;
      }
    }
  }

  return { send };
}
