import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { type Relay, startRelay } from '../src/relay.js';

async function relayToEcho(roundTripMs = 0): Promise<Relay> {
  const server = createServer({ allowHalfOpen: true }, (socket) => socket.on('error', () => {}).pipe(socket));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const relay = await startRelay({ port: (server.address() as AddressInfo).port, roundTripMs });
  onTestFinished(async () => {
    await relay.close();
    server.close();
  });
  return relay;
}

const dial = ({ port }: Relay): Socket => connect(port, '127.0.0.1').on('error', () => {});

async function echo(socket: Socket): Promise<string> {
  socket.write('ping');
  return String(await once(socket, 'data'));
}

test('delays, keeps the order of, and counts what it carries', async () => {
  const relay = await relayToEcho(60);
  const began = performance.now();
  await echo(dial(relay));
  expect(performance.now() - began).toBeGreaterThan(55);
  const payload = randomBytes(10 << 20);
  expect((await buffer(dial(relay).end(payload))).equals(payload)).toBe(true);
  const bytes = payload.length + 4;
  expect(relay.traffic()).toEqual({ connections: 2, refused: 0, sent: bytes, received: bytes });
});

test('cut resets open connections and lets new ones through', async () => {
  const relay = await relayToEcho();
  const socket = dial(relay);
  await echo(socket);
  relay.cut();
  expect(await once(socket, 'error')).toMatchObject([{ code: 'ECONNRESET' }]);
  expect(await echo(dial(relay))).toBe('ping');
});

test('freeze silences open connections without closing them', async () => {
  const relay = await relayToEcho();
  const frozen = dial(relay);
  await echo(frozen);
  relay.freeze();
  frozen.write('lost');
  expect(await echo(dial(relay))).toBe('ping');
  expect([frozen.bytesRead, frozen.readyState, relay.traffic().sent]).toEqual([4, 'open', 8]);
});

test('refuses until told to accept, or until the time is up', async () => {
  const relay = await relayToEcho();
  relay.refuse();
  await expect(echo(dial(relay))).rejects.toThrow(/ECONNRESET|EPIPE/);
  relay.accept();
  expect(await echo(dial(relay))).toBe('ping');
  relay.refuse(50);
  await expect.poll(() => echo(dial(relay))).toBe('ping');
});
