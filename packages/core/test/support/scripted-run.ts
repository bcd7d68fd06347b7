import { settingsFrom } from '../../src/await/engine/options.js';
import { slim } from '../../src/await/snapshot/slim.js';
import { refOf } from '../../src/model/object.js';
import { START } from './objects.js';
import { engineWithReplay } from './recorded.js';

/**
 * The engine against a scripted cluster and clock. By default the first object is the target.
 * `target` adds to each target, `before` are inputs that precede them and `last` the one that follows, and `declares` is every custom kind's schema.
 */
export class ScriptedRun {
  events = [];
  report = undefined;
  /** What a fresh read finds. */
  server = [];
  answersReads = true;
  ticks = 0;
  /** Everything that it has asked to follow. */
  needs = [];
  /** The types of all its effects. */
  effects = [];
  #engine;
  #logs;
  #declares;
  #elapsedMs = 0;
  #wakeAt = 0;

  constructor(
    objects,
    {
      targets = objects.slice(0, 1),
      forbidden = [],
      logs = undefined,
      mode = 'wait',
      written = undefined,
      declares = undefined,
      target = {},
      before = [],
      last = { type: 'sealed' },
      answersReads = true,
      run = undefined,
      ...options
    } = {},
  ) {
    const coverage = ({ kind }) => (forbidden.includes(kind) ? { refused: `${kind} is forbidden` } : 'read');
    this.#engine = engineWithReplay({ ...settingsFrom(options, mode), run }, coverage);
    this.#logs = logs;
    this.answersReads = answersReads;
    this.#declares = declares;
    this.server = objects.filter(({ kind }) => !forbidden.includes(kind));
    const named = targets.map((each) => ({ type: 'target', target: { ref: refOf(each), written, ...target } }));
    this.send(this.#listing(), ...before, ...named, last);
  }

  /** Such as `failed at 60`, or `waiting`. */
  get ending() {
    return this.report ? `${this.report.outcome} at ${this.report.durationMs / 1000}` : 'waiting';
  }

  /** The first target, as the user was last told. */
  get shown() {
    return this.report?.objects[0] ?? this.events.findLast(({ kind }) => kind === 'Status')?.object;
  }

  /** Lets time pass, and then changes the cluster. */
  at(seconds, objects = undefined) {
    while (!this.report && this.#wakeAt <= seconds * 1000) {
      this.#elapsedMs = Math.max(this.#wakeAt, this.#elapsedMs + 1);
      this.send();
    }
    this.#elapsedMs = seconds * 1000;
    if (!objects) return this;
    this.server = objects;
    return this.send(this.#listing());
  }

  send(...inputs) {
    if (this.report) return this;
    this.ticks++;
    const { events, effects, wakeAt } = this.#engine.advance({
      elapsedMs: this.#elapsedMs,
      now: START + this.#elapsedMs,
      inputs,
    });
    this.events.push(...events);
    this.report = events.find(({ kind }) => kind === 'Report');
    this.#wakeAt = wakeAt;
    this.effects.push(...effects.map(({ type }) => type));
    this.needs.push(...effects.flatMap((effect) => (effect.type === 'follow' ? effect.needs : [])));
    const answers = effects.flatMap((effect) => {
      if (effect.type === 'logs')
        return [{ type: 'logs', id: effect.need.id, run: effect.need.run, lines: this.#logs }];
      if (effect.type === 'schema' && this.#declares) return [{ ...effect, declares: this.#declares }];
      return effect.type === 'refresh' && this.answersReads ? [this.#listing(), { ...effect, type: 'refreshed' }] : [];
    });
    return answers.length > 0 ? this.send(...answers) : this;
  }

  #listing() {
    return {
      type: 'list',
      feed: 'all',
      objects: this.server.map((object) => slim(object, object.kind === 'Secret' && 'type' in object)),
    };
  }
}

/** What is said of the first object after so many seconds, under a grace period that never ends. */
export function judged(objects, { after = 0, ...options } = {}) {
  return new ScriptedRun(objects, { graceMs: 1e9, ...options }).at(after).shown;
}

/** How a wait on a cluster that never changes ends. */
export function endingOf(objects, options = {}) {
  return new ScriptedRun(objects, options).at(700).ending;
}
