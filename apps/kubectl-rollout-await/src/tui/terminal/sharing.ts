import type { ChildProcess } from 'node:child_process';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';

/** Hands what is written to stderr to `receive`, if it would land on the terminal. Returns how to stop. */
export function divertStderr(
  stderr: NodeJS.WriteStream,
  receive: (text: string, write: (text: string) => void) => void,
): () => void {
  if (!stderr.isTTY) return () => undefined;
  const { write } = stderr;
  stderr.write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
    receive(Buffer.from(chunk).toString(), (text) => write.call(stderr, text));
    const done = rest.at(-1);
    if (typeof done === 'function') done();
    return true;
  };
  return () => {
    stderr.write = write;
  };
}

/** A credential plugin shares the terminal and may prompt, at any time that a token expires. Returns how to stop. */
export function yieldToChildren(leave: () => void, resume: () => void): () => void {
  const running = new Set<ChildProcess>();
  const onChild = (message: unknown): void => {
    const child = (message as { process: ChildProcess }).process;
    if (running.add(child).size === 1) leave();
    child.once('close', () => running.delete(child) && running.size === 0 && resume());
  };
  subscribe('child_process', onChild);
  return () => {
    unsubscribe('child_process', onChild);
    running.clear();
  };
}
