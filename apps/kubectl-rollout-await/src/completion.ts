import type { Cluster } from '@rollout-await/core';
import { namesOf } from '@rollout-await/core/internal';
import { parseCommandLine } from './command-line.js';
import { COMMANDS } from './commands/all.js';
import { flagsOf } from './commands/command.js';
import { withCluster } from './flags/connection.js';
import type { Flag } from './flags/flag.js';
import { printable } from './output/printable.js';
import type { Io } from './process.js';

/** The last line of an answer, in the protocol that kubectl shares with Cobra. */
const DIRECTIVES = { files: ':0', words: ':4', prefixes: ':6' };
/** The shell is frozen until the answer comes. */
const PATIENCE_MS = 3000;
const TYPES = [
  'deployment',
  'statefulset',
  'daemonset',
  'replicaset',
  'job',
  'cronjob',
  'pod',
  'service',
  'ingress',
  'persistentvolumeclaim',
];

interface Answer {
  /** A tab may follow a candidate, and then its description. */
  readonly candidates: readonly string[];
  readonly directive: string;
}

/** Completes the last word. It never fails: a cluster that cannot be asked has no names to offer. */
export async function complete(words: readonly string[], io: Io): Promise<void> {
  const { candidates, directive } = await answer(words.slice(0, -1), words.at(-1) ?? '', io).catch(() =>
    matching('', []),
  );
  io.stdout.write(`${[...candidates, directive].join('\n')}\n`);
}

function matching(typed: string, candidates: readonly string[]): Answer {
  const matches = candidates.filter((each) => each.startsWith(typed));
  return {
    candidates: matches,
    directive:
      matches.length > 0 && matches.every((each) => each.endsWith('/')) ? DIRECTIVES.prefixes : DIRECTIVES.words,
  };
}

async function answer(before: readonly string[], typed: string, io: Io): Promise<Answer> {
  const everyFlag = COMMANDS.flatMap((command) => Object.entries(flagsOf(command)));
  const named = (word = ''): [string, Flag] | undefined =>
    everyFlag.find(([name, { alias }]) => word === `--${name}` || word === `-${alias}`);
  const [, attachedTo, attached = ''] = /^(--?[\w-]+)=(.*)$/.exec(typed) ?? [];
  const awaitsValue = !attachedTo && named(before.at(-1)) !== undefined && named(before.at(-1))?.[1].bare === undefined;
  const { command, operands, values } = parseCommandLine(awaitsValue ? before.slice(0, -1) : before);
  const flags = flagsOf(command);
  const names = async (type: string): Promise<readonly string[]> => {
    const ask = (cluster: Cluster): Promise<readonly string[]> =>
      namesOf(cluster, type, AbortSignal.timeout(PATIENCE_MS));
    return (await withCluster(values, io, ask)).map(printable);
  };

  if (attachedTo || awaitsValue) {
    const [name = ''] = named(attachedTo ?? before.at(-1)) ?? [];
    if (/FILE|DIR/.test(flags[name]?.placeholder ?? '')) return { candidates: [], directive: DIRECTIVES.files };
    return matching(
      attachedTo ? attached : typed,
      name === 'namespace' ? await names('namespaces') : (flags[name]?.choices ?? []),
    );
  }
  if (typed.startsWith('-'))
    return matching(
      typed,
      Object.entries(flags).map(([name, { describe }]) => `--${name}\t${describe}`),
    );
  if (command.operands === 'FILE') return { candidates: [], directive: DIRECTIVES.files };
  if (!command.operands.includes('TARGETS')) return matching(typed, []);

  const [first] = operands;
  const [type = '', partialName] = typed.split('/');
  if (partialName !== undefined)
    return matching(
      typed,
      (await names(type)).map((name) => `${type}/${name}`),
    );
  if (first && !first.includes('/'))
    return matching(
      typed,
      (await names(first)).filter((name) => !operands.includes(name)),
    );
  const commands = command.name || first ? [] : COMMANDS.slice(1).map(({ name, summary }) => `${name}\t${summary}`);
  return matching(typed, [...commands, ...TYPES.map((each) => `${each}/`)]);
}
