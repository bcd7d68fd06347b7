import type { KubeObject } from './object.js';
import { kubectl } from './text.js';

/** A kubectl command that is the next step. */
export interface Hint {
  /** Such as `describe` or `rollout undo`. */
  readonly verb: string;
  /** `type` is as kubectl takes it. Without a name, the command is about all objects of the type that the flags pick. */
  readonly object: { readonly type: string; readonly name?: string };
  /** The rest of the command, a word each and unquoted, such as `['-n', 'shop']`. */
  readonly flags: readonly string[];
}

interface NameAndNamespace {
  readonly name?: string | undefined;
  readonly namespace?: string | undefined;
}

/** `type` may be a kind. */
export function hintFor(
  verb: string,
  type: string,
  { name, namespace }: NameAndNamespace,
  ...flags: readonly string[]
): Hint {
  return {
    verb,
    object: { type: type.toLowerCase(), ...(name && { name }) },
    flags: namespace ? [...flags, '-n', namespace] : flags,
  };
}

export function describeHint({ kind, metadata }: KubeObject): Hint {
  return hintFor('describe', kind, metadata);
}

export function rollbackHint(release: NameAndNamespace, ...flags: readonly string[]): Hint {
  return hintFor('rollout-await rollback', 'release', release, ...flags);
}

export function withFlags(hint: Hint, flags: readonly string[]): Hint {
  return { ...hint, flags: [...hint.flags, ...flags] };
}

/** The command, safe to paste into a shell. */
export function hintText(hint: Hint): string {
  return kubectl(undefined, ...hint.verb.split(' '), ...objectWords(hint), ...hint.flags);
}

/** Names the object as people usually do for this verb. */
function objectWords({ verb, object: { type, name } }: Hint): readonly string[] {
  if (!name) return [type];
  if ((verb === 'logs' && type === 'pod') || type === 'release') return [name];
  return verb === 'delete' ? [type, name] : [`${type}/${name}`];
}
