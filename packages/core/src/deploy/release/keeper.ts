import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import type { Cluster } from '../../cluster/cluster.js';
import { ApiError, errorReport, hasStatus, InputError } from '../../model/errors.js';
import { keyOf } from '../../model/object.js';
import type { Report } from '../../model/report.js';
import { kubectl } from '../../model/text.js';
import type { Ended, Planner } from '../execute/carry-out.js';
import type { Plan } from '../plan/plan.js';
import { releasePreviewOf } from '../preview.js';
import type { Address } from '../record/address.js';
import { userOf } from '../record/identity.js';
import { Lock, LockLost } from '../record/lock.js';
import type { ReleaseRecord } from '../record/record.js';
import { Store } from '../record/store.js';
import { accessTo, type Run } from '../survey/access.js';
import type { Checked } from '../survey/check-set.js';
import { type Draft, type Drafter, summaryOf } from './draft.js';
import { helmNotices } from './helm.js';
import { closed, opened, storedOf } from './ledger.js';
import type { ReleaseRunOptions } from './options.js';

/** How long the last writes to the record may take: as a rule, and when the user is waiting for a signal to act. */
const [CLOSING_MS, HURRIED_MS] = [30_000, 3000];

/** Keeps a release's lock and record around the runs that write it. */
export class Keeper {
  /** Its writes begin only while the lock is ours. */
  readonly cluster: Cluster;
  readonly lock: Lock;
  readonly #plain: Cluster;
  readonly #store: Store;
  readonly #options: ReleaseRunOptions;
  readonly #writer = randomBytes(4).toString('hex');
  #user: string | undefined;
  #draft: Draft | undefined;
  /** As stored, from the moment that the present run may write. */
  #record: ReleaseRecord | undefined;

  constructor(cluster: Cluster, address: Address, options: ReleaseRunOptions) {
    this.lock = new Lock(cluster.api, address);
    this.cluster = { ...cluster, api: this.lock.guard(cluster.api) };
    this.#plain = cluster;
    this.#store = new Store(this.cluster.api, address, options.hintFlags);
    this.#options = options;
  }

  get draft(): Draft | undefined {
    return this.#draft;
  }

  get record(): ReleaseRecord | undefined {
    return this.#record;
  }

