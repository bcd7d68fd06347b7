import { type KubeObject, keyOf } from '../../model/object.js';
import type { ReleaseRecord, RevisionEntry } from '../record/record.js';
import { lastGood, withoutRunning } from '../record/revisions.js';
import type { Store } from '../record/store.js';
import type { Run } from '../survey/access.js';

export interface Loaded {
  /** Without the content of the revisions whose Secrets were found to be missing. */
  readonly record: ReleaseRecord;
  readonly revision?: RevisionEntry;
  readonly objects?: readonly KubeObject[];
}

/** The manifests of the revision that `choose` picks, passing over any whose Secrets someone has deleted. */
export async function load(
  store: Store,
  stored: ReleaseRecord,
  run: Run,
  choose: (revisions: readonly RevisionEntry[]) => RevisionEntry | undefined = lastGood,
): Promise<Loaded> {
  let record = { ...stored, revisions: withoutRunning(stored.revisions) };
  for (let revision = choose(record.revisions); revision; revision = choose(record.revisions)) {
    const objects = await store.manifestsOf(revision, run.options.signal);
    for (const object of objects ?? []) run.masker.learn(object);
    if (objects) return { record, revision, objects };
    run.warn(`the Secrets of revision ${revision.revision} are missing, so there is no going back to it`);
    const { id } = revision.content ?? {};
    const revisions = record.revisions.map((each) =>
      each.content?.id === id ? { ...each, content: undefined } : each,
    );
    record = { ...record, revisions };
  }
  return { record };
}

export function withoutMembers(record: ReleaseRecord, isForgotten: (key: string) => boolean): ReleaseRecord {
  return { ...record, members: record.members.filter((member) => !isForgotten(keyOf(member))) };
}
