import { STATUS_CODES } from 'node:http';
import type { HttpResponse } from '../cluster/transport/transport.js';
import { REDIRECTS, webRequest } from '../cluster/web.js';
import { InputError } from '../model/errors.js';
import { type Allowance, tooManyBytes } from './limits.js';
import { readStream } from './read-stream.js';
import type { ManifestSource } from './source.js';

interface DownloadOptions {
  readonly allowance: Allowance;
  /** The limit for the whole download, redirects included. Default: a minute. */
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
}

const MAX_REDIRECTS = 10;

/** Fetches a manifest. It shares the cluster's code for proxies, but never sees a kubeconfig or its credentials. */
export async function download(address: string, options: DownloadOptions): Promise<ManifestSource> {
  const { allowance, timeoutMs = 60_000 } = options;
  if (!URL.canParse(address)) throw new InputError('a URL given with -f is not valid; check its host and escapes');
  const url = new URL(address);
  // User info and queries often hold tokens.
  const file = `${url.origin}${url.pathname}`;
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  const deadline = setTimeout(abort, timeoutMs);
  options.signal?.addEventListener('abort', abort);
  try {
    options.signal?.throwIfAborted();
    const { status, headers, body } = await followRedirects(url, controller.signal);
    if (status !== 200) throw new Error(`the server answered ${status} ${STATUS_CODES[status] ?? ''}`.trim());
    if (Number(headers['content-length']) > allowance.bytesLeft) throw tooManyBytes(file, allowance.limits);
    return { file, content: await readStream(body, file, allowance, controller.signal) };
  } catch (error) {
    options.signal?.throwIfAborted();
    if (error instanceof InputError) throw error;
    const reason = controller.signal.aborted ? `no complete answer within ${timeoutMs / 1000}s` : withoutRemedy(error);
    throw new InputError(`cannot download ${file}: ${reason}`);
  } finally {
    clearTimeout(deadline);
    options.signal?.removeEventListener('abort', abort);
    abort();
  }
}

async function followRedirects(first: URL, signal: AbortSignal): Promise<HttpResponse> {
  let url = first;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const response = await webRequest('GET', url, signal);
    const { location } = response.headers;
    if (!location || !REDIRECTS.includes(response.status)) return response;
    // User info carries over only to a relative location, which is the same server.
    const next = new URL(location, url);
    if (next.protocol !== 'https:' && next.protocol !== url.protocol) {
      throw new Error(`it redirects from ${url.protocol}// to ${next.protocol}//, which is not safe`);
    }
    url = next;
  }
  throw new Error(`it redirects more than ${MAX_REDIRECTS} times`);
}

/** The transport's remedies are about the kubeconfig, so they are left off. */
function withoutRemedy(error: unknown): string {
  return (error instanceof Error ? error.message : String(error)).replace(/; .*/, '');
}
