// Puts a plan's steps in order: its waves, what each wave waits for, and where the deletions go.
import type { PostHook } from '../../await/engine/post-hooks.js';
import { templateOf } from '../../model/kinds.js';
import { type KubeObject, keyOfObject, type ObjectRef, refOf } from '../../model/object.js';
import type { CheckedObject } from '../survey/check.js';
import { deletionGroupsOf } from './deletion-order.js';
import { formAt } from './forms.js';
import { isDeletedAfterRunning, isJudgedWithTheRest, mayRunSomething, RESTORE } from './hooks.js';
import { dependencyScopeOf } from './order.js';
import type { Plan } from './plan.js';
import { recreationOf } from './recreation.js';
import { type DeletionGroup, type Phase, phasesOf, type StepSource, type WaveSteps } from './steps.js';
import { type Wave, type WaveEntry, wavesOf } from './waves.js';

/**
 * The plan's phases: each wave, the deletion of its finished hooks, and the removals. The removals come last, except
 * that an uninstall or clean-up makes them before its post hooks.
 *
 * `unjudged` are hooks that this run does not write, and that are judged together with the ordinary objects.
 */
export function phasesFor(plan: Plan, unjudged: readonly ObjectRef[]): readonly Phase[] {
  const { objects, desired } = plan;
  const waves = wavesOf(
    Array.from(objects.values(), (object) => {
      const { manifest, check } = object;
      return { ...object, live: check.live, recreates: check.recreates, isUnowned: manifest.isUnowned };
    }),
  );
  const pending = [
    ...deletionGroupsOf([
      ...Array.from(plan.removals.values(), ({ live }) => live),
      ...(desired.spentHooks?.map(({ live }) => live) ?? []),
    ]),
  ];
  const { spentAfter, spentAtEnd, judgedAfter } = hookEndingsIn(waves, plan);
  const postHook = postHookIn(waves, plan);
  const lastMain = waves.findLastIndex(({ timing }) => timing === 'main');
  const removesBetweenHooks = desired.action === 'uninstall' || desired.action === 'cleanUp';
  const parts: (WaveSteps | DeletionGroup)[] = [];
  for (const [index, { timing, entries }] of waves.entries()) {
    if (removesBetweenHooks && timing === 'post') parts.push(...pending.splice(0));
    const next = waves[index + 1];
    const cleanUp = deletionGroupsOf(spentAfter[index] ?? []);
    const hasHook = entries.some(({ event }) => event && event !== RESTORE);
    // As in Helm, a release's hooks are waited for even where its other objects are not.
    const isAwaited = desired.awaitsAll || (desired.membership !== undefined && (hasHook || next?.timing === timing));
    const isFollowed = next !== undefined || cleanUp.length + pending.length + spentAtEnd.length > 0;
    const sources = entries.map((entry) => stepSourceOf(entry, plan));
    const { ref } = sources[0] as StepSource;
    const judged = [...(judgedAfter[index] ?? []), ...(index === lastMain ? unjudged : [])];
    const alsoJudges = desired.awaitsAll ? judged : [];
    if (postHook && timing === 'post' && next?.timing !== 'post') {
      // The post hooks may have started before the members were ready, so everything is judged once more after them.
      parts.push({ sources, isAwaited, checkpoint: { ref } }, ...cleanUp);
      parts.push({ sources: [], isAwaited, alsoJudges, checkpoint: { ref, resumes: true } });
    } else {
      const checkpoint = { ref, ...(postHook && index === lastMain && { postHook }) };
      parts.push({ sources, isAwaited, alsoJudges, checkpoint: isAwaited && isFollowed ? checkpoint : undefined });
      parts.push(...cleanUp);
    }
  }
  const last = deletionGroupsOf(spentAtEnd);
  return phasesOf(removesBetweenHooks ? [...parts, ...pending, ...last] : [...parts, ...last, ...pending]);
}

interface HookEndings {
  /** For each wave, the hooks that are deleted once that wave has passed. */
  readonly spentAfter: readonly (readonly KubeObject[] | undefined)[];
  /** The hooks that are deleted after the last wave. */
  readonly spentAtEnd: readonly KubeObject[];
  /** For each wave, the hooks that nothing has waited for so far, and that are judged together with that wave. */
  readonly judgedAfter: readonly (readonly ObjectRef[] | undefined)[];
}

function hookEndingsIn(waves: readonly Wave[], { objects, desired }: Plan): HookEndings {
  const spentAfter: KubeObject[][] = waves.map(() => []);
  const judgedAfter: ObjectRef[][] = waves.map(() => []);
  const spentAtEnd: KubeObject[] = [];
  const lastOf = (timing: string): number => waves.findLastIndex((wave) => wave.timing === timing);
  for (const [index, wave] of waves.entries())
    for (const { key, event } of wave.entries) {
      if (!event) continue;
      const hook = formAt(objects.get(key) as CheckedObject, event.name);
      const isLastRun = !waves.slice(index + 1).some(({ entries }) => entries.some((each) => each.key === key));
      // A hook that was moved to an earlier wave because a pod needs it is not deleted until its own event is over.
      const end = Math.max(lastOf(wave.timing), isLastRun ? lastOf(event.timing) : 0);
      if (!isDeletedAfterRunning(hook, desired, 'ifSucceeded')) {
        if (isLastRun && isJudgedWithTheRest(hook))
          judgedAfter[wave.timing === 'pre' ? lastOf('main') : end]?.push(refOf(hook.desired));
      } else if (isLastRun && hook.hook?.isDeletedAtEnd) spentAtEnd.push(hook.desired);
      else spentAfter[end]?.push(hook.desired);
    }
  return { spentAfter, spentAtEnd, judgedAfter };
}

/**
 * The first Helm post hook, and when it may start. The pods may be waiting for it, since a plain `helm install` runs
 * post hooks without waiting for the pods.
 */
function postHookIn(waves: readonly Wave[], { objects, desired }: Plan): PostHook | undefined {
  if (!desired.awaitsAll || !waves.some(({ timing }) => timing === 'main')) return undefined;
  const later = waves
    .flatMap(({ timing, entries }) => (timing === 'post' ? entries : []))
    .flatMap(({ key, event }) =>
      event ? { event: event.name, ...formAt(objects.get(key) as CheckedObject, event.name) } : [],
    );
  const ofHelm = later.filter(({ hook }) => hook?.tool === 'Helm');
  const first = ofHelm.find((each) => mayRunSomething(each.desired)) ?? ofHelm[0];
  if (!first) return undefined;
  // A post Job may remove what the old version needs, so it starts early by default only if there is no old version.
  const isHarmless =
    desired.action === 'install' ||
    !mayRunSomething(first.desired) ||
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
  const object = formAt(whole, event?.name);
  const { live, recreates } = object.check;
  const isUnchecked = whole.unchecked !== undefined;
  // Whether a hook or an unchecked object must be created again is known only when it is checked before its write.
  const mayRecreate =
    object.hook || (isUnchecked && live && recreationOf(object, live, desired.membership !== undefined) !== 'never');
  return {
    ref: refOf(object.desired),
    stage: whole.stage,
    prerequisites: whole.prerequisites.map((each) => keyOfObject(each.object)),
    gates: whole.gates,
    dependsOn: dependencyScopeOf(object.desired),
    exists: live !== undefined,
    isUnchecked,
    recreates: Boolean(recreates || mayRecreate),
    unblocks: blockingPods.has(key),
    isUnjudged: object.hook ? isJudgedWithTheRest(object) : event !== undefined,
    event: event?.name,
  };
}
