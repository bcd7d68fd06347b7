import { completionOf } from '../../model/completion.js';
import { isMap } from '../../model/json.js';
import { holdsData } from '../../model/keep-markers.js';
import { groupBy } from '../../model/multimap.js';
import { type KubeObject, labelOf, refOf } from '../../model/object.js';
import { listText } from '../../model/text.js';
import { isKubectlApply } from '../ownership/adoption.js';
import { dropsReplicas, REPLICAS } from '../ownership/apply-pitfalls.js';
import { ancestorsOf, fieldIdOf, type ManagedPath, pathOfId } from '../ownership/field-set.js';
import { pathText, valueAtField } from '../ownership/fields.js';
import { lastApplied } from '../ownership/last-applied.js';
import {
  appliedFieldsOf,
  describeManager,
  fieldsOf,
  isApplyEntry,
  isControlPlane,
  isManualEdit,
  type ManagedEntry,
  managedFieldsOf,
  revertingTool,
} from '../ownership/managers.js';
import type { CheckedObject } from '../survey/check.js';
import { includesHelm } from './helm-takeover.js';
import type { DeletionPolicy } from './may-delete.js';
import { keptClaimsText } from './recreation.js';

/** Warnings for an apply that will succeed, but may not do what the manifest's author expects. */
export function warningsFor(
  { desired: manifest, hook, check }: CheckedObject,
  { adoption: { manager, from }, membership, rollbackRevision }: DeletionPolicy,
): readonly string[] {
  const { live, desired, after, handover, recreates, deletion, otherOwner, filled = [] } = check;
  if (!live) return [];
  const label = labelOf(refOf(live));
  const ours = appliedFieldsOf(managedFieldsOf(live), manager);
  const previous = lastApplied(live);
  const isDropped = (path: ManagedPath): boolean =>
    (ours.has(fieldIdOf(path)) || valueAtField(previous, path) !== undefined) &&
    [desired, manifest].every((each) => valueAtField(each, path) === undefined);
  const isDroppedButKept = (path: ManagedPath): boolean =>
    isDropped(path) && /^(string|number|boolean)$/.test(typeof valueAtField(after, path));

  const tool = revertingTool(live);
  // A takeover from Helm has a warning of its own, which says how to make Helm forget the release.
  const isReplacingHelm = tool === 'Helm' && membership !== undefined && includesHelm(from);
  const keepsReplicas = handover !== undefined && dropsReplicas(desired, live) && isDropped(REPLICAS);
  const others = (handover?.entries ?? managedFieldsOf(live)).filter(
    (each) => !each.subresource && !isApplyEntry(each, manager),
  );
  const claims = recreates && keptClaimsText(desired, live);
  const isUpdatedInPlace =
    deletion?.is === 'keep' && !check.refusal && !holdsData(live) && deletion.reason !== 'KeepMarker';
  const hasRun = hook && membership && !recreates && !deletion && completionOf(live) === 'succeeded';
  return [
    ...(isUpdatedInPlace ? [`${label} is updated in place, and not created again, since ${deletion.message}`] : []),
    ...(hasRun
      ? [`${label} does not run again, since its delete policy does not let it be replaced. To run it again, delete it`]
      : []),
    ...(claims ? [`${label} is created again; ${claims}`] : []),
    ...(handover?.undone?.length
      ? [`${label} was rolled back with kubectl rollout undo or from watch, which this manifest replaces`]
      : []),
    ...Array.from(groupBy(filled, (each) => each.manager)).flatMap(([fillingManager, fields]) =>
      isControlPlane(fillingManager)
        ? []
        : `${label} keeps ${fieldsText(fields.map(({ path }) => path))}, empty in its manifest and filled by "${fillingManager}"${rollbackRevision ? '' : '; --force-conflicts would empty it'}`,
    ),
    ...(otherOwner && !membership
      ? [`${label} belongs to ${otherOwner}, whose next run may undo this one. Make the change in that set too`]
      : []),
    ...(tool && !isReplacingHelm
      ? [`${label} is managed by ${tool}, which will revert changes made here. Make the change in ${tool} too`]
      : []),
    ...(keepsReplicas ? [`${label} has no replicas in its manifest, and keeps its live count`] : []),
    ...others.flatMap((entry) => {
      if (!recreates && isKubectlApply(entry))
        return `${label} keeps what "${entry.manager}" applied, since the release only adds to it; --from=${entry.manager} removes that`;
      const keptFields = [...fieldsOf(entry)].map(pathOfId).filter(isDroppedButKept);
      if (keptFields.length === 0) return recreates ? [] : byHandWarning(label, entry, manifest, after);
      return `${label} keeps ${fieldsText(keptFields)}, dropped from its manifest but owned by "${entry.manager}"`;
    }),
  ];
}

const MAX_NAMED = 5;

function byHandWarning(label: string, entry: ManagedEntry, manifest: KubeObject, after: KubeObject): readonly string[] {
  const fields = fieldsAddedByHand(entry, manifest, after).map(pathText);
  if (fields.length === 0) return [];
  const names = listText(fields, MAX_NAMED);
  const them = fields.length > 1 ? 'them' : 'it';
  return [
    `${label} keeps ${names}, added by hand with ${describeManager(entry)}; --from=${entry.manager} removes ${them}`,
  ];
}

function fieldsText(paths: readonly ManagedPath[]): string {
  return listText(paths.map(pathText), 1);
}

/** The fields that this entry's kubectl command added, which the manifest lacks and the apply leaves in place. */
function fieldsAddedByHand(entry: ManagedEntry, manifest: KubeObject, after: KubeObject): readonly ManagedPath[] {
  if (!isManualEdit(entry)) return [];
  const fields = fieldsOf(entry);
  const enclosing = ancestorsOf(fields);
  const added = new Map<string, ManagedPath>();
  for (const id of fields) {
    const path = pathOfId(id);
    const value = valueAtField(after, path);
    const isEmpty = value === undefined || (isMap(value) && Object.keys(value).length === 0);
    if (isEmpty || enclosing.has(id) || path[0] === 'f:status' || valueAtField(manifest, path) !== undefined) continue;
    // A whole list item is named once, and not by each of its fields.
    const item = path.findIndex(
      (step, depth) => !step.startsWith('f:') && valueAtField(manifest, path.slice(0, depth + 1)) === undefined,
    );
    const shown = item < 0 ? path : path.slice(0, item + 1);
    added.set(fieldIdOf(shown), shown);
  }
  return [...added.values()];
}
