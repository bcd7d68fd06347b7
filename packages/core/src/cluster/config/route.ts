import { InputError } from '../../model/errors.js';
import type { Environment } from '../options.js';
import type { Route } from '../transport/transport.js';
import { readPem } from './files.js';
import { parseProxy, proxyFromEnvironment } from './proxy.js';
import type { ContextSelection } from './select.js';

export function routeTo(cluster: ContextSelection['cluster'], env: Environment): Route {
  const url = parseServer(cluster.server);
  const proxy = cluster.proxyUrl ? parseProxy(cluster.proxyUrl, 'proxy-url') : proxyFromEnvironment(url, env);
  if (url.protocol === 'http:') return { url, proxy };
  const ca = readPem(cluster.ca, 'certificate-authority');
  if (ca && cluster.insecure) {
    throw new InputError('a certificate authority and insecure-skip-tls-verify contradict each other; remove one');
  }
  return {
    url,
    proxy,
    ca,
    insecure: cluster.insecure,
    serverName: cluster.tlsServerName,
    systemCaFile: env.SSL_CERT_FILE,
  };
}

function parseServer(server: string): URL {
  // kubectl takes a bare host to be plain HTTP, whatever certificates the entry has.
  const text = server.includes('://') ? server : `http://${server}`;
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol)) return url;
  const shown = server.replace(/^(\w+:\/\/)?.*@/s, '$1');
  throw new InputError(`the server "${shown}" is not a URL such as https://example.com:6443`);
}
