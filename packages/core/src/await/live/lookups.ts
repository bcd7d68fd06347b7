import { inTime } from '../../cluster/abort.js';
import type { Api } from '../../cluster/cluster.js';
import type { Masker } from '../../mask/masker.js';
import { RolloutAwaitError } from '../../model/errors.js';
import type { Input } from '../engine/source.js';
import { type KeyComparison, RELEASE_HISTORY, type ReleaseHistoryLookup } from '../snapshot/lookups.js';
import { type Need, needId } from '../snapshot/need.js';
import type { LookupReader } from './lookup-reader.js';

const READ_MS = 5000;

/** Returns a function that makes each lookup once. It always pushes a result, which is empty if the read failed. */
export function createLookups(
  api: Api,
  masker: Masker,
  push: (input: Input) => void,
  closed: AbortSignal,
): (need: Need) => void {
  /** By feed, the ID of the need that was asked last. */
  const asked = new Map<string, string>();
  let reader: Promise<LookupReader> | undefined;

  async function read(
    need: Need,
    signal: AbortSignal,
  ): Promise<Pick<ReleaseHistoryLookup, 'revisions'> & Pick<KeyComparison, 'keys'>> {
    reader ??= import('./lookup-reader.js').then(({ LookupReader }) => new LookupReader(api, masker));
    try {
      return need.kind === RELEASE_HISTORY.kind
        ? { revisions: await (await reader).history(need, signal) }
        : { keys: await (await reader).keys(need, signal) };
    } catch (error) {
      if (error instanceof RolloutAwaitError || signal.aborted) return {};
      throw error;
    }
  }

  return (need) => {
    const { apiVersion, kind, namespace, name = '' } = need;
    const id = needId(need);
    // The answer for a workload's new generation takes the place of the one before.
    const feed = `${kind} ${namespace}/${kind === RELEASE_HISTORY.kind ? name.replace(/\/\d*$/, '') : name}`;
    if (asked.get(feed) === id) return;
    asked.set(feed, id);
    void inTime(READ_MS, closed, (signal) => read(need, signal)).then((answer) => {
      if (asked.get(feed) !== id) return;
      push({ type: 'list', feed, objects: [{ apiVersion, kind, metadata: { namespace, name }, ...answer }] });
      push({ type: 'coverage', needs: [id], coverage: 'read' });
    });
  };
}
