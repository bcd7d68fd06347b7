// Puts a plan's steps in order: its waves, what each wave waits for, and where the deletions go.
import type { PostHook } from '../../await/engine/post-hooks.js';
import { weightOf } from '../../model/hooks.js';
import { templateOf } from '../../model/kinds.js';
import { groupBy } from '../../model/multimap.js';
import { isBuiltIn, type KubeObject, keyOf, keyOfObject, type ObjectRef, refOf } from '../../model/object.js';
import type { CheckedObject } from '../survey/check.js';
import { isAwaitedWithMembers, isDeletedAfterRunning, mayRunCode, RESTORE_EVENT } from './hooks.js';
import { dependenciesOf, inNamespaceOf, stageOf, writeOrderScopeOf } from './order.js';
import type { Plan } from './plan.js';
import { whenToRecreate } from './recreation.js';
import { type DeletionGroup, type Phase, phasesOf, type StepSource, type WaveSteps } from './steps.js';
import { variantAt } from './variants.js';
import { type Wave, type WaveEntry, wavesOf } from './waves.js';

/**
 * The plan's phases: each wave, the deletion of its finished hooks, and the removals. The removals come last, except
 * that an uninstall or clean-up makes them before its post hooks.
 *
 * `skippedHooks` are hooks that this run does not write, and that are judged together with the ordinary objects.
 */
export function phasesFor(plan: Plan, skippedHooks: readonly ObjectRef[]): readonly Phase[] {
  const { objects, desired } = plan;
  const waves = wavesOf(
    Array.from(objects.values(), (object) => {
      const { manifest, check } = object;
      return { ...object, live: check.live, recreates: check.recreates, isUnowned: manifest.isUnowned };
    }),
  );
  const removalGroups = [
    ...deletionGroupsOf([
      ...Array.from(plan.removals.values(), ({ live }) => live),
      ...(desired.finishedHooks?.map(({ live }) => live) ?? []),
    ]),
  ];
  const { deletedAfter, deletedAtEnd, judgedAfter } = hookEndingsIn(waves, plan);
  const postHook = postHookIn(waves, plan);
  const lastMain = waves.findLastIndex(({ timing }) => timing === 'main');
  const removesBetweenHooks = desired.action === 'uninstall' || desired.action === 'cleanUp';
  const parts: (WaveSteps | DeletionGroup)[] = [];
  for (const [index, { timing, entries }] of waves.entries()) {
    if (removesBetweenHooks && timing === 'post') parts.push(...removalGroups.splice(0));
    const next = waves[index + 1];
    const cleanUp = deletionGroupsOf(deletedAfter[index] ?? []);
    const hasHook = entries.some(({ event }) => event && event !== RESTORE_EVENT);
    // As in Helm, a release's hooks are waited for even where its other objects are not.
    const isAwaited = desired.waitsForAll || (desired.membership !== undefined && (hasHook || next?.timing === timing));
    const hasLaterSteps = next !== undefined || cleanUp.length + removalGroups.length + deletedAtEnd.length > 0;
    const sources = entries.map((entry) => stepSourceOf(entry, plan));
    const { ref } = sources[0] as StepSource;
    const judged = [...(judgedAfter[index] ?? []), ...(index === lastMain ? skippedHooks : [])];
    const alsoAwaited = desired.waitsForAll ? judged : [];
    if (postHook && timing === 'post' && next?.timing !== 'post') {
      // The post hooks may have started before the members were ready, so everything is judged once more after them.
      parts.push({ sources, isAwaited, checkpoint: { ref } }, ...cleanUp);
      parts.push({ sources: [], isAwaited, alsoAwaited, checkpoint: { ref, resumes: true } });
    } else {
      const checkpoint = { ref, ...(postHook && index === lastMain && { postHook }) };
      parts.push({ sources, isAwaited, alsoAwaited, checkpoint: isAwaited && hasLaterSteps ? checkpoint : undefined });
      parts.push(...cleanUp);
    }
  }
  const last = deletionGroupsOf(deletedAtEnd);
  return phasesOf(removesBetweenHooks ? [...parts, ...removalGroups, ...last] : [...parts, ...last, ...removalGroups]);
}

interface HookEndings {
  /** For each wave, the hooks that are deleted once that wave has passed. */
  readonly deletedAfter: readonly (readonly KubeObject[] | undefined)[];
  /** The hooks that are deleted after the last wave. */
  readonly deletedAtEnd: readonly KubeObject[];
  /** For each wave, the hooks that nothing has waited for so far, and that are judged together with that wave. */
  readonly judgedAfter: readonly (readonly ObjectRef[] | undefined)[];
}

function hookEndingsIn(waves: readonly Wave[], { objects, desired }: Plan): HookEndings {
  const deletedAfter: KubeObject[][] = waves.map(() => []);
  const judgedAfter: ObjectRef[][] = waves.map(() => []);
  const deletedAtEnd: KubeObject[] = [];
  const lastOf = (timing: string): number => waves.findLastIndex((wave) => wave.timing === timing);
  for (const [index, wave] of waves.entries())
    for (const { key, event } of wave.entries) {
      if (!event) continue;
      const hook = variantAt(objects.get(key) as CheckedObject, event.name);
      const isLastRun = !waves.slice(index + 1).some(({ entries }) => entries.some((each) => each.key === key));
      // A hook that was moved to an earlier wave because a pod needs it is not deleted until its own event is over.
      const end = Math.max(lastOf(wave.timing), isLastRun ? lastOf(event.timing) : 0);
      if (!isDeletedAfterRunning(hook, desired, 'ifSucceeded')) {
        if (isLastRun && isAwaitedWithMembers(hook))
          judgedAfter[wave.timing === 'pre' ? lastOf('main') : end]?.push(refOf(hook.desired));
      } else if (isLastRun && hook.hook?.isDeletedAtEnd) deletedAtEnd.push(hook.desired);
      else deletedAfter[end]?.push(hook.desired);
    }
  return { deletedAfter, deletedAtEnd, judgedAfter };
}

