import { setImmediate } from 'node:timers/promises';
import type { Masker } from '../mask/masker.js';
import { firstDifferingField } from '../model/applied-fields.js';
import type { Json } from '../model/json.js';
import { type KeyChange, keyChanges } from '../model/key-changes.js';
import { runsToCompletion } from '../model/kinds.js';
import { type KubeObject, keyOf, labelOf, type ObjectRef, type Place, refOf } from '../model/object.js';
import { API_VERSION, type FieldChange, type PreflightCause, type Report } from '../model/report.js';
import { contentOf, contentsOf, fieldChanges } from './diff/field-changes.js';
import { bySource } from './diff/source-lists.js';
import { type UnifiedDiff, unifiedDiffsOfRun } from './diff/unified.js';
import type { Conflict } from './ownership/conflicts.js';
import { pathOfId, treeOf } from './ownership/field-set.js';
import { valueAtField } from './ownership/fields.js';
import { isAnnotationStale, isStoredAs } from './ownership/last-applied.js';
import { fieldsOf, managedFieldsOf } from './ownership/managers.js';
import { isMigration, replacesPods } from './plan/changes.js';
import { isDeletedAfterRunning, isTestEvent, RESTORE_EVENT } from './plan/hooks.js';
import {
  keptObjectOf,
  type Plan,
  preflightFieldOf,
  type Removal,
  refWithSourceOf,
  releaseSummaryOf,
} from './plan/plan.js';
import { problemCountText } from './plan/problems.js';
import { listedConflicts } from './plan/problems-of-check.js';
import { unfinishedUninstallError } from './plan/uninstall.js';
import { NEW_KEYS_EVENT, variantAt } from './plan/variants.js';
import type { ApplyCheck, CheckedObject } from './survey/check.js';

/** What the run would do to one object. */
export interface ObjectDiff extends ObjectRef {
  /** Only a release deletes objects. */
  readonly change: 'created' | 'updated' | 'unchanged' | 'deleted';
  readonly fields: readonly FieldChange[];
  /** The hunks of a unified diff of the YAML. */
  readonly unified: string;
  readonly replacesPods: boolean;
  /** The changed ConfigMaps and Secrets, such as `configmap/settings`, that its pods read only at start-up. */
  readonly restartsFor?: readonly string[];
  /** The object will be deleted and created again. */
  readonly recreates: boolean;
  /** The object's field ownership will be migrated to server-side apply. */
  readonly migrates: boolean;
  /** The last-applied annotation no longer matches the object. */
  readonly staleAnnotation: boolean;
  /** The first ten conflicts. */
  readonly conflicts: readonly Conflict[];
  /** The number of conflicts, including those that are not listed. */
  readonly conflictCount: number;
  /** Set if the server could not check the object, and says why. The changes are then an estimate, without defaults. */
  readonly unchecked?: string;
  /** The broken pods that a rollback deletes, since this StatefulSet would wait on them for ever. */
  readonly deletesPods?: readonly string[];
  /** The objects that are deleted together with this one, because it is their owner, their Namespace or their CRD. */
  readonly goesAlong?: readonly ObjectRef[];
  /** The faults that preflight expects. */
  readonly preflight?: readonly PreflightCause[];
  /**
   * For a new ConfigMap or Secret with a generated name: the name of the one that it replaces. `unified` then compares
   * the two.
   */
  readonly forerunner?: string;
  /** The keys in which the object differs from the one that it replaces. */
  readonly keys?: readonly KeyChange[];
  readonly source?: Place;
}

export interface PlannedHook extends ObjectRef {
  /** The events at which the hook runs, such as `pre-upgrade`. */
  readonly events: readonly string[];
  /** The hook's earlier run will be deleted first. */
  readonly recreates?: boolean;
  readonly goesAlong?: readonly ObjectRef[];
  /**
   * `change`, `fields` and `unified` are as for an object. They are set for a release's hook that is not a Job or Pod.
   */
  readonly change?: Exclude<ObjectDiff['change'], 'deleted'>;
  readonly fields?: readonly FieldChange[];
  readonly unified?: string;
  /** Set only in a release. Without one, a hook and its findings are listed among the objects. */
  readonly preflight?: readonly PreflightCause[];
  readonly source?: Place;
}

export interface DiffReport extends Omit<Report, 'objects' | 'outcome' | 'unknownSince' | 'rollback'> {
  readonly command: 'diff';
  /** `ready`: nothing would change. `pending`: something would. `error`: the apply would be refused. */
  readonly outcome: 'ready' | 'pending' | 'error';
  readonly objects: readonly ObjectDiff[];
  /** The hooks that will run. */
  readonly hooks?: readonly PlannedHook[];
}

