import { createHash } from 'node:crypto';
import { InputError } from '../../model/errors.js';
import type { Membership } from '../../model/membership.js';

/** Identifies a release. */
export interface ReleaseAddress {
  readonly name: string;
  readonly namespace: string;
}

/** The label on every Secret of a release's record. Its value is the release's name. */
export const RECORD_LABEL = 'rollout-await/record-of';

export function releaseAddressOf(name: string, namespace: string): ReleaseAddress {
  if (name.length > 63 || !/^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/.test(name))
    throw new InputError(
      `"${name}" cannot be a release's name. Use up to 63 lower-case letters, digits, "-" and ".", with a letter or digit at each end.`,
    );
  return { name, namespace };
}

/**
 * The name of the release's parent Secret and Lease. It has a prefix, since a chart often has a Secret with the
 * release's plain name.
 */
export function parentNameOf({ name }: ReleaseAddress): string {
  return `rollout-await.release.${name}`;
}

export function digestOf(json: string | Buffer): string {
  return createHash('sha256').update(json).digest('hex');
}

/** The ID that the ApplySet specification (KEP-3659) derives from the parent Secret. */
export function applySetId(secretName: string, namespace: string): string {
  return `applyset-${createHash('sha256').update(`${secretName}.${namespace}.Secret.`).digest('base64url')}-v1`;
}

export function membershipOf(address: ReleaseAddress): Membership {
  return { id: applySetId(parentNameOf(address), address.namespace), title: `${address.namespace}/${address.name}` };
}
