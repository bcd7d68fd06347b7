import type { KubeObject } from './object.js';

/** The ApplySet label, whose value is the ID of the set's parent. */
export const PART_OF_LABEL = 'applyset.kubernetes.io/part-of';
/**
 * `NAMESPACE/NAME`. The ID is a hash, so this is what names the release in a message.
 * It has a prefix of its own, since an older plugin would refuse `rollout-await/release` as a misspelling.
 */
export const RELEASE_ANNOTATION = 'release.rollout-await/name';

/** The values of the label and the annotation by which a release recognises its objects. */
export interface Membership {
  readonly id: string;
  /** `NAMESPACE/NAME` */
  readonly title: string;
}

/** Adds the label and the annotation to the object and not its template, so no pod restarts. A hook gets no label. */
export function withMembership(object: KubeObject, { id, title }: Membership, isHook: boolean): KubeObject {
  const { metadata } = object;
  const labels = isHook ? {} : { labels: { ...metadata.labels, [PART_OF_LABEL]: id } };
  return {
    ...object,
    metadata: { ...metadata, ...labels, annotations: { ...metadata.annotations, [RELEASE_ANNOTATION]: title } },
  };
}

export function readMembership({ metadata }: KubeObject): Partial<Membership> {
  return { id: metadata.labels?.[PART_OF_LABEL], title: metadata.annotations?.[RELEASE_ANNOTATION] };
}

/** Whether the object is a member or a hook of this release. */
export function belongsTo(object: KubeObject, membership: Membership): boolean {
  const { id, title } = readMembership(object);
  return id === undefined ? title === membership.title : id === membership.id;
}
