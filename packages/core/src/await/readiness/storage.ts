import type { V1PersistentVolume } from '@kubernetes/client-node';
import { conditionOf } from '../../model/conditions.js';
import type { Finding } from '../../model/finding.js';
import { type Claim, lastSeen, POD, STORAGE_CLASS, type Typed, timeOf, VOLUME } from '../../model/kinds.js';
import { refOf } from '../../model/object.js';
import { claimNamesOf, isLive } from '../../model/pod.js';
import { findingOf } from '../../model/preflight-finding.js';
import { quantityOf } from '../../model/quantity.js';
import { oneLine } from '../../model/text.js';
import { bindingFault, classNameOf, hasSelectedNode, missingClassFault } from '../links/claims.js';
import { type Evidence, isWorthInvestigating } from '../snapshot/evidence.js';
import { slowFinding } from './missing-status.js';
import { type Context, failed, progressing, ready, type Verdict } from './verdict.js';

export function judgeClaim(claim: Claim, context: Context): Verdict {
  const { spec, status } = claim;
  if (status?.phase === 'Bound') {
    const warnings = conditionOf(claim, 'FileSystemResizePending', 'True')
      ? ['its file system grows once a pod mounts it']
      : [];
    return pendingChange(claim, context) ?? ready(`bound to ${spec?.volumeName}`, { warnings });
  }
  if (status?.phase === 'Lost')
    return failed(slowFinding(claim, 'VolumeFailed', `its volume ${spec?.volumeName} is gone`));

  const name = spec?.volumeName ? undefined : spec?.storageClassName;
  const storageClass = name ? context.evidence.find(STORAGE_CLASS, undefined, name) : undefined;
  // If the class cannot be read, the claim's events show its binding mode (`persistentvolume/pv_controller.go`).
  const events = storageClass === undefined ? context.evidence.events(claim, 'all').list : [];
  const waitsForConsumer =
    storageClass?.volumeBindingMode === 'WaitForFirstConsumer' ||
    events.some(({ reason }) => reason === 'WaitForFirstConsumer');
  if (waitsForConsumer && !hasConsumer(claim, context.evidence))
    return ready('it will be bound once a pod uses it', { reason: 'WaitForFirstConsumer' });

  const finding = pendingClaimFinding(claim, context);
  return progressing('Unbound', 'not bound to a volume', { findings: finding ? [finding] : [] });
}

/** Explains an unbound claim from the storage classes and volumes, or else from the claim's events. */
export function pendingClaimFinding(
  claim: Claim,
  { evidence, clock }: Pick<Context, 'evidence' | 'clock'>,
): Finding | undefined {
  const since = timeOf(claim.metadata.creationTimestamp);
  const isOverdue = isWorthInvestigating(since, evidence, clock);
  const fault = isOverdue ? bindingFault(claim, evidence) : undefined;
  if (fault) return { ...findingOf(fault), since };
  const name = claim.spec?.volumeName ? undefined : classNameOf(claim);
  const storageClass = name ? evidence.find(STORAGE_CLASS, undefined, name) : undefined;
  const events = evidence.events(claim, 'all').list;
  const lacksClass =
    storageClass === null || (!storageClass && /storageclass.* not found/.test(events[0]?.message ?? ''));
  const hasVolume = (): boolean =>
    evidence.select(VOLUME, undefined, '')?.some((each) => classNameOf(each) === name) ?? false;
  if (name && lacksClass && !hasVolume()) return { ...findingOf(missingClassFault(name)), since };
  const event = events.find(({ type }) => type === 'Warning') ?? events[0];
  const finding = { ...slowFinding(claim, 'ClaimPending', oneLine(event?.message ?? '')), since };
  if (!storageClass || !(event || isOverdue)) return event && finding;
  const path = [refOf(storageClass)];
  if (event?.type === 'Warning')
    return { ...finding, path, advice: `See why its provisioner ${storageClass.provisioner} fails` };
  // The controller says this of every claim that it leaves to another (`persistentvolume/pv_controller.go`).
  if (event && event.reason !== 'ExternalProvisioning') return finding;
  if (!event && storageClass.volumeBindingMode === 'WaitForFirstConsumer' && !hasSelectedNode(claim)) return undefined;
  const message = `the provisioner ${storageClass.provisioner} has not created its volume`;
  return { ...finding, path, message, advice: 'If this lasts, check that it is installed and runs' };
}

