// The steps that write a release's lock and record.
import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { builtinByName } from '../../cluster/builtin-resources.js';
import type { Cluster, Resource } from '../../cluster/cluster.js';
import { ApiError } from '../../model/errors.js';
import { type KubeObject, keyOfObject } from '../../model/object.js';
import { oneLine } from '../../model/text.js';
import type { DeployOptions } from '../options.js';
import type { ReleaseAddress } from '../ownership/address.js';
import { foundRevisionOf } from '../plan/members.js';
import type { ChartInput, Plan, ReleaseChange } from '../plan/plan.js';
import { imagesOf, manifestsToStore, type RunResult, recordOf, type StoredManifests } from '../plan/record.js';
import { type RecordStep, stepIdOf } from '../plan/steps.js';
import { Lock, LockLostError } from '../record/lock.js';
import { pack } from '../record/packing.js';
import type { ReleaseRecord } from '../record/record.js';
import { lastGoodRevision } from '../record/revisions.js';
import { ReleaseStore } from '../record/store.js';
import { accessTo, type DeployContext } from '../survey/access.js';
import { userOf } from '../survey/own-access.js';
import { withJournal } from './cancellation.js';
import type { Journal } from './journal.js';

const MAX_DESCRIPTION_LENGTH = 200;

/** One release's lock and record, shared by all the attempts of one command. */
export interface ReleaseHandle {
  readonly lock: Lock;
  /** A client that, like `store`, starts a write only while we hold the lock. */
  readonly cluster: Cluster;
  readonly store: ReleaseStore;
  /** A random ID that identifies this command in the lock and the record. */
  readonly writer: string;
}

export function openRelease(
  cluster: Cluster,
  address: ReleaseAddress,
  hintFlags: readonly string[] | undefined,
): ReleaseHandle {
  const lock = new Lock(cluster.api, address);
  const api = lock.guard(cluster.api);
  return {
    lock,
    cluster: { ...cluster, api },
    store: new ReleaseStore(api, address, hintFlags),
    writer: randomBytes(4).toString('hex'),
  };
}

/** Takes one plan's record steps. Each step stores the record as the plan and the journal stand at that moment. */
export class RecordWriter {
  /** The record as it was last stored. `undefined` until `open` has stored it. */
  record: ReleaseRecord | undefined;
  readonly #release: ReleaseHandle;
  readonly #plan: Plan;
  readonly #journal: Journal;
  readonly #run: DeployContext & { readonly options: DeployOptions };
  readonly #startedAt: number;
  /** The manifests and values that are stored already, by digest. */
  readonly #contents = new Map<string, StoredManifests['stored']>();
  #own: StoredManifests | undefined;
  #user = 'unknown';
  #saving: Promise<unknown> = Promise.resolve();
  #nextSave: Promise<void> | undefined;

  constructor(release: ReleaseHandle, plan: Plan, journal: Journal, run: DeployContext) {
    this.#release = release;
    this.#plan = plan;
    this.#journal = journal;
    this.#run = run;
    this.#startedAt = run.cluster.api.now();
    const known = lastGoodRevision(plan.desired.release?.record.revisions ?? [])?.content;
    if (known) this.#contents.set(known.digest, known);
  }

