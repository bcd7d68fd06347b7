import { weightOf } from '../../model/hooks.js';
import { groupBy } from '../../model/multimap.js';
import { isBuiltIn, type KubeObject, keyOf, keyOfObject, type ObjectRef, refOf } from '../../model/object.js';
import type { CheckedObject } from '../survey/check.js';
import type { Survey } from '../survey/survey.js';
import { planDeletions, withPredecessorNamed } from './deletions.js';
import { isDeletedAfterRunning, RESTORE } from './hooks.js';
import { dependenciesOf, dependencyScopeOf, inNamespaceOf, stageOf } from './order.js';
import type { DesiredState, Plan } from './plan.js';
import { type ProblemContext, problemsOf } from './problems-of-check.js';
import { recreationOf } from './recreation.js';
import { type DeletionGroup, type Phase, phasesOf, type RecordStep, type StepSource, type WaveSteps } from './steps.js';
import { warningsFor } from './warnings.js';
import { type WaveEntry, wavesOf } from './waves.js';

/** What every planner is given besides the desired state and the survey. */
export interface PlanContext extends Omit<ProblemContext, 'policy'> {
  readonly hintFlags?: readonly string[] | undefined;
  /** The server's time. */
  readonly now: number;
}

/** The plan that writes `objects`, which are those of the survey's that the planner has not left out. */
export function planOf(
  desired: DesiredState,
  survey: Survey,
  objects: readonly CheckedObject[],
  context: PlanContext,
): Plan {
  const { policy, release } = desired;
  const written = new Set(objects.map(({ key }) => key));
  const leftOut = survey.objects.filter(({ key }) => !written.has(key));
  const unwritten = [...desired.unwritten, ...leftOut.flatMap(({ check }) => check.live ?? [])];
  const deletions = planDeletions({ ...desired, unwritten }, objects, survey.dropped);
  const leftOutKeys = new Set(leftOut.map(({ key }) => key));
  const ungated = (object: CheckedObject): CheckedObject =>
    object.gates.some((gate) => leftOutKeys.has(keyOf(gate)))
      ? { ...object, gates: object.gates.filter((gate) => !leftOutKeys.has(keyOf(gate))) }
      : object;
  const problems = objects.flatMap((object) =>
    problemsOf(object, { ...context, policy }).map((each) =>
      withPredecessorNamed(each, object, deletions.removals, context.hintFlags),
    ),
  );
  const home = objects.find(({ key, check }) => !check.live && key === `Namespace//${release?.address.namespace}`);
  const opening: readonly RecordStep[] = [
    // The lock and the record need their namespace.
    ...(home ? [{ action: 'createNamespace', namespace: home.desired } as const] : []),
    { action: 'lock' },
    { action: 'saveRecord' },
  ];
  const plan: Plan = {
    ...deletions,
    desired,
    objects: new Map(objects.map((object) => [object.key, ungated(object)])),
    expired: [],
    blockingPods: survey.blockingPods,
    findings: new Map(),
    served: new Map(),
    predecessors: new Map(),
    opening: release ? opening : [],
    phases: [],
    closing: release && { action: 'closeRecord' },
    problems: [...survey.problems, ...problems, ...deletions.problems],
    warnings: [...desired.warnings, ...objects.flatMap((object) => warningsFor(object, policy)), ...deletions.warnings],
  };
  return { ...plan, phases: phasesFor(plan) };
}

/**
 * The waves, each event's hooks followed by their clean-up, and the removals. Those come last or, where nothing
 * replaces them, before the later hooks.
 */
function phasesFor(plan: Plan): readonly Phase[] {
  const { objects, desired } = plan;
  const waves = wavesOf(
    Array.from(objects.values(), (object) => ({ ...object, exists: object.check.live !== undefined })),
  );
  const pending = [
    ...deletionGroupsOf([
      ...Array.from(plan.removals.values(), ({ live }) => live),
      ...(desired.spentHooks?.map(({ live }) => live) ?? []),
    ]),
  ];
  const removesBetweenHooks = desired.action === 'uninstall' || desired.action === 'cleanUp';
  const parts: (WaveSteps | DeletionGroup)[] = [];
  for (const [index, { timing, entries }] of waves.entries()) {
    if (removesBetweenHooks && timing === 'post') parts.push(...pending.splice(0));
    const next = waves[index + 1];
    const ofEvent =
      next?.timing === timing ? [] : waves.filter((wave) => wave.timing === timing).flatMap((wave) => wave.entries);
    const spent = ofEvent
      .flatMap(({ key }) => objects.get(key) ?? [])
      .filter((object) => isDeletedAfterRunning(object, desired, 'ifSucceeded'));
    const cleanUp = deletionGroupsOf(spent.map((object) => object.desired));
    const hasHook = entries.some(({ event }) => event && event !== RESTORE);
    // As in Helm, a release's hooks are waited for even where its other objects are not.
    const isAwaited = desired.awaitsAll || (desired.membership !== undefined && (hasHook || next?.timing === timing));
    const isFollowed = next !== undefined || cleanUp.length + pending.length > 0;
    const sources = entries.map((entry) => stepSourceOf(entry, plan));
    parts.push({ sources, isAwaited, isCheckpointed: isAwaited && isFollowed }, ...cleanUp);
  }
  return phasesOf([...parts, ...pending]);
}

function stepSourceOf({ key, event }: WaveEntry, { objects, blockingPods, desired }: Plan): StepSource {
  const object = objects.get(key) as CheckedObject;
  const { live, recreates } = object.check;
  const isUnchecked = object.unchecked !== undefined;
  // Whether a hook or an unchecked object must be created again shows only when its turn comes.
  const mayRecreate =
    object.hook || (isUnchecked && live && recreationOf(object, live, desired.membership !== undefined) !== 'never');
  return {
    ref: refOf(object.desired),
    stage: object.stage,
    prerequisites: object.prerequisites.map((each) => keyOfObject(each.object)),
    gates: object.gates,
    dependsOn: dependencyScopeOf(object.desired),
    exists: live !== undefined,
    isUnchecked,
    recreates: Boolean(recreates || mayRecreate),
    unblocks: blockingPods.has(key),
    event: event?.name,
  };
}

/** Compared from the left. What was written later has the higher rank, and goes first. */
type Rank = readonly [tier: number, wave: number, stage: number, depth: number];

function byRank(a: Rank, b: Rank): number {
  return a[0] - b[0] || a[1] - b[1] || a[2] - b[2] || a[3] - b[3];
}

function ownRank(object: KubeObject): Rank {
  const stage = stageOf(object);
  // A Namespace or definition takes its contents along, so it goes last whatever its wave.
  // A custom resource goes before the workloads, one of which may be the operator that must finalize it.
  return [Math.min(stage, 1), weightOf(object), isBuiltIn(object) ? stage : 2.5, 0];
}

function dependenciesIn(object: KubeObject): readonly ObjectRef[] {
  try {
    return dependenciesOf({ object });
  } catch {
    // Someone has edited the live annotation, and that must not keep the object from ever going.
    return [];
  }
}

/** The reverse of the order of writing. Each group goes once the one before has gone. */
export function deletionGroupsOf(objects: readonly KubeObject[]): readonly DeletionGroup[] {
  const byKey = new Map(objects.map((object) => [keyOf(refOf(object)), object]));
  const ranks = new Map<KubeObject, Rank>();
  function rankOf(object: KubeObject): Rank {
    const known = ranks.get(object);
    if (known) return known;
    let rank = ownRank(object);
    // Set at once, since the annotations of different revisions may form a cycle.
    ranks.set(object, rank);
    for (const ref of dependenciesIn(object)) {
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
