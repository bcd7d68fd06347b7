import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Machine } from '../src/node/machine.js';
import { Process } from '../src/node/process.js';

function sh(script: string, machine = new Machine()): { process: Process; seen: { code?: number; output: string } } {
  const seen: { code?: number; output: string } = { output: '' };
  const process = new Process(['sh', '-c', script], machine, (text) => {
    seen.output += text;
  });
  void process.exited.then((code) => Object.assign(seen, { code }));
  return { process, seen };
}

beforeEach(() => void vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

test.for<[string, number, string]>([
  [`echo "a; b" 'c  d' e\\ f >&2; exit 3; echo never`, 3, 'a; b c  d e f\n'],
  ['false && echo no || echo yes\ntrue || echo no', 0, 'yes\n'],
  ['echo -e "\\033[31mred"', 0, '\x1b[31mred\n'],
  ['echo hi >/tmp/a; [ -e /tmp/a ] && cat /tmp/a; rm /tmp/a; test -f /tmp/a', 1, 'hi\n'],
  ['nope', 127, 'sh: nope: not found\n'],
  ['echo $(date)', 2, 'testbed: unsupported shell syntax at: $(date)\n'],
  ['echo a 2>/dev/null', 2, 'testbed: unsupported shell syntax at: 2>/dev/null\n'],
  ['while true; do :; done', 2, 'testbed: unsupported shell syntax at: while true; do :; done\n'],
])('%j exits with %d', async ([script, code, output]) => {
  const { seen } = sh(script);
  await vi.runAllTimersAsync();
  expect(seen).toEqual({ code, output });
});

test('a volume outlives the run, and other files do not', async () => {
  const mounts = new Map([['/data', new Map<string, string>()]]);
  await sh('touch /data/a /database', new Machine(mounts)).process.exited;
  const next = new Machine(mounts);
  expect([next.read('/data/a'), next.read('/database')]).toEqual(['', undefined]);
});

test('serve answers its three paths until SIGTERM', async () => {
  const machine = new Machine();
  const { process } = sh('exec serve', machine);
  await vi.advanceTimersByTimeAsync(1000);
  expect(['/', '/healthz', '/readyz', '/x'].map((path) => machine.request(80, path))).toEqual([200, 200, 200, 404]);
  expect(machine.request(81, '/')).toBeUndefined();
  process.terminate();
  expect(await process.exited).toBe(0);
});

test('a trap can take its time', async () => {
  const { process, seen } = sh('trap "sleep 5; exit 7" TERM; sleep 100 & wait');
  await vi.advanceTimersByTimeAsync(1000);
  process.terminate();
  await vi.advanceTimersByTimeAsync(4000);
  expect(seen.code).toBeUndefined();
  await vi.advanceTimersByTimeAsync(1000);
  expect(seen.code).toBe(7);
});

test('without a trap only SIGKILL ends it', async () => {
  const { process, seen } = sh('sleep 100; echo never');
  process.terminate();
  await vi.advanceTimersByTimeAsync(1000);
  expect(seen.code).toBeUndefined();
  process.kill();
  await vi.runAllTimersAsync();
  expect(seen).toEqual({ code: 137, output: '' });
});
