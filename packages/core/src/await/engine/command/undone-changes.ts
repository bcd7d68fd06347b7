// Remembers why a change was failing, so that the cause can still be reported after the command has undone the change.

import { completionOf } from '../../../model/completion.js';
import { type Finding, severityOf } from '../../../model/finding.js';
import { hookOf } from '../../../model/hooks.js';
import { sameJson } from '../../../model/json.js';
import {
  CONTROLLER_REVISION,
  type ControllerRevision,
  DAEMON_SET,
  isKind,
  REPLICA_SET,
  runsToCompletion,
  STATEFUL_SET,
  templateOf,
  timeOf,
} from '../../../model/kinds.js';
import type { KubeObject, TypeRef } from '../../../model/object.js';
import { withoutStaleHint } from '../../diagnosis/rollback-target.js';
import { withoutHash } from '../../readiness/deployment.js';
import { historyOf, templateIn } from '../../readiness/history.js';
import type { Evidence } from '../../snapshot/evidence.js';
import { type Snapshot, topic } from '../../snapshot/snapshot.js';
import { CLOCK_ERROR_MS } from '../assessment/own-writes.js';
import type { ReportedStatus, Tracker } from '../policy/tracker.js';
import { helmReleaseIdOf, type ObjectChange, type ObjectHistory } from './changes.js';
import { isWorkload } from './scope.js';

/** A change that is no longer in the cluster. */
export interface UndoneChange {
  readonly object: KubeObject;
  /**
   * `replaced`: the object now has a third template. `deleted`: the object is gone, but the rest of the deploy is not.
   */
  readonly how: 'rolledBack' | 'uninstalled' | 'replaced' | 'deleted';
  readonly reported: ReportedStatus | undefined;
}

export class UndoneChanges {
  /** By key: the most detailed diagnosis of the object's current template, while the object is not ready. */
  readonly #present = new Map<string, ReportedStatus>();
  /** By key: the diagnosis that an object had when its template was replaced, or when it was deleted. */
  readonly #earlier = new Map<string, ReportedStatus>();

