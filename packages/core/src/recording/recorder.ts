import { createHmac, randomBytes } from 'node:crypto';
import type { Source } from '../await/source.js';
import { type Json, stringifyJson } from '../model/json.js';
import type { Report } from '../model/report.js';
import { FORMAT, FORMAT_VERSION, type Header } from './format.js';
import { type Hash, redact } from './redact.js';

export interface Recorder {
  /** The same source, with each tick written down before the engine sees it. */
  tap(source: Source): Source;
  finish(report: Report): void;
}

export function startRecording(write: (line: string) => void, header: Omit<Header, 'format' | 'version'>): Recorder {
  // The key is never stored, so that nobody can try guesses against the hashes.
  const key = randomBytes(32);
  const hash: Hash = (text) => `hmac:${createHmac('sha256', key).update(text).digest('hex').slice(0, 16)}`;
  const put = (value: unknown): void => write(`${stringifyJson(value)}\n`);
  // A value that the user awaits in a Secret is hashed like the Secret's own, so it still matches.
  const awaited = header.settings.for?.map((each) => each.replace(/(?<=^jsonpath='?\{?\.?data\b[^=]*=).+/s, hash));
  put({ format: FORMAT, version: FORMAT_VERSION, ...header, settings: { ...header.settings, for: awaited } });

  return {
    tap: (source) => ({
      async next(wakeAt) {
        const tick = await source.next(wakeAt);
        put(redact(tick as unknown as Json, hash));
        return tick;
      },
      perform: (effects) => source.perform(effects),
      close: () => source.close(),
    }),
    // Verdicts are worked out again on replay. Messages that could quote a value are left out.
    finish: (report) =>
      put({
        ...report,
        objects: report.objects.map((object) => ({
          ...object,
          causes: [],
          warnings: undefined,
          message: /^(NotWritten|WriteUnanswered|NotAwaited)$/.test(object.reason) ? object.message : '',
        })),
        problems: report.problems?.map((problem) => ({
          ...problem,
          message: `${problem.message.split(/: /)[0]} (${problem.reason})`,
        })),
      }),
  };
}
