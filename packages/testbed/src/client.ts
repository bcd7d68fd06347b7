// The testbed, the end-to-end tests and the benchmarks reach the cluster through @kubernetes/client-node. It shares no
// code with the plugin's transport, so a fault in one cannot hide in the other.
import { Agent } from 'node:https';
import {
  ApiException,
  type Configuration,
  CoreV1Api,
  createConfiguration,
  type HttpMethod,
  type KubeConfig,
  type KubernetesObject,
  KubernetesObjectApi,
  PatchStrategy,
  type RequestContext,
  type ResponseContext,
  ServerConfiguration,
} from '@kubernetes/client-node';
import { type Connection, kubeConfigOf } from './connection.js';

/**
 * The API server closes a connection that has been idle for 90 s (`server/secure_serving.go`), and a request that is
 * sent at that moment is lost. So we close ours long before.
 */
export const KEEP_ALIVE = { keepAlive: true, timeout: 30_000 };

const PATCH_TYPES = {
  merge: PatchStrategy.MergePatch,
  strategic: PatchStrategy.StrategicMergePatch,
  apply: PatchStrategy.ServerSideApply,
};

export interface RawRequest {
  /** Default: GET. */
  readonly method?: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  readonly body?: unknown;
  /** How the server reads the body of a PATCH. Default: merge. */
  readonly patch?: keyof typeof PATCH_TYPES;
  readonly accept?: string;
}

/**
 * `KubernetesObjectApi`, with objects as they are on the wire. client-node's models turn timestamps into Dates, and
 * drop the fields that they lack or rename, such as a NetworkPolicy's `from` and a LimitRange's `default`. The
 * inherited `create`, `patch` and `replace` still send through those models, so write with `apply` or `json`.
 */
export class Client extends KubernetesObjectApi {
  /** For `Watch`, `Log` and informers. */
  readonly kubeConfig: KubeConfig;
  readonly core: CoreV1Api;
  readonly close: () => void;

  constructor(connection: Connection) {
    const kubeConfig = kubeConfigOf(connection);
    let agent: Agent | undefined;
    // client-node makes an agent for each request, so each would cost a TLS handshake.
    const reuseConnections = async (request: RequestContext): Promise<RequestContext> => {
      agent ??= new Agent({ ...(request.getAgent() as Agent).options, ...KEEP_ALIVE });
      request.setAgent(agent);
      request.setHeaderParam('User-Agent', 'testbed');
      return request;
    };
    super(
      createConfiguration({
        baseServer: new ServerConfiguration(connection.server, {}),
        authMethods: { default: kubeConfig },
        promiseMiddleware: [{ pre: reuseConnections, post: async (response) => response }],
      }),
    );
    this.kubeConfig = kubeConfig;
    this.core = this.typed(CoreV1Api);
    this.close = () => agent?.destroy();
  }

  /** One of client-node's typed APIs, over this client's connections. */
  typed<Api>(Type: new (configuration: Configuration) => Api): Api {
    return new Type(this.configuration);
  }

  /** Server-side apply of exactly this object, with force. `namespace` is for an object that needs one and names none. */
  async apply(object: KubernetesObject, manager: string, namespace?: string): Promise<void> {
    const { apiVersion, kind, metadata } = object;
    const address = {
      apiVersion,
      kind,
      metadata: { name: metadata?.name, namespace: metadata?.namespace ?? namespace },
    };
    const path = await this.specUriPath(address, 'patch');
    await this.json(`${path}?fieldManager=${manager}&force=true`, { method: 'PATCH', patch: 'apply', body: object });
  }

  /** Like `kubectl --raw`: for discovery, the subresources of any kind, and bodies that must arrive unchanged. */
  async json<T = unknown>(path: string, options: RawRequest = {}): Promise<T> {
    const { method = 'GET', body, patch = 'merge', accept = 'application/json' } = options;
    const request = this.configuration.baseServer.makeRequestContext(path, method as HttpMethod);
    request.setHeaderParam('Accept', accept);
    request.setHeaderParam('Content-Type', method === 'PATCH' ? PATCH_TYPES[patch] : 'application/json');
    if (body !== undefined) request.setBody(JSON.stringify(body));
    return (await this.requestPromise(request)) as T;
  }

  /** Like `json`, but a 404 gives `undefined`. */
  find<T = unknown>(path: string, options?: RawRequest): Promise<T | undefined> {
    return this.json<T>(path, options).catch(ignoreNotFound);
  }

  protected override async processResponse<T>({ httpStatusCode, headers, body }: ResponseContext): Promise<T> {
    const text = await body.text();
    if (httpStatusCode < 300) return JSON.parse(text);
    const isStatus = headers['content-type']?.includes('json');
    throw new ApiException(httpStatusCode, isStatus ? JSON.parse(text).message : text, undefined, {});
  }
}

/** For `catch`: turns a 404 into `undefined`. */
export function ignoreNotFound(error: unknown): undefined {
  if (error instanceof ApiException && error.code === 404) return undefined;
  throw error;
}
