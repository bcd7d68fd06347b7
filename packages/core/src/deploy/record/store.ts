import * as v from 'valibot';
import type { Api, Cluster } from '../../cluster/cluster.js';
import { InputError, unlessStatus } from '../../model/errors.js';
import { isMap, type JsonMap, sameJson } from '../../model/json.js';
import { groupKindOf, type KubeObject } from '../../model/object.js';
import { ManifestObjectSchema } from '../../model/object-schemas.js';
import { kubectl } from '../../model/text.js';
import { listOf } from '../../model/validation.js';
import { membershipOf, parentNameOf, RECORD_LABEL, type ReleaseAddress } from '../ownership/address.js';
import { bytesIn, checkFormat, DamagedDataError, FORMAT_ANNOTATION, pack, RECORD_FORMAT, unpack } from './packing.js';
import { MissingPartError, PartStore } from './parts.js';
import {
  fromStoredRecord,
  NO_RECORD,
  type PartsRef,
  PartsRefSchema,
  type ReleaseRecord,
  type RevisionEntry,
  StoredRecordSchema,
  toStoredRecord,
} from './record.js';
import { RecordClient, SECRETS } from './resource.js';

export const ID_LABEL = 'applyset.kubernetes.io/id';
export const TOOLING_ANNOTATION = 'applyset.kubernetes.io/tooling';
const OUR_TOOLING = 'rollout-await';
const SECRET_TYPE = 'rollout-await/release';

const ManifestsSchema = listOf(ManifestObjectSchema);
const ValuesSchema = v.custom<JsonMap>(isMap, 'must be a map');

/** A release's record in its parent Secret. A write succeeds only over the version that was last read or written. */
export class ReleaseStore {
  readonly address: ReleaseAddress;
  readonly parts: PartStore;
  readonly #secrets: RecordClient;
  readonly #hintFlags: readonly string[];
  #parent: KubeObject | undefined;
  /** Points to the record's parts if it is too large for the parent Secret. */
  #overflow: PartsRef | undefined;

  constructor(api: Api, address: ReleaseAddress, hintFlags: readonly string[] = []) {
    this.address = address;
    this.parts = new PartStore(api, address);
    this.#secrets = new RecordClient(api, SECRETS, address.namespace);
    this.#hintFlags = hintFlags;
  }

  /** Resolves to `undefined` if there is no such release. */
  async read(signal: AbortSignal | undefined): Promise<ReleaseRecord | undefined> {
    this.#parent = await this.#secrets.get(parentNameOf(this.address), signal);
    return this.#parent && this.open(this.#parent, signal);
  }

