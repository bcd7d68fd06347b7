import { KubeConfig } from '@kubernetes/client-node';

/** Where a cluster is and who we are to it. Certificates and keys are PEM text. */
export interface Connection {
  readonly server: string;
  readonly ca?: string;
  readonly serverName?: string;
  readonly insecure?: boolean;
  readonly token?: string;
  readonly cert?: string;
  readonly key?: string;
}

/** One cluster, user and context, each named `testbed`. */
export function kubeConfigOf(connection: Connection, namespace?: string): KubeConfig {
  const { server, ca, serverName, insecure = false, token, cert, key } = connection;
  const name = 'testbed';
  const config = new KubeConfig();
  config.loadFromOptions({
    clusters: [{ name, server, caData: ca && btoa(ca), tlsServerName: serverName, skipTLSVerify: insecure }],
    users: [{ name, token, certData: cert && btoa(cert), keyData: key && btoa(key) }],
    contexts: [{ name, cluster: name, user: name, namespace }],
    currentContext: name,
  });
  return config;
}

/** A self-contained kubeconfig, in JSON. */
export function kubeconfigText(connection: Connection, namespace?: string): string {
  return kubeConfigOf(connection, namespace).exportConfig();
}
