import { DAEMON_SET, DEPLOYMENT, isConfigMapOrSecret, STATEFUL_SET, templateOf } from '../../model/kinds.js';
import { groupBy } from '../../model/multimap.js';
import { groupKindOf, type KubeObject, keyOf, labelOf, refOf } from '../../model/object.js';
import { referencesOf } from '../../model/references.js';
import { kubectl } from '../../model/text.js';
import { replacesPods } from '../plan/changes.js';
import type { Plan } from '../plan/plan.js';
import type { CheckedObject } from '../survey/check.js';
import type { PlannedCluster } from './planned-cluster.js';
import { keysOf, requirementsOf } from './requirements.js';
import { changedKeys, readsAtStartUp, stemOf } from './start-up.js';
import { replicasOf } from './subject.js';

const RESTARTABLE = [DEPLOYMENT, STATEFUL_SET, DAEMON_SET];
/** So few changes, and no workload, are an edit for workloads that the set does not have. More are data in bulk. */
const FEW = 10;

function isSettings({ desired }: CheckedObject): boolean {
  return isConfigMapOrSecret(desired);
}

/** A warning for each changed ConfigMap or Secret that running pods will go on without. */
export async function staleSettingsWarnings(
  cluster: PlannedCluster,
  hintFlags: readonly string[],
  mayRead: boolean,
): Promise<readonly string[]> {
  const warnings: string[] = [];
  for (const [namespace, near] of groupBy(cluster.set, ({ desired }) => desired.metadata.namespace)) {
    const changes = near.filter(isSettings).flatMap(({ check: { live, after, refusal } }) => {
      const keys = live && !refusal && changedKeys(live, after);
      return keys && keys.size > 0 ? { after, keys } : [];
    });
    if (changes.length === 0) continue;
    const own = near
      .map(({ check }) => check)
      .filter(({ after }) => RESTARTABLE.some((kind) => groupKindOf(after) === groupKindOf(kind)));
    const looksAround = mayRead && own.length === 0 && changes.length <= FEW;
    const others = looksAround ? await Promise.all(RESTARTABLE.map((kind) => cluster.list(kind, namespace))) : [];
    const running = [
      ...own.flatMap((check) => (check.live && replicasOf(check.live) > 0 && !replacesPods(check) ? check.after : [])),
      ...others.flatMap((each) => each ?? []),
    ].filter((workload) => replicasOf(workload) > 0);
    for (const { after, keys } of changes) warnings.push(...warningsOf(after, keys, running, hintFlags));
  }
  return warnings;
}

function warningsOf(
  settings: KubeObject,
  changed: ReadonlySet<string>,
  running: readonly KubeObject[],
  hintFlags: readonly string[],
): readonly string[] {
  const [label, keys] = [labelOf(refOf(settings)), new Set(keysOf(settings))];
  const lostKeyOf = (after: KubeObject): string | undefined =>
    requirementsOf({ after, spec: templateOf(after)?.spec ?? { containers: [] }, at: [] }).find(
      ({ kind, name, key }) =>
        kind === settings.kind && name === settings.metadata.name && key && changed.has(key) && !keys.has(key),
    )?.key;
  // A restart would stop these.
  const broken = running.filter(lostKeyOf);
  const warnings = broken.map(
    (each) =>
      `${label} loses the key "${lostKeyOf(each)}", without which the next pod of ${labelOf(refOf(each))} will not start`,
  );
  const stale = running
    .filter((each) => !broken.includes(each) && !restartsByItself(each) && readsAtStartUp(each, settings, changed))
    .map((each) => labelOf(refOf(each)));
  if (stale.length === 0) return warnings;
  const command = kubectl(settings.metadata.namespace, 'rollout', 'restart', ...stale, ...hintFlags);
  return [
    ...warnings,
    `${label} changes, but ${stale.join(', ')} will not restart, and pods read it only at start-up. After the apply, run: ${command}`,
  ];
}

// The annotations are those of stakater/Reloader.
function restartsByItself({ metadata: { annotations = {} } }: KubeObject): boolean {
  return Object.entries(annotations).some(
    ([key, value]) => /reloader\.stakater\.com\/(auto|reload|search)$/.test(key) && value !== 'false',
  );
}

/** For each new generated ConfigMap or Secret, the one of the same stem that a workload, or the release, gives up for it. */
export async function predecessorsIn(plan: Plan, cluster: PlannedCluster): Promise<ReadonlyMap<string, KubeObject>> {
  const generated = cluster.set.filter((each) => isSettings(each) && !each.check.live && stemOf(each.key));
  if (generated.length === 0) return new Map();
  const givenUp = cluster.set.flatMap(({ check: { live, after } }) => {
    const kept = referencesOf(after);
    return [...(live ? referencesOf(live) : [])].filter((key) => !kept.has(key));
  });
  const byStem = new Map([...plan.removals.keys(), ...givenUp].map((key) => [stemOf(key), key]));
  const pairs = await Promise.all(
    generated.map(async (item) => {
      const key = byStem.get(stemOf(item.key));
      const desired = { ...item.desired, metadata: { ...item.desired.metadata, name: key?.split('/').at(-1) ?? '' } };
      const old =
        key &&
        (plan.removals.get(key)?.live ??
          (await cluster.attempt(undefined, () => cluster.reader.getWhole(item.resource, desired))));
      return old ? [[keyOf(refOf(item.desired)), old] as const] : [];
    }),
  );
  return new Map(pairs.flat());
}
