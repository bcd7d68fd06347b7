import type { AppliedEvent, Cause, LogEvent, ObjectReport, RunEvent, StatusEvent } from '@rollout-await/core';
import { formatDuration, isReadyByExisting, keyOf, listText } from '@rollout-await/core/internal';
import { causeLines, objectLine, type TextContext } from './object-text.js';
import { printable } from './printable.js';
import { isReadyByExistingOnly, reportLines, tallyOf } from './report-text.js';
import type { Style } from './style.js';
import type { View } from './view.js';
import { changeText, headingOf, messageLines, nameOf } from './wording.js';
import { writeTexts } from './write-text.js';

export interface PlainOptions extends TextContext {
  readonly write: (text: string) => void;
  /** The run goes on after a failure, so the failure is printed at once and not left to the report. */
  readonly continuesAfterFailure?: boolean;
  readonly isWatch?: boolean;
  /** The run begins with the `--confirm` prompt, so no heartbeat is printed before the first event. */
  readonly asksFirst?: boolean;
  /** The command of `run` may prompt too, so no heartbeat is printed until it has ended. */
  readonly isRun?: boolean;
}

const HEARTBEAT_MS = 30_000;
const MAX_NAMED = 3;
/** States with these reasons usually end at once, so they are printed only if they last `BRIEF_MS`. */
const BRIEF_REASONS = /^(NotObserved|NotRead|RevisionUnknown|Replacing|ScalingDown|OldPodsRemain)$/;
const BRIEF_MS = 2000;
/** Writes of objects that need no wait are collected for this long, so that many can share one line. */
const WRITE_BATCH_MS = 1000;

