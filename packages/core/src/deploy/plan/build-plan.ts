import { keyOf, refOf } from '../../model/object.js';
import type { CheckedObject } from '../survey/check.js';
import type { Survey } from '../survey/survey.js';
import { planDeletions, withDroppedHolderAdvice } from './deletions.js';
import { changedSecretProblems } from './helm-takeover.js';
import { isAwaitedWithMembers } from './hooks.js';
import type { DesiredState, Plan } from './plan.js';
import { type ProblemContext, problemsOfCheck } from './problems-of-check.js';
import { phasesFor } from './sequence.js';
import type { RecordStep } from './steps.js';
import { withNewKeysFirst } from './variants.js';
import { warningsFor } from './warnings.js';

/** What every planner is given besides the desired state and the survey. */
export interface PlanContext extends Omit<ProblemContext, 'policy'> {
  readonly hintFlags?: readonly string[] | undefined;
  readonly waive?: readonly string[] | undefined;
  /** The server's time. */
  readonly now: number;
}

/** Builds the plan that writes `objects`. Those are the survey's objects, less any that the planner has left out. */
export function buildPlan(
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
  const withoutLeftOutGates = (object: CheckedObject): CheckedObject =>
    object.gates.some((gate) => leftOutKeys.has(keyOf(gate)))
      ? { ...object, gates: object.gates.filter((gate) => !leftOutKeys.has(keyOf(gate))) }
      : object;
  const problems = objects.flatMap((object) => {
    const { unchecked, variants = [] } = object;
    const ofVariants = [object, ...variants].map((variant) => [
      ...problemsOfCheck({ ...variant, unchecked }, { ...context, policy }),
      ...changedSecretProblems(variant, desired, context),
    ]);
    // The variants of one object tend to have the same faults, so only the first faulty one is reported.
    const [first = []] = ofVariants.filter((each) => each.length > 0);
    return first.map((each) => withDroppedHolderAdvice(each, object, deletions.removals, context.hintFlags));
  });
  // A hook that an earlier try of the install wrote is not written again, but must still become ready.
  const skippedHooks = leftOut.filter(
    (each) => desired.action === 'install' && each.check.live && isAwaitedWithMembers(each),
  );
  const newReleaseNamespace = objects.find(
    ({ key, check }) => !check.live && key === `Namespace//${release?.address.namespace}`,
  );
  const openingSteps: readonly RecordStep[] = [
    // The lock and the record are stored in the release's namespace, so that must exist first.
    ...(newReleaseNamespace ? [{ action: 'createNamespace', namespace: newReleaseNamespace.desired } as const] : []),
    { action: 'lock' },
    { action: 'saveRecord' },
  ];
  const plan: Plan = {
    ...deletions,
    desired,
    objects: new Map(withNewKeysFirst(objects).map((object) => [object.key, withoutLeftOutGates(object)])),
    expired: [],
    blockingPods: survey.blockingPods,
    findings: new Map(),
    liveTraffic: new Map(),
    predecessors: new Map(),
    openingSteps: release ? openingSteps : [],
    phases: [],
    closingStep: release && { action: 'closeRecord' },
    problems: [...survey.problems, ...problems, ...deletions.problems],
    warnings: [...desired.warnings, ...objects.flatMap((object) => warningsFor(object, policy)), ...deletions.warnings],
  };
  return {
    ...plan,
    phases: phasesFor(
      plan,
      skippedHooks.map((hook) => refOf(hook.desired)),
    ),
  };
}
