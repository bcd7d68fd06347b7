import type { IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import type { Writable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { type Fault, statusOf } from './fault.js';

/** What the responses of Node's HTTP/1.1 and HTTP/2 servers share. */
export interface Reply extends Writable {
  writeHead(status: number, headers: OutgoingHttpHeaders): unknown;
  flushHeaders(): void;
}

const JSON_TYPE = { 'content-type': 'application/json' };
const PER_HOP = /^(:|(connection|keep-alive|transfer-encoding|content-length|host)$)/;

export function endToEnd(headers: OutgoingHttpHeaders): OutgoingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !PER_HOP.test(name)));
}

export function cut(reply: Reply): void {
  reply.destroy(new Error('injected cut'));
}

/** Answers one request as the fault demands. `forward` asks the API server. */
export async function exchange(
  reply: Reply,
  fault: Fault | undefined,
  isWatch: boolean,
  forward: () => Promise<IncomingMessage>,
): Promise<void> {
  const answer = (status: number, headers: OutgoingHttpHeaders, body: string): void => {
    reply.writeHead(status, headers);
    reply.end(body);
  };
  switch (fault?.type) {
    case 'status': {
      const headers = { ...JSON_TYPE, ...(fault.retryAfter && { 'retry-after': String(fault.retryAfter) }) };
      return answer(fault.code, headers, JSON.stringify(statusOf(fault.code, fault.message)));
    }
    case 'page': {
      const headers = { 'content-type': 'text/html', ...(fault.location && { location: fault.location }) };
      return answer(fault.code, headers, `<html>${fault.code}</html>`);
    }
    case 'watchError':
      return answer(200, JSON_TYPE, `${JSON.stringify({ type: 'ERROR', object: statusOf(fault.code) })}\n`);
    case 'empty':
      return answer(200, JSON_TYPE, '');
    case 'logError':
      return answer(200, { 'content-type': 'text/plain' }, fault.message);
    case 'cut':
      return cut(reply);
    case 'lostAnswer':
      await forward();
      return cut(reply);
  }
  const upstream = await forward();
  reply.writeHead(upstream.statusCode ?? 502, endToEnd(upstream.headers));
  reply.flushHeaders();
  if (fault?.type !== 'truncate') return void upstream.on('error', () => cut(reply)).pipe(reply);
  const whole: Buffer = isWatch
    ? ((await upstream[Symbol.asyncIterator]().next()).value ?? Buffer.of())
    : await buffer(upstream);
  reply.write(whole.subarray(0, whole.length >> 1), () => (fault.isCut ? cut(reply) : reply.end()));
}
