import type { Checkpoint } from '../../await/engine/post-hooks.js';
import { groupBy } from '../../model/multimap.js';
import { type KubeObject, keyOf, type ObjectRef } from '../../model/object.js';

/**
 * What a wait step waits for.
 * - `ready`: a gate is ready.
 * - `gone`: a deleted object no longer exists.
 * - `passed`: a checkpoint, at which all the objects given to the engine so far are ready at the same time.
 * - `verdict`: the step only gives the object to the engine and is done at once. The run as a whole waits for it.
 */
export type WaitGoal = 'ready' | 'gone' | 'passed' | 'verdict';

/**
 * What a step does.
 * - `write`: applies an object.
 * - `delete`: deletes an object so that it can be created again.
 * - `remove`: deletes an object for good and waits until it is gone, or takes our fields out of it.
 * - `unblock`: deletes the broken pods that would hold a StatefulSet back.
 */
export type StepAction =
  { readonly action: 'write' | 'delete' | 'remove' | 'unblock' } | { readonly action: 'wait'; readonly goal: WaitGoal };

/** The steps that write a release's lock and record. They are taken one at a time. */
export type RecordStep =
  | { readonly action: 'createNamespace'; readonly namespace: KubeObject }
  | { readonly action: 'lock' | 'saveRecord' | 'closeRecord' };

/** Changes that a step may have to make first. Each has its own entry in the journal. */
type Preparation = 'migrate' | 'retainClaims' | 'disown';

/** Where a step must not overtake the unfinished steps of earlier phases: in its own namespace, or anywhere. */
export type WriteOrderScope = 'namespace' | 'cluster';

export type Step = StepAction & {
  readonly id: string;
  readonly ref: ObjectRef;
  /** The IDs of the steps that must be done before this one begins. */
  readonly needs: readonly string[];
  /** The IDs of further steps to wait for, unless those are deferred until a webhook answers. */
  readonly follows: readonly string[];
  readonly noOvertaking?: WriteOrderScope | undefined;
  /**
   * The ID of the `delete` step whose object this step creates again. Once that deletion is done, this step goes ahead
   * even if the run has a problem elsewhere.
   */
  readonly deleteStepId?: string;
  /** The event at which a hook, or an early variant of a member, takes this step. */
  readonly event?: string | undefined;
  /** The step comes after a checkpoint, so its object's check may be minutes old. */
  readonly isLate?: boolean;
  readonly checkpoint?: Checkpoint | undefined;
};

/** Steps that may run at the same time. A phase begins once the one before is done. */
export type Phase = readonly Step[];

/** What must be known about a checked object in order to make its steps. */
export interface StepSource {
  readonly ref: ObjectRef;
  readonly stage: number;
  /** The keys of the set's objects that are written first. */
  readonly prerequisites: readonly string[];
  readonly gates: readonly ObjectRef[];
  readonly noOvertaking: WriteOrderScope | undefined;
  readonly exists: boolean;
  /** The server could not check the object, so it may need its prerequisites to be updated and not only to exist. */
  readonly isUnchecked: boolean;
  readonly recreates: boolean;
  readonly unblocks?: boolean;
  /** This wave does not wait for the object, unless another object names it as a gate. */
  readonly skipsVerdict?: boolean;
  readonly event?: string | undefined;
}

/** Objects that are written together. */
export interface WaveSteps {
  readonly sources: readonly StepSource[];
  /** Whether the wave's objects are waited for. If not, only the gates among them are. */
  readonly isAwaited: boolean;
  /** Objects of earlier waves that are judged with this one. */
  readonly alsoAwaited?: readonly ObjectRef[];
  /** Nothing later begins until this wave has passed. */
  readonly checkpoint?: (Checkpoint & { readonly ref: ObjectRef }) | undefined;
}

/** Objects that are deleted together. */
export interface DeletionGroup {
  readonly removes: readonly ObjectRef[];
}

/**
 * A step's ID, which is also its key in the journal. When a hook runs a second time, its steps get a suffix, but their
 * outcomes replace the first run's entries in the journal.
 */
export function stepIdOf(
  what: Exclude<StepAction['action'], 'wait'> | WaitGoal | Preparation | RecordStep['action'],
  key = '',
): string {
  return `${what} ${key}`;
}

/** The state that is carried from one wave of a plan to the next. */
interface Sequence {
  readonly keys: ReadonlySet<string>;
  readonly gateKeys: ReadonlySet<string>;
  readonly awaitedGates: Set<string>;
  /** The keys of the objects that earlier waves have written. */
  readonly earlier: Set<string>;
  position: number;
  isLate: boolean;
}

