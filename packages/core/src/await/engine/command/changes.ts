// Tracks what has changed in the scope of `run` since its command started.

import { completionOf } from '../../../model/completion.js';
import { hasTimeToLive, hookOf } from '../../../model/hooks.js';
import { isMap, sameJson } from '../../../model/json.js';
import { AUTOSCALER, controllerOf, DEPLOYMENT, isKind, runsToCompletion, templateOf } from '../../../model/kinds.js';
import { groupKindOf, type KubeObject, keyOf } from '../../../model/object.js';
import { scaleTargetOf } from '../../links/autoscalers.js';
import { gitOpsStateOf } from '../../links/gitops.js';
import { isHealthyByStatus } from '../assessment/owned-work.js';
import { pointsAtWorkloads, type ScopeView } from './scope.js';

/** What has happened to the object, or successive objects, of one kind and name. */
export interface ObjectHistory {
  /** The object before the command started, if it existed. */
  readonly before: KubeObject | undefined;
  readonly last: KubeObject;
  /** The object was created, or its spec has changed. */
  readonly isChanged: boolean;
  /** The object is gone, or is being deleted. */
  readonly isDeleted: boolean;
  /** How many times the pod template has changed. */
  readonly templateChanges: number;
}

export interface ObjectChange {
  readonly key: string;
  readonly type: 'created' | 'updated' | 'deleted';
  readonly previous: ObjectHistory | undefined;
  readonly history: ObjectHistory;
}

export class ChangeTracker {
  readonly histories = new Map<string, ObjectHistory>();
  #isClosed = false;

  constructor({ objects }: ScopeView) {
    for (const [key, object] of objects) {
      const isDeleted = object.metadata.deletionTimestamp !== undefined;
      this.histories.set(key, { before: object, last: object, isChanged: false, isDeleted, templateChanges: 0 });
    }
  }

  /**
   * Whether a workload has changed. Hooks and Jobs that are re-created on every deploy do not count, since they run
   * even if nothing else changed.
   */
  get hasDeployed(): boolean {
    return [...this.histories.values()].some(({ before, last, isChanged, isDeleted }) => {
      const isRecreated =
        hasTimeToLive(last) || last.metadata.generateName || (before && before.metadata.uid !== last.metadata.uid);
      if (pointsAtWorkloads(last) || hookOf(last) || (runsToCompletion(last) && isRecreated)) return false;
      if (isChanged || !isDeleted) return isChanged;
      const isDeletedByOthers = controllerOf(last) || before?.metadata.deletionTimestamp;
      return before !== undefined && !isDeletedByOthers;
    });
  }

  /** From now on, record only further updates to objects that have already changed. */
  ignoreOtherObjects(): void {
    this.#isClosed = true;
  }

  /**
   * Compares a new view with the last one, and returns the changes. `departed` has deleted objects' last states, by
   * UID.
   */
  update(view: ScopeView, departed: ReadonlyMap<string, KubeObject>): readonly ObjectChange[] {
    const changes: ObjectChange[] = [];
    const record = (key: string, type: ObjectChange['type'] | undefined, history: ObjectHistory): void => {
      if (this.#isClosed && !(type === 'updated' && this.histories.get(key)?.isChanged)) return;
      if (type) changes.push({ key, type, previous: this.histories.get(key), history });
      this.histories.set(key, history);
    };
    for (const [key, history] of this.histories) {
      const { last, isDeleted } = history;
      const object = view.objects.get(key);
      const stillExists = object?.metadata.uid === last.metadata.uid && !object?.metadata.deletionTimestamp;
      if (isDeleted || stillExists || view.unread.has(key) || view.unread.has(groupKindOf(last))) continue;
      const final = departed.get(last.metadata.uid ?? key) ?? object;
      // Deleting a pod also sets its phase to Failed, which is no result of its work.
      const hasEnded = final && final.metadata.uid === last.metadata.uid && completionOf(final);
      const isKilled = final?.kind === 'Pod' && final.metadata.deletionTimestamp;
      record(key, 'deleted', { ...history, last: hasEnded && !isKilled ? final : last, isDeleted: true });
    }
    for (const [key, object] of view.objects) {
      const history = this.histories.get(key);
      if (history?.last === object && !history.isDeleted) continue;
      if (object.metadata.deletionTimestamp) continue;
      const isNew = !history || history.isDeleted;
      const isChanged = !view.unselected.has(key) && (isNew || hasChanged(history.last, object, view));
      const hasNewTemplate = history !== undefined && !sameJson(templateOf(history.last), templateOf(object));
      record(key, isChanged ? (isNew ? 'created' : 'updated') : undefined, {
        before: history?.before,
        last: object,
        isChanged: isChanged || (history?.isChanged ?? false),
        isDeleted: false,
        templateChanges: (history?.templateChanges ?? 0) + Number(isChanged && hasNewTemplate && object.kind !== 'Pod'),
      });
    }
    return changes;
  }
}

/** An ID for the Helm release that installed the object, or '' if Helm did not install it. */
export function helmReleaseIdOf({ metadata: { annotations = {} } }: KubeObject): string {
  return ['meta.helm.sh/release-namespace', 'meta.helm.sh/release-name']
    .flatMap((key) => annotations[key] ?? [])
    .join();
}

/**
 * The unready workloads of each Helm release that the command changed. They are judged too, though an earlier upgrade
 * broke them.
 */
export function unreadyOfSameRelease(histories: ReadonlyMap<string, ObjectHistory>): readonly KubeObject[] {
  const present = [...histories.values()].filter(({ isDeleted }) => !isDeleted);
  const releases = new Set(present.flatMap(({ isChanged, last }) => (isChanged && helmReleaseIdOf(last)) || []));
  return present
    .map(({ last }) => last)
    .filter(
      (each) =>
        releases.has(helmReleaseIdOf(each)) && each.apiVersion === DEPLOYMENT.apiVersion && !isHealthyByStatus(each),
    );
}

function hasChanged(before: KubeObject, after: KubeObject, view: ScopeView): boolean {
  const attemptsOf = (object: KubeObject): unknown => gitOpsStateOf(object)?.sources.map(({ attempted }) => attempted);
  if (!sameJson(attemptsOf(before), attemptsOf(after))) return true;
  if (sameJson(before.spec, after.spec)) return false;
  const withoutReplicas = ({ spec }: KubeObject): unknown => (isMap(spec) ? { ...spec, replicas: 0 } : spec);
  return !sameJson(withoutReplicas(before), withoutReplicas(after)) || !isAutoscaled(after, view);
}

function isAutoscaled(
  { apiVersion, kind, metadata: { namespace, name } }: KubeObject,
  { objects }: ScopeView,
): boolean {
  const key = keyOf({ apiVersion, kind, namespace, name });
  return [...objects.values()].some((each) => isKind(each, AUTOSCALER) && keyOf(scaleTargetOf(each)) === key);
}
