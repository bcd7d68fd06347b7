import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { InputError } from '../model/errors.js';
import { collect } from './collect.js';
import { tooManyBytes } from './limits.js';
import type { Source } from './source.js';

export interface DownloadOptions {
  /** In bytes. */
  readonly limit: number;
  /** For the whole download, redirects included. Default: a minute. */
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
}

const MAX_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];

/** Fetches a manifest. Nothing here knows of the cluster, so its credentials cannot be sent. */
export async function download(address: string, options: DownloadOptions): Promise<Source> {
  const { limit, timeoutMs = 60_000 } = options;
  if (!URL.canParse(address)) throw new InputError('a URL given with -f is not valid; check its host and escapes');
  const url = new URL(address);
  // User info and queries often hold tokens.
  const file = `${url.origin}${url.pathname}`;
  const deadline = AbortSignal.timeout(timeoutMs);
  const signal = options.signal ? AbortSignal.any([options.signal, deadline]) : deadline;
  let response: IncomingMessage | undefined;
  try {
    response = await follow(url, signal);
    const status = response.statusCode ?? 0;
    if (status !== 200) throw new Error(`the server answered ${status} ${http.STATUS_CODES[status] ?? ''}`.trim());
    if (Number(response.headers['content-length']) > limit) throw tooManyBytes(file);
    return { file, content: await collect(response, file, limit, signal) };
  } catch (error) {
    options.signal?.throwIfAborted();
    if (error instanceof InputError) throw error;
    const reason = deadline.aborted ? `no complete answer within ${timeoutMs / 1000}s` : describe(error);
    throw new InputError(`cannot download ${file}: ${reason}`);
  } finally {
    response?.destroy();
  }
}

async function follow(first: URL, signal: AbortSignal): Promise<IncomingMessage> {
  let url = first;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const response = await get(url, signal);
    const { location } = response.headers;
    if (!location || !REDIRECTS.includes(response.statusCode ?? 0)) return response;
    response.destroy();
    // User info carries over only to a relative location, which is the same server.
    const next = new URL(location, url);
    if (next.protocol !== 'https:' && next.protocol !== url.protocol) {
      throw new Error(`it redirects from ${url.protocol}// to ${next.protocol}//, which is not safe`);
    }
    url = next;
  }
  throw new Error(`it redirects more than ${MAX_REDIRECTS} times`);
}

async function get(url: URL, signal: AbortSignal): Promise<IncomingMessage> {
  const options = { agent: false, signal, headers: { 'user-agent': 'kubectl-rollout-await' } };
  return new Promise((resolve, reject) => {
    (url.protocol === 'https:' ? https : http).get(url, options, resolve).on('error', reject);
  });
}

function describe(error: unknown): string {
  const { code, message } = error as NodeJS.ErrnoException;
  return code === 'ECONNRESET' ? 'the connection was cut' : message || (code ?? 'the request failed');
}
