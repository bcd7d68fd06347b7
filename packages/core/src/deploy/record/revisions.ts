import type { RevisionEntry } from './record.js';

/** Whether the revision has manifests and is not known to have failed. */
export function isGoodRevision({ outcome, content }: RevisionEntry): boolean {
  return content !== undefined && (outcome === 'ready' || outcome === 'found' || outcome === 'unawaited');
}

/**
 * The revisions that a rollback may go to. What a first install merely found, such as a pull Secret, is not among them:
 * going back to it would delete all that the install created.
 */
export function restorableRevisions(revisions: readonly RevisionEntry[]): readonly RevisionEntry[] {
  const install = revisions.findLast(({ action, changes }) => action === 'install' && changes.created > 0);
  return revisions.filter(
    ({ action, revision, content }) => content && !(action === 'found' && install && revision < install.revision),
  );
}

export function lastGoodRevision(revisions: readonly RevisionEntry[]): RevisionEntry | undefined {
  return restorableRevisions(revisions).findLast(isGoodRevision);
}

/** If the present revision is a rollback that was cut short, the revision that it was restoring. */
function unfinishedTarget(revisions: readonly RevisionEntry[]): number | undefined {
  const present = revisions.at(-1);
  return present && (present.isUnfinished || !isGoodRevision(present)) ? present.restores : undefined;
}

/**
 * The default target of a rollback. From a good revision it skips those with the same manifests, which would change
 * nothing.
 */
export function defaultRollbackTarget(revisions: readonly RevisionEntry[]): RevisionEntry | undefined {
  const present = revisions.at(-1);
  const target = unfinishedTarget(revisions);
  const good = restorableRevisions(revisions).filter((each) => each !== present && isGoodRevision(each));
  // A rollback that did not finish is resumed. The revision before it is the one that it was leaving.
  if (target) return good.findLast(({ revision }) => revision <= target);
  const presentDigest = present && isGoodRevision(present) ? present.content?.digest : undefined;
  return good.findLast(({ content }) => content?.digest !== presentDigest);
}

/**
 * The newest revisions, up to the limit. The last good one stays whatever the limit, as does the last that was seen
 * ready.
 */
export function trimRevisions(revisions: readonly RevisionEntry[], limit: number): readonly RevisionEntry[] {
  const lastSeenGood = restorableRevisions(revisions).findLast(
    (each) => isGoodRevision(each) && each.outcome !== 'unawaited',
  );
  const present = revisions.at(-1);
  const resumed = unfinishedTarget(revisions) ? defaultRollbackTarget(revisions) : undefined;
  const kept = new Set([present, lastGoodRevision(revisions), lastSeenGood, resumed].filter(Boolean));
  for (const revision of revisions.toReversed()) if (kept.size < limit) kept.add(revision);
  return revisions.filter((revision) => kept.has(revision));
}

/**
 * Marks `running` revisions as interrupted. Call it only while no other run holds the lock. `wasKilled` says that the
 * last run left the lock taken, and a rollback is then marked as unfinished.
 */
export function markInterrupted(revisions: readonly RevisionEntry[], wasKilled = false): readonly RevisionEntry[] {
  return revisions.map((each) => {
    if (each.outcome === 'running') return { ...each, outcome: 'interrupted' };
    return wasKilled && each.restores && each === revisions.at(-1) ? { ...each, isUnfinished: true } : each;
  });
}
