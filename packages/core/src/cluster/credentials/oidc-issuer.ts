import { text } from 'node:stream/consumers';
import * as openid from 'openid-client';
import { InputError } from '../../model/errors.js';
import { isMap } from '../../model/json.js';
import { scopeOf } from '../abort.js';
import type { AuthProviderEntry } from '../config/kubeconfig.js';
import { routeTo } from '../config/route.js';
import { basicAuthorization } from '../transport/address.js';
import { createTransport } from '../transport/pool.js';
import { USER_AGENT } from '../transport/transport.js';
import { REDIRECTS } from '../web.js';
import type { CredentialOptions } from './credentials.js';

export interface OidcTokens {
  readonly idToken: string;
  readonly refreshToken: string;
}

type ProviderConfig = AuthProviderEntry['config'];

const MAX_REDIRECTS = 10;

/**
 * Exchanges a refresh token at the issuer. It accepts what client-go's `plugin/pkg/client/auth/oidc` accepts.
 * Rejects with an `InputError` that holds no token.
 */
export async function refreshAtIssuer(
  refreshToken: string,
  config: ProviderConfig,
  options: CredentialOptions,
): Promise<OidcTokens> {
  const { 'idp-issuer-url': issuer = '', 'client-id': clientId = '', 'client-secret': secret = '' } = config;
  const fetch = issuerFetch(config, options);
  try {
    // Given the document's own URL, the library does not require the issuer to spell its name as the kubeconfig does.
    const documentUrl = new URL(`${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`);
    const discovered = await openid.discovery(documentUrl, clientId, undefined, undefined, {
      [openid.customFetch]: fetch,
      execute: [openid.allowInsecureRequests],
    });
    const grant = (authentication: openid.ClientAuth): Promise<openid.TokenEndpointResponse> => {
      const client = new openid.Configuration(discovered.serverMetadata(), clientId, undefined, authentication);
      client[openid.customFetch] = async (url, request) => withUncheckedIdToken(await fetch(url, request));
      openid.allowInsecureRequests(client);
      return openid.refreshTokenGrant(client, refreshToken);
    };
    // Issuers differ in where they want the client's ID and secret. kubectl tries the header and then the form.
    const tokens = await grant(inHeader(clientId, secret)).catch(() =>
      grant(secret ? openid.ClientSecretPost(secret) : openid.None()),
    );
    const idToken = tokens.unchecked_id_token;
    if (!idToken || typeof idToken !== 'string') throw new InputError('the issuer answered with no ID token');
    return { idToken, refreshToken: tokens.refresh_token ?? refreshToken };
  } catch (error) {
    options.closed.throwIfAborted();
    // The library's errors carry the issuer's answer, tokens included, so none is kept as a cause.
    throw new InputError(describeFailure(error));
  }
}

/** `ClientSecretBasic` refuses an empty secret, and escapes `-`, `_` and `.`, which not every issuer decodes. */
function inHeader(clientId: string, secret: string): openid.ClientAuth {
  const login = { username: encodeURIComponent(clientId), password: encodeURIComponent(secret) };
  return (_server, _client, _body, headers) => headers.set('authorization', basicAuthorization(login));
}

/**
 * The ID token is for the API server to check, and kubectl passes it on unread. The library would refuse it for its
 * audience or for this machine's clock, or refuse a field that we do not use, after the refresh token has been spent.
 */
async function withUncheckedIdToken(response: Response): Promise<Response> {
  const body: unknown =
    response.ok &&
    (await response
      .clone()
      .json()
      .catch(() => undefined));
  if (!isMap(body)) return response;
  return Response.json({
    access_token: body.access_token,
    token_type: 'Bearer',
    refresh_token: body.refresh_token || undefined,
    unchecked_id_token: body.id_token,
  });
}

/** A `fetch` over our own transport, which knows the provider's certificate authority and the proxy variables. */
function issuerFetch(config: ProviderConfig, { env, limits, closed }: CredentialOptions): openid.CustomFetch {
  const base64 = config['idp-certificate-authority-data'];
  const ca = base64 ? { base64 } : { file: config['idp-certificate-authority'] };
  return async (url, { method, headers, body, signal }) => {
    const scope = scopeOf(closed, signal);
    try {
      for (let server = url, redirects = 0; ; redirects++) {
        const route = routeTo({ server, ca }, env);
        const response = await createTransport(route, undefined, limits, scope.signal).send({
          method,
          path: route.url.pathname + route.url.search,
          headers: { ...headers, 'user-agent': USER_AGENT },
          body: body ? Buffer.from(String(body)) : undefined,
          silenceMs: limits.unpingedSilenceMs,
          signal: scope.signal,
        });
        const {
          status,
          headers: { location, 'content-type': type = '' },
        } = response;
        const content = await text(response.body);
        // Only discovery is redirected, because its request holds no secret.
        if (method !== 'GET' || !location || !REDIRECTS.includes(status) || redirects === MAX_REDIRECTS)
          return new Response(content || null, { status, headers: { 'content-type': type } });
        server = new URL(location, server).href;
      }
    } finally {
      scope.abort(new Error('the request is over'));
      scope.release();
    }
  };
}

function describeFailure(error: unknown): string {
  if (error instanceof openid.ResponseBodyError) {
    // An issuer may quote the token in its error, so only something that looks like a standard code is shown.
    const code = /^[a-z_]{1,40}$/.test(error.error) ? ` ${error.error}` : '';
    return `the issuer answered ${error.status}${code}`;
  }
  const cause = error instanceof openid.ClientError ? error.cause : undefined;
  if (cause instanceof Response) return `the issuer answered ${cause.status}, and not as an OpenID provider would`;
  // The library wraps our transport's errors and its own findings, whose messages quote nothing from the answer.
  if (cause instanceof Error) return cause.message;
  return error instanceof Error ? error.message : 'unknown error';
}
