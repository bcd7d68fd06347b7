import type { V1PersistentVolume, V1StorageClass } from '@kubernetes/client-node';
import { conditionOf } from '../../model/conditions.js';
import type { Finding } from '../../model/finding.js';
import { hintFor } from '../../model/hint.js';
import { type Kind, POD, type Typed, timeOf } from '../../model/kinds.js';
import { isLive } from '../../model/pod.js';
import { oneLine } from '../../model/text.js';
import { type Claim, pendingChange } from './claim-change.js';
import { latestWarning, slowCause } from './patience.js';
import { type Context, failed, progressing, ready, type Verdict } from './verdict.js';

const STORAGE_CLASS: Kind<Typed<V1StorageClass>> = { apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass' };
const VOLUME: Kind<Typed<V1PersistentVolume>> = { apiVersion: 'v1', kind: 'PersistentVolume' };

export function judgeClaim(claim: Claim, context: Context): Verdict {
  const { metadata, spec, status } = claim;
  if (status?.phase === 'Bound') {
    const warnings = conditionOf(claim, 'FileSystemResizePending', 'True')
      ? ['its file system grows once a pod mounts it']
      : [];
    return pendingChange(claim, context) ?? ready(`bound to ${spec?.volumeName}`, { warnings });
  }
  if (status?.phase === 'Lost')
    return failed(slowCause(claim, 'VolumeFailed', `its volume ${spec?.volumeName} is gone`));

  const name = spec?.volumeName ? undefined : spec?.storageClassName;
  const storageClass = name ? context.evidence.find(STORAGE_CLASS, undefined, name) : undefined;
  // Where the class may not be read, the claim's events tell the same (`persistentvolume/pv_controller.go`).
  const events = storageClass === undefined ? context.evidence.events(claim, 'all').list : [];
  const waitsForConsumer =
    storageClass?.volumeBindingMode === 'WaitForFirstConsumer' ||
    events.some(({ reason }) => reason === 'WaitForFirstConsumer');
  if (waitsForConsumer && !hasConsumer(claim, context))
    return ready('it will be bound once a pod uses it', { reason: 'WaitForFirstConsumer' });

  const findings: Finding[] = [];
  const lacksClass = storageClass === null || /storageclass.* not found/.test(events[0]?.message ?? '');
  if (lacksClass && !hasFreeVolume(claim, context)) {
    const grounds = {
      message: `StorageClass "${name}" not found`,
      // A claim's class cannot be changed.
      advice: 'Create it. For another class, delete the claim, which holds no data yet, and create it again',
      hint: hintFor('get', 'storageclasses', {}),
    };
    findings.push({
      ...grounds,
      reason: 'MissingStorageClass',
      lacks: { ...STORAGE_CLASS, name: name ?? '' },
      severity: 'stuck',
      since: timeOf(metadata.creationTimestamp),
    });
  } else {
    const complaint = latestWarning(claim, context) ?? context.evidence.events(claim, 'all').list[0]?.message;
    if (complaint) findings.push(slowCause(claim, 'ClaimPending', oneLine(complaint)));
  }
  return progressing('Unbound', 'not bound to a volume', { findings });
}

/** Volumes made by hand share a class name with their claims, and need no StorageClass of that name. */
function hasFreeVolume({ metadata, spec: wanted }: Claim, { evidence }: Context): boolean {
  return (evidence.select(VOLUME, undefined, '') ?? []).some(
    ({ spec }) =>
      spec?.storageClassName === wanted?.storageClassName &&
      (!spec?.claimRef?.uid || spec.claimRef.uid === metadata.uid),
  );
}

function hasConsumer({ metadata }: Claim, { evidence }: Context): boolean {
  if (metadata.annotations?.['volume.kubernetes.io/selected-node']) return true;
  const pods = evidence.select(POD, metadata.namespace, '') ?? [];
  return pods.some(
    (pod) =>
      isLive(pod) && pod.spec?.volumes?.some((volume) => volume.persistentVolumeClaim?.claimName === metadata.name),
  );
}

export function judgeVolume(volume: Typed<V1PersistentVolume>): Verdict {
  const { phase = 'Pending', message = 'its reclamation failed' } = volume.status ?? {};
  if (phase === 'Available' || phase === 'Bound') return ready(phase.toLowerCase());
  if (phase === 'Failed') return failed(slowCause(volume, 'VolumeFailed', oneLine(message)));
  if (phase !== 'Released') return progressing('Pending', 'not available yet');
  return ready('released', {
    warnings: ['its claim was deleted, and no other can bind it until its claimRef is cleared'],
  });
}
