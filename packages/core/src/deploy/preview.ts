import { setImmediate } from 'node:timers/promises';
import type { Masker } from '../mask/masker.js';
import { sameJson, valueAt } from '../model/json.js';
import { templateOf } from '../model/kinds.js';
import { groupKindOf, type KubeObject, keyOf, type ObjectRef, type Place, refOf } from '../model/object.js';
import { API_VERSION, type FieldChange, type Forecast, type Report } from '../model/report.js';
import { contentOf, fieldChanges } from './diff/field-changes.js';
import { type UnifiedDiff, unifiedDiffsOfRun } from './diff/unified.js';
import type { Conflict } from './ownership/conflicts.js';
import { treeOf } from './ownership/field-set.js';
import { isAnnotationStale } from './ownership/last-applied.js';
import { entriesOf, fieldsOf } from './ownership/managers.js';
import { forecastsIn, type Plan, type Removal } from './plan/plan.js';
import { problemTally } from './plan/problems.js';
import { type Check, changeOf, contentsOf, migrates } from './survey/check-object.js';
import type { Checked } from './survey/check-set.js';
import type { Item } from './survey/items.js';
import { reportedConflicts } from './survey/masking.js';

type Write = 'created' | 'updated' | 'unchanged';

export interface ObjectDiff<Change = Write> extends ObjectRef {
  readonly change: Change;
  readonly fields: readonly FieldChange[];
  /** The hunks of a unified diff of the YAML. */
  readonly unified: string;
  readonly replacesPods: boolean;
  /** It will be deleted and created again. */
  readonly recreates: boolean;
  /** Its ownership will move to server-side apply. */
  readonly migrates: boolean;
  /** The last-applied annotation no longer matches the object. */
  readonly staleAnnotation: boolean;
  /** The first ten. */
  readonly conflicts: readonly Conflict[];
  /** How many there are in all. Always set; optional only so that a report built by hand still compiles. */
  readonly conflictCount?: number;
  /** Why the server could not check it. The changes are then an estimate, without defaults. */
  readonly unchecked?: string;
  /** The broken pods that a rollback deletes, since this StatefulSet would wait on them for ever. */
  readonly deletesPods?: readonly string[];
  /** The causes that are foreseen. */
  readonly preflight?: readonly Forecast[];
  /** The generated object that this new one replaces. `unified` then compares the two. */
  readonly forerunner?: string;
  readonly source?: Place;
}

export interface PlannedHook extends ObjectRef {
  /** Such as `pre-upgrade`. */
  readonly events: readonly string[];
  /** In a release, where a hook is not among the objects. */
  readonly preflight?: readonly Forecast[];
  readonly source?: Place;
}

export interface DiffReport<Change = Write> extends Omit<Report, 'objects' | 'outcome' | 'unknownSince' | 'rollback'> {
  readonly command: 'diff';
  /** `ready`: nothing would change. `pending`: something would. `error`: the apply would be refused. */
  readonly outcome: 'ready' | 'pending' | 'error';
  readonly objects: readonly ObjectDiff<Change>[];
  /** The hooks that will run. */
  readonly hooks?: readonly PlannedHook[];
}

/** Only a release deletes objects. */
export type ReleaseDiff = DiffReport<Write | 'deleted'>;

/** A plan that deletes nothing for good, as `diff` prints it. */
export function previewOf(
  plan: Plan,
  masker: Masker,
  unifiedDiff = unifiedDiffsOfRun(),
  prepared: ReadonlyMap<Checked, ObjectDiff> = new Map(),
): DiffReport {
  const { problems, scheme, blockingPods, kept } = plan;
  const checked = [...plan.objects.values()];
  // A release's hooks run each time, so they are no difference. Without one, a hook runs only if it is new or changed.
  const objects = checked
    .filter(({ item }) => !(item.hook && scheme.membership))
    .map((each) => {
      const deletesPods = blockingPods.get(each.item.key)?.pods;
      const diff = prepared.get(each) ?? objectDiff(each, plan.forerunners.get(each.item.key), masker, unifiedDiff);
      return { ...diff, ...(deletesPods?.length ? { deletesPods } : {}), ...forecastsIn(plan, each.item.key) };
    });
  const hooks = checked.flatMap(({ item, check }) =>
    item.hook && (scheme.membership || !check.live || check.recreates)
      ? { ...plannedHook(item), ...(scheme.membership && forecastsIn(plan, item.key)) }
      : [],
  );
  const report = {
    apiVersion: API_VERSION,
    kind: 'Report',
    command: 'diff',
    durationMs: 0,
    objects,
    ...(hooks.length > 0 && { hooks }),
    ...(kept.length > 0 && { kept }),
  } as const;
  if (problems.length === 0)
    return { ...report, outcome: objects.every(({ change }) => change === 'unchanged') ? 'ready' : 'pending' };
  return {
    ...report,
    outcome: 'error',
    problems,
    error: { reason: 'Refused', message: `apply would be refused: ${problemTally(problems)}` },
  };
}