  /** The plan is made before the lock is taken, so a refused set writes nothing and a question holds nobody up. */
  planner(drafter: Drafter, confirm?: ReleaseRunOptions['confirm']): Planner {
    [this.#draft, this.#record] = [undefined, undefined];
    return {
      plan: async (run) => {
        await this.lock.untilFree(run.warn, run.options.signal);
        const [draft, refusal] = await Promise.all([drafter(this.#store, run), this.#tryOwnWrites(run)]);
        this.#draft = draft;
        if (refusal?.status === 404 && !this.#newNamespaceIn(draft.plan)) {
          const { namespace } = this.#store.address;
          const command = kubectl(undefined, 'create', 'namespace', namespace, ...(this.#options.hintFlags ?? []));
          throw new InputError(
            `the release's namespace "${namespace}" does not exist. Put it in the set, or run: ${command}`,
          );
        }
        if (refusal && refusal.status !== 404)
          throw new ApiError(
            refusal.status,
            `the release's record and lock cannot be written, so nothing was: ${refusal.message}`,
          );
        return draft.plan;
      },
      confirm: (plan, { masker }) => {
        const diff = confirm && {
          ...releasePreviewOf(plan, masker),
          release: summaryOf(this.#draft as Draft, this.#store.address),
        };
        const acts =
          diff?.hooks ||
          diff?.objects.some(({ change, migrates, deletesPods }) => change !== 'unchanged' || migrates || deletesPods);
        return diff && (acts || this.#draft?.action === 'uninstall') ? confirm(diff) : undefined;
      },
      begin: (run) => this.#begin(this.#draft as Draft, run),
    };
  }

  /** Records how the run has ended, and adds the release to its report. */
  async conclude(ended: Ended): Promise<Report> {
    const [draft, before] = [this.#draft, this.#record];
    if (!draft) return ended.report;
    const { action } = draft;
    const release = { ...summaryOf(draft, this.#store.address), revision: before?.revisions.at(-1)?.revision };
    const report = { ...ended.report, release };
    if (!before || !this.lock.isTaken) return report;
    const notices = report.outcome === 'ready' ? helmNotices(before, action, this.#options.hintFlags) : [];
    try {
      this.#record = closed(draft, before, ended);
      notices.push(...(await this.#save(this.#record, report)));
    } catch (error) {
      const message = `how this run ended could not be recorded: ${errorReport(error).message}`;
      this.#record = undefined;
      if (action === 'uninstall' && report.outcome === 'ready')
        return { ...report, outcome: 'error', error: { ...errorReport(error), message } };
      notices.push(message);
    }
    return notices.length > 0 ? { ...report, warnings: [...(report.warnings ?? []), ...notices] } : report;
  }

  close(): Promise<void> {
    return this.lock.release(AbortSignal.timeout(HURRIED_MS));
  }

  async #tryOwnWrites({ options: { signal } }: Run): Promise<ApiError | undefined> {
    if (this.lock.isTaken) return undefined;
    const results = await Promise.allSettled([this.#store.tryWrites(signal), this.lock.tryWrites(signal)]);
    const errors: unknown[] = results.flatMap((result) => (result.status === 'rejected' ? [result.reason] : []));
    const error = errors.find((each) => !hasStatus(each, 404)) ?? errors[0];
    if (error === undefined || error instanceof ApiError) return error;
    throw error;
  }

  #newNamespaceIn({ objects }: Plan): Checked | undefined {
    const namespace = objects.get(keyOf({ apiVersion: 'v1', kind: 'Namespace', name: this.#store.address.namespace }));
    return namespace?.check.live ? undefined : namespace;
  }

  async #begin(draft: Draft, run: Run): Promise<boolean> {
    const { signal } = run.options;
    const { api } = this.#plain;
    // The lock and the record need their namespace.
    const { item } = this.#newNamespaceIn(draft.plan) ?? {};
    if (item)
      await accessTo(item, { ...run, cluster: this.#plain }).endpoint.apply(item.desired, { manager: draft.manager });
    this.#user ??= await userOf(api, signal);
    if (!(await this.lock.take(`${this.#user} on ${hostname()} (process ${process.pid}, run ${this.#writer})`, signal)))
      return false;

    const startedAt = new Date(api.now()).toISOString().replace(/\.\d+/, '');
    const record = opened(draft, {
      writer: this.#writer,
      user: this.#user,
      startedAt,
      historyLimit: this.#options.history,
    });
    const isNew = draft.content?.pieces.length && storedOf(draft) === draft.content.stored;
    for (const content of [draft.found?.content, isNew ? draft.content : undefined])
      if (content) await this.#store.parts.write(content, signal);
    if (!(await this.#store.write(record, signal))) return false;
    this.#record = record;
    return true;
  }

  /** Resolves to what there is to tell. */
  async #save(record: ReleaseRecord, { outcome, kept = [], unknownSince }: Report): Promise<readonly string[]> {
    const signal = AbortSignal.timeout(this.#options.signal?.aborted || unknownSince ? HURRIED_MS : CLOSING_MS);
    const isUninstalled = this.#draft?.action === 'uninstall' && outcome === 'ready';
    const isUnfinished = kept.some(({ reason }) => reason === 'InUse' || reason === 'Unknown');
    const isWritten =
      isUninstalled && !isUnfinished
        ? await this.#store.delete(record, signal)
        : await this.#store.write(record, signal);
    if (!isWritten) throw new LockLost(this.#store.address, undefined);
    if (isUninstalled)
      return isUnfinished ? ["the release's record stays, so that a later uninstall can delete what is left"] : [];
    // The next run sweeps what this one could not.
    await this.#store.sweep(record, signal).catch(() => undefined);
    return [];
  }
}
