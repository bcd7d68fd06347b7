import pLimit from 'p-limit';
import { sleep } from '../../cluster/abort.js';
import { DEFAULT_CONCURRENCY } from '../../cluster/bounded.js';
import { backoffMs } from '../../cluster/retry.js';
import { ApiError, InputError } from '../../model/errors.js';
import { keyOf, labelOf } from '../../model/object.js';
import { RECREATE } from '../plan/immutable.js';
import type { JournalEntry } from '../plan/journal.js';
import type { Plan } from '../plan/plan.js';
import { problemsOf } from '../plan/problems-of-check.js';
import { idOf, type Step } from '../plan/steps.js';
import { accessTo, type ObjectAccess } from '../survey/access.js';
import { type Check, check } from '../survey/check-object.js';
import type { Checked } from '../survey/check-set.js';
import { type MenderFinder, menderFinderFor } from '../survey/own-webhooks.js';
import type { Brake } from './brake.js';
import type { ExecutionParts } from './execution.js';
import { applyObject, deleteObject } from './requests.js';
import { underBrake } from './step-access.js';
import { untilGone } from './until-gone.js';
import { untilIdle } from './until-idle.js';

/** What the writer asks of the schedule. */
interface Turns {
  allows(step: Step): boolean;
  standAside(step: Step, menders: readonly string[]): void;
}

/** How long the server may take to notice a new schema, role or account. */
const PROPAGATION_MS = 10_000;
/** A deleted object's port, address and share of a quota are freed a moment after it has gone. */
const STILL_HELD = /already allocated|exceeded quota/;

/** Takes the steps that change the cluster, a few at a time. Each resolves to whether it is done. */
export class Writer {
  readonly #parts: ExecutionParts;
  readonly #turns: Turns;
  readonly #limit: ReturnType<typeof pLimit>;
  readonly #findMenders: MenderFinder;
  /** For each object that has been deleted, the check that says what to create. */
  readonly #toRestore = new Map<string, Check>();

  constructor(plan: Plan, parts: ExecutionParts, turns: Turns) {
    this.#parts = parts;
    this.#turns = turns;
    this.#limit = pLimit(parts.run.options.concurrency ?? DEFAULT_CONCURRENCY);
    this.#findMenders = menderFinderFor(
      Array.from(plan.objects.values(), ({ check }) => check),
      parts.run,
    );
  }

  brakeFor({ restores, ref }: Step): Brake {
    return restores !== undefined && this.#toRestore.has(keyOf(ref)) ? this.#parts.lastBrake : this.#parts.brake;
  }

  /** It is also done if the object turns out not to need deleting. */
  delete(step: Step, object: Checked): Promise<boolean> {
    return this.#persist(step, object, async (access, current) => {
      if (!current.live || !current.recreates) return;
      const { run, brake, graceMs } = this.#parts;
      const mayBeAtWork = object.item.hook || object.item.desired.metadata.annotations?.[RECREATE] === 'always';
      if (mayBeAtWork) await untilIdle(access, current.live, graceMs, brake.halted, run.warn);
      await deleteObject(access, current.live, (news) => this.#note(step, news));
      this.#toRestore.set(object.item.key, current);
      // A hook may have been written once already.
      this.#parts.journal.note(idOf('write', object.item.key), { state: 'notDone' });
    });
  }

  async untilGone(step: Step, object: Checked): Promise<void> {
    const { state, before } = this.#parts.journal.of(idOf('delete', object.item.key));
    if (state === 'done' && before) await untilGone(this.#accessFor(step, object), before, this.#parts.run.warn);
  }

  write(step: Step, object: Checked): Promise<boolean> {
    return this.#persist(step, object, async (access, current) => {
      if (current.recreates && !this.#toRestore.has(object.item.key))
        throw new InputError(
          'it has changed since it was checked, and must now be created again. Run the command again.',
        );
      await applyObject(access, object.item, current, (news) => this.#note(step, { ...news, event: step.event }));
      this.#toRestore.delete(object.item.key);
    });
  }

  /** Tries again while the refusal is one that the set itself will mend. */
  async #persist(
    step: Step,
    object: Checked,
    act: (access: ObjectAccess, current: Check) => Promise<void>,
  ): Promise<boolean> {
    const { run } = this.#parts;
    const began = performance.now();
    for (let tries = 0; ; tries++) {
      try {
        return await this.#limit(async () => {
          const access = this.#accessFor(step, object);
          const current =
            this.#turns.allows(step) && (await this.#currentCheck(access, object, tries > 0 || step.isLate === true));
          if (!current || !this.#turns.allows(step)) return false;
          await act(access, current);
          return true;
        });
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        const isLag =
          object.item.prerequisites.some(({ excuses }) => excuses.test(error.message)) ||
          (this.#toRestore.has(object.item.key) && STILL_HELD.test(error.message));
        const menders = await this.#findMenders(error);
        if (menders.length > 0) {
          const gist = error.message.replace(/^.*?(failed calling webhook "[^"]*").*/s, '$1');
          run.warn(`${labelOf(step.ref)} waits for its webhook: ${run.masker.text(gist)}`);
          this.#turns.standAside(step, menders);
        } else if (!isLag || performance.now() - began > PROPAGATION_MS) throw error;
        await sleep(backoffMs(Math.min(tries, 4)), this.brakeFor(step).halted);
      }
    }
  }

  /** `undefined` if a new check finds problems, which go in the journal. */
  async #currentCheck(access: ObjectAccess, object: Checked, isOld: boolean): Promise<Check | undefined> {
    const { run, journal } = this.#parts;
    const { item, unchecked } = object;
    const restoring = this.#toRestore.get(item.key);
    // What was checked before a gate may be minutes old.
    const isStale =
      isOld || this.#parts.hasOldChecks || item.hook !== undefined || unchecked !== undefined || item.gates.length > 0;
    if (restoring || !isStale) return restoring ?? object.check;
    const current = await check(access, item);
    if (current.refusal) throw current.refusal;
    const problems = problemsOf({ item, check: current, unchecked: undefined }, run.options, run.masker);
    journal.problems.push(...problems);
    return problems.length === 0 ? current : undefined;
  }

  #accessFor(step: Step, { item }: Checked): ObjectAccess {
    return accessTo(
      item,
      underBrake(this.#parts.run, this.brakeFor(step), () => this.#note(step, { state: 'unknown' })),
    );
  }

  #note({ action, ref }: Step, news: Partial<JournalEntry>): void {
    if (action !== 'wait') this.#parts.journal.note(idOf(action, keyOf(ref)), news);
  }
}
