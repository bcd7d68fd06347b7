import { createHmac, randomBytes } from 'node:crypto';
import type { Masker } from '../../mask/masker.js';
import { stringifyJson } from '../../model/json.js';
import type { Report } from '../../model/report.js';
import type { Tick, TickSource } from '../engine/source.js';
import { FORMAT_NAME, FORMAT_VERSION, type Header } from './line-schemas.js';
import type { Hash } from './messages.js';
import { Redactor } from './redact.js';
import { POD_PORTS_MARKER } from './upgrade.js';

export interface Recorder {
  /** Wraps a source, so that each tick is recorded before the engine sees it. */
  tap(source: TickSource, beforeWriting?: (tick: Tick) => Promise<void>): TickSource;
  finish(report: Report): void;
}

export function startRecording(
  write: (line: string) => void,
  header: Omit<Header, 'format' | 'version'>,
  masker?: Masker,
): Recorder {
  // The key is never stored, so that nobody can try guesses against the hashes.
  const key = randomBytes(32);
  const hash: Hash = (text) => `hmac:${createHmac('sha256', key).update(text).digest('hex').slice(0, 16)}`;
  const writeLine = (value: unknown): void => write(`${stringifyJson(value)}\n`);
  const redactor = new Redactor(header.settings, hash, masker);
  writeLine({
    format: FORMAT_NAME,
    version: FORMAT_VERSION,
    ...header,
    settings: { ...redactor.settings, [POD_PORTS_MARKER]: true },
  });

  return {
    tap: (source, beforeWriting) => ({
      async next(wakeAt) {
        const tick = await source.next(wakeAt);
        await beforeWriting?.(tick);
        writeLine(redactor.tick(tick));
        return tick;
      },
      perform: (effects) => source.perform(effects),
      close: () => source.close(),
    }),
    finish: (report) => writeLine(redactReport(report, redactor)),
  };
}

/** The message of an object with one of these reasons is this tool's own text, and not the cluster's. */
const REASONS_WITH_OWN_MESSAGE = /^(NotWritten|WriteUnanswered|NotAwaited|Superseded|Gone|Terminating)$/;

/** Verdicts are worked out again on replay. Messages that could quote a value are left out. */
function redactReport(report: Report, redactor: Redactor, keepsReasons = false): Report {
  return {
    ...report,
    error: report.error && { ...report.error, message: redactor.text(report.error.message) },
    warnings: report.warnings?.map((warning) => redactor.text(warning)),
    objects: report.objects.map((object) => ({
      ...object,
      // The engine sees neither a deletion nor a rollback, so their causes stay, without the cluster's messages.
      causes:
        keepsReasons || object.deleted
          ? object.causes.map(({ reason, severity }) => ({ reason, severity, message: '' }))
          : [],
      warnings: undefined,
      changes: undefined,
      preflight: object.preflight?.map((cause) => ({
        ...cause,
        message: redactor.text(cause.message),
        advice: cause.advice && redactor.text(cause.advice),
      })),
      message: REASONS_WITH_OWN_MESSAGE.test(object.reason) ? redactor.text(object.message) : '',
    })),
    problems: report.problems?.map((problem) => ({
      ...problem,
      message: `${redactor.text(problem.message).split(/: /)[0]} (${problem.reason})`,
    })),
    kept: report.kept?.map((object) => ({ ...object, message: redactor.text(object.message) })),
    run: report.run && { exitCode: report.run.exitCode },
    rollback: report.rollback && redactReport(report.rollback, redactor, true),
  };
}
