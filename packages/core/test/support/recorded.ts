// Whatever a test has judged is judged from its recording too. A difference means that a rule reads a hashed field.
import { expect } from 'vitest';
import { Engine } from '../../src/await/engine/engine.js';
import { settingsFrom } from '../../src/await/engine/options.js';
import { Redactor } from '../../src/await/recording/redact.js';

const ADVICE = 'a replay would differ: list the fields that the rule reads in src/await/recording/kept/';
const TOKEN = /hmac:\d+#/g;

/** Records as a run would, with a hash that can be undone. */
export class Recorded {
  redactor;
  #values = [];
  /** The hashes that stand in the cluster's messages, which a cause may repeat. */
  #quoted = new Set();

  constructor(settings = settingsFrom({}, 'once')) {
    this.redactor = new Redactor(settings, (text) => {
      if (!this.#values.includes(text)) this.#values.push(text);
      return `hmac:${this.#values.indexOf(text)}#`;
    });
  }

  tick(tick) {
    const recorded = this.redactor.tick(tick);
    JSON.stringify(recorded, (key, value) => {
      if (key === 'message') for (const token of String(value).match(TOKEN) ?? []) this.#quoted.add(token);
      return typeof value === 'bigint' ? 0 : value;
    });
    return recorded;
  }

  objects(objects) {
    return this.tick({ elapsedMs: 0, now: 0, inputs: [{ type: 'list', feed: 'all', objects }] }).inputs[0].objects;
  }

  expectSame(replayed, live) {
    const restored = (text, isOwnRule) =>
      text.replace(TOKEN, (token) => (isOwnRule || this.#quoted.has(token) ? this.#values[token.slice(5, -1)] : token));
    // A long message is cut at another place once a hash stands in it, and its spaces are tidied after the hashing.
    const comparable = (result) =>
      JSON.parse(
        JSON.stringify(result ?? null, function (_, value) {
          if (typeof value !== 'string') return value;
          return restored(value, /^Condition(Not)?Met$/.test(this.reason))
            .replace(/\s+/g, ' ')
            .slice(0, 200);
        }),
      );
    expect(comparable(replayed), ADVICE).toEqual(comparable(live));
  }
}

/** An engine that checks each of its answers against a second one, which sees only the recording. */
export function engineWithReplay(settings, coverage) {
  const recorded = new Recorded(settings);
  const [live, replay] = [settings, recorded.redactor.settings].map((each) => new Engine(each, coverage));
  const advance = live.advance.bind(live);
  live.advance = (tick) => {
    const result = advance(tick);
    recorded.expectSame(replay.advance(recorded.tick(tick)).events, result.events);
    return result;
  };
  return live;
}

/** Judges the objects, and checks that their recording is judged the same. */
export async function withReplay(objects, options, judge) {
  const live = await judge(objects, options);
  const recorded = new Recorded(settingsFrom(options, 'once'));
  const replayed = await judge(recorded.objects(objects), { ...options, for: recorded.redactor.settings.for });
  recorded.expectSame(replayed, live);
  return live;
}

/** The same for a function of one object. */
export function readWithReplay(object, read) {
  const [live, recorded] = [read(object), new Recorded()];
  recorded.expectSame(read(recorded.objects([object])[0]), live);
  return live;
}
