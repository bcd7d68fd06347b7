/** The server's time, from `Date` headers. Each is rounded down and took time to arrive, so the highest is best. */
export class ServerClock {
  readonly #elapsed: () => number;
  #offset: number | undefined;

  constructor(elapsed: () => number = () => performance.now()) {
    this.#elapsed = elapsed;
  }

  observe(date: string | undefined): void {
    const offset = Date.parse(date ?? '') - this.#elapsed();
    if (offset > (this.#offset ?? -Infinity)) this.#offset = offset;
  }

  now(): number {
    return this.#offset === undefined ? Date.now() : Math.floor(this.#offset + this.#elapsed());
  }
}
