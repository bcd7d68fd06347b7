import { InputError } from '../../model/errors.js';
import type { UserEntry } from '../config/kubeconfig.js';
import type { RequestHeaders } from '../transport/transport.js';

export function bearerAuthorization(token: string, source: string): string {
  return `Bearer ${headerValue(token.trim(), `the token of ${source}`)}`;
}

export function impersonationHeaders({ as, asUid, asGroups = [], asExtra = {} }: UserEntry): RequestHeaders {
  const extras = Object.entries(asExtra);
  if (!as) {
    if (!asUid && asGroups.length === 0 && extras.length === 0) return {};
    throw new InputError('impersonating a group, a UID or an extra needs a user as well; add --as');
  }
  const encode = (value: string): string => headerValue(value, 'a name to impersonate');
  return {
    'impersonate-user': encode(as),
    ...(asUid && { 'impersonate-uid': encode(asUid) }),
    ...(asGroups.length > 0 && { 'impersonate-group': asGroups.map(encode) }),
    ...Object.fromEntries(extras.map(([key, values]) => [`impersonate-extra-${escapeKey(key)}`, values.map(encode)])),
  };
}

function escapeKey(key: string): string {
  return encodeURIComponent(key).replaceAll('(', '%28').replaceAll(')', '%29').toLowerCase();
}

/** Node sends one byte for each character, and the server reads UTF-8. */
function headerValue(value: string, what: string): string {
  if (/\p{Cc}/u.test(value)) throw new InputError(`${what} holds a line break or a control character; remove it`);
  return Buffer.from(value).toString('latin1');
}
