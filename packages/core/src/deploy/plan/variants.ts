// A run can write one name several times with different content, as when a hook has the name of an ordinary object.
// Each content is a variant of the object.

import { keysOf } from '../../model/configuration.js';
import { type HookEvent, weightOf, withoutHookAnnotations } from '../../model/hooks.js';
import { type Json, type JsonMap, valueAt } from '../../model/json.js';
import { isConfigMapOrSecret, runsToCompletion } from '../../model/kinds.js';
import { duplicateManifestError } from '../../model/manifest.js';
import { type Membership, withMembership } from '../../model/membership.js';
import { groupBy } from '../../model/multimap.js';
import { type KubeObject, keyOf, keyOfObject, labelOf, refOf } from '../../model/object.js';
import { referencesOf } from '../../model/references.js';
import { withoutEmptyMetadata } from '../ownership/desired.js';
import { mergeManifest } from '../ownership/merge.js';
import type { CheckedObject } from '../survey/check.js';
import type { SetObject } from '../survey/set.js';

/** An event of our own, at which a ConfigMap or Secret gets the new keys that a hook reads before the main write. */
export const NEW_KEYS_EVENT: HookEvent = { name: 'new-keys', timing: 'pre', occasions: [] };

/** The variant that is written at this event. */
export function variantAt(object: CheckedObject, event: string | undefined): CheckedObject {
  return object.variants?.find(({ events }) => events.some(({ name }) => name === event)) ?? object;
}

/**
 * Merges objects of the same name into one object with variants. Helm lets hooks share a name with each other and with
 * an ordinary object.
 */
export function withOneObjectPerName(
  objects: readonly SetObject[],
  membership: Membership | undefined,
  warn: (message: string) => void,
): readonly SetObject[] {
  return Array.from(groupBy(objects, ({ key }) => key).values(), (sameName) => {
    if (sameName.length === 1) return sameName[0];
    refuseDuplicates(sameName);
    const member = sameName.find(({ hook }) => !hook);
    if (!member) {
      const events = sameName.flatMap((each) => each.events);
      return { ...sameName[0], events, variants: sameName.slice(1) };
    }
    if (sameName.some(({ events }) => events.some(({ timing }) => timing !== 'pre')))
      warn(
        `${labelOf(refOf(member.desired))} is both an ordinary object and a hook that runs after the rollout, so the hook is not written. Rename the hook if it is needed`,
      );
    return { ...member, variants: sameName.flatMap((hook) => earlyVariantOf(hook, membership)) };
  });
}

/** Throws if two objects of one name would be written at the same point of the run. */
function refuseDuplicates(sameName: readonly SetObject[]): void {
  const timingsOf = ({ hook, events }: SetObject): readonly string[] =>
    hook ? events.map(({ timing }) => timing) : ['main'];
  for (const [index, later] of sameName.entries())
    for (const earlier of sameName.slice(0, index)) {
      // A Job's spec is immutable, so an ordinary Job cannot first be written as a hook.
      const isJobAndHook = runsToCompletion(later.desired) && !(earlier.hook && later.hook);
      if (isJobAndHook || timingsOf(earlier).some((timing) => timingsOf(later).includes(timing)))
        throw duplicateManifestError(earlier.manifest, later.manifest);
    }
}

/**
 * Turns a pre hook that has a member's name into an early write of that member. The member is then updated in place,
 * and is never deleted while pods use it.
 */
function earlyVariantOf(hook: SetObject, membership: Membership | undefined): SetObject | [] {
  const events = hook.events.filter(({ timing }) => timing === 'pre');
  if (events.length === 0) return [];
  const plain = withoutEmptyMetadata(withoutHookAnnotations(hook.desired));
  return { ...hook, hook: undefined, events, desired: membership ? withMembership(plain, membership, false) : plain };
}

/** Whether the reader's pods use a key that this write adds to an existing ConfigMap or Secret. */
export function readsNewKey(reader: KubeObject, { live, after }: { live?: KubeObject; after: KubeObject }): boolean {
  if (!live || !isConfigMapOrSecret(live)) return false;
  const present = new Set(keysOf(live));
  const added = keysOf(after).filter((key) => !present.has(key));
  return (
    added.length > 0 &&
    referencesOf(reader).some(
      ({ ref, items }) => keyOf(ref) === keyOfObject(live) && (items?.some(({ key }) => added.includes(key)) ?? true),
    )
  );
}

/**
 * If a hook reads new keys of a ConfigMap or Secret that is written after it, this adds an early variant with only
 * those keys. The other values change with the rest of the set, so running pods do not see them if the hook fails.
 */
export function withNewKeysFirst(objects: readonly CheckedObject[]): readonly CheckedObject[] {
  const hooks = objects.flatMap((object) => (object.hook ? [object, ...(object.variants ?? [])] : []));
  return objects.map((object) => {
    const { hook, variants, desired, check } = object;
    if (hook || check.recreates || !isConfigMapOrSecret(desired)) return object;
    const withNewKeys = (): KubeObject => (check.live ? withLiveValues(desired, check.live, check.after) : desired);
    if (variants?.length) return { ...object, variants: variants.map((variant) => withKeysOf(withNewKeys(), variant)) };
    const isEarlier = (each: CheckedObject): boolean =>
      each.events.some(
        ({ timing }) => timing === 'pre' || (timing === 'main' && weightOf(each.desired) < weightOf(desired)),
      );
    if (!hooks.some((each) => isEarlier(each) && readsNewKey(each.desired, check))) return object;
    const variant = { ...object, events: [NEW_KEYS_EVENT], desired: withNewKeys() };
    return { ...object, variants: [variant] };
  });
}

/** Adds the member's keys to a hook of the same name. The hook must not remove a key that running pods may need. */
function withKeysOf(member: KubeObject, variant: CheckedObject): CheckedObject {
  const withKeys = (object: KubeObject): KubeObject => {
    const own = new Set(keysOf(object));
    const added = valuesWhere(member, (key) => !own.has(key));
    return mergeManifest(object as Json, added, undefined) as KubeObject;
  };
  const { desired, check } = variant;
  return { ...variant, desired: withKeys(desired), check: { ...check, after: withKeys(check.after) } };
}

/** The manifest with its new keys, and with the live values in every key that exists already. */
function withLiveValues(desired: KubeObject, live: KubeObject, after: KubeObject): KubeObject {
  const present = new Set(keysOf(live));
  const written = new Set(keysOf(desired));
  const staying = new Set(keysOf(after));
  const { data, binaryData, immutable, ...rest } = desired;
  const added = valuesWhere(desired, (key) => !present.has(key));
  // A key that survives the apply without being in the manifest belongs to another manager, so it is left out.
  const kept = valuesWhere(live, (key) => written.has(key) || !staying.has(key));
  return mergeManifest({ ...rest, ...added } as Json, kept, undefined) as KubeObject;
}

/** The `data` and `binaryData` of a ConfigMap or Secret, with only the wanted keys. */
function valuesWhere(settings: KubeObject, isWanted: (key: string) => boolean): JsonMap {
  const fields = ['data', 'binaryData'].flatMap((field) => {
    const entries = Object.entries(valueAt(settings, field) ?? {}).filter(([key]) => isWanted(key));
    return entries.length > 0 ? [[field, Object.fromEntries(entries)]] : [];
  });
  return Object.fromEntries(fields);
}
