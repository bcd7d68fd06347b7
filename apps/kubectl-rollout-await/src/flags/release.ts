import { InputError } from '@rollout-await/core';
import { choice, integer, text, toggle, type Values } from './flag.js';

export const PRUNE_DATA = toggle('Delete data too: claims, Namespaces, CRDs...');
export const HOOKS = toggle('=false: run no hooks');
export const PRUNE = toggle('=false: leave dropped objects to a later run');
export const HISTORY = integer('Revisions to keep, from now on (10)', 1);

export const DESCRIPTION = text('TEXT', 'A line for the history');

export const CONFIRM_FLAGS = {
  'dry-run': choice(['server', 'none'], 'Show the diff, and write nothing', { bare: 'server' }),
  confirm: toggle('Show the diff, and ask before writing'),
};

export const RELEASE_FLAGS = {
  release: text('NAME', 'Make the set a release: prune, hooks, history'),
  prune: PRUNE,
  'prune-data': PRUNE_DATA,
  'allow-mass-prune': toggle('Prune even if much of the release would go'),
  adopt: toggle('Take objects from another release or ApplySet'),
  hooks: HOOKS,
  tests: toggle('Run the test hooks after the wait'),
};

export type ReleaseValues = Values<typeof RELEASE_FLAGS & { history: typeof HISTORY; description: typeof DESCRIPTION }>;

export interface ReleaseSettings {
  readonly prune: boolean | undefined;
  readonly pruneData: boolean | undefined;
  readonly allowMassPrune: boolean | undefined;
  readonly adopt: boolean | undefined;
  readonly hooks: boolean | undefined;
  readonly history: number | undefined;
  readonly tests: boolean | undefined;
  readonly description: string | undefined;
}

export function releaseSettingsFrom(flags: ReleaseValues): ReleaseSettings {
  const { prune, 'prune-data': pruneData, 'allow-mass-prune': allowMassPrune, adopt, hooks, history } = flags;
  return {
    prune,
    pruneData,
    allowMassPrune,
    adopt,
    hooks,
    history,
    tests: flags.tests,
    description: flags.description,
  };
}

/**
 * The variables that hold the commit in GitHub Actions, GitLab, Azure Pipelines, CircleCI, Buildkite, Travis, Drone,
 * CodeBuild and Jenkins.
 */
const COMMIT_VARIABLES = [
  'GITHUB_SHA',
  'CI_COMMIT_SHA',
  'BUILD_SOURCEVERSION',
  'CIRCLE_SHA1',
  'BUILDKITE_COMMIT',
  'TRAVIS_COMMIT',
  'DRONE_COMMIT_SHA',
  'CODEBUILD_RESOLVED_SOURCE_VERSION',
  'GIT_COMMIT',
];

/** The commit that the pipeline builds, if this is one. */
export function ciCommitOf(env: NodeJS.ProcessEnv): string | undefined {
  return COMMIT_VARIABLES.map((name) => env[name]).find(Boolean);
}

/** Refuses flags that contradict `--release` or need it. Call it before reading any file or the cluster. */
export function checkReleaseFlags(flags: ReleaseValues & { readonly selector?: string }): void {
  if (flags.release && flags.selector)
    throw new InputError('--release cannot be combined with -l: whatever the selector left out would be pruned');
  const names = [
    'prune',
    'prune-data',
    'allow-mass-prune',
    'adopt',
    'hooks',
    'history',
    'tests',
    'description',
  ] as const;
  // Without a release nothing is pruned, which is all that --prune=false asks for.
  const releaseFlag = names.find((name) => flags[name] !== undefined && !(name === 'prune' && !flags.prune));
  if (releaseFlag && !flags.release)
    throw new InputError(`--${releaseFlag} needs --release=NAME, since only a release has a record of what it owns`);
}

/** The one operand of a command on a release. */
export function releaseNamed([name, ...more]: readonly string[], command: string): string {
  if (name === undefined || more.length > 0) throw new InputError(`name one release: ${command} NAME`);
  if (name.includes('/')) {
    const forOne = command === 'uninstall' ? 'delete' : command === 'history' ? 'rollout history' : 'rollout undo';
    throw new InputError(
      `${command} takes the name of a release, not "${name}". To list them: kubectl rollout-await history. For that one object: kubectl ${forOne} ${name}`,
    );
  }
  return name;
}
