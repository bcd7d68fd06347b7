import { InputError } from '../../model/errors.js';
import { codeOf } from '../config/files.js';
import { nodeModule } from '../node-module.js';
import type { ClientCertificate } from '../transport/transport.js';

/** Checks the certificate and key now, while the error can still name their user. */
export function certificateOf(
  cert: string | undefined,
  key: string | undefined,
  who: string,
): ClientCertificate | undefined {
  if (!cert) return undefined;
  if (!key) throw new InputError(`${who} has a client certificate but no client key; add it`);
  try {
    // An empty `ca` keeps Node from loading its root certificates, which is slow.
    nodeModule('node:tls').createSecureContext({ cert, key, ca: [] });
  } catch (error) {
    const fault = codeOf(error)?.includes('MISMATCH') ? 'do not belong together' : 'are not valid, unencrypted PEM';
    throw new InputError(`the client certificate and key of ${who} ${fault}; replace them`);
  }
  return { cert, key };
}
