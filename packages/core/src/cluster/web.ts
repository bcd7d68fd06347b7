import { proxyFromEnvironment } from './config/proxy.js';
import { basicAuthorization, loginOf } from './transport/address.js';
import { createDialer } from './transport/dial.js';
import { createHttp1 } from './transport/http1.js';
import { type HttpResponse, type RequestHeaders, USER_AGENT } from './transport/transport.js';

export const REDIRECTS = [301, 302, 303, 307, 308];
const CONNECT_MS = 15_000;
const SILENCE_MS = 30_000;

/** Requests a URL outside the cluster, never with the cluster's credentials. The connection lasts until `signal` aborts. */
export function webRequest(
  method: 'GET' | 'HEAD',
  url: URL,
  signal: AbortSignal,
  headers: RequestHeaders = {},
): Promise<HttpResponse> {
  const route = { url, proxy: proxyFromEnvironment(url, process.env), systemCaFile: process.env.SSL_CERT_FILE };
  const login = loginOf(url);
  return createHttp1(route, createDialer(route, undefined, CONNECT_MS, signal)).send({
    method,
    path: url.pathname + url.search,
    headers: { 'user-agent': USER_AGENT, ...(login && { authorization: basicAuthorization(login) }), ...headers },
    signal,
    silenceMs: SILENCE_MS,
  });
}
