import { type Cluster, connect, InputError } from '@rollout-await/core';
import { warn } from '../output/notice.js';
import { printable } from '../output/printable.js';
import type { Io } from '../process.js';
import { duration, file, integer, text, texts, toggle, type Values } from './flag.js';

export const CONNECTION_FLAGS = {
  namespace: text('NAME', 'The namespace', { alias: 'n' }),
  context: text('NAME', 'The kubeconfig context'),
  kubeconfig: file('The kubeconfig'),
  kuberc: file('The kuberc, for its policy on credential plugins'),
  cluster: text('NAME', 'The kubeconfig cluster'),
  user: text('NAME', 'The kubeconfig user'),
  server: text('URL', 'The API server', { alias: 's' }),
  token: text('TOKEN', 'A bearer token'),
  username: text('NAME', 'A user for basic authentication'),
  password: text('PASSWORD', 'Its password'),
  as: text('USER', 'Impersonate a user'),
  'as-group': texts('GROUP', 'Impersonate a group'),
  'as-uid': text('UID', 'Impersonate a UID'),
  'as-user-extra': texts('KEY=VALUE', 'Impersonate an extra'),
  'certificate-authority': file("The server's CA certificate"),
  'client-certificate': file('A client certificate'),
  'client-key': file("The client certificate's key"),
  'insecure-skip-tls-verify': toggle("Do not check the server's certificate"),
  'tls-server-name': text('NAME', "The name in the server's certificate"),
  'request-timeout': duration('The limit for a single request'),
  'disable-compression': toggle('Ask for uncompressed answers'),
  'cache-dir': text('DIR', 'Where discovery is cached', { isPath: true }),
  'warnings-as-errors': toggle('Exit 2 if the server gave a warning'),
  v: integer('Log each request, and the stack of an internal error', 0, {
    alias: 'v',
    bare: '6',
    takesNextWord: /^\d+$/,
  }),
};

type ConnectionValues = Values<typeof CONNECTION_FLAGS>;

export async function withCluster<T>(
  flags: ConnectionValues,
  io: Io,
  use: (cluster: Cluster) => Promise<T>,
): Promise<T> {
  const cluster = await connect({
    kubeconfig: flags.kubeconfig,
    kuberc: flags.kuberc,
    context: flags.context,
    cluster: flags.cluster,
    user: flags.user,
    namespace: flags.namespace,
    server: flags.server,
    token: flags.token,
    username: flags.username,
    password: flags.password,
    as: flags.as,
    asGroups: flags['as-group'],
    asUid: flags['as-uid'],
    asUserExtra: extrasOf(flags['as-user-extra'] ?? []),
    certificateAuthority: flags['certificate-authority'],
    clientCertificate: flags['client-certificate'],
    clientKey: flags['client-key'],
    insecureSkipTlsVerify: flags['insecure-skip-tls-verify'],
    tlsServerName: flags['tls-server-name'],
    disableCompression: flags['disable-compression'],
    cacheDir: flags['cache-dir'],
    requestTimeoutMs: flags['request-timeout'],
    onRequest: flags.v ? (line) => io.stderr.write(`${printable(line)}\n`) : undefined,
    onWarning: (message) => warn(io, message),
  });
  try {
    return await use(cluster);
  } finally {
    cluster.close();
  }
}

/** kubectl ignores a pair that has no `=`. It is refused here, since the run would impersonate the wrong identity. */
function extrasOf(pairs: readonly string[]): Record<string, readonly string[]> {
  const extras = new Map<string, readonly string[]>();
  for (const pair of pairs) {
    const [, key, value = ''] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (!key) throw new InputError(`--as-user-extra must be KEY=VALUE, not "${pair}"`);
    extras.set(key, [...(extras.get(key) ?? []), value]);
  }
  return Object.fromEntries(extras);
}

/** The flags that chose the cluster, so that a pasted hint reaches the same one. */
export function hintFlags(flags: ConnectionValues): readonly string[] {
  return (['kubeconfig', 'context', 'cluster', 'server'] as const).flatMap((name) => {
    const value = flags[name];
    return value ? [`--${name}`, value.replace(/\/\/[^/]*@/, '//')] : [];
  });
}
