import pLimit from 'p-limit';
import type { Api } from '../../cluster/cluster.js';
import type { Shape } from '../../model/shape.js';
import { type Address, RECORD_LABEL } from '../ownership/address.js';
import { bytesIn, checkFormat, Damage, FORMAT, FORMAT_ANNOTATION, type Packed, unpack } from './packing.js';
import type { Stored } from './record.js';
import { OwnResource, SECRETS } from './resource.js';

/** Each is up to a megabyte. */
const AT_ONCE = 4;

/** A Secret that the record names is not there. */
export class MissingPart extends Damage {}

/** The Secrets that hold a release's manifests. They never change, and several revisions may share them. */
export class Parts {
  readonly #secrets: OwnResource;
  readonly #release: string;
  readonly #limit = pLimit(AT_ONCE);

  constructor(api: Api, { name, namespace }: Address) {
    this.#secrets = new OwnResource(api, SECRETS, namespace);
    this.#release = name;
  }

  namesOf({ id, parts }: Stored): readonly string[] {
    return Array.from({ length: parts }, (_, index) => `${this.#prefix}${id}.${index}`);
  }

  async read<Value>(stored: Stored, shape: Shape, signal: AbortSignal | undefined): Promise<Value> {
    const pieces = await this.#limit.map(this.namesOf(stored), async (name) => {
      const secret = await this.#secrets.get(name, signal);
      if (!secret) throw new MissingPart(`secret/${name} is missing`);
      checkFormat(secret);
      return bytesIn(secret, 'part') ?? Buffer.alloc(0);
    });
    return unpack(pieces, shape, stored.digest);
  }

  async write({ stored, pieces }: Packed, signal: AbortSignal | undefined): Promise<void> {
    const labels = { [RECORD_LABEL]: this.#release };
    await this.#limit.map(this.namesOf(stored), (name, index) =>
      this.#secrets.create(
        {
          metadata: { name, labels, annotations: { [FORMAT_ANNOTATION]: `${FORMAT}` } },
          type: 'rollout-await/part',
          immutable: true,
          data: { part: pieces[index]?.toString('base64') },
        },
        signal,
      ),
    );
  }

  /** Deletes all but these. That takes in what a killed run wrote and never recorded. */
  async sweep(wanted: readonly Stored[], signal: AbortSignal | undefined): Promise<void> {
    const names = new Set(wanted.flatMap((stored) => this.namesOf(stored)));
    const isOurs = (name: string): boolean =>
      name.startsWith(this.#prefix) && /^[0-9a-f]{12}\.\d+$/.test(name.slice(this.#prefix.length));
    const secrets = await this.list(signal);
    const unwanted = secrets.filter(({ metadata: { name } }) => isOurs(name) && !names.has(name));
    await this.#limit.map(unwanted, (secret) => this.#secrets.delete(secret, signal));
  }

  list(signal: AbortSignal | undefined): ReturnType<OwnResource['list']> {
    return this.#secrets.list(`${RECORD_LABEL}=${this.#release}`, signal, true);
  }

  get #prefix(): string {
    return `rollout-await.part.${this.#release}.`;
  }
}
