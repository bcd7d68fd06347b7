// Paths, media types and error codes are those of opencontainers/distribution-spec and image-spec.
import pLimit from 'p-limit';
import type { ImageAddress } from '../../../model/image-name.js';
import { type Json, valueAt } from '../../../model/json.js';
import { dockerLoginFor } from './docker-login.js';
import { Repository } from './repository.js';

export type Answer =
  /** `platforms` is empty where they could not be told. */
  | { readonly is: 'present'; readonly platforms: readonly string[] }
  | { readonly is: 'absent' }
  | { readonly is: 'unknown'; readonly why: string };

const MANIFESTS = [
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
  'application/vnd.docker.distribution.manifest.v2+json',
].join(', ');
const AT_ONCE = 8;

/** Asks registries about images, each once. It never rejects. */
export class Registries {
  readonly #signal: AbortSignal;
  readonly #limit = pLimit(AT_ONCE);
  readonly #answers = new Map<string, Promise<Answer>>();
  readonly #logins = new Map<string, Promise<string | undefined>>();

  constructor(signal: AbortSignal) {
    this.#signal = signal;
  }

  ask(address: ImageAddress): Promise<Answer> {
    const id = Object.values(address).join(' ');
    const answer =
      this.#answers.get(id) ??
      this.#limit(() => this.#ask(address)).catch((): Answer => ({ is: 'unknown', why: 'no answer' }));
    this.#answers.set(id, answer);
    return answer;
  }

  async #ask({ registry, repository: name, version }: ImageAddress): Promise<Answer> {
    const repository = new Repository(registry, name, (host) => this.#loginFor(host), this.#signal);
    const { status, body } = await repository.get(`manifests/${version}`, MANIFESTS);
    const codes = listAt(body, 'errors').map((error) => valueAt(error, 'code'));
    const isDefinite = codes.includes('MANIFEST_UNKNOWN') || (codes.includes('NAME_UNKNOWN') && !repository.isStranger);
    if (status === 404 && isDefinite) return { is: 'absent' };
    if (status !== 200)
      return { is: 'unknown', why: status === 401 || status === 403 ? 'no permission' : `it answered ${status}` };

    const digest = valueAt(body, 'config', 'digest');
    const config =
      typeof digest === 'string' && /^\w+:\w+$/.test(digest)
        ? await repository.get(`blobs/${digest}`, '*/*')
        : undefined;
    const platforms = (config ? [config.body] : listAt(body, 'manifests').map((each) => valueAt(each, 'platform'))).map(
      platformOf,
    );
    // One that names no platform may be for any. `unknown/unknown` is an attestation.
    return {
      is: 'present',
      platforms: platforms.includes('') ? [] : [...new Set(platforms)].filter((each) => each !== 'unknown/unknown'),
    };
  }

  #loginFor(registry: string): Promise<string | undefined> {
    if (!this.#logins.has(registry)) this.#logins.set(registry, dockerLoginFor(registry, this.#signal));
    return this.#logins.get(registry) as Promise<string | undefined>;
  }
}

function listAt(body: unknown, field: string): readonly Json[] {
  const list = valueAt(body, field);
  return Array.isArray(list) ? list : [];
}

function platformOf(described: unknown): string {
  const parts = ['os', 'architecture'].map((field) => valueAt(described, field));
  return parts.every((part) => typeof part === 'string' && /^\w{1,20}$/.test(part)) ? parts.join('/') : '';
}