/**
 * The first Helm post hook, and when it may start. The pods may be waiting for it, since a plain `helm install` runs
 * post hooks without waiting for the pods.
 */
function postHookIn(waves: readonly Wave[], { objects, desired }: Plan): PostHook | undefined {
  if (!desired.waitsForAll || !waves.some(({ timing }) => timing === 'main')) return undefined;
  const later = waves
    .flatMap(({ timing, entries }) => (timing === 'post' ? entries : []))
    .flatMap(({ key, event }) =>
      event ? { event: event.name, ...variantAt(objects.get(key) as CheckedObject, event.name) } : [],
    );
  const ofHelm = later.filter(({ hook }) => hook?.tool === 'Helm');
  const first = ofHelm.find((each) => mayRunCode(each.desired)) ?? ofHelm[0];
  if (!first) return undefined;
  // A post Job may remove what the old version needs, so it starts early by default only if there is no old version.
  const isHarmless =
    desired.action === 'install' ||
    !mayRunCode(first.desired) ||
    [...objects.values()].every(({ hook, desired, check }) => hook || !templateOf(desired) || !check.live);
  const mayStartEarly = isHarmless && ofHelm.length === later.length;
  return {
    ref: refOf(first.desired),
    event: first.event,
    starts: desired.earlyPostHooks ? 'atOnce' : mayStartEarly ? 'whenPodsWait' : 'whenReady',
  };
}

function stepSourceOf({ key, event }: WaveEntry, { objects, blockingPods, desired }: Plan): StepSource {
  const whole = objects.get(key) as CheckedObject;
  const object = variantAt(whole, event?.name);
  const { live, recreates } = object.check;
  const isUnchecked = whole.unchecked !== undefined;
  // Whether a hook or an unchecked object must be created again is known only when it is checked before its write.
  const mayRecreate =
    object.hook || (isUnchecked && live && whenToRecreate(object, live, desired.membership !== undefined) !== 'never');
  return {
    ref: refOf(object.desired),
    stage: whole.stage,
    prerequisites: whole.prerequisites.map((each) => keyOfObject(each.object)),
    gates: whole.gates,
    noOvertaking: writeOrderScopeOf(object.desired),
    exists: live !== undefined,
    isUnchecked,
    recreates: Boolean(recreates || mayRecreate),
    unblocks: blockingPods.has(key),
    skipsVerdict: object.hook ? isAwaitedWithMembers(object) : event !== undefined,
    event: event?.name,
  };
}

/** Ranks are compared from the left. An object that is written later has a higher rank, and is deleted earlier. */
type Rank = readonly [tier: number, wave: number, stage: number, depth: number];

function byRank(a: Rank, b: Rank): number {
  return a[0] - b[0] || a[1] - b[1] || a[2] - b[2] || a[3] - b[3];
}

function ownRank(object: KubeObject): Rank {
  const stage = stageOf(object);
  // Deleting a Namespace or CRD deletes its contents, so it is deleted last whatever its wave. A custom resource is
  // deleted before the workloads, since one of them may be the operator that must finalize it.
  return [Math.min(stage, 1), weightOf(object), isBuiltIn(object) ? stage : 2.5, 0];
}

function liveDependenciesOf(object: KubeObject): readonly ObjectRef[] {
  try {
    return dependenciesOf({ object });
  } catch {
    // The live depends-on annotation is malformed. That must not stop the object from ever being deleted.
    return [];
  }
}

/** Groups objects for deletion, in the reverse of the order of writing. A group waits until the one before is gone. */
export function deletionGroupsOf(objects: readonly KubeObject[]): readonly DeletionGroup[] {
  const byKey = new Map(objects.map((object) => [keyOf(refOf(object)), object]));
  const ranks = new Map<KubeObject, Rank>();
  function rankOf(object: KubeObject): Rank {
    const known = ranks.get(object);
    if (known) return known;
    let rank = ownRank(object);
    // The rank is stored before the dependencies are visited, since annotations of different revisions may form a
    // cycle.
    ranks.set(object, rank);
    for (const ref of liveDependenciesOf(object)) {
      const needed =
        byKey.get(keyOf(ref)) ?? (ref.namespace ? undefined : byKey.get(keyOf(inNamespaceOf(object, ref))));
      const below = needed && rankOf(needed);
      if (below && byRank(rank, below) <= 0) rank = [below[0], below[1], below[2], below[3] + 1];
    }
    ranks.set(object, rank);
    return rank;
  }
  const sorted = objects.toSorted((a, b) => byRank(rankOf(b), rankOf(a)));
  return Array.from(groupBy(sorted, (object) => rankOf(object).join()).values(), (group) => ({
    removes: group.map(refOf),
  }));
}
