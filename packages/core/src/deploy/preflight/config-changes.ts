// What a changed ConfigMap or Secret means for the workloads that this run does not restart.

import { requirementsOf } from '../../await/links/requirements.js';
import { completionOf } from '../../model/completion.js';
import { keysOf } from '../../model/configuration.js';
import { hookOf } from '../../model/hooks.js';
import { valueAt } from '../../model/json.js';
import {
  CRON_JOB,
  DAEMON_SET,
  DEPLOYMENT,
  isConfigMapOrSecret,
  isKind,
  runsToCompletion,
  STATEFUL_SET,
  templateOf,
} from '../../model/kinds.js';
import { groupBy } from '../../model/multimap.js';
import { isBuiltIn, type KubeObject, keyOf, keyOfObject, labelOf, refOf } from '../../model/object.js';
import { nameWithoutHash, referencedKeysOf } from '../../model/references.js';
import { kubectl } from '../../model/text.js';
import { isRestartable } from '../ownership/restart-marks.js';
import { replacesPods } from '../plan/changes.js';
import type { Plan } from '../plan/plan.js';
import { isRestartedByReloader } from '../plan/reloader.js';
import { changedKeys, mountsBySubPath, readsAtStartUp } from '../plan/startup-reads.js';
import type { ObjectFinding, PlannedChange, PlannedCluster } from './planned-cluster.js';
import { replicasOf } from './starting-workload.js';

const WORKLOADS = [DEPLOYMENT, STATEFUL_SET, DAEMON_SET];

function changedConfigIn(cluster: PlannedCluster): ReadonlyMap<string | undefined, readonly PlannedChange[]> {
  const changes = cluster.changes.filter(
    ({ live, after }) => isConfigMapOrSecret(live) && changedKeys(live, after).length > 0,
  );
  return groupBy(changes, ({ live }) => live.metadata.namespace);
}

interface RemovedKey {
  readonly after: KubeObject;
  readonly key: string;
}

function removedKeysOf({ live, after }: Pick<PlannedChange, 'live' | 'after'>): readonly RemovedKey[] {
  const kept = new Set(keysOf(after));
  return keysOf(live).flatMap((key) => (kept.has(key) ? [] : { after, key }));
}

/** A finding for each remaining workload that needs a key which its ConfigMap or Secret is about to lose. */
export async function lostKeyFindings(cluster: PlannedCluster): Promise<readonly ObjectFinding[]> {
  const findings: ObjectFinding[] = [];
  for (const [namespace, changes] of changedConfigIn(cluster)) {
    const losses = changes.flatMap(removedKeysOf);
    if (losses.length === 0) continue;
    const listed = await Promise.all([...WORKLOADS, CRON_JOB].map((kind) => cluster.list(kind, namespace)));
    const own = cluster.set.map(({ check }) => check.after).filter(({ metadata }) => metadata.namespace === namespace);
    const staying = [...new Set([...own, ...listed.flatMap((each) => each ?? [])])].filter(
      (object) =>
        templateOf(object) &&
        !cluster.isPruned(object) &&
        !hookOf(object) &&
        !runsToCompletion(object) &&
        !completionOf(object),
    );
    for (const object of staying) {
      // A workload that did not need the key before loses nothing that worked. `referenceFaults` reports it instead.
      const member = cluster.inSet(refOf(object));
      const live = member ? member.check.live : object;
      const needed = losses.filter((loss) => live && lostKeysOf(live, [loss], cluster).length > 0);
      findings.push(...lostKeysOf(object, needed, cluster));
    }
  }
  return findings;
}

function lostKeysOf(
  object: KubeObject,
  losses: readonly RemovedKey[],
  cluster: PlannedCluster,
): readonly ObjectFinding[] {
  const requirements = requirementsOf(object);
  return losses.flatMap(({ after: config, key }): ObjectFinding | [] => {
    const { kind, metadata } = config;
    const need = requirements.find(
      ({ ref, items }) => ref.kind === kind && ref.name === metadata.name && items?.some((item) => item.key === key),
    );
    if (!need && !mountsBySubPath(object, config, key)) return [];
    const finding = {
      reason: 'MissingKey',
      severity: 'stuck',
      message: `${kind} "${metadata.name}" has no key "${cluster.masker.paths(key)}"`,
      harm: 'It has that key now, and without it no pod of this template can start again',
      advice: 'Keep the key until no template needs it',
      container: need?.container,
      at: need?.at ?? [],
    } as const;
    return { key: keyOfObject(object), object, finding, causedBy: config };
  });
}

/**
 * Findings for an immutable ConfigMap or Secret that is created again with new values. The kubelet keeps its copy while
 * any pod on the node uses it, so a pod that starts beside an old one still gets the old values.
 */
