// A release and a workload's controller each number their own revisions. This finds the release's for a member.

import { isByHand } from '../../deploy/ownership/managers.js';
import { firstDeparture } from '../../model/departure.js';
import { type Hint, rollbackHint } from '../../model/hint.js';
import { isMap, type Json, sameJson } from '../../model/json.js';
import type { PodTemplate } from '../../model/kinds.js';
import { marksOf } from '../../model/membership.js';
import type { KubeObject } from '../../model/object.js';
import { quantityOf } from '../../model/quantity.js';
import { writesTo } from '../../model/writes.js';
import type { Evidence } from '../snapshot/evidence.js';
import { releaseHistoryOf, type StoredTemplate } from '../snapshot/lookups.js';
import type { RevisionPair } from './revision-pair.js';
import { isByRelease, templateWriteOf } from './template-write.js';

interface ReleaseRevisions {
  readonly release: string;
  /** The good revision that has the earlier template. A template that was made by hand has none. */
  readonly before?: number | undefined;
  /** The revision that brought the present template. */
  readonly now?: number | undefined;
  /** Set where the release has changed the workload since `before`, so that a rollback is the way back. */
  readonly rollback?: Hint | undefined;
}

/** `undefined` if the workload is in no release. Asking reads the release's record. */
export function releaseRevisionsOf(
  workload: KubeObject,
  pair: RevisionPair,
  evidence: Evidence,
): ReleaseRevisions | undefined {
  const [namespace, release] = marksOf(workload).title?.split('/') ?? [];
  if (!release) return undefined;
  const revisions = releaseHistoryOf(workload, evidence);
  if (!revisions) return { release };
  const { write, at } = templateWriteOf(workload, pair);
  // A revision that began after the change did not run the earlier template, even if it has the same manifest.
  const begun = revisions.filter(({ startedAt }) => !at || startedAt <= at + 1000);
  const author = write && isByRelease(workload, write) ? revisionThatWrote(pair.now.template, begun, at) : undefined;
  const good = begun.filter(({ isGood, revision }) => isGood && (!author || revision < author.revision));
  const before = bestMatch(pair.before.template, good);
  const present = revisions.at(-1);
  if (!before || (!author && sameJson(before.template, present?.template)))
    return { release, before: before?.revision, now: author?.revision };
  const isOverwritten =
    writesTo(workload, 'template').some(isByHand) && !(present && yields(present, pair.now.template));
  const flags = [`--to-revision=${before.revision}`, ...(isOverwritten ? ['--force-conflicts'] : [])];
  const rollback = rollbackHint({ namespace, name: release }, ...flags);
  return { release, before: before.revision, now: author?.revision, rollback };
}

/** The last revision with this template that had begun when it was written, by either clock's second. */
function revisionThatWrote(
  template: PodTemplate,
  begun: readonly StoredTemplate[],
  at: number,
): StoredTemplate | undefined {
  const best = bestMatch(template, begun);
  const same = begun.filter((each) => best && sameJson(each.template, best.template));
  return same.findLast(({ startedAt }) => startedAt <= at) ?? best;
}

/** A manifest that only lacks a field fits too, so the one that sets the most wins, and then the latest. */
function bestMatch(template: PodTemplate, revisions: readonly StoredTemplate[]): StoredTemplate | undefined {
  return revisions
    .filter((each) => yields(each, template))
    .sort((a, b) => sizeOf(a.template as Json) - sizeOf(b.template as Json))
    .at(-1);
}

function yields({ template: manifest }: StoredTemplate, template: PodTemplate): boolean {
  return manifest !== undefined && !firstDeparture(manifest as Json, template as Json, '.', isStoredAs);
}

/** The server drops or defaults an empty value, and writes `0.5` as `500m`. */
function isStoredAs(applied: Json | undefined, stored: Json | undefined): boolean {
  if (applied === stored || applied === null || applied === undefined) return true;
  return stored === undefined ? !applied : quantityOf(applied) === quantityOf(stored);
}

function sizeOf(value: Json | undefined): number {
  const parts = Array.isArray(value) ? value : isMap(value) ? Object.values(value) : undefined;
  return parts ? parts.reduce<number>((sum, each) => sum + sizeOf(each), 0) : Number(Boolean(value));
}
