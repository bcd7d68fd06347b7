import type { ErrorReport } from '../../model/errors.js';
import { hookOf } from '../../model/hooks.js';
import { belongsTo, PART_OF_LABEL } from '../../model/membership.js';
import { type KubeObject, keyOf, keyOfObject, labelOf, type ObjectRef, refOf, stubOf } from '../../model/object.js';
import type { Problem } from '../../model/report.js';
import { count, kubectl } from '../../model/text.js';
import type { DeployOptions } from '../options.js';
import { membershipOf } from '../ownership/address.js';
import { DEFAULT_MANAGER } from '../ownership/managers.js';
import { hasAppliedLabel, otherOwnerOf } from '../ownership/membership.js';
import type { StoredRelease } from '../survey/release.js';
import type { Survey } from '../survey/survey.js';
import { buildPlan, type PlanContext } from './build-plan.js';
import { isDeletedAfterRunning, splitByOccasion } from './hooks.js';
import type { DesiredState, KeptMember, Plan } from './plan.js';
import { failedReadAdvice, problem } from './problems.js';

/** Every hook that the release may have left in the cluster. */
export function hookRefsOf({ address: { namespace }, record, manifests = [] }: StoredRelease): readonly ObjectRef[] {
  const stored = manifests
    .filter((object) => hookOf(object)?.events.length)
    .map((object) => ({ namespace, ...refOf(object) }));
  return [...new Map([...stored, ...(record.hooks ?? [])].map((ref) => [keyOf(ref), ref])).values()];
}

/**
 * The desired state of an uninstall: no objects except the present revision's delete hooks. `liveHooks` are the
 * existing objects among `hookRefsOf`.
 */
export function desiredStateForUninstall(
  { address, record, revision, manifests: objects = [] }: StoredRelease,
  liveHooks: Iterable<KubeObject>,
  options: DeployOptions,
): DesiredState {
  const hooks = objects.flatMap((object) => (hookOf(object) ? { object } : []));
  // If an earlier try has deleted members, the pre-delete hooks have run, and may now lack what they need to run again.
  const attempts = record.revisions.slice(record.revisions.findLastIndex(({ action }) => action !== 'uninstall') + 1);
  const hasDeletedMembers = attempts.some(({ changes }) => changes.deleted > 0);
  const manifests = splitByOccasion(hooks, options.hooks === false ? [] : ['delete'])
    .manifests.map((manifest) => ({
      ...manifest,
      events: manifest.events.filter(({ timing }) => !hasDeletedMembers || timing === 'post'),
    }))
    .filter(({ events }) => events.length > 0);
  const due = new Set(manifests.map(({ object }) => object));
  const membership = membershipOf(address);
  const members = new Set(record.members.map(keyOf));
  const isLeftoverHook = (live: KubeObject): boolean =>
    !members.has(keyOfObject(live)) && (hookOf(live) ? !otherOwnerOf(live, membership) : belongsTo(live, membership));
  return {
    action: 'uninstall',
    manifests,
    scope: { namespace: address.namespace, namespaceIsExplicit: false },
    unwritten: due.size > 0 ? objects.filter((object) => !due.has(object)) : [],
    dropped: record.members,
    deleteTimeoutMs: Number.POSITIVE_INFINITY,
    policy: {
      adoption: { manager: revision?.manager ?? DEFAULT_MANAGER, from: [] },
      membership,
      deletesData: options.pruneData,
      adopts: options.adopt,
    },
    membership,
    waitsForAll: true,
    release: {
      address,
      action: 'uninstall',
      record,
      stored: options.adopt ? objects : undefined,
      hooks: [...liveHooks].filter(isLeftoverHook),
    },
    warnings: [],
  };
}

export function planUninstall(desired: DesiredState, survey: Survey, context: PlanContext): Plan {
  const { release, membership, policy } = desired;
  const fullPlan = buildPlan(desired, survey, survey.objects, context);
  // If a member cannot be deleted yet, the post-delete hooks are left to the run that deletes the last member.
  const due = fullPlan.kept.some(({ isPending }) => isPending)
    ? survey.objects
        .map((hook) => ({ ...hook, events: hook.events.filter(({ timing }) => timing === 'pre') }))
        .filter(({ events }) => events.length > 0)
    : survey.objects;
  const plan = due === survey.objects ? fullPlan : buildPlan(desired, survey, due, context);
  const command = (ref: ObjectRef, verb: string, ...words: readonly string[]): string =>
    kubectl(ref.namespace, verb, labelOf(ref), ...words, ...(context.hintFlags ?? []));
  const leaveAdvice = (ref: ObjectRef): string =>
    `To leave it where it is instead, run ${command(ref, 'label', `${PART_OF_LABEL}-`)}`;

  // A restore from backup gives every object a new UID. Going on would delete the record and leave them all running.
  const restored = survey.dropped.flatMap(({ member, read }): Problem | [] => {
    if (read.is !== 'present' || policy.adopts || !membership || !belongsTo(read.live, membership)) return [];
    if (member.uid ? member.uid === read.live.metadata.uid : hasAppliedLabel(read.live, member.manager)) return [];
    const advice = `If it was restored from a backup, pass --adopt to delete it. ${leaveAdvice(member)}`;
    return problem(
      { object: read.live },
      'OwnedByAnother',
      "it has the release's label, but is not the object that the release wrote",
      { advice },
    );
  });
  const unknown = plan.kept
    .filter(({ reason }) => reason === 'Unknown')
    .map((kept) =>
      problem({ object: stubOf(kept) }, 'Forbidden', kept.message, {
        advice: `${failedReadAdvice(kept.message)}. ${leaveAdvice(kept)}`,
      }),
    );

  const hooks = new Map(
    [...(release?.hooks ?? []), ...due.map((hook) => hook.desired)].map((hook) => [keyOfObject(hook), hook]),
  );
  for (const hook of due) if (isDeletedAfterRunning(hook, desired, 'ifSucceeded')) hooks.delete(hook.key);
  const leftoverHooks = Array.from(
    hooks.values(),
    (hook): KeptMember => ({
      ...refOf(hook),
      reason: 'Hook',
      message: 'it is a hook, and no delete policy has removed it',
    }),
  );
  // The record is about to be deleted, so no later run can delete these. Each message gives the command that does.
  const kept = [...plan.kept, ...leftoverHooks].map((object) => {
    if (object.isPending) return { ...object, message: `${object.message}. ${leaveAdvice(object)}` };
    const isLeftToUser =
      ['Hook', 'OwnAccess', 'InUse'].includes(object.reason) || (object.reason === 'Data' && !policy.deletesData);
    return isLeftToUser
      ? { ...object, message: `${object.message}. Once the release is gone, use: ${command(object, 'delete')}` }
      : object;
  });
  return { ...plan, kept, problems: [...plan.problems, ...restored, ...unknown] };
}

/** The error of an uninstall that has to leave a member which should be deleted. */
export function unfinishedUninstallError(
  kept: readonly KeptMember[],
  cannot: 'cannot' | 'could not',
): ErrorReport | undefined {
  const [first, ...more] = kept.filter(({ isPending }) => isPending);
  if (!first) return undefined;
  const names = `${labelOf(first)}${more.length > 0 ? ` and ${count(more.length, 'other object')}` : ''}`;
  const message = `${names} ${cannot} be deleted, so the release's record stays. Fix what keeps ${more.length > 0 ? 'them' : 'it'}, and run this again to finish`;
  return { reason: 'Refused', message };
}
