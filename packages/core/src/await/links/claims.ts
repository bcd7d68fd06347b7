// Explains why a claim gets no volume. The matching rules are those of component-helpers
// `storage/volume/pv_helpers.go`.

import { describeHint, hintFor } from '../../model/hint.js';
import { type Claim, STORAGE_CLASS, VOLUME, type Volume } from '../../model/kinds.js';
import { type KubeObject, labelOf, refOf } from '../../model/object.js';
import type { ManifestPath, PreflightFinding } from '../../model/preflight-finding.js';
import { quantityOf } from '../../model/quantity.js';
import { parseSelector, selectorText } from '../../model/selector.js';
import { listText } from '../../model/text.js';
import { type Lookup, missingObject } from './lookup.js';

const AT: ManifestPath = ['spec', 'storageClassName'];
const NO_PROVISIONER = 'kubernetes.io/no-provisioner';
/** A claim's class, size and modes cannot be changed while it is pending. */
const CREATE_AGAIN = 'create the claim again; while it is pending it holds no data';

/**
 * Why a claim, or a claim template, cannot be bound. Returns `undefined` if a provisioner may still create its volume.
 */
export function bindingFault(claim: Claim, lookup: Lookup): PreflightFinding | undefined {
  const { spec, status } = claim;
  if ((status?.phase ?? 'Pending') !== 'Pending') return undefined;
  if (spec?.volumeName) return namedVolumeFault(claim, spec.volumeName, lookup);
  const name = classNameOf(claim);
  if (name === undefined) {
    // A claim without a class gets the default class, even one that is created later.
    const classes = lookup.select(STORAGE_CLASS, undefined, '');
    if (!classes || classes.some(isDefault)) return undefined;
    const choices = classes.length > 0 ? ` (${listText(classes.map(({ metadata }) => metadata.name))})` : '';
    const advice = `Make a StorageClass${choices} the default, or create a volume for it`;
    return withoutVolume(claim, 'it names no StorageClass, and the cluster has no default one', advice, lookup);
  }
  const createVolumeAdvice = `Create a volume that fits. For another class, ${CREATE_AGAIN}`;
  if (name === '')
    return withoutVolume(claim, 'its empty storageClassName asks for no provisioner', createVolumeAdvice, lookup);
  const ref = { ...STORAGE_CLASS, name };
  const storageClass = lookup.find(STORAGE_CLASS, undefined, name);
  if (storageClass === null) {
    // A manually created volume can bind by class name without a StorageClass of that name.
    const volumes = lookup.select(VOLUME, undefined, '');
    if (volumes?.some((volume) => classNameOf(volume) === name))
      return withoutVolume(claim, `there is no StorageClass "${name}" to provision it`, createVolumeAdvice, lookup);
    return volumes && missingClassFault(name);
  }
  if (storageClass?.provisioner !== NO_PROVISIONER) return undefined;
  const fault = withoutVolume(claim, `StorageClass "${name}" has no provisioner`, createVolumeAdvice, lookup);
  // This is only `slow`, since a daemon may still publish the local disks of a new node.
  return fault && { ...fault, severity: 'slow', path: [ref, ...(fault.path ?? [])] };
}

export function missingClassFault(name: string): PreflightFinding {
  return {
    ...missingObject('MissingStorageClass', { ...STORAGE_CLASS, name }, AT),
    message: `StorageClass "${name}" not found`,
    advice: `Create it. For another class, ${CREATE_AGAIN}`,
  };
}

/** The storage class of a claim or volume. The older annotation takes precedence over the field. */
export function classNameOf({ metadata, spec }: Claim | Volume): string | undefined {
  return metadata?.annotations?.['volume.beta.kubernetes.io/storage-class'] ?? spec?.storageClassName;
}

/** Whether the scheduler has chosen a node for a pod that uses this claim. */
export function hasSelectedNode({ metadata }: Claim): boolean {
  return Boolean(metadata.annotations?.['volume.kubernetes.io/selected-node']);
}

function isDefault({ metadata: { annotations = {} } }: KubeObject): boolean {
  return ['', '.beta'].some((age) => annotations[`storageclass${age}.kubernetes.io/is-default-class`] === 'true');
}

/**
 * The finding for a claim that no provisioner will serve, unless an existing volume fits it. It names the closest
 * volume.
 */
