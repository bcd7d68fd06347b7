import type { RevisionEntry } from './record.js';

/** Not known to be bad. */
export function isGood({ outcome, content }: RevisionEntry): boolean {
  return content !== undefined && (outcome === 'ready' || outcome === 'found' || outcome === 'unawaited');
}

/**
 * Those that a rollback may go to. What a first install merely found, such as a pull Secret, is not among them:
 * going back to it would delete all that the install created.
 */
export function restorable(revisions: readonly RevisionEntry[]): readonly RevisionEntry[] {
  const install = revisions.findLast(({ action, changes }) => action === 'install' && changes.created > 0);
  return revisions.filter(
    ({ action, revision, content }) => content && !(action === 'found' && install && revision < install.revision),
  );
}

export function lastGood(revisions: readonly RevisionEntry[]): RevisionEntry | undefined {
  return restorable(revisions).findLast(isGood);
}

/** The revision that the present one, a rollback that was cut short, was going to. */
function unfinishedTarget(revisions: readonly RevisionEntry[]): number | undefined {
  const present = revisions.at(-1);
  return present && (present.isUnfinished || !isGood(present)) ? present.restores : undefined;
}

/** Where a plain rollback goes. From a good revision, one with the same manifests would be no way back. */
export function wayBackIn(revisions: readonly RevisionEntry[]): RevisionEntry | undefined {
  const present = revisions.at(-1);
  const target = unfinishedTarget(revisions);
  const good = restorable(revisions).filter((each) => each !== present && isGood(each));
  // A rollback that did not finish is taken up again. The revision before it is the one that it was leaving.
  if (target) return good.findLast(({ revision }) => revision <= target);
  const same = present && isGood(present) ? present.content?.digest : undefined;
  return good.findLast(({ content }) => content?.digest !== same);
}

/** The newest, up to the limit. The last good one stays whatever the limit, and so does the last that was seen ready. */
export function trimmed(revisions: readonly RevisionEntry[], limit: number): readonly RevisionEntry[] {
  const lastSeenGood = restorable(revisions).findLast((each) => isGood(each) && each.outcome !== 'unawaited');
  const present = revisions.at(-1);
  const resumed = unfinishedTarget(revisions) ? wayBackIn(revisions) : undefined;
  const kept = new Set([present, lastGood(revisions), lastSeenGood, resumed].filter(Boolean));
  for (const revision of revisions.toReversed()) if (kept.size < limit) kept.add(revision);
  return revisions.filter((revision) => kept.has(revision));
}

/** While no run holds the lock, one that says that it is running was killed. So was one that left the lock taken. */
export function withoutRunning(revisions: readonly RevisionEntry[], wasKilled = false): readonly RevisionEntry[] {
  return revisions.map((each) => {
    if (each.outcome === 'running') return { ...each, outcome: 'interrupted' };
    return wasKilled && each.restores && each === revisions.at(-1) ? { ...each, isUnfinished: true } : each;
  });
}
