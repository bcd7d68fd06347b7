import { releaseHistory } from '@rollout-await/core';
import { CONNECTION_FLAGS, hintFlags, withCluster } from '../flags/connection.js';
import { integer, toggle } from '../flags/flag.js';
import { OUTPUT_FLAGS } from '../flags/output.js';
import { releaseNamed } from '../flags/release.js';
import { manifestLines, releaseLines, revisionLines } from '../output/history-text.js';
import { whereOf } from '../output/where.js';
import { EXIT_CODES, presentDocument } from '../present/present.js';
import { defineCommand } from './command.js';

const HISTORY_FLAGS = {
  revision: integer("Print this revision's manifests", 1),
  'all-namespaces': toggle('List the releases of every namespace', { alias: 'A' }),
};

export const history = defineCommand({
  name: 'history',
  operands: 'release',
  usage: '[NAME]',
  summary: "List a release's revisions, or the namespace's releases.",
  examples: [
    ['history -n shop', "the namespace's releases"],
    ['history shop --revision=3', "what it deployed, with Secrets' values hidden"],
    ['history shop -o json', 'one release, for a script'],
  ],
  groups: { History: HISTORY_FLAGS, Output: OUTPUT_FLAGS, Cluster: CONNECTION_FLAGS },
  run(operands, flags, io) {
    const name = operands.length > 0 ? releaseNamed(operands, 'history') : undefined;
    return withCluster(flags, io, async (cluster) => {
      const { revision, 'all-namespaces': allNamespaces } = flags;
      const report = await releaseHistory(cluster, {
        name,
        revision,
        allNamespaces,
        hintFlags: hintFlags(flags),
        signal: io.signal,
      });
      presentDocument(
        report,
        revision ? manifestLines : name && !allNamespaces ? revisionLines : releaseLines,
        { ...flags, namespace: allNamespaces ? undefined : cluster.namespace, where: whereOf(cluster) },
        io,
      );
      return EXIT_CODES[report.outcome];
    });
  },
});
