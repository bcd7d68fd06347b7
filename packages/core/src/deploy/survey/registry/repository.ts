// The token handshake is described in distribution/distribution docs/content/spec/auth/token.md.
import type { IncomingHttpHeaders } from 'node:http';
import { scopeOf } from '../../../cluster/abort.js';
import { REDIRECTS, webRequest } from '../../../cluster/web.js';
import { valueAt } from '../../../model/json.js';

export interface RegistryReply {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  /** `undefined` if it is not JSON. */
  readonly body: unknown;
}

/** The last reply of a chain of redirects. */
interface FinalReply extends RegistryReply {
  /** The address that replied. */
  readonly url: URL;
  /** The addresses that led there, in order. */
  readonly via: readonly URL[];
}

type Method = 'GET' | 'HEAD';

/** The user's login for a registry, as the value of an Authorization header. */
type LoginFor = (registry: string) => Promise<string | undefined>;

const MAX_BYTES = 4 * 1024 * 1024;
/** The count continues across a login challenge, so servers cannot redirect a request for ever. */
const MAX_REDIRECTS = 10;
const DOCKER_HUB_HOST = 'registry-1.docker.io';

function isLoopback({ hostname }: URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}

/** Plain HTTP is allowed only on loopback, and only if no remote server redirected us there. */
function mayRequest(url: URL, via: readonly URL[]): boolean {
  return url.protocol === 'https:' || (url.protocol === 'http:' && [...via, url].every(isLoopback));
}

function hasDowngrade(chain: readonly URL[]): boolean {
  return chain.some((url, index) => url.protocol === 'http:' && chain[index - 1]?.protocol === 'https:');
}

/**
 * Reads from one repository of a registry, logging in when it is asked to. As in containerd's
 * core/remotes/docker/authorizer.go, each server that a redirect leads to has its own login and its own token.
 */
export class Repository {
  /** Whether a server asked for a login and we had none. Such a server may hide the images that it has. */
  isAnonymous = false;
  readonly #registry: string;
  readonly #name: string;
  readonly #loginFor: LoginFor;
  readonly #signal: AbortSignal;
  /** The Authorization header for each origin whose challenge was answered. */
  readonly #authorizations = new Map<string, string>();
  #base: URL;
  #hasReplied = false;

  constructor(registry: string, name: string, loginFor: LoginFor, signal: AbortSignal) {
    this.#base = new URL(`https://${registry === 'docker.io' ? DOCKER_HUB_HOST : registry}`);
    this.#registry = registry;
    this.#name = name;
    this.#loginFor = loginFor;
    this.#signal = signal;
  }

  async request(method: Method, path: string, accept: string): Promise<RegistryReply> {
    const send = (): Promise<FinalReply> =>
      this.#fetch(method, new URL(`/v2/${this.#name}/${path}`, this.#base), [], accept, this.#authorizations);
    let reply = await send().catch((error: unknown) => {
      // As in Docker, a registry on loopback may use plain HTTP, unless it has already replied over TLS.
      if (!isLoopback(this.#base) || this.#hasReplied) throw error;
      this.#base = new URL(`http://${this.#registry}`);
      return send();
    });
    while (reply.status === 401 && !this.#authorizations.has(reply.url.origin)) {
      const authorization = await this.#answer(reply);
      if (!authorization) break;
      this.#authorizations.set(reply.url.origin, authorization);
      reply = await this.#fetch(method, reply.url, reply.via, accept, this.#authorizations);
    }
    return reply;
  }

  /** The Authorization header for the server that sent this challenge. */
  async #answer({ url, via, headers }: FinalReply): Promise<string | undefined> {
    const challenge = headers['www-authenticate'] ?? '';
    const chain = [...via, url];
    const realm = /^Bearer /i.test(challenge) ? this.#tokenUrl(challenge, url) : undefined;
    const login = hasDowngrade(realm ? [...chain, realm] : chain)
      ? undefined
      : await this.#loginFor(this.#registryAt(url));
    this.isAnonymous ||= login === undefined;
    if (!realm) return login;
    // A registry may name any host as its token service, as Docker Hub does. The login is not sent on to a redirect.
    const { body } = await this.#fetch(
      'GET',
      realm,
      chain,
      'application/json',
      new Map(login ? [[realm.origin, login]] : []),
    );
    const token = valueAt(body, 'token') ?? valueAt(body, 'access_token');
    return typeof token === 'string' ? `Bearer ${token}` : undefined;
  }

  /** The name under which Docker keeps the login for this address. */
  #registryAt({ host }: URL): string {
    if (host === this.#base.host) return this.#registry;
    return host === DOCKER_HUB_HOST ? 'docker.io' : host;
  }

  #tokenUrl(challenge: string, challenged: URL): URL {
    const { realm = '', service } = Object.fromEntries(
      Array.from(challenge.matchAll(/(\w+)="([^"]*)"/g), ([, name, value]) => [name, value]),
    );
    // A redirect may lead to a repository of another name.
    const name = /^\/v2\/(.+)\/(?:manifests|blobs)\/[^/]+$/.exec(challenged.pathname)?.[1] ?? this.#name;
    const url = new URL(realm);
    if (service) url.searchParams.set('service', service);
    url.searchParams.set('scope', `repository:${name}:pull`);
    return url;
  }

  /** Follows redirects, and sends each origin only its own Authorization header. */
  async #fetch(
    method: Method,
    first: URL,
    before: readonly URL[],
    accept: string,
    authorizations: ReadonlyMap<string, string>,
  ): Promise<FinalReply> {
    const scope = scopeOf(this.#signal);
    const via = [...before];
    try {
      for (let url = first; ; ) {
        if (!mayRequest(url, via)) throw new Error('not over TLS');
        const authorization = authorizations.get(url.origin);
        const sent = { accept, ...(authorization && { authorization }) };
        const { status, headers, body } = await webRequest(method, url, scope.signal, sent);
        this.#hasReplied = true;
        if (!headers.location || !REDIRECTS.includes(status) || via.length >= MAX_REDIRECTS)
          return { status, headers, body: await jsonIn(body), url, via };
        via.push(url);
        url = new URL(headers.location, url);
      }
    } finally {
      scope.abort(undefined);
      scope.release();
    }
  }
}

async function jsonIn(stream: AsyncIterable<Uint8Array>): Promise<unknown> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > MAX_BYTES) return undefined;
    chunks.push(chunk);
  }
  try {
    return JSON.parse(Buffer.concat(chunks).toString());
  } catch {
    return undefined;
  }
}
