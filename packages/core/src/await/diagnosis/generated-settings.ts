import { type Configuration, configurationOf } from '../../model/configuration.js';
import { type KeyChange, keyChanges } from '../../model/key-changes.js';
import { containersOf, POD, type PodTemplate } from '../../model/kinds.js';
import { keyOf } from '../../model/object.js';
import { stemOf } from '../../model/references.js';
import type { RecentChange } from '../../model/report.js';
import type { Evidence } from '../snapshot/evidence.js';
import { KEY_COMPARISON } from '../snapshot/lookups.js';

const MAX_KEYS = 10;

/** The generated ConfigMaps and Secrets that the template has given up for others, with the keys that differ. */
export function replacedSettings(
  before: PodTemplate,
  now: PodTemplate,
  namespace: string | undefined,
  evidence: Evidence,
): readonly RecentChange[] {
  const givenUp = readOnlyBy(before, now);
  return readOnlyBy(now, before).flatMap(({ kind, name }) => {
    const stem = stemOf(name);
    const old = stem && givenUp.find((each) => each.kind === kind && stemOf(each.name) === stem);
    if (!old) return [];
    const keys = keysBetween(kind, namespace, old.name, name, evidence);
    return {
      object: { apiVersion: 'v1', kind, ...(namespace && { namespace }), name },
      forerunner: old.name,
      ...(keys && { keys: keys.slice(0, MAX_KEYS) }),
      ...(keys && keys.length > MAX_KEYS && { unlisted: keys.length - MAX_KEYS }),
    };
  });
}

function readOnlyBy(template: PodTemplate, other: PodTemplate): readonly Configuration[] {
  const others = readBy(other);
  return [...readBy(template)].flatMap(([label, each]) => (others.has(label) ? [] : each));
}

function readBy(template: PodTemplate): ReadonlyMap<string, Configuration> {
  const pod = { ...POD, metadata: { name: '' }, spec: template.spec };
  const all = containersOf(template).flatMap((container) => configurationOf(pod, container));
  return new Map(all.map((each) => [`${each.kind}/${each.name}`, each]));
}

function keysBetween(
  kind: Configuration['kind'],
  namespace: string | undefined,
  oldName: string,
  newName: string,
  evidence: Evidence,
): readonly KeyChange[] | undefined {
  const comparison = evidence.find(KEY_COMPARISON, namespace, `${kind}/${oldName}/${newName}`);
  if (comparison) return comparison.keys;
  // A saved state has nobody to ask, but may hold both objects whole.
  const [old, next] = [oldName, newName].map((name) =>
    evidence.known(keyOf({ apiVersion: 'v1', kind, namespace, name })),
  );
  return old?.data && next?.data ? keyChanges(old, next) : undefined;
}
