import { diffRollback, InputError, rollbackRelease } from '@rollout-await/core';
import { CONNECTION_FLAGS } from '../flags/connection.js';
import { integer, toggle } from '../flags/flag.js';
import { OUTPUT_FLAGS, PIPELINE_FLAGS } from '../flags/output.js';
import { PREVIEW_FLAGS } from '../flags/ownership.js';
import { RECORD_FLAGS } from '../flags/recording.js';
import {
  CONFIRM_FLAGS,
  DESCRIPTION,
  HISTORY,
  HOOKS,
  PRUNE,
  PRUNE_DATA,
  releaseNamed,
  releaseSettingsFrom,
} from '../flags/release.js';
import { WAIT_FLAGS, waitOptionsFrom } from '../flags/waiting.js';
import { spareMemory } from '../spare-memory.js';
import { defineCommand } from './command.js';
import { runWriting } from './writing.js';

const ROLLBACK_FLAGS = {
  'to-revision': integer('The revision to restore (the last good one)', 1),
  ...CONFIRM_FLAGS,
  wait: toggle('=false: return once everything is written'),
  'force-conflicts': PREVIEW_FLAGS['force-conflicts'],
  preflight: PREVIEW_FLAGS.preflight,
  'restart-on-config': PREVIEW_FLAGS['restart-on-config'],
  'early-post-hooks': PREVIEW_FLAGS['early-post-hooks'],
  prune: PRUNE,
  'prune-data': PRUNE_DATA,
  hooks: HOOKS,
  history: HISTORY,
  description: DESCRIPTION,
};

export const rollback = defineCommand({
  name: 'rollback',
  operands: 'release',
  usage: 'NAME',
  summary: "Apply a release's last good revision again, and wait.",
  examples: [
    ['rollback shop -n shop', 'after a bad release'],
    ['rollback shop --to-revision=3 --dry-run=server', 'only preview'],
  ],
  groups: {
    'Rolling back': ROLLBACK_FLAGS,
    Waiting: WAIT_FLAGS,
    Output: { ...OUTPUT_FLAGS, ...PIPELINE_FLAGS, ...RECORD_FLAGS },
    Cluster: CONNECTION_FLAGS,
  },
  run(operands, flags, io) {
    const [, number = ''] = operands;
    // As in `helm rollback shop 3`.
    if (operands.length === 2 && /^\d+$/.test(number))
      throw new InputError(`give the revision as a flag: --to-revision=${number}`);
    const name = releaseNamed(operands, 'rollback');
    // `--revision` names a Deployment's revision, but a user who gives it here means the release's.
    if (flags.revision !== undefined)
      throw new InputError(`to go back to a revision of the release, use --to-revision=${flags.revision}`);
    spareMemory();
    return runWriting(flags, io, async () => {
      const settings = {
        ...(await waitOptionsFrom(flags)),
        ...releaseSettingsFrom(flags),
        toRevision: flags['to-revision'],
        wait: flags.wait,
        preflight: flags.preflight,
        restartOnConfig: flags['restart-on-config'],
        earlyPostHooks: flags['early-post-hooks'],
        forceConflicts: flags['force-conflicts'],
      };
      return {
        preview: (cluster, options) => diffRollback(cluster, name, { ...settings, ...options }),
        write: (cluster, options) => rollbackRelease(cluster, name, { ...settings, ...options }),
      };
    });
  },
});
