import { conditionOf } from '../../model/conditions.js';
import type { Finding } from '../../model/finding.js';
import { type Claim, lastSeen } from '../../model/kinds.js';
import { quantityOf } from '../../model/quantity.js';
import { oneLine } from '../../model/text.js';
import { slowCause } from './patience.js';
import { type Context, progressing, type Verdict } from './verdict.js';

const USUAL_RESIZE_MS = 10_000;

// The conditions and statuses are those of kubernetes/api `core/v1/types.go`, as kubernetes-csi/external-resizer
// and the kubelet write them. A refusal is `slow`, since both go on trying and the volume serves meanwhile.

/** A bound claim's new size or attributes that its volume does not have yet. */
export function pendingChange(claim: Claim, context: Context): Verdict | undefined {
  const { spec, status } = claim;
  // The new size is in the spec a moment before any condition tells of it.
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
  const stage = allocatedResourceStatuses?.storage ?? '';
  // Before 1.31 the words were ControllerResizeFailed and NodeResizeFailed.
  const isRefused = /(Infeasible|Failed)$/.test(stage);
  const error = conditionOf(claim, 'ControllerResizeError', 'True') ?? conditionOf(claim, 'NodeResizeError', 'True');
  const resizing = conditionOf(claim, 'Resizing', 'True');
  // An older resizer tells of its errors in events alone.
  const isOverdue = resizing && clock.hasReached(resizing.time + USUAL_RESIZE_MS);
  const event = (!error && (isRefused || isOverdue) ? evidence.events(claim).list : []).find(
    (each) => each.reason === 'VolumeResizeFailed' && lastSeen(each) >= (resizing?.time ?? 0),
  );
  const message = error?.message || event?.message || error?.type || (isRefused && stage);
  if (!message) return undefined;
  // The request cannot go back to the present size, nor be lowered at all once the disk itself has grown.
  const advice = stage.startsWith('Controller')
    ? `If the size is at fault, ask for less, but for more than the present ${capacity?.storage}`
    : undefined;
  return { ...slowCause(claim, 'ResizeFailed', oneLine(message)), advice };
}

function modifyFailure(claim: Claim, wanted: string): Finding | undefined {
  const { status, targetVolumeAttributesClassName: target = wanted } = claim.status?.modifyVolumeStatus ?? {};
  const error = conditionOf(claim, 'ModifyVolumeError', 'True');
  const finding = (message: string, advice?: string): Finding => ({
    ...slowCause(claim, 'ModifyFailed', `VolumeAttributesClass "${target}": ${message}`),
    advice,
  });
  if (status === 'Pending') return finding('the change cannot begin', 'Create the class, or name one that exists');
  if (target !== wanted || (!error && status !== 'Infeasible')) return undefined;
  // A class's parameters are immutable.
  const advice = status === 'Infeasible' ? 'Name another class, with parameters that the driver accepts' : undefined;
  return finding(error?.message || 'the driver refuses it', advice);
}
