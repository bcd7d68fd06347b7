import pLimit from 'p-limit';
import { DEFAULT_CONCURRENCY } from '../../cluster/bounded.js';
import { ApiError, hasStatus } from '../../model/errors.js';
import { isKind, STATEFUL_SET } from '../../model/kinds.js';
import { type KubeObject, keyOf, labelOf, refOf } from '../../model/object.js';
import type { KeptObject, Problem } from '../../model/report.js';
import { goesAfterRunning } from '../plan/arrange.js';
import type { Plan, Removal } from '../plan/plan.js';
import { problem } from '../plan/problems.js';
import type { Member } from '../record/record.js';
import { accessTo, type Run } from '../survey/access.js';
import { hasAppliedLabel } from '../survey/membership.js';
import { kept, Sparing, whyNotOurs } from '../survey/sparing.js';
import { holdersAmong } from './holders.js';
import { sight, stubOf } from './live-members.js';
import { survivalIn } from './survivors.js';

export interface RemovalOptions {
  readonly deletesData: boolean;
  readonly patienceMs: number;
  /** Why nothing is deleted in this run, if that is so. */
  readonly postponed?: string | undefined;
  /** The namespace that holds the record. */
  readonly home?: string;
  /** For a rollback: objects that were there before a later revision adopted them are not ours to undo. */
  readonly restores?: number;
  readonly isUninstall?: boolean;
}

export interface PlannedRemovals {
  readonly plan: Plan;
  /** The keys of the candidates that are gone, or no longer ours. */
  readonly forgotten: ReadonlySet<string>;
}

/** Adds to a plan the deletion of those candidates that are provably ours and that no rule keeps. */
export async function withRemovals(
  plan: Plan,
  candidates: readonly Member[],
  run: Run,
  options: RemovalOptions,
): Promise<PlannedRemovals> {
  const { membership } = plan.scheme;
  const sightings = await sight(candidates, run);
  const setUids = new Set(Array.from(plan.objects.values(), ({ check }) => check.live?.metadata.uid));
  const [forgotten, spared, problems] = [new Set<string>(), [] as KeptObject[], [] as Problem[]];
  const ours: (Removal & { readonly member: Member })[] = [];
  const strangers: KubeObject[] = [];
  for (const [index, member] of candidates.entries()) {
    const { found, refusal } = sightings[index] ?? {};
    // An object that has moved to another API group keeps its UID.
    const isGone = !found || setUids.has(found.live.metadata.uid);
    const stranger =
      !isGone &&
      (whyNotOurs(found.live, membership) ?? whyUnproven(member, found.live) ?? whyNeverOurs(member, options));
    if (refusal) spared.push(kept(member, 'Unknown', `it cannot be read: ${run.masker.text(refusal.message)}`));
    else if (isGone || stranger) forgotten.add(keyOf(member));
    else ours.push({ ...found, member });
    if (stranger) spared.push(kept(member, 'NotOurs', stranger));
    if (stranger || refusal) strangers.push(found?.live ?? stubOf(member));
  }

  const stays = survivalIn(
    plan,
    ours.map(({ live }) => live),
  );
  const sparing = new Sparing(run, { membership, deletesData: options.deletesData, stays });
  const limit = pLimit(run.options.concurrency ?? DEFAULT_CONCURRENCY);
  const reasons = await limit
    .map(ours, async ({ live, member }) => whyRecordKeeps(member, options) ?? (await sparing.whyKept(live)))
    .finally(limit.clearQueue);
  spared.push(...reasons.filter((reason) => reason !== undefined));
  const removals = new Map<string, Removal>();
  const staying = [
    ...Array.from(plan.objects.values(), ({ check }) => check.live ?? check.desired),
    ...strangers,
    ...ours.flatMap(({ live }, index) => (reasons[index] ? live : [])),
  ];
  const going = ours.filter((_, index) => !reasons[index]);
  const holders = holdersAmong(
    going.map(({ live }) => live),
    staying,
    options.home,
  );
  for (const { live, resource } of going) {
    const reason = holders.get(live) ?? (options.postponed && kept(refOf(live), 'Postponed', options.postponed));
    if (reason) spared.push(reason);
    else removals.set(keyOf(refOf(live)), { live, resource });
    if (!reason && leavesClaims(live, options.deletesData))
      run.warn(`the claims of ${labelOf(refOf(live))} are not members, and stay`);
  }

  const hooks = [...plan.objects.values()]
    .filter((each) => goesAfterRunning(each, 'ifSucceeded') || goesAfterRunning(each, 'ifFailed'))
    .map(({ item: { resource, desired } }) => ({ resource, live: desired }));
  await limit
    .map([...removals.values(), ...hooks], async (removal) => problems.push(...(await deniedDeletion(removal, run))))
    .finally(limit.clearQueue);
  const removalRules = { deletesData: options.deletesData, patienceMs: options.patienceMs };
  return {
    plan: { ...plan, removals, removalRules, kept: spared, problems: [...plan.problems, ...problems] },
    forgotten,
  };
}

/** Labels get copied. Where a killed run left no UID, it takes our own manager to have applied the label. */
function whyUnproven({ uid, manager }: Member, live: KubeObject): string | undefined {
  if (uid !== undefined) return uid === live.metadata.uid ? undefined : 'someone has created it again';
  return hasAppliedLabel(live, manager) ? undefined : 'someone else has created it';
}

function whyRecordKeeps(
  member: Member,
  { restores = Number.POSITIVE_INFINITY }: RemovalOptions,
): KeptObject | undefined {
  if (member.keep) return kept(member, 'KeepMarker', `its manifest was marked with ${member.keep}`);
  if ((member.foundIn ?? 0) <= restores) return undefined;
  return kept(member, 'Postponed', 'it was there before it joined the release, so only an apply deletes it');
}

function whyNeverOurs({ foundIn, isOnTrial }: Member, { isUninstall }: RemovalOptions): string | undefined {
  return foundIn && isOnTrial && !isUninstall
    ? 'it was there before, and no revision that adopted it has succeeded'
    : undefined;
}

function leavesClaims(live: KubeObject, deletesData: boolean): boolean {
  if (!isKind(live, STATEFUL_SET) || !live.spec?.volumeClaimTemplates?.length) return false;
  return !deletesData || live.spec.persistentVolumeClaimRetentionPolicy?.whenDeleted !== 'Delete';
}

/** Only a missing permission counts. A policy's answer may depend on what has gone before. */
export async function deniedDeletion({ resource, live }: Removal, run: Run): Promise<readonly Problem[]> {
  const { endpoint } = accessTo({ resource, desired: live }, run, () => {});
  const refusal = await endpoint
    .remove(live.metadata.uid, { dryRun: true, inBackground: true })
    .catch((error: unknown) => {
      if (!(error instanceof ApiError)) throw error;
      return error;
    });
  if (!hasStatus(refusal, 403) || !/ cannot delete resource /.test(refusal.message)) return [];
  const advice = 'Grant it: even a dry run needs the same permission as the deletion';
  return [problem({ object: live }, 'Forbidden', refusal.message, { advice })];
}
