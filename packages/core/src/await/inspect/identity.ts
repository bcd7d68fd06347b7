import type { KubeObject } from '../../model/object.js';

/** What a view is given in place of one of the snapshot's objects. */
export interface Identity {
  readonly kind: string;
  readonly namespace: string | undefined;
  readonly name: string;
  readonly uid: string | undefined;
}

export function toIdentity({ kind, metadata }: Pick<KubeObject, 'kind' | 'metadata'>): Identity {
  return { kind, namespace: metadata.namespace, name: metadata.name, uid: metadata.uid };
}
