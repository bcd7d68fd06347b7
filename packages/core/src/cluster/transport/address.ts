import { unescape as percentDecode } from 'node:querystring';

interface HostAndPort {
  /** An IPv6 address has no brackets. */
  readonly host: string;
  readonly port: number;
}

interface Login {
  readonly username: string;
  readonly password: string;
}

export function hostAndPortOf({ hostname, port, protocol }: URL): HostAndPort {
  const usual = protocol === 'https:' ? 443 : protocol === 'http:' ? 80 : 1080;
  return { host: hostname.replace(/^\[|\]$/g, ''), port: port ? Number(port) : usual };
}

export function loginOf({ username, password }: URL): Login | undefined {
  return username || password ? { username: percentDecode(username), password: percentDecode(password) } : undefined;
}

export function basicAuthorization({ username, password }: Login): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
}

export function proxyHeaders(proxy: URL): Record<string, string> {
  const login = loginOf(proxy);
  return login ? { 'proxy-authorization': basicAuthorization(login) } : {};
}
