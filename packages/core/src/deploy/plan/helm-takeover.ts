import type { Masker } from '../../mask/masker.js';
import { keysOf } from '../../model/configuration.js';
import { belongsTo } from '../../model/membership.js';
import { groupKindOf, type KubeObject, refOf } from '../../model/object.js';
import type { Problem } from '../../model/report.js';
import { isWaived, waiverFlag } from '../../model/waivers.js';
import { entriesOf, isApplyEntry, toolOf } from '../ownership/managers.js';
import { helmReleaseOf } from '../ownership/membership.js';
import type { CheckedObject } from '../survey/check.js';
import type { DesiredState } from './plan.js';
import { problem } from './problems.js';
import { changedKeys } from './start-up.js';

const MAX_NAMED = 5;

export function namesHelm(managers: readonly string[] = []): boolean {
  return managers.some((manager) => toolOf(manager) === 'Helm');
}

/** The keys whose present values the write replaces or removes. */
export function overwrittenKeys(live: KubeObject, after: KubeObject): readonly string[] {
  const present = new Set(keysOf(live));
  return changedKeys(live, after).filter((key) => present.has(key));
}

/** A chart that generates a password gives a new one at each render, while the database still has the first. */
export function changedSecretProblems(
  { manifest, desired, check: { live, after } }: CheckedObject,
  { membership, policy: { adoption }, release }: DesiredState,
  { waive, masker }: { readonly waive?: readonly string[] | undefined; readonly masker: Masker },
): readonly Problem[] {
  if (!live || groupKindOf(live) !== 'Secret' || release?.restores) return [];
  const entries = entriesOf(live);
  const isOurs = membership
    ? belongsTo(live, membership)
    : entries.some((entry) => isApplyEntry(entry, adoption.manager));
  const isHelms = helmReleaseOf(live) !== undefined || namesHelm(entries.map(({ manager = '' }) => manager));
  if (isOurs || !(namesHelm(adoption.from) || (membership && isHelms))) return [];
  const keys = overwrittenKeys(live, after);
  if (keys.length === 0 || isWaived('SecretChanged', desired, waive)) return [];
  const named = `${masker.paths(keys.slice(0, MAX_NAMED).join(', '))}${keys.length > MAX_NAMED ? ' and more' : ''}`;
  const remedy = release?.chart
    ? "Give the chart the live value in its values, or the Secret's name if it takes an existing one"
    : 'Use --chart, whose render can look the live value up, or give the chart that value';
  return [
    problem(manifest, 'SecretChanged', `taking it over from Helm would replace or remove the live value of ${named}`, {
      advice: `${remedy}. If it is meant to change, pass ${waiverFlag('SecretChanged', refOf(live))}`,
    }),
  ];
}
