import type { Limits } from '../limits.js';
import type { ConnectOptions, Environment } from '../options.js';
import type { ClientCertificate } from '../transport/transport.js';

export interface Credential {
  /** The value of the Authorization header. */
  readonly authorization?: string;
  readonly certificate?: ClientCertificate;
  /** In epoch milliseconds. */
  readonly expiresAt?: number;
}

export interface Credentials {
  /** What to tell the user when the server answers 401. */
  readonly advice: string;
  get(): Promise<Credential>;
  /** Reports a 401, and says whether `get` may now give something else. */
  reject(credential: Credential): boolean;
}

export interface CredentialOptions extends Pick<ConnectOptions, 'kuberc' | 'onWarning'> {
  readonly env: Environment;
  readonly limits: Limits;
  readonly closed: AbortSignal;
}

type CredentialSource = (wasRejected: boolean) => Promise<Credential>;

export function fixedCredentials(credential: Credential, advice: string): Credentials {
  return { advice, get: async () => credential, reject: () => false };
}

/** Keeps a credential until it expires or is rejected. Concurrent requests share one call of `obtain`. */
export function renewableCredentials(obtain: CredentialSource, advice: string): Credentials {
  let current: Credential | undefined;
  let pending: Promise<Credential> | undefined;
  let wasRejected = false;

  async function renew(): Promise<Credential> {
    current = await obtain(wasRejected);
    wasRejected = false;
    return current;
  }

  return {
    advice,
    async get(): Promise<Credential> {
      if (current && Date.now() < (current.expiresAt ?? Infinity)) return current;
      pending ??= renew().finally(() => {
        pending = undefined;
      });
      return pending;
    },
    reject(credential: Credential): boolean {
      // A late 401 for an old credential says nothing about the current one.
      if (credential === current) {
        current = undefined;
        wasRejected = true;
      }
      return true;
    },
  };
}
