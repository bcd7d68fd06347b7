import { codeOf } from '../config/files.js';

export type FaultKind =
  /** A certificate, a protocol or a proxy password is wrong. */
  | 'misconfigured'
  /** Nothing is at that address. */
  | 'absent'
  /** Nothing came back in time. */
  | 'silent'
  /** The connection or the stream ended early. */
  | 'cut'
  /** The server refused the HTTP/2 stream without reading it, so it can be sent on another connection. */
  | 'declined';

/** Why a request got no whole answer. The message is a clause, such as "connection refused". */
export class NetworkFault extends Error {
  readonly kind: FaultKind;
  readonly mayHaveArrived: boolean;

  constructor(kind: FaultKind, message: string, mayHaveArrived = true) {
    super(message);
    this.kind = kind;
    this.mayHaveArrived = mayHaveArrived;
  }
}

export const UNKNOWN_AUTHORITY = /SELF_SIGNED|UNABLE_TO_(GET_ISSUER|VERIFY_LEAF)|CERT_SIGNATURE_FAILURE/;

const CAUSES: readonly (readonly [RegExp, FaultKind, string])[] = [
  [/ECONNREFUSED/, 'absent', 'connection refused; check that the cluster is running'],
  [/ENOTFOUND|EAI_/, 'absent', 'its name does not resolve; check the address, your DNS and VPN'],
  [/E(HOST|NET)(UNREACH|DOWN)|EADDRNOTAVAIL/, 'absent', 'there is no route to it; check your network and VPN'],
  [/ETIMEDOUT/, 'silent', 'the connection timed out'],
  [
    UNKNOWN_AUTHORITY,
    'misconfigured',
    'its certificate is signed by an unknown authority; check certificate-authority',
  ],
  [/CERT_HAS_EXPIRED/, 'misconfigured', "its certificate has expired, or this machine's clock is wrong"],
  [/CERT_NOT_YET_VALID/, 'misconfigured', "its certificate is not valid yet; check this machine's clock"],
  [/WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG/, 'misconfigured', 'it does not speak TLS; check the scheme and port'],
  [/ALERT_.*(CERTIFICATE|UNKNOWN_CA)/, 'misconfigured', 'it wants a valid client certificate; log in again'],
  [/HPE_INVALID_(CONSTANT|VERSION)/, 'misconfigured', 'it does not speak HTTP; check the scheme and port'],
  [/ECONNRESET|EPIPE|ERR_HTTP2_|PREMATURE_CLOSE|HPE_/, 'cut', 'the connection was cut'],
];

export function faultOf(error: unknown, mayHaveArrived = true): NetworkFault {
  if (error instanceof NetworkFault) return error;
  // Node tries each of a host's addresses, and reports them all.
  if (error instanceof AggregateError) return faultOf(error.errors.at(-1), mayHaveArrived);
  const code = codeOf(error) ?? '';
  const message = error instanceof Error ? error.message : String(error);
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') {
    const detail = message.replace(/^.*?altnames: /, '').trim();
    return new NetworkFault(
      'misconfigured',
      `its certificate is for another name (${detail}); set tls-server-name`,
      false,
    );
  }
  const [, kind, cause] = CAUSES.find(([pattern]) => pattern.test(code)) ?? [];
  // OpenSSL's messages are several lines of source locations.
  const fallback = code.startsWith('ERR_SSL_') ? `TLS failed (${code})` : message.trim();
  return new NetworkFault(kind ?? 'cut', cause ?? fallback, mayHaveArrived);
}

class Silence extends NetworkFault {
  readonly ms: number;

  constructor(ms: number, mayHaveArrived: boolean) {
    super('silent', `no answer for ${Math.round(ms / 100) / 10}s`, mayHaveArrived);
    this.ms = ms;
  }
}

export function silenceFault(ms: number, mayHaveArrived = true): NetworkFault {
  return new Silence(ms, mayHaveArrived);
}

/** How long the server had been silent when a request was given up; 0 for any other error. */
export function silentMsOf(error: unknown): number {
  return error instanceof Error && error.cause instanceof Silence ? error.cause.ms : 0;
}
