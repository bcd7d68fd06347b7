import { type Cluster, releaseHistory } from '@rollout-await/core';
import { namesOf } from '@rollout-await/core/internal';
import type { Argv } from 'yargs';
import { COMMANDS, DEFAULT_COMMAND, OTHER_COMMANDS } from '../commands/all.js';
import { flagsOf } from '../commands/command.js';
import { withCluster } from '../flags/connection.js';
import type { Flag, Flags } from '../flags/flag.js';
import { printable } from '../output/printable.js';
import type { Io } from '../process.js';
import { parseCommandLine } from './parse.js';
import { newYargs } from './yargs.js';

/** The last line of an answer, in the protocol that kubectl shares with Cobra. */
const DIRECTIVES = { files: ':0', words: ':4', prefixes: ':6' };
/** The shell is frozen until the answer comes. */
const CLUSTER_TIMEOUT_MS = 3000;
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

interface Completions {
  /** A tab may follow a candidate, and then its description. */
  readonly candidates: readonly string[];
  readonly directive: string;
}

const FILES: Completions = { candidates: [], directive: DIRECTIVES.files };

/** Completes the last word. It never fails: a cluster that cannot be asked has no names to offer. */
export async function complete(words: readonly string[], io: Io): Promise<void> {
  const { candidates, directive } = await answer(words.slice(0, -1), words.at(-1) ?? '', io).catch(() =>
    matching('', []),
  );
  io.stdout.write(`${[...candidates, directive].join('\n')}\n`);
}

function matching(typed: string, candidates: readonly string[]): Completions {
  const matches = candidates.filter((each) => each.startsWith(typed));
  return {
    candidates: matches,
    directive:
      matches.length > 0 && matches.every((each) => each.endsWith('/')) ? DIRECTIVES.prefixes : DIRECTIVES.words,
  };
}

async function answer(before: readonly string[], typed: string, io: Io): Promise<Completions> {
  if (before.includes('--')) return FILES;
  const [, flagBeforeEquals, afterEquals = ''] = /^(--?[\w-]+)=(.*)$/.exec(typed) ?? [];
  const [name = '', flag] = flagNamedBy(flagBeforeEquals ?? before.at(-1)) ?? [];
  const followsFlag = !flagBeforeEquals && flag !== undefined && flag.bare === undefined;
  const { command, operands, values } = parseCommandLine(followsFlag ? before.slice(0, -1) : before);
  const flags = flagsOf(command);
  const names = async (type: string): Promise<readonly string[]> => {
    const ask = (cluster: Cluster): Promise<readonly string[]> =>
      namesOf(cluster, type, AbortSignal.timeout(CLUSTER_TIMEOUT_MS));
    return (await withCluster(values, io, ask)).map(printable);
  };

  const releases = async (): Promise<readonly string[]> => {
    const signal = AbortSignal.timeout(CLUSTER_TIMEOUT_MS);
    const { releases } = await withCluster(values, io, (cluster) => releaseHistory(cluster, { signal }));
    return releases.map((release) => printable(release.name));
  };

  if (flagBeforeEquals || followsFlag) {
    if (name === 'release') return matching(followsFlag ? typed : afterEquals, await releases());
    if (flags[name]?.isPath) return FILES;
    const candidates = await (name === 'namespace' ? names('namespaces') : choiceCandidates(flags, name));
    return matching(followsFlag ? typed : afterEquals, candidates);
  }
  if (typed.startsWith('-')) return matching(typed, await flagCandidates(flags));
  if (command.operands === 'recording') return FILES;
  if (command.operands === 'release') return matching(typed, operands.length > 0 ? [] : await releases());
  if (command.operands === 'none') return matching(typed, []);
  const commands = command === DEFAULT_COMMAND && !operands[0] && !typed.includes('/') ? await commandCandidates() : [];
  return matching(typed, [...commands, ...(await targetCandidates(operands, typed, names))]);
}

function flagNamedBy(word: string | undefined): readonly [name: string, flag: Flag] | undefined {
  return COMMANDS.flatMap((command) => Object.entries(flagsOf(command))).find(
    ([name, { alias }]) => word === `--${name}` || (alias && word === `-${alias}`),
  );
}

async function targetCandidates(
  operands: readonly string[],
  typed: string,
  names: (type: string) => Promise<readonly string[]>,
): Promise<readonly string[]> {
  const [first] = operands;
  const [type = '', partialName] = typed.split('/');
  if (partialName !== undefined) return (await names(type)).map((name) => `${type}/${name}`);
  if (first && !first.includes('/')) return (await names(first)).filter((name) => !operands.includes(name));
  return TYPES.map((each) => `${each}/`);
}

async function commandCandidates(): Promise<readonly string[]> {
  const cli = newYargs();
  for (const { name, summary } of OTHER_COMMANDS) cli.command(name, summary);
  const summaryOf = (word: string): string | undefined => OTHER_COMMANDS.find(({ name }) => name === word)?.summary;
  return (await yargsCompletions(cli, [''])).map((word) => `${word}\t${summaryOf(word)}`);
}

/** The flags already given are not passed on, or yargs would leave out those that can be repeated. */
async function flagCandidates(flags: Flags): Promise<readonly string[]> {
  return (await yargsCompletions(withOptions(flags), ['--'])).map(
    (word) => `${word}\t${flags[word.slice(2)]?.describe}`,
  );
}

async function choiceCandidates(flags: Flags, name: string): Promise<readonly string[]> {
  // For any other flag, yargs would offer the flags again.
  return flags[name]?.choices ? yargsCompletions(withOptions(flags), [`--${name}`, '']) : [];
}

function withOptions(flags: Flags): Argv {
  const cli = newYargs();
  for (const [name, { choices }] of Object.entries(flags)) cli.option(name, { choices });
  return cli;
}

/** Where SHELL names zsh, yargs adds descriptions in a form that kubectl does not read. */
async function yargsCompletions(cli: Argv, words: readonly string[]): Promise<readonly string[]> {
  return (await cli.getCompletion(words)).map((candidate) => candidate.replace(/:.*/, ''));
}
