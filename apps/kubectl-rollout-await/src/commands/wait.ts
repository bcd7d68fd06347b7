import { awaitObjects } from '@rollout-await/core';
import { parseResources } from '@rollout-await/core/internal';
import { CONNECTION_FLAGS, hintFlags, withCluster } from '../flags/connection.js';
import { OUTPUT_FLAGS, PIPELINE_FLAGS } from '../flags/output.js';
import { RECORD_FLAGS, recorderFrom } from '../flags/recording.js';
import { RELEASE_TARGET_FLAGS, selectionFrom } from '../flags/targets.js';
import { WAIT_FLAGS, waitOptionsFrom } from '../flags/waiting.js';
import { whereOf } from '../output/where.js';
import { present } from '../present/present.js';
import { defineCommand } from './command.js';

export const wait = defineCommand({
  name: 'wait',
  // What people who know `kubectl rollout status` will try.
  synonyms: ['status'],
  operands: 'targets',
  usage: 'TARGETS',
  summary: 'Wait for a rollout, and say why if it fails. Only reads.',
  examples: [
    ['deploy/web', 'one Deployment'],
    ['-f k8s/ --timeout=5m', 'everything in a folder'],
    ['deploy,sts -l app=shop -o json', 'by label, for a script'],
  ],
  groups: {
    Targets: RELEASE_TARGET_FLAGS,
    Waiting: WAIT_FLAGS,
    Output: { ...OUTPUT_FLAGS, ...PIPELINE_FLAGS, ...RECORD_FLAGS },
    Cluster: CONNECTION_FLAGS,
  },
  async run(operands, flags, io) {
    const selection = await selectionFrom(operands, flags, io);
    // A mistake on the command line is reported before any trouble with the kubeconfig.
    parseResources(selection);
    const options = { ...(await waitOptionsFrom(flags)), hintFlags: hintFlags(flags), signal: io.signal };
    return withCluster(flags, io, (cluster) =>
      present(
        awaitObjects(cluster, selection, { ...options, record: recorderFrom(flags, io) }),
        { ...flags, namespace: cluster.namespace, where: whereOf(cluster, selection.allNamespaces) },
        io,
      ),
    );
  },
});
