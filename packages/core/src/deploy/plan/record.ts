// Builds the release record from a plan and its journal: before the first write, during the run, and at its end.
import { hookOf } from '../../model/hooks.js';
import { containersOf, runsToCompletion, templateOf, timestampOf } from '../../model/kinds.js';
import { type KubeObject, keyOf, labelOf, type ObjectRef, refOf } from '../../model/object.js';
import type { Report } from '../../model/report.js';
import type { Journal } from '../execute/journal.js';
import type { ReleaseAddress } from '../ownership/address.js';
import { helmOwnerOf } from '../ownership/membership.js';
import type { PartsRef, ReleaseRecord, ReleaseRevision, RevisionChanges, RevisionEntry } from '../record/record.js';
import { isGoodRevision, lastGoodRevision, trimRevisions } from '../record/revisions.js';
import { needsWrite } from './changes.js';
import { includesHelm } from './helm-takeover.js';
import { hookDigestOf, hookRunId, possibleKeysOf } from './hooks.js';
import type { Plan, ReleaseChange } from './plan.js';
import { membersOf } from './record-members.js';
import { stepIdOf } from './steps.js';

const MAX_NAMED = 10;
const MAX_IMAGES = 50;

/** How a run has ended. */
export interface RunResult
  extends Pick<Report, 'outcome' | 'objects' | 'error' | 'problems' | 'kept' | 'unknownSince'> {
  /** All the objects and hooks became ready, whatever then happened to the pruning. */
  readonly hasRolledOut: boolean;
  /** One line for the history, with no log and no Secret value. */
  readonly cause?: ReleaseRevision['cause'];
}

/** Who writes the record, and when. */
interface RecordMetadata {
  readonly writer: string;
  readonly user: string;
  /** The server's time. */
  readonly startedAt: number;
  readonly historyLimit: number | undefined;
  readonly description?: string | undefined;
}

/** A revision's stored manifests, and the images in them. */
export interface StoredManifests {
  readonly stored: PartsRef;
  readonly images: readonly string[];
}

/** What has been stored for the new revisions. */
interface StoredContents {
  /** The run's own manifests. An uninstall has none. */
  readonly own: StoredManifests | undefined;
  /** The manifests of the `found` revision, if the run needs one. */
  readonly found: StoredManifests | undefined;
  /** The chart's values, if it has any. */
  readonly values?: PartsRef | undefined;
  /** When the run takes over a Helm release, that release's values. */
  readonly foundValues?: PartsRef | undefined;
}

/** The new revision's manifests: its members in their namespaces, and every hook. */
export function manifestsToStore({ objects, expired, desired }: Plan): readonly KubeObject[] {
  // An expired Job keeps its place in the list, so that an unchanged set has the same digest.
  const members = new Map([...objects.values(), ...expired].map((object) => [object.key, object]));
  const inOrder = desired.manifests.flatMap(({ object, isUnowned }) => {
    if (isUnowned || hookOf(object)) return [];
    const member = possibleKeysOf(object, desired.scope.namespace)
      .map((key) => members.get(key))
      .find(Boolean);
    return member?.manifest.object ?? [];
  });
  return [...inOrder, ...(desired.release?.hooks ?? [])];
}

/**
 * The record as it should be stored now. Before there is a result, it lists every object that the run may create, so
 * that a killed run leaves no object untracked.
 */
export function recordOf(
  plan: Plan,
  journal: Journal,
  metadata: RecordMetadata,
  contents: StoredContents,
  result?: RunResult,
): ReleaseRecord {
  const release = plan.desired.release as ReleaseChange;
  const { record, action } = release;
  const { writer, historyLimit = record.historyLimit } = metadata;
  const outcome = result ? outcomeOf(plan, result) : 'running';
  const hasWorked = outcome === 'ready' || outcome === 'unawaited';
  const revisions = revisionsOf(plan, journal, metadata, contents, outcome, result);
  const isNew = revisions.length > record.revisions.length;
  const isInstalled = record.isInstalled || (hasWorked && action === 'install');
  // The number of the first revision that this run adds. If it adds none, the number is that of the next one.
  const foundIn = (record.revisions.at(-1)?.revision ?? 0) + 1;
  const hooks = [...plan.objects.values()].filter(({ hook }) => hook);
  const hookRefs = new Map(
    [...(record.hooks ?? []), ...hooks.map(({ desired }) => refOf(desired))].map((ref) => [keyOf(ref), ref]),
  );
  const succeededHooks = { ...record.succeededHooks };
  for (const hook of hooks)
    for (const { name } of hook.events)
      if (journal.passedHooks.has(hookRunId(hook, name)))
        succeededHooks[hookRunId(hook, name)] = hookDigestOf(hook, plan.desired);
  const helmReleases = helmReleasesOf(plan);
  const hasWarnedOfHelm = result?.outcome === 'ready' && action !== 'rollback';
  return {
    writer,
    historyLimit,
    isInstalled,
    members: membersOf(plan, journal, { foundIn, startedAt: metadata.startedAt, hasWorked }, result),
    // While the run is under way, the new revision does not push an older one out of the history.
    revisions: trimRevisions(revisions, result ? historyLimit : historyLimit + 1),
    hooks: hookRefs.size > 0 ? [...hookRefs.values()].slice(-MAX_HOOKS) : undefined,
    lastRendered: Math.max(record.lastRendered ?? 0, (isNew && release.chart?.renderedAs) || 0) || undefined,
    succeededHooks: isInstalled ? undefined : succeededHooks,
    helmReleases: hasWarnedOfHelm || helmReleases.length === 0 ? undefined : helmReleases,
  };
}

