import { keyOf, refOf } from '../../model/object.js';
import type { Checked } from '../survey/check-set.js';
import { heedOf } from './order.js';
import type { Plan } from './plan.js';
import { isDisposableHook, recreationOf } from './recreation.js';
import { clearancesOf } from './removal-order.js';
import { type Clearance, type Outline, phasesOf, type Wave } from './steps.js';
import { type Grouping, type Showing, wavesOf } from './waves.js';

/**
 * Gives a checked plan its order: the waves, each event's hooks followed by their clean-up, and the removals.
 * Those come last or, where nothing replaces them, between the hooks.
 */
export function withPhases(plan: Plan, removesBetweenHooks = false): Plan {
  const { objects, scheme } = plan;
  const groupings = wavesOf(
    Array.from(objects.values(), ({ item, check }) => ({ ...item, exists: check.live !== undefined })),
  );
  const removals = clearancesOf(Array.from(plan.removals.values(), ({ live }) => live));
  const parts: (Wave | Clearance)[] = [];
  const pending = [...removals];
  for (const [index, grouping] of groupings.entries()) {
    if (removesBetweenHooks && grouping.timing === 'post') parts.push(...pending.splice(0));
    const next = groupings[index + 1];
    const ofEvent = groupings.filter(({ timing }) => timing === grouping.timing);
    const cleanUp = next?.timing === grouping.timing ? [] : cleanUpAfter(ofEvent, plan);
    const hasHook = grouping.showings.some(({ event }) => event);
    // As in Helm, a release's hooks are waited for even where its other objects are not.
    const isAwaited =
      scheme.awaitsAll || (scheme.membership !== undefined && (hasHook || next?.timing === grouping.timing));
    const isFollowed = next !== undefined || cleanUp.length + pending.length > 0;
    const outlines = grouping.showings.map((showing) => outlineOf(showing, plan));
    parts.push({ outlines, isAwaited, holdsBack: isAwaited && isFollowed }, ...cleanUp);
  }
  return { ...plan, phases: phasesOf([...parts, ...pending]) };
}

/** Whether the release deletes this hook once it has ended so. */
export function goesAfterRunning({ item, check }: Checked, ending: 'ifSucceeded' | 'ifFailed'): boolean {
  return item.membership !== undefined && item.hook?.deletes[ending] === true && isDisposableHook(item, check.live);
}

function cleanUpAfter(groupings: readonly Grouping[], { objects }: Plan): readonly Clearance[] {
  const hooks = groupings.flatMap(({ showings }) => showings.flatMap(({ key }) => objects.get(key) ?? []));
  return clearancesOf(hooks.filter((each) => goesAfterRunning(each, 'ifSucceeded')).map(({ item }) => item.desired));
}

function outlineOf({ key, event }: Showing, { objects, blockingPods }: Plan): Outline {
  const { item, check, unchecked } = objects.get(key) as Checked;
  const isUnchecked = unchecked !== undefined;
  // Whether a hook or an unchecked object must be created again shows only when its turn comes.
  const mayRecreate =
    item.hook !== undefined || (isUnchecked && check.live && recreationOf(item, check.live) !== 'never');
  return {
    ref: refOf(item.desired),
    stage: item.stage,
    prerequisites: item.prerequisites.map(({ object }) => keyOf(refOf(object))),
    gates: item.gates,
    heeds: heedOf(item.desired),
    exists: check.live !== undefined,
    isUnchecked,
    recreates: check.recreates === true || mayRecreate === true,
    unblocks: blockingPods.has(key),
    event: event?.name,
  };
}
