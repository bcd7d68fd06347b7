import { randomBytes } from 'node:crypto';
import { EventEmitter } from 'node:events';
import type { V1ContainerStateTerminated } from '@kubernetes/client-node';
import type { Raw } from '../raw.js';
import type { ContainerSpec } from './host.js';
import type { Machine } from './machine.js';
import { Process, startFailure } from './process.js';
import { timestamp } from './time.js';

export interface LogLine {
  readonly at: Date;
  /** With its newline, if it has one. */
  readonly text: string;
}

export type Terminated = Raw<V1ContainerStateTerminated>;

const CREATE_FAILED = 'failed to create containerd task: failed to create shim task: OCI runtime create failed';

/** One run of a container, from start to exit. */
export class Run extends EventEmitter<{ line: [LogLine]; end: [] }> {
  readonly id = `containerd://${randomBytes(32).toString('hex')}`;
  readonly startedAt = timestamp();
  readonly log: LogLine[] = [];
  readonly process: Process | undefined;
  readonly ended: Promise<void>;
  terminated: Terminated | undefined;

  constructor(
    readonly spec: ContainerSpec,
    readonly machine: Machine,
  ) {
    super();
    const given = [...(spec.command ?? []), ...(spec.args ?? [])];
    const argv = given.length > 0 ? given : ['serve'];
    const failure = startFailure(argv);
    if (failure) {
      const message = `${CREATE_FAILED}: runc create failed: ${failure}`;
      this.end({ exitCode: 128, reason: 'StartError', message, startedAt: '1970-01-01T00:00:00Z' });
      this.ended = Promise.resolve();
      return;
    }
    this.process = new Process(argv, machine, (text) => this.print(text));
    this.ended = this.process.exited.then((exitCode) => {
      this.end({
        exitCode,
        reason: exitCode === 0 ? 'Completed' : 'Error',
        message: this.terminationMessage(exitCode),
      });
    });
  }

  private print(output: string): void {
    for (const text of output.match(/[^\n]*\n|[^\n]+/g) ?? []) {
      const line = { at: new Date(), text };
      this.log.push(line);
      this.emit('line', line);
    }
  }

  private terminationMessage(exitCode: number): string | undefined {
    const written = this.machine.read(this.spec.terminationMessagePath ?? '/dev/termination-log');
    if (written || exitCode === 0 || this.spec.terminationMessagePolicy !== 'FallbackToLogsOnError') return written;
    const tail = this.log.slice(-80).map(({ text }) => text);
    return tail.join('').slice(-2048) || undefined;
  }

  private end(how: Terminated): void {
    this.terminated = { startedAt: this.startedAt, finishedAt: timestamp(), containerID: this.id, ...how };
    this.emit('end');
  }
}
