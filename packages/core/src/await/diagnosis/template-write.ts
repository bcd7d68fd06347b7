import {
  CLIENT_SIDE_MANAGER,
  DEFAULT_MANAGER,
  describeManager,
  type ManagedEntry,
  toolOf,
} from '../../deploy/ownership/managers.js';
import { timeOf } from '../../model/kinds.js';
import { writesTo } from '../../model/managed-fields.js';
import { readMembership } from '../../model/membership.js';
import type { KubeObject } from '../../model/object.js';
import type { RevisionPair } from './revision-pair.js';
import { templateChanges } from './template-changes.js';

/** How long a controller may take to create a revision after a write. */
export const REVISION_LAG_MS = 30_000;

/** The write that changed the earlier template into the current one. `at` is 0 if its time is unknown. */
export function templateWriteOf(
  workload: KubeObject,
  pair: RevisionPair,
): { readonly write: ManagedEntry | undefined; readonly at: number } {
  // A revision's creation time dates the change only if the revision is new, and not reused.
  const isNew = !pair.isReused && pair.now.createdAt >= pair.before.createdAt;
  const write = writeOf(workload, pair, isNew);
  return { write, at: isNew ? pair.now.createdAt : timeOf(write?.time) };
}

/** Which of Helm, Terraform, Pulumi, Flux and Argo CD own fields of the workload's pod template. */
export function toolsWriting(workload: KubeObject): readonly string[] {
  return writesTo(workload, 'template').flatMap(({ manager }) => toolOf(manager) ?? []);
}

/**
 * The managedFields entry for the change. A write that only removes a field leaves no entry, and then this finds none.
 */
function writeOf(workload: KubeObject, { before, now }: RevisionPair, isNew: boolean): ManagedEntry | undefined {
  const latestFirst = writesTo(workload, 'template').toSorted(latestWriteFirst);
  if (!isNew) return latestFirst.find(({ time }) => timeOf(time) > Math.max(before.createdAt, now.createdAt));
  const earliest = Math.min(now.createdAt, Math.max(now.createdAt - REVISION_LAG_MS, before.createdAt + 1));
  const candidates = latestFirst.filter(({ time }) => timeOf(time) >= earliest);
  // Times are whole seconds, so the entry that set a value may have the same time as the previous revision.
  if (candidates.length === 0 && templateChanges(before.template, now.template).some(({ after }) => after !== null))
    return latestFirst.find(({ time }) => timeOf(time) >= Math.max(now.createdAt - REVISION_LAG_MS, before.createdAt));
  return (
    candidates.find(({ time }) => timeOf(time) <= now.createdAt) ??
    (candidates.length === 1 ? candidates[0] : undefined)
  );
}

/** Sorts entries latest first. Within one second, an edit is more likely to follow an apply than to precede it. */
export function latestWriteFirst(a: ManagedEntry, b: ManagedEntry): number {
  const isEdit = ({ operation, manager }: ManagedEntry): number =>
    Number(operation === 'Update' && manager !== CLIENT_SIDE_MANAGER);
  return timeOf(b.time) - timeOf(a.time) || isEdit(b) - isEdit(a);
}

function isTool(manager = ''): boolean {
  return manager.startsWith('kubectl') || toolOf(manager) !== undefined;
}

export function isByRelease(object: KubeObject, { operation, manager }: ManagedEntry): boolean {
  return readMembership(object).title !== undefined && operation === 'Apply' && !isTool(manager);
}

/** Who made a write, for example `kubectl patch` or `release shop`. */
export function authorOf(object: KubeObject, write: ManagedEntry): string | undefined {
  if (isByRelease(object, write)) return `release ${readMembership(object).title?.split('/').at(-1)}`;
  if (write.manager === DEFAULT_MANAGER) return 'kubectl rollout-await apply';
  return isTool(write.manager) ? describeManager(write).replaceAll('`', '') : write.manager;
}
