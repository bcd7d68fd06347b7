import type { ObjectReport, Report, RunEvent } from '@rollout-await/core';
import { formatDuration } from '@rollout-await/core/internal';
import { warn } from '../output/notice.js';
import { objectLine, type TextContext } from '../output/object-text.js';
import { isReadyByExistingOnly, reportLines } from '../output/report-text.js';
import type { View } from '../output/view.js';
import { changeText, nameOf } from '../output/wording.js';
import { writeTexts } from '../output/write-text.js';
import type { Io } from '../process.js';
import type { LiveFrame } from '../tui/inline/live-frame.js';

interface InlineOptions extends TextContext {
  /** The run's own clock, if it differs from the wall clock, as in a replay. */
  readonly elapsedMs?: (() => number) | undefined;
}

/** A run that ends within this time never loads ink. */
const SHOW_AFTER_MS = 150;

/** A frame that is redrawn while the run lasts, and is then replaced by the report. If ink cannot load, `plain` is used. */
export function inlineView(options: InlineOptions, io: Io, plain: () => View): View {
  const backlog: RunEvent[] = [];
  let last = { elapsedMs: 0, at: performance.now() };
  const elapsedMs = options.elapsedMs ?? ((): number => last.elapsedMs + performance.now() - last.at);
  let timer: NodeJS.Timeout | undefined;
  let frame: LiveFrame | undefined;
  let fallback: View | undefined;
  let isClosed = false;

  async function open(): Promise<void> {
    const { liveFrame, loadLayoutEngine } = await import('../tui/inline/live-frame.js');
    await loadLayoutEngine();
    if (isClosed) return;
    frame = liveFrame({ ...options, elapsedMs }, io);
    for (const event of backlog.splice(0)) frame.show(event);
  }

  function fallBack(error: unknown): void {
    if (isClosed) return;
    const [why] = (error instanceof Error ? error.message : String(error)).split('\n');
    warn(io, `the live view could not be loaded, so progress is shown as plain text: ${why}`);
    fallback = plain();
    for (const event of backlog.splice(0)) fallback.show(event);
  }

  function close(): void {
    isClosed = true;
    clearTimeout(timer);
    frame?.close();
    frame = undefined;
    fallback?.close?.();
  }

  return {
    show(event) {
      if (fallback) return fallback.show(event);
      if (event.kind === 'Report') {
        close();
        for (const line of closingLines(event, options)) io.stdout.write(`${line}\n`);
        return;
      }
      // Until the cluster has shown something, a credential plugin or --confirm may be asking a question.
      if (event.kind === 'Warning' || event.kind === 'Foreseen') return;
      last = { elapsedMs: event.elapsedMs, at: performance.now() };
      if (frame) frame.show(event);
      else backlog.push(event);
      timer ??= setTimeout(() => open().catch(fallBack), SHOW_AFTER_MS);
    },
    close,
  };
}

/** The frame is erased at the end, so the objects that succeeded are listed before the report. */
export function closingLines(report: Report, context: TextContext): readonly string[] {
  const { style, namespace } = context;
  const after = report.objects.length === 1 ? ` after ${formatDuration(report.durationMs)}` : '';
  const lineOf = (object: ObjectReport): readonly string[] => {
    const { state, change, reason } = object;
    const name = nameOf(object, namespace);
    if (object.deleted && state === 'ready') return [`${style.mark(state)} ${style.colours.bold(name)} deleted`];
    if (state !== 'ready' && state !== 'unverified')
      return change ? [`${style.colours.dim(style.marks.arrow)} ${name} ${changeText(object)}`] : [];
    if (change && reason === 'Exists')
      return [`${style.mark(state)} ${style.colours.bold(name)} ${changeText(object)}`];
    return [objectLine(object, `${change ? `${changeText(object)}, ` : ''}${state}${after}`, context)];
  };
  const counted = report.objects.length > 1 ? report.objects.filter(isReadyByExistingOnly) : [];
  const writes = writeTexts(
    counted.flatMap((object) => (object.change ? { ...object, change: object.change } : [])),
    namespace,
  );
  const listed = report.objects.filter((object) => counted.length === 0 || !isReadyByExistingOnly(object));
  const settled = [...writes.map((text) => `${style.mark('ready')} ${text}`), ...listed.flatMap(lineOf)];
  const rest = reportLines(report, context);
  return [...settled, ...(settled.length > 0 && rest.length > 1 ? [''] : []), ...rest];
}
