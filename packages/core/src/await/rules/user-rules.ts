import * as v from 'valibot';
import { generationOf } from '../../model/conditions.js';
import { InputError } from '../../model/errors.js';
import { valueAt } from '../../model/json.js';
import { groupOf, type KubeObject, labelOf, refOf, type TypeRef } from '../../model/object.js';
import { closest } from '../../model/suggest.js';
import { oneLine } from '../../model/text.js';
import { type Infer, listOf, optionalString, optionalStrings } from '../../model/validation.js';
import { slowFinding } from '../readiness/missing-status.js';
import { failed, NOT_OBSERVED, progressing, ready, type Verdict } from '../readiness/verdict.js';
import type { Overrides } from './annotations.js';
import { compileCel } from './cel.js';
import { mayMatchStaleStatus, parseRequirement } from './wait-for.js';

export const KindRuleSchema = v.strictObject({
  /** Only its group is compared. */
  apiVersion: v.string(),
  /** Absent for every kind of the group. */
  kind: optionalString,
  current: v.string(),
  failed: optionalString,
  inProgress: optionalString,
});

/** A kind's rule as CEL expressions, in the form of Flux's `healthCheckExprs`. */
export interface KindRule extends Infer<typeof KindRuleSchema> {}

export const RuleOptionsSchema = v.strictObject({
  /** What `kubectl wait --for` takes. All must hold. */
  for: optionalStrings,
  /** A CEL expression that replaces the kind's own rule for being ready. */
  readyWhen: optionalString,
  failedWhen: optionalString,
  rules: v.optional(listOf<KindRule>(KindRuleSchema)),
});

export interface RuleOptions extends Infer<typeof RuleOptionsSchema> {}

export type UserRule = Omit<RuleOptions, 'rules'> & { readonly inProgress?: string | undefined };

export function waitsFor(options: RuleOptions, event: 'create' | 'delete'): boolean {
  return options.for?.some((each) => each.toLowerCase() === event) ?? false;
}

/** The rule for one object: from the command line, else its annotations, else the rule file. */
export function ruleFor(
  { apiVersion, kind }: TypeRef,
  options: RuleOptions,
  overrides: Overrides = {},
): UserRule | undefined {
  const ofGroup = options.rules?.filter((rule) => groupOf(rule.apiVersion) === groupOf(apiVersion));
  const fromFile = ofGroup?.find((rule) => rule.kind === kind) ?? ofGroup?.find((rule) => !rule.kind);
  const given = [options, overrides].find((each) => each.for?.length || each.readyWhen);
  const failedWhen = options.failedWhen ?? overrides.failedWhen ?? fromFile?.failed;
  if (given) return { for: given.for, readyWhen: given.readyWhen, failedWhen };
  return fromFile || failedWhen
    ? { readyWhen: fromFile?.current, inProgress: fromFile?.inProgress, failedWhen }
    : undefined;
}

/** A warning for each rule that was probably meant for this kind, but does not apply to it. */
export function misspeltRuleWarnings(type: TypeRef, { rules = [] }: RuleOptions): readonly string[] {
  const group = groupOf(type.apiVersion);
  if (rules.some((rule) => rule.kind === type.kind && groupOf(rule.apiVersion) === group)) return [];
  // A group given without its version reads as a version of the core group.
  const isNear = (written: string, meant: string): boolean =>
    written === meant || closest(written, [meant]) !== undefined;
  return rules
    .filter(({ apiVersion, kind }) => {
      const isOfGroup = groupOf(apiVersion) === group;
      if (!kind) return !isOfGroup && isNear(groupOf(apiVersion) || apiVersion, group);
      const isKind = isNear(kind, type.kind) || isNear(kind.replace(/ies$/i, 'y'), type.kind);
      return isKind && (isOfGroup || isNear(groupOf(apiVersion) || apiVersion, group));
    })
    .map(
      ({ apiVersion, kind }) =>
        `the rule for ${[apiVersion, kind].filter(Boolean).join(' ')} does not apply to ${type.apiVersion} ${type.kind}. If it was meant to, correct its ${groupOf(apiVersion) === group ? 'kind' : 'apiVersion'}`,
    );
}

/** Whether the rule could be misled by a status that was written for an earlier spec. */
export function readsStatus(object: KubeObject, { for: wanted = [], ...expressions }: UserRule): boolean {
  return (
    wanted.some((each) => mayMatchStaleStatus(each, object)) ||
    Object.values(expressions).some((each) => each?.includes('status'))
  );
}

export interface RuleResult {
  readonly verdict: Verdict;
  /** The user's rule, and not the kind's own, has made it ready. */
  readonly isMet: boolean;
}

/** The user's rule decides what is ready. Until it is met, the failures and causes of the kind's `own` verdict still count. */
export function judgeByRule(object: KubeObject, rule: UserRule, own: Verdict): RuleResult {
  try {
    const verdict = judge(object, rule, own);
    return { verdict, isMet: verdict.state === 'ready' && definesReady(rule) };
  } catch (error) {
    throw error instanceof InputError ? new InputError(`${labelOf(refOf(object))}: ${error.message}`) : error;
  }
}

function judge(object: KubeObject, rule: UserRule, own: Verdict): Verdict {
  const { for: wanted = [], readyWhen, failedWhen, inProgress } = rule;
  const holds = (expression: string | undefined): boolean =>
    expression !== undefined && compileCel(expression, 'holds back')(object) === true;
  const isOnlyCreation = !readyWhen && wanted.length > 0 && wanted.every((each) => each.toLowerCase() === 'create');
  if (isOnlyCreation) return ready('exists', { reason: 'Exists' });
  const observed = generationOf(valueAt(object, 'status', 'observedGeneration'));
  const isStale =
    own.reason === NOT_OBSERVED.reason || (observed !== undefined && observed < (object.metadata.generation ?? 0));
  if (isStale && readsStatus(object, rule))
    return own.state === 'suspended' ? own : { ...NOT_OBSERVED, findings: own.findings };
  if (holds(inProgress)) return unmet(`in progress: ${inProgress}`, own);
  if (holds(failedWhen))
    return failed(slowFinding(object, 'FailedWhen', oneLine(`the expression holds: ${failedWhen}`)), {
      replicas: own.replicas,
    });
  if (!definesReady(rule)) return own;

  const unmetReason = wanted.map((each) => parseRequirement(each)(object)).find(Boolean);
  if (unmetReason) return unmet(unmetReason, own);
  const result = readyWhen ? compileCel(readyWhen)(object) : true;
  if (result !== true)
    return unmet(`waiting for ${readyWhen}${result && object.kind !== 'Secret' ? ` (${result})` : ''}`, own);
  // A rule that a Secret meets may contain the Secret's value, so it is not quoted.
  const what = object.kind === 'Secret' ? 'the rule that was given' : [...wanted, readyWhen].filter(Boolean).join(', ');
  return ready(oneLine(`met: ${what}`), {
    reason: 'ConditionMet',
    replicas: own.replicas,
    isFinal: own.isFinal,
  });
}

function definesReady(rule: UserRule): boolean {
  return Boolean(rule.readyWhen || rule.for?.length);
}

function unmet(message: string, own: Verdict): Verdict {
  if (own.isUnfinished) return progressing('ConditionNotMet', oneLine(message));
  if (own.state === 'failed' || own.state === 'suspended') return own;
  return progressing('ConditionNotMet', oneLine(message), { replicas: own.replicas, findings: own.findings });
}
