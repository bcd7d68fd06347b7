// Paths, media types and error codes are those of opencontainers/distribution-spec and image-spec.
import pLimit from 'p-limit';
import type { ImageAddress } from '../../../model/image-name.js';
import { type Json, valueAt } from '../../../model/json.js';
import { dockerLoginFor } from './docker-login.js';
import { type RegistryReply, Repository } from './repository.js';

export type ImageLookup =
  /** `platforms` is empty if they could not be determined. */
  | { readonly is: 'present'; readonly platforms: readonly string[] }
  | { readonly is: 'absent' }
  | { readonly is: 'unknown'; readonly why: string };

const MANIFESTS = [
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
  'application/vnd.docker.distribution.manifest.v2+json',
].join(', ');
const MAX_CONCURRENT = 8;

/** Asks registries whether images exist, once for each image. `ask` never rejects. */
export class Registries {
  readonly #signal: AbortSignal;
  readonly #limit = pLimit(MAX_CONCURRENT);
  readonly #answers = new Map<string, Promise<ImageLookup>>();
  readonly #logins = new Map<string, Promise<string | undefined>>();

  constructor(signal: AbortSignal) {
    this.#signal = signal;
  }

  ask(address: ImageAddress): Promise<ImageLookup> {
    const id = Object.values(address).join(' ');
    const answer =
      this.#answers.get(id) ??
      this.#limit(() => this.#ask(address)).catch((): ImageLookup => ({ is: 'unknown', why: 'no answer' }));
    this.#answers.set(id, answer);
    return answer;
  }

  async #ask({ registry, repository: name, version }: ImageAddress): Promise<ImageLookup> {
    const repository = new Repository(registry, name, (host) => this.#loginFor(host), this.#signal);
    const path = `manifests/${version}`;
    // Docker Hub counts a GET as a pull wherever it sends this header, and never counts a HEAD (docker/docs, on pull
    // limits).
    const head = await repository.request('HEAD', path, MANIFESTS);
    if (head.status === 200 && head.headers['ratelimit-limit'])
      return { is: 'unknown', why: 'the tags exist, and to read their platforms would count as pulls' };
    // Only a GET's body shows the platforms, or what is missing. A login that was refused is not tried twice.
    const reply = head.status === 401 ? head : await repository.request('GET', path, MANIFESTS);
    const { status, body } = reply;
    if (isAbsent(reply, repository.isAnonymous)) return { is: 'absent' };
    if (status !== 200)
      return { is: 'unknown', why: status === 401 || status === 403 ? 'no permission' : `it answered ${status}` };

    const digest = valueAt(body, 'config', 'digest');
    const config =
      typeof digest === 'string' && /^\w+:\w+$/.test(digest)
        ? await repository.request('GET', `blobs/${digest}`, '*/*')
        : undefined;
    const platforms = (config ? [config.body] : listAt(body, 'manifests').map((each) => valueAt(each, 'platform'))).map(
      platformOf,
    );
    // A manifest that names no platform may run on any. `unknown/unknown` is an attestation.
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

/**
 * Whether the image certainly does not exist. A 404 may also come from a proxy that is not a registry, or from a
 * registry that hides a repository from anonymous users.
 */
function isAbsent({ status, headers, body }: RegistryReply, isAnonymous: boolean): boolean {
  if (status !== 404) return false;
  const codes = listAt(body, 'errors').map((error) => valueAt(error, 'code'));
  // `NOT_FOUND` is Harbor's code (`src/lib/errors/const.go`).
  if (codes.includes('MANIFEST_UNKNOWN') || codes.includes('NOT_FOUND')) return true;
  const isRegistry = codes.some(Boolean) || headers['docker-distribution-api-version'] !== undefined;
  return isRegistry && !isAnonymous;
}

function listAt(body: unknown, field: string): readonly Json[] {
  const list = valueAt(body, field);
  return Array.isArray(list) ? list : [];
}

function platformOf(described: unknown): string {
  const parts = ['os', 'architecture'].map((field) => valueAt(described, field));
  return parts.every((part) => typeof part === 'string' && /^\w{1,20}$/.test(part)) ? parts.join('/') : '';
}
