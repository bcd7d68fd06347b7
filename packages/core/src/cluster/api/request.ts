import { stringifyJson } from '../../model/json.js';
import type { ApiRequest } from '../cluster.js';
import type { Limits } from '../limits.js';
import { type HttpRequest, type RequestHeaders, USER_AGENT } from '../transport/transport.js';
import { isWrite } from '../with-json.js';

export interface ApiCall extends ApiRequest {
  /** Asks for a 304 if the answer still has this tag. */
  readonly etag?: string;
  /** The body is read as it comes. */
  readonly streams?: boolean;
}

export interface RequestSettings {
  /** The server's URL, with any path prefix and no final slash. */
  readonly server: string;
  readonly headers: RequestHeaders;
  readonly compress: boolean;
  readonly limits: Limits;
}

export function isWatch({ query }: ApiRequest): boolean {
  return ['true', '1'].includes(String(query?.watch));
}

/** Whether making the request twice is the same as making it once. Reviews are questions sent by POST. */
export function isRepeatable(request: ApiRequest): boolean {
  return request.isRepeatable === true || request.method !== 'POST' || !isWrite(request);
}

export function pathAndQueryOf({ path, query = {} }: Pick<ApiRequest, 'path' | 'query'>): string {
  const pairs = Object.entries(query).flatMap(([key, value]) =>
    value === undefined ? [] : [`${encodeURIComponent(key)}=${encodeURIComponent(value)}`],
  );
  return pairs.length > 0 ? `${path}?${pairs.join('&')}` : path;
}

/** `silences` is how many attempts at this path in a row got no answer. */
export function toHttpRequest(call: ApiCall, settings: RequestSettings, silences: number): Omit<HttpRequest, 'signal'> {
  const { method = 'GET', accept = 'application/json', contentType = 'application/json', etag, streams } = call;
  const prefix = settings.server.replace(/^\w+:\/\/[^/]*/, '');
  const body = call.body === undefined ? undefined : Buffer.from(stringifyJson(call.body));
  const { answerMs, unpingedSilenceMs } = settings.limits;

  function unpinged(): HttpRequest['unpinged'] {
    if (!isRepeatable(call)) return {};
    // Slow and dead look alike here, so a request that timed out gets longer the next time.
    if (!isWatch(call)) return { silenceMs: Math.min(unpingedSilenceMs * 2 ** silences, answerMs) };
    // The watch is kept short, so that its end shows that the connection is alive.
    const seconds = Math.max(Math.floor(unpingedSilenceMs / 1500), 1);
    const query = { ...call.query, timeoutSeconds: Math.min(Number(call.query?.timeoutSeconds) || seconds, seconds) };
    return { path: prefix + pathAndQueryOf({ path: call.path, query }), silenceMs: unpingedSilenceMs, endless: false };
  }

  return {
    method,
    path: prefix + pathAndQueryOf(call),
    headers: {
      'user-agent': USER_AGENT,
      accept,
      // A front end that compresses a stream holds its events back.
      ...(settings.compress && !streams && { 'accept-encoding': 'gzip' }),
      ...(body && { 'content-type': contentType }),
      ...(etag && { 'if-none-match': etag }),
      ...settings.headers,
    },
    body,
    silenceMs: answerMs,
    endless: streams,
    unpinged: unpinged(),
  };
}
