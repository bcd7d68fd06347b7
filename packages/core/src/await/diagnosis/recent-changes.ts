import type { ManagedEntry } from '../../deploy/ownership/managers.js';
import { type Configuration, changedAt, configurationOf } from '../../model/configuration.js';
import type { Finding } from '../../model/finding.js';
import { type KeyChange, keyChanges } from '../../model/key-changes.js';
import { containersOf, POD, type PodTemplate, templateOf, timeOf, timestampOf } from '../../model/kinds.js';
import { writesTo } from '../../model/managed-fields.js';
import { groupBy } from '../../model/multimap.js';
import { type KubeObject, keyOf, labelOf, refOf } from '../../model/object.js';
import { isReady } from '../../model/pod.js';
import { nameWithoutHash } from '../../model/references.js';
import type { FieldChange, Outage, RecentChange } from '../../model/report.js';
import type { Rollout } from '../readiness/verdict.js';
import type { Evidence } from '../snapshot/evidence.js';
import { KEY_COMPARISON } from '../snapshot/lookups.js';
import { hasRolledOut } from './outage.js';
import { releaseRevisionsOf } from './release-revisions.js';
import { revisionPairOf } from './revision-pair.js';
import { templateChanges } from './template-changes.js';
import { authorOf, latestWriteFirst, REVISION_LAG_MS, templateWriteOf } from './template-write.js';

const MAX_FIELDS = 10;
/** An edit of a ConfigMap or Secret is reported if it was made at most this long before the fault. */
const RECENT_EDIT_MS = 3_600_000;
/** A template that has worked is still reported if the fault began within this long of its change. */
const RECENT_TEMPLATE_MS = 300_000;
/** The reasons that a value in a ConfigMap or Secret can cause. */
const CONFIGURATION_REASONS =
  /^(CrashLoop|OOMKilled|JobRetrying|ContainerFailed|HookFailed|MissingKey|BlockedByOldPod|\w+ProbeFailed)$/;

/**
 * The changes that may have caused these findings: to the pod template, and to the ConfigMaps and Secrets that the pods
 * use.
 */
export function recentChanges(
  rollout: Rollout,
  findings: readonly Finding[],
  outage: Outage | undefined,
  evidence: Evidence,
): readonly RecentChange[] {
  const hasRun =
    outage !== undefined || (hasRolledOut(rollout) && rollout.old.length === 0 && rollout.current.some(isReady));
  const configurationFindings = findings.filter(({ reason }) => CONFIGURATION_REASONS.test(reason));
  const edits = editedSettings(rollout, configurationFindings, evidence);
  const faultAt = outage
    ? timeOf(outage.failingSince ?? outage.since)
    : Math.min(...findings.map(({ since }) => since ?? Number.NaN));
  // A template that has worked is still suspect if the fault began soon after its change, with no other edit in
  // between.
  const isSuspect = (at: number): boolean =>
    !hasRun || (faultAt < at + RECENT_TEMPLATE_MS && edits.every((edit) => timeOf(edit.at) <= at));
  const changes = templateChange(rollout, evidence, isSuspect);
  return [...changes, ...edits.filter((edit) => !changes.some(({ object }) => keyOf(object) === keyOf(edit.object)))];
}

/** The last change to the pod template, followed by the generated ConfigMaps and Secrets that it replaced. */
function templateChange(
  rollout: Rollout,
  evidence: Evidence,
  isSuspect: (at: number) => boolean,
): readonly RecentChange[] {
  const { workload } = rollout;
  const pair = revisionPairOf(rollout, evidence);
  const all = pair ? templateChanges(pair.before.template, pair.now.template) : [];
  if (!pair || all.length === 0) return [];
  const { write, at } = templateWriteOf(workload, pair);
  if (!isSuspect(at)) return [];
  const replaced = replacedSettings(pair.before.template, pair.now.template, workload.metadata.namespace, evidence);
  const fields = withEachRenameOnce(all, replaced);
  const releaseRevisions = releaseRevisionsOf(workload, pair, evidence);
  const fromRevision = releaseRevisions ? releaseRevisions.before : pair.before.number;
  return [
    {
      ...authorship(workload, write, at),
      ...(releaseRevisions && { release: releaseRevisions.release }),
      ...(fromRevision !== undefined && { fromRevision }),
      fields: fields.slice(0, MAX_FIELDS),
      ...(fields.length > MAX_FIELDS && { unlisted: fields.length - MAX_FIELDS }),
    },
    ...replaced,
  ];
}

