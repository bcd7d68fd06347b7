import { hasTimeToLive } from '../../model/hooks.js';
import { keepMarkerOf } from '../../model/keep.js';
import { runsToAnEnd } from '../../model/kinds.js';
import { keyOf, refOf } from '../../model/object.js';
import type { Ended } from '../execute/carry-out.js';
import { idOf } from '../plan/steps.js';
import type { Member, ReleaseRecord, RevisionEntry } from '../record/record.js';
import { isGood, trimmed } from '../record/revisions.js';
import { changeOf, needsWrite } from '../survey/check-object.js';
import type { Checked } from '../survey/check-set.js';
import type { Draft } from './draft.js';
import { causeOf, changesOf, imagesOf, jobsRunBy, outcomeOf } from './revision-summary.js';

/** Who writes the record, and when. */
export interface Signature {
  readonly writer: string;
  readonly user: string;
  readonly startedAt: string;
  readonly historyLimit: number | undefined;
}

/** A run that repeats a good revision and writes nothing would only push the real ones out of the history. */
export function isRepeat({ plan, record, content, action }: Draft): boolean {
  const present = record.revisions.at(-1);
  if (action === 'rollback' || !present || !isGood(present) || present.content?.digest !== content?.stored.digest)
    return false;
  const learnsNothing = present.outcome === 'ready' || !plan.scheme.awaitsAll;
  return learnsNothing && [...plan.objects.values()].every(({ item, check }) => !item.hook && !needsWrite(check, item));
}

/** The record before the first write: it lists whatever the run may create, so that a kill leaves nothing unknown. */
export function opened(
  draft: Draft,
  { writer, user, startedAt, historyLimit = draft.record.historyLimit }: Signature,
): ReleaseRecord {
  const { record, plan, action, manager, content, found, restores } = draft;
  const revisions = [...record.revisions];
  const add = (entry: Omit<RevisionEntry, 'revision' | 'user' | 'startedAt' | 'manager'>): number => {
    const revision = (revisions.at(-1)?.revision ?? 0) + 1;
    revisions.push({ revision, user, startedAt, manager, ...entry });
    return revision;
  };
  if (found?.content) {
    const { stored, objects } = found.content;
    add({ action: 'found', outcome: 'found', changes: changesOf([]), images: imagesOf(objects), content: stored });
  }
  // With no revision of its own, a found object is older than all of them.
  const foundIn = found?.content ? revisions.at(-1)?.revision : (revisions.at(-1)?.revision ?? 0) + 1;
  const checked = [...plan.objects.values()].filter(({ item }) => !item.hook);
  if (!isRepeat(draft)) {
    const changes = changesOf(
      checked.map(({ item, check }) => ({ ...refOf(item.desired), change: changeOf(check, item) })),
    );
    const images = imagesOf(content?.objects ?? []);
    add({ action, restores: restores?.revision, outcome: 'running', changes, images, content: storedOf(draft) });
  }

  const idle = new Set(restores ? content?.objects.filter(runsToAnEnd).map((object) => keyOf(refOf(object))) : []);
  const members = new Map<string, Member>(
    record.members.map((member) => [
      keyOf(member),
      { ...member, standing: idle.has(keyOf(member)) ? 'idle' : 'dropped' },
    ]),
  );
  for (const each of checked) {
    const before = members.get(each.item.key);
    const member = memberFor(each, manager);
    const { live } = each.check;
    const isFound =
      live && (!before || found?.keys.has(each.item.key) || (before.uid ?? live.metadata.uid) !== live.metadata.uid);
    const carried = live && before ? { foundIn: before.foundIn, isOnTrial: before.isOnTrial } : { isOnTrial: true };
    const standing = isFound ? { foundIn, isOnTrial: true } : carried;
    members.set(each.item.key, { ...member, ...standing, keep: member.keep ?? before?.keep });
  }
  return {
    ...record,
    writer,
    historyLimit,
    members: [...members.values()],
    revisions: trimmed(revisions, historyLimit + 1),
  };
}

/** Manifests that are stored already are not stored again. */
export function storedOf({ content, record }: Draft): RevisionEntry['content'] {
  const known = record.revisions.filter(isGood).at(-1)?.content;
  return known && known.digest === content?.stored.digest ? known : content?.stored;
}

function memberFor({ item, check }: Checked, manager: string): Member {
  const { desired } = item;
  return {
    ...refOf(desired),
    uid: check.recreates ? undefined : check.live?.metadata.uid,
    manager,
    keep: keepMarkerOf(desired),
    expires: hasTimeToLive(desired) || undefined,
  };
}

/** The record once the run has ended: what it really wrote and deleted, and how it went. */
export function closed(draft: Draft, record: ReleaseRecord, ended: Ended): ReleaseRecord {
  const { action, restores } = draft;
  const { report } = ended;
  const outcome = outcomeOf(ended);
  const hasWorked = outcome === 'ready' || outcome === 'unawaited';
  const own = report.objects.filter(({ hook }) => !hook);
  const changes = changesOf(own.map((object) => (object.deleted ? { ...object, change: 'deleted' } : object)));
  const revisions = record.revisions.map((each): RevisionEntry => {
    if (each.outcome === 'running')
      return { ...each, outcome, changes, jobs: jobsRunBy(ended), cause: hasWorked ? undefined : causeOf(ended) };
    // It was never seen to work, and has now been seen to fail.
    const isDisproved = outcome === 'failed' && each.outcome === 'unawaited' && each.revision === restores?.revision;
    return isDisproved ? { ...each, outcome, cause: causeOf(ended) } : each;
  });
  const isUndone = action === 'uninstall' && (hasWorked || changes.deleted > 0);
  return {
    ...record,
    isInstalled: !isUndone && (record.isInstalled || (hasWorked && action === 'install')),
    members: membersAfter(draft, record.members, ended, hasWorked),
    revisions: trimmed(revisions, record.historyLimit),
    helmReleases: report.outcome === 'ready' && action !== 'rollback' ? undefined : record.helmReleases,
  };
}

function membersAfter(
  draft: Draft,
  members: readonly Member[],
  { plan, journal }: Ended,
  hasWorked: boolean,
): readonly Member[] {
  const before = new Map(draft.record.members.map((member) => [keyOf(member), member]));
  return members.flatMap((member): Member | [] => {
    const key = keyOf(member);
    const checked = plan.objects.get(key);
    if (!checked || checked.item.hook) {
      const { state, lingering, kept } = journal.of(idOf('remove', key));
      return (state === 'done' && !lingering) || kept?.reason === 'NotOurs' ? [] : member;
    }
    const { state, after } = journal.of(idOf('write', key));
    if (state === 'unknown') return member;
    const earlier = before.get(key);
    if (state === 'notDone') return earlier ? { ...earlier, keep: member.keep } : [];
    // To put a found object back as it was is not to make it ours.
    const isProven = hasWorked && !(draft.action === 'rollback' && member.foundIn);
    const isOnTrial = isProven ? undefined : member.isOnTrial;
    return { ...member, uid: after?.metadata.uid, keep: keepMarkerOf(checked.item.desired), isOnTrial };
  });
}
