import type { ClientRequestArgs } from 'node:http';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { onAbort } from '../abort.js';
import { nodeModule } from '../node-module.js';
import { proxyHeaders } from './address.js';
import { type Dial, forwardingProxy } from './dial.js';
import { NetworkFault } from './fault.js';
import type { HttpRequest, HttpResponse, Route, Transport } from './transport.js';
import { Watchdog } from './watchdog.js';

/** HTTP/1.1 with keep-alive: a connection for each request under way. `first` is one that is already open. */
export function createHttp1(route: Route, dial: Dial, first?: Socket): Transport {
  const http = nodeModule('node:http');
  const proxy = forwardingProxy(route);
  let spare = first?.unref();

  const agent = Object.assign(new http.Agent({ keepAlive: true }), {
    createConnection(_: ClientRequestArgs, done: (error: unknown, socket?: Duplex) => void): Socket | undefined {
      const ready = spare?.writable ? spare.ref() : undefined;
      spare = undefined;
      if (!ready) dial(['http/1.1']).then((socket) => done(null, socket), done);
      return ready;
    },
  });

  /** When one connection has gone silent, the idle ones are probably dead too. Returns the error. */
  function dropIdleIfSilent(error: unknown): unknown {
    if (error instanceof NetworkFault && error.kind === 'silent') {
      for (const socket of Object.values(agent.freeSockets).flat()) socket?.destroy();
    }
    return error;
  }

  async function* droppingIdleIfSilent(body: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    try {
      yield* body;
    } catch (error) {
      throw dropIdleIfSilent(error);
    }
  }

  function send(original: HttpRequest): Promise<HttpResponse> {
    const request = { ...original, ...original.unpinged };
    const { method, path, headers, body } = request;
    return new Promise((resolve, reject) => {
      const outgoing = http.request({
        agent,
        method,
        path: proxy ? route.url.origin + path : path,
        headers: {
          host: route.url.host,
          ...headers,
          // Without it, Node sends the body of a DELETE unframed, and the server ignores its preconditions.
          ...(body && { 'content-length': body.length }),
          ...(proxy && proxyHeaders(proxy)),
        },
        // Hundreds of warnings can come with one answer.
        maxHeaderSize: 1 << 20,
      });
      const fail = (error: unknown): void => reject(dropIdleIfSilent(watchdog.fail(error)));
      const watchdog = new Watchdog(request, () => {
        outgoing.destroy();
        // A request that is still waiting for its connection would emit no error until it had one.
        queueMicrotask(() => fail(undefined));
      });
      const stopListening = onAbort(request.halted, (reason) => watchdog.stop(reason));
      outgoing.once('socket', stopListening).once('close', stopListening);
      outgoing.on('error', fail).on('response', (incoming) => {
        const guarded = watchdog.guard(incoming, () => incoming.complete);
        resolve({ status: incoming.statusCode ?? 0, headers: incoming.headers, body: droppingIdleIfSilent(guarded) });
      });
      outgoing.end(body);
    });
  }

  return { send };
}