export function hasConsumer(claim: Claim, evidence: Evidence): boolean {
  if (hasSelectedNode(claim)) return true;
  const { metadata } = claim;
  const pods = evidence.select(POD, metadata.namespace, '') ?? [];
  return pods.some((pod) => isLive(pod) && claimNamesOf(pod).includes(metadata.name));
}

export function judgeVolume(volume: Typed<V1PersistentVolume>): Verdict {
  const { phase = 'Pending', message = 'its reclamation failed' } = volume.status ?? {};
  if (phase === 'Available' || phase === 'Bound') return ready(phase.toLowerCase());
  if (phase === 'Failed') return failed(slowFinding(volume, 'VolumeFailed', oneLine(message)));
  if (phase !== 'Released') return progressing('Pending', 'not available yet');
  return ready('released', {
    warnings: ['its claim was deleted, and no other can bind it until its claimRef is cleared'],
  });
}

const USUAL_RESIZE_MS = 10_000;

/**
 * The verdict for a bound claim whose volume does not have its new size or attributes class yet. A rejected change is
 * only `slow`, since it is retried and the volume keeps working. The conditions and statuses are from kubernetes/api
 * `core/v1/types.go`, as kubernetes-csi/external-resizer and the kubelet write them.
 */
function pendingChange(claim: Claim, context: Context): Verdict | undefined {
  const { spec, status } = claim;
  // Compare the sizes too, since the spec has the new size a moment before any condition appears.
  const isSmall = quantityOf(status?.capacity?.storage) < quantityOf(spec?.resources?.requests?.storage);
  const failure = isSmall ? resizeFailure(claim, context) : undefined;
  const awaitsMount = conditionOf(claim, 'FileSystemResizePending', 'True');
  const isResizing = failure || conditionOf(claim, 'Resizing', 'True') || (isSmall && !awaitsMount);
  const wanted = spec?.volumeAttributesClassName;
  const isModifying = wanted && wanted !== status?.currentVolumeAttributesClassName;
  const findings = [failure, isModifying ? modifyFailure(claim, wanted) : undefined].filter(
    (each) => each !== undefined,
  );
  if (isResizing) return progressing('Resizing', 'its volume is being resized', { findings });
  return isModifying ? progressing('Modifying', `its volume is changing to class ${wanted}`, { findings }) : undefined;
}

function resizeFailure(claim: Claim, { evidence, clock }: Context): Finding | undefined {
  const { capacity, allocatedResourceStatuses } = claim.status ?? {};
  const resizeStatus = allocatedResourceStatuses?.storage ?? '';
  // Before Kubernetes 1.31, these statuses were called ControllerResizeFailed and NodeResizeFailed.
  const isRefused = /(Infeasible|Failed)$/.test(resizeStatus);
  const error = conditionOf(claim, 'ControllerResizeError', 'True') ?? conditionOf(claim, 'NodeResizeError', 'True');
  const resizing = conditionOf(claim, 'Resizing', 'True');
  // Older resizers report errors only in events.
  const isOverdue = resizing && clock.hasReached(resizing.time + USUAL_RESIZE_MS);
  const event = (!error && (isRefused || isOverdue) ? evidence.events(claim).list : []).find(
    (each) => each.reason === 'VolumeResizeFailed' && lastSeen(each) >= (resizing?.time ?? 0),
  );
  const message = error?.message || event?.message || error?.type || (isRefused && resizeStatus);
  if (!message) return undefined;
  // The request cannot go back to the current size, and cannot be lowered at all once the disk itself has grown.
  const advice = resizeStatus.startsWith('Controller')
    ? `If the size is at fault, ask for less, but for more than the present ${capacity?.storage}`
    : undefined;
  return { ...slowFinding(claim, 'ResizeFailed', oneLine(message)), advice };
}

function modifyFailure(claim: Claim, wanted: string): Finding | undefined {
  const { status, targetVolumeAttributesClassName: target = wanted } = claim.status?.modifyVolumeStatus ?? {};
  const error = conditionOf(claim, 'ModifyVolumeError', 'True');
  const finding = (message: string, advice?: string): Finding => ({
    ...slowFinding(claim, 'ModifyFailed', `VolumeAttributesClass "${target}": ${message}`),
    advice,
  });
  if (status === 'Pending') return finding('the change cannot begin', 'Create the class, or name one that exists');
  if (target !== wanted || (!error && status !== 'Infeasible')) return undefined;
  // A class's parameters are immutable, so the fix is to use another class.
  const advice = status === 'Infeasible' ? 'Name another class, with parameters that the driver accepts' : undefined;
  return finding(error?.message || 'the driver refuses it', advice);
}
