import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { createSecureServer } from 'node:http2';
import { Agent, createServer, request } from 'node:https';
import type { AddressInfo, Socket } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { createAuthority, issueServerCertificate, type KeyPair } from '../certificates.js';
import { KEEP_ALIVE } from '../client.js';
import type { Connection } from '../connection.js';
import { type Relay, startRelay } from '../relay.js';
import { cut, endToEnd, exchange, type Reply } from './exchange.js';
import type { FaultPlan, SeenRequest } from './fault.js';

export interface FaultProxyOptions {
  /** The API server, and the credentials that the proxy's own token stands for. Other tokens are passed on. */
  readonly upstream: Connection;
  /** Default: HTTP/2 is offered too. */
  readonly http1Only?: boolean;
  /** A path, such as `/k8s/clusters/c-1`, outside which everything is 404. */
  readonly prefix?: string;
}

/** A front end on 127.0.0.1 that ends TLS, so that it can make single requests fail. */
export interface FaultProxy {
  readonly connection: Connection;
  /** The TCP relay in front of it, for faults of whole connections. */
  readonly relay: Relay;
  readonly requests: readonly SeenRequest[];
  /** How many faults of each kind were injected. */
  readonly injected: ReadonlyMap<string, number>;
  /** The most requests, watches apart, whose answers a client was waiting for at one time. */
  mostUnderWay(): number;
  /** Replaces the plan for requests to come. With none, all pass. */
  inject(plan?: FaultPlan): void;
  /** Cuts the open watches, and leaves their connections alone. */
  cutWatches(): void;
  close(): Promise<void>;
}

let identity: Promise<{ ca: KeyPair; serving: KeyPair }> | undefined;

export async function startFaultProxy({ upstream, http1Only, prefix = '' }: FaultProxyOptions): Promise<FaultProxy> {
  identity ??= createAuthority().then(async (ca) => ({ ca, serving: await issueServerCertificate(ca) }));
  const { ca, serving } = await identity;
  const token = randomBytes(24).toString('hex');
  const trust = {
    ...KEEP_ALIVE,
    ca: upstream.ca,
    servername: upstream.serverName,
    rejectUnauthorized: !upstream.insecure,
  };
  const agents = { own: new Agent({ ...trust, cert: upstream.cert, key: upstream.key }), guest: new Agent(trust) };
  const requests: SeenRequest[] = [];
  const injected = new Map<string, number>();
  const watches = new Set<Reply>();
  const sockets = new Set<Socket>();
  let plan: FaultPlan | undefined;
  const underWay = new Set<AbortSignal>();
  let mostUnderWay = 0;

  function counted(forward: () => Promise<IncomingMessage>, gone: AbortSignal): Promise<IncomingMessage> {
    underWay.add(gone);
    mostUnderWay = Math.max(mostUnderWay, [...underWay].filter(({ aborted }) => !aborted).length);
    return forward().finally(() => underWay.delete(gone));
  }

  async function serve(incoming: IncomingMessage, reply: Reply): Promise<void> {
    const { method = 'GET', url = '', httpVersion } = incoming;
    const { pathname, searchParams: query } = new URL(url, 'https://127.0.0.1');
    const isWatch = query.get('watch') === 'true';
    const seen = {
      method,
      path: pathname.slice(prefix.length),
      query,
      headers: incoming.headers,
      isWatch,
      httpVersion,
      atMs: performance.now(),
    };
    requests.push(seen);
    const fault = pathname.startsWith(`${prefix}/`)
      ? plan?.(seen) || undefined
      : ({ type: 'page', code: 404 } as const);
    if (fault) {
      const name = 'code' in fault ? `${fault.type} ${fault.code}` : fault.type;
      injected.set(name, (injected.get(name) ?? 0) + 1);
    }
    if (fault?.type === 'smallPages' && query.has('limit')) query.set('limit', String(fault.size));
    const gone = new AbortController();
    if (isWatch) watches.add(reply);
    reply.on('close', () => {
      watches.delete(reply);
      gone.abort();
    });
    const body = await buffer(incoming);
    const { authorization: given, ...rest } = endToEnd(incoming.headers);
    const isOwn = given === `Bearer ${token}`;
    const authorization = isOwn ? upstream.token && `Bearer ${upstream.token}` : given;
    const headers = { ...rest, 'content-length': body.length, ...(authorization && { authorization }) };
    const forward = (): Promise<IncomingMessage> =>
      new Promise((resolve, reject) => {
        const options = { method, headers, agent: isOwn ? agents.own : agents.guest };
        const outgoing = request(`${upstream.server}${seen.path}?${query}`, options, resolve).on('error', reject);
        gone.signal.addEventListener('abort', () => outgoing.destroy());
        outgoing.end(body);
      });
    await exchange(reply, fault, isWatch, isWatch ? forward : () => counted(forward, gone.signal));
  }

  const server = http1Only ? createServer(serving) : createSecureServer({ ...serving, allowHTTP1: true });
  server.on('connection', (socket: Socket) => sockets.add(socket.on('close', () => sockets.delete(socket))));
  server.on('request', (incoming: IncomingMessage, reply: Reply) => {
    reply.on('error', () => {});
    serve(incoming, reply).catch(() => cut(reply));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const relay = await startRelay({ port: (server.address() as AddressInfo).port });

  return {
    connection: { server: `https://127.0.0.1:${relay.port}${prefix}`, ca: ca.cert, token },
    relay,
    requests,
    injected,
    mostUnderWay: () => mostUnderWay,
    inject(next) {
      plan = next;
    },
    cutWatches: () => watches.forEach(cut),
    async close() {
      await relay.close();
      for (const each of [...sockets, agents.own, agents.guest]) each.destroy();
      server.close();
    },
  };
}
