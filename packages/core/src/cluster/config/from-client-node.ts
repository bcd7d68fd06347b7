import type { RequestOptions } from 'node:https';
import type { Cluster, KubeConfig, User } from '@kubernetes/client-node';
import { ConfigFields } from './fields.js';
import type { ClusterEntry, ExternalCredential, Kubeconfig, UserEntry } from './kubeconfig.js';
import { readExec } from './parse.js';

const SOURCE = 'the KubeConfig';

export function fromClientNode(config: KubeConfig): Kubeconfig {
  return {
    source: SOURCE,
    currentContext: config.getCurrentContext() || undefined,
    clusters: new Map(config.getClusters().map((cluster) => [cluster.name, clusterOf(cluster)])),
    users: new Map(config.getUsers().map((user) => [user.name, userOf(user, config)])),
    contexts: new Map(config.getContexts().map((context) => [context.name, context])),
  };
}

function clusterOf({ server, caFile, caData, skipTLSVerify, tlsServerName, proxyUrl }: Cluster): ClusterEntry {
  // client-node, unlike kubectl, lets one setting override another.
  const ca = skipTLSVerify ? {} : caFile ? { file: caFile } : { base64: caData };
  return { server, ca, insecure: skipTLSVerify, tlsServerName, proxyUrl };
}

function userOf(user: User, config: KubeConfig): UserEntry {
  const { certFile, certData, keyFile, keyData, token, username, password } = user;
  const provider = new ConfigFields(user.authProvider, SOURCE, 'authProvider');
  const isOidc = provider.text('name') === 'oidc';
  const plugin = user.exec ?? provider.map('config').raw('exec');
  const exec = plugin && readExec(new ConfigFields(plugin, SOURCE, 'exec'), '.');
  return {
    cert: certFile ? { file: certFile } : { base64: certData },
    key: keyFile ? { file: keyFile } : { base64: keyData },
    token,
    tokenFile: provider.map('config').text('tokenFile'),
    username,
    password,
    exec: exec ? { ...exec, interactiveMode: exec.interactiveMode ?? 'IfAvailable' } : undefined,
    authProvider: isOidc ? { name: 'oidc', config: user.authProvider.config ?? {} } : undefined,
    // client-node would run the plugin itself, whatever the kuberc says.
    delegate: exec ? undefined : () => authenticate(user, config),
    as: user.impersonateUser,
  };
}

/** Runs the config's own authenticators, custom ones included, without changing its current context. */
async function authenticate(user: User, config: KubeConfig): Promise<ExternalCredential> {
  const view: KubeConfig = Object.assign(Object.create(config), {
    getCurrentUser: () => user,
    getCurrentCluster: () => null,
  });
  const headers: Record<string, string | undefined> = {};
  const request: RequestOptions = { headers };
  await view.applyToHTTPSOptions(request);
  return {
    authorization: headers.Authorization ?? headers.authorization,
    cert: request.cert?.toString(),
    key: request.key?.toString(),
  };
}
