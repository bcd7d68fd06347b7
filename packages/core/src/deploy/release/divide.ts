import { hookOf, type Occasion, withoutIdleHooks } from '../../model/hooks.js';
import type { Manifest } from '../../model/manifest.js';
import { type KubeObject, keyOf, refOf } from '../../model/object.js';

/** Its key, in a namespace and in none: the type of a hook that does not run is never looked up. */
export function possibleKeysOf(object: KubeObject, namespace: string): readonly string[] {
  const ref = refOf(object);
  return [keyOf({ namespace, ...ref }), keyOf({ ...ref, namespace: undefined })];
}

export interface Division {
  /** The members, and the hooks that run now. */
  readonly due: readonly Manifest[];
  readonly hooks: readonly KubeObject[];
  readonly hookKeys: ReadonlySet<string>;
  /** The keys of the hooks that do not run now. */
  readonly idleKeys: ReadonlySet<string>;
}

/** A hook of another occasion is nothing unusual in a release. Only one that will never run gets a notice. */
export function divide(
  manifests: readonly Manifest[],
  occasions: readonly Occasion[],
  namespace: string,
  warn?: (message: string) => void,
): Division {
  const hooks = manifests.flatMap(({ object }) => (hookOf(object) ? object : []));
  const keysOf = (objects: readonly KubeObject[]): Set<string> =>
    new Set(objects.flatMap((object) => possibleKeysOf(object, namespace)));
  const due = withoutIdleHooks(manifests, undefined, occasions);
  withoutIdleHooks(
    manifests.filter(({ object }) => hookOf(object)?.events.length === 0),
    warn,
    occasions,
  );
  const running = new Set(due.map(({ object }) => object));
  return { due, hooks, hookKeys: keysOf(hooks), idleKeys: keysOf(hooks.filter((object) => !running.has(object))) };
}
