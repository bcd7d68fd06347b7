// The handshake is that of distribution/distribution docs/content/spec/auth/token.md.
import type { IncomingHttpHeaders } from 'node:http';
import { scopeOf } from '../../../cluster/abort.js';
import { REDIRECTS, webGet } from '../../../cluster/web.js';
import { valueAt } from '../../../model/json.js';

export interface Reply {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  /** `undefined` if it is not JSON. */
  readonly body: unknown;
}

const MAX_BYTES = 4 * 1024 * 1024;
const MAX_REDIRECTS = 5;

function isLoopback({ hostname }: URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}

/** Reads from one repository of a registry, logging in when it is asked to. */
export class Repository {
  /** Whether the registry has asked who we are, and we had no login to give. It may then hide what it has. */
  isStranger = false;
  readonly #name: string;
  readonly #login: () => Promise<string | undefined>;
  readonly #signal: AbortSignal;
  #origin: URL;
  #authorization: string | undefined;

  constructor(registry: string, name: string, login: () => Promise<string | undefined>, signal: AbortSignal) {
    this.#origin = new URL(`https://${registry === 'docker.io' ? 'registry-1.docker.io' : registry}`);
    this.#name = name;
    this.#login = login;
    this.#signal = signal;
  }

  async get(path: string, accept: string): Promise<Reply> {
    const send = (): Promise<Reply> =>
      this.#fetch(new URL(`/v2/${this.#name}/${path}`, this.#origin), accept, this.#authorization);
    const reply = await send().catch((error: unknown) => {
      // As for Docker, a registry on this machine may do without TLS.
      if (!isLoopback(this.#origin) || this.#origin.protocol === 'http:') throw error;
      this.#origin = new URL(`http://${this.#origin.host}`);
      return send();
    });
    if (reply.status !== 401 || this.#authorization) return reply;
    this.#authorization = await this.#answer(reply.headers['www-authenticate'] ?? '');
    return this.#authorization ? send() : reply;
  }

  async #answer(challenge: string): Promise<string | undefined> {
    const login = await this.#login();
    this.isStranger = login === undefined;
    if (!/^Bearer /i.test(challenge)) return login;
    const { realm = '', service } = Object.fromEntries(
      Array.from(challenge.matchAll(/(\w+)="([^"]*)"/g), ([, name, value]) => [name, value]),
    );
    const url = new URL(realm);
    if (service) url.searchParams.set('service', service);
    url.searchParams.set('scope', `repository:${this.#name}:pull`);
    const { body } = await this.#fetch(url, 'application/json', login);
    const token = valueAt(body, 'token') ?? valueAt(body, 'access_token');
    return typeof token === 'string' ? `Bearer ${token}` : undefined;
  }

  /** A login goes to the first server alone, and never in the clear to another machine. */
  async #fetch(first: URL, accept: string, authorization: string | undefined): Promise<Reply> {
    const scope = scopeOf(this.#signal);
    try {
      for (let [url, redirects] = [first, 0]; ; redirects++) {
        if (url.protocol !== 'https:' && !(url.protocol === 'http:' && isLoopback(url) && isLoopback(this.#origin)))
          throw new Error('not over TLS');
        const headers = { accept, ...(authorization && url.origin === first.origin && { authorization }) };
        const { status, headers: answered, body } = await webGet(url, scope.signal, headers);
        if (!answered.location || !REDIRECTS.includes(status) || redirects === MAX_REDIRECTS)
          return { status, headers: answered, body: await jsonIn(body) };
        url = new URL(answered.location, url);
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
