import { resourcesDefinedBy } from '../../cluster/defined-resources.js';
import { groupKindOf, keyOf } from '../../model/object.js';
import type { Journal } from '../plan/journal.js';
import type { Plan, Removal } from '../plan/plan.js';
import { CRD } from '../plan/prerequisites.js';
import { problemsFrom } from '../plan/problems.js';
import { Schedule } from '../plan/schedule.js';
import type { Goal, Step } from '../plan/steps.js';
import type { Run } from '../survey/access.js';
import type { Checked } from '../survey/check-set.js';
import type { Brake } from './brake.js';
import { Remover } from './remover.js';
import { underBrake } from './step-access.js';
import { unblock } from './unblock.js';
import type { Waiter } from './waiter.js';
import { Writer } from './writer.js';
import { appliedObject, targetFor } from './written.js';

export interface ExecutionParts {
  readonly run: Run;
  readonly journal: Journal;
  readonly waiter: Waiter;
  readonly brake: Brake;
  /** For the steps that make good a deletion. Only a signal or the deadline pulls it, and that pulls the other too. */
  readonly lastBrake: Brake;
  readonly graceMs: number;
  /** A person has taken their time over the plan, so each object is checked again before it is written. */
  readonly hasOldChecks?: boolean;
}

/** Takes the steps of a plan as its schedule allows. After a problem it begins no more. */
export class Execution {
  /** Resolves once every step that could be taken has ended. */
  readonly ended: Promise<void>;
  readonly #plan: Plan;
  readonly #parts: ExecutionParts;
  readonly #schedule: Schedule;
  readonly #writer: Writer;
  readonly #remover: Remover;
  readonly #gateKeys: ReadonlySet<string>;
  #undone: number;
  #running = 0;
  #end: () => void = () => {};

  constructor(plan: Plan, parts: ExecutionParts) {
    this.#plan = plan;
    this.#parts = parts;
    this.#schedule = new Schedule(plan.phases);
    this.#remover = new Remover(plan, parts);
    this.#undone = plan.phases.flat().length;
    this.#gateKeys = new Set([...plan.objects.values()].flatMap(({ item }) => item.gates.map(keyOf)));
    this.#writer = new Writer(plan, parts, {
      allows: (step) => this.#schedule.allows(step),
      standAside: (step, menders) => {
        this.#schedule.standAside(step.id, menders);
        this.#begin();
      },
    });
    this.ended = new Promise((resolve) => {
      this.#end = resolve;
    });
    this.#begin();
  }

  /** Begins nothing more, except to create again what it has deleted. */
  halt(): void {
    this.#schedule.halt();
    this.#parts.waiter.close();
  }

  #begin(): void {
    for (const step of this.#schedule.next()) {
      this.#running++;
      void this.#take(step).then((isDone) => {
        if (isDone) {
          this.#schedule.done(step.id);
          this.#undone--;
        }
        if (this.#parts.journal.problems.length > 0) this.halt();
        this.#running--;
        this.#begin();
      });
    }
    if (this.#running > 0) return;
    this.#parts.journal.isCutShort = this.#undone > 0 && this.#parts.brake.halted.aborted;
    this.#end();
  }

  /** Resolves to whether the step is done. It never rejects. */
  async #take(step: Step): Promise<boolean> {
    const { run, journal } = this.#parts;
    try {
      return await this.#perform(step);
    } catch (error) {
      if (this.#writer.brakeFor(step).caused(error)) return false;
      const key = keyOf(step.ref);
      const manifest = this.#plan.objects.get(key)?.item.manifest ?? {
        object: (this.#plan.removals.get(key) as Removal).live,
      };
      journal.problems.push(...problemsFrom(manifest, error, run.masker));
      return false;
    }
  }

  async #perform(step: Step): Promise<boolean> {
    const { run, brake } = this.#parts;
    const object = this.#plan.objects.get(keyOf(step.ref)) as Checked;
    switch (step.action) {
      case 'write':
        return (await this.#writer.write(step, object)) && this.#announce(object);
      case 'delete':
        return this.#writer.delete(step, object);
      case 'remove':
        return this.#remover.remove(step);
      case 'unblock':
        return unblock(
          object.item,
          this.#plan.blockingPods.get(object.item.key)?.goodRevision,
          underBrake(run, brake, () => {}),
        ).then(() => true);
      case 'wait':
        return this.#wait(step, step.goal, object);
    }
  }

  async #wait(step: Step, goal: Goal, object: Checked): Promise<boolean> {
    const { journal, waiter } = this.#parts;
    switch (goal) {
      case 'ready':
        return waiter.untilReady(step.ref);
      case 'gone':
        return this.#writer.untilGone(step, object).then(() => true);
      case 'passed': {
        const hasPassed = await waiter.untilPassed();
        if (hasPassed) journal.note(step.id, { state: 'done' });
        return hasPassed;
      }
      case 'verdict':
        waiter.addTarget(targetFor(object.item, journal, this.#gateKeys.has(object.item.key), this.#plan.wayBack));
        return true;
    }
  }

  #announce({ item }: Checked): true {
    const { run, journal, waiter } = this.#parts;
    if (groupKindOf(item.desired) === CRD) run.cluster.discovery.invalidate(resourcesDefinedBy(item.desired));
    waiter.tell({ type: 'applied', object: appliedObject(item, journal) });
    return true;
  }
}
