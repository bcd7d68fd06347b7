import type { ObjectRef } from '../../model/object.js';
import { BOOLEAN, fields, listOf, NUMBER, oneOf, satisfying, TEXT } from '../../model/shape.js';

/** An object that the release has written, or was about to. Nothing else is ever deleted. */
export interface Member extends ObjectRef {
  /** Absent until the object is known to exist. */
  readonly uid?: string | undefined;
  /** The field manager that wrote it. */
  readonly manager: string;
  /** The keep marker of its last manifest. */
  readonly keep?: string | undefined;
  /** `dropped`: the present revision lacks it. `idle`: a Job that a rollback did not run. */
  readonly standing?: 'dropped' | 'idle' | undefined;
  /** For an object that was there before it joined, the revision that holds it as it was found. */
  readonly foundIn?: number | undefined;
  /** No revision that has it has succeeded yet. */
  readonly isOnTrial?: boolean | undefined;
  /** Its TTL removes it. */
  readonly expires?: boolean | undefined;
}

/** Where compressed JSON lies, in the Secrets `rollout-await.part.NAME.ID.N`. */
export interface Stored {
  readonly id: string;
  readonly parts: number;
  /** SHA-256 of the JSON. */
  readonly digest: string;
}

const ACTIONS = ['found', 'install', 'upgrade', 'rollback', 'uninstall'] as const;
const OUTCOMES = ['running', 'found', 'ready', 'unawaited', 'failed', 'timeout', 'error', 'interrupted'] as const;

/** One revision, as `history` lists it. */
export interface ReleaseRevision {
  readonly revision: number;
  /** `found` holds objects as they were before they joined the release. */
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
  /** Its manifests. An uninstall has none. */
  readonly content?: Stored | undefined;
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

const COUNT = satisfying('a count', (value) => Number.isInteger(value) && Number(value) > 0 && Number(value) <= 1000);
export const STORED = fields({ 'id digest': TEXT, parts: COUNT });

export const RECORD = fields({
  writer: TEXT,
  isInstalled: BOOLEAN,
  historyLimit: NUMBER,
  members: listOf(
    fields({
      'apiVersion kind name namespace? uid? manager keep?': TEXT,
      'standing?': oneOf('dropped', 'idle'),
      'foundIn?': NUMBER,
    }),
  ),
  revisions: listOf(
    fields({
      'revision restores?': NUMBER,
      action: oneOf(...ACTIONS),
      outcome: oneOf(...OUTCOMES),
      'startedAt user manager': TEXT,
      'cause?': fields({ 'reason message': TEXT }),
      changes: fields({ 'created updated deleted': NUMBER, objects: listOf(TEXT) }),
      images: listOf(TEXT),
      'jobs?': listOf(TEXT),
      'content?': STORED,
    }),
  ),
  'helmReleases?': listOf(fields({ 'name namespace': TEXT })),
});

export const MANIFESTS = listOf(fields({ 'apiVersion kind': TEXT, metadata: fields({ name: TEXT }) }));
