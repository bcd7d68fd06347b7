import {
  DAEMON_SET,
  DEPLOYMENT,
  isKind,
  type PodTemplate,
  STATEFUL_SET,
  templateOf,
  timeOf,
} from '../../model/kinds.js';
import { writesTo } from '../../model/managed-fields.js';
import type { KubeObject } from '../../model/object.js';
import { isLive, isReady } from '../../model/pod.js';
import { deploymentRollout, revisionOf, withoutHash } from '../readiness/deployment.js';
import { historyOf, revisionHashOf, templateIn } from '../readiness/history.js';
import type { Rollout } from '../readiness/verdict.js';
import type { Evidence } from '../snapshot/evidence.js';

export interface KnownRevision {
  readonly number: number | undefined;
  readonly template: PodTemplate;
  /** When the revision was first created. A rollback reuses a revision, and does not change this time. */
  readonly createdAt: number;
}

export interface RevisionPair {
  readonly before: KnownRevision;
  readonly now: KnownRevision;
  /** The current template is one that the workload has had before. */
  readonly isReused: boolean;
}

/** The Deployment controller records a ReplicaSet's earlier revision numbers here (`SetNewReplicaSetAnnotations`). */
const EARLIER_NUMBERS = 'deployment.kubernetes.io/revision-history';

/** The awaited revision, and the last one that worked. If that cannot be determined, the previous revision is used. */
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
        isReused: replicaSet?.metadata.annotations?.[EARLIER_NUMBERS] !== undefined,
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
  // A ControllerRevision stores its template as a patch.
  const { $patch: _, ...stored }: PodTemplate & { $patch?: string } = templateIn(before) ?? {};
  return (
    before && {
      before: {
        number: before.revision,
        template: withoutHash(stored),
        createdAt: timeOf(before.metadata.creationTimestamp),
      },
      now: { number: latest?.revision, template, createdAt: timeOf(latest?.metadata.creationTimestamp) },
      isReused: latest !== undefined && wasRenumbered(latest),
    }
  );
}

/**
 * Whether a ControllerRevision was reused. Its data is immutable, so a later write by its creator must have renumbered
 * it.
 */
function wasRenumbered(revision: KubeObject): boolean {
  const createdAt = timeOf(revision.metadata.creationTimestamp);
  // The creation time and the managedFields time of one write may fall in different seconds.
  return writesTo(revision, 'values').some(({ time }) => timeOf(time) > createdAt + 1000);
}
