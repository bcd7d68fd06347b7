import { HOOK_TIMINGS, type HookEvent, type HookTiming, hookOf, weightOf } from '../../model/hooks.js';
import { valueAt } from '../../model/json.js';
import { isConfigMapOrSecret, templateOf } from '../../model/kinds.js';
import { addTo } from '../../model/multimap.js';
import { groupKindOf, isBuiltIn, type KubeObject, keyOf, refOf } from '../../model/object.js';
import { referencedKeysOf } from '../../model/references.js';
import { compareText } from '../../model/text.js';
import { isTestEvent } from './hooks.js';
import { stageOf, type WriteOrder } from './order.js';
import { CRD } from './prerequisites.js';
import { changedKeys } from './startup-reads.js';
import { readsNewKey } from './variants.js';

/** What must be known about an object of the set in order to choose its wave. */
interface WaveInput extends Pick<WriteOrder, 'prerequisites' | 'gates'> {
  readonly key: string;
  readonly desired: KubeObject;
  readonly live?: KubeObject | undefined;
  readonly isUnowned?: boolean | undefined;
  /** The object is deleted and created again, so it cannot get its new keys ahead of its other changes. */
  readonly recreates?: boolean | undefined;
  readonly variants?: readonly Pick<WaveInput, 'desired' | 'events'>[] | undefined;
  readonly restartsFor?: readonly string[] | undefined;
  /** The hook events at which the object is written. Empty for an ordinary object. */
  readonly events: readonly HookEvent[];
}

/** One write of an object. Only a hook, or an object with variants, is written in more than one wave. */
export interface WaveEntry {
  readonly key: string;
  readonly event?: HookEvent | undefined;
}

export interface Wave {
  readonly timing: HookTiming;
  readonly entries: readonly WaveEntry[];
}

interface Slot extends WaveEntry {
  readonly timing: HookTiming;
  readonly weight: number;
  /**
   * Orders Helm's hooks, which run one at a time, by name and then by kind. Empty for objects that are written
   * together.
   */
  readonly serial: string;
  wave: number;
}

/** Lower than any weight that an annotation can give. */
const FIRST = Number.MIN_SAFE_INTEGER;

function bySlot(a: Slot, b: Slot): number {
  return (
    HOOK_TIMINGS.indexOf(a.timing) - HOOK_TIMINGS.indexOf(b.timing) ||
    a.weight - b.weight ||
    compareText(a.serial, b.serial)
  );
}

/** Divides a set into the waves that its hooks, weights and sync waves ask for, in order. */
export function wavesOf(objects: readonly WaveInput[]): readonly Wave[] {
  const byKey = new Map(objects.map((object) => [object.key, object]));
  const slots = objects.flatMap(slotsOf).sort(bySlot);
  const timings: HookTiming[] = [];
  for (const [index, slot] of slots.entries()) {
    const before = slots[index - 1];
    // Consecutive Helm hooks that start no pods can share a wave, since none of them has to be waited for.
    const startsNoPods = ({ key, serial }: Slot): boolean => serial !== '' && startsNothing(byKey.get(key)?.desired);
    const sharesWave =
      before?.timing === slot.timing && (bySlot(before, slot) === 0 || [before, slot].every(startsNoPods));
    slot.wave = sharesWave ? before.wave : timings.push(slot.timing) - 1;
  }
  const firstSlots = new Map(slots.toReversed().map((slot) => [slot.key, slot]));
  if (timings.length > 1) {
    moveDependenciesEarlier(byKey, firstSlots);
    moveAfterGates(byKey, firstSlots);
  }
  const waves = timings.map((timing) => ({ timing, entries: new Map<string, WaveEntry>() }));
  for (const { key, event, wave } of slots)
    waves[Math.max(wave, firstSlots.get(key)?.wave ?? 0)]?.entries.set(key, { key, event });
  return waves.flatMap(({ timing, entries }) => (entries.size > 0 ? { timing, entries: [...entries.values()] } : []));
}

function slotsOf({ key, desired, events, isUnowned, variants = [] }: WaveInput): Slot[] {
  const common = { key, wave: 0, serial: '' };
  if (isUnowned) return [{ ...common, timing: 'pre', weight: FIRST }];
  if (events.length === 0) {
    const early = variants.flatMap((variant) => variant.events);
    return [
      ...early.map((event): Slot => ({ ...common, event, timing: 'pre', weight: FIRST })),
      { ...common, timing: 'main', weight: weightOf(desired) },
    ];
  }
  return events.map((event) => {
    const variant = variants.find((each) => each.events.includes(event))?.desired ?? desired;
    const serial = hookOf(variant)?.tool === 'Helm' ? `${variant.metadata.name} ${stageOf(variant)} ${key}` : '';
    return { ...common, event, timing: event.timing, weight: weightOf(variant), serial };
  });
}

