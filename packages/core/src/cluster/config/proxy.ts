import { BlockList, isIP } from 'node:net';
import { InputError } from '../../model/errors.js';
import type { Environment } from '../options.js';
import { hostAndPortOf } from '../transport/address.js';

const SCHEMES = ['http:', 'https:', 'socks5:', 'socks5h:'];

/** `source` names the setting, since its value may hold a password. */
export function parseProxy(value: string, source: string): URL {
  const text = value.includes('://') ? value : `http://${value}`;
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.hostname && SCHEMES.includes(url.protocol)) return url;
  throw new InputError(`${source} must be an http://, https:// or socks5:// URL`);
}

/** The proxy that a Go program would use for a URL. */
export function proxyFromEnvironment(url: URL, env: Environment): URL | undefined {
  const name = url.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const value = env[name] || env[name.toLowerCase()];
  if (!value) return undefined;
  const { host, port } = hostAndPortOf(url);
  const exceptions = `${env.NO_PROXY || env.no_proxy || ''},127.0.0.0/8,::1`.toLowerCase().split(',');
  if (host === 'localhost' || exceptions.some((entry) => matchesNoProxy(entry.trim(), host, port))) return undefined;
  return parseProxy(value, name);
}

function matchesNoProxy(entry: string, host: string, port: number): boolean {
  if (entry === '*') return true;
  const [, network, bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (network) return inSubnet(host, network, Number(bits));
  const withPort = /^\[(.*)\]:(\d*)$/.exec(entry) ?? /^([^:]*):(\d*)$/.exec(entry);
  const name = withPort?.[1] ?? entry;
  if (!name || (withPort?.[2] && Number(withPort[2]) !== port)) return false;
  if (isIP(name)) return inSubnet(host, name);
  if (isIP(host)) return false;
  const domain = name.replace(/^\*\./, '.');
  return domain.startsWith('.') ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
}

function inSubnet(host: string, network: string, bits?: number): boolean {
  const version = isIP(network);
  const width = version === 4 ? 32 : 128;
  if (version === 0 || isIP(host) !== version || (bits ?? 0) > width) return false;
  const family = version === 4 ? 'ipv4' : 'ipv6';
  const subnet = new BlockList();
  subnet.addSubnet(network, bits ?? width, family);
  return subnet.check(host, family);
}
