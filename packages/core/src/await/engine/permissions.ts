import { pluralOf } from '../../model/text.js';
import type { Need } from '../snapshot/need.js';

/** Why a read was given up. */
export interface Refusal {
  readonly message: string;
  readonly isForbidden: boolean;
}

/** The lack of each of these has a warning of its own, which says what it would tell. */
const WOULD_TELL: Readonly<Record<string, readonly [resource: string, gain: string]>> = {
  Pod: ['pods', 'name causes, and notice a crash just after start'],
  ReplicaSet: ['replicasets.apps', "find a Deployment's pods and name causes"],
  Event: ['events', 'name probe, volume and admission failures'],
  ControllerRevision: ['controllerrevisions.apps', 'tell revisions apart'],
};

export const NO_LOG_PERMISSION = 'permission to get pods/log would show what a failing container last wrote';

/** Says what a refused read would have told, where it was evidence and not a target. */
export function missingPermission({ kind, name }: Need, { message, isForbidden }: Refusal): string | undefined {
  const [resource, gain] = WOULD_TELL[kind] ?? [];
  if (!resource || name !== undefined) return undefined;
  return isForbidden
    ? `permission to list and watch ${resource} would let this tool ${gain}`
    : `${resource} could not be read: ${message}`;
}

/** The kinds that a diagnosis wanted and may not read, so that one warning can name them all. */
export class UnreadKinds {
  readonly #kinds = new Set<string>();
  #isSaid = false;

  add(kinds: Iterable<string>): void {
    for (const kind of kinds) if (!Object.hasOwn(WOULD_TELL, kind)) this.#kinds.add(kind);
  }

  /** Gives the warning once. */
  takeWarning(): string | undefined {
    if (this.#isSaid || this.#kinds.size === 0) return undefined;
    this.#isSaid = true;
    return `the diagnosis is thinner without permission to read ${[...this.#kinds].sort().map(pluralOf).join(', ')}`;
  }
}
