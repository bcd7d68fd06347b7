import type { KubeConfig } from '@kubernetes/client-node';
import * as v from 'valibot';
import { isMap } from '../model/json.js';
import {
  callback,
  type Infer,
  listOf,
  nonNegativeNumber,
  optionalBoolean,
  optionalString,
  optionalStrings,
} from '../model/validation.js';
import type { Limits } from './limits.js';

export type Environment = Readonly<Record<string, string | undefined>>;

const PublicOptionsSchema = v.strictObject({
  /** A file, or a loaded `KubeConfig`. Default: `$KUBECONFIG`, `~/.kube/config`, then the pod's service account. */
  kubeconfig: v.optional(
    v.custom<string | KubeConfig>(
      (value) => typeof value === 'string' || isMap(value),
      'must be a path or a KubeConfig',
    ),
  ),
  /** The file with the policy on credential plugins. Default: `$KUBERC`, then `~/.kube/kuberc`. */
  kuberc: optionalString,
  context: optionalString,
  cluster: optionalString,
  user: optionalString,
  namespace: optionalString,
  server: optionalString,
  token: optionalString,
  username: optionalString,
  password: optionalString,
  as: optionalString,
  asGroups: optionalStrings,
  asUid: optionalString,
  asUserExtra: v.optional(v.record(v.string(), listOf(v.string()))),
  /** A path, as are `clientCertificate` and `clientKey`. */
  certificateAuthority: optionalString,
  clientCertificate: optionalString,
  clientKey: optionalString,
  insecureSkipTlsVerify: optionalBoolean,
  tlsServerName: optionalString,
  disableCompression: optionalBoolean,
  /** Where discovery is cached. Default: `$KUBECACHEDIR`, then the user's cache folder. */
  cacheDir: optionalString,
  /** The limit for one attempt at a request. An open watch or log is not limited. Default: 0, none. */
  requestTimeoutMs: v.optional(nonNegativeNumber),
  /** Receives a line for each attempt. It holds no header and no body. */
  onRequest: v.optional(callback<(line: string) => void>()),
  /** Receives what is wrong with a kuberc that is used in part, or not at all. */
  onWarning: v.optional(callback<(message: string) => void>()),
  /** Default: `process.env`. */
  env: v.optional(v.custom<Environment>(isMap, 'must be a map of variables')),
});

/** @internal */
export const ConnectOptionsSchema = v.strictObject({
  ...PublicOptionsSchema.entries,
  serviceAccountDir: v.optional(v.unknown()),
  limits: v.optional(v.unknown()),
});

/** Each option means what kubectl's flag of the same name means. */
export interface ConnectOptions extends Infer<typeof PublicOptionsSchema> {
  /** @internal Where a pod's service account is mounted. */
  readonly serviceAccountDir?: string;
  /** @internal */
  readonly limits?: Partial<Limits>;
}
