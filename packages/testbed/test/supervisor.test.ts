import { type ChildProcess, spawn } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'rolldown';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';

const root = mkdtempSync(join(tmpdir(), 'supervisor-'));
const OWNER = `
  import { startSupervisor } from './supervisor.js';
  const supervisor = startSupervisor(process.argv[2]);
  supervisor.start({ name: 'child', command: '/bin/sh', args: ['-c', 'echo $$ $PPID; exec /bin/sleep 600'] });
  process.stdin.once('data', () => supervisor.stop());`;

// The supervisor is a process of its own, so it has to be JavaScript.
beforeAll(async () => {
  const input = ['supervisor', 'supervisor-main'].map((name) =>
    fileURLToPath(new URL(`../src/${name}.ts`, import.meta.url)),
  );
  await build({ input, platform: 'node', output: { dir: root, format: 'esm' } });
  writeFileSync(join(root, 'package.json'), '{"type":"module"}');
  writeFileSync(join(root, 'owner.js'), OWNER);
});
afterAll(() => rmSync(root, { recursive: true }));

function isAlive(pid: number): boolean {
  try {
    process.kill(pid, 0);
    // Where nothing reaps orphans, as in some containers, the dead stay listed.
    return process.platform !== 'linux' || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

test.for<[string, (owner: ChildProcess, supervisor: number) => unknown]>([
  ['stop()', (owner) => owner.stdin?.write('stop')],
  ['Ctrl-C', (owner) => process.kill(-Number(owner.pid), 'SIGINT')],
  ['SIGKILL of the owner', (owner) => owner.kill('SIGKILL')],
  ["SIGKILL of the owner's whole group", (owner) => process.kill(-Number(owner.pid), 'SIGKILL')],
  ['SIGKILL of the supervisor', (_, supervisor) => process.kill(supervisor, 'SIGKILL')],
])('nothing is left after %s', async ([, end]) => {
  const folder = mkdtempSync(join(root, 'state-'));
  const owner = spawn(process.execPath, [join(root, 'owner.js'), folder], { detached: true });
  onTestFinished(() => void owner.kill('SIGKILL'));
  const timeout = 20_000;
  const [child, supervisor] = await vi.waitFor((): [number, number] => {
    const pids = /^(\d+) (\d+)\n/.exec(readFileSync(join(folder, 'child.log'), 'utf8'));
    if (!pids) throw new Error('the child has not started');
    return [Number(pids[1]), Number(pids[2])];
  }, timeout);
  const remains = (): boolean[] => [isAlive(child), isAlive(supervisor), existsSync(folder)];
  expect(remains()).toEqual([true, true, true]);

  end(owner, supervisor);
  await expect.poll(remains, { timeout }).toEqual([false, false, false]);
});
