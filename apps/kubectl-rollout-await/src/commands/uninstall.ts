import { diffUninstall, uninstallRelease } from '@rollout-await/core';
import { CONNECTION_FLAGS } from '../flags/connection.js';
import { toggle } from '../flags/flag.js';
import { OUTPUT_FLAGS, PIPELINE_FLAGS } from '../flags/output.js';
import { RECORD_FLAGS } from '../flags/recording.js';
import { CONFIRM_FLAGS, HOOKS, PRUNE_DATA, releaseNamed } from '../flags/release.js';
import { WAIT_FLAGS, waitOptionsFrom } from '../flags/waiting.js';
import { spareMemory } from '../spare-memory.js';
import { defineCommand } from './command.js';
import { runWriting } from './writing.js';

const { timeout, grace, 'log-lines': logLines, concurrency } = WAIT_FLAGS;

export const uninstall = defineCommand({
  name: 'uninstall',
  operands: 'release',
  usage: 'NAME',
  summary: 'Delete a release and its objects, except for data.',
  examples: [
    ['uninstall shop --dry-run=server', 'see what would be deleted and kept'],
    ['uninstall shop --prune-data', 'the claims and CRDs in its manifests too'],
  ],
  groups: {
    Deleting: {
      ...CONFIRM_FLAGS,
      'prune-data': PRUNE_DATA,
      adopt: toggle('Delete objects restored from a backup too'),
      hooks: HOOKS,
    },
    Waiting: { timeout, grace, 'log-lines': logLines, concurrency },
    Output: { ...OUTPUT_FLAGS, ...PIPELINE_FLAGS, ...RECORD_FLAGS },
    Cluster: CONNECTION_FLAGS,
  },
  run(operands, flags, io) {
    const name = releaseNamed(operands, 'uninstall');
    spareMemory();
    return runWriting(flags, io, async () => {
      const settings = {
        ...(await waitOptionsFrom(flags)),
        pruneData: flags['prune-data'],
        adopt: flags.adopt,
        hooks: flags.hooks,
      };
      return {
        preview: (cluster, options) => diffUninstall(cluster, name, { ...settings, ...options }),
        write: (cluster, options) => uninstallRelease(cluster, name, { ...settings, ...options }),
      };
    });
  },
});
