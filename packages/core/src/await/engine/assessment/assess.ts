import { isOlder, type KubeObject } from '../../../model/object.js';
import { withoutStaleHint } from '../../diagnosis/rollback-target.js';
import { deleted, untilDeleted } from '../../readiness/deletion.js';
import { judgeRemovedJob } from '../../readiness/job.js';
import { progressing, type Verdict } from '../../readiness/verdict.js';
import { overridesOf } from '../../rules/annotations.js';
import { ruleFor, waitsFor } from '../../rules/user-rules.js';
import { isSlimmed } from '../../snapshot/slim.js';
import { type Assessment, type AssessmentInput, expectedUid, requireVerified, verdictOnly } from './assessment.js';
import { assessGitOps } from './gitops-members.js';
import { assessPresent } from './present.js';
import { replacementOf } from './replacement.js';

/**
 * Works out a target's verdict and findings from the snapshot. Returns `unknown` until the target has been read, and
 * `missing` if it does not exist and was never seen. Throws an `InputError` for a bad annotation or rule.
 */
export function assess(input: AssessmentInput): Assessment | 'unknown' | 'missing' {
  const { target, settings, seen } = input;
  const live = readTarget(input);
  // A shared watch may not have delivered our write yet. Compare resourceVersions, since many kinds have no generation.
  if (live === undefined || isOlder(live?.metadata.resourceVersion, target.written?.resourceVersion)) return 'unknown';

  const uid = expectedUid(input);
  const isSame = live !== null && (uid === undefined || live.metadata.uid === uid);
  const seenNow = live ? { first: live, ...(isSame && seen), last: live } : undefined;
  if (waitsFor(settings, 'delete'))
    return verdictOnly(settings, isSame ? seenNow : seen, untilDeleted(isSame ? live : null));

  // `watch` and label selectors carry on with a new object of the same name, such as a StatefulSet's next pod.
  const isFollowed = isSame || settings.mode === 'follow' || target.labels !== undefined;
  const result =
    seenNow && isFollowed
      ? assessGitOps(assessPresent(input, seenNow), input, assess)
      : assessAbsent(input, live !== null);
  return result === 'missing' ? result : withReplacements(result, input, live === null);
}

/** Reads the target's object. A user's rule may use any field, so an object that has such a rule is read unslimmed. */
function readTarget({ target: { ref }, settings, evidence }: AssessmentInput): KubeObject | null | undefined {
  const find = (whole: boolean): KubeObject | null | undefined => evidence.find(ref, ref.namespace, ref.name, whole);
  if (!isSlimmed(ref)) return find(false);
  if (ruleFor(ref, settings) && !waitsFor(settings, 'delete')) return find(true);
  const live = find(false);
  return live && ruleFor(ref, {}, overridesOf(live)) ? find(true) : live;
}

/** If the target is a pod that a selector matched and it is being replaced, waits for its replacements instead. */
function withReplacements(
  assessment: Assessment,
  { target, settings, evidence }: AssessmentInput,
  isGone: boolean,
): Assessment {
  const { seen, verdict } = assessment;
  if (target.labels === undefined || !seen || verdict.state === 'ready') return assessment;
  const replacement = replacementOf(seen.last, isGone, target.labels, evidence);
  return replacement ? { ...verdictOnly(settings, seen, replacement.verdict), ...replacement } : assessment;
}

const REMOVED_HOOK: Verdict = {
  state: 'unverified',
  reason: 'HookRemoved',
  message: 'it does not exist, which is usual for a hook or Job that is removed once it has run',
  warnings: ['nothing shows whether it ran, or how it ended'],
};

/** Assesses a target whose object does not exist. `isReplaced` means that an object with another UID has its name. */
function assessAbsent(input: AssessmentInput, isReplaced: boolean): Assessment | 'missing' {
  const { target, settings, seen, evidence } = input;
  if (!seen && !target.written) return assessNeverSeen(input);

  const last = seen && assessPresent(input, seen);
  if (last?.verdict.reason === 'Skipped') return last;
  if (isReplaced) return verdictOnly(settings, seen, deleted(target.ref, true));
  if (last?.verdict.isFinal || (target.mayBeGone && last?.verdict.state === 'ready'))
    return { ...last, findings: last.findings.map(withoutStaleHint) };
  // If this run wrote the object and never saw it, the last read may just be older than the write.
  const gone = { ...deleted(target.ref, false), needsFreshRead: !seen };
  return verdictOnly(settings, seen, judgeRemovedJob(target.ref, expectedUid(input), evidence) ?? gone);
}

function assessNeverSeen({ target, settings, evidence }: AssessmentInput): Assessment | 'missing' {
  if (waitsFor(settings, 'create'))
    return verdictOnly(settings, undefined, progressing('NotCreated', 'it does not exist yet'));
  if (!target.mayBeGone) return 'missing';
  const verdict = judgeRemovedJob(target.ref, undefined, evidence) ?? requireVerified(REMOVED_HOOK, [], settings);
  return verdictOnly(settings, undefined, verdict);
}
