import { pluralOf } from '../../model/text.js';

/** The lack of each of these has a warning of its own, which says what it would tell. */
const WARNED_OF = /^(Pod|ReplicaSet|Event|ControllerRevision)$/;

/** The kinds that a diagnosis wanted and may not read, so that one warning can name them all. */
export class UnreadKinds {
  readonly #kinds = new Set<string>();
  #isSaid = false;

  add(kinds: Iterable<string>): void {
    for (const kind of kinds) if (!WARNED_OF.test(kind)) this.#kinds.add(kind);
  }

  /** Gives the warning once. */
  takeWarning(): string | undefined {
    if (this.#isSaid || this.#kinds.size === 0) return undefined;
    this.#isSaid = true;
    return `the diagnosis is thinner without permission to read ${[...this.#kinds].sort().map(pluralOf).join(', ')}`;
  }
}
