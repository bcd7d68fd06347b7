import type { ChildProcess } from 'node:child_process';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';

/** If stderr is a terminal, passes what is written to it to `receive` instead. Returns a function that undoes this. */
export function divertStderr(stderr: NodeJS.WriteStream, receive: (text: string) => void): () => void {
  if (!stderr.isTTY) return () => undefined;
  const { write } = stderr;
  stderr.write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
    receive(Buffer.from(chunk).toString());
    const done = rest.at(-1);
    if (typeof done === 'function') done();
    return true;
  };
  return () => {
    stderr.write = write;
  };
}

/**
 * Calls back when the first child process starts, and when the last one ends. A credential plugin shares the terminal,
 * and may prompt whenever a token expires. Returns a function that unsubscribes.
 */
export function onChildProcesses(onFirstStart: () => void, onLastEnd: () => void): () => void {
  const running = new Set<ChildProcess>();
  const onChild = (message: unknown): void => {
    const child = (message as { process: ChildProcess }).process;
    if (running.add(child).size === 1) onFirstStart();
    child.once('close', () => running.delete(child) && running.size === 0 && onLastEnd());
  };
  subscribe('child_process', onChild);
  return () => {
    unsubscribe('child_process', onChild);
    running.clear();
  };
}