export function cachedValueFindings(cluster: PlannedCluster): readonly ObjectFinding[] {
  const sources = cluster.set.filter(
    ({ check: { live, after } }) => live?.immutable && changedKeys(live, after).length > 0,
  );
  return sources.flatMap((source) => {
    const readers = cluster.set.filter(
      ({ hook, check: { live } }) =>
        live && !hook && isRestartable(live) && replicasOf(live) > 0 && referencedKeysOf(live).has(source.key),
    );
    const restarted = readers.filter(({ restartsFor }) => restartsFor?.includes(source.key));
    const [first] = restarted;
    if (!first || (readers.length === 1 && stopsAllPodsFirst(first.check.after))) return [];
    const finding = {
      reason: 'ImmutableInUse',
      severity: 'stuck',
      message: `${labelOf(refOf(source.desired))} is immutable, and the kubelet keeps its old values while a pod on the node uses them`,
      harm: 'New pods would run with the old values, and the new ones would go live untried at some later start',
      advice: 'Give the new values a new name',
      at: [],
    } as const;
    return { key: first.key, object: first.check.after, finding, causedBy: source.desired };
  });
}

/** Whether a node has none of its old pods left when a new one starts there. */
function stopsAllPodsFirst(workload: KubeObject): boolean {
  if (isKind(workload, DAEMON_SET)) return !workload.spec?.updateStrategy?.rollingUpdate?.maxSurge;
  if (isKind(workload, STATEFUL_SET)) return replicasOf(workload) === 1;
  return valueAt(workload, 'spec', 'strategy', 'type') === 'Recreate';
}

/** A warning for each changed ConfigMap or Secret whose new values running pods will not see. */
export async function staleConfigWarnings(
  cluster: PlannedCluster,
  hintFlags: readonly string[],
  mayRead: boolean,
): Promise<readonly string[]> {
  const warnings: string[] = [];
  for (const [namespace, changes] of changedConfigIn(cluster)) {
    const own = cluster.set.flatMap(({ hook, restartsFor, check: { live, after, recreates } }) => {
      const isRestarted = restartsFor?.length || replacesPods({ live, after, recreates });
      return live && !hook && !isRestarted && live.metadata.namespace === namespace ? after : [];
    });
    // Workloads outside the set are only named as a help, so a failure to list them is not reported.
    const listed = await Promise.all(
      (mayRead ? WORKLOADS : []).map((kind) => cluster.attempt(undefined, () => cluster.reader.list(kind, namespace))),
    );
    const others = listed.flatMap((each) => each ?? []).filter((object) => !cluster.inSet(refOf(object)));
    const running = [...own, ...others].filter(
      (object) => replicasOf(object) > 0 && !runsToCompletion(object) && !isKind(object, CRON_JOB),
    );
    const reads = running.flatMap((reader) => Array.from(referencedKeysOf(reader), (key) => ({ key, reader })));
    const readsByKey = groupBy(reads, ({ key }) => key);
    for (const { live, after } of changes) {
      const readers = (readsByKey.get(keyOfObject(after)) ?? []).map(({ reader }) => reader);
      const keys = changedKeys(live, after);
      const losses = removedKeysOf({ live, after });
      // No restart is suggested for a workload that needs a removed key, since its pods would not start again.
      const stale = readers.filter(
        (each) =>
          lostKeysOf(each, losses, cluster).length === 0 &&
          !cluster.isPruned(each) &&
          !isRestartedByReloader(each, after) &&
          readsAtStartUp(each, live, keys),
      );
      if (stale.length > 0) warnings.push(staleWarning(after, stale, hintFlags));
    }
  }
  return warnings;
}

function staleWarning(config: KubeObject, stale: readonly KubeObject[], hintFlags: readonly string[]): string {
  const labels = stale.map((each) => labelOf(refOf(each)));
  const command = kubectl(config.metadata.namespace, 'rollout', 'restart', ...labels, ...hintFlags);
  const remedy = stale.every((each) => isBuiltIn(each) && isRestartable(each)) ? `run: ${command}` : 'replace the pods';
  return `${labelOf(refOf(config))} changes, but ${labels.join(', ')} will not restart, and pods read it only at start-up. After the apply, ${remedy}`;
}

/**
 * For each new ConfigMap or Secret with a generated name, the one that it replaces. That one has the same name but for
 * the hash, and is pruned or no longer used by a workload.
 */
export async function predecessorsIn(plan: Plan, cluster: PlannedCluster): Promise<ReadonlyMap<string, KubeObject>> {
  const generated = cluster.set.filter(
    (each) => isConfigMapOrSecret(each.desired) && !each.check.live && nameWithoutHash(each.key),
  );
  if (generated.length === 0) return new Map();
  const givenUp = cluster.set.flatMap(({ check: { live, after } }) => {
    const kept = referencedKeysOf(after);
    return [...(live ? referencedKeysOf(live) : [])].filter((key) => !kept.has(key));
  });
  const byStem = new Map([...plan.removals.keys(), ...givenUp].map((key) => [nameWithoutHash(key), key]));
  const pairs = await Promise.all(
    generated.map(async (item) => {
      const key = byStem.get(nameWithoutHash(item.key));
      const desired = { ...item.desired, metadata: { ...item.desired.metadata, name: key?.split('/').at(-1) ?? '' } };
      const old =
        key &&
        (plan.removals.get(key)?.live ??
          (await cluster.attempt(undefined, () => cluster.reader.getWithValues(item.resource, desired))));
      return old ? [[keyOf(refOf(item.desired)), old] as const] : [];
    }),
  );
  return new Map(pairs.flat());
}
