import { once } from 'node:events';
import http, { type IncomingMessage, type ServerResponse } from 'node:http';
import http2 from 'node:http2';
import https from 'node:https';
import net, { type AddressInfo, type Server, type Socket } from 'node:net';
import { onTestFinished } from 'vitest';
import type { Cluster } from '../../../src/cluster/cluster.js';
import { type ConnectOptions, connect } from '../../../src/cluster/connect.js';
import { base64, CA, SERVER } from './certificates.js';
import { folderWith, kubeconfig } from './files.js';

export const PROTOCOLS = ['h2', 'https', 'http'] as const;
export type Protocol = (typeof PROTOCOLS)[number];

/** `nth` counts the server's requests from 0. */
export type Handler = (request: IncomingMessage, response: ServerResponse, nth: number) => unknown;

export interface Listener {
  readonly port: number;
  /** Every connection so far. */
  readonly sockets: readonly Socket[];
  cut(): void;
  stop(): Promise<void>;
}

export interface TestServer extends Listener {
  readonly url: string;
  readonly requests: readonly IncomingMessage[];
}

/** Listens on loopback until the test ends. */
export async function listen(server: Server, port = 0): Promise<Listener> {
  const sockets: Socket[] = [];
  server.on('connection', (socket) => sockets.push(socket.on('error', () => {})));
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const cut = (): void => {
    for (const socket of sockets) socket.destroy();
  };
  const stop = async (): Promise<void> => {
    server.close();
    cut();
  };
  onTestFinished(stop);
  return { port: (server.address() as AddressInfo).port, sockets, cut, stop };
}

export async function serve(
  protocol: Protocol,
  handler: Handler,
  { port, ...options }: http2.SecureServerOptions & { port?: number } = {},
): Promise<TestServer> {
  const tls = { ...SERVER, ca: CA.cert, requestCert: true, rejectUnauthorized: false, ...options };
  const create = {
    h2: () => http2.createSecureServer({ maxSessionMemory: 100, ...tls }),
    https: () => https.createServer(tls),
    http: () => http.createServer(),
  };
  const server: Server = create[protocol]();
  const requests: IncomingMessage[] = [];
  server.on('request', (request: IncomingMessage, response: ServerResponse) => {
    handler(request, response, requests.push(request) - 1);
  });
  const listener = await listen(server, port);
  return { ...listener, url: `${protocol === 'http' ? 'http' : 'https'}://127.0.0.1:${listener.port}`, requests };
}

export function reply(response: ServerResponse, status = 200, body: object = {}, headers: object = {}): void {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
}

export function refuse(response: ServerResponse, code: number, message = 'no', headers: object = {}): void {
  reply(response, code, { kind: 'Status', code, message }, headers);
}

export const ok: Handler = (_, response) => reply(response, 200, { ok: true });

export function join(a: Socket, b: Socket): void {
  a.pipe(b).pipe(a);
  a.on('error', () => {}).on('close', () => b.destroy());
  b.on('error', () => {}).on('close', () => a.destroy());
}

/** Stands in front of a server. `freeze` makes the present connections drop everything without closing. */
export async function relay(server: TestServer): Promise<Listener & { url: string; freeze(): void }> {
  const ends: Socket[] = [];
  const listener = await listen(
    net.createServer((client) => {
      const upstream = net.connect(server.port, '127.0.0.1');
      join(client, upstream);
      ends.push(client, upstream);
    }),
  );
  const freeze = (): void => {
    for (const end of ends) end.unpipe().resume();
  };
  return { ...listener, url: server.url.replace(/\d+$/, String(listener.port)), freeze };
}

export interface Setup extends Omit<ConnectOptions, 'cluster' | 'user'> {
  readonly cluster?: object;
  readonly user?: object;
  readonly files?: Record<string, string>;
  /** What a credential plugin of the test was told each time. */
  runs?(): unknown[];
}

/** Connects through a kubeconfig file, with nothing taken from the real environment. */
export async function connectTo(
  { url }: { url: string },
  { cluster, user = { token: 'secret-token' }, files, runs: _, ...options }: Setup = {},
): Promise<Cluster & { at(name: string): string }> {
  const entry = { server: url, 'certificate-authority-data': base64(CA.cert), ...cluster };
  const at = folderWith({ config: kubeconfig('test', entry, user), ...files });
  const connection = await connect({ kubeconfig: at('config'), env: {}, ...options });
  onTestFinished(connection.close);
  return { ...connection, at };
}

export async function collect(lines: AsyncIterable<readonly string[]>, into: string[] = []): Promise<string[]> {
  for await (const batch of lines) into.push(...batch);
  return into;
}

export async function failureOf(work: Promise<unknown>): Promise<Error> {
  const outcome = await work.then(
    () => undefined,
    (error: unknown) => error,
  );
  if (outcome instanceof Error) return outcome;
  throw new Error('expected a failure');
}
