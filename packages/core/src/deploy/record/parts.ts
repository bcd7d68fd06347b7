import pLimit from 'p-limit';
import type * as v from 'valibot';
import type { Api } from '../../cluster/cluster.js';
import type { Infer } from '../../model/validation.js';
import { RECORD_LABEL, type ReleaseAddress } from '../ownership/address.js';
import {
  bytesIn,
  checkFormat,
  DamagedDataError,
  FORMAT_ANNOTATION,
  type Packed,
  RECORD_FORMAT,
  unpack,
} from './packing.js';
import type { PartsRef } from './record.js';
import { RecordClient, SECRETS } from './resource.js';

/** It is low because each request carries up to a megabyte. */
const CONCURRENCY = 4;

/** A Secret that the record names is not there. */
export class MissingPartError extends DamagedDataError {}

/** The Secrets that hold a release's manifests. They never change, and several revisions may share them. */
export class PartStore {
  readonly #secrets: RecordClient;
  readonly #release: string;
  readonly #limit = pLimit(CONCURRENCY);

  constructor(api: Api, { name, namespace }: ReleaseAddress) {
    this.#secrets = new RecordClient(api, SECRETS, namespace);
    this.#release = name;
  }

  namesOf({ id, parts }: PartsRef): readonly string[] {
    return Array.from({ length: parts }, (_, index) => `${this.#prefix}${id}.${index}`);
  }

  async read<Schema extends v.GenericSchema>(
    stored: PartsRef,
    schema: Schema,
    signal: AbortSignal | undefined,
  ): Promise<Infer<Schema>> {
    const pieces = await this.#limit.map(this.namesOf(stored), async (name) => {
      const secret = await this.#secrets.get(name, signal);
      if (!secret) throw new MissingPartError(`secret/${name} is missing`);
      checkFormat(secret);
      return bytesIn(secret, 'part') ?? Buffer.alloc(0);
    });
    return unpack(pieces, schema, stored.digest);
  }

  async write({ stored, pieces }: Packed, signal: AbortSignal | undefined): Promise<void> {
    const labels = { [RECORD_LABEL]: this.#release };
    await this.#limit.map(this.namesOf(stored), (name, index) =>
      this.#secrets.create(
        {
          metadata: { name, labels, annotations: { [FORMAT_ANNOTATION]: `${RECORD_FORMAT}` } },
          type: 'rollout-await/part',
          immutable: true,
          data: { part: pieces[index]?.toString('base64') },
        },
        signal,
      ),
    );
  }

  /** Deletes every other part, including those that a killed run wrote and never recorded. */
  async deleteAllExcept(wanted: readonly PartsRef[], signal: AbortSignal | undefined): Promise<void> {
    const names = new Set(wanted.flatMap((stored) => this.namesOf(stored)));
    const isOurs = (name: string): boolean =>
      name.startsWith(this.#prefix) && /^[0-9a-f]{12}\.\d+$/.test(name.slice(this.#prefix.length));
    const secrets = await this.list(signal);
    const unwanted = secrets.filter(({ metadata: { name } }) => isOurs(name) && !names.has(name));
    await this.#limit.map(unwanted, (secret) => this.#secrets.delete(secret, signal));
  }

  list(signal: AbortSignal | undefined): ReturnType<RecordClient['list']> {
    return this.#secrets.list(`${RECORD_LABEL}=${this.#release}`, signal, true);
  }

  get #prefix(): string {
    return `rollout-await.part.${this.#release}.`;
  }
}
