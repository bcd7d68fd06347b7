import type { IncomingHttpHeaders } from 'node:http';

/** A request as the fault proxy saw it. */
export interface SeenRequest {
  readonly method: string;
  /** Without the proxy's prefix and the query. */
  readonly path: string;
  readonly query: URLSearchParams;
  readonly headers: IncomingHttpHeaders;
  readonly isWatch: boolean;
  readonly httpVersion: string;
  /** By `performance.now()`. */
  readonly atMs: number;
}

export type Fault =
  /** The API server's own kind of error. */
  | { readonly type: 'status'; readonly code: number; readonly message?: string; readonly retryAfter?: number }
  /** A front end's page of HTML. */
  | { readonly type: 'page'; readonly code: number; readonly location?: string }
  /** The request is dropped before the API server sees it. */
  | { readonly type: 'cut' }
  /** The API server does the work, and its answer is dropped. */
  | { readonly type: 'lostAnswer' }
  /** Half of the body, or of a watch's first event, and then a proper end or a cut. */
  | { readonly type: 'truncate'; readonly isCut: boolean }
  /** Status 200 and no body. */
  | { readonly type: 'empty' }
  /** Status 200 and an error in plain text, which is how the kubelet answers for a log that it cannot read. */
  | { readonly type: 'logError'; readonly message: string }
  /** Status 200 and an ERROR event. */
  | { readonly type: 'watchError'; readonly code: number }
  /** Lowers the `limit` of a list that has one. */
  | { readonly type: 'smallPages'; readonly size: number };

/** Chooses the fault for a request. With `undefined`, the request passes unchanged. */
export type FaultPlan = (request: SeenRequest) => Fault | undefined | false;

export function statusOf(code: number, message = `injected ${code}`): object {
  return { kind: 'Status', apiVersion: 'v1', metadata: {}, status: 'Failure', message, code };
}