export function phasesOf(parts: readonly (WaveSteps | DeletionGroup)[]): readonly Phase[] {
  const sources = parts.flatMap((part) => ('sources' in part ? part.sources : []));
  const sequence: Sequence = {
    keys: new Set(sources.map(({ ref }) => keyOf(ref))),
    gateKeys: new Set(sources.flatMap(({ gates }) => gates.map(keyOf))),
    awaitedGates: new Set(),
    earlier: new Set(),
    position: 0,
    isLate: false,
  };
  return parts.flatMap((part) => {
    sequence.position++;
    if ('sources' in part) return phasesOfWave(part, sequence);
    const id = (ref: ObjectRef): string => `${stepIdOf('remove', keyOf(ref))} ${sequence.position}`;
    return [part.removes.map((ref): Step => ({ action: 'remove', id: id(ref), ref, needs: [], follows: [] }))];
  });
}

function phasesOfWave(wave: WaveSteps, sequence: Sequence): readonly Phase[] {
  const { sources, isAwaited, alsoAwaited = [] } = wave;
  const { keys, gateKeys, awaitedGates, earlier, position, isLate } = sequence;
  const byKey = new Map(sources.map((source) => [keyOf(source.ref), source]));
  const id = (what: Parameters<typeof stepIdOf>[0], key: string): string =>
    `${stepIdOf(what, key)}${earlier.has(key) ? ` ${position}` : ''}`;

  /** Each gate gets one wait step, in the phase of the first object that needs it. */
  function gateSteps({ gates }: StepSource): Step[] {
    return gates.flatMap((ref) => {
      const key = keyOf(ref);
      if (awaitedGates.has(key)) return [];
      awaitedGates.add(key);
      return wait('ready', stepIdOf('ready', key), ref, keys.has(key) ? [stepIdOf('verdict', key)] : []);
    });
  }

  function ownSteps({
    ref,
    gates,
    noOvertaking,
    isUnchecked,
    recreates,
    unblocks,
    event,
    ...source
  }: StepSource): Step[] {
    const key = keyOf(ref);
    const prerequisites = source.prerequisites.filter((each) => byKey.has(each));
    const isNeeded = (prerequisite: string): boolean => isUnchecked || !byKey.get(prerequisite)?.exists;
    const writesOf = (keys: readonly string[]): string[] => keys.map((each) => id('write', each));
    const first = {
      needs: [...writesOf(prerequisites.filter(isNeeded)), ...gates.map((gate) => stepIdOf('ready', keyOf(gate)))],
      follows: writesOf(prerequisites.filter((each) => !isNeeded(each))),
      noOvertaking,
    };
    const write = { action: 'write', id: id('write', key), ref, event, isLate } as const;
    const after: Step[] = [];
    if (unblocks) after.push({ action: 'unblock', id: id('unblock', key), ref, needs: [write.id], follows: [] });
    if ((isAwaited && !source.skipsVerdict) || gateKeys.has(key))
      after.push({ ...wait('verdict', id('verdict', key), ref, [write.id]), event });
    if (!recreates) return [{ ...write, ...first }, ...after];
    const deleteStepId = id('delete', key);
    return [
      { action: 'delete', id: deleteStepId, ref, event, isLate, ...first },
      { ...wait('gone', id('gone', key), ref, [deleteStepId]), deleteStepId },
      { ...write, needs: [id('gone', key)], follows: [], deleteStepId },
      ...after,
    ];
  }

  const stages = [...groupBy(sources, ({ stage }) => stage)].sort(([a], [b]) => a - b);
  const phases = stages.map(([, members]) => members.flatMap((each) => [...gateSteps(each), ...ownSteps(each)]));
  for (const key of byKey.keys()) earlier.add(key);
  if (alsoAwaited.length > 0)
    phases.push(
      alsoAwaited.map((ref) => wait('verdict', `${stepIdOf('verdict', keyOf(ref))} at ${position}`, ref, [])),
    );
  if (!wave.checkpoint) return phases;
  const { ref, ...checkpoint } = wave.checkpoint;
  sequence.isLate = true;
  const needs = phases.flat().map((step) => step.id);
  return [...phases, [{ ...wait('passed', stepIdOf('passed', `${position}`), ref, needs), checkpoint }]];
}

export function isCheckpoint(step: Step): boolean {
  return step.action === 'wait' && step.goal === 'passed';
}

function wait(goal: WaitGoal, id: string, ref: ObjectRef, needs: readonly string[]): Step {
  return { action: 'wait', goal, id, ref, needs, follows: [] };
}