/** Lines for a log: changes only, a heartbeat so that CI sees life, and the diagnosis last. */
export function plainView(options: PlainOptions): View {
  const { style, namespace, write } = options;
  const objects = new Map<string, ObjectReport>();
  const printedCauses = new Map<string, Set<string>>();
  const delayedStates = new Map<string, StatusEvent>();
  const batchedWrites: AppliedEvent[] = [];
  let last = { elapsedMs: 0, at: performance.now() };
  let isOffline = false;
  let hasPrinted = false;
  let isCommandRunning = options.isRun;

  const heartbeat = setInterval(() => {
    if (isCommandRunning || (options.asksFirst && !hasPrinted)) return;
    const waiting = [...objects.values()].filter(({ state }) => state === 'progressing' || state === 'suspended');
    const names = waiting.map((object) => `${nameOf(object, namespace)} (${printable(object.message)})`);
    const status = isOffline
      ? 'still no contact with the cluster'
      : waiting.length > 0
        ? `still waiting for ${listText(names, MAX_NAMED)}`
        : tallyOf([...objects.values()]) || 'still working';
    print(last.elapsedMs + performance.now() - last.at, [style.colours.dim(status)]);
  }, HEARTBEAT_MS).unref();

  const delayTimer = setInterval(
    () => printDelayed(last.elapsedMs + performance.now() - last.at),
    WRITE_BATCH_MS / 2,
  ).unref();

  function printDelayed(elapsedMs: number): void {
    if (elapsedMs - (batchedWrites.at(-1)?.elapsedMs ?? elapsedMs) >= WRITE_BATCH_MS) printBatchedWrites();
    for (const [key, delayed] of delayedStates) {
      // The line is dated by when it was due, so that a replay shows the same time as the run did.
      const dueMs = delayed.elapsedMs + BRIEF_MS;
      if (elapsedMs < dueMs) break;
      delayedStates.delete(key);
      print(dueMs, [objectLine(delayed.object, '', options)]);
    }
  }

  function printBatchedWrites(): void {
    const writes = batchedWrites.splice(0);
    for (const text of writeTexts(
      writes.map(({ object }) => object),
      namespace,
    ))
      print(writes.at(-1)?.elapsedMs ?? 0, [`${style.colours.dim(style.marks.arrow)} ${text}`]);
  }

  function print(elapsedMs: number, [first, ...rest]: readonly string[]): void {
    if (batchedWrites.length > 0) printBatchedWrites();
    const stamp = style.colours.dim(formatDuration(elapsedMs).padStart(6));
    write(`${[`${stamp}  ${first}`, ...rest.map((line) => `${' '.repeat(8)}${line}`)].join('\n')}\n`);
    hasPrinted = true;
    heartbeat.refresh();
  }

  function showStatus(event: StatusEvent): void {
    const { object, elapsedMs } = event;
    const key = keyOf(object);
    const before = objects.get(key);
    objects.set(key, object);
    const hasChanged =
      before?.state !== object.state ||
      before.message !== object.message ||
      before.outage?.extent !== object.outage?.extent;
    if (hasChanged) delayedStates.delete(key);
    if (object.state === 'failed' && !options.continuesAfterFailure) return;
    const isAwaited = before !== undefined || options.isWatch;
    if (hasChanged && object.state === 'progressing' && BRIEF_REASONS.test(object.reason))
      delayedStates.set(key, event);
    else if (hasChanged && (isAwaited || !isReadyByExistingOnly(object)))
      print(elapsedMs, [objectLine(object, object.state === 'progressing' ? '' : object.state, options)]);
    // A cause comes and goes as the kubelet retries. It is printed once, until the object has been ready again.
    const known = (object.state !== 'ready' && printedCauses.get(key)) || new Set<string>();
    printedCauses.set(key, known);
    const mark = style.colours.yellow(style.marks.cause);
    // A warning often ends as the rest of a release starts, so only a watch prints it at once. Other runs report it.
    for (const warning of (options.isWatch && object.warnings) || []) {
      if (!before?.warnings?.includes(warning))
        print(elapsedMs, [`${mark} ${nameOf(object, namespace)}: ${printable(warning)}`]);
    }
    for (const cause of object.causes) {
      const causeKey = causeKeyOf(cause);
      const lead = `${mark} ${nameOf(object, namespace)}:`;
      const lines = messageLines(cause);
      if (!known.has(causeKey)) {
        const details = options.continuesAfterFailure
          ? causeLines(cause, style).slice(1)
          : lines.map((line) => `  ${line}`);
        print(elapsedMs, [`${lead} ${headingOf(cause, style)}`, ...details]);
      } else if (cause.logs && options.continuesAfterFailure && !known.has(`${causeKey} with logs`)) {
        // The log comes a moment after its cause, and no report will soon show it.
        print(elapsedMs, [
          `${lead} the log ends with`,
          ...cause.logs.map((line) => `  ${style.marks.bar} ${printable(line)}`),
        ]);
      }
      // A cause's details are read a moment after the cause itself, so print the lines that are new.
      const lineKeys = lines.map((line) => `${causeKey} ${line.replace(/\d+/g, '')}`);
      const more = lines.filter((_, index) => known.has(causeKey) && !known.has(lineKeys[index] ?? ''));
      if (more.length > 0)
        print(
          elapsedMs,
          more.map((line, index) => (index === 0 ? `${lead} ${line}` : `  ${line}`)),
        );
      for (const each of [causeKey, ...lineKeys]) known.add(each);
      if (cause.logs) known.add(`${causeKey} with logs`);
    }
  }

  return {
    show(event: RunEvent): void {
      if (event.kind === 'Report') {
        printBatchedWrites();
        const [only, ...others] = event.objects;
        if (only && others.length === 0 && isReadyByExistingOnly(only) && !hasPrinted)
          print(event.durationMs, [objectLine(only, only.state, options)]);
        const lines = options.isWatch ? [] : reportLines(event, options);
        if (lines.length > 0) write(`${hasPrinted ? '\n' : ''}${lines.join('\n')}\n`);
        return;
      }
      last = { elapsedMs: event.elapsedMs, at: performance.now() };
      printDelayed(event.elapsedMs);
      if (event.kind === 'Status') showStatus(event);
      if (event.kind === 'Log') print(event.elapsedMs, [logLine(event, style)]);
      if (event.kind === 'Applied' && isReadyByExisting(event.object)) batchedWrites.push(event);
      else if (event.kind === 'Applied')
        print(event.elapsedMs, [
          `${style.colours.dim(style.marks.arrow)} ${nameOf(event.object, namespace)} ${changeText(event.object)}`,
        ]);
      if (event.kind === 'Deleted') {
        objects.delete(keyOf(event.object));
        print(event.elapsedMs, [`${style.colours.dim(style.marks.arrow)} ${nameOf(event.object, namespace)} deleted`]);
      }
      if (event.kind === 'CommandEnded') {
        isCommandRunning = false;
        print(event.elapsedMs, [style.colours.dim(`the command has ended with exit code ${event.exitCode}`)]);
      }
      if (event.kind === 'RollingBack') {
        objects.clear();
        delayedStates.clear();
        printedCauses.clear();
        print(event.elapsedMs, [
          `${style.mark('failed')} ${style.colours.bold(`the rollout has failed: ${event.message}`)}`,
        ]);
      }
      if (event.kind === 'Removed' && objects.delete(keyOf(event.object))) {
        printedCauses.delete(keyOf(event.object));
        delayedStates.delete(keyOf(event.object));
        print(event.elapsedMs, [style.colours.dim(`- ${nameOf(event.object, namespace)} is gone`)]);
      }
      if (event.kind === 'Connection') {
        isOffline = event.state === 'lost';
        print(event.elapsedMs, [
          `${style.colours.yellow(style.marks.cause)} ${isOffline ? 'contact is lost, and the grace clock stopped: ' : ''}${printable(event.message)}`,
        ]);
      }
    },
    close() {
      clearInterval(heartbeat);
      clearInterval(delayTimer);
    },
  };
}

export function logLine({ pod, container, line }: LogEvent, { colours, marks }: Style): string {
  return `${colours.dim(printable(`${pod}/${container} ${marks.bar}`))} ${printable(line)}`;
}

function causeKeyOf({ reason, member, container, message }: Cause): string {
  return `${reason} ${member && keyOf(member)} ${container} ${message.split('\n')[0]?.replace(/\d+/g, '')}`;
}
