import type { ClientHttp2Session, ClientHttp2Stream } from 'node:http2';
import type { Socket } from 'node:net';
import { nodeModule } from '../node-module.js';
import { faultOf, NetworkFault, silenceFault } from './fault.js';
import type { HttpRequest, HttpResponse, Transport } from './transport.js';
import { Watchdog } from './watchdog.js';

/** Node takes about 10 ms to load this module, which is best spent while a handshake is on the wire. */
export function loadHttp2(): typeof import('node:http2') {
  return nodeModule('node:http2');
}

// With the default windows of 64 kB, a large list would cost a round trip for each.
const STREAM_WINDOW = 8 << 20;
const CONNECTION_WINDOW = 1 << 30;
/** The least that the protocol advises servers to allow. Waiting for the server's settings would cost a round trip. */
const ASSUMED_STREAM_LIMIT = 100;
const TICKS_TO_GIVE_UP = 4;

interface OpenStream {
  readonly watchdog: Watchdog;
  /** Whether it can start again on another connection, even if the server has seen it. */
  isMovable(): boolean;
}

/** One HTTP/2 connection. */
export class Http2Connection implements Transport {
  readonly #http2 = loadHttp2();
  readonly #session: ClientHttp2Session;
  readonly #socket: Socket;
  readonly #streams = new Map<ClientHttp2Stream, OpenStream>();
  #limit: number;

  constructor(url: URL, socket: Socket, silenceMs: number, streamLimit = ASSUMED_STREAM_LIMIT) {
    this.#socket = socket;
    this.#limit = streamLimit;
    this.#session = this.#http2.connect(url.origin, {
      createConnection: () => socket,
      settings: { enablePush: false, initialWindowSize: STREAM_WINDOW },
      // In megabytes. The default of 10 resets streams when many large bodies are under way.
      maxSessionMemory: 1024,
      maxHeaderListPairs: 10_000,
    });
    const heartbeat = this.#startHeartbeat(silenceMs);
    this.#session
      .on('connect', () => this.isUsable && this.#session.setLocalWindowSize(CONNECTION_WINDOW))
      .on('remoteSettings', ({ maxConcurrentStreams }) => this.#setLimit(maxConcurrentStreams ?? this.#limit))
      .on('error', (error) => this.destroy(faultOf(error)))
      .on('close', () => clearInterval(heartbeat));
    socket.unref();
  }

  get isUsable(): boolean {
    return !this.#session.closed && !this.#session.destroyed && !this.#socket.destroyed;
  }

  get streamLimit(): number {
    return this.#limit;
  }

  get isOpen(): boolean {
    return !this.#session.destroyed;
  }

  /** A stream over the server's limit would wait, with no error, for a watch to end. */
  get hasRoom(): boolean {
    return this.isUsable && this.#streams.size < this.#limit;
  }

  send(request: HttpRequest): Promise<HttpResponse> {
    const { method, path, headers, body } = request;
    const { NGHTTP2_CANCEL, NGHTTP2_NO_ERROR, NGHTTP2_REFUSED_STREAM } = this.#http2.constants;
    return new Promise((resolve, reject) => {
      const stream = this.#session.request(
        { ':method': method, ':path': path, ...headers, ...(body && { 'content-length': body.length }) },
        { endStream: !body },
      );
      const fail = (error?: unknown): void => {
        const declined = stream.rstCode === NGHTTP2_REFUSED_STREAM;
        reject(watchdog.fail(declined ? declinedStream() : (error ?? new Error('the connection was cut'))));
      };
      const watchdog = new Watchdog(request, () => {
        stream.close(NGHTTP2_CANCEL);
        stream.destroy();
        queueMicrotask(fail);
      });
      let answered = false;
      this.#streams.set(stream, { watchdog, isMovable: () => !answered && method !== 'POST' });
      this.#socket.ref();
      stream
        .on('error', (error) => answered || fail(error))
        .on('close', () => {
          this.#streams.delete(stream);
          if (this.#streams.size === 0) this.#socket.unref();
          if (!answered) fail();
        })
        .on('response', (incoming) => {
          answered = true;
          const guarded = watchdog.guard(stream, () => (stream.rstCode ?? NGHTTP2_NO_ERROR) === NGHTTP2_NO_ERROR);
          resolve({ status: incoming[':status'] ?? 0, headers: incoming, body: guarded });
        });
      if (body) stream.end(body);
    });
  }

  destroy(reason: unknown): void {
    for (const { watchdog } of this.#streams.values()) watchdog.stop(reason);
    this.#session.destroy();
    // The session alone would wait for the server to close its side.
    this.#socket.destroy();
  }

  #setLimit(limit: number): void {
    this.#limit = Math.max(limit, 1);
    for (const { watchdog, isMovable } of [...this.#streams.values()].slice(this.#limit)) {
      if (isMovable()) watchdog.stop(declinedStream());
    }
  }

  /** Counts ticks instead of reading the clock, so that a time when this process was busy is not taken for the server's silence. */
  #startHeartbeat(silenceMs: number): NodeJS.Timeout {
    let seen = -1;
    let quietTicks = 0;
    const tick = (): void => {
      const { bytesRead } = this.#socket;
      quietTicks = bytesRead === seen ? quietTicks + 1 : 1;
      seen = bytesRead;
      if (quietTicks >= TICKS_TO_GIVE_UP) this.destroy(silenceFault(silenceMs));
      else if (quietTicks === 2 && this.isUsable) this.#session.ping(() => {});
    };
    return setInterval(tick, silenceMs / TICKS_TO_GIVE_UP).unref();
  }
}

function declinedStream(): NetworkFault {
  return new NetworkFault('declined', 'the server turned the request away', false);
}
