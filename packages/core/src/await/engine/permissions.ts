import { pluralOf } from '../../model/text.js';
import type { Need } from '../snapshot/need.js';

/** Why a read failed for good. */
export interface FailedRead {
  readonly message: string;
  readonly isForbidden: boolean;
}

/** The kinds that get a warning of their own if they cannot be read, with what the permission would make possible. */
const PERMISSION_BENEFITS: Readonly<Record<string, readonly [resource: string, gain: string]>> = {
  Pod: ['pods', 'name causes, and notice a crash just after start'],
  ReplicaSet: ['replicasets.apps', "find a Deployment's pods and name causes"],
  Event: ['events', 'name probe, volume and admission failures'],
  ControllerRevision: ['controllerrevisions.apps', 'tell revisions apart'],
};

export const NO_LOG_PERMISSION = 'permission to get pods/log would show what a failing container last wrote';

/** The warning for a refused list of one of those kinds. A read by name is for a target, and is an error instead. */
export function missingPermission({ kind, name }: Need, { message, isForbidden }: FailedRead): string | undefined {
  const [resource, benefit] = PERMISSION_BENEFITS[kind] ?? [];
  if (!resource || name !== undefined) return undefined;
  return isForbidden
    ? `permission to list and watch ${resource} would let this tool ${benefit}`
    : `${resource} could not be read: ${message}`;
}

/** Collects the other kinds that the diagnosis was forbidden to read, so that one warning can name them all. */
export class ForbiddenKinds {
  readonly #kinds = new Set<string>();
  #hasWarned = false;

  add(kinds: Iterable<string>): void {
    for (const kind of kinds) if (!Object.hasOwn(PERMISSION_BENEFITS, kind)) this.#kinds.add(kind);
  }

  /** Returns the warning the first time that there is one, and `undefined` after that. */
  takeWarning(): string | undefined {
    if (this.#hasWarned || this.#kinds.size === 0) return undefined;
    this.#hasWarned = true;
    return `the diagnosis may be incomplete without permission to read ${[...this.#kinds].sort().map(pluralOf).join(', ')}`;
  }
}
