import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

export interface RelayOptions {
  readonly port: number;
  /** Default: 127.0.0.1. */
  readonly host?: string;
  /** Added to every exchange, half each way. Default: 0. */
  readonly roundTripMs?: number;
}

export interface Traffic {
  /** Connections accepted, and those reset while refusing. */
  connections: number;
  refused: number;
  /** Bytes delivered to the server, and to its clients. */
  sent: number;
  received: number;
}

/** A TCP relay on 127.0.0.1 that fails on demand. TLS passes through it untouched. */
export interface Relay {
  readonly port: number;
  /** Totals since the relay started. */
  traffic(): Traffic;
  /** Resets every open connection. */
  cut(): void;
  /** Open connections stay open and never carry anything again, not even a close. New ones work. */
  freeze(): void;
  /** Freezes, and so does each new connection until `accept`: a network that drops every packet. */
  swallow(): void;
  /** Cuts, then resets each new connection for that long, or until `accept`. */
  refuse(forMs?: number): void;
  accept(): void;
  close(): Promise<void>;
}

interface Link {
  readonly ends: readonly Socket[];
  frozen: boolean;
}

const MAX_BYTES_IN_FLIGHT = 4 << 20;

export async function startRelay({ port, host = '127.0.0.1', roundTripMs = 0 }: RelayOptions): Promise<Relay> {
  const links = new Set<Link>();
  const traffic: Traffic = { connections: 0, refused: 0, sent: 0, received: 0 };
  let refusingUntil = 0;
  let isSwallowing = false;

  function forward(link: Link, from: Socket, to: Socket, counter: 'sent' | 'received'): void {
    let inFlight = 0;
    const later = (deliver: () => void): void => {
      const unlessFrozen = (): void => void (link.frozen || deliver());
      // Timers of one duration fire in the order they were set, which keeps the bytes in order.
      if (roundTripMs > 0) setTimeout(unlessFrozen, roundTripMs / 2);
      else unlessFrozen();
    };
    from.on('data', (chunk: Buffer) => {
      inFlight += chunk.length;
      if (inFlight > MAX_BYTES_IN_FLIGHT) from.pause();
      later(() => {
        if (!to.destroyed) traffic[counter] += chunk.length;
        to.write(chunk, () => {
          inFlight -= chunk.length;
          if (inFlight <= MAX_BYTES_IN_FLIGHT) from.resume();
        });
      });
    });
    from.on('end', () => later(() => to.end()));
    from.on('error', () => later(() => reset(to)));
    from.on('close', () => to.destroyed && links.delete(link));
  }

  const server = createServer({ noDelay: true, allowHalfOpen: true }, (client) => {
    if (performance.now() < refusingUntil) {
      traffic.refused++;
      reset(client.on('error', () => {}));
      return;
    }
    traffic.connections++;
    const upstream = connect({ port, host, noDelay: true, allowHalfOpen: true });
    const link = { ends: [client, upstream], frozen: isSwallowing };
    links.add(link);
    forward(link, client, upstream, 'sent');
    forward(link, upstream, client, 'received');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  function cut(): void {
    for (const { ends } of links) ends.forEach(reset);
    links.clear();
  }

  return {
    port: (server.address() as AddressInfo).port,
    traffic: () => ({ ...traffic }),
    cut,
    freeze() {
      for (const link of links) link.frozen = true;
    },
    swallow() {
      isSwallowing = true;
      for (const link of links) link.frozen = true;
    },
    refuse(forMs = Number.POSITIVE_INFINITY) {
      refusingUntil = performance.now() + forMs;
      cut();
    },
    accept() {
      refusingUntil = 0;
      isSwallowing = false;
    },
    close() {
      cut();
      return new Promise((resolve) => server.close(() => resolve()));
    },
  };
}

function reset(socket: Socket): void {
  // Only an established connection that is not already shutting down can be reset.
  if (socket.destroyed || socket.connecting || socket.writableEnded) socket.destroy();
  else socket.resetAndDestroy();
}
