import type { Masker } from '../../mask/masker.js';
import { keysOf } from '../../model/configuration.js';
import { belongsTo } from '../../model/membership.js';
import { groupKindOf, type KubeObject, keyOf, keyOfObject, refOf } from '../../model/object.js';
import type { Problem } from '../../model/report.js';
import { listText } from '../../model/text.js';
import { isWaived, waiverFlag } from '../../model/waivers.js';
import { isApplyEntry, managedFieldsOf, toolOf } from '../ownership/managers.js';
import { helmOwnerOf } from '../ownership/membership.js';
import type { CheckedObject } from '../survey/check.js';
import { type DesiredState, isDeploy } from './plan.js';
import { problem } from './problems.js';
import { changedKeys } from './startup-reads.js';

const MAX_NAMED = 5;

/** Whether one of these field managers is Helm's. */
export function includesHelm(managers: readonly string[] = []): boolean {
  return managers.some((manager) => toolOf(manager) === 'Helm');
}

/** The keys whose present values the write replaces or removes. */
function overwrittenKeys(live: KubeObject, after: KubeObject): readonly string[] {
  const present = new Set(keysOf(live));
  return changedKeys(live, after).filter((key) => present.has(key));
}

function isTakenFromHelm(
  live: KubeObject,
  { action, membership, policy: { adoption }, release }: DesiredState,
): boolean {
  if (!isDeploy(action)) return false;
  // A failed takeover has already put our marks on Helm's objects, so the record says whether it is still going on.
  if (release?.record.helmReleases?.length)
    return !release.record.members.some(
      (each) => each.ownership.state === 'creating' && keyOf(each) === keyOfObject(live),
    );
  const entries = managedFieldsOf(live);
  const hasHelmsMarks = helmOwnerOf(live) !== undefined;
  const isOurs = membership
    ? belongsTo(live, membership)
    : entries.some((each) => isApplyEntry(each, adoption.manager));
  if (includesHelm(adoption.from)) return hasHelmsMarks || !isOurs;
  return (
    membership !== undefined && !isOurs && (hasHelmsMarks || includesHelm(entries.map(({ manager = '' }) => manager)))
  );
}

/**
 * Refuses a takeover from Helm that would change a Secret's values. A chart that generates a password gives a new one
 * at each render, while the database still expects the first.
 */
export function changedSecretProblems(
  { manifest, desired, check: { live, after } }: CheckedObject,
  state: DesiredState,
  { waive, masker }: { readonly waive?: readonly string[] | undefined; readonly masker: Masker },
): readonly Problem[] {
  if (!live || groupKindOf(live) !== 'Secret' || !isTakenFromHelm(live, state)) return [];
  const keys = overwrittenKeys(live, after);
  if (keys.length === 0 || isWaived('SecretChanged', desired, waive)) return [];
  const named = masker.paths(listText(keys, MAX_NAMED));
  const remedy = state.release?.chart
    ? "Give the chart the live value, or the Secret's name if it takes an existing one. With --reuse-values, Helm's other values stay"
    : 'Use --chart, whose render can look the live value up, or give the chart that value';
  return [
    problem(manifest, 'SecretChanged', `taking it over from Helm would replace or remove the live value of ${named}`, {
      advice: `${remedy}. If it is meant to change, pass ${waiverFlag('SecretChanged', refOf(live))}`,
    }),
  ];
}
