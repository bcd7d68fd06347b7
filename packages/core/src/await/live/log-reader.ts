import pLimit from 'p-limit';
import type { Api } from '../../cluster/cluster.js';
import { tailLog } from '../../cluster/logs.js';
import { hasStatus } from '../../model/errors.js';
import { logExcerpt, SEARCHED_LINES } from '../../model/log-excerpt.js';
import { NO_LOG_PERMISSION } from '../engine/permissions.js';
import type { Input } from '../engine/source.js';
import type { LogNeed } from '../snapshot/need.js';

const READS_AT_ONCE = 4;
const READ_MS = 5000;

/** Returns a function that reads each crashed run's log once. It always answers, if only with nothing. */
export function logReader(
  api: Api,
  tailLines: number,
  beforeLog: (need: LogNeed) => Promise<void>,
  push: (input: Input) => void,
  closed: AbortSignal,
): (need: LogNeed) => void {
  const limit = pLimit(READS_AT_ONCE);
  const reading = new Set<string>();
  const forbidden = new Set<string>();

  async function read(need: LogNeed): Promise<readonly string[] | undefined> {
    if (tailLines === 0 || closed.aborted || forbidden.has(need.namespace)) return undefined;
    const attempt = new AbortController();
    const abort = (): void => attempt.abort();
    const timer = setTimeout(abort, READ_MS);
    closed.addEventListener('abort', abort);
    try {
      // The container may have restarted since it was seen, which moves the log from one name to the other.
      const tail = (previous: boolean): Promise<readonly string[] | undefined> =>
        tailLog(api, { ...need, previous }, Math.max(tailLines, SEARCHED_LINES), attempt.signal);
      const first = await tail(need.previous);
      const lines = first?.length ? first : ((await tail(!need.previous).catch(() => undefined)) ?? first);
      return lines && logExcerpt(lines, tailLines);
    } catch (error) {
      if (!hasStatus(error, 403)) return undefined;
      forbidden.add(need.namespace);
      push({ type: 'warning', message: NO_LOG_PERMISSION });
      return undefined;
    } finally {
      clearTimeout(timer);
      closed.removeEventListener('abort', abort);
    }
  }

  return (need) => {
    if (reading.has(need.id)) return;
    reading.add(need.id);
    void limit(read, need).then(async (lines) => {
      if (lines?.length) await beforeLog(need);
      reading.delete(need.id);
      push({ type: 'logs', id: need.id, run: need.run, lines });
    });
  };
}
