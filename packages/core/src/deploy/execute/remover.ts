import pLimit from 'p-limit';
import { holdersOf } from '../../await/readiness/deletion.js';
import { sleep } from '../../cluster/abort.js';
import { DEFAULT_CONCURRENCY } from '../../cluster/bounded.js';
import { backoffMs } from '../../cluster/retry.js';
import { hasStatus } from '../../model/errors.js';
import { isKind, STATEFUL_SET, templateOf } from '../../model/kinds.js';
import { isBuiltIn, type KubeObject, keyOf, labelOf, refOf } from '../../model/object.js';
import type { KeptObject } from '../../model/report.js';
import type { JournalEntry } from '../plan/journal.js';
import type { Plan, Removal } from '../plan/plan.js';
import { idOf, type Step } from '../plan/steps.js';
import { accessTo, type ObjectAccess, type Run } from '../survey/access.js';
import type { Checked } from '../survey/check-set.js';
import { protectClaims } from '../survey/claims.js';
import { kept, Sparing } from '../survey/sparing.js';
import type { ExecutionParts } from './execution.js';
import { underBrake } from './step-access.js';

/** How long the lists of pods and claims may serve, and how long a deleted owner's pods get to begin to terminate. */
const FRESH_MS = 2000;
/** Longer than a deletion takes when nothing holds it up. */
const QUIET_MS = 10_000;
/** A pod's usual grace period, and a little more. */
const STOPPING_MS = 40_000;
/** An object whose status changes all the time is in the end deleted by its UID alone. */
const GUARDED_TRIES = 5;

/** Deletes objects for good. Each is read and judged once more first, since its check may be minutes old. */
export class Remover {
  readonly #plan: Plan;
  readonly #parts: ExecutionParts;
  readonly #limit: ReturnType<typeof pLimit>;
  #sparing: { readonly rules: Sparing; readonly until: number } | undefined;

  constructor(plan: Plan, parts: ExecutionParts) {
    this.#plan = plan;
    this.#parts = parts;
    this.#limit = pLimit(parts.run.options.concurrency ?? DEFAULT_CONCURRENCY);
  }

  /** Resolves to whether what follows may begin: the object has gone, or is spared. */
  async remove({ ref }: Step): Promise<boolean> {
    const { run, journal, waiter, brake } = this.#parts;
    const key = keyOf(ref);
    const removal = this.#plan.removals.get(key) ?? this.#hookAsWritten(key);
    const note = (news: Partial<JournalEntry>): void => journal.note(idOf('remove', key), news);
    const braked = underBrake(run, brake, () => note({ state: 'unknown' }));
    const access = accessTo({ resource: removal.resource, desired: removal.live }, braked);
    // Once the run has its verdict, no deletion begins.
    const attempt = (): Promise<KeptObject | boolean> =>
      this.#limit(async () => !waiter.isClosed && this.#delete(removal, access, braked, note));
    let result = await attempt();
    if (typeof result === 'object' && result.reason === 'InUse')
      result = await sleep(FRESH_MS, brake.halted).then(attempt);
    if (typeof result === 'object') note({ state: 'notDone', kept: result });
    if (result !== true) return result !== false;
    const ending = await this.#untilGone(removal.live, access, note);
    if (ending === 'gone') waiter.tell({ type: 'deleted', object: ref });
    // Pods that are merely slow to stop need nothing that goes after them.
    return ending !== 'held';
  }

  #hookAsWritten(key: string): Removal {
    const { item } = this.#plan.objects.get(key) as Checked;
    const live = this.#parts.journal.of(idOf('write', key)).after as KubeObject;
    return { resource: item.resource, live, isHook: true };
  }

  async #delete(
    { live: checked, isHook }: Removal,
    access: ObjectAccess,
    run: Run,
    note: (news: Partial<JournalEntry>) => void,
  ): Promise<KeptObject | true> {
    for (let tries = 1; ; tries++) {
      const live = await access.endpoint.get();
      if (live && live.metadata.uid !== checked.metadata.uid)
        return kept(refOf(live), 'NotOurs', 'someone has created it again');
      const spared = live && !isHook && (await this.#rules(run).whyKept(live));
      if (spared) return spared;
      const guardsClaims = live && !this.#plan.removalRules.deletesData && (isKind(live, STATEFUL_SET) || isHook);
      if (guardsClaims) await protectClaims(access, live, { dryRun: false });
      try {
        // A workload stays until its pods have gone, so that what they use goes after them.
        const inBackground = !(live && isBuiltIn(live) && templateOf(live));
        const resourceVersion = tries < GUARDED_TRIES ? live?.metadata.resourceVersion : undefined;
        if (live) await access.endpoint.remove(live.metadata.uid, { resourceVersion, inBackground });
        note({ state: 'done', before: live, lingering: live });
        return true;
      } catch (error) {
        if (!hasStatus(error, 409) || tries > GUARDED_TRIES) throw error;
      }
    }
  }

  #rules(run: Run): Sparing {
    const { scheme, removalRules } = this.#plan;
    if (!this.#sparing || performance.now() >= this.#sparing.until) {
      const rules = new Sparing(run, { membership: scheme.membership, deletesData: removalRules.deletesData });
      this.#sparing = { rules, until: performance.now() + FRESH_MS / 2 };
    }
    return this.#sparing.rules;
  }

  async #untilGone(
    old: KubeObject,
    access: ObjectAccess,
    note: (news: Partial<JournalEntry>) => void,
  ): Promise<'gone' | 'stopping' | 'held'> {
    const { run, brake, waiter } = this.#parts;
    const began = performance.now();
    for (let polls = 0; !waiter.isClosed; polls++) {
      const live = await this.#limit(access.endpoint.get);
      const lingering = live?.metadata.uid === old.metadata.uid ? live : undefined;
      note({ lingering });
      if (!lingering) return 'gone';
      const [waitedMs, holders] = [performance.now() - began, holdersOf(withoutOwnFinalizer(lingering))];
      if (holders && waitedMs > QUIET_MS) run.warn(`${labelOf(refOf(old))} is deleted, but ${holders}`);
      const { patienceMs } = this.#plan.removalRules;
      if (holders && waitedMs > patienceMs) return 'held';
      if (!holders && waitedMs > Math.max(patienceMs, STOPPING_MS)) return 'stopping';
      await sleep(backoffMs(Math.min(polls, 3)), brake.halted);
    }
    return 'held';
  }
}

/** `foregroundDeletion` is only our own wish to see its pods go first. */
export function withoutOwnFinalizer(object: KubeObject): KubeObject {
  const finalizers = object.metadata.finalizers?.filter((name) => name !== 'foregroundDeletion');
  return { ...object, metadata: { ...object.metadata, finalizers } };
}
