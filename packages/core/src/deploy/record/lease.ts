import { valueAt } from '../../model/json.js';
import { timeOf } from '../../model/kinds.js';
import type { KubeObject } from '../../model/object.js';

/** A killed run blocks the next for this long, and the margin. */
export const LEASE_MS = 20_000;
/** The server's time is known to about a second, on each side. */
export const CLOCK_MARGIN_MS = 2000;

export function holderOf(lease: KubeObject | undefined): string | undefined {
  const holder = valueAt(lease, 'spec', 'holderIdentity');
  return typeof holder === 'string' && holder !== '' ? holder : undefined;
}

/** `now` is the server's time, as the holder's renewals are. */
export function isHeld(lease: KubeObject | undefined, now: number): boolean {
  const renewedAt = timeOf(valueAt(lease, 'spec', 'renewTime') as string | undefined);
  return holderOf(lease) !== undefined && now < renewedAt + LEASE_MS + CLOCK_MARGIN_MS;
}

/** A Lease's times must have six decimals. */
export function microTime(ms: number): string {
  return new Date(ms).toISOString().replace('Z', '000Z');
}
