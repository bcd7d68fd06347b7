import { API_VERSION, errorReport } from '@rollout-await/core/internal';
import { Parser } from 'yargs/helpers';
import { COMMANDS } from './commands/all.js';
import { type Command, flagsOf } from './commands/command.js';
import { type Flags, spellOut, toggle } from './flags/flag.js';
import { helpFor } from './help.js';
import { present } from './output/present.js';
import type { Io } from './process.js';

declare const PLUGIN_VERSION: string;

const META_FLAGS: Flags = { help: toggle('Show help', { alias: 'h' }), version: toggle('Show the version') };

/** Runs one command line and resolves to its exit code. */
export async function runCli(words: readonly string[], io: Io): Promise<number> {
  try {
    const { command, operands, values } = parseCommandLine(words);
    if (values.version || values.help) {
      io.stdout.write(`${values.version ? `kubectl-rollout-await ${PLUGIN_VERSION}` : helpFor(command)}\n`);
      return 0;
    }
    return await command.run(operands, values, io);
  } catch (error) {
    // A script that asked for JSON gets it, even if the rest of its command line made no sense.
    const output = /(?:^| )(?:-o|--output)[= ]?(jsonl?)(?: |$)/.exec(words.join(' '))?.[1] as
      | 'json'
      | 'jsonl'
      | undefined;
    const ending = io.signal.aborted
      ? { outcome: 'interrupted' as const }
      : { outcome: 'error' as const, error: errorReport(error) };
    return present(
      [{ apiVersion: API_VERSION, kind: 'Report', durationMs: 0, objects: [], ...ending }],
      { output: output ?? 'plain' },
      io,
    );
  }
}

export function parseCommandLine(words: readonly string[]): {
  command: Command;
  operands: readonly string[];
  values: Record<string, unknown>;
} {
  if (words[0] === 'help') return parseCommandLine([...words.slice(1, 2), '--help']);
  // Flags may come before the command, so finding it takes every command's flags.
  const [first] = split(words, Object.assign({}, ...COMMANDS.map(flagsOf), META_FLAGS))._;
  const named = COMMANDS.find(({ name }) => name !== '' && name === first);
  const command = named ?? COMMANDS[0];
  const flags = { ...flagsOf(command), ...META_FLAGS };
  const parsed = split(words, flags);
  const given = Object.entries(flags).filter(([name]) => parsed[name] !== undefined);
  const values = Object.fromEntries(given.map(([name, { read }]) => [name, read([parsed[name]].flat(), name)]));
  return { command, operands: parsed._.slice(named ? 1 : 0).map(String), values };
}

function split(words: readonly string[], flags: Flags): ReturnType<typeof Parser> {
  return Parser([...spellOut(words, flags)], {
    string: Object.keys(flags),
    configuration: { 'camel-case-expansion': false, 'dot-notation': false, 'parse-positional-numbers': false },
  });
}
