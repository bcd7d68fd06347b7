import { InputError } from '../../model/errors.js';
import { sameJson } from '../../model/json.js';
import type { KubeObject } from '../../model/object.js';
import { contentOf } from '../diff/field-changes.js';
import type { LocatedConflict } from '../ownership/conflicts.js';
import { idOf } from '../ownership/field-set.js';
import { MARKS } from '../ownership/found.js';
import { type Handover, isDone } from '../ownership/handover.js';
import { annotationOf } from '../ownership/last-applied.js';
import { entriesOf, type ManagedEntry, sameOwnership, UNKNOWN_MANAGER } from '../ownership/managers.js';
import { type Filled, filledPlaceholders, withoutFilled } from '../ownership/placeholders.js';
import { estimate } from '../ownership/predict.js';
import { foldedEntries } from '../ownership/to-server.js';
import { withLiveReplicas } from '../ownership/traps.js';
import { isImmutableChange, isNeverRecreated } from '../plan/immutable.js';
import { recreationOf } from '../plan/recreation.js';
import type { ObjectAccess } from './access.js';
import { protectClaims } from './claims.js';
import { dryRun, dryRunRecreation } from './dry-run.js';
import type { Item } from './items.js';
import { otherOwnerOf, withLiveMarks } from './membership.js';
import { planHandover } from './move-ownership.js';

/** What applying one object would do. */
export interface Check {
  readonly live: KubeObject | undefined;
  /** What will be sent: the manifest, adjusted to what is live. */
  readonly desired: KubeObject;
  /** The server's dry run or, where it refused, an estimate. */
  readonly after: KubeObject;
  /** Set if ownership must be patched first. */
  readonly handover?: Handover | undefined;
  readonly conflicts: readonly LocatedConflict[];
  /** Empty values of the manifest that are left to the controllers that filled them. */
  readonly filled?: readonly Filled[];
  readonly recreates?: boolean;
  /** The release or ApplySet that it belongs to, where that is not the run's. */
  readonly otherOwner?: string | undefined;
  /** Its only conflicts are over the marks of the release that adopts it. */
  readonly takesMarks?: boolean;
  readonly refusal?: unknown;
}

export function contentsOf(
  { live, after }: Pick<Check, 'live' | 'after'>,
  { desired }: Item,
): readonly [ReturnType<typeof contentOf>, ReturnType<typeof contentOf>] {
  const keepsStatus = desired.status !== undefined;
  return [live ? contentOf(live, keepsStatus) : {}, contentOf(after, keepsStatus)];
}

export function changeOf(
  check: Pick<Check, 'live' | 'after' | 'recreates'>,
  item: Item,
): 'created' | 'updated' | 'unchanged' {
  if (!check.live) return 'created';
  return !check.recreates && sameJson(...contentsOf(check, item)) ? 'unchanged' : 'updated';
}

/** A handover that only adjusts our own fields is no migration. */
export function migrates({ live, handover }: Pick<Check, 'live' | 'handover'>): boolean {
  return (
    live !== undefined &&
    handover !== undefined &&
    (handover.from.length > 0 || handover.annotation !== annotationOf(live))
  );
}

export function needsWrite(check: Check, item: Item): boolean {
  const { live, after, handover } = check;
  return (
    !live ||
    handover !== undefined ||
    changeOf(check, item) !== 'unchanged' ||
    !sameOwnership(knownOwners(live), knownOwners(after))
  );
}

/** Any apply to an untracked object adds the unknown manager, which is no reason to make one. */
function knownOwners(object: KubeObject): readonly ManagedEntry[] {
  return entriesOf(object).filter(({ manager }) => manager !== UNKNOWN_MANAGER);
}

const MAX_READS = 3;

/** Only reads and dry-runs. A refusal is part of the result. */
export async function check(
  access: ObjectAccess,
  item: Item,
  read: () => Promise<KubeObject | undefined> = access.endpoint.get,
): Promise<Check> {
  let result = await checkAgainst(access, item, read);
  // Another writer between the read and the dry run would show as a change of ours.
  for (let reads = 1; reads < MAX_READS && isRaced(result, item); reads++)
    result = await checkAgainst(access, item, access.endpoint.get);
  return result;
}

function isRaced(result: Check, item: Item): boolean {
  const { live, after, recreates } = result;
  return (
    live !== undefined &&
    !recreates &&
    live.metadata.resourceVersion !== after.metadata.resourceVersion &&
    needsWrite(result, item)
  );
}

async function checkAgainst(
  access: ObjectAccess,
  item: Item,
  read: () => Promise<KubeObject | undefined>,
): Promise<Check> {
  const { desired: whole, membership } = item;
  const {
    endpoint,
    adoption: { manager },
    signal,
  } = access;
  let result: Check = { live: undefined, desired: whole, after: whole, conflicts: [] };
  try {
    const live = await read();
    if (!live) return { ...result, after: await endpoint.apply(whole, { manager, dryRun: true }) };
    const filled = access.force ? [] : filledPlaceholders(whole, live, foldedEntries(live, access.adoption), manager);
    const marked = membership ? whole : withLiveMarks(whole, live, manager);
    const desired = withoutFilled(marked, filled);
    const otherOwner = otherOwnerOf(live, membership);
    result = { ...result, live, desired, after: live, filled, otherOwner };
    const when = recreationOf(item, live);
    const mayRecreate = when !== 'never';
    const recreation = async (): Promise<Check> => {
      await protectClaims(access, live, { dryRun: true });
      const fresh = withLiveReplicas(marked, live);
      return {
        live,
        desired: fresh,
        after: await dryRunRecreation(access, live, fresh),
        conflicts: [],
        recreates: true,
        otherOwner,
      };
    };
    if (when === 'always') return await recreation();
    if (live.metadata.deletionTimestamp) {
      if (mayRecreate) return await recreation();
      throw new InputError('it is being deleted, and would take the change with it. Apply again once it has gone.');
    }

    const handover = await planHandover(access, live, desired);
    result = { ...result, handover: isDone(live, handover) ? undefined : handover };
    try {
      const after = await dryRun(access, live, desired, handover, (conflicts) => {
        const isMarksOnly = membership && conflicts.every(({ steps }) => MARKS.has(idOf(steps)));
        result = isMarksOnly ? { ...result, takesMarks: conflicts.length > 0 } : { ...result, conflicts };
      });
      if (when === 'ifSpecChanges' && !sameJson(live.spec, after.spec)) return await recreation();
      return { ...result, after };
    } catch (error) {
      result = { ...result, after: estimate(live, desired, handover, manager) };
      if (mayRecreate && isImmutableChange(error) && !isNeverRecreated(live)) return await recreation();
      throw error;
    }
  } catch (refusal) {
    signal?.throwIfAborted();
    return { ...result, refusal };
  }
}
