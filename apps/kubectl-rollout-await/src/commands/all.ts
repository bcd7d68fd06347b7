import { apply } from './apply.js';
import type { Command } from './command.js';
import { diff } from './diff.js';
import { migrate } from './migrate.js';
import { replay } from './replay.js';
import { wait } from './wait.js';
import { watch } from './watch.js';
import { why } from './why.js';

/** The default command comes first. */
export const COMMANDS: readonly [Command, ...Command[]] = [wait, apply, diff, migrate, why, watch, replay];
