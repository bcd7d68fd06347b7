import pLimit from 'p-limit';
import { deadlineOf } from '../../await/engine/policy/deadline.js';
import type { Target } from '../../await/engine/target.js';
import { DEFAULT_CONCURRENCY } from '../../cluster/bounded.js';
import { resourcesDefinedBy } from '../../cluster/defined-resources.js';
import { withStoredValues } from '../../model/applied-fields.js';
import { completionOf } from '../../model/completion.js';
import { hookOf } from '../../model/hooks.js';
import { type Json, type JsonMap, sameJson, valueAt } from '../../model/json.js';
import { templateOf } from '../../model/kinds.js';
import { groupKindOf, isBuiltIn, keyOf, refOf, stubOf } from '../../model/object.js';
import { appliedObjectOf } from '../object-reports.js';
import { hookRunId } from '../plan/hooks.js';
import type { Plan } from '../plan/plan.js';
import { CRD } from '../plan/prerequisites.js';
import { problemsOfRefusal } from '../plan/problems.js';
import { type RemainingObjects, remainingObjectsOf } from '../plan/remaining-objects.js';
import { type Step, stepIdOf, type WaitGoal } from '../plan/steps.js';
import { variantAt } from '../plan/variants.js';
import { type DeployContext, readOnly } from '../survey/access.js';
import type { ApplyCheck, CheckedObject } from '../survey/check.js';
import type { DeletionContextReader } from '../survey/deletion-context.js';
import { type WebhookBackendFinder, webhookBackendFinderFor } from '../survey/own-webhooks.js';
import { deletionContextReaderFor } from '../survey/survey.js';
import type { Cancellation } from './cancellation.js';
import { cancellationFor } from './current-check.js';
import { deleteBrokenPods, removeObject } from './delete.js';
import type { Journal } from './journal.js';
import { watchForOverwrites } from './overwrites.js';
import { deleteToRecreate, waitUntilDeleted } from './recreate.js';
import { Schedule } from './schedule.js';
import type { Waiter } from './waiter.js';
import { writeObject } from './write.js';

export interface ExecutionInput {
  readonly plan: Plan;
  readonly run: DeployContext;
  readonly journal: Journal;
  readonly waiter: Waiter;
  readonly cancellation: Cancellation;
  /**
   * Cancels the steps that create a deleted object again. Only a signal or the deadline triggers it, and that also
   * triggers `cancellation`.
   */
  readonly recreateCancellation: Cancellation;
  /** The user was asked to confirm the plan, which takes time, so each object is checked again before it is written. */
  readonly rechecksAll: boolean;
  /** Brings the release's record up to date with the journal. Without a release it does nothing. */
  saveProgress(): Promise<void>;
}

/** What the steps of one plan share. */
export interface Execution extends ExecutionInput {
  readonly schedule: Schedule;
  readonly limit: ReturnType<typeof pLimit>;
  readonly deletionContext: DeletionContextReader;
  readonly webhookBackendsOf: WebhookBackendFinder;
  /** For each object that has been deleted to be created again, the check that says what to create. */
  readonly toRecreate: Map<string, ApplyCheck>;
  /** The objects that `mayDelete` must protect when a member is pruned, or when a hook is deleted. */
  remainingFor(purpose: 'prune' | 'hook'): RemainingObjects;
  /** Starts the steps that the schedule now allows. */
  advance(): void;
}

/** Takes the steps of a plan as its schedule allows. Resolves once no step is running and no more can start. */
export function executePlan(input: ExecutionInput): Promise<void> {
  const { plan, run, journal, waiter, cancellation } = input;
  const objects = [...plan.objects.values()];
  const removed = Array.from(plan.removals.values(), ({ resource, live }) => ({ resource, desired: live }));
  const schedule = new Schedule(plan.phases);
  const gateKeys = new Set(objects.flatMap(({ gates }) => gates.map(keyOf)));
  let unfinished = plan.phases.flat().length;
  let running = 0;
  /** After a problem no new step starts, except those that create a deleted object again. */
  const halt = (): void => {
    schedule.halt();
    waiter.close();
  };

  for (const [key, causes] of plan.findings) {
    const object = refOf((plan.objects.get(key) as CheckedObject).desired);
    for (const cause of causes) waiter.notify({ type: 'foreseen', object, cause });
  }
  waiter.notify({ type: 'planned', keys: [...plan.objects.keys()] });
  for (const [key, { ref }] of plan.desired.waitsForAll ? plan.liveTraffic : [])
    if (!plan.objects.has(key))
      waiter.addTarget({ ref, isBystander: true, mayBeGone: true, ...mustReachOf(key, plan) });
  // If another run is writing the same set, further writes of ours would only mix the two versions more.
  if (!waiter.session.engine.settings.keepGoing)
    watchForOverwrites(input, () => {
      halt();
      waiter.notify({ type: 'stop', outcome: 'failed' });
    });

  return new Promise((resolve) => {
    const execution: Execution = {
      ...input,
      schedule,
      limit: pLimit(run.options.concurrency ?? DEFAULT_CONCURRENCY),
      deletionContext: deletionContextReaderFor([...objects, ...removed], plan.desired, {
        ...run,
        cluster: readOnly(run.cluster),
      }),
      webhookBackendsOf: webhookBackendFinderFor(objects, run),
      toRecreate: new Map(),
      remainingFor: remainingObjectsDuring(plan, journal),
      advance() {
        for (const step of schedule.next()) {
          running++;
          void runStep(step, gateKeys, execution).then((isDone) => {
            if (isDone) {
              schedule.done(step.id);
              unfinished--;
            }
            if (journal.problems.length > 0) halt();
            running--;
            execution.advance();
          });
        }
        if (running > 0) return;
        journal.isCutShort = unfinished > 0 && cancellation.halted.aborted;
        resolve();
      },
    };
    execution.advance();
  });
}

