import { groupBy } from '../../model/multimap.js';
import { type KubeObject, labelOf, refOf } from '../../model/object.js';
import { fieldsAddedByHand } from '../ownership/by-hand.js';
import { type FieldPath, idOf, pathIn } from '../ownership/field-set.js';
import { pathText, valueAtField } from '../ownership/fields.js';
import { lastApplied } from '../ownership/last-applied.js';
import {
  describeManager,
  entriesOf,
  fieldsOf,
  isApplyEntry,
  isControlPlane,
  type ManagedEntry,
  revertingTool,
  toolOf,
} from '../ownership/managers.js';
import type { Adoption } from '../ownership/to-server.js';
import { dropsReplicas, REPLICAS } from '../ownership/traps.js';
import type { Check } from '../survey/check-object.js';
import type { Item } from '../survey/items.js';
import { keptClaims } from './immutable.js';

/** Where an apply will succeed and yet not do what the manifest's author may expect. */
export function warningsFor(
  { desired: manifest, membership }: Item,
  { live, desired, after, handover, recreates, otherOwner, filled = [] }: Check,
  { manager, from }: Adoption,
): readonly string[] {
  if (!live) return [];
  const label = labelOf(refOf(live));
  const [ours, previous] = [
    fieldsOf(...entriesOf(live).filter((each) => isApplyEntry(each, manager))),
    lastApplied(live),
  ];
  const isDropped = (path: FieldPath): boolean =>
    (ours.has(idOf(path)) || valueAtField(previous, path) !== undefined) &&
    [desired, manifest].every((each) => valueAtField(each, path) === undefined);
  const lingers = (path: FieldPath): boolean =>
    isDropped(path) && /^(string|number|boolean)$/.test(typeof valueAtField(after, path));

  const tool = revertingTool(live);
  // The release's report says how to make Helm let go.
  const isReplacingHelm = tool === 'Helm' && membership !== undefined && from.some((each) => toolOf(each) === 'Helm');
  const keepsReplicas = handover !== undefined && dropsReplicas(desired, live) && isDropped(REPLICAS);
  const others = (handover?.entries ?? entriesOf(live)).filter(
    (each) => !each.subresource && !isApplyEntry(each, manager),
  );
  const claims = recreates && keptClaims(desired, live);
  return [
    ...(claims ? [`${label} is created again; ${claims}`] : []),
    ...(handover?.undone?.length
      ? [`${label} was rolled back with kubectl rollout undo or from watch, which this manifest replaces`]
      : []),
    ...Array.from(groupBy(filled, (each) => each.manager)).flatMap(([filler, [first, ...more]]) =>
      isControlPlane(filler)
        ? []
        : `${label} keeps ${fieldsText(first.path, more.length)}, empty in its manifest and filled by "${filler}"; --force-conflicts would empty it`,
    ),
    ...(otherOwner && !membership ? [`${label} belongs to ${otherOwner}, whose next run may undo this one`] : []),
    ...(tool && !isReplacingHelm ? [`${label} is managed by ${tool}, which will revert changes made here`] : []),
    ...(keepsReplicas ? [`${label} has no replicas in its manifest, and keeps its live count`] : []),
    ...others.flatMap((entry) => {
      const [first, ...more] = [...fieldsOf(entry)].map(pathIn).filter(lingers);
      if (!first) return recreates ? [] : byHandWarning(label, entry, manifest, after);
      return `${label} keeps ${fieldsText(first, more.length)}, dropped from its manifest but owned by "${entry.manager}"`;
    }),
  ];
}

const MAX_NAMED = 5;

function byHandWarning(label: string, entry: ManagedEntry, manifest: KubeObject, after: KubeObject): readonly string[] {
  const fields = fieldsAddedByHand(entry, manifest, after).map(pathText);
  if (fields.length === 0) return [];
  const names = `${fields.slice(0, MAX_NAMED).join(', ')}${fields.length > MAX_NAMED ? ` and ${fields.length - MAX_NAMED} more` : ''}`;
  const them = fields.length > 1 ? 'them' : 'it';
  return [
    `${label} keeps ${names}, added by hand with ${describeManager(entry)}; --from=${entry.manager} removes ${them}`,
  ];
}

function fieldsText(first: FieldPath, more: number): string {
  return `${pathText(first)}${more > 0 ? ` and ${more} more` : ''}`;
}