  async open(parent: KubeObject, signal: AbortSignal | undefined): Promise<ReleaseRecord> {
    const { name, labels, annotations } = parent.metadata;
    const tool = annotations?.[TOOLING_ANNOTATION]?.split('/')[0];
    if (tool !== OUR_TOOLING)
      throw new InputError(
        `secret/${name} belongs to ${tool ?? 'something else'}, and is not a release of ours. Choose another name.`,
      );
    try {
      if (labels?.[ID_LABEL] !== membershipOf(this.address).id)
        throw new DamagedDataError(`its label ${ID_LABEL} does not match the release's name and namespace`);
      checkFormat(parent);
      const pointer = bytesIn(parent, 'overflow');
      this.#overflow = pointer && unpack([pointer], PartsRefSchema);
      if (this.#overflow) return fromStoredRecord(await this.parts.read(this.#overflow, StoredRecordSchema, signal));
      return fromStoredRecord(unpack([bytesIn(parent, 'record') ?? Buffer.alloc(0)], StoredRecordSchema));
    } catch (error) {
      if (!(error instanceof DamagedDataError)) throw error;
      const deleteCommand = this.command('delete', 'secret', '-l', `${RECORD_LABEL}=${this.address.name}`);
      throw new InputError(
        `the record in secret/${name} is damaged: ${error.message}. Restore it from a backup, or drop the history, which leaves the objects running: ${deleteCommand}`,
      );
    }
  }

  /** Resolves to `undefined` if the revision's Secrets have been deleted. */
  async manifestsOf(
    { revision, content }: RevisionEntry,
    signal: AbortSignal | undefined,
  ): Promise<readonly KubeObject[] | undefined> {
    try {
      return content && (await this.parts.read(content, ManifestsSchema, signal));
    } catch (error) {
      if (error instanceof MissingPartError) return undefined;
      if (!content || !(error instanceof DamagedDataError)) throw error;
      const deleteCommand = this.command('delete', 'secret', ...this.parts.namesOf(content));
      throw new InputError(
        `revision ${revision} of the release "${this.address.name}" is damaged: ${error.message}. Restore it from a backup, or drop that revision: ${deleteCommand}`,
      );
    }
  }

  async valuesOf({ revision, values }: RevisionEntry, signal: AbortSignal | undefined): Promise<JsonMap | undefined> {
    try {
      return values && (await this.parts.read(values, ValuesSchema, signal));
    } catch (error) {
      if (!(error instanceof DamagedDataError)) throw error;
      throw new InputError(
        `the values of revision ${revision} cannot be read: ${error.message}. Give them with --values, and pass --reset-values`,
      );
    }
  }

  /** Resolves to `false` if another run has written the record meanwhile. */
  async write(record: ReleaseRecord, signal: AbortSignal | undefined): Promise<boolean> {
    const packed = pack(toStoredRecord(record));
    const overflow = packed.pieces.length > 1 ? packed.stored : undefined;
    if (overflow) await this.parts.write(packed, signal);
    const text = (overflow ? pack(overflow) : packed).pieces[0]?.toString('base64');
    const data = overflow ? { overflow: text } : { record: text };
    const body = { metadata: this.#metadataFor(record), type: SECRET_TYPE, data };
    const patch = { ...body, data: { record: null, overflow: null, ...data } };
    for (let known = this.#parent; ; ) {
      const written = await (known ? this.#secrets.update(known, patch, signal) : this.#secrets.create(body, signal));
      const current = written ?? (await this.#secrets.get(parentNameOf(this.address), signal));
      // A write whose response was lost is retried, and then conflicts with its own first attempt.
      if (written || sameJson(current?.data, data)) {
        this.#parent = current;
        this.#overflow = overflow;
        return true;
      }
      // If only the Secret's metadata has changed, as by a new label, the write is tried again.
      if (!current || !known || !sameJson(current.data, known.data)) return false;
      known = current;
    }
  }

  /** Deletes the parts that this record, which has just been written, does not name. */
  sweep({ revisions }: ReleaseRecord, signal: AbortSignal | undefined): Promise<void> {
    const wanted = [this.#overflow, ...revisions.flatMap(({ content, values }) => [content, values])].filter(
      (each) => each !== undefined,
    );
    return this.parts.deleteAllExcept(wanted, signal);
  }

  /** The parent Secret is deleted last, so that a run that is killed midway can be repeated. */
  async delete(record: ReleaseRecord, signal: AbortSignal | undefined): Promise<boolean> {
    const empty = { ...NO_RECORD, writer: record.writer };
    if (!(await this.write(empty, signal))) return false;
    await this.sweep(empty, signal);
    if (this.#parent) await this.#secrets.delete(this.#parent, signal);
    return true;
  }

  async tryWrites(signal: AbortSignal | undefined): Promise<void> {
    await Promise.all([this.#secrets.tryWrites({ type: SECRET_TYPE }, signal), this.parts.list(signal)]);
  }

  /** A kubectl command for the release's cluster and namespace. */
  command(...words: readonly string[]): string {
    return kubectl(this.address.namespace, ...words, ...this.#hintFlags);
  }

  #metadataFor({ members }: ReleaseRecord): object {
    const sortedList = (values: readonly string[]): string => [...new Set(values)].sort().join();
    const namespaces = members.flatMap(({ namespace }) =>
      namespace === this.address.namespace ? [] : (namespace ?? []),
    );
    return {
      name: parentNameOf(this.address),
      labels: { [ID_LABEL]: membershipOf(this.address).id, [RECORD_LABEL]: this.address.name },
      annotations: {
        [TOOLING_ANNOTATION]: `${OUR_TOOLING}/v${RECORD_FORMAT}`,
        [FORMAT_ANNOTATION]: `${RECORD_FORMAT}`,
        'applyset.kubernetes.io/contains-group-kinds': sortedList(members.map(groupKindOf)),
        'applyset.kubernetes.io/additional-namespaces': sortedList(namespaces),
      },
    };
  }
}

/**
 * The record of a release that must exist. Unless the namespace was chosen, the error says where one of that name is.
 */
export async function requireRecord(
  { api, namespaceIsExplicit }: Cluster,
  store: ReleaseStore,
  signal: AbortSignal | undefined,
): Promise<ReleaseRecord> {
  const record = await store.read(signal);
  if (record) return record;
  const { name, namespace } = store.address;
  const parents = namespaceIsExplicit
    ? []
    : await new RecordClient(api, SECRETS, undefined)
        .list(`${RECORD_LABEL}=${name},${ID_LABEL}`, signal, true)
        .catch(unlessStatus(403));
  const namespaceFlags = parents?.map(({ metadata }) => `-n ${metadata.namespace}`);
  const remedy = !namespaceFlags
    ? 'If its objects are in another namespace, name that with -n'
    : namespaceFlags.length > 0
      ? `There is one of that name elsewhere: pass ${namespaceFlags.join(' or ')}`
      : `To list them: ${store.command('rollout-await', 'history')}`;
  throw new InputError(`there is no release "${name}" in namespace "${namespace}". ${remedy}`);
}
