// Works out the members that a release's record lists, from a plan and from what its journal says has been done.
import { runsToCompletion } from '../../model/kinds.js';
import { keyOf, keyOfObject } from '../../model/object.js';
import type { Report } from '../../model/report.js';
import type { Journal } from '../execute/journal.js';
import { afterSuccess, type Member } from '../record/member.js';
import { lastRunOf, memberOf, ownershipAfterWrite } from './members.js';
import type { Plan, ReleaseChange } from './plan.js';
import { stepIdOf } from './steps.js';

export function membersOf(
  plan: Plan,
  journal: Journal,
  {
    foundIn,
    startedAt,
    hasWorked,
  }: { readonly foundIn: number; readonly startedAt: number; readonly hasWorked: boolean },
  result: Pick<Report, 'objects'> | undefined,
): readonly Member[] {
  const { desired, objects, forgotten, expired } = plan;
  const { record, action, stored = [] } = desired.release as ReleaseChange;
  const { manager } = desired.policy.adoption;
  // A member that this run writes as a hook stops being a member.
  const isHook = (key: string): boolean => action !== 'uninstall' && objects.get(key)?.hook !== undefined;
  const droppedKeys = new Set(desired.dropped.map(keyOf));
  const idleJobs = new Set(action === 'rollback' ? stored.filter(runsToCompletion).map(keyOfObject) : []);
  const before = new Map(record.members.map((member) => [keyOf(member), member]));
  const members = new Map<string, Member>();
  for (const [key, member] of before) {
    const { state, terminating, kept } = journal.of(stepIdOf('remove', key));
    if (forgotten.has(key) || isHook(key) || (state === 'done' && !terminating) || kept?.reason === 'NotOurs') continue;
    members.set(key, {
      ...member,
      standing: droppedKeys.has(key) ? 'dropped' : idleJobs.has(key) ? 'idle' : undefined,
      isMassDropped: (plan.massDropped?.has(key) ?? (droppedKeys.has(key) && member.isMassDropped)) || undefined,
    });
  }

  const passed = new Set(result?.objects.filter(({ state }) => state === 'ready').map(keyOf));
  for (const planned of objects.values()) {
    if (planned.hook || planned.manifest.isUnowned) continue;
    const object = journal.asWritten(planned);
    const { key, check } = object;
    const earlier = before.get(key);
    const member = memberOf(object, manager);
    const keep = member.keep ?? earlier?.keep;
    const { state, after } = journal.of(stepIdOf('write', key));
    if (result && state === 'notDone' && !journal.mayHaveChanged(key)) {
      if (earlier) members.set(key, { ...earlier, keep });
      continue;
    }
    const ownership = ownershipAfterWrite(object, after, earlier, desired, foundIn);
    const uid = after?.metadata.uid ?? (check.recreates ? undefined : check.live?.metadata.uid);
    const hasRun = passed.has(key) || (hasWorked && !desired.waitsForAll);
    members.set(key, {
      ...member,
      uid,
      keep: state === 'done' ? member.keep : keep,
      ownership: hasWorked ? afterSuccess(ownership, action === 'rollback' ? 'rollback' : 'deploy') : ownership,
      lastRun: hasRun ? lastRunOf(object, earlier, startedAt) : uid === earlier?.uid ? earlier?.lastRun : undefined,
    });
  }
  for (const object of expired) {
    const member = members.get(object.key) as Member;
    const lastRun = member.lastRun ?? lastRunOf(object, member, 0);
    members.set(object.key, {
      ...member,
      lastRun,
      ownership: hasWorked ? afterSuccess(member.ownership, 'deploy') : member.ownership,
    });
  }
  return [...members.values()];
}
