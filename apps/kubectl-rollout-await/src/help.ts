import { COMMANDS } from './commands/all.js';
import type { Command } from './commands/command.js';
import { CONNECTION_FLAGS } from './flags/connection.js';
import type { Flag } from './flags/flag.js';

const PLUGIN = 'kubectl rollout-await';
const WIDTH = 80;
const FLAG_COLUMN = 29;

/** Examples first, since most people need no more. */
export function helpFor(command: Command): string {
  const usage = [PLUGIN, command.name, command.operands, '[flags]'].filter(Boolean).join(' ');
  const groups = Object.values(command.groups);
  const others = command.name ? [] : COMMANDS.slice(1);
  return [
    command.summary,
    section(
      'Examples',
      command.examples.flatMap(([words, meaning]) => [`# ${meaning}`, `${PLUGIN} ${words}`]),
    ),
    section('Usage', [
      usage,
      ...(command.operands.includes('TARGETS')
        ? ['TARGETS: TYPE/NAME..., TYPE [NAME...], -l SELECTOR, --all, -A, -f or -k']
        : []),
    ]),
    section(
      'Other commands',
      others.map(({ name, summary }) => `${name.padEnd(9)}${summary}`),
    ),
    ...Object.entries(command.groups).map(([heading, flags]) =>
      flags === CONNECTION_FLAGS
        ? section(
            `${heading}, as in kubectl`,
            wrap(Object.entries(flags).map(([name, { alias }]) => (alias ? `-${alias}` : `--${name}`))),
          )
        : section(
            heading,
            Object.entries(flags).flatMap(([name, flag]) =>
              groups.find((each) => name in each) === flags ? flagLines(name, flag) : [],
            ),
          ),
    ),
  ]
    .filter(Boolean)
    .join('\n\n');
}

function section(heading: string, lines: readonly string[]): string {
  return lines.length > 0 ? [`${heading}:`, ...lines.map((line) => `  ${line}`)].join('\n') : '';
}

function flagLines(name: string, { alias, placeholder, describe }: Flag): readonly string[] {
  const spelling = `${alias ? `-${alias}, ` : ''}--${name}${placeholder ? `=${placeholder}` : ''}`;
  return spelling.length < FLAG_COLUMN - 1
    ? [spelling.padEnd(FLAG_COLUMN) + describe]
    : [spelling, ' '.repeat(FLAG_COLUMN) + describe];
}

function wrap(words: readonly string[]): readonly string[] {
  return words.join(', ').match(new RegExp(`\\S.{0,${WIDTH - 3}}(?= |$)`, 'g')) ?? [];
}
