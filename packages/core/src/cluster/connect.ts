import { validateOptions } from '../model/validation.js';
import { scopeOf } from './abort.js';
import { ApiClient } from './api/client.js';
import type { Cluster } from './cluster.js';
import { fromClientNode } from './config/from-client-node.js';
import { loadKubeconfig } from './config/load.js';
import { routeTo } from './config/route.js';
import { select } from './config/select.js';
import { credentialsFor } from './credentials/choose.js';
import { impersonationHeaders } from './credentials/headers.js';
import { diskCache } from './discovery/cache.js';
import { fetchCatalog, fetchVersion } from './discovery/fetch-catalog.js';
import { createDiscovery } from './discovery/resolver.js';
import { DEFAULT_LIMITS } from './limits.js';
import { type ConnectOptions, ConnectOptionsSchema } from './options.js';
import { FinalConnectionError } from './retry.js';

export type { ConnectOptions };

/** Finds the cluster that kubectl would use. Nothing is sent, and no credential plugin runs, before the first request. */
export async function connect(options: ConnectOptions = {}): Promise<Cluster> {
  // `dryRun` is refused here too: a connection that ignored it would go on to write.
  validateOptions('connect', ConnectOptionsSchema, options, 'diffManifests or another diff function');
  const { kubeconfig, env = process.env, kuberc, requestTimeoutMs, onRequest, onWarning } = options;
  const config = typeof kubeconfig === 'object' ? fromClientNode(kubeconfig) : loadKubeconfig(kubeconfig, env);
  const selection = select(config, options, env);
  const route = routeTo(selection.cluster, env);
  const server = `${route.url.origin}${route.url.pathname.replace(/\/+$/, '')}`;
  const limits = { ...DEFAULT_LIMITS, ...options.limits };
  const lifetime = scopeOf();
  const api = new ApiClient({
    server,
    route,
    limits,
    credentials: credentialsFor(selection, route, { env, limits, closed: lifetime.signal, kuberc, onWarning }),
    headers: impersonationHeaders(selection.user),
    compress: !selection.cluster.disableCompression,
    closed: lifetime.signal,
    requestTimeoutMs,
    onRequest,
  });
  return {
    server,
    context: selection.context,
    namespace: selection.namespace,
    namespaceIsExplicit: Boolean(options.namespace),
    api,
    discovery: createDiscovery(
      () => fetchCatalog(api, diskCache(server, env, options.cacheDir)),
      (apiVersion) => fetchVersion(api, '/apis', apiVersion),
    ),
    close: () => lifetime.abort(new FinalConnectionError(`the connection to ${server} was closed`)),
  };
}
