import type { V1ObjectMeta } from '@kubernetes/client-node';

/** One of client-node's models as it is on the wire, where timestamps are strings. */
export type Raw<T> = T extends Date
  ? string
  : T extends readonly (infer Item)[]
    ? readonly Raw<Item>[]
    : T extends object
      ? { readonly [Key in keyof T]: Raw<T[Key]> }
      : T;

export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** Any Kubernetes object, as raw JSON. */
export interface KubeObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: Raw<V1ObjectMeta> & { readonly name: string };
  readonly spec?: unknown;
  readonly status?: unknown;
  readonly [field: string]: unknown;
}

export interface ObjectRef {
  readonly apiVersion: string;
  readonly kind: string;
  /** Absent for a cluster-scoped object. */
  readonly namespace?: string;
  readonly name: string;
}

export type TypeRef = Pick<ObjectRef, 'apiVersion' | 'kind'>;

/** Where an object is in the user's input. `line` counts from 1. */
export interface Place {
  readonly file: string;
  readonly line: number;
}

export function groupOf(apiVersion: string): string {
  const slash = apiVersion.indexOf('/');
  return slash < 0 ? '' : apiVersion.slice(0, slash);
}

/** `Deployment.apps`, or `Pod` in the core group: a kind, whatever its version. */
export function groupKindOf({ apiVersion, kind }: TypeRef): string {
  const group = groupOf(apiVersion);
  return group ? `${kind}.${group}` : kind;
}

/** A CRD's group must have a dot. These are Kubernetes' own groups that have one too. */
const BUILT_IN_GROUP =
  /^[^.]*$|^(admissionregistration|apiextensions|apiregistration|certificates|coordination|discovery|events|flowcontrol\.apiserver|networking|node|rbac\.authorization|resource|scheduling|storage)\.k8s\.io$/;

export function isBuiltIn({ apiVersion }: TypeRef): boolean {
  return BUILT_IN_GROUP.test(groupOf(apiVersion));
}

export function refOf({ apiVersion, kind, metadata: { namespace, name } }: KubeObject): ObjectRef {
  return namespace ? { apiVersion, kind, namespace, name } : { apiVersion, kind, name };
}

/** An object with only the fields that identify it, for a request. */
export function stubOf({ apiVersion, kind, namespace, name }: ObjectRef): KubeObject {
  return { apiVersion, kind, metadata: { name, ...(namespace && { namespace }) } };
}

export function keyOfObject(object: KubeObject): string {
  return keyOf(refOf(object));
}

/** Identifies an object in one cluster, whatever version it is read in. */
export function keyOf(ref: ObjectRef): string {
  return `${groupKindOf(ref)}/${ref.namespace ?? ''}/${ref.name}`;
}

/** `deployment/web`, for messages. */
export function labelOf({ kind, name }: Pick<ObjectRef, 'kind' | 'name'>): string {
  return `${kind.toLowerCase()}/${name}`;
}

/** Compares two resource versions of one kind. It returns `false` unless both are numbers. */
export function isOlder(version: string | undefined, than: string | undefined): boolean {
  return Number(version || Number.NaN) < Number(than || Number.NaN);
}