/** The plan as `diff` prints it. The removals come last, in the order in which they are made. */
export function previewOf(
  plan: Plan,
  masker: Masker,
  unifiedDiff = unifiedDiffsOfRun(),
  prepared: ReadonlyMap<CheckedObject, ObjectDiff> = new Map(),
): DiffReport {
  const { problems, desired, blockingPods, predecessors } = plan;
  const checked = [...plan.objects.values()];
  // A release runs its hooks every time, so they are not listed as differences. Without a release, a hook runs only if
  // it is new or changed.
  const written = checked
    .filter((object) => !(isListedAsHook(object) && desired.membership))
    .map((object) => {
      const deletesPods = blockingPods.get(object.key)?.names;
      const diff = prepared.get(object) ?? objectDiff(object, predecessors.get(object.key), masker, unifiedDiff);
      const restartsFor = object.restartsFor
        ?.flatMap((key) => plan.objects.get(key) ?? [])
        .map(({ desired }) => labelOf(refOf(desired)));
      return {
        ...diff,
        ...(restartsFor?.length ? { restartsFor } : {}),
        ...(deletesPods?.length ? { deletesPods } : {}),
        ...preflightFieldOf(plan, object.key),
      };
    });
  const removals = plan.phases
    .flat()
    .flatMap(({ action, ref }) => (action === 'remove' && plan.removals.get(keyOf(ref))) || []);
  const objects = [
    ...written,
    ...plan.expired.map((object) => ({ ...NO_DIFFERENCE, ...refWithSourceOf(object) })),
    ...removals.map((removal) => removalDiff(removal, masker, unifiedDiff)),
  ];
  const runs = checked.flatMap(hookRunsOf).filter(({ check }) => desired.membership || !check.live || check.recreates);
  const hooks = runs.map((object): PlannedHook => {
    const { key, events, check } = object;
    const recreation = check.recreates && { recreates: true, ...cascadeFieldOf(check.deletion) };
    const showsContent = desired.membership && !runsToCompletion(object.desired);
    return {
      ...refWithSourceOf(object),
      events: events.map(({ name }) => name),
      ...recreation,
      ...(showsContent && hookContentOf(object, masker, unifiedDiff)),
      ...(desired.membership && plan.objects.get(key)?.manifest === object.manifest && preflightFieldOf(plan, key)),
    };
  });
  // A test is no difference. Nor is a hook that is created for each run and deleted afterwards.
  const hooksDiffer = runs.some(
    (object, index) =>
      (hooks[index]?.change ?? 'unchanged') !== 'unchanged' &&
      object.hook &&
      !object.events.every(isTestEvent) &&
      !isDeletedAfterRunning(object, desired, 'ifSucceeded'),
  );
  const withdrawn = removals.flatMap(({ member, withdrawal }) =>
    withdrawal ? { ...member, reason: 'NotOurs', message: withdrawal.message } : [],
  );
  const kept = [...plan.kept, ...withdrawn].map((each) => keptObjectOf(each, desired));
  const release = releaseSummaryOf(plan);
  const report = {
    apiVersion: API_VERSION,
    kind: 'Report',
    command: 'diff',
    durationMs: 0,
    objects,
    ...(hooks.length > 0 && { hooks }),
    ...(kept.length > 0 && { kept }),
    ...(release && { release }),
  } as const;
  const unfinished = desired.action === 'uninstall' && unfinishedUninstallError(plan.kept, 'cannot');
  if (problems.length === 0 && unfinished) return { ...report, outcome: 'error', error: unfinished };
  const differs = hooksDiffer || objects.some(({ change }) => change !== 'unchanged');
  if (problems.length === 0) return { ...report, outcome: differs ? 'pending' : 'ready' };
  const verb = desired.action === 'rollback' || desired.action === 'uninstall' ? desired.action : 'apply';
  return {
    ...report,
    outcome: 'error',
    problems,
    error: { reason: 'Refused', message: `${verb} would be refused: ${problemCountText(problems)}` },
  };
}

function isListedAsHook({ hook, events }: CheckedObject): boolean {
  return hook !== undefined && !events.includes(RESTORE_EVENT);
}

/** The hooks that are written under this object's name, each with its own events. */
function hookRunsOf(object: CheckedObject): readonly CheckedObject[] {
  const own = { ...object, events: object.events.filter(({ name }) => variantAt(object, name) === object) };
  const variants = object.variants?.filter(({ events }) => !events.includes(NEW_KEYS_EVENT)) ?? [];
  return [...(isListedAsHook(object) && own.events.length > 0 ? [own] : []), ...variants];
}

function hookContentOf(
  object: CheckedObject,
  masker: Masker,
  unifiedDiff: UnifiedDiff,
): Pick<PlannedHook, 'change' | 'fields' | 'unified'> {
  const { live, desired, recreates } = object.check;
  // Fields that the server and controllers added to the old hook will be added to the new one too, so they are no
  // change.
  const isSame = live && recreates && isAppliedAlready(desired, live);
  if (isSame) return { change: 'unchanged', fields: [], unified: '' };
  const { change, fields, unified } = objectDiff(object, undefined, masker, unifiedDiff);
  return { change, fields, unified };
}

