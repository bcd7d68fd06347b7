import type { Machine } from './machine.js';
import { PROGRAMS } from './programs.js';
import { type Command, parseScript } from './script.js';
import { pause } from './time.js';

const FOREVER = Number.POSITIVE_INFINITY;

const programName = (path: string): string => path.replace(/^\/bin\//, '');

/** runc's error message if the image has no such program. */
export function startFailure([path = '']: readonly string[]): string | undefined {
  const name = programName(path);
  if (PROGRAMS.has(name) || ['sh', 'bash', 'sleep', 'serve'].includes(name)) return undefined;
  const why = path.includes('/') ? `stat ${path}: no such file or directory` : 'executable file not found in $PATH';
  return `unable to start container process: exec: "${path}": ${why}: unknown`;
}

/** A simulated process: nothing is executed on the real machine. */
export class Process {
  readonly exited: Promise<number>;
  private readonly life = new AbortController();
  private finish: (code: number) => void = () => {};
  private trap: string | undefined;
  private termPending = false;
  private interruptWait: (() => void) | undefined;
  private jobs: Promise<unknown>[] = [];
  private lastCode = 0;

  constructor(
    argv: readonly string[],
    private readonly machine: Machine,
    private readonly print: (text: string) => void,
  ) {
    this.exited = new Promise((resolve) => {
      this.finish = resolve;
    });
    void this.run({ words: [...argv], after: ';' }).then((code) => this.exit(code));
  }

  /** SIGTERM. Process 1 ignores it without a trap, and a shell runs its trap only between commands or in `wait`. */
  terminate(): void {
    if (this.trap === undefined) return;
    this.termPending = true;
    this.interruptWait?.();
  }

  kill(): void {
    this.exit(137);
  }

  private exit(code: number): number {
    this.life.abort(code);
    this.finish(code);
    return code;
  }

  private async interpret(script: string): Promise<number> {
    const commands = parseScript(script);
    if ('unsupported' in commands) {
      this.print(`testbed: unsupported shell syntax at: ${commands.unsupported}\n`);
      return 2;
    }
    for (const command of commands) {
      if (this.life.signal.aborted) break;
      if (command.after === (this.lastCode === 0 ? '||' : '&&')) continue;
      if (command.background) this.jobs.push(this.run(command));
      this.lastCode = command.background ? 0 : await this.run(command);
      if (this.termPending) {
        this.termPending = false;
        await this.interpret(this.trap ?? '');
      }
    }
    return this.lastCode;
  }

  private async run(command: Command): Promise<number> {
    const [path = '', ...args] = command.words;
    const name = programName(path);
    switch (name) {
      case 'sh':
      case 'bash':
        return args[0] === '-c' ? this.interpret(args[1] ?? '') : 0;
      case 'exit':
        return this.exit(args[0] === undefined ? this.lastCode : Number(args[0]) & 255);
      case 'exec':
        this.trap = undefined;
        return this.exit(await this.run({ ...command, words: args }));
      case 'trap':
        if (args.slice(1).some((signal) => /^((SIG)?TERM|15)$/.test(signal))) this.trap = args[0];
        return 0;
      case 'sleep':
        return this.sleep(args[0] ?? '');
      case 'wait':
        return this.wait();
      case 'serve':
        return this.interpret('trap "exit 0" TERM; httpd -p 80 -h /www; httpd -p 8080 -h /www; sleep infinity & wait');
      default:
        return this.runProgram(name, args, command.into);
    }
  }

  private runProgram(name: string, args: readonly string[], into: string | undefined): number {
    const program = PROGRAMS.get(name);
    if (!program) {
      this.print(`sh: ${name}: not found\n`);
      return 127;
    }
    if (into === undefined) return program(args, this.machine, this.print);
    const output: string[] = [];
    const code = program(args, this.machine, (text) => output.push(text));
    this.machine.write(into, output.join(''));
    return code;
  }

  private async sleep(duration: string): Promise<number> {
    const seconds = /^inf(inity)?$/.test(duration) ? FOREVER : Number(duration || Number.NaN);
    if (Number.isNaN(seconds)) {
      this.print(`sleep: invalid number '${duration}'\n`);
      return 1;
    }
    await pause(seconds, this.life.signal);
    return 0;
  }

  private wait(): Promise<number> {
    const jobs = this.jobs;
    this.jobs = [];
    return new Promise((resolve) => {
      this.interruptWait = () => resolve(143);
      void Promise.all(jobs).then(() => resolve(0));
    });
  }
}