/**
 * During execution, every pod and workload counts as a user, except those that this run is still going to delete. When
 * a hook is deleted, other hooks do not count as its users.
 */
function remainingObjectsDuring(plan: Plan, journal: Journal): Execution['remainingFor'] {
  const known = new Map<string, RemainingObjects>();
  const stays: RemainingObjects['stays'] = (user) => {
    const key = keyOf(refOf(user));
    const removal = plan.removals.get(key);
    return !removal || removal.withdrawal !== undefined || journal.of(stepIdOf('remove', key)).kept !== undefined;
  };
  return (purpose) => {
    const objects = purpose === 'prune' ? plan.remaining : plan.remaining.filter((object) => !hookOf(object));
    const remaining = known.get(purpose) ?? remainingObjectsOf(objects, stays);
    known.set(purpose, remaining);
    return remaining;
  };
}

/** Takes one step, and resolves to whether it is done. It never rejects: an error becomes a problem in the journal. */
async function runStep(step: Step, gateKeys: ReadonlySet<string>, execution: Execution): Promise<boolean> {
  const { plan, run, journal, waiter } = execution;
  const whole = plan.objects.get(keyOf(step.ref));
  const object = (whole && variantAt(whole, step.event)) as CheckedObject;
  try {
    switch (step.action) {
      case 'write':
        if (!(await writeObject(step, object, execution))) return false;
        if (groupKindOf(object.desired) === CRD) run.cluster.discovery.invalidate(resourcesDefinedBy(object.desired));
        waiter.notify({ type: 'applied', object: appliedObjectOf(object, journal) });
        return true;
      case 'delete':
        return await deleteToRecreate(step, object, execution);
      case 'remove':
        return await removeObject(step, execution);
      case 'unblock':
        return await deleteBrokenPods(object, execution);
      case 'wait':
        return await wait(step, step.goal, object, gateKeys, execution);
    }
  } catch (error) {
    if (!cancellationFor(step, execution).caused(error))
      journal.problems.push(...problemsOfRefusal(object?.manifest ?? { object: stubOf(step.ref) }, error, run.masker));
    return false;
  }
}

async function wait(
  step: Step,
  goal: WaitGoal,
  object: CheckedObject,
  gateKeys: ReadonlySet<string>,
  execution: Execution,
): Promise<boolean> {
  const { plan, journal, waiter } = execution;
  switch (goal) {
    case 'ready':
      return waiter.untilReady(step.ref);
    case 'gone':
      return waitUntilDeleted(step, object, execution);
    case 'verdict':
      // A hook that an earlier try of the install wrote is not among the plan's objects.
      waiter.addTarget(object ? targetOf(object, gateKeys.has(object.key), execution) : { ref: step.ref });
      return true;
    case 'passed': {
      if (!(await waiter.untilPassed(step.checkpoint))) return false;
      journal.note(step.id, { state: 'done' });
      const known = journal.passedHooks.size;
      for (const each of plan.objects.values()) {
        const { state, event } = journal.of(stepIdOf('write', each.key));
        if (event && state === 'done') journal.passedHooks.add(hookRunId(each, event));
      }
      // The record notes that the hook has succeeded, since its delete policy may be about to remove the only other
      // sign.
      if (plan.desired.action === 'install' && journal.passedHooks.size > known) await execution.saveProgress();
      return true;
    }
  }
}

/** What the engine must know in order to wait for exactly the version that was written. */
function targetOf(
  { key, desired, manifest, hook, awaitsReloader }: CheckedObject,
  isGate: boolean,
  { plan, journal, waiter }: Execution,
): Target {
  const { before, after: stored = desired, change = 'unchanged' } = journal.of(stepIdOf('write', key));
  const { uid = '', generation, resourceVersion } = stored.metadata;
  const applied = desired.kind === 'Pod' ? { spec: desired.spec } : templateOf(desired);
  const template = applied && (withStoredValues(applied as Json, templateOf(stored) as Json) as JsonMap | undefined);
  const status = change === 'updated' && generation !== before?.metadata.generation ? stored.status : undefined;
  const replicas = valueAt(desired, 'spec', 'replicas');
  const { deadline, settings } = waiter.session.engine;
  return {
    ref: refOf(desired),
    source: manifest.place,
    written: {
      change,
      uid,
      generation,
      resourceVersion,
      template,
      status,
      ...(before?.metadata.uid === uid && completionOf(before) && { hadEnded: true }),
      ...(awaitsReloader && sameJson(before && templateOf(before), templateOf(stored)) && { awaitsReloader }),
      replicas: typeof replicas === 'number' ? replicas : undefined,
    },
    isGate: isGate || hook !== undefined,
    ...(hook && { isHook: true }),
    ...mustReachOf(key, plan),
    // If an earlier object, such as a long migration, has extended the deadline, later objects get that deadline too.
    ...(waiter.hasWaited && deadline > deadlineOf(settings) && { timeoutMs: Number.isFinite(deadline) ? deadline : 0 }),
  };
}

function mustReachOf(key: string, { liveTraffic, objects }: Plan): Pick<Target, 'mustReach'> {
  const { ref, parts, leaving } = liveTraffic.get(key) ?? {};
  if (!ref || !parts || !leaving) return {};
  const mayBeBackend = ({ desired, hook, check }: CheckedObject): boolean =>
    !hook &&
    check.change !== 'unchanged' &&
    desired.metadata.namespace === ref.namespace &&
    (desired.kind === 'Service' || !isBuiltIn(desired) || templateOf(desired) !== undefined);
  return { mustReach: { parts, leaving, after: [...objects.values()].filter(mayBeBackend).map((each) => each.key) } };
}
