import { InputError } from '../model/errors.js';
import { DEFAULT_MANAGER } from './ownership/managers.js';
import type { Adoption } from './ownership/to-server.js';

export interface OwnershipOptions {
  /** Default: `rollout-await`. */
  readonly fieldManager?: string;
  /** Other field managers whose fields to adopt, such as `helm`. */
  readonly from?: readonly string[];
  /** How many objects to work on at once. Default: 32. */
  readonly concurrency?: number;
  readonly signal?: AbortSignal;
}

export interface PreviewOptions extends OwnershipOptions {
  /** A label selector: only the manifests that it matches. */
  readonly selector?: string;
  /** Take the fields that other managers own. */
  readonly forceConflicts?: boolean;
  readonly showSecrets?: boolean;
  /** What to do with the causes that can be foreseen: report them (the default), refuse the set, or not look. */
  readonly preflight?: 'warn' | 'strict' | 'off';
  /** Let preflight ask each image's registry, with the user's Docker credentials. */
  readonly checkImages?: boolean;
  /** Added to every command that is advised, such as `['--context', 'prod']`. */
  readonly hintFlags?: readonly string[];
}

export function adoptionFrom({ fieldManager = DEFAULT_MANAGER, from = [] }: OwnershipOptions): Adoption {
  if (!/^\P{C}{1,128}$/u.test(fieldManager))
    throw new InputError('the field manager must be 1 to 128 printable characters');
  return { manager: fieldManager, from };
}
