import type { DiffReport, Outcome, Report, RunEvent } from '@rollout-await/core';
import { diffLines } from '../output/diff-text.js';
import { writeJson } from '../output/json.js';
import { errorText, printError, warn } from '../output/notice.js';
import type { TextContext } from '../output/object-text.js';
import { logLine, plainView } from '../output/plain.js';
import { preflightLines } from '../output/preflight-text.js';
import { problemLines, reportLines } from '../output/report-text.js';
import { styleFor } from '../output/style.js';
import { isInteractive } from '../output/terminal.js';
import type { View } from '../output/view.js';
import { type Where, whereText } from '../output/where.js';
import { type FinalDocument, isDiff, rollbackIn } from '../pipeline/document.js';
import { INTERRUPTED, type Io, type Typo } from '../process.js';
import { inlineView } from './inline-view.js';

export interface Presentation {
  readonly output?: 'json' | 'jsonl' | 'plain' | undefined;
  readonly quiet?: boolean | undefined;
  readonly confirm?: boolean | undefined;
  readonly 'keep-going'?: boolean | undefined;
  /** Whether the run is a `watch`, which goes on until the user quits. */
  readonly isWatch?: boolean;
  /** Another program shares the terminal, and may ask questions on it. */
  readonly isRun?: boolean;
  /** Names in this namespace are shown without it. */
  readonly namespace?: string | undefined;
  /** The context and namespace, for the first line and the JSON. */
  readonly where?: Where | undefined;
  readonly logs?: string | undefined;
  /** The time at which the report was made, so that times can be shown as ages. */
  readonly now?: number | undefined;
  /** The run's own clock, if it differs from the wall clock, as in a replay. */
  readonly elapsedMs?: () => number;
}

export const EXIT_CODES: Readonly<Record<Outcome, number>> = {
  ready: 0,
  failed: 1,
  error: 2,
  timeout: 3,
  pending: 3,
  interrupted: INTERRUPTED,
};

/** Shows a run in the form that the flags ask for, and resolves to its exit code. */
export async function present(
  events: AsyncIterable<RunEvent> | Iterable<RunEvent>,
  presentation: Presentation,
  io: Io,
): Promise<number> {
  if (presentation.output !== 'jsonl') announce(presentation, io);
  const views = [...textViews(presentation, io), noticeView(presentation, io), ...jsonViews(presentation, io)];
  try {
    for await (const event of events) {
      const shown = event.kind === 'Report' ? withContextAndNamespace(event, presentation) : event;
      for (const view of views) view.show(shown);
      if (event.kind === 'Report') return event.run?.exitCode || EXIT_CODES[event.outcome];
    }
    throw new Error('the run ended without a report');
  } finally {
    for (const view of views) view.close?.();
  }
}

/** Shows the result of a command that has no event stream. */
export function presentDocument<Result extends FinalDocument>(
  result: Result,
  linesOf: (document: Result, context: TextContext) => readonly string[],
  presentation: Presentation,
  io: Io,
): void {
  const { output, quiet, namespace, now } = presentation;
  const document = withContextAndNamespace(result, presentation);
  if (output === 'json' || output === 'jsonl') writeJson(io, document, output);
  else if (!quiet) {
    // A table gets no context line, so that its heading stays its first line.
    if (isDiff(document) || !('command' in document)) announce(presentation, io);
    io.stdout.write(`${linesOf(document, { style: styleFor(io.stdout, io.env), namespace, now }).join('\n')}\n`);
  }
  for (const warning of document.warnings ?? []) showWarning(io, warning);
  printProblemsAndPublish(document, presentation, io);
}

function showWarning(io: Io, message: string): void {
  warn(io, message);
  io.onWarning?.(message);
}

/** Prints the context and namespace as the first line, so that a user notices the wrong cluster at once. */
export function announce({ where, quiet, output }: Presentation, io: Io): void {
  const stream = output?.startsWith('json') ? io.stderr : io.stdout;
  if (where && !quiet && !io.suspectedTypo)
    stream.write(`${styleFor(stream, io.env).colours.dim(`# ${whereText(where)}`)}\n`);
}

function withContextAndNamespace<Result extends FinalDocument>(document: Result, { where }: Presentation): Result {
  return where ? { ...document, context: where.context, namespace: where.namespace } : document;
}

export function presentDiff(report: DiffReport, presentation: Presentation, io: Io): void {
  presentDocument(report, diffLines, presentation, io);
}

function printProblemsAndPublish(document: FinalDocument, { namespace }: Presentation, io: Io): void {
  const context = { style: styleFor(io.stderr, io.env), namespace };
  const rollback = rollbackIn(document);
  for (const { error, problems = [] } of rollback ? [document, rollback] : [document]) {
    for (const problem of problems) io.stderr.write(`${problemLines(problem, context).join('\n')}\n`);
    const prefix = error === document.error ? '' : 'in the rollback: ';
    if (error) printError(io, `${prefix}${typoText(error, io.suspectedTypo) ?? errorText(error, io)}`);
  }
  io.publish?.(document, namespace);
}

function typoText({ unknownType }: NonNullable<Report['error']>, typo: Typo | undefined): string | undefined {
  if (!typo || unknownType !== typo.word) return undefined;
  return `"${typo.word}" is neither a command nor a resource type. ${typo.advice}`;
}

function textViews(
  {
    output,
    quiet,
    namespace,
    isWatch,
    isRun,
    elapsedMs,
    confirm: asksFirst,
    'keep-going': keepGoing,
    logs,
  }: Presentation,
  io: Io,
): readonly View[] {
  if (output === 'jsonl' || (output === 'json' && quiet)) return [];
  // Beside a JSON report, progress still shows in a CI log.
  const stream = output === 'json' ? io.stderr : io.stdout;
  const context = { style: styleFor(stream, io.env), namespace };
  const write = (text: string): void => void stream.write(text);
  const plain = (): View =>
    plainView({ ...context, write, isWatch, isRun, asksFirst, continuesAfterFailure: keepGoing || isWatch || isRun });
  if (!output && !quiet && !isWatch && !isRun && !logs && isInteractive(io))
    return [inlineView({ ...context, elapsedMs }, io, plain)];
  if (!quiet) return [plain()];
  const show = (event: RunEvent): void => {
    if (event.kind === 'Log') write(`${logLine(event, context.style)}\n`);
    if (event.kind === 'Report' && event.outcome !== 'ready')
      for (const line of reportLines(event, context)) write(`${line}\n`);
  };
  return [{ show }];
}

function noticeView(presentation: Presentation, io: Io): View {
  return {
    show(event) {
      if (event.kind === 'Warning') showWarning(io, event.message);
      if (event.kind === 'Foreseen') {
        const context = { style: styleFor(io.stderr, io.env), namespace: presentation.namespace };
        io.stderr.write(`${preflightLines(event, context).join('\n')}\n`);
      }
      if (event.kind === 'Report') printProblemsAndPublish(event, presentation, io);
    },
  };
}

function jsonViews({ output }: Presentation, io: Io): readonly View[] {
  if (output !== 'json' && output !== 'jsonl') return [];
  return [
    { show: (event) => (output === 'jsonl' || event.kind === 'Report' ? writeJson(io, event, output) : undefined) },
  ];
}
