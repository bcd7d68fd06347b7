import type { KubeConfig } from '@kubernetes/client-node';
import type { Names } from '../model/options.js';
import type { Limits } from './limits.js';

export type Environment = Readonly<Record<string, string | undefined>>;

/** Each option means what kubectl's flag of the same name means. */
export interface ConnectOptions {
  /** A file, or a loaded `KubeConfig`. Default: `$KUBECONFIG`, `~/.kube/config`, then the pod's service account. */
  readonly kubeconfig?: string | KubeConfig;
  /** The file with the policy on credential plugins. Default: `$KUBERC`, then `~/.kube/kuberc`. */
  readonly kuberc?: string;
  readonly context?: string;
  readonly cluster?: string;
  readonly user?: string;
  readonly namespace?: string;
  readonly server?: string;
  readonly token?: string;
  readonly username?: string;
  readonly password?: string;
  readonly as?: string;
  readonly asGroups?: readonly string[];
  readonly asUid?: string;
  readonly asUserExtra?: Readonly<Record<string, readonly string[]>>;
  /** A path, as are `clientCertificate` and `clientKey`. */
  readonly certificateAuthority?: string;
  readonly clientCertificate?: string;
  readonly clientKey?: string;
  readonly insecureSkipTlsVerify?: boolean;
  readonly tlsServerName?: string;
  readonly disableCompression?: boolean;
  /** Where discovery is cached. Default: `$KUBECACHEDIR`, then the user's cache folder. */
  readonly cacheDir?: string;
  /** The limit for one attempt at a request. An open watch or log is not limited. Default: 0, none. */
  readonly requestTimeoutMs?: number;
  /** Receives a line for each attempt. It holds no header and no body. */
  readonly onRequest?: (line: string) => void;
  /** Receives what is wrong with a kuberc that is used in part, or not at all. */
  readonly onWarning?: (message: string) => void;
  /** Default: `process.env`. */
  readonly env?: Environment;
  /** @internal Where a pod's service account is mounted. */
  readonly serviceAccountDir?: string;
  /** @internal */
  readonly limits?: Partial<Limits>;
}

/** @internal */
export const CONNECT_OPTIONS: Names<ConnectOptions> = {
  kubeconfig: 0,
  kuberc: 0,
  context: 0,
  cluster: 0,
  user: 0,
  namespace: 0,
  server: 0,
  token: 0,
  username: 0,
  password: 0,
  as: 0,
  asGroups: 0,
  asUid: 0,
  asUserExtra: 0,
  certificateAuthority: 0,
  clientCertificate: 0,
  clientKey: 0,
  insecureSkipTlsVerify: 0,
  tlsServerName: 0,
  disableCompression: 0,
  cacheDir: 0,
  requestTimeoutMs: 0,
  onRequest: 0,
  onWarning: 0,
  env: 0,
  serviceAccountDir: 0,
  limits: 0,
};
