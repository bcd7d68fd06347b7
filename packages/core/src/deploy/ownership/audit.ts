import { type KubeObject, type ObjectRef, refOf } from '../../model/object.js';
import { isAnnotationStale, lastAppliedTextOf } from './last-applied.js';
import { CLIENT_SIDE_MANAGER, isControlPlane, managedFieldsOf } from './managers.js';

/** A summary of how an object's fields are owned. */
export interface OwnershipAudit extends ObjectRef {
  readonly mode: 'client-side' | 'server-side' | 'mixed' | 'untracked';
  /** The field managers, such as `helm/Update`. Those that write only status or scale are left out. */
  readonly managers: readonly string[];
  /** The size of the last-applied annotation; 0 without one. */
  readonly annotationBytes: number;
  readonly staleAnnotation: boolean;
}

export function auditOwnership(live: KubeObject): OwnershipAudit {
  const entries = managedFieldsOf(live).filter(({ subresource }) => !subresource);
  const annotation = lastAppliedTextOf(live);
  return {
    ...refOf(live),
    mode: modeOf(live),
    managers: [...new Set(entries.map(({ manager, operation }) => `${manager}/${operation}`))],
    annotationBytes: Buffer.byteLength(annotation ?? ''),
    staleAnnotation: isAnnotationStale(live),
  };
}

function modeOf(live: KubeObject): OwnershipAudit['mode'] {
  if (managedFieldsOf(live).length === 0) return 'untracked';
  const entries = managedFieldsOf(live).filter(({ subresource }) => !subresource);
  if (!entries.some(({ operation, manager }) => operation === 'Apply' && !isControlPlane(manager)))
    return 'client-side';
  const isClientSideToo =
    lastAppliedTextOf(live) !== undefined || entries.some(({ manager }) => manager === CLIENT_SIDE_MANAGER);
  return isClientSideToo ? 'mixed' : 'server-side';
}
