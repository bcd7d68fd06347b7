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

/** A self-contained kubeconfig with one cluster, user and context, each named `testbed`. */
export function kubeconfigText(connection: Connection, namespace?: string): string {
  const { server, ca, serverName, insecure, token, cert, key } = connection;
  const name = 'testbed';
  const cluster = {
    server,
    'certificate-authority-data': ca && btoa(ca),
    'tls-server-name': serverName,
    'insecure-skip-tls-verify': insecure,
  };
  const user = { token, 'client-certificate-data': cert && btoa(cert), 'client-key-data': key && btoa(key) };
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name, cluster }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
    'current-context': name,
  };
  return `${JSON.stringify(config, undefined, 2)}\n`;
}
