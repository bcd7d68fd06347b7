import { accessSync, constants, readFileSync } from 'node:fs';
import writeFileAtomic from 'write-file-atomic';
import { InputError } from '../../model/errors.js';
import { valueAt } from '../../model/json.js';
import type { AuthProviderEntry } from '../config/kubeconfig.js';
import type { Credential, CredentialOptions } from './credentials.js';
import { bearerAuthorization } from './headers.js';
import type { OidcTokens } from './oidc-issuer.js';

type Provider = AuthProviderEntry & { readonly config: Record<string, string | undefined> };

/** As in client-go, a token counts as expired this long before it does. */
const EXPIRY_MARGIN_SECONDS = 10;

/**
 * The provider's ID token, refreshed if need be. New tokens are stored in `provider` and in its kubeconfig.
 * client-node's authenticator is not used: its refresh takes no client secret, certificate authority or proxy.
 */
export async function oidcCredential(
  provider: Provider,
  wasRejected: boolean,
  who: string,
  options: CredentialOptions,
): Promise<Credential> {
  const { config } = provider;
  const mustRefresh = wasRejected && Boolean(config['refresh-token']);
  if (mustRefresh || !futureExpiryOf(config['id-token']))
    saveTokens(provider, await refresh(config, who, options), options);
  const token = config['id-token'] ?? '';
  return { authorization: bearerAuthorization(token, who), expiresAt: futureExpiryOf(token) };
}

/** In epoch milliseconds. `undefined` for a token that has expired, or cannot be read. */
function futureExpiryOf(token = ''): number | undefined {
  const [, payload = '', ...signature] = token.split('.');
  if (signature.length !== 1) return undefined;
  try {
    const claims: unknown = JSON.parse(Buffer.from(payload, 'base64url').toString());
    const expiresAt = (Number(valueAt(claims, 'exp')) - EXPIRY_MARGIN_SECONDS) * 1000;
    return expiresAt > Date.now() ? expiresAt : undefined;
  } catch {
    return undefined;
  }
}

async function refresh(config: Provider['config'], who: string, options: CredentialOptions): Promise<OidcTokens> {
  const missing = ['refresh-token', 'client-id', 'idp-issuer-url'].find((field) => !config[field]);
  if (missing)
    throw new InputError(
      `the OIDC token of ${who} has expired, and there is no ${missing} to refresh it with; log in again`,
    );
  const { refreshAtIssuer } = await import('./oidc-issuer.js');
  try {
    return await refreshAtIssuer(config['refresh-token'] ?? '', config, options);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw new InputError(`cannot refresh the OIDC token of ${who}: ${error.message}; log in again`);
  }
}

/** Many issuers accept a refresh token only once, so kubectl would be logged out if the new one were not saved. */
function saveTokens({ config, file }: Provider, tokens: OidcTokens, { onWarning }: CredentialOptions): void {
  const changes = [
    [config['id-token'], tokens.idToken],
    [config['refresh-token'], tokens.refreshToken],
  ] as const;
  config['id-token'] = tokens.idToken;
  config['refresh-token'] = tokens.refreshToken;
  if (!file) return;
  try {
    const before = readFileSync(file, 'latin1');
    const after = changes.reduce((text, [old, fresh]) => (old ? replaceToken(text, old, fresh) : text), before);
    if (after === before) return;
    // A rename would also replace a file that is marked read-only.
    accessSync(file, constants.W_OK);
    writeFileAtomic.sync(file, after, { encoding: 'latin1' });
  } catch (error) {
    const why = valueAt(error, 'code') ?? 'unknown error';
    onWarning?.(`the refreshed OIDC token could not be saved in ${file} (${why}), so you may have to log in again`);
  }
}

/** Changes the value in place, which keeps the file's comments and layout, in YAML or JSON. */
function replaceToken(text: string, old: string, fresh: string): string {
  return text.replace(/((?:id|refresh)-token["']?\s*:\s*)(["']?)([^\s"',}]+)\2/g, (whole, key: string, _, value) =>
    value === old ? `${key}${JSON.stringify(fresh)}` : whole,
  );
}
