import type { Readable } from 'node:stream';
import { onAbort } from '../abort.js';
import { faultOf, silenceFault } from './fault.js';
import type { HttpRequest } from './transport.js';

/** Stops one request when it is aborted or silent for too long, and remembers why. */
export class Watchdog {
  readonly #request: HttpRequest;
  readonly #destroy: () => void;
  readonly #release: () => void;
  #timer: NodeJS.Timeout | undefined;
  #stopped: { readonly reason: unknown } | undefined;

  constructor(request: HttpRequest, destroy: () => void) {
    this.#request = request;
    this.#destroy = destroy;
    this.#startTimer();
    this.#release = onAbort(request.signal, (reason) => this.stop(reason));
  }

  stop(reason: unknown): void {
    this.#stopped ??= { reason };
    clearTimeout(this.#timer);
    this.#destroy();
  }

  /** Stops the timer, and returns the error to report in place of the stream's own. */
  fail(error: unknown): unknown {
    this.#end();
    return this.#stopped ? this.#stopped.reason : faultOf(error);
  }

  /** Call when the headers have arrived. `isWhole` is called at the end of the body, because Node also signals an end after a cut. */
  guard(stream: Readable, isWhole: () => boolean): AsyncIterable<Buffer> {
    clearTimeout(this.#timer);
    return this.#read(stream, isWhole);
  }

  async *#read(stream: Readable, isWhole: () => boolean): AsyncGenerator<Buffer> {
    const { endless } = this.#request;
    let ended = false;
    try {
      if (!endless) this.#startTimer();
      for await (const chunk of stream) {
        // Time spent in a slow reader is not the server's silence.
        clearTimeout(this.#timer);
        yield chunk;
        if (!endless) this.#startTimer();
      }
      if (this.#stopped || !isWhole()) throw new Error('the connection was cut');
      ended = true;
    } catch (error) {
      throw this.fail(error);
    } finally {
      this.#end();
      if (!ended) this.#destroy();
    }
  }

  #startTimer(): void {
    const { silenceMs } = this.#request;
    this.#timer = setTimeout(() => this.stop(silenceFault(silenceMs)), silenceMs);
  }

  #end(): void {
    clearTimeout(this.#timer);
    this.#release();
  }
}
