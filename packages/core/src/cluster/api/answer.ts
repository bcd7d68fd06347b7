import type { IncomingHttpHeaders } from 'node:http';
import { ApiError, type ApiErrorDetails } from '../../model/errors.js';
import { isMap, type JsonMap } from '../../model/json.js';
import { nodeModule } from '../node-module.js';
import { NetworkFault } from '../transport/fault.js';
import type { HttpResponse } from '../transport/transport.js';

/** A response whose body has been read. */
export interface BufferedResponse {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly text: string;
}

export async function readResponse({ status, headers, body }: HttpResponse): Promise<BufferedResponse> {
  const chunks: Buffer[] = [];
  for await (const chunk of body) chunks.push(chunk);
  const bytes = Buffer.concat(chunks);
  if (headers['content-encoding'] !== 'gzip' || bytes.length === 0) return { status, headers, text: bytes.toString() };
  const { gunzipSync } = nodeModule('node:zlib');
  try {
    return { status, headers, text: gunzipSync(bytes).toString() };
  } catch {
    throw truncatedFault();
  }
}

export function truncatedFault(): NetworkFault {
  return new NetworkFault('cut', 'the answer was cut short');
}

/** The prefix of a warning that comes from the server. */
export const SERVER_SAYS = 'the server says: ';

/** Node joins repeated headers with commas, which the texts may hold too. */
export function warningsOf({ warning }: IncomingHttpHeaders): string[] {
  if (!warning) return [];
  const matches = Buffer.from(warning, 'latin1')
    .toString()
    .matchAll(/(\d{3}) \S+ "((?:[^"\\]|\\.)*)"/gs);
  return [...matches].flatMap(([, code, text]) => (code === '299' && text ? [text.replace(/\\(.)/gs, '$1')] : []));
}

export function apiErrorOf(answer: BufferedResponse, server: string, loginAdvice: string): ApiError {
  const { status, headers } = answer;
  const body = parseStatus(answer.text);
  const retryAfterSeconds = retryAfter(headers);
  const stated: ApiErrorDetails | undefined = body && (isMap(body.details) ? body.details : {});
  const details = retryAfterSeconds === undefined ? stated : { ...stated, retryAfterSeconds };
  if (status === 401) return new ApiError(status, `${server} answered 401 Unauthorized: ${loginAdvice}`, details);
  if (typeof body?.message === 'string' && body.message) return new ApiError(status, body.message, details);
  const detail = status < 400 ? describeRedirect(headers.location, server) : firstLine(answer.text);
  const { STATUS_CODES } = nodeModule('node:http');
  const summary = `${server} answered ${status} ${STATUS_CODES[status] ?? ''}`.trim();
  return new ApiError(status, detail ? `${summary}: ${detail}` : summary, details);
}

/** The API server marks every answer with this header, which a front end's own pages lack. */
export function hasAuditId(headers: IncomingHttpHeaders): boolean {
  return headers['audit-id'] !== undefined;
}

/** A front end that has lost its route says 404, which must not be taken to mean that an object is gone. */
export function isFrontEnd404({ status, headers, text }: BufferedResponse): boolean {
  return status === 404 && !hasAuditId(headers) && !parseStatus(text);
}

/** The body of a 4xx decides what is done next, so a truncated one is retried. For a 401 or 429 the status is enough. */
export function isTruncatedError({ status, headers, text }: BufferedResponse): boolean {
  if (status < 400 || status >= 500 || status === 401 || status === 429) return false;
  return Boolean(headers['content-type']?.includes('json')) && !isJson(text);
}

export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

function parseStatus(text: string): JsonMap | undefined {
  try {
    const body: unknown = JSON.parse(text);
    return isMap(body) && body.kind === 'Status' ? body : undefined;
  } catch {
    return undefined;
  }
}

function retryAfter({ 'retry-after': value = '', date = '' }: IncomingHttpHeaders): number | undefined {
  const seconds = /^\d+$/.test(value) ? Number(value) : Math.ceil((Date.parse(value) - Date.parse(date)) / 1000);
  return seconds >= 0 ? seconds : undefined;
}

function describeRedirect(location: string | undefined, server: string): string {
  // A login page's query often holds a secret.
  const target = location && URL.canParse(location, server) ? new URL(location, server) : undefined;
  const where = target ? ` to ${target.origin}${target.pathname}` : '';
  return `the redirect${where} is not followed, because it could send your credentials to another host; check the server's URL`;
}

/** A front end's plain text is worth quoting; its HTML is not. */
function firstLine(text: string): string {
  const line = text.trimStart().slice(0, 200).split('\n')[0] ?? '';
  return line.startsWith('<') ? '' : line.replace(/\p{Cc}/gu, ' ').trim();
}
