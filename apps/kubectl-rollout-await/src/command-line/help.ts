import { DEFAULT_COMMAND, OTHER_COMMANDS } from '../commands/all.js';
import { type Command, flagsOf } from '../commands/command.js';
import { CHART_FLAGS } from '../flags/chart.js';
import { CONNECTION_FLAGS } from '../flags/connection.js';
import type { Flags } from '../flags/flag.js';
import { newYargs } from './yargs.js';

const PLUGIN = 'kubectl rollout-await';
const WIDTH = 80;
/** Users know these flags from another tool, so they are only named. */
const KNOWN_FROM = new Map<Flags, string>([
  [CHART_FLAGS, 'Helm'],
  [CONNECTION_FLAGS, 'kubectl'],
]);

export function helpFor(command: Command): Promise<string> {
  // yargs would wrap in the middle of a word, so descriptions are kept short instead.
  const cli = newYargs().scriptName('').wrap(null).usageConfiguration({ 'hide-types': true }).usage(opening(command));
  if (command === DEFAULT_COMMAND) for (const { name, summary } of OTHER_COMMANDS) cli.command(name, summary);

  const listed = new Set<string>();
  for (const [heading, flags] of Object.entries(command.groups)) {
    const tool = KNOWN_FROM.get(flags);
    if (tool) {
      const names = Object.entries(flags).map(([name, { alias }]) => (alias ? `-${alias}` : `--${name}`));
      cli.epilogue(section(`${heading}, as in ${tool}`, commaSeparated(names)));
      continue;
    }
    for (const [name, { alias, placeholder, describe }] of Object.entries(flags)) {
      // yargs has no setting for a placeholder, so it is shown as part of the name.
      const shown = placeholder ? `${name}=${placeholder}` : name;
      if (!listed.has(name)) cli.option(shown, { alias, describe, group: `${heading}:` });
      listed.add(name);
    }
  }
  if (command === DEFAULT_COMMAND) cli.epilogue(`\n${section('About', ['--version, --licenses'])}`);
  return cli.getHelp();
}

/** Examples first, since most people need no more. yargs's own section for them comes last. */
function opening(command: Command): string {
  const { name, usage, operands, takesCommand, summary, examples } = command;
  return [
    summary,
    section(
      'Examples',
      examples.flatMap(([words, meaning]) => [`# ${meaning}`, `${PLUGIN} ${words}`]),
    ),
    section('Usage', [
      `${PLUGIN} ${command === DEFAULT_COMMAND ? '' : `${name} `}${usage} [flags]${takesCommand ? ' -- COMMAND...' : ''}`,
      ...(operands === 'targets'
        ? [
            `TARGETS: TYPE/NAME..., TYPE [NAME...], -l, --all, -A, -f, -k${'release' in flagsOf(command) ? ', --release' : ''}`,
          ]
        : []),
    ]),
  ].join('\n\n');
}

function section(heading: string, lines: readonly string[]): string {
  return [`${heading}:`, ...lines.map((line) => `  ${line}`)].join('\n');
}

function commaSeparated(words: readonly string[]): readonly string[] {
  return words.join(', ').match(new RegExp(`\\S.{0,${WIDTH - 3}}(?= |$)`, 'g')) ?? [];
}