  /**
   * Takes the lock and stores the first record. Resolves to `false` if another run got there first, which makes the
   * plan out of date.
   */
  async open(): Promise<boolean> {
    for (const step of this.#plan.openingSteps)
      if (!(await this.#runStep(step, this.#run.options.signal))) return false;
    return true;
  }

  /** Stores the record. All the calls that come while one save is under way share the next save. */
  saveProgress(): Promise<void> {
    this.#nextSave ??= this.#saving.then(async () => {
      this.#nextSave = undefined;
      if (!(await this.#runStep({ action: 'saveRecord' }, this.#run.options.signal)))
        throw new LockLostError(this.#release.store.address, undefined);
    });
    this.#saving = this.#nextSave.catch(() => undefined);
    return this.#nextSave;
  }

  async close(result: RunResult, signal: AbortSignal): Promise<void> {
    const { closingStep } = this.#plan;
    await this.#saving;
    if (closingStep && !(await this.#runStep(closingStep, signal, result)))
      throw new LockLostError(this.#release.store.address, undefined);
  }

  async #runStep(step: RecordStep, signal: AbortSignal | undefined, result?: RunResult): Promise<boolean> {
    const id = stepIdOf(step.action, step.action === 'createNamespace' ? keyOfObject(step.namespace) : undefined);
    this.#journal.note(id, { state: 'unknown' });
    const isDone = await this.#performStep(step, id, signal, result);
    this.#journal.note(id, { state: isDone ? 'done' : 'notDone' });
    return isDone;
  }

  async #performStep(
    step: RecordStep,
    id: string,
    signal: AbortSignal | undefined,
    result: RunResult | undefined,
  ): Promise<boolean> {
    const { lock, store, writer } = this.#release;
    const { action, policy } = this.#plan.desired;
    switch (step.action) {
      case 'createNamespace': {
        const { endpoint } = accessTo(
          builtinByName('namespaces') as Resource,
          step.namespace,
          withJournal(this.#run, this.#journal, id),
        );
        this.#journal.note(id, { after: await endpoint.apply(step.namespace, policy.adoption) });
        return true;
      }
      case 'lock':
        this.#user = await userOf(this.#run.cluster.api, signal).then(
          (user) => oneLine(user, 200),
          (error: unknown) => {
            if (!(error instanceof ApiError)) throw error;
            return 'unknown';
          },
        );
        return lock.take(`${this.#user} on ${hostname()} (process ${process.pid}, run ${writer})`, signal);
      case 'saveRecord':
        return this.#save(await this.#recordNow(signal), signal);
      case 'closeRecord': {
        const record = await this.#recordNow(signal, result);
        if (action === 'uninstall' && result?.outcome === 'ready') return store.delete(record, signal);
        if (!(await this.#save(record, signal))) return false;
        // If the old revisions' Secrets cannot be deleted now, the next run deletes them.
        await store.sweep(record, signal).catch(() => undefined);
        return true;
      }
    }
  }

  async #save(record: ReleaseRecord, signal: AbortSignal | undefined): Promise<boolean> {
    const isWritten = await this.#release.store.write(record, signal);
    if (isWritten) this.record = record;
    return isWritten;
  }

  async #recordNow(signal: AbortSignal | undefined, result?: RunResult): Promise<ReleaseRecord> {
    const plan = this.#plan;
    const { action, restores, record, chart } = plan.desired.release as ReleaseChange;
    if (restores?.content) this.#own = { stored: restores.content, images: restores.images };
    else if (action !== 'uninstall') this.#own ??= await this.#store(manifestsToStore(plan), signal);
    const objects = foundRevisionOf(
      Array.from(plan.objects.values(), (object) => this.#journal.asWritten(object)),
      plan.desired,
    );
    const found = objects && (await this.#store(objects, signal));
    const isNew = found?.stored.digest !== lastGoodRevision(record.revisions)?.content?.digest;
    const storeValues = async (input: ChartInput | undefined): Promise<StoredManifests['stored'] | undefined> =>
      input && Object.keys(input.values).length > 0 ? this.#write(input.values, signal) : undefined;
    const values = await storeValues(chart);
    const foundValues = await storeValues(chart?.takenOver);
    const { history, description } = this.#run.options;
    const signature = {
      writer: this.#release.writer,
      user: this.#user,
      startedAt: this.#startedAt,
      historyLimit: history,
      description: description && oneLine(this.#run.masker.stored(description), MAX_DESCRIPTION_LENGTH),
    };
    return recordOf(
      plan,
      this.#journal,
      signature,
      { own: this.#own, found: isNew ? found : undefined, values, foundValues },
      result,
    );
  }

  async #store(objects: readonly KubeObject[], signal: AbortSignal | undefined): Promise<StoredManifests> {
    return { stored: await this.#write(objects, signal), images: imagesOf(objects) };
  }

  async #write(content: unknown, signal: AbortSignal | undefined): Promise<StoredManifests['stored']> {
    const packed = pack(content);
    const known = this.#contents.get(packed.stored.digest);
    if (!known) await this.#release.store.parts.write(packed, signal);
    this.#contents.set(packed.stored.digest, known ?? packed.stored);
    return known ?? packed.stored;
  }
}