/** The list of hooks is limited, since a chart may give its hooks new names in each revision. */
const MAX_HOOKS = 200;

/** The Helm releases whose objects this run or an earlier one has taken over. */
export function helmReleasesOf({ desired: { release, policy }, objects }: Plan): readonly ReleaseAddress[] {
  const lives = includesHelm(policy.adoption.from)
    ? [...objects.values()].flatMap(({ hook, check }) => (!hook && check.live) || [])
    : [];
  const ofChart = release?.chart?.takenOver ? [release.address] : [];
  const all = [
    ...(release?.record.helmReleases ?? []),
    ...ofChart,
    ...lives.flatMap((live) => helmOwnerOf(live) ?? []),
  ];
  return [...new Map(all.map((each) => [`${each.namespace}/${each.name}`, each])).values()];
}

function outcomeOf({ desired }: Plan, { outcome, hasRolledOut }: RunResult): ReleaseRevision['outcome'] {
  if (hasRolledOut && desired.action !== 'uninstall') return desired.waitsForAll ? 'ready' : 'unawaited';
  return outcome === 'pending' ? 'interrupted' : outcome;
}

function revisionsOf(
  plan: Plan,
  journal: Journal,
  { user, startedAt, description }: RecordMetadata,
  contents: StoredContents,
  outcome: ReleaseRevision['outcome'],
  result: RunResult | undefined,
): readonly RevisionEntry[] {
  const { record, action, restores, chart } = plan.desired.release as ReleaseChange;
  const { own, found } = contents;
  const cause = outcome === 'ready' || outcome === 'unawaited' ? undefined : result?.cause;
  const revisions = record.revisions.map((each): RevisionEntry => {
    // The target of this rollback was never waited for, and has now been seen to fail.
    const isNowKnownBad = outcome === 'failed' && each.outcome === 'unawaited' && each.revision === restores?.revision;
    return isNowKnownBad ? { ...each, outcome, cause } : each;
  });
  const add = (
    content: StoredManifests | undefined,
    entry: Pick<RevisionEntry, 'action' | 'outcome' | 'changes'> & Partial<RevisionEntry>,
  ): void => {
    const revision = (revisions.at(-1)?.revision ?? 0) + 1;
    const { manager } = plan.desired.policy.adoption;
    revisions.push({
      revision,
      user,
      startedAt: timestampOf(startedAt),
      manager,
      images: content?.images ?? [],
      content: content?.stored,
      ...entry,
    });
  };
  const base = chart?.takenOver
    ? { chart: chart.takenOver.summary, values: contents.foundValues }
    : lastGoodRevision(record.revisions);
  if (found)
    add(found, { action: 'found', outcome: 'found', changes: changesOf([]), chart: base?.chart, values: base?.values });
  else if (isRepeat(plan, contents)) return revisions;
  const changes = result
    ? result.objects.flatMap((object) =>
        object.hook ? [] : { ...object, change: object.deleted ? 'deleted' : object.change },
      )
    : [...plan.objects.values()].flatMap(({ hook, desired, check }) =>
        hook ? [] : { ...refOf(desired), change: check.change },
      );
  const isUnfinished = (restores && result?.hasRolledOut && result.outcome !== 'ready') || undefined;
  add(own, {
    action,
    restores: restores?.revision,
    outcome,
    cause,
    changes: changesOf(changes),
    jobs: jobsRunBy(plan, journal),
    isUnfinished,
    description,
    chart: restores ? restores.chart : chart?.summary,
    values: restores ? restores.values : contents.values,
  });
  return revisions;
}

/**
 * Whether the run repeats the present good revision and writes nothing. It then adds no revision, which would only push
 * real ones out of the history.
 */
function isRepeat({ desired, objects }: Plan, { own, values }: StoredContents): boolean {
  const present = desired.release?.record.revisions.at(-1);
  if (
    desired.action === 'rollback' ||
    !present ||
    !isGoodRevision(present) ||
    present.isUnfinished ||
    present.content?.digest !== own?.stored.digest ||
    present.values?.digest !== values?.digest ||
    present.chart?.version !== desired.release?.chart?.summary.version
  )
    return false;
  const hasNoNewOutcome = present.outcome === 'ready' || !desired.waitsForAll;
  return hasNoNewOutcome && [...objects.values()].every(({ hook, check }) => !hook && !needsWrite(check));
}

function changesOf(objects: readonly (ObjectRef & { readonly change?: string | undefined })[]): RevisionChanges {
  const changed = objects.filter(({ change }) => change !== undefined && change !== 'unchanged');
  const countOf = (word: string): number => changed.filter(({ change }) => change === word).length;
  return {
    created: countOf('created'),
    updated: countOf('updated'),
    deleted: countOf('deleted'),
    objects: changed.slice(0, MAX_NAMED).map(labelOf),
  };
}

export function imagesOf(objects: readonly KubeObject[]): readonly string[] {
  const containers = objects.flatMap((object) => (hookOf(object) ? [] : containersOf(templateOf(object))));
  return [
    ...new Set(containers.flatMap((container) => (typeof container?.image === 'string' ? container.image : []))),
  ].slice(0, MAX_IMAGES);
}

export function jobsRunBy({ objects }: Plan, journal: Journal): readonly string[] {
  const jobs = [...objects.values()].filter(({ key, desired }) => {
    const isNew =
      journal.of(stepIdOf('write', key)).change === 'created' || journal.of(stepIdOf('delete', key)).state === 'done';
    return runsToCompletion(desired) && isNew;
  });
  return jobs.slice(0, MAX_NAMED).map(({ desired }) => labelOf(refOf(desired)));
}
