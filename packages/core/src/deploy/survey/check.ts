import { builtinByName } from '../../cluster/builtin-resources.js';
import type { Resource } from '../../cluster/cluster.js';
import { endpointOf } from '../../cluster/objects.js';
import { InputError } from '../../model/errors.js';
import { reusingEqualParts, sameJson } from '../../model/json.js';
import { runsToCompletion } from '../../model/kinds.js';
import type { Membership } from '../../model/membership.js';
import type { KubeObject } from '../../model/object.js';
import type { AppliedObject } from '../../model/report.js';
import { contentsOf } from '../diff/field-changes.js';
import { adoptedEntries } from '../ownership/adoption.js';
import { withLiveReplicas } from '../ownership/apply-pitfalls.js';
import type { LocatedConflict } from '../ownership/conflicts.js';
import { protectingUnownedKeys, withOthersValuesRestored } from '../ownership/earlier-values.js';
import { fieldIdOf } from '../ownership/field-set.js';
import { type Handover, isHandoverDone } from '../ownership/handover.js';
import { MARKS, otherOwnerOf, withLiveMarks } from '../ownership/membership.js';
import { type FilledPlaceholder, filledPlaceholders, withoutFilled } from '../ownership/placeholders.js';
import { estimateApply } from '../ownership/predict.js';
import { restartMarksOf, withRestartMarks } from '../ownership/restart-marks.js';
import { needsWrite } from '../plan/changes.js';
import type { DeleteDecision, DeletionCandidate, KeepDecision } from '../plan/may-delete.js';
import { isImmutableChange, isNeverRecreated, removeOwnerPatch, whenToRecreate } from '../plan/recreation.js';
import type { ObjectAccess } from './access.js';
import { dryRun, dryRunRecreation } from './dry-run.js';
import { planHandover } from './handover.js';
import { refineEstimate } from './refine-estimate.js';
import type { SetObject } from './set.js';

export const CLAIMS = builtinByName('persistentvolumeclaims') as Resource;
const MAX_READS = 3;

/** What applying one object would do. It holds Secret values unmasked. */
export interface ApplyCheck {
  readonly live: KubeObject | undefined;
  /** The manifest that will be sent, adjusted to the live object. */
  readonly desired: KubeObject;
  /** The object after the write: the result of the dry run or, if the server refused that, an estimate. */
  readonly after: KubeObject;
  readonly change: AppliedObject['change'];
  /** Set if managedFields must be patched before the apply. */
  readonly handover?: Handover | undefined;
  readonly conflicts: readonly LocatedConflict[];
  /** The manifest's empty values that a controller has filled in. They are left out of the apply. */
  readonly filled?: readonly FilledPlaceholder[];
  readonly recreates?: boolean;
  /** Set if the object would have to be created again. It says whether the object may be deleted for that. */
  readonly deletion?: KeepDecision | DeleteDecision;
  /** Set if the object belongs to another release or ApplySet, and names it. */
  readonly otherOwner?: string | undefined;
  /** The only conflicts are over the marks of the release that adopts the object, so the apply is forced. */
  readonly forcesMarks?: boolean;
  /** The error with which the read or the dry run failed. */
  readonly refusal?: unknown;
}

export interface CheckedObject extends SetObject {
  readonly check: ApplyCheck;
  readonly variants?: readonly CheckedObject[] | undefined;
  /**
   * Set if the server cannot check the object yet, and says why. It is then checked again just before it is written.
   */
  readonly unchecked?: string | undefined;
  /**
   * What the server would create from the manifest alone. It is set only if `staysShared` needs it, for an existing
   * object that joins a release.
   */
  readonly standalone?: KubeObject | undefined;
}

interface CheckContext {
  readonly membership: Membership | undefined;
  /** A rollback never empties a value that a controller has filled in, even with `--force-conflicts`. */
  readonly isRollback: boolean;
  mayDelete(candidate: DeletionCandidate): Promise<KeepDecision | DeleteDecision>;
}

