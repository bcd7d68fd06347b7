import { spawn } from '@lydell/node-pty';
import xterm from '@xterm/headless';
import type { RunOptions } from './child.js';
import { until } from './until.js';

export const KEYS = { enter: '\r', tab: '\t', ctrlC: '\x03', ctrlZ: '\x1a' };

/** A shell script in a real pseudo-terminal, and a terminal emulator that reads what it shows. */
export class Terminal {
  private readonly emulator = new xterm.Terminal({ cols: 80, rows: 24, allowProposedApi: true });
  private readonly pty: ReturnType<typeof spawn>;
  private hasEnded = false;
  /** Every byte so far. */
  raw = '';

  constructor(script: string, { env, cwd }: RunOptions) {
    const defined = Object.entries(env ?? {}).filter(([, value]) => value !== undefined);
    this.pty = spawn('sh', ['-c', script], {
      cols: 80,
      rows: 24,
      cwd,
      env: Object.fromEntries(defined),
      name: env?.TERM,
    });
    this.pty.onData((data) => {
      this.raw += data;
      this.emulator.write(data);
    });
    this.pty.onExit(() => {
      this.hasEnded = true;
    });
  }

  /** The screen with its scrollback, where wrapped lines are whole again. */
  text(): string {
    const { active } = this.emulator.buffer;
    const lines = Array.from({ length: active.length }, (_, row) => active.getLine(row));
    return lines
      .map((line, row) =>
        lines[row + 1]?.isWrapped
          ? line?.translateToString()
          : `${line?.translateToString(true, 0, this.emulator.cols)}\n`,
      )
      .join('')
      .trimEnd();
  }

  get isFullScreen(): boolean {
    return this.emulator.buffer.active.type === 'alternate';
  }

  /** Resolves to the text once it matches. */
  async shows(pattern: string | RegExp): Promise<string> {
    const matches = (text: string): boolean =>
      typeof pattern === 'string' ? text.includes(pattern) : pattern.test(text);
    return until(() => matches(this.text()) && this.text(), { describe: () => `${pattern} in:\n${this.text()}` });
  }

  type(keys: string): void {
    this.pty.write(keys);
  }

  resize(columns: number, rows: number): void {
    this.emulator.resize(columns, rows);
    this.pty.resize(columns, rows);
  }

  close(): void {
    try {
      if (!this.hasEnded) process.kill(-this.pty.pid, 'SIGKILL');
    } catch (error) {
      // The shell may have ended a moment before node-pty reports it.
      if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
    }
  }
}
