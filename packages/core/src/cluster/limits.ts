/** The connection's timeouts. */
export interface Limits {
  /** For DNS, TCP, a proxy and TLS together. */
  readonly dialMs: number;
  /** For a cluster's first answer, over all attempts. It leaves time for another attempt after any silence below. */
  readonly firstAnswerMs: number;
  /** For a request to get through, once the cluster has answered. */
  readonly outageMs: number;
  /** Before a silent HTTP/2 connection is given up. */
  readonly pingedSilenceMs: number;
  /** Before a silent HTTP/1.1 request is given up. */
  readonly unpingedSilenceMs: number;
  /** Before a request on a live connection is given up. The API server itself gives up after 60 s. */
  readonly answerMs: number;
}

export const DEFAULT_LIMITS: Limits = {
  dialMs: 10_000,
  firstAnswerMs: 20_000,
  outageMs: 60_000,
  pingedSilenceMs: 10_000,
  unpingedSilenceMs: 12_000,
  answerMs: 70_000,
};