/** Finds out what applying an object would do, with reads and dry runs only. A refusal is returned, and not thrown. */
export async function check(
  access: ObjectAccess,
  object: SetObject,
  context: CheckContext,
  read: () => Promise<KubeObject | undefined> = access.endpoint.get,
): Promise<ApplyCheck> {
  for (let reads = 1; ; reads++) {
    let answer = await checkOnce(access, object, context, reads === 1 ? read : access.endpoint.get);
    if (answer.refusal && answer.live)
      answer = { ...answer, after: await refineEstimate(access, answer.live, answer.after, answer.refusal) };
    const { live, after, recreates } = answer;
    const change = !live ? 'created' : !recreates && sameJson(...contentsOf(answer)) ? 'unchanged' : 'updated';
    const result: ApplyCheck = { ...answer, after: reusingEqualParts(after, live), change };
    // If someone wrote between the read and the dry run, their change would look like ours, so the check is repeated.
    const isRaced = live && !recreates && live.metadata.resourceVersion !== after.metadata.resourceVersion;
    if (!isRaced || !needsWrite(result) || reads === MAX_READS) return result;
  }
}

async function checkOnce(
  access: ObjectAccess,
  object: SetObject,
  { membership, isRollback, mayDelete }: CheckContext,
  read: () => Promise<KubeObject | undefined>,
): Promise<Omit<ApplyCheck, 'change'>> {
  const { hook, restartMarks } = object;
  const { api, endpoint, signal } = access;
  const { manager } = access.adoption;
  let result: Omit<ApplyCheck, 'change'> = {
    live: undefined,
    desired: object.desired,
    after: object.desired,
    conflicts: [],
  };
  try {
    const live = await read();
    // The live restart annotations are kept, since removing one would restart the pods.
    const whole = withRestartMarks(object.desired, restartMarks ?? restartMarksOf(live));
    result = { ...result, desired: whole };
    if (!live) return { ...result, after: await endpoint.apply(whole, { manager, dryRun: true }) };
    const filled =
      access.force && !isRollback
        ? []
        : filledPlaceholders(whole, live, adoptedEntries(live, access.adoption), manager);
    const marked = membership ? whole : withLiveMarks(whole, live, manager);
    let desired = withoutFilled(marked, filled);
    const otherOwner = otherOwnerOf(live, membership);
    result = { ...result, live, desired, after: live, filled, otherOwner };

    const recreation = async (): Promise<typeof result> => {
      const deletion = await mayDelete({ purpose: 'recreate', live, manifest: marked });
      if (deletion.is !== 'delete') return { ...result, deletion };
      for (const claim of deletion.claimsToKeep)
        await endpointOf(api, CLAIMS, claim.metadata, { signal }).patch(removeOwnerPatch(claim, live), {
          manager,
          dryRun: true,
        });
      const fresh = withLiveReplicas(marked, live);
      const after = await dryRunRecreation(access, live, fresh);
      return { live, desired: fresh, after, conflicts: [], recreates: true, deletion, otherOwner };
    };
    /**
     * For an object that can only be applied by creating it again. `problemsOfCheck` explains a refusal from
     * `deletion`.
     */
    const onlyRecreation = async (): Promise<typeof result> => {
      const answer = await recreation();
      return answer.recreates ? answer : { ...answer, refusal: new InputError('it may not be deleted') };
    };

    const when = whenToRecreate(object, live, membership !== undefined);
    if (live.metadata.deletionTimestamp) {
      if (when !== 'never') return await onlyRecreation();
      throw new InputError('it is being deleted, so the change would be lost. Apply again once it has gone.');
    }
    if (when === 'always') {
      if (!hook || runsToCompletion(whole)) return await onlyRecreation();
      // A hook that may not be deleted is updated in place.
      result = await recreation();
      if (result.recreates) return result;
    }

    if (object.taken) desired = withOthersValuesRestored(desired, object.taken, live, manager);
    const handover = await planHandover(access, live, desired);
    desired = protectingUnownedKeys(desired, live, manager, handover.entries);
    result = { ...result, desired, handover: isHandoverDone(live, handover) ? undefined : handover };
    try {
      const after = await dryRun(access, live, desired, handover, (conflicts) => {
        const isMarksOnly = membership && conflicts.every(({ steps }) => MARKS.has(fieldIdOf(steps)));
        result = isMarksOnly ? { ...result, forcesMarks: conflicts.length > 0 } : { ...result, conflicts };
      });
      result = { ...result, after };
    } catch (error) {
      result = { ...result, after: estimateApply(live, desired, handover, manager) };
      if (when !== 'never' && isImmutableChange(error) && !isNeverRecreated(live)) return await onlyRecreation();
      throw error;
    }
    return when === 'ifSpecChanges' && !sameJson(live.spec, result.after.spec) ? await onlyRecreation() : result;
  } catch (refusal) {
    signal?.throwIfAborted();
    return { ...result, refusal };
  }
}
