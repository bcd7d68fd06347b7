import { isReasonOf, scopeOf, sleep, unlessAborted } from '../../cluster/abort.js';
import type { Api, ApiRequest } from '../../cluster/cluster.js';
import { isWrite, withJson } from '../../cluster/with-json.js';
import { RolloutAwaitError } from '../../model/errors.js';
import { valueAt } from '../../model/json.js';
import { timeOf } from '../../model/kinds.js';
import { lastWrittenAt } from '../../model/managed-fields.js';
import type { KubeObject } from '../../model/object.js';
import { parentNameOf, type ReleaseAddress } from '../ownership/address.js';
import { LEASES, RecordClient } from './resource.js';

const LEASE_MS = 20_000;
/** A killed run delays the next one for this long. */
const EXPIRY_MS = LEASE_MS + 2000;
/** No two clocks of a working cluster differ by this much. */
const ABANDONED_MS = 3_600_000;
const RENEW_MS = 4000;
const POLL_MS = 500;
/** Writes may begin for this long after a renewal was sent, which leaves them time to land before anyone takes over. */
const WRITE_WINDOW_MS = LEASE_MS - 6000;

export class LockLostError extends RolloutAwaitError {
  readonly reason = 'Refused';

  constructor({ name }: ReleaseAddress, holder: string | undefined) {
    super(
      `this run has lost the lock on the release "${name}"${holder ? ` to ${holder}` : ''}, and has stopped writing. See what its history says, and run this again if it is still wanted.`,
    );
  }
}

/** Lets one run at a time write a release. It is a Lease, which is renewed for as long as the run lasts. */
export class Lock {
  /** Called once, if another run takes the Lease or someone deletes it. */
  onLost: ((error: LockLostError) => void) | undefined;
  /** The run that had the lock last, if it was killed. */
  expiredHolder: string | undefined;
  readonly #api: Api;
  readonly #address: ReleaseAddress;
  readonly #leases: RecordClient;
  readonly #closed = new AbortController();
  #lease: KubeObject | undefined;
  #holder: string | undefined;
  #lost: LockLostError | undefined;
  /** Aborted while the last renewal is too old to write on. */
  #writeWindow = new AbortController();
  #writeWindowEndsAt = 0;
  #writeWindowTimer: NodeJS.Timeout | undefined;
  readonly #waiting = new Set<() => void>();

  constructor(api: Api, address: ReleaseAddress) {
    this.#api = api;
    this.#address = address;
    this.#leases = new RecordClient(api, LEASES, address.namespace);
  }

  get isTaken(): boolean {
    return this.#writeWindowEndsAt > 0 && !this.#lost;
  }

