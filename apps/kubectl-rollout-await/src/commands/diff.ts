import { diffManifests, diffRelease } from '@rollout-await/core';
import { CHART_FLAGS, SOURCE_FLAGS, sourceFrom } from '../flags/chart.js';
import { CONNECTION_FLAGS, withCluster } from '../flags/connection.js';
import { OUTPUT_FLAGS, SUMMARY_FLAGS } from '../flags/output.js';
import { DIFF_FLAGS, previewOptionsFrom } from '../flags/ownership.js';
import { checkReleaseFlags, RELEASE_FLAGS, releaseSettingsFrom } from '../flags/release.js';
import { whereOf } from '../output/where.js';
import { presentDiff } from '../present/present.js';
import { defineCommand } from './command.js';

const DIFF_EXIT_CODES = { ready: 0, pending: 1, error: 2 };

export const diff = defineCommand({
  name: 'diff',
  operands: 'none',
  usage: '-f FILE',
  summary: 'Show what apply would change. Exits 1 if anything would.',
  examples: [
    ['diff -f k8s/', 'before a deploy'],
    ['diff -f k8s/ --release=shop', 'with what would be pruned'],
    ['diff -k overlays/prod -o json', 'field by field, for a script'],
  ],
  groups: {
    Files: SOURCE_FLAGS,
    Chart: CHART_FLAGS,
    Ownership: DIFF_FLAGS,
    Release: RELEASE_FLAGS,
    Output: { ...OUTPUT_FLAGS, ...SUMMARY_FLAGS },
    Cluster: CONNECTION_FLAGS,
  },
  async run(operands, flags, io) {
    checkReleaseFlags(flags);
    const { release, content } = await sourceFrom(operands, flags, io);
    return withCluster(flags, io, async (cluster) => {
      const options = previewOptionsFrom(flags, io);
      const report = await (release !== undefined
        ? diffRelease(cluster, release, content, { ...options, ...releaseSettingsFrom(flags) })
        : diffManifests(cluster, content, options));
      presentDiff(report, { ...flags, namespace: cluster.namespace, where: whereOf(cluster) }, io);
      return DIFF_EXIT_CODES[report.outcome];
    });
  },
});
