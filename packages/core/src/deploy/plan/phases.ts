import { keyOf, keyOfObject, refOf } from '../../model/object.js';
import type { CheckedObject } from '../survey/check.js';
import type { Survey } from '../survey/survey.js';
import { deletionGroupsOf } from './deletion-order.js';
import { planDeletions, withPredecessorNamed } from './deletions.js';
import { isDeletedAfterRunning, RESTORE } from './hooks.js';
import { dependencyScopeOf } from './order.js';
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