  /** Keeps the most detailed diagnosis so far. Later ones lose their pods and logs as a rollout is torn down. */
  observe(key: string, { phase, reported }: Tracker): void {
    if (phase === 'passing') this.#present.delete(key);
    else if (reported && detailScore(reported) >= detailScore(this.#present.get(key))) this.#present.set(key, reported);
  }

  /** Records a change. Call this before the object is judged again. */
  note({ key, type, previous, history }: ObjectChange): void {
    if (type !== 'deleted' && history.templateChanges === previous?.templateChanges) return;
    const reported = this.#present.get(key);
    this.#present.delete(key);
    const wasNew =
      previous &&
      (previous.before?.metadata.uid !== previous.last.metadata.uid ||
        !hasSameTemplate(previous.before ?? previous.last, previous.last));
    if (reported && wasNew && (reported.findings.length > 0 || !this.#earlier.has(key)))
      this.#earlier.set(key, reported);
  }

  /** The changes that have been undone, by key. `startedAt` is the server's time when the command started. */
  list(
    histories: ReadonlyMap<string, ObjectHistory>,
    snapshot: Snapshot,
    startedAt: number,
  ): ReadonlyMap<string, UndoneChange> {
    const changed = [...histories].filter(([, { isChanged, last }]) => isChanged && isWorkload(last));
    const isRolledBack = ({ before, last, templateChanges }: ObjectHistory): boolean =>
      before !== undefined &&
      templateChanges > 1 &&
      (hasSameTemplate(before, last) || hasTemplateFromBefore(last, snapshot, startedAt));
    const remaining = changed.flatMap(([, each]) => (each.isDeleted || isRolledBack(each) ? [] : each.last));
    const hasSuccessor = (object: KubeObject): boolean =>
      !hookOf(object) &&
      remaining.some(
        (each) =>
          helmReleaseIdOf(each) === helmReleaseIdOf(object) && (runsToCompletion(object) || !runsToCompletion(each)),
      );
    const undone = new Map<string, UndoneChange>();
    for (const [key, history] of changed) {
      const { before, last: object, isDeleted } = history;
      const reported = this.#earlier.get(key);
      const hasCause = Boolean(reported?.findings.length);
      // Helm deletes an unready object only to undo a release, so that counts even if the object was merely slow.
      const wasUnready = hasCause || (reported !== undefined && helmReleaseIdOf(object) !== '');
      if (isDeleted && wasUnready && !completionOf(object)) {
        const isUninstalled = (!before || runsToCompletion(object)) && !hasSuccessor(object);
        undone.set(key, { object, how: isUninstalled ? 'uninstalled' : 'deleted', reported });
      } else if (!isDeleted && (isRolledBack(history) || hasCause)) {
        undone.set(key, { object, how: isRolledBack(history) ? 'rolledBack' : 'replaced', reported });
      }
    }
    return undone;
  }
}

function detailScore(reported: ReportedStatus | undefined): number {
  const of = (finding: Finding): number =>
    1 + (severityOf(finding) === 'slow' ? 0 : 2) + (finding.logs?.length ? 1 : 0);
  return Math.max(0, ...(reported?.findings ?? []).map(of));
}

function hasSameTemplate(a: KubeObject, b: KubeObject): boolean {
  return sameJson(templateOf(a), templateOf(b));
}

/**
 * Whether the template is that of a revision older than the command. Helm rolls back to its last good revision, which
 * may not be the one that was live when the command started.
 */
function hasTemplateFromBefore(workload: KubeObject, snapshot: Snapshot, startedAt: number): boolean {
  const earlier = (kind: TypeRef): readonly KubeObject[] =>
    snapshot
      .under(topic.owned(kind, workload.metadata.uid))
      .filter(({ metadata }) => timeOf(metadata.creationTimestamp) < startedAt - CLOCK_ERROR_MS);
  const templates = [
    ...earlier(REPLICA_SET).map(templateOf),
    ...(earlier(CONTROLLER_REVISION) as ControllerRevision[]).map(templateIn),
  ];
  const { metadata, spec } = withoutHash(templateOf(workload));
  // A ControllerRevision stores a patch, which has a `$patch` field too, so compare only these two.
  return templates.map(withoutHash).some((each) => sameJson([each.metadata, each.spec], [metadata, spec]));
}

/**
 * Requests the ControllerRevisions of changed StatefulSets and DaemonSets. A Deployment's verdict already reads its
 * ReplicaSets.
 */
export function requestRevisions(histories: ReadonlyMap<string, ObjectHistory>, evidence: Evidence): void {
  for (const { last, templateChanges } of histories.values())
    if (templateChanges > 0 && (isKind(last, STATEFUL_SET) || isKind(last, DAEMON_SET))) historyOf(last, evidence);
}

const WHAT_HAPPENED = {
  rolledBack: 'the new pod template was rolled back, so the change is not live',
  uninstalled: 'it was created, and deleted again before it was ready',
  replaced: 'the pod template that had these faults has since been replaced',
  deleted: 'it has since been deleted',
};

/** The status to report for an undone change: the remembered causes, how it was undone, and then any current causes. */
export function undoneStatus({ how, reported }: UndoneChange, current: ReportedStatus | undefined): ReportedStatus {
  const kept = (reported?.findings ?? []).map((finding) => ({ ...withoutStaleHint(finding), awaitsRetry: false }));
  const message = `${WHAT_HAPPENED[how]}${current ? `.\nNow: ${current.verdict.message}` : ''}`;
  const undone: Finding = { reason: 'RolledBack', severity: 'slow', message };
  const { message: summary = 'it was rolled back', replicas, changes } = reported?.verdict ?? {};
  return {
    verdict: { state: 'failed', reason: kept[0]?.reason ?? 'RolledBack', message: summary, replicas, changes },
    findings: [...kept, undone, ...(current?.findings ?? [])],
  };
}