function startsNothing(object: KubeObject | undefined): boolean {
  return object !== undefined && isBuiltIn(object) && !templateOf(object);
}

/**
 * Moves objects to an earlier wave if something in that wave needs them:
 * - any object needs its Namespace and its CRD;
 * - a hook needs what its pod uses;
 * - a workload needs a later Helm hook that its pods use;
 * - a workload that is restarted needs the changed ConfigMap or Secret first, or the restart is wasted.
 */
function moveDependenciesEarlier(byKey: ReadonlyMap<string, WaveInput>, firstSlots: ReadonlyMap<string, Slot>): void {
  const bindings = bindingsByAccount([...byKey.values()]);
  const isHelmsDeployHook = (key: string): boolean => {
    const needed = byKey.get(key);
    return needed !== undefined && hookOf(needed.desired)?.tool === 'Helm' && !needed.events.every(isTestEvent);
  };
  function needsOf({
    desired,
    events,
    variants = [],
    prerequisites,
    restartsFor = [],
  }: WaveInput): readonly WaveInput[] {
    const readers = [desired, ...variants.map((variant) => variant.desired)];
    const keys = [
      ...prerequisites.flatMap(({ object }) => (isLimit(object) ? [] : keyOf(refOf(object)))),
      ...readers
        .flatMap((each) => [...referencedKeysOf(each)])
        .filter((key) => events.length > 0 || isHelmsDeployHook(key)),
      ...restartsFor,
    ];
    const lacksKey = ({ live, desired: after, events, recreates }: WaveInput): boolean =>
      (events.length > 0 || recreates === true) && readers.some((each) => readsNewKey(each, { live, after }));
    const isStale = ({ live, desired: after, events: own }: WaveInput): boolean =>
      events.length === 0 && own.length > 0 && isConfigMapOrSecret(after) && changedKeys(live, after).length > 0;
    return keys
      .flatMap((each) => [each, ...(bindings.get(each) ?? [])])
      .flatMap((each) => byKey.get(each) ?? [])
      .filter(
        (needed) =>
          !needed.live ||
          groupKindOf(needed.desired) === CRD ||
          restartsFor.includes(needed.key) ||
          lacksKey(needed) ||
          isStale(needed),
      );
  }
  function moveEarlier(object: WaveInput, wave: number): void {
    for (const needed of needsOf(object)) {
      const slot = firstSlots.get(needed.key);
      if (!slot || slot.wave <= wave) continue;
      slot.wave = wave;
      moveEarlier(needed, wave);
    }
  }
  for (const object of byKey.values()) moveEarlier(object, firstSlots.get(object.key)?.wave ?? 0);
}

/** Quotas and LimitRanges are not moved earlier, since they could refuse the very hook that they were moved for. */
function isLimit({ kind }: KubeObject): boolean {
  return kind === 'ResourceQuota' || kind === 'LimitRange';
}

function bindingsByAccount(objects: readonly WaveInput[]): ReadonlyMap<string, ReadonlySet<string>> {
  const bindings = new Map<string, Set<string>>();
  for (const { key, desired } of objects) {
    if (!desired.kind.endsWith('RoleBinding') || !Array.isArray(desired.subjects)) continue;
    for (const subject of desired.subjects) {
      const kind = String(valueAt(subject, 'kind'));
      const name = String(valueAt(subject, 'name'));
      const namespace = String(valueAt(subject, 'namespace') ?? desired.metadata.namespace);
      addTo(bindings, keyOf({ apiVersion: 'v1', kind, namespace, name }), key);
    }
  }
  return bindings;
}

/**
 * Delays each object until the wave of its latest gate, since in an earlier wave it would wait for ever. `writeOrderOf`
 * has already refused cycles.
 */
function moveAfterGates(byKey: ReadonlyMap<string, WaveInput>, firstSlots: ReadonlyMap<string, Slot>): void {
  const placed = new Set<string>();
  function place(key: string): number {
    const slot = firstSlots.get(key);
    if (!slot || placed.has(key)) return slot?.wave ?? 0;
    placed.add(key);
    for (const gate of byKey.get(key)?.gates ?? []) slot.wave = Math.max(slot.wave, place(keyOf(gate)));
    return slot.wave;
  }
  for (const key of byKey.keys()) place(key);
}
