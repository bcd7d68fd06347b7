import { existsSync } from 'node:fs';
import path from 'node:path';
import { InputError } from '../../model/errors.js';
import { closest } from '../../model/suggest.js';
import type { ConnectOptions, Environment } from '../options.js';
import { readIfPossible } from './files.js';
import type { ClusterEntry, Kubeconfig, UserEntry } from './kubeconfig.js';
import { defaultFiles } from './load.js';

export interface ContextSelection {
  readonly context: string | undefined;
  readonly namespace: string;
  readonly cluster: ClusterEntry & { readonly server: string };
  readonly user: UserEntry;
  /** Who the user is, for messages. */
  readonly who: string;
}

const NO_USER: UserEntry = { cert: {}, key: {} };

/** Chooses the cluster, user and namespace by kubectl's rules, except that the last resort is not localhost:8080. */
export function select(config: Kubeconfig, options: ConnectOptions, env: Environment): ContextSelection {
  function required<T>(noun: string, entries: ReadonlyMap<string, T>, name: string): T {
    const entry = entries.get(name);
    if (entry) return entry;
    const guess = closest(name, entries.keys());
    const remedy = guess ? `did you mean "${guess}"?` : `see kubectl config get-${noun}s`;
    if (!config.source) throw new InputError(`there is no ${noun} "${name}": ${noKubeconfig(env)}`);
    throw new InputError(`there is no ${noun} "${name}" in ${config.source}; ${remedy}`);
  }

  const contextName = options.context || config.currentContext;
  // kubectl really does use entries that have no name when nothing names another.
  const context = contextName ? required('context', config.contexts, contextName) : (config.contexts.get('') ?? {});
  const clusterName = options.cluster || context.cluster || '';
  const userName = options.user || context.user || '';
  const cluster = options.cluster
    ? required('cluster', config.clusters, clusterName)
    : config.clusters.get(clusterName);
  const user = options.user ? required('user', config.users, userName) : config.users.get(userName);

  // In a pod, kubectl defaults to the pod's namespace even when a kubeconfig names another cluster.
  const pod = typeof options.kubeconfig === 'object' ? undefined : podAccount(env, options.serviceAccountDir);
  const namespace = options.namespace || context.namespace || pod?.namespace || 'default';
  const inCluster = options.server || cluster?.server ? undefined : pod;
  const server = options.server || cluster?.server || inCluster?.cluster.server || env.KUBERNETES_MASTER;
  if (!server) throw new InputError(explainNoServer(config, contextName, clusterName, env));

  const who = inCluster ? "the pod's service account" : userName ? `the user "${userName}"` : 'the user';
  return {
    context: inCluster ? undefined : contextName,
    namespace,
    cluster: { ...overrideCluster(inCluster?.cluster ?? cluster ?? { ca: {} }, options), server },
    user: overrideUser(inCluster?.user ?? user ?? NO_USER, options),
    who: options.token ? '--token' : who,
  };
}

function overrideCluster(cluster: ClusterEntry, options: ConnectOptions): ClusterEntry {
  const { certificateAuthority: file, insecureSkipTlsVerify: insecure, tlsServerName, server } = options;
  return {
    ...cluster,
    ...((file || insecure) && { ca: { file }, insecure }),
    ...((tlsServerName || server) && { tlsServerName }),
    ...(options.disableCompression && { disableCompression: true }),
  };
}

function overrideUser(user: UserEntry, options: ConnectOptions): UserEntry {
  const { token, username, password, clientCertificate, clientKey, as, asUid, asGroups, asUserExtra = {} } = options;
  return {
    ...user,
    ...(token && { token, tokenFile: undefined }),
    ...(username && { username }),
    ...(password && { password }),
    ...(clientCertificate && { cert: { file: clientCertificate } }),
    ...(clientKey && { key: { file: clientKey } }),
    ...(as && { as }),
    ...(asUid && { asUid }),
    ...(asGroups?.length && { asGroups }),
    ...(Object.keys(asUserExtra).length > 0 && { asExtra: { ...user.asExtra, ...asUserExtra } }),
  };
}

function noKubeconfig(env: Environment): string {
  return `no kubeconfig was found at ${defaultFiles(env).join(' or ') || '$KUBECONFIG'}; set KUBECONFIG or pass --kubeconfig`;
}

function explainNoServer(config: Kubeconfig, context: string | undefined, cluster: string, env: Environment): string {
  const { source, clusters, contexts } = config;
  if (!source) return noKubeconfig(env);
  if (cluster && clusters.has(cluster)) return `the cluster "${cluster}" in ${source} has no server; add one`;
  if (cluster) return `the context "${context}" names the cluster "${cluster}", which is not in ${source}; add it`;
  if (context) return `the context "${context}" in ${source} names no cluster; add one, or pass --cluster`;
  if (contexts.size === 0) return `the kubeconfig ${source} has no context; set KUBECONFIG or pass --kubeconfig`;
  return `no current context is set in ${source}; pass --context, or run kubectl config use-context`;
}

interface PodAccount {
  readonly cluster: ClusterEntry;
  readonly user: UserEntry;
  readonly namespace: string | undefined;
}

/** The service account of the pod that we run in, if we do. */
function podAccount(
  env: Environment,
  folder = '/var/run/secrets/kubernetes.io/serviceaccount',
): PodAccount | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  const tokenFile = path.join(folder, 'token');
  if (!host || !port || !existsSync(tokenFile)) return undefined;
  const caFile = path.join(folder, 'ca.crt');
  return {
    cluster: {
      server: `https://${host.includes(':') ? `[${host}]` : host}:${port}`,
      ca: existsSync(caFile) ? { file: caFile } : {},
    },
    user: { cert: {}, key: {}, tokenFile },
    namespace: env.POD_NAMESPACE || readIfPossible(path.join(folder, 'namespace'))?.trim(),
  };
}
