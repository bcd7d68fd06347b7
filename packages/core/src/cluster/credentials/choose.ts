import { InputError } from '../../model/errors.js';
import { readPem, readRequired } from '../config/files.js';
import type { UserEntry } from '../config/kubeconfig.js';
import type { ContextSelection } from '../config/select.js';
import { basicAuthorization, loginOf } from '../transport/address.js';
import type { Route } from '../transport/transport.js';
import { certificateOf } from './certificate.js';
import {
  type Credential,
  type CredentialOptions,
  type Credentials,
  fixedCredentials,
  renewableCredentials,
} from './credentials.js';
import { bearerAuthorization } from './headers.js';
import type { PluginPolicy } from './kuberc.js';

const REREAD_MS = 60_000;

/** Picks among a user's credentials in kubectl's order. */
export function credentialsFor(selection: ContextSelection, route: Route, options: CredentialOptions): Credentials {
  const { user, who } = selection;
  const login = loginOf(route.url);
  const inUrl = login && { authorization: basicAuthorization(login) };
  if (route.url.protocol === 'http:') {
    return fixedCredentials({ ...inUrl }, 'credentials are never sent over plain HTTP; use an https:// server');
  }
  checkUnambiguous(user, who);
  const advice = `the credentials of ${who} are wrong or have expired; log in again`;
  const read = (): Credential => ({ ...readCredential(user, who), ...inUrl });
  const first = read();
  const { exec, authProvider, delegate } = user;

  if (exec && !first.authorization && !first.certificate) {
    let policy: PluginPolicy | undefined;
    return renewableCredentials(async () => {
      const [{ readPluginPolicy }, { runPlugin }] = await Promise.all([import('./kuberc.js'), import('./exec.js')]);
      policy ??= readPluginPolicy(options);
      return runPlugin(exec, policy, selection, route, options);
    }, advice);
  }
  if (authProvider && !first.authorization) {
    if (authProvider.name !== 'oidc') {
      const successor = authProvider.name === 'gcp' ? 'gke-gcloud-auth-plugin' : 'kubelogin';
      throw new InputError(
        `${who} has the auth-provider "${authProvider.name}", which kubectl does not support either; use an exec plugin such as ${successor}`,
      );
    }
    const provider = { ...authProvider, config: { ...authProvider.config } };
    return renewableCredentials(async (wasRejected) => {
      const { oidcCredential } = await import('./oidc.js');
      return { ...first, ...(await oidcCredential(provider, wasRejected, who, options)) };
    }, advice);
  }
  if (delegate && !first.authorization) {
    return renewableCredentials(async () => {
      const { authorization, cert, key } = await delegate();
      const certificate = first.certificate ?? certificateOf(cert, key, who);
      return { authorization, certificate, expiresAt: Date.now() + REREAD_MS };
    }, advice);
  }
  if (user.tokenFile || user.cert.file) return rotatingCredentials(first, read, advice);
  return fixedCredentials(
    first,
    first.authorization || first.certificate ? advice : `${who} has no credentials; log in first`,
  );
}

function checkUnambiguous({ token, username, password, exec, authProvider }: UserEntry, who: string): void {
  if (token && (username || password)) throw new InputError(`${who} has both a token and a password; remove one`);
  if (exec && authProvider) throw new InputError(`${who} has both exec and auth-provider; remove one`);
}

function readCredential(user: UserEntry, who: string): Credential {
  const { username, password = '' } = user;
  const token = readToken(user);
  const cert = readPem(user.cert, 'client-certificate');
  const basic = username ? basicAuthorization({ username, password }) : undefined;
  return {
    authorization: token ? bearerAuthorization(token, who) : basic,
    certificate: certificateOf(cert, cert && readPem(user.key, 'client-key'), who),
  };
}

function readToken({ token, tokenFile }: UserEntry): string | undefined {
  if (!tokenFile) return token;
  try {
    const content = readRequired(tokenFile, 'tokenFile').toString().trim();
    if (!content) throw new InputError(`the tokenFile ${tokenFile} is empty`);
    return content;
  } catch (error) {
    if (token) return token;
    throw error;
  }
}

/** Files are read again as they rotate. One that is caught half written leaves the last credential in use. */
function rotatingCredentials(first: Credential, read: () => Credential, advice: string): Credentials {
  let last: Credential | undefined;
  return renewableCredentials(async () => {
    try {
      last = last ? read() : first;
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
    }
    return { ...last, expiresAt: Date.now() + REREAD_MS };
  }, advice);
}