/** Works out the changes to existing objects while preflight, which makes `foreseen` of the plan, waits for the server. */
export async function previewWhile(foreseen: Promise<Plan>, plan: Plan, masker: Masker): Promise<DiffReport> {
  const [unifiedDiff, prepared] = [unifiedDiffsOfRun(), new Map<Checked, ObjectDiff>()];
  const settled = foreseen.then(
    () => true,
    () => true,
  );
  for (const each of plan.objects.values()) {
    if (await Promise.race([settled, setImmediate(false)])) break;
    if (each.check.live) prepared.set(each, objectDiff(each, undefined, masker, unifiedDiff));
  }
  return previewOf(await foreseen, masker, unifiedDiff, prepared);
}

/** The same with its deletions, in the order in which they are made. */
export function releasePreviewOf(plan: Plan, masker: Masker): ReleaseDiff {
  const unifiedDiff = unifiedDiffsOfRun();
  const report = previewOf(plan, masker, unifiedDiff);
  const deletions = plan.phases
    .flat()
    .flatMap(({ action, ref }) => (action === 'remove' && plan.removals.get(keyOf(ref))) || [])
    .map((removal) => removalDiff(removal, masker, unifiedDiff));
  const outcome = report.outcome === 'ready' && deletions.length > 0 ? 'pending' : report.outcome;
  return { ...report, outcome, objects: [...report.objects, ...deletions] };
}

function plannedHook({ desired, events, manifest: { place } }: Item): PlannedHook {
  return { ...refOf(desired), events: events.map(({ name }) => name), ...(place && { source: place }) };
}

function removalDiff({ live }: Removal, masker: Masker, unifiedDiff: UnifiedDiff): ObjectDiff<'deleted'> {
  const [was, willBe] = masker.states(live, [contentOf(live), {}]);
  return {
    ...refOf(live),
    change: 'deleted',
    fields: fieldChanges(was, willBe, treeOf(fieldsOf(...entriesOf(live)))),
    unified: unifiedDiff(was, willBe),
    replacesPods: false,
    recreates: false,
    migrates: false,
    staleAnnotation: false,
    conflicts: [],
    conflictCount: 0,
  };
}

function objectDiff(
  { item, check, unchecked }: Checked,
  forerunner: KubeObject | undefined,
  masker: Masker,
  unifiedDiff: UnifiedDiff,
): ObjectDiff {
  const { live, after, recreates = false } = check;
  const change = changeOf(check, item);
  const [was, willBe] = change === 'unchanged' ? [{}, {}] : masker.states(item.desired, contentsOf(check, item));
  const compared = forerunner
    ? masker.states(item.desired, contentsOf({ live: forerunner, after }, item))
    : ([was, willBe] as const);
  const { place } = item.manifest;
  return {
    ...refOf(item.desired),
    change,
    fields:
      change === 'unchanged'
        ? []
        : fieldChanges(was, willBe, treeOf(fieldsOf(...(live ? entriesOf(live) : []), ...entriesOf(after)))),
    unified: change === 'unchanged' ? '' : unifiedDiff(...compared),
    ...(forerunner && { forerunner: forerunner.metadata.name }),
    replacesPods: replacesPods(check),
    recreates,
    migrates: migrates(check),
    staleAnnotation: live !== undefined && isAnnotationStale(live),
    ...reportedConflicts(check.conflicts, item.desired, masker),
    ...(unchecked && { unchecked }),
    ...(place && { source: place }),
  };
}

export function replacesPods({ live, after, recreates }: Check): boolean {
  if (!live || !templateOf(live)) return false;
  if (recreates) return true;
  const rolls =
    /^(Deployment|StatefulSet|DaemonSet)\.apps$/.test(groupKindOf(live)) &&
    valueAt(after, 'spec', 'updateStrategy', 'type') !== 'OnDelete';
  return rolls && !sameJson(templateOf(live), templateOf(after));
}
