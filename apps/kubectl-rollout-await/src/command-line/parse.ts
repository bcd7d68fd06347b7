import type { Arguments, Argv } from 'yargs';
import { COMMANDS, DEFAULT_COMMAND } from '../commands/all.js';
import { type Command, flagsOf } from '../commands/command.js';
import { type Flags, toggle } from '../flags/flag.js';
import type { Typo } from '../process.js';
import { misplacedFlagError, suspectTypo } from './mistakes.js';
import { normalizeFlags } from './normalize.js';
import { newYargs } from './yargs.js';

export interface CommandLine {
  readonly command: Command;
  readonly operands: readonly string[];
  /** For `run`, the words after `--`. */
  readonly commandWords: readonly string[];
  readonly values: Readonly<Record<string, unknown>>;
  readonly suspectedTypo?: Typo | undefined;
  readonly warning?: string | undefined;
}

const GLOBAL_FLAGS: Flags = {
  help: toggle('Show help', { alias: 'h' }),
  version: toggle('Show the version'),
  licenses: toggle('Show the licences of the code in it'),
};

/** The words before `--`. Those after it may be another program's, and may hold a secret. */
export function ownWords(words: readonly string[]): readonly string[] {
  return words.includes('--') ? words.slice(0, words.indexOf('--')) : words;
}

export function parseCommandLine(words: readonly string[]): CommandLine {
  const own = ownWords(words);
  const line = parseWords(own);
  if (line.command.takesCommand) return { ...line, commandWords: words.slice(own.length + 1) };
  return own === words ? line : parseWords(words);
}

/** yargs picks the command, and reads the words with that command's options. */
function parseWords(words: readonly string[]): CommandLine {
  // Flags may come before the command, so spelling them out takes every command's.
  const spelled = normalizeFlags(words, Object.assign({}, GLOBAL_FLAGS, ...COMMANDS.map(flagsOf)));
  const cli = newYargs();
  let line: CommandLine | undefined;
  for (const command of COMMANDS) {
    const names = [command.name, ...(command.synonyms ?? [])];
    const flags = { ...GLOBAL_FLAGS, ...flagsOf(command) };
    const handler = ({ _: positionals, $0: _program, '--': _rest, ...given }: Arguments): void => {
      const isNamed = names.includes(String(positionals[0]));
      const operands = positionals.slice(isNamed ? 1 : 0).map(String);
      const suspectedTypo = isNamed ? undefined : suspectTypo(operands, 'filename' in given || 'kustomize' in given);
      // Unlike yargs's `strictOptions`, this can say which commands take the flag.
      const misplaced = Object.keys(given).find((name) => !Object.hasOwn(flags, name));
      if (misplaced) throw misplacedFlagError(misplaced, command, suspectedTypo);
      line = { command, operands, commandWords: [], values: readValues(given, flags), suspectedTypo };
    };
    const aliases = command === DEFAULT_COMMAND ? [...names, '$0'] : names;
    cli.command(aliases, false, (builder) => declareOptions(builder, flags), handler);
  }
  cli.parseSync(spelled);
  if (!line) throw new Error('yargs chose no command');
  return { ...line, warning: repeatedContext(spelled, line) };
}

/** A shell alias or a wrapper may add a `--context`, and the user then cannot see which cluster is meant. */
function repeatedContext(words: readonly string[], { values }: CommandLine): string | undefined {
  const times = words.filter((word) => /^--context(=|$)/.test(word)).length;
  return times > 1
    ? `--context is given ${times === 2 ? 'twice' : `${times} times`}; the last one, "${values.context}", is used`
    : undefined;
}

/**
 * Every option takes one word, switches too: as a boolean, `--wait=flase` would be false. With `nargs`, yargs also
 * leaves a value's quotes alone. Descriptions are left to help, since declaring them would slow every start.
 */
function declareOptions(builder: Argv, flags: Flags): Argv {
  return builder.nargs(Object.fromEntries(Object.keys(flags).map((name) => [name, 1])));
}

/** Turns the words that were given for each flag into its value. */
function readValues(given: Readonly<Record<string, unknown>>, flags: Flags): CommandLine['values'] {
  return Object.fromEntries(
    Object.entries(given).map(([name, words]) => [name, flags[name]?.read([words].flat().map(String), name)]),
  );
}
