import { applyManifests, applyRelease, diffManifests, diffRelease } from '@rollout-await/core';
import { CHART_FLAGS, SOURCE_FLAGS, sourceFrom } from '../flags/chart.js';
import { CONNECTION_FLAGS } from '../flags/connection.js';
import { toggle } from '../flags/flag.js';
import { OUTPUT_FLAGS, PIPELINE_FLAGS } from '../flags/output.js';
import { PREVIEW_FLAGS, previewOptionsFrom } from '../flags/ownership.js';
import { RECORD_FLAGS } from '../flags/recording.js';
import {
  CONFIRM_FLAGS,
  checkReleaseFlags,
  ciCommitOf,
  DESCRIPTION,
  HISTORY,
  RELEASE_FLAGS,
  releaseSettingsFrom,
} from '../flags/release.js';
import { WAIT_FLAGS, waitOptionsFrom } from '../flags/waiting.js';
import { defineCommand } from './command.js';
import { runWriting } from './writing.js';

const APPLY_FLAGS = {
  ...CONFIRM_FLAGS,
  wait: toggle('=false: return once everything is written'),
  'rollback-on-failure': toggle('Roll back if the deploy fails'),
  ...PREVIEW_FLAGS,
};

export const apply = defineCommand({
  name: 'apply',
  operands: 'none',
  usage: '-f FILE',
  summary: 'Check the whole set, migrate, apply server-side and wait.',
  examples: [
    ['apply -f k8s/ --timeout=5m', 'deploy, and wait for the verdict'],
    ['apply -f k8s/ --release=shop --rollback-on-failure', 'with pruning, history and rollback'],
    ['apply --chart=./chart --release=shop --values=prod.yaml', 'a Helm chart'],
    ['apply -k overlays/prod --dry-run=server', 'only preview'],
  ],
  groups: {
    Files: SOURCE_FLAGS,
    Chart: CHART_FLAGS,
    Applying: APPLY_FLAGS,
    Release: {
      ...RELEASE_FLAGS,
      history: HISTORY,
      description: { ...DESCRIPTION, describe: 'A line for the history (in CI, the commit)' },
    },
    Waiting: WAIT_FLAGS,
    Output: { ...OUTPUT_FLAGS, ...PIPELINE_FLAGS, ...RECORD_FLAGS },
    Cluster: CONNECTION_FLAGS,
  },
  run(operands, flags, io) {
    checkReleaseFlags(flags);
    return runWriting(flags, io, async () => {
      const source = await sourceFrom(operands, flags, io);
      const settings = {
        ...(await waitOptionsFrom(flags)),
        ...previewOptionsFrom(flags, io),
        wait: flags.wait,
        rollbackOnFailure: flags['rollback-on-failure'],
      };
      const { release, content } = source;
      if (release === undefined)
        return {
          preview: (cluster, options) => diffManifests(cluster, content, { ...settings, ...options }),
          write: (cluster, options) => applyManifests(cluster, content, { ...settings, ...options }),
        };
      const all = { ...settings, ...releaseSettingsFrom(flags), description: flags.description ?? ciCommitOf(io.env) };
      return {
        preview: (cluster, options) => diffRelease(cluster, release, content, { ...all, ...options }),
        write: (cluster, options) => applyRelease(cluster, release, content, { ...all, ...options }),
      };
    });
  },
});
