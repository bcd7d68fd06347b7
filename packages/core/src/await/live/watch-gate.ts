/** One slow list must not keep the other feeds blind for longer than this. */
const MAX_HOLD_MS = 500;

/** Holds back new watches while first lists are under way, since those often give the verdict by themselves. */
export class WatchGate {
  readonly #held = new Set<() => void>();
  #timer: NodeJS.Timeout | undefined;

  passed(): Promise<void> {
    this.#timer ??= setTimeout(() => this.open(), MAX_HOLD_MS);
    return new Promise((resolve) => this.#held.add(resolve));
  }

  open(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    for (const release of this.#held) release();
    this.#held.clear();
  }
}
