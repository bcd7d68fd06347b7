import type { ManagedEntry } from '../../deploy/ownership/managers.js';
import { changedAt, configurationOf } from '../../model/configuration.js';
import type { Finding } from '../../model/finding.js';
import { containersOf, templateOf, timeOf, timestampOf } from '../../model/kinds.js';
import { groupBy } from '../../model/multimap.js';
import { type KubeObject, keyOf, labelOf, refOf } from '../../model/object.js';
import { isReady } from '../../model/pod.js';
import type { FieldChange, Outage, RecentChange } from '../../model/report.js';
import { writesTo } from '../../model/writes.js';
import type { Rollout } from '../readiness/verdict.js';
import type { Evidence } from '../snapshot/evidence.js';
import { replacedSettings } from './generated-settings.js';
import { hasRolledOut } from './outage.js';
import { releaseRevisionsOf } from './release-revisions.js';
import { revisionPairOf } from './revision-pair.js';
import { templateChanges } from './template-changes.js';
import { authorOf, byTime, LAG_MS, templateWriteOf } from './template-write.js';

const MAX_FIELDS = 10;
/** How long before a fault an edit is worth naming. */
const SHORTLY_MS = 3_600_000;
const SOON_MS = 300_000;
/** The causes that a setting's value can have. */
const OF_SETTINGS =
  /^(CrashLoop|OOMKilled|JobRetrying|ContainerFailed|HookFailed|MissingKey|BlockedByOldPod|\w+ProbeFailed)$/;

/** What was written before these causes began: the template, and the settings that the pods read. */
export function recentChanges(
  rollout: Rollout,
  findings: readonly Finding[],
  outage: Outage | undefined,
  evidence: Evidence,
): readonly RecentChange[] {
  const hasRun =
    outage !== undefined || (hasRolledOut(rollout) && rollout.old.length === 0 && rollout.current.some(isReady));
  const ofSettings = findings.filter(({ reason }) => OF_SETTINGS.test(reason));
  const edits = editedSettings(rollout, ofSettings, evidence);
  const faultAt = outage
    ? timeOf(outage.failingSince ?? outage.since)
    : Math.min(...findings.map(({ since }) => since ?? Number.NaN));
  // A template that has run is still the suspect if the fault came soon after it, with no edit in between.
  const isSuspect = (at: number): boolean =>
    !hasRun || (faultAt < at + SOON_MS && edits.every((edit) => timeOf(edit.at) <= at));
  const changes = templateChange(rollout, evidence, isSuspect);
  return [...changes, ...edits.filter((edit) => !changes.some(({ object }) => keyOf(object) === keyOf(edit.object)))];
}

/** The change of the template, and then the generated settings that it brought. */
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
  const ofRelease = releaseRevisionsOf(workload, pair, evidence);
  const fromRevision = ofRelease ? ofRelease.before : pair.before.number;
  return [
    {
      ...authorship(workload, write, at),
      ...(ofRelease && { release: ofRelease.release }),
      ...(fromRevision !== undefined && { fromRevision }),
      fields: fields.slice(0, MAX_FIELDS),
      ...(fields.length > MAX_FIELDS && { unlisted: fields.length - MAX_FIELDS }),
    },
    ...replaced,
  ];
}

/** Dozens of variables may name one generated ConfigMap, and would push the other fields off the list. */
function withEachRenameOnce(fields: readonly FieldChange[], replaced: readonly RecentChange[]): readonly FieldChange[] {
  const renameIn = ({ before, after }: FieldChange): RecentChange | undefined =>
    replaced.find(({ forerunner, object }) => before === forerunner && after === object.name);
  return Array.from(groupBy(fields, (field) => renameIn(field) ?? field).values(), ([first]) => first);
}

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
    const [at, writes] = [changedAt(source), writesTo(source, 'values').toSorted(byTime)];
    // One that came with the workload, and has not been touched, is no change.
    const isEdit =
      at > timeOf(source.metadata.creationTimestamp) || at > timeOf(workload.metadata.creationTimestamp) + LAG_MS;
    return isEdit && at > faultAt - SHORTLY_MS && at <= faultAt + 1000 ? authorship(source, writes[0], at) : [];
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
