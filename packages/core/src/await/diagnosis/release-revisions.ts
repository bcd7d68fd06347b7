// A release and a workload's controller number their revisions separately. This file finds the release's number for
// a revision of the controller's.

import { isManualEdit } from '../../deploy/ownership/managers.js';
import { firstDifferingField } from '../../model/applied-fields.js';
import { type Hint, rollbackHint } from '../../model/hint.js';
import { isMap, type Json, sameJson } from '../../model/json.js';
import type { PodTemplate } from '../../model/kinds.js';
import { writesTo } from '../../model/managed-fields.js';
import { readMembership } from '../../model/membership.js';
import type { KubeObject } from '../../model/object.js';
import { quantityOf } from '../../model/quantity.js';
import type { Evidence } from '../snapshot/evidence.js';
import { releaseHistoryOf, type StoredTemplate } from '../snapshot/lookups.js';
import type { KnownRevision, RevisionPair } from './revision-pair.js';
import { isByRelease, templateWriteOf } from './template-write.js';

interface ReleaseRevisions {
  readonly release: string;
  /** The good release revision that has the earlier template. Absent if that template was made by hand. */
  readonly before?: number | undefined;
  /** The release revision that introduced the current template. */
  readonly now?: number | undefined;
  /** The command that rolls back to `before`. Set only if the release has changed the workload since then. */
  readonly rollback?: Hint | undefined;
}

/** Returns `undefined` if the workload is in no release. Calling this causes the release record to be read. */
export function releaseRevisionsOf(
  workload: KubeObject,
  pair: RevisionPair,
  evidence: Evidence,
): ReleaseRevisions | undefined {
  const [namespace, release] = readMembership(workload).title?.split('/') ?? [];
  if (!release) return undefined;
  const revisions = releaseHistoryOf(workload, evidence);
  if (!revisions) return { release };
  const { write, at } = templateWriteOf(workload, pair);
  // A revision that started after the change did not run the earlier template, even if its manifest is the same.
  const started = startedBy(at, revisions);
  const author = write && isByRelease(workload, write) ? revisionThatWrote(pair.now.template, started, at) : undefined;
  const good = started.filter(({ isGood, revision }) => isGood && (!author || revision < author.revision));
  const before = bestMatch(pair.before.template, good);
  const present = revisions.at(-1);
  if (!before || (!author && sameJson(before.template, present?.template)))
    return { release, before: before?.revision, now: author?.revision };
  const isOverwritten =
    writesTo(workload, 'template').some(isManualEdit) && !(present && couldProduce(present, pair.now.template));
  const flags = [`--to-revision=${before.revision}`, ...(isOverwritten ? ['--force-conflicts'] : [])];
  const rollback = rollbackHint({ namespace, name: release }, ...flags);
  return { release, before: before.revision, now: author?.revision, rollback };
}

type ControllerTemplate = Pick<KnownRevision, 'template' | 'createdAt'>;

/**
 * The release revision that created one of a workload's revisions, or `undefined` if that was made by hand. `all` are
 * the workload's revisions. They are compared with each other, since managedFields date only each writer's last write.
 */
export function releaseRevisionThatCreated(
  created: ControllerTemplate,
  all: readonly ControllerTemplate[],
  workload: KubeObject,
  evidence: Evidence,
): number | undefined {
  const history = releaseHistoryOf(workload, evidence) ?? [];
  const authorOf = ({ template, createdAt }: ControllerTemplate): StoredTemplate | undefined =>
    revisionThatWrote(template, startedBy(createdAt, history), createdAt);
  const author = authorOf(created);
  if (!author) return undefined;
  // A manifest also matches the templates that someone has added to since, which are later or have more fields.
  const isOriginal = (other: ControllerTemplate): boolean =>
    couldProduce(author, other.template) &&
    other.createdAt <= created.createdAt &&
    (sizeOf(other.template.spec as Json) < sizeOf(created.template.spec as Json) ||
      (other.createdAt < created.createdAt && authorOf(other) === author));
  const isByHand = all.length > 1 ? all.some(isOriginal) : writesTo(workload, 'template').some(isManualEdit);
  return isByHand ? undefined : author.revision;
}

/** The revisions that had started by `at`, or all of them if `at` is 0. The two clocks may differ by a second. */
function startedBy(at: number, revisions: readonly StoredTemplate[]): readonly StoredTemplate[] {
  return revisions.filter(({ startedAt }) => !at || startedAt <= at + 1000);
}

/** The last revision with this template that had started when the template was written. */
function revisionThatWrote(
  template: PodTemplate,
  started: readonly StoredTemplate[],
  at: number,
): StoredTemplate | undefined {
  const best = bestMatch(template, started);
  const same = started.filter((each) => best && sameJson(each.template, best.template));
  return same.findLast(({ startedAt }) => startedAt <= at) ?? best;
}

/**
 * The revision whose manifest best matches the template. One that merely omits a field matches too, so the manifest
 * that sets the most fields wins, and then the latest.
 */
function bestMatch(template: PodTemplate, revisions: readonly StoredTemplate[]): StoredTemplate | undefined {
  return revisions
    .filter((each) => couldProduce(each, template))
    .sort((a, b) => sizeOf(a.template as Json) - sizeOf(b.template as Json))
    .at(-1);
}

/** Whether applying the revision's manifest could have produced this template. */
function couldProduce({ template: manifest }: StoredTemplate, template: PodTemplate): boolean {
  return manifest !== undefined && !firstDifferingField(manifest as Json, template as Json, '.', isStoredAs);
}

/**
 * Whether the server would store `applied` as `stored`. It drops or defaults empty values, and writes `0.5` as `500m`.
 */
function isStoredAs(applied: Json | undefined, stored: Json | undefined): boolean {
  if (applied === stored || applied === null || applied === undefined) return true;
  return stored === undefined ? !applied : quantityOf(applied) === quantityOf(stored);
}

function sizeOf(value: Json | undefined): number {
  const parts = Array.isArray(value) ? value : isMap(value) ? Object.values(value) : undefined;
  return parts ? parts.reduce<number>((sum, each) => sum + sizeOf(each), 0) : Number(Boolean(value));
}
