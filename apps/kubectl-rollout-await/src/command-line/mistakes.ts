import { InputError } from '@rollout-await/core';
import { builtinByName, closest } from '@rollout-await/core/internal';
import { COMMANDS, OTHER_COMMANDS } from '../commands/all.js';
import { type Command, flagsOf } from '../commands/command.js';
import { NO_COMMAND } from '../commands/run.js';
import type { Typo } from '../process.js';
import { ADVICE_FOR_COMMANDS } from './other-tools.js';

/** Whether the first word looks like a misspelt command. Only the cluster can say that it is not a type. */
export function suspectTypo([word = '', ...others]: readonly string[], hasFiles: boolean): Typo | undefined {
  if (!/^\w+$/.test(word) || builtinByName(word)) return undefined;
  const names = OTHER_COMMANDS.map(({ name }) => name);
  const command = closest(word, names);
  const advice = ADVICE_FOR_COMMANDS.get(word) ?? (command && `Did you mean "${command}"?`);
  if (!advice) return undefined;
  // A type is never followed by files or by TYPE/NAME, so then there is no doubt.
  if (hasFiles || others.some((other) => other.includes('/')))
    throw new InputError(`unknown command "${word}". ${advice}`);
  return { word, advice };
}

/** The error for a flag that this command does not take, naming the commands that do. */
export function misplacedFlagError(name: string, command: Command, typo: Typo | undefined): InputError {
  if (name === 'strict' && Object.hasOwn(flagsOf(command), 'preflight'))
    return new InputError(`${command.name} does not wait, so it has no --strict. Did you mean --preflight=strict?`);
  const owners = COMMANDS.filter((each) => Object.hasOwn(flagsOf(each), name)).map((each) => each.name);
  const elsewhere = owners.length > 0 ? ` It is a flag of ${owners.join(', ')}.` : '';
  return new InputError(`--${name} is not a flag of ${command.name}.${elsewhere}${typo ? ` ${typo.advice}` : ''}`);
}

/** Without `--`, the other program's flags would be parsed as ours, and an error could quote a secret among them. */
export function refuseRunWithoutDashes(words: readonly string[]): void {
  if (words[0] === 'run' && !words.some((word) => /^(--|-h|--help)$/.test(word))) throw new InputError(NO_COMMAND);
}
