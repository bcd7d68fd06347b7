// The parent of every testbed process. Its channel to the owner closes however the owner ends, SIGKILL included,
// and it then ends them all and removes their folder.
import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, openSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { ProgramExit, SupervisorCommand } from './supervisor.js';

const folder = process.argv[2];
if (!folder) throw new Error('the supervisor needs a folder');
const children = new Map<string, ChildProcess>();
let ending = false;

const handle = (message: SupervisorCommand): void => {
  if (ending) return;
  if (message.type === 'kill') {
    children.get(message.name)?.kill('SIGKILL');
    return;
  }
  const { name, command, args, env } = message.program;
  const log = openSync(join(folder, `${name}.log`), 'a');
  const child = spawn(command, args, { cwd: folder, env, stdio: ['ignore', log, log] });
  closeSync(log);
  children.set(name, child);
  const exited = (how: string): void => {
    children.delete(name);
    if (ending) end();
    else process.send?.({ name, how } satisfies ProgramExit, undefined, undefined, () => {});
  };
  child.on('error', (error) => exited(error.message));
  child.on('exit', (code, signal) => exited(signal ?? `exit code ${code}`));
};

const end = (): void => {
  ending = true;
  for (const child of children.values()) child.kill('SIGKILL');
  if (children.size > 0) return;
  rmSync(folder, { recursive: true, force: true });
  process.exit();
};

process.on('message', handle);
for (const event of ['disconnect', 'SIGINT', 'SIGTERM', 'SIGHUP']) process.on(event, end);
if (!process.connected) end(); // The owner died while this module was loading.
