import { hintFor } from '../../model/hint.js';
import { valueAt } from '../../model/json.js';
import {
  CONTROLLER_REVISION,
  type ControllerRevision,
  type DaemonSet,
  type Pod,
  type PodTemplate,
  type StatefulSet,
} from '../../model/kinds.js';
import { selectorText } from '../../model/selector.js';
import { count } from '../../model/text.js';
import type { Evidence } from '../snapshot/evidence.js';
import { suspended, type Verdict } from './verdict.js';

export function revisionHashOf({ metadata }: Pod | ControllerRevision): string | undefined {
  return metadata.labels?.['controller-revision-hash'];
}

/** A StatefulSet's or DaemonSet's revisions, the newest first. */
export function historyOf(workload: StatefulSet | DaemonSet, evidence: Evidence): readonly ControllerRevision[] {
  const revisionsOf = evidence.owned(
    CONTROLLER_REVISION,
    workload.metadata.namespace,
    selectorText(workload.spec?.selector),
  );
  return revisionsOf?.(workload).toSorted((a, b) => b.revision - a.revision) ?? [];
}

export function templateIn(revision: ControllerRevision | undefined): PodTemplate | undefined {
  return valueAt(revision, 'data', 'spec', 'template') as PodTemplate | undefined;
}

/** The verdict for the OnDelete strategy, under which outdated pods stay until someone deletes them. */
export function awaitingDeletion(workload: StatefulSet | DaemonSet, verdict: Verdict, old: readonly Pod[]): Verdict {
  const { namespace } = workload.metadata;
  const pods = old.map((pod) => pod.metadata.name);
  return suspended(
    {
      reason: 'OnDelete',
      message: `the update strategy is OnDelete, which leaves ${count(verdict.replicas?.old ?? 0, 'outdated pod')} running`,
      ...(pods.length > 0 && { pods }),
      advice: 'Pass --allow-suspended to accept that, or delete them one by one',
      hint: pods[0]
        ? hintFor('delete', 'pod', { namespace, name: pods[0] })
        : hintFor('get', 'pod', { namespace }, '-l', selectorText(workload.spec?.selector)),
    },
    { message: verdict.message, replicas: verdict.replicas },
  );
}