/**
 * Lists a renamed ConfigMap or Secret once. Dozens of variables may name it, and would push other fields off the list.
 */
function withEachRenameOnce(fields: readonly FieldChange[], replaced: readonly RecentChange[]): readonly FieldChange[] {
  const renameIn = ({ before, after }: FieldChange): RecentChange | undefined =>
    replaced.find(({ forerunner, object }) => before === forerunner && after === object.name);
  return Array.from(groupBy(fields, (field) => renameIn(field) ?? field).values(), ([first]) => first);
}

/** The ConfigMaps and Secrets that the failing containers use, and that were edited shortly before the fault. */
function editedSettings(
  { workload, current, old }: Rollout,
  findings: readonly Finding[],
  evidence: Evidence,
): readonly RecentChange[] {
  const template = templateOf(workload);
  if (findings.length === 0 || !template || current.length + old.length === 0) return [];
  const faultAt = Math.min(...findings.map(({ since = Number.POSITIVE_INFINITY }) => since));
  const read = containersOf(template)
    .filter(({ name }) => findings.some(({ container }) => container === name))
    .flatMap((container) => configurationOf(workload, container));
  return Array.from(groupBy(read, labelOf).values()).flatMap(([{ kind, name }]) => {
    const source = evidence.find({ apiVersion: 'v1', kind }, workload.metadata.namespace, name);
    if (!source) return [];
    const at = changedAt(source);
    const writes = writesTo(source, 'values').toSorted(latestWriteFirst);
    // An object that was created with the workload and never edited is not a change.
    const isEdit =
      at > timeOf(source.metadata.creationTimestamp) ||
      at > timeOf(workload.metadata.creationTimestamp) + REVISION_LAG_MS;
    return isEdit && at > faultAt - RECENT_EDIT_MS && at <= faultAt + 1000 ? authorship(source, writes[0], at) : [];
  });
}

function authorship(object: KubeObject, write: ManagedEntry | undefined, at: number): RecentChange {
  const { manager } = write ?? {};
  return {
    object: refOf(object),
    ...(at > 0 && { at: timestampOf(at) }),
    ...(write && manager && { by: authorOf(object, write), manager }),
  };
}

const MAX_KEYS = 10;

/**
 * Finds the generated ConfigMaps and Secrets that the new template uses in place of older ones, and the keys that
 * differ.
 */
function replacedSettings(
  before: PodTemplate,
  now: PodTemplate,
  namespace: string | undefined,
  evidence: Evidence,
): readonly RecentChange[] {
  const removed = usedOnlyBy(before, now);
  return usedOnlyBy(now, before).flatMap(({ kind, name }) => {
    const stem = nameWithoutHash(name);
    const old = stem && removed.find((each) => each.kind === kind && nameWithoutHash(each.name) === stem);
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

/** The ConfigMaps and Secrets that `template` uses and `other` does not. */
function usedOnlyBy(template: PodTemplate, other: PodTemplate): readonly Configuration[] {
  const others = usedBy(other);
  return [...usedBy(template)].flatMap(([label, each]) => (others.has(label) ? [] : each));
}

function usedBy(template: PodTemplate): ReadonlyMap<string, Configuration> {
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
  // A saved dump cannot answer a lookup, but may contain both objects with their values.
  const [old, next] = [oldName, newName].map((name) =>
    evidence.known(keyOf({ apiVersion: 'v1', kind, namespace, name })),
  );
  return old?.data && next?.data ? keyChanges(old, next) : undefined;
}
