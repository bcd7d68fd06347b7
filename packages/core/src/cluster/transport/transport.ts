import type { IncomingHttpHeaders } from 'node:http';

export const USER_AGENT = 'kubectl-rollout-await';

/** Where a server is, through which proxy it is reached and how its certificate is checked. */
export interface Route {
  readonly url: URL;
  readonly proxy?: URL;
  /** PEM. Absent means the public and the system's authorities. */
  readonly ca?: string;
  readonly systemCaFile?: string;
  readonly insecure?: boolean;
  readonly serverName?: string;
}

export interface ClientCertificate {
  readonly cert: string;
  readonly key: string;
}

export type RequestHeaders = Readonly<Record<string, string | string[]>>;

export interface HttpRequest {
  readonly method: string;
  /** With the query. */
  readonly path: string;
  readonly headers: RequestHeaders;
  readonly body?: Buffer;
  readonly signal: AbortSignal;
  /** Stops the request only while it still waits for a connection. */
  readonly halted?: AbortSignal | undefined;
  /** How long the answer may take to begin, or pause. */
  readonly silenceMs: number;
  /** The body may pause for ever, as a watch or a log does. */
  readonly endless?: boolean;
  /** Overrides for HTTP/1.1, which cannot be pinged, and where only an answer shows that it is alive. */
  readonly unpinged?: Partial<Pick<HttpRequest, 'path' | 'silenceMs' | 'endless'>>;
}

export interface HttpResponse {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  /** Ends only if the server ended it. Read it, or abort the request. */
  readonly body: AsyncIterable<Buffer>;
}

/** Makes one attempt at a request, and follows no redirect. Fails with a `NetworkFault` or the signal's reason. */
export interface Transport {
  send(request: HttpRequest): Promise<HttpResponse>;
}
