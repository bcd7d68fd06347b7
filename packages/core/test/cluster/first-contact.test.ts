import dns from 'node:dns';
import net from 'node:net';
import { TLSSocket } from 'node:tls';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { FirstContact } from '../../src/cluster/api/first-contact.js';
import { DEFAULT_LIMITS } from '../../src/cluster/limits.js';
import { isTransient } from '../../src/cluster/retry.js';
import { NetworkFault, silenceFault } from '../../src/cluster/transport/fault.js';
import { ApiError } from '../../src/model/errors.js';
import { SERVER } from './support/certificates.js';
import { connectTo, failureOf, join, listen, ok, serve } from './support/server.js';

const LIMIT_MS = DEFAULT_LIMITS.firstAnswerMs;

test('a request that is abandoned before it is sent takes no time from the first one that is', () => {
  const contact = new FirstContact('https://cluster', LIMIT_MS);
  const reason = new Error('abandoned');
  expect(contact.explain(reason, 500)).toBe(reason);
  expect(contact.begin(3000)).toBe(LIMIT_MS);
});

test('attempts that get no answer share the limit', () => {
  const contact = new FirstContact('https://cluster', LIMIT_MS);
  contact.begin(0);
  contact.explain(silenceFault(4000), 4000);
  expect(contact.begin(5000)).toBe(LIMIT_MS - 5000);
});

test('a pause that is longer than a short limit does not start the limit again', () => {
  const contact = new FirstContact('https://cluster', 1000);
  const cut = new NetworkFault('cut', 'cut');
  contact.begin(0);
  contact.explain(cut, 700);
  contact.begin(2300);
  expect(isTransient(contact.explain(cut, 2310))).toBe(false);
  expect(contact.begin(60_000)).toBe(1000);
});

test.each([
  ['a silent handshake', DEFAULT_LIMITS.dialMs, true, silenceFault(DEFAULT_LIMITS.dialMs)],
  ['a silent HTTP/2 connection', DEFAULT_LIMITS.pingedSilenceMs, true, silenceFault(DEFAULT_LIMITS.pingedSilenceMs)],
  ['a silent HTTP/1.1 request', DEFAULT_LIMITS.unpingedSilenceMs, true, silenceFault(DEFAULT_LIMITS.unpingedSilenceMs)],
  ['silence', LIMIT_MS, false, silenceFault(LIMIT_MS)],
  ['a reset', 15_000, true, new NetworkFault('cut', 'cut')],
  ['a reset', 17_000, false, new NetworkFault('cut', 'cut')],
  ['a 503', 15_000, true, new ApiError(503, 'no healthy upstream')],
  ['a 503', 17_000, false, new ApiError(503, 'no healthy upstream')],
  ['a closed port', 1100, false, new NetworkFault('absent', 'refused')],
  ['a wrong certificate', 0, false, new NetworkFault('misconfigured', 'unknown authority')],
])('%s, %i ms after the first attempt, is tried again: %s', (_, atMs, isRetried, error) => {
  const contact = new FirstContact('https://cluster', LIMIT_MS);
  contact.begin(0);
  expect(isTransient(contact.explain(error, atMs))).toBe(isRetried);
});

test('many waiting requests share one probe', () => {
  const contact = new FirstContact('https://cluster', LIMIT_MS);
  const times = [1, 1.01, 1.3, 2].map((share) => share * contact.probeIntervalMs);
  expect(times.map((now) => contact.claimProbe(now))).toEqual([true, false, false, true]);
});

type Stage = 'before the handshake' | 'after the handshake' | 'after the request';
const STAGES: Stage[] = ['before the handshake', 'after the handshake', 'after the request'];

/** A server whose first connection is spoiled at this stage. Later connections work. */
async function spoilingFirstConnection(
  protocol: 'h2' | 'https',
  stage: Stage,
  spoil: (client: net.Socket) => unknown,
): Promise<{ url: string; sockets: readonly net.Socket[] }> {
  const server = await serve(protocol, (request, response, nth) =>
    stage === 'after the request' && nth === 0 ? spoil(front.sockets[0]) : ok(request, response, nth),
  );
  const front = await listen(
    net.createServer((client) => {
      const isFirst = front.sockets.length === 0;
      if (!isFirst || stage === 'after the request') return join(client, net.connect(server.port, '127.0.0.1'));
      if (stage === 'before the handshake') return spoil(client);
      const ALPNProtocols = [protocol === 'h2' ? 'h2' : 'http/1.1'];
      new TLSSocket(client, { isServer: true, ...SERVER, ALPNProtocols })
        .on('error', () => {})
        .on('secure', () => spoil(client));
    }),
  );
  return { url: `https://127.0.0.1:${front.port}`, sockets: front.sockets };
}

describe.each(['h2', 'https'] as const)('over %s, a first connection', (protocol) => {
  test.each(STAGES)('that is cut %s is replaced', async (stage) => {
    const { api } = await connectTo(await spoilingFirstConnection(protocol, stage, (client) => client.destroy()));
    expect(await api.json({ path: '/' })).toEqual({ ok: true });
  });

  test.each(STAGES)('that goes silent %s does not hide the server', async (stage) => {
    const server = await spoilingFirstConnection(protocol, stage, (client) => client.unpipe());
    // The silence is not noticed within the time for the first answer, so only a probe can find the server.
    const limits = { firstAnswerMs: 5000, dialMs: 50_000, pingedSilenceMs: 50_000, unpingedSilenceMs: 50_000 };
    const { api } = await connectTo(server, { limits });
    const answer = api.json({ path: '/' }).catch(String);
    await expect.poll(() => api.wasReached(), { timeout: 10_000 }).toBe(true);
    server.sockets[0].destroy();
    expect(await answer).toEqual({ ok: true });
  });
});

test('an address that never accepts a connection is given up after one attempt', async () => {
  const lookup = vi.spyOn(dns, 'lookup').mockImplementation(() => {});
  onTestFinished(() => lookup.mockRestore());
  const url = 'https://api.cluster.test';
  const { api } = await connectTo({ url }, { limits: { dialMs: 1100 } });
  const error = await failureOf(api.json({ path: '/', retry: false }));
  expect([error.message, isTransient(error)]).toEqual([
    `cannot reach ${url}: no answer for 1.1s; check the address, your network and VPN`,
    false,
  ]);
});