function withoutVolume(claim: Claim, why: string, advice: string, lookup: Lookup): PreflightFinding | undefined {
  const volumes = lookup.select(VOLUME, undefined, '')?.map((volume) => ({
    volume,
    mismatches: [...mismatchesOf(volume, claim), ...selectorMismatch(volume, claim)],
  }));
  if (!volumes || volumes.some(({ mismatches }) => mismatches.length === 0)) return undefined;
  // Mention a volume that is bound to another claim only if it fits in every other way.
  const [nearest] = volumes
    .filter(({ volume, mismatches }) => volume.status?.phase !== 'Bound' || mismatches.length === 1)
    .sort(
      (a, b) =>
        Number(a.volume.status?.phase === 'Bound') - Number(b.volume.status?.phase === 'Bound') ||
        a.mismatches.length - b.mismatches.length,
    );
  const detail = nearest
    ? `The nearest volume does not fit: ${mismatchText(nearest.volume, nearest.mismatches)}.`
    : 'There is no free volume.';
  return {
    reason: 'NoMatchingVolume',
    severity: 'stuck',
    message: `${why}\n${detail}`,
    advice,
    hint: hintFor('get', 'storageclasses,persistentvolumes', {}),
    ...(nearest && { path: [refOf(nearest.volume)] }),
    at: AT,
  };
}

function namedVolumeFault(claim: Claim, name: string, lookup: Lookup): PreflightFinding | undefined {
  const volume = lookup.find(VOLUME, undefined, name);
  const at = ['spec', 'volumeName'];
  if (volume === null) return missingObject('NoMatchingVolume', { ...VOLUME, name }, at);
  const mismatches = volume ? mismatchesOf(volume, claim) : [];
  if (!volume || mismatches.length === 0) return undefined;
  return {
    reason: 'NoMatchingVolume',
    severity: 'stuck',
    message: `the volume that it names does not fit: ${mismatchText(volume, mismatches)}`,
    advice: `Change the volume, or ${CREATE_AGAIN}`,
    hint: describeHint(volume),
    path: [refOf(volume)],
    at,
  };
}

function mismatchText(volume: Volume, mismatches: readonly string[]): string {
  return `${labelOf(refOf(volume))} ${mismatches.join(', and ')}`;
}

/** The ways in which a volume does not fit a claim. Each completes a sentence that starts with the volume's name. */
function mismatchesOf(volume: Volume, claim: Claim): readonly string[] {
  const { claimRef, capacity, accessModes = [], volumeMode = 'Filesystem' } = volume.spec ?? {};
  const { accessModes: wantedModes = [], volumeMode: wantedMode = 'Filesystem', resources } = claim.spec ?? {};
  const size = resources?.requests?.storage;
  const className = classNameOf(volume) ?? '';
  const wantedClass = classNameOf(claim) ?? '';
  const lacking = wantedModes.filter((mode) => !accessModes.includes(mode));
  const isForClaim = claimRef?.name === claim.metadata.name && claimRef?.namespace === claim.metadata.namespace;
  const isReserved = claimRef && isForClaim && (!claimRef.uid || claimRef.uid === claim.metadata.uid);
  const holder = `${claimRef?.namespace}/${claimRef?.name}`;
  const owned =
    volume.status?.phase === 'Released'
      ? `is still reserved for the deleted claim ${holder}, until its claimRef is cleared`
      : `belongs to the claim ${holder}`;
  return [
    claimRef && !isReserved && owned,
    !isReserved &&
      className !== wantedClass &&
      `has ${classText(className)} where the claim has ${classText(wantedClass)}`,
    quantityOf(capacity?.storage) < quantityOf(size) && `has ${capacity?.storage} where the claim asks for ${size}`,
    lacking.length > 0 && `offers ${accessModes.join(' and ')} where the claim asks for ${lacking.join(' and ')}`,
    volumeMode !== wantedMode && `has the mode ${volumeMode} where the claim has ${wantedMode}`,
    volume.metadata.deletionTimestamp && 'is being deleted',
  ].filter((each) => typeof each === 'string');
}

function classText(name: string): string {
  return name ? `the class "${name}"` : 'no class';
}

function selectorMismatch(volume: Volume, { spec }: Claim): readonly string[] {
  const selector = selectorText(spec?.selector);
  return volume.spec?.claimRef || parseSelector(selector)(volume.metadata.labels)
    ? []
    : [`lacks the labels ${selector}`];
}

/** The volume that the claim is bound to, or else one that fits it. */
export function volumeFor(claim: Claim, lookup: Lookup): Volume | undefined {
  const name = claim.spec?.volumeName;
  if (name) return lookup.find(VOLUME, undefined, name) ?? undefined;
  return lookup
    .select(VOLUME, undefined, '')
    ?.find((volume) => mismatchesOf(volume, claim).length + selectorMismatch(volume, claim).length === 0);
}
