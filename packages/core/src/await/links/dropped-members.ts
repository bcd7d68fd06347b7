import type { Finding } from '../../model/finding.js';
import { hintFor } from '../../model/hint.js';
import { CRON_JOB, JOB } from '../../model/kinds.js';
import { labelOf, type ObjectRef } from '../../model/object.js';
import { listText } from '../../model/text.js';

/**
 * The finding for a new pod that needs something which a dropped workload holds. A release prunes only after its
 * rollout.
 */
export function heldByDroppedMember(
  dropped: ObjectRef,
  what: string,
): Pick<Finding, 'reason' | 'message' | 'advice' | 'hint' | 'path'> {
  const hint = hintFor('delete', dropped.kind, dropped);
  return {
    reason: 'ConflictsWithDroppedMember',
    message: `${labelOf(dropped)} holds ${what}.\nIt is no longer in the set, but is pruned only once the rest is ready.`,
    advice: `Delete ${labelOf(dropped)} first, which causes downtime, and apply again`,
    hint,
    path: [dropped],
  };
}

/**
 * Adds the dropped workloads to a quota finding. Their share of the quota is unknown, so the finding keeps its reason.
 */
export function withDroppedQuotaUsers<Found extends Pick<Finding, 'message' | 'advice'>>(
  finding: Found,
  dropped: readonly ObjectRef[],
): Found {
  const users = dropped.filter(({ kind }) => kind !== JOB.kind && kind !== CRON_JOB.kind);
  if (users.length === 0 || /must specify|unless each container/.test(finding.message)) return finding;
  const names = listText(users.map(labelOf));
  return {
    ...finding,
    message: `${finding.message}\nThe pods of ${names} count against the quota. They are no longer in the set, but are pruned only once the rest is ready.`,
    advice: `Raise the quota, or delete ${names} first, which causes downtime, and apply again`,
  };
}
