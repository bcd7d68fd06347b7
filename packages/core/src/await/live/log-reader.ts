import pLimit from 'p-limit';
import { inTime, sleep } from '../../cluster/abort.js';
import type { Api } from '../../cluster/cluster.js';
import { tailLog } from '../../cluster/logs.js';
import { hasStatus } from '../../model/errors.js';
import { logExcerpt, SEARCHED_LINES } from '../../model/log-excerpt.js';
import { NO_LOG_PERMISSION } from '../engine/permissions.js';
import type { Input } from '../engine/source.js';
import type { LogNeed } from '../snapshot/need.js';

const READS_AT_ONCE = 4;
const READ_MS = 5000;
const SECOND_READ_AFTER_MS = 100;
const THIRD_READ_AFTER_MS = 900;

/** Returns a function that reads each crashed run's log once. It always pushes a result, which has no lines if the read failed. */
export function createLogReader(
  api: Api,
  tailLines: number,
  beforeLog: (need: LogNeed) => Promise<void>,
  push: (input: Input) => void,
  closed: AbortSignal,
): (need: LogNeed) => void {
  const limit = pLimit(READS_AT_ONCE);
  const reading = new Set<string>();
  const forbidden = new Set<string>();

  /** The container may have restarted since it was seen, which moves the log from one name to the other. */
  async function tailOfEitherRun(need: LogNeed, signal: AbortSignal): Promise<readonly string[] | undefined> {
    const tail = (previous: boolean): Promise<readonly string[] | undefined> =>
      tailLog(api, { ...need, previous }, Math.max(tailLines, SEARCHED_LINES), signal);
    const first = await tail(need.previous);
    return first?.length ? first : ((await tail(!need.previous).catch(() => undefined)) ?? first);
  }

  /**
   * The kubelet removes a run's log when the next run ends, so a short run's log can vanish between the two requests.
   * It may also name a run that it has removed, until its own status catches up.
   */
  async function tailAcrossRestart(need: LogNeed): Promise<readonly string[] | undefined> {
    const tail = (): Promise<readonly string[] | undefined> =>
      limit(() =>
        forbidden.has(need.namespace) ? undefined : inTime(READ_MS, closed, (signal) => tailOfEitherRun(need, signal)),
      );
    const first = await tail();
    if (first?.length || forbidden.has(need.namespace)) return first;
    await sleep(SECOND_READ_AFTER_MS, closed);
    const second = await tail();
    if (second) return second;
    await sleep(THIRD_READ_AFTER_MS, closed);
    return tail();
  }

  async function read(need: LogNeed): Promise<readonly string[] | undefined> {
    if (tailLines === 0 || closed.aborted) return undefined;
    try {
      const lines = await tailAcrossRestart(need);
      return lines && logExcerpt(lines, tailLines);
    } catch (error) {
      if (!hasStatus(error, 403)) return undefined;
      forbidden.add(need.namespace);
      push({ type: 'warning', message: NO_LOG_PERMISSION });
      return undefined;
    }
  }

  return (need) => {
    if (reading.has(need.id)) return;
    reading.add(need.id);
    void read(need).then(async (lines) => {
      if (lines?.length) await beforeLog(need);
      reading.delete(need.id);
      push({ type: 'logs', id: need.id, run: need.run, lines });
    });
  };
}
