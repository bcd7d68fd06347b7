import { headOf } from '../model/text.js';
import { sleep } from './abort.js';
import type { Api } from './cluster.js';
import { pathOf } from './paths.js';
import { backoffMs, isTransient, retryAfterMs } from './retry.js';

export interface LogRequest {
  readonly namespace: string;
  readonly pod: string;
  readonly container: string;
  readonly previous: boolean;
}

const MAX_LINE = 1000;
const TAIL_RETRIES = 5;

function logPath({ namespace, pod }: LogRequest): string {
  return `${pathOf({ apiVersion: 'v1', plural: 'pods', namespaced: true }, namespace, pod)}/log`;
}

function clipLine({ text }: StampedLine): string {
  return clipped(text, MAX_LINE);
}

function clipped(line: string, length: number): string {
  return line.length > length ? `${headOf(line, length)}...` : line;
}

/** The last lines of a container run, or `undefined` if the kubelet cannot read its log. */
export async function tailLog(
  api: Api,
  request: LogRequest,
  tailLines: number,
  signal: AbortSignal,
): Promise<readonly string[] | undefined> {
  for (let attempt = 0; ; attempt++) {
    try {
      return await readTail(api, request, tailLines, signal);
    } catch (error) {
      if (attempt === TAIL_RETRIES || !isTransient(error)) throw error;
      await sleep(retryAfterMs(error) + backoffMs(attempt), signal);
    }
  }
}

/** `limitBytes` would cut off the end of the log, so the lines are streamed, and each is clipped as it comes. */
async function readTail(
  api: Api,
  request: LogRequest,
  tailLines: number,
  signal: AbortSignal,
): Promise<readonly string[] | undefined> {
  let hasKubeletError = false;
  const batches = await openLog(api, { ...request, follow: false, tailLines }, signal, () => {
    hasKubeletError = true;
  });
  let tail: readonly string[] = [];
  for await (const lines of batches) tail = [...tail, ...lines.map(clipLine)].slice(-tailLines);
  const text = tail.join('\n').trimEnd();
  if (text !== '') return text.split('\n');
  return hasKubeletError ? undefined : [];
}

export interface StampedLine {
  /** In UTC with nine decimals, so that these strings sort by time. */
  readonly at: string;
  readonly text: string;
}

const MAX_STREAMED_LINE = 16_000;
const STAMP = /^(\d{4}-\d\d-\d\dT[\d:]{8})(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d) /;

/**
 * Resolves once the kubelet has chosen the run. `since` counts to the second. The kubelet reads only the newest file of
 * a log that it has rotated. When it cannot read a log it may still answer 200, and `onKubeletError` gets its message.
 */
export async function openLog(
  api: Api,
  request: LogRequest & { readonly follow: boolean; readonly since?: string; readonly tailLines?: number },
  signal: AbortSignal,
  onKubeletError: (text: string) => void = () => {},
): Promise<AsyncIterable<readonly StampedLine[]>> {
  const { container, previous, follow, since, tailLines } = request;
  const sinceTime = since && `${since.slice(0, 19)}Z`;
  const query = {
    container,
    previous: previous || undefined,
    follow: follow || undefined,
    timestamps: true,
    sinceTime,
    tailLines,
  };
  return parseTimestamps(await api.lines({ path: logPath(request), query, accept: '*/*', signal }), onKubeletError);
}

/** A line without a time is an error message from the kubelet. */
async function* parseTimestamps(
  batches: AsyncIterable<readonly string[]>,
  onKubeletError: (text: string) => void,
): AsyncGenerator<readonly StampedLine[]> {
  for await (const lines of batches) {
    yield lines.flatMap((line) => {
      const [stamp, time, fraction = '', zone] = STAMP.exec(line) ?? [];
      if (!stamp) {
        if (line.trim()) onKubeletError(clipped(line.trim(), MAX_LINE));
        return [];
      }
      const utc = zone === 'Z' ? time : new Date(`${time}${zone}`).toISOString().slice(0, 19);
      return {
        at: `${utc}.${fraction.padEnd(9, '0')}`,
        text: clipped(line.slice(stamp.length).replace(/\r$/, ''), MAX_STREAMED_LINE),
      };
    });
  }
}