  /** Waits until the Lease is free or has expired. It only reads. */
  async untilFree(warn: (message: string) => void, signal: AbortSignal | undefined): Promise<void> {
    let changedAt = performance.now();
    while (!this.isTaken) {
      const before = this.#lease;
      this.#lease = await this.#leases.get(parentNameOf(this.#address), signal);
      if (!holderOf(this.#lease)) return;
      if (this.#lease?.metadata.resourceVersion !== before?.metadata.resourceVersion) changedAt = performance.now();
      // The holder's clock may differ from ours, so the Lease has expired only once we have seen no renewal for that
      // long.
      if (performance.now() - changedAt > EXPIRY_MS || isAbandoned(this.#lease, this.#api.now())) {
        this.expiredHolder = holderOf(this.#lease);
        return;
      }
      warn(`the release "${this.#address.name}" is locked by ${holderOf(this.#lease)}, so this run waits`);
      await sleep(POLL_MS, signal);
    }
  }

  /** Call it after `untilFree`. Resolves to `false` if another run was quicker. */
  async take(holder: string, signal: AbortSignal | undefined): Promise<boolean> {
    if (this.isTaken) return true;
    this.#holder = holder;
    const sentAt = performance.now();
    const time = microTime(this.#api.now());
    const name = parentNameOf(this.#address);
    const spec = { holderIdentity: holder, leaseDurationSeconds: LEASE_MS / 1000, acquireTime: time, renewTime: time };
    const taken = await (this.#lease
      ? this.#leases.update(this.#lease, { spec }, signal)
      : this.#leases.create({ metadata: { name }, spec }, signal));
    this.#lease = taken ?? (await this.#leases.get(name, signal));
    if (holderOf(this.#lease) !== holder) return false;
    this.#extendWriteWindow(sentAt);
    void this.#keepRenewing();
    return true;
  }

  /** The same API, on which a write begins only while the lock is certain to be ours. During an outage, writes wait. */
  guard(api: Api): Api {
    return withJson(api, (request) => (isWrite(request) ? this.#write(api, request) : api.json(request)));
  }

  tryWrites(signal: AbortSignal | undefined): Promise<void> {
    return this.#leases.tryWrites({}, signal);
  }

  /** Deletes the Lease. If that fails, the Lease expires by itself. */
  async release(signal: AbortSignal): Promise<void> {
    if (this.#closed.signal.aborted) return;
    this.#closed.abort();
    clearTimeout(this.#writeWindowTimer);
    if (!this.#holder || this.#lost) return;
    try {
      // A renewal that was still on its way may land between the read and the deletion.
      for (;;) {
        const lease = await this.#leases.get(parentNameOf(this.#address), signal);
        if (!lease || holderOf(lease) !== this.#holder || (await this.#leases.delete(lease, signal))) return;
      }
    } catch {
      // The next run waits a little longer.
    }
  }

  async #write<T>(api: Api, request: ApiRequest): Promise<T> {
    for (;;) {
      await this.#untilWritable(request);
      const window = this.#writeWindow.signal;
      const halted = scopeOf(request.halted, window);
      try {
        return await api.json<T>({ ...request, halted: halted.signal });
      } catch (error) {
        if (!isReasonOf(window, error)) throw error;
      } finally {
        halted.release();
      }
    }
  }

  /** This reads the clock and does not rely on the timer, which is late in a process that was suspended. */
  async #untilWritable({ halted, signal }: ApiRequest): Promise<void> {
    const scope = scopeOf(halted, signal);
    try {
      while (this.#lost || this.#writeWindow.signal.aborted || performance.now() >= this.#writeWindowEndsAt) {
        scope.signal.throwIfAborted();
        if (this.#lost) throw this.#lost;
        await unlessAborted(new Promise<void>((resolve) => this.#waiting.add(resolve)), scope.signal);
      }
    } finally {
      scope.release();
    }
  }

  async #keepRenewing(): Promise<void> {
    const { signal } = this.#closed;
    while (!signal.aborted && !this.#lost) {
      try {
        await sleep(RENEW_MS, signal);
        await this.#renew(signal);
      } catch {
        // The write window closes by itself, and the next renewal may succeed.
      }
    }
  }

  async #renew(signal: AbortSignal): Promise<void> {
    const sentAt = performance.now();
    const spec = { renewTime: microTime(this.#api.now()) };
    const renewed = await this.#leases.update(this.#lease as KubeObject, { spec }, signal);
    this.#lease = renewed ?? (await this.#leases.get(parentNameOf(this.#address), signal));
    if (holderOf(this.#lease) === this.#holder) {
      // A renewal whose response was lost is retried, and then conflicts with its own first attempt, which has landed.
      const hasLanded = renewed || valueAt(this.#lease, 'spec', 'renewTime') === spec.renewTime;
      return hasLanded ? this.#extendWriteWindow(sentAt) : this.#renew(signal);
    }
    this.#lost = new LockLostError(this.#address, holderOf(this.#lease));
    this.onLost?.(this.#lost);
    this.#writeWindow.abort();
    this.#wake();
  }

  #extendWriteWindow(sentAt: number): void {
    clearTimeout(this.#writeWindowTimer);
    if (this.#writeWindow.signal.aborted) this.#writeWindow = new AbortController();
    this.#writeWindowEndsAt = sentAt + WRITE_WINDOW_MS;
    this.#writeWindowTimer = setTimeout(
      () => this.#writeWindow.abort(),
      Math.max(0, this.#writeWindowEndsAt - performance.now()),
    ).unref();
    this.#wake();
  }

  #wake(): void {
    for (const resolve of this.#waiting) resolve();
    this.#waiting.clear();
  }
}

export function holderOf(lease: KubeObject | undefined): string | undefined {
  const holder = valueAt(lease, 'spec', 'holderIdentity');
  return typeof holder === 'string' && holder !== '' ? holder : undefined;
}

/** The later of the holder's own `renewTime` and the server's time of the last write. */
function renewedAt(lease: KubeObject | undefined): number {
  const written = lease ? lastWrittenAt(lease) : 0;
  return Math.max(timeOf(valueAt(lease, 'spec', 'renewTime') as string | undefined), written);
}

function isAbandoned(lease: KubeObject | undefined, now: number): boolean {
  return now > renewedAt(lease) + ABANDONED_MS;
}

/** Judges by timestamps, which is good enough for a history but not for taking the lock. `now` is the server's time. */
export function seemsHeld(lease: KubeObject | undefined, now: number): boolean {
  return holderOf(lease) !== undefined && now < renewedAt(lease) + EXPIRY_MS;
}

/** A Lease's times must have six decimals. */
function microTime(ms: number): string {
  return new Date(ms).toISOString().replace('Z', '000Z');
}
