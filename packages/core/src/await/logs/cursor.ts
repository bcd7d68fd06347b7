import type { StampedLine } from '../../cluster/logs.js';

/** How far a container's log has been passed on. Its runs follow one another in time, so one cursor serves them all. */
export class Cursor {
  #at: string | undefined;
  /** How many lines have had that very time. */
  #ties = 0;

  get at(): string | undefined {
    return this.#at;
  }

  /**
   * Returns the filter for one read, which begins at or before the cursor. Once it has caught up it lets everything
   * through, since stdout and stderr are stamped apart, and their times may be out of order.
   */
  resume(): (line: StampedLine) => boolean {
    const from = this.#at;
    let [ties, isCaughtUp] = [this.#ties, false];
    return ({ at }) => {
      isCaughtUp ||= from === undefined || at > from || (at === from && ties-- <= 0);
      if (!isCaughtUp) return false;
      if (this.#at === undefined || at > this.#at) [this.#at, this.#ties] = [at, 1];
      else if (at === this.#at) this.#ties++;
      return true;
    };
  }
}
