// Answers that no list or watch gives. Each enters the snapshot as an object of a kind of our own, so that it is asked
// for, awaited and recorded like any other. Its name holds the question.

import type { KeyChange } from '../../model/key-changes.js';
import type { Kind, PodTemplate } from '../../model/kinds.js';
import { marksOf } from '../../model/membership.js';
import type { KubeObject, TypeRef } from '../../model/object.js';
import type { Evidence } from './evidence.js';

const API_VERSION = 'lookups.rollout-await/v1';

/** One revision of a release, as it concerns one workload. */
export interface StoredTemplate {
  readonly revision: number;
  /** Epoch milliseconds. */
  readonly startedAt: number;
  /** A rollback may go to it, and it is not known to be bad. */
  readonly isGood: boolean;
  /** As the manifest has it. Absent if the revision lacks the workload, or has lost its manifests. */
  readonly template?: PodTemplate | undefined;
}

export interface ReleaseHistory extends KubeObject {
  /** The oldest first. Absent if the record cannot be read. */
  readonly revisions?: readonly StoredTemplate[] | undefined;
}

export interface KeyComparison extends KubeObject {
  /** Absent unless both objects can be read. A Secret's have no values. */
  readonly keys?: readonly KeyChange[] | undefined;
}

/** Named `RELEASE-NAMESPACE/RELEASE/KIND/WORKLOAD/GENERATION`, so that each write to the workload brings a fresh one. */
export const RELEASE_HISTORY: Kind<ReleaseHistory> = { apiVersion: API_VERSION, kind: 'ReleaseHistory' };
/** Named `KIND/OLD-NAME/NEW-NAME`, for two ConfigMaps or two Secrets. */
export const KEY_COMPARISON: Kind<KeyComparison> = { apiVersion: API_VERSION, kind: 'KeyComparison' };

export function isLookup({ apiVersion }: TypeRef): boolean {
  return apiVersion === API_VERSION;
}

/** Asking reads the record of the workload's release. */
export function releaseHistoryOf(workload: KubeObject, evidence: Evidence): readonly StoredTemplate[] | undefined {
  const { kind, metadata } = workload;
  const question = [marksOf(workload).title, kind, metadata.name, metadata.generation].join('/');
  return evidence.find(RELEASE_HISTORY, metadata.namespace, question)?.revisions;
}
