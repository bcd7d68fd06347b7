// Lookups are answers that no list or watch gives. Each enters the snapshot as an object of a kind of our own, so that
// it is requested, awaited and recorded like any other object. The object's name encodes the question.

import type { KeyChange } from '../../model/key-changes.js';
import type { Kind, PodTemplate } from '../../model/kinds.js';
import { readMembership } from '../../model/membership.js';
import type { KubeObject, TypeRef } from '../../model/object.js';
import type { Evidence } from './evidence.js';

const API_VERSION = 'lookups.rollout-await/v1';

/** One workload's pod template in one revision of a release. */
export interface StoredTemplate {
  readonly revision: number;
  /** When the revision started, in epoch milliseconds. */
  readonly startedAt: number;
  /** The revision can be rolled back to, and is not known to be bad. */
  readonly isGood: boolean;
  /** The template in the manifest. Absent if the revision does not have the workload, or its manifests are lost. */
  readonly template?: PodTemplate | undefined;
}

export interface ReleaseHistoryLookup extends KubeObject {
  /** The revisions, oldest first. Absent if the release record cannot be read. */
  readonly revisions?: readonly StoredTemplate[] | undefined;
}

export interface KeyComparison extends KubeObject {
  /** The keys that differ. Absent unless both objects can be read. For Secrets, the values are left out. */
  readonly keys?: readonly KeyChange[] | undefined;
}

/**
 * Named `RELEASE-NAMESPACE/RELEASE/KIND/WORKLOAD/GENERATION`, so that each write to the workload triggers a new lookup.
 */
export const RELEASE_HISTORY: Kind<ReleaseHistoryLookup> = { apiVersion: API_VERSION, kind: 'ReleaseHistory' };
/** Named `KIND/OLD-NAME/NEW-NAME`, for two ConfigMaps or two Secrets. */
export const KEY_COMPARISON: Kind<KeyComparison> = { apiVersion: API_VERSION, kind: 'KeyComparison' };

export function isLookup({ apiVersion }: TypeRef): boolean {
  return apiVersion === API_VERSION;
}

/** The workload's template in each revision of its release. Calling this causes the release record to be read. */
export function releaseHistoryOf(workload: KubeObject, evidence: Evidence): readonly StoredTemplate[] | undefined {
  const { kind, metadata } = workload;
  const question = [readMembership(workload).title, kind, metadata.name, metadata.generation].join('/');
  return evidence.find(RELEASE_HISTORY, metadata.namespace, question)?.revisions;
}
