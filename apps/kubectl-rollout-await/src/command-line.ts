import { InputError } from '@rollout-await/core';
import { builtinByName, closest } from '@rollout-await/core/internal';
import { Parser } from 'yargs/helpers';
import { COMMANDS } from './commands/all.js';
import { type Command, flagsOf } from './commands/command.js';
import { type Flags, spellOut, toggle } from './flags/flag.js';

export interface CommandLine {
  readonly command: Command;
  readonly operands: readonly string[];
  readonly values: Readonly<Record<string, unknown>>;
  /** The command that the first word may have been meant for, if it turns out not to be a type. */
  readonly meant?: string | undefined;
}

const META_FLAGS: Flags = { help: toggle('Show help', { alias: 'h' }), version: toggle('Show the version') };
/** What people who know other tools will try. */
const WAIT_SYNONYMS = ['wait', 'status'];

export function parseCommandLine(words: readonly string[]): CommandLine {
  if (words[0] === 'help' || words[0] === 'version') return parseCommandLine([...words.slice(1, 2), `--${words[0]}`]);
  // Flags may come before the command, so finding it takes every command's flags.
  const everything = split(words, Object.assign({}, ...COMMANDS.map(flagsOf), META_FLAGS));
  const first = String(everything._[0] ?? '');
  const named = WAIT_SYNONYMS.includes(first) ? COMMANDS[0] : COMMANDS.slice(1).find(({ name }) => name === first);
  const meant =
    named || !/^\w+$/.test(first) || builtinByName(first)
      ? undefined
      : closest(
          first,
          COMMANDS.slice(1).map(({ name }) => name),
        );
  // A type is never followed by files or by TYPE/NAME, so then there is no doubt.
  if (meant && (everything.filename || everything.kustomize || String(everything._[1]).includes('/')))
    throw new InputError(`unknown command "${first}". Did you mean "${meant}"?`);

  const command = named ?? COMMANDS[0];
  const flags = { ...flagsOf(command), ...META_FLAGS };
  const stray = Object.keys(everything).find((name) => name !== '_' && !(name in flags));
  if (stray) {
    const owners = COMMANDS.filter((each) => stray in flagsOf(each)).map(({ name }) => name || 'wait');
    throw new InputError(
      `--${stray} is not a flag of ${command.name || 'wait'}, but of ${owners.join(', ')}.${meant ? ` Did you mean "${meant}"?` : ''}`,
    );
  }
  const parsed = split(words, flags);
  const given = Object.entries(flags).filter(([name]) => parsed[name] !== undefined);
  const values = Object.fromEntries(given.map(([name, { read }]) => [name, read([parsed[name]].flat(), name)]));
  return { command, operands: parsed._.slice(named ? 1 : 0).map(String), values, meant };
}

function split(words: readonly string[], flags: Flags): ReturnType<typeof Parser> {
  // yargs takes a pair of quotes off a value, which would break `'a' in data && data.a == 'b'`. So it gets one to take.
  const quoted = spellOut(words, flags).map((word) => word.replace(/^(--[^=]+=)(.*)$/s, '$1"$2"'));
  return Parser(quoted, {
    string: Object.keys(flags),
    configuration: { 'camel-case-expansion': false, 'dot-notation': false, 'parse-positional-numbers': false },
  });
}
