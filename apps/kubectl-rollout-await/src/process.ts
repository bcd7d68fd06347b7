import { fstatSync, writeFileSync } from 'node:fs';
import { constants } from 'node:os';
import { errorReport } from '@rollout-await/core/internal';
import { errorText, printError } from './output/notice.js';
import type { FinalDocument } from './pipeline/document.js';

/** What a command may use of the process. */
export interface Io {
  readonly stdout: NodeJS.WriteStream;
  readonly stderr: NodeJS.WriteStream;
  readonly env: NodeJS.ProcessEnv;
  /** Whether an internal error is printed with its stack: under `-v`, and before the command line has been parsed. */
  showsStacks: boolean;
  /** Aborts at SIGINT or SIGTERM, or when stdout is closed or cannot be written. */
  readonly signal: AbortSignal;
  /** Gives a command's final document to the pipeline that it runs in. */
  readonly publish?: (document: FinalDocument, namespace: string | undefined) => void;
  /** Receives each warning of the run, once it has been shown. */
  readonly onWarning?: (message: string) => void;
  /** The error names it if the cluster turns out to have no resource type of that name. */
  readonly suspectedTypo?: Typo | undefined;
  /** Acts as if the signal, by default SIGINT, had arrived. It is for code that has taken over the keyboard or signals. */
  interrupt(name?: NodeJS.Signals): void;
  /** Until the returned function is called, signals go to the handler and end nothing. */
  divertSignals(handler: (name: NodeJS.Signals) => void): () => void;
}

/** A first word that looks like a misspelling of a command, or is another tool's. */
export interface Typo {
  readonly word: string;
  /** What to write instead, as a sentence. */
  readonly advice: string;
}

/** A command returns this when it was interrupted. The process then exits with 128 plus the signal's number. */
export const INTERRUPTED = 130;

const SIGPIPE = 13;
const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

export function attachToProcess(): { io: Io; exit: (code: number) => Promise<never> } {
  const { stdout, stderr, env } = process;
  const stop = new AbortController();
  let interruptedCode = INTERRUPTED;
  const interrupt = (signalNumber: number): void => {
    if (!stop.signal.aborted) interruptedCode = 128 + signalNumber;
    stop.abort();
  };

  let isDiverted = false;
  const divertSignals: Io['divertSignals'] = (handler) => {
    const names = [...STOP_SIGNALS, 'SIGQUIT'];
    isDiverted = true;
    for (const name of names) process.on(name, handler);
    return () => {
      isDiverted = false;
      for (const name of names) process.off(name, handler);
    };
  };

  for (const name of STOP_SIGNALS) {
    process.on(name, () => {
      if (isDiverted) return;
      // A second signal does not wait for the report.
      if (stop.signal.aborted) process.exit(interruptedCode);
      interrupt(constants.signals[name]);
    });
  }
  let writeFault: NodeJS.ErrnoException | undefined;
  writeWholeChunks(stdout);
  stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (!isClosed(stdout, error)) writeFault ??= error;
    interrupt(SIGPIPE);
  });
  stderr.on('error', () => undefined);
  const io: Io = {
    stdout,
    stderr,
    env,
    showsStacks: true,
    signal: stop.signal,
    interrupt: (name = 'SIGINT') => interrupt(constants.signals[name]),
    divertSignals,
  };
  // Node's own exit code for a crash is 1, which would read as a failed rollout.
  process.on('uncaughtException', (error) => {
    process.once('exit', () => printError(io, errorText(errorReport(error), io)));
    process.exit(2);
  });

  return {
    io,
    async exit(code) {
      await flushed(stdout);
      if (writeFault)
        stderr.write(`error: cannot write to standard output (${writeFault.code}). Check where it is redirected to.\n`);
      await flushed(stderr);
      return process.exit(writeFault ? 2 : code === INTERRUPTED ? interruptedCode : code);
    },
  };
}

/** Whether the error means that the reader has gone, as after `| head` or in a closed terminal. */
function isClosed(stdout: NodeJS.WriteStream, { code }: NodeJS.ErrnoException): boolean {
  return stdout.isTTY || code === 'EPIPE' || code === 'ECONNRESET';
}

/** Makes a full disk an error. Node writes each chunk to a file once, and ignores a partial write. */
function writeWholeChunks(stdout: typeof process.stdout): void {
  if (stdout.isTTY) return;
  const stats = fstatSync(stdout.fd);
  if (!stats.isFile() && !stats.isCharacterDevice()) return;
  stdout._write = (chunk: Uint8Array, _, done) => {
    try {
      writeFileSync(stdout.fd, chunk);
    } catch (error) {
      return done(error as Error);
    }
    return done();
  };
}

/** Exiting discards what a slow pipe has not yet taken. */
function flushed(stream: NodeJS.WriteStream): Promise<unknown> {
  return new Promise((resolve) => stream.write('', resolve));
}
