import type { Finding } from '../../model/finding.js';
import { type Hint, hintFor } from '../../model/hint.js';
import { controllerOf, DAEMON_SET, DEPLOYMENT, isKind, type PodTemplate, STATEFUL_SET } from '../../model/kinds.js';
import { readMembership } from '../../model/membership.js';
import { isLive, isReady } from '../../model/pod.js';
import { historyOf, revisionHashOf, templateIn } from '../readiness/history.js';
import type { Rollout } from '../readiness/verdict.js';
import type { Evidence } from '../snapshot/evidence.js';
import { releaseRevisionsOf } from './release-revisions.js';
import { revisionPairOf } from './revision-pair.js';
import { toolsWriting } from './template-write.js';

interface RollbackTarget {
  readonly template: PodTemplate | undefined;
  /** The command that rolls back to this template, if there is one that would work. */
  readonly undo: Hint | undefined;
}

/** The last revision that worked, as far as that can be determined, and how to roll back to it. */
export function rollbackTargetOf(rollout: Rollout, evidence: Evidence): RollbackTarget | undefined {
  const { workload, previous, old } = rollout;
  const remaining = old.filter(isLive);
  if (!previous || (remaining.length > 0 && !remaining.some(isReady))) return undefined;
  const { template, undoTo } = revisionThatServed(rollout, evidence) ?? {
    template: previous(),
    undoTo: rollout.undoTo,
  };
  // An owner would revert the undo, and kubectl refuses to undo a paused Deployment (`polymorphichelpers/rollback.go`).
  if (controllerOf(workload) || (isKind(workload, DEPLOYMENT) && workload.spec?.paused))
    return { template, undo: undefined };
  const pair = readMembership(workload).title ? revisionPairOf(rollout, evidence) : undefined;
  const { rollback } = (pair && releaseRevisionsOf(workload, pair, evidence)) ?? {};
  // Prefer the release's rollback. A change made by hand is not a release revision, and needs `rollout undo`.
  if (rollback) return { template, undo: rollback };
  // An undo would take field ownership from the other tool. Helm 4 then refuses its next upgrade, and a GitOps
  // controller reverts the undo.
  if (toolsWriting(workload).length > 0) return { template, undo: undefined };
  const target = undoTo ? [`--to-revision=${undoTo}`] : [];
  return { template, undo: hintFor('rollout undo', workload.kind, workload.metadata, ...target) };
}

export const OR_GO_BACK = ', or go back';

/** Removes the advice to roll back, for a finding that is shown where that would not work. */
export function withoutUndo(finding: Finding): Finding {
  const { advice, hint, ...rest } = finding;
  return advice?.endsWith(OR_GO_BACK) ? { ...rest, advice: advice.slice(0, -OR_GO_BACK.length) } : finding;
}

/** Removes a hint that names a pod or workload, for a finding that is shown after those are gone. */
export function withoutStaleHint(finding: Finding): Finding {
  const { hint, ...rest } = withoutUndo(finding);
  return hint && !/^(pod|deployment|statefulset|daemonset|job)$/.test(hint.object.type) ? finding : rest;
}

/** The template of the pods that are being replaced. */
export function previousTemplate(rollout: Rollout, evidence: Evidence): PodTemplate | undefined {
  return revisionThatServed(rollout, evidence)?.template ?? rollout.previous?.();
}

/**
 * The revision of a StatefulSet or DaemonSet that last served. After two bad deploys, a plain undo would go to the
 * first bad one.
 */
function revisionThatServed(
  { workload, old }: Rollout,
  evidence: Evidence,
): { template: PodTemplate | undefined; undoTo: number | undefined } | undefined {
  if (!isKind(workload, STATEFUL_SET) && !isKind(workload, DAEMON_SET)) return undefined;
  const serving = old.find((pod) => isLive(pod) && isReady(pod));
  const lastComplete = isKind(workload, STATEFUL_SET) ? workload.status?.currentRevision : undefined;
  const wanted = serving ? revisionHashOf(serving) : lastComplete;
  const [, ...earlier] = historyOf(workload, evidence);
  // A StatefulSet's pods are labelled with the revision's name, and a DaemonSet's with its hash.
  const served = wanted && earlier.find((each) => [each.metadata.name, revisionHashOf(each)].includes(wanted));
  if (!served) return undefined;
  return { template: templateIn(served), undoTo: served === earlier[0] ? undefined : served.revision };
}
