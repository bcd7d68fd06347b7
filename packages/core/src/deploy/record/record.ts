import type { ObjectRef } from '../../model/object.js';
import type { ChartSummary } from '../../model/report.js';
import type { Member } from './member.js';

/** Where compressed JSON lies, in the Secrets `rollout-await.part.NAME.ID.N`. */
export interface Stored {
  readonly id: string;
  readonly parts: number;
  /** SHA-256 of the JSON. */
  readonly digest: string;
}

export const ACTIONS = ['found', 'install', 'upgrade', 'rollback', 'uninstall'] as const;
export const OUTCOMES = [
  'running',
  'found',
  'ready',
  'unawaited',
  'failed',
  'timeout',
  'error',
  'interrupted',
] as const;

/** One revision, as `history` lists it. */
export interface ReleaseRevision {
  readonly revision: number;
  /** `found` holds objects as they were before the release took them, or fields of them, from someone else. */
  readonly action: (typeof ACTIONS)[number];
  /** The revision that a rollback went back to. */
  readonly restores?: number | undefined;
  readonly startedAt: string;
  readonly user: string;
  /** `unawaited`: written with `--wait=false`. */
  readonly outcome: (typeof OUTCOMES)[number];
  readonly cause?: { readonly reason: string; readonly message: string } | undefined;
  readonly changes: RevisionChanges;
  readonly images: readonly string[];
  /** The chart that its manifests were rendered from. */
  readonly chart?: ChartSummary | undefined;
  readonly description?: string | undefined;
}

export interface RevisionChanges {
  readonly created: number;
  readonly updated: number;
  readonly deleted: number;
  /** The first ten, such as `deployment/web`. */
  readonly objects: readonly string[];
}

export interface RevisionEntry extends ReleaseRevision {
  readonly manager: string;
  /** The first ten Jobs that it ran, whose work a rollback does not undo. */
  readonly jobs?: readonly string[] | undefined;
  /** A rollback that was stopped while it pruned. Its objects are good, and the next rollback finishes it. */
  readonly isUnfinished?: boolean | undefined;
  /** Its manifests. An uninstall has none. */
  readonly content?: Stored | undefined;
  /** The values that its chart was given, if any. */
  readonly values?: Stored | undefined;
}

/** All that is stored of a release, but for the manifests. */
export interface ReleaseRecord {
  /** The run that wrote it last. A run that has lost the lock therefore finds the record changed. */
  readonly writer: string;
  /** An apply has gone well, or running workloads were taken over. The next apply is then an upgrade. */
  readonly isInstalled: boolean;
  readonly historyLimit: number;
  readonly members: readonly Member[];
  /** The oldest first. */
  readonly revisions: readonly RevisionEntry[];
  /** The hooks that it has written, which an uninstall leaves. */
  readonly hooks?: readonly ObjectRef[] | undefined;
  /** Until an install succeeds: by `EVENT KEY`, the digest of each hook that has succeeded in it. */
  readonly succeededHooks?: Readonly<Record<string, string>> | undefined;
  /** The highest `.Release.Revision` that a chart has been given. After a takeover it goes on from Helm's. */
  readonly lastRendered?: number | undefined;
  /** Helm releases whose objects were taken over, until the user has been told how to make Helm forget them. */
  readonly helmReleases?: readonly { readonly name: string; readonly namespace: string }[] | undefined;
}

export const NO_RECORD: ReleaseRecord = {
  writer: '',
  isInstalled: false,
  historyLimit: 10,
  members: [],
  revisions: [],
};