/** Whether the live object has every value of the manifest, and no applied field that the manifest lacks. */
function isAppliedAlready(desired: KubeObject, live: KubeObject): boolean {
  const applied = managedFieldsOf(live).filter(({ operation, subresource }) => operation === 'Apply' && !subresource);
  const isDropped = (id: string): boolean =>
    valueAtField(desired, pathOfId(id)) === undefined && valueAtField(live, pathOfId(id)) !== undefined;
  return (
    firstDifferingField(contentOf(desired), live as Json, '', isStoredAs) === undefined &&
    ![...fieldsOf(...applied)].some(isDropped)
  );
}

/**
 * The preview of `checkedPlan`, which is `plan` with preflight's findings. To save time, the diffs of existing objects
 * are computed while preflight waits for the server.
 */
export async function previewDuringPreflight(
  checkedPlan: Promise<Plan>,
  plan: Plan,
  masker: Masker,
): Promise<DiffReport> {
  const unifiedDiff = unifiedDiffsOfRun();
  const prepared = new Map<CheckedObject, ObjectDiff>();
  const { version } = masker;
  const settled = checkedPlan.then(
    () => true,
    () => true,
  );
  for (const object of plan.objects.values()) {
    if (await Promise.race([settled, setImmediate(false)])) break;
    if (object.check.live && !object.hook) prepared.set(object, objectDiff(object, undefined, masker, unifiedDiff));
  }
  const final = await checkedPlan;
  // If preflight has read a new Secret, its value may be unmasked in those diffs, so they are computed again.
  return masker.version === version ? previewOf(final, masker, unifiedDiff, prepared) : previewOf(final, masker);
}

/** Whether the run would change the cluster, and so needs the user's confirmation. */
export function actsOnCluster({ release, hooks, objects }: DiffReport): boolean {
  if (release && (hooks || release.action === 'uninstall')) return true;
  return objects.some(({ change, migrates, deletesPods }) => change !== 'unchanged' || migrates || deletesPods);
}

const NO_DIFFERENCE = {
  change: 'unchanged',
  fields: [],
  unified: '',
  replacesPods: false,
  recreates: false,
  migrates: false,
  staleAnnotation: false,
  conflicts: [],
  conflictCount: 0,
} as const;

function cascadeFieldOf(deletion: Removal | ApplyCheck['deletion']): Pick<ObjectDiff, 'goesAlong'> {
  return deletion && 'cascade' in deletion && deletion.cascade.length > 0
    ? { goesAlong: deletion.cascade.map(refOf) }
    : {};
}

function removalDiff(removal: Removal, masker: Masker, unifiedDiff: UnifiedDiff): ObjectDiff {
  const { live, withdrawal } = removal;
  const [was, willBe] = masker.states(live, [contentOf(live), withdrawal ? contentOf(withdrawal.after) : {}]);
  return {
    ...refOf(live),
    ...NO_DIFFERENCE,
    change: withdrawal ? 'updated' : 'deleted',
    fields: fieldChanges(was, willBe, treeOf(fieldsOf(...managedFieldsOf(live)))),
    unified: unifiedDiff(was, willBe),
    replacesPods: withdrawal !== undefined && replacesPods({ live, after: withdrawal.after }),
    ...cascadeFieldOf(removal),
  };
}

type WriteDiff = ObjectDiff & Required<Pick<PlannedHook, 'change'>>;

function objectDiff(
  object: CheckedObject,
  predecessor: KubeObject | undefined,
  masker: Masker,
  unifiedDiff: UnifiedDiff,
): WriteDiff {
  const { desired, check, unchecked } = object;
  const { live, after, change, recreates = false } = check;
  const [was, willBe] = change === 'unchanged' ? [{}, {}] : masker.states(desired, contentsOf(check));
  const compared = predecessor
    ? masker.states(desired, contentsOf({ ...check, live: predecessor }))
    : ([was, willBe] as const);
  return {
    ...refWithSourceOf(object),
    change,
    fields:
      change === 'unchanged'
        ? []
        : fieldChanges(
            was,
            willBe,
            treeOf(fieldsOf(...(live ? managedFieldsOf(live) : []), ...managedFieldsOf(after))),
          ).flatMap(bySource),
    unified: change === 'unchanged' ? '' : unifiedDiff(...compared),
    ...(predecessor && { forerunner: predecessor.metadata.name, keys: keyChanges(predecessor, after) }),
    replacesPods: replacesPods(check),
    recreates,
    ...cascadeFieldOf(check.deletion),
    migrates: isMigration(check),
    staleAnnotation: live !== undefined && isAnnotationStale(live),
    conflicts: listedConflicts(check.conflicts, desired, masker).map(({ steps: _, ...conflict }) => conflict),
    conflictCount: check.conflicts.length,
    ...(unchecked && { unchecked }),
  };
}
