import {
  DAEMON_SET,
  DEPLOYMENT,
  isKind,
  type PodTemplate,
  STATEFUL_SET,
  templateOf,
  timeOf,
} from '../../model/kinds.js';
import type { KubeObject } from '../../model/object.js';
import { isLive, isReady } from '../../model/pod.js';
import { writesTo } from '../../model/writes.js';
import { deploymentRollout, revisionOf, withoutHash } from '../readiness/deployment.js';
import { historyOf, revisionHashOf, templateIn } from '../readiness/history.js';
import type { Rollout } from '../readiness/verdict.js';
import type { Evidence } from '../snapshot/evidence.js';

interface KnownRevision {
  readonly number: number | undefined;
  readonly template: PodTemplate;
  /** When it was first made. A rollback revives it, and leaves this time as it is. */
  readonly createdAt: number;
}

export interface RevisionPair {
  readonly before: KnownRevision;
  readonly now: KnownRevision;
  /** The present template is one that the workload has had before. */
  readonly isRevived: boolean;
}

/** The Deployment controller notes a ReplicaSet's earlier numbers here (`SetNewReplicaSetAnnotations`). */
const EARLIER_NUMBERS = 'deployment.kubernetes.io/revision-history';

/** The awaited revision, and the last one that worked. Where nothing tells which that was, it is the one before. */
export function revisionPairOf({ workload, old }: Rollout, evidence: Evidence): RevisionPair | undefined {
  const template = withoutHash(templateOf(workload));
  if (isKind(workload, DEPLOYMENT)) {
    const { served: before, replicaSet } = deploymentRollout(workload, evidence);
    return (
      before && {
        before: {
          number: revisionOf(before),
          template: withoutHash(before.spec?.template),
          createdAt: timeOf(before.metadata.creationTimestamp),
        },
        now: {
          number: replicaSet && revisionOf(replicaSet),
          template,
          createdAt: timeOf(replicaSet?.metadata.creationTimestamp),
        },
        isRevived: replicaSet?.metadata.annotations?.[EARLIER_NUMBERS] !== undefined,
      }
    );
  }
  if (!isKind(workload, STATEFUL_SET) && !isKind(workload, DAEMON_SET)) return undefined;
  if (workload.metadata.generation === 1) return undefined;
  const serving = old.find((pod) => isLive(pod) && isReady(pod));
  const wanted = serving ? revisionHashOf(serving) : isKind(workload, STATEFUL_SET) && workload.status?.currentRevision;
  const [latest, ...earlier] = historyOf(workload, evidence);
  const before =
    earlier.find((each) => wanted && [each.metadata.name, revisionHashOf(each)].includes(wanted)) ?? earlier[0];
  // A revision is stored as a patch.
  const { $patch: _, ...stored }: PodTemplate & { $patch?: string } = templateIn(before) ?? {};
  return (
    before && {
      before: {
        number: before.revision,
        template: withoutHash(stored),
        createdAt: timeOf(before.metadata.creationTimestamp),
      },
      now: { number: latest?.revision, template, createdAt: timeOf(latest?.metadata.creationTimestamp) },
      isRevived: latest !== undefined && wasRenumbered(latest),
    }
  );
}

/** A ControllerRevision's data cannot change, so a later write by its maker gave it a new number. */
function wasRenumbered(revision: KubeObject): boolean {
  const createdAt = timeOf(revision.metadata.creationTimestamp);
  // The two times of one write may lie on either side of a second.
  return writesTo(revision, 'values').some(({ time }) => timeOf(time) > createdAt + 1000);
}
