// One name can be written several times in a run, with other content each time. Each content is a form of the object.

import { keysOf } from '../../model/configuration.js';
import { type HookEvent, weightOf, withoutHookAnnotations } from '../../model/hooks.js';
import { type Json, type JsonMap, valueAt } from '../../model/json.js';
import { isConfigMapOrSecret, runsToAnEnd } from '../../model/kinds.js';
import { givenTwice } from '../../model/manifest.js';
import { type Membership, withMarks } from '../../model/membership.js';
import { groupBy } from '../../model/multimap.js';
import { type KubeObject, keyOf, keyOfObject, labelOf, refOf } from '../../model/object.js';
import { referencesOf } from '../../model/references.js';
import { withoutEmptyMetadata } from '../ownership/desired.js';
import { merge } from '../ownership/merge.js';
import type { CheckedObject } from '../survey/check.js';
import type { SetObject } from '../survey/set.js';

/** The event at which a ConfigMap or Secret gets the new keys that an earlier hook reads. */
export const NEW_KEYS: HookEvent = { name: 'new-keys', timing: 'pre', occasions: [] };

/** The form that is written at this event. */
export function formAt(object: CheckedObject, event: string | undefined): CheckedObject {
  return object.forms?.find(({ events }) => events.some(({ name }) => name === event)) ?? object;
}

/** Helm lets hooks share a name with each other, and with an ordinary object. */
export function withOneObjectPerName(
  objects: readonly SetObject[],
  membership: Membership | undefined,
  warn: (message: string) => void,
): readonly SetObject[] {
  return Array.from(groupBy(objects, ({ key }) => key).values(), (namesakes) => {
    if (namesakes.length === 1) return namesakes[0];
    refuseClash(namesakes);
    const member = namesakes.find(({ hook }) => !hook);
    if (!member) {
      const events = namesakes.flatMap((each) => each.events);
      return { ...namesakes[0], events, forms: namesakes.slice(1) };
    }
    if (namesakes.some(({ events }) => events.some(({ timing }) => timing !== 'pre')))
      warn(`${labelOf(refOf(member.desired))} is an ordinary object too, so a later hook of that name is not written`);
    return { ...member, forms: namesakes.flatMap((hook) => earlyFormOf(hook, membership)) };
  });
}

function refuseClash(namesakes: readonly SetObject[]): void {
  const timingsOf = ({ hook, events }: SetObject): readonly string[] =>
    hook ? events.map(({ timing }) => timing) : ['main'];
  for (const [index, later] of namesakes.entries())
    for (const earlier of namesakes.slice(0, index)) {
      // A Job that stays cannot have been written before.
      const isJobAndHook = runsToAnEnd(later.desired) && !(earlier.hook && later.hook);
      if (isJobAndHook || timingsOf(earlier).some((timing) => timingsOf(later).includes(timing)))
        throw givenTwice(earlier.manifest, later.manifest);
    }
}

/** The member is updated in place, and so is never deleted from under the pods that use it. */
function earlyFormOf(hook: SetObject, membership: Membership | undefined): SetObject | [] {
  const events = hook.events.filter(({ timing }) => timing === 'pre');
  if (events.length === 0) return [];
  const plain = withoutEmptyMetadata(withoutHookAnnotations(hook.desired));
  return { ...hook, hook: undefined, events, desired: membership ? withMarks(plain, membership, false) : plain };
}

/** Whether the template reads a key that this write adds to an existing ConfigMap or Secret. */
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
 * Gives a member whose new keys an earlier hook reads a form that adds only those keys. Its other values change with
 * the rest of the set, so the running pods see none of them if the hook fails.
 */
export function withNewKeysFirst(objects: readonly CheckedObject[]): readonly CheckedObject[] {
  const hooks = objects.flatMap((object) => (object.hook ? [object, ...(object.forms ?? [])] : []));
  return objects.map((object) => {
    const { hook, forms, desired, check } = object;
    if (hook || check.recreates || !isConfigMapOrSecret(desired)) return object;
    const withNewKeys = (): KubeObject => (check.live ? withLiveValues(desired, check.live, check.after) : desired);
    if (forms?.length) return { ...object, forms: forms.map((form) => withKeysOf(withNewKeys(), form)) };
    const isEarlier = (each: CheckedObject): boolean =>
      each.events.some(
        ({ timing }) => timing === 'pre' || (timing === 'main' && weightOf(each.desired) < weightOf(desired)),
      );
    if (!hooks.some((each) => isEarlier(each) && readsNewKey(each.desired, check))) return object;
    const form = { ...object, events: [NEW_KEYS], desired: withNewKeys() };
    return { ...object, forms: [form] };
  });
}

/** A hook of the member's name takes away no key, since the running pods may need it. */
function withKeysOf(member: KubeObject, form: CheckedObject): CheckedObject {
  const withKeys = (object: KubeObject): KubeObject => {
    const own = new Set(keysOf(object));
    const added = valuesWhere(member, (key) => !own.has(key));
    return merge(object as Json, added, undefined) as KubeObject;
  };
  const { desired, check } = form;
  return { ...form, desired: withKeys(desired), check: { ...check, after: withKeys(check.after) } };
}

function withLiveValues(desired: KubeObject, live: KubeObject, after: KubeObject): KubeObject {
  const present = new Set(keysOf(live));
  const written = new Set(keysOf(desired));
  const staying = new Set(keysOf(after));
  const { data, binaryData, immutable, ...rest } = desired;
  const added = valuesWhere(desired, (key) => !present.has(key));
  // A key that stays without being in the manifest is someone else's.
  const kept = valuesWhere(live, (key) => written.has(key) || !staying.has(key));
  return merge({ ...rest, ...added } as Json, kept, undefined) as KubeObject;
}

/** Its `data` and `binaryData`, with only these keys. */
function valuesWhere(settings: KubeObject, isWanted: (key: string) => boolean): JsonMap {
  const fields = ['data', 'binaryData'].flatMap((field) => {
    const entries = Object.entries(valueAt(settings, field) ?? {}).filter(([key]) => isWanted(key));
    return entries.length > 0 ? [[field, Object.fromEntries(entries)]] : [];
  });
  return Object.fromEntries(fields);
}
