import {
  CLIENT_SIDE_MANAGER,
  DEFAULT_MANAGER,
  describeManager,
  type ManagedEntry,
  toolOf,
} from '../../deploy/ownership/managers.js';
import { changedAt, configurationOf } from '../../model/configuration.js';
import type { Finding } from '../../model/finding.js';
import { containersOf, templateOf, timeOf, timestampOf } from '../../model/kinds.js';
import { marksOf } from '../../model/membership.js';
import { groupBy } from '../../model/multimap.js';
import { type KubeObject, labelOf, refOf } from '../../model/object.js';
import { isReady } from '../../model/pod.js';
import type { Outage, RecentChange } from '../../model/report.js';
import { writesTo } from '../../model/writes.js';
import type { Rollout } from '../readiness/verdict.js';
import type { Evidence } from '../snapshot/evidence.js';
import { hasRolledOut } from './outage.js';
import { type RevisionPair, revisionPairOf } from './revision-pair.js';
import { templateChanges } from './template-changes.js';

const MAX_FIELDS = 10;
/** How long before a fault an edit is worth naming. */
const SHORTLY_MS = 3_600_000;
const SOON_MS = 300_000;
/** How long a controller may take to make a revision of a write. */
const LAG_MS = 30_000;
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
  const isSuspect = ({ at }: RecentChange): boolean =>
    !hasRun || (faultAt < timeOf(at) + SOON_MS && edits.every((edit) => timeOf(edit.at) <= timeOf(at)));
  return [...templateChange(rollout, evidence).filter(isSuspect), ...edits];
}

function templateChange(rollout: Rollout, evidence: Evidence): readonly RecentChange[] {
  const { workload } = rollout;
  const pair = revisionPairOf(rollout, evidence);
  const fields = pair ? templateChanges(pair.before.template, pair.now.template) : [];
  if (!pair || fields.length === 0) return [];
  const { before, now } = pair;
  // Only a new revision is as old as the change that made it.
  const isNew = !pair.isRevived && now.createdAt >= before.createdAt;
  const write = writeOf(workload, pair, isNew);
  const at = isNew ? now.createdAt : timeOf(write?.time);
  return [
    {
      ...authorship(workload, write, at),
      ...(before.number !== undefined && { fromRevision: before.number }),
      fields: fields.slice(0, MAX_FIELDS),
      ...(fields.length > MAX_FIELDS && { unlisted: fields.length - MAX_FIELDS }),
    },
  ];
}

/** Whoever only removes a field leaves no entry, and then nobody is named. */
function writeOf(workload: KubeObject, { before, now }: RevisionPair, isNew: boolean): ManagedEntry | undefined {
  const latestFirst = writesTo(workload, 'template').toSorted(byTime);
  if (!isNew) return latestFirst.find(({ time }) => timeOf(time) > Math.max(before.createdAt, now.createdAt));
  const earliest = Math.min(now.createdAt, Math.max(now.createdAt - LAG_MS, before.createdAt + 1));
  const candidates = latestFirst.filter(({ time }) => timeOf(time) >= earliest);
  return (
    candidates.find(({ time }) => timeOf(time) <= now.createdAt) ??
    (candidates.length === 1 ? candidates[0] : undefined)
  );
}

/** The latest first. Within one second, an edit is likelier to follow an apply than to come before it. */
function byTime(a: ManagedEntry, b: ManagedEntry): number {
  const isEdit = ({ operation, manager }: ManagedEntry): number =>
    Number(operation === 'Update' && manager !== CLIENT_SIDE_MANAGER);
  return timeOf(b.time) - timeOf(a.time) || isEdit(b) - isEdit(a);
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
    .flatMap((container) => configurationOf(template, container));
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
    ...(write && manager && { by: authorOf(object, write, manager), manager }),
  };
}

function authorOf(object: KubeObject, write: ManagedEntry, manager: string): string {
  const release = marksOf(object).title?.split('/').at(-1);
  const isTool = manager.startsWith('kubectl') || toolOf(manager) !== undefined;
  if (release && write.operation === 'Apply' && !isTool) return `release ${release}`;
  if (manager === DEFAULT_MANAGER) return 'kubectl rollout-await apply';
  return isTool ? describeManager(write).replaceAll('`', '') : manager;
}
