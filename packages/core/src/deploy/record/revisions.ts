import type { RevisionEntry } from './record.js';

/** Not known to be bad. */
export function isGood({ outcome, content }: RevisionEntry): boolean {
  return content !== undefined && (outcome === 'ready' || outcome === 'found' || outcome === 'unawaited');
}

export function lastGood(revisions: readonly RevisionEntry[]): RevisionEntry | undefined {
  return revisions.findLast(isGood);
}

/** Where a plain rollback goes. From a good revision, one with the same manifests would be no way back. */
export function wayBackIn(revisions: readonly RevisionEntry[]): RevisionEntry | undefined {
  const present = revisions.at(-1);
  // A rollback that did not finish is taken up again. The revision before it is the one that it was leaving.
  if (present?.restores && !isGood(present))
    return lastGood(revisions.filter(({ revision }) => revision <= (present.restores ?? 0)));
  const same = present && isGood(present) ? present.content?.digest : undefined;
  return lastGood(revisions.slice(0, -1).filter(({ content }) => content?.digest !== same));
}

/** The newest, up to the limit. The last good one stays whatever the limit, and so does the last that was seen ready. */
export function trimmed(revisions: readonly RevisionEntry[], limit: number): readonly RevisionEntry[] {
  const lastSeenGood = lastGood(revisions.filter(({ outcome }) => outcome !== 'unawaited'));
  const present = revisions.at(-1);
  const resumed = present?.restores && !isGood(present) ? wayBackIn(revisions) : undefined;
  const kept = new Set([present, lastGood(revisions), lastSeenGood, resumed].filter(Boolean));
  for (const revision of revisions.toReversed()) if (kept.size < limit) kept.add(revision);
  return revisions.filter((revision) => kept.has(revision));
}

/** While no run holds the lock, one that says that it is running was killed. */
export function withoutRunning(revisions: readonly RevisionEntry[]): readonly RevisionEntry[] {
  return revisions.map((each) => (each.outcome === 'running' ? { ...each, outcome: 'interrupted' } : each));
}
