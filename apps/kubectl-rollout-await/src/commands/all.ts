import type { Command } from './command.js';
import { wait } from './wait.js';

/** The default command comes first. */
export const COMMANDS: readonly [Command, ...Command[]] = [wait];
