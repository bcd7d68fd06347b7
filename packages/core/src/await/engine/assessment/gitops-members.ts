// A Kustomization, HelmRelease or Application is ready only when its members are, whatever its own status says.

import type { Finding } from '../../../model/finding.js';
import { describeHint } from '../../../model/hint.js';
import { valueAt } from '../../../model/json.js';
import { groupKindOf, type KubeObject, keyOf, labelOf, type ObjectRef, refOf, stubOf } from '../../../model/object.js';
import { isSameRevision } from '../../../model/source-revision.js';
import { listText, oneLine } from '../../../model/text.js';
import { isWaived } from '../../../model/waivers.js';
import { type GitOpsState, gitOpsStateOf, memberRefsOf } from '../../links/gitops.js';
import { isReadyByExisting } from '../../readiness/judge.js';
import { slowFinding } from '../../readiness/missing-status.js';
import { afterHold, progressing, type Verdict, withWarnings } from '../../readiness/verdict.js';
import { settingsForMember } from '../options.js';
import { passes } from '../policy/step.js';
import { type Assessment, type AssessmentInput, requireVerified, verdictOnly } from './assessment.js';
import { type MemberAssessment, withMembers } from './member-verdicts.js';

type Assess = (input: AssessmentInput) => Assessment | 'unknown' | 'missing';

/** Adds `--expect-source` and the members' verdicts to `own`, which is the assessment of the object's own status. */
export function assessGitOps(own: Assessment, input: AssessmentInput, assess: Assess): Assessment {
  const object = own.seen?.last;
  const state = object && gitOpsStateOf(object);
  if (!state || own.verdict.reason === 'Skipped' || object.metadata.deletionTimestamp) return own;

  const expected = expectedSourceOf(state, input);
  const isExpected = (names: readonly string[]): boolean => names.some((name) => isSameRevision(name, expected ?? ''));
  const source = state.sources.find(({ applied, attempted }) => isExpected([...applied, ...attempted]));
  const isPending =
    expected && (!source || (!isExpected(source.applied) && passes(afterHold(own.verdict), own.settings)));
  const parentAssessment = withFailure(
    isPending ? { ...own, verdict: sourceNotApplied(object, state, expected) } : own,
    object,
    state,
  );
  const parent = {
    visited: input.parent?.visited ?? new Set([keyOf(input.target.ref)]),
    sourceId: source?.id ?? input.parent?.sourceId,
  };
  const result = assessMembers(parentAssessment, object, state, { ...input, parent }, assess);
  if (!expected || source) return result;
  // These findings are about the previous source revision. Show them, but do not let them fail the expected one.
  return { ...result, findings: result.findings.map((each) => ({ ...each, severity: 'slow' })) };
}

/**
 * The source revision that this object must have applied. A nested object must have it only if it shares its parent's
 * source.
 */
function expectedSourceOf({ sources }: GitOpsState, { settings, parent }: AssessmentInput): string | undefined {
  const mustMatch = !parent || sources.some(({ id }) => id !== undefined && id === parent.sourceId);
  return mustMatch ? settings.expectSource : undefined;
}

function sourceNotApplied(object: KubeObject, { sources }: GitOpsState, expected: string): Verdict {
  const applied = oneLine(sources.flatMap(({ applied }) => applied).join(', '));
  const message = applied ? `it has applied ${applied}, and not yet ${expected}` : `it has yet to apply ${expected}`;
  return progressing('SourceNotExpected', valueAt(object, 'spec', 'suspend') ? `${message}; it is suspended` : message);
}

function withFailure(parentAssessment: Assessment, object: KubeObject, { failure = '' }: GitOpsState): Assessment {
  const { findings } = parentAssessment;
  const message = oneLine(failure);
  const isUnreported =
    message !== '' && findings.length > 0 && !findings.some((each) => each.message.includes(message));
  return isUnreported
    ? {
        ...parentAssessment,
        findings: [...findings, { ...slowFinding(object, 'ControllerError', message), graceKey: 'Released' }],
      }
    : parentAssessment;
}

/** Assesses each member, and merges the results into the parent's assessment. */
function assessMembers(
  parentAssessment: Assessment,
  object: KubeObject,
  state: GitOpsState,
  input: AssessmentInput,
  assess: Assess,
): Assessment {
  const { evidence, parent } = input;
  const own = afterHold(parentAssessment.verdict);
  // If the user's own rule is met, the members are not checked.
  if (own.reason === 'ConditionMet') return parentAssessment;
  if (state.isRemote) return withUnchecked(parentAssessment, 'its members are in another cluster, and are unchecked');

  const isReady = own.state === 'ready';
  const settings = settingsForMember(input.settings);
  const refs = memberRefsOf(state, isReady, evidence);
  const members: MemberAssessment[] = [];
  const unread: string[] = [];
  for (const ref of refs) {
    const key = keyOf(ref);
    if (parent?.visited.has(key) || isReadyByExisting(ref)) continue;
    parent?.visited.add(key);
    const label = `${labelOf(ref)}${ref.namespace && ref.namespace !== object.metadata.namespace ? ` (${ref.namespace})` : ''}`;
    // The controller may delete and re-create a member, so forget what was seen under another UID.
    const before = parentAssessment.seen?.members?.get(key);
    const seen = before?.last.metadata.uid === evidence.known(key)?.metadata.uid ? before : undefined;
    const result = assess({ ...input, target: { ref }, seen, settings });
    if (result === 'unknown') unread.push(label);
    else if (result !== 'missing') members.push({ ...result, ref, label });
    else if (isReady && isAbsenceAFault(ref, object, settings.waive))
      members.push({ ...verdictOnly(settings, undefined, missingMember(object)), ref, label });
  }
  const result = withMembers(parentAssessment, members, state.busySince);
  if (isReady && state.labelled && !state.members && refs.length === 0)
    return withUnchecked(
      result,
      'it lists no members, and no workload with its labels could be found, so they are unchecked',
    );
  return unread.length > 0
    ? withUnchecked(result, `members that cannot be read are unchecked: ${listText(unread)}`)
    : result;
}

/**
 * Whether a member's absence is a fault. It is not for a Job or pod, which may be removed after it has run, or if it is
 * waived.
 */
function isAbsenceAFault(ref: ObjectRef, parent: KubeObject, waivers: readonly string[] | undefined): boolean {
  const isWaivedHere = [parent, stubOf(ref)].some((each) => isWaived('MissingMember', each, waivers));
  return !/^(Job\.batch|Pod)$/.test(groupKindOf(ref)) && !isWaivedHere;
}

function missingMember(parent: KubeObject): Verdict {
  const finding: Finding = {
    reason: 'MissingMember',
    severity: 'stuck',
    message: `${labelOf(refOf(parent))} lists it, but it does not exist`,
    advice: 'Reconcile or sync it again',
    hint: describeHint(parent),
  };
  return progressing('MissingMember', 'it does not exist', { findings: [finding] });
}

function withUnchecked(assessment: Assessment, warning: string): Assessment {
  const { verdict, findings, settings } = assessment;
  const unverified: Verdict = { state: 'unverified', reason: 'MembersUnchecked', message: warning };
  const failsStrict = settings.strict && afterHold(verdict).state === 'ready';
  return {
    ...assessment,
    verdict: failsStrict ? requireVerified(unverified, findings, settings) : withWarnings(verdict, [warning]),
  };
}
