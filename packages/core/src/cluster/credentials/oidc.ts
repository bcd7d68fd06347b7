import { readFileSync, writeFileSync } from 'node:fs';
import { InputError, RolloutAwaitError } from '../../model/errors.js';
import type { AuthProviderEntry } from '../config/kubeconfig.js';
import type { Credential, Surroundings } from './credentials.js';
import { bearer } from './headers.js';
import { redeem, type Tokens } from './oidc-issuer.js';

type Provider = AuthProviderEntry & { readonly config: Record<string, string | undefined> };

const EARLY_SECONDS = 10;

/** The provider's ID token, refreshed if need be. New tokens are stored in `provider` and in its kubeconfig. */
export async function oidcCredential(
  provider: Provider,
  wasRejected: boolean,
  who: string,
  surroundings: Surroundings,
): Promise<Credential> {
  const { OpenIDConnectAuth } = await import('@kubernetes/client-node/dist/oidc_auth.js');
  const { config } = provider;
  const expiryOf = (token = ''): number => {
    try {
      return OpenIDConnectAuth.expirationFromToken(token) - EARLY_SECONDS;
    } catch {
      return -1;
    }
  };

  // The authenticator's own client cannot use a client secret, a certificate authority or a proxy.
  const client = {
    async refresh(refreshToken: string): Promise<Tokens & { expires_at: number }> {
      const tokens = await redeem(refreshToken, config, surroundings).catch((error: unknown) => {
        if (error instanceof RolloutAwaitError && !(error instanceof InputError)) throw error;
        const cause = error instanceof Error ? error.message : 'unknown error';
        throw new InputError(`cannot refresh the OIDC token of ${who}: ${cause}; log in again`);
      });
      store(provider, tokens);
      return { ...tokens, expires_at: expiryOf(tokens.id_token) };
    },
  };
  const mustRefresh = wasRejected && Boolean(config['refresh-token']);
  const isGood = !mustRefresh && expiryOf(config['id-token']) * 1000 > Date.now();
  // The authenticator takes a token that it cannot read to be expired, and does nothing if there is none.
  const authProvider = { name: 'oidc', config: { ...config, 'id-token': isGood ? config['id-token'] : 'expired' } };
  const headers: Record<string, string> = {};
  await new OpenIDConnectAuth().applyAuthentication({ name: who, authProvider }, { headers }, client);

  const token = config['id-token'];
  if (!headers.Authorization || !token) {
    throw new InputError(`the OIDC token of ${who} has expired, and there is nothing to refresh it with; log in again`);
  }
  const expiresAt = expiryOf(token) * 1000;
  return { authorization: bearer(token, who), expiresAt: expiresAt > Date.now() ? expiresAt : undefined };
}

/** Many issuers accept a refresh token only once, so keeping its successor to ourselves would log kubectl out. */
function store({ config, file }: Provider, tokens: Tokens): void {
  const changes = [
    [config['id-token'], tokens.id_token],
    [config['refresh-token'], tokens.refresh_token],
  ] as const;
  config['id-token'] = tokens.id_token;
  config['refresh-token'] = tokens.refresh_token;
  if (!file) return;
  try {
    const before = readFileSync(file, 'latin1');
    const after = changes.reduce((text, [old, fresh]) => (old ? replaceToken(text, old, fresh) : text), before);
    if (after !== before) writeFileSync(file, after, 'latin1');
  } catch {
    // A kubeconfig that is mounted read-only still works for this run.
  }
}

/** Changes the value in place, which keeps the file's comments and layout, in YAML or JSON. */
function replaceToken(text: string, old: string, fresh: string): string {
  return text.replace(/((?:id|refresh)-token["']?\s*:\s*)(["']?)([^\s"',}]+)\2/g, (whole, key: string, _, value) =>
    value === old ? `${key}${JSON.stringify(fresh)}` : whole,
  );
}
