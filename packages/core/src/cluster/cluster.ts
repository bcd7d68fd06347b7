import type { TypeRef } from '../model/object.js';

/** A connection to one cluster, from `connect`. */
export interface Cluster {
  /** The API server's URL. */
  readonly server: string;
  /** The kubeconfig context, if one was used. */
  readonly context: string | undefined;
  /** The namespace for objects that name none. */
  readonly namespace: string;
  /** Ends every open request, so that the process can exit. */
  close(): void;
  /** @internal Whether the caller chose the namespace, as with `-n`. */
  readonly namespaceIsExplicit: boolean;
  /** @internal */
  readonly api: Api;
  /** @internal */
  readonly discovery: Discovery;
}

export interface ApiRequest {
  readonly method?: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  readonly path: string;
  readonly query?: Readonly<Record<string, string | number | boolean | undefined>>;
  readonly accept?: string;
  readonly contentType?: string;
  /** Sent as JSON. */
  readonly body?: unknown;
  readonly signal?: AbortSignal;
  /** Once this aborts, no attempt begins. One that is under way goes on until `signal` aborts. */
  readonly halted?: AbortSignal;
  /** Called when an attempt has failed in a way that leaves open whether it took effect. */
  readonly onDoubt?: () => void;
  /** Marks a POST that is safe to send twice, such as the creation of a named object whose 409 is handled. */
  readonly isRepeatable?: boolean;
  /** `false` makes one attempt, for a caller with its own retry loop. */
  readonly retry?: boolean;
  /** Receives the text of each `Warning` header. */
  readonly onWarning?: (text: string) => void;
}

/** Requests reject with `ApiError`, `ConnectionError`, `InputError` (credentials) or the signal's reason. */
export interface Api {
  json<T>(request: ApiRequest): Promise<T>;
  text(request: ApiRequest): Promise<string>;
  /**
   * Opens a watch or a log, in one attempt. Yields the whole lines of each chunk; throws if the stream is cut.
   * Over HTTP/1.1 a watch (`query.watch`) is made to end every few seconds. Read the result, or abort the signal.
   */
  lines(request: ApiRequest): Promise<AsyncIterable<readonly string[]>>;
  /** The server's time in epoch milliseconds, from its `Date` headers. Until one has arrived, it is this machine's time. */
  now(): number;
  /** Whether the server has ever answered. Until then, all attempts share one time limit. */
  wasReached(): boolean;
  /** Calls the listener at each 429. Returns the function that stops listening. */
  onThrottling(listener: () => void): () => void;
}

export interface Resource extends TypeRef {
  readonly plural: string;
  readonly namespaced: boolean;
  readonly verbs: readonly string[];
  readonly hasStatusSubresource: boolean;
}

export interface Discovery {
  /** The resource behind a manifest's type, or `undefined` if the server does not serve it in that version. */
  ofType(type: TypeRef, signal?: AbortSignal): Promise<Resource | undefined>;
  /** What a command-line TYPE means: one resource, or several for a category such as `all`. */
  ofName(name: string, signal?: AbortSignal): Promise<readonly Resource[]>;
  /** Every resource, in its preferred version. */
  all(signal?: AbortSignal): Promise<readonly Resource[]>;
  /** The error for a type that `ofType` did not find, with the version or spelling to use instead. */
  explainUnserved(type: TypeRef, signal?: AbortSignal): Promise<string>;
  /** Forgets what was discovered. A CRD that has just been written gives its resources, as discovery lags behind it. */
  invalidate(defined?: readonly Resource[]): void;
}
