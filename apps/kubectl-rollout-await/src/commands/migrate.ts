import { migrateObjects, type ObjectMigration } from '@rollout-await/core';
import { parseResources } from '@rollout-await/core/internal';
import { CONNECTION_FLAGS, withCluster } from '../flags/connection.js';
import { choice } from '../flags/flag.js';
import { OUTPUT_FLAGS } from '../flags/output.js';
import { OWNERSHIP_FLAGS } from '../flags/ownership.js';
import { selectionFrom, TARGET_FLAGS } from '../flags/targets.js';
import { auditLines, migrationSummary, progressLine } from '../output/migration-text.js';
import { styleFor } from '../output/style.js';
import { whereOf } from '../output/where.js';
import { announce, presentDocument } from '../present/present.js';
import { INTERRUPTED } from '../process.js';
import { defineCommand } from './command.js';

const MIGRATE_FLAGS = {
  to: choice(['server', 'client'], 'The kind of apply to migrate to (server)'),
  'dry-run': choice(['server', 'none'], 'Print an audit table, and write nothing', { bare: 'server' }),
  ...OWNERSHIP_FLAGS,
};

const MIGRATE_EXIT_CODES = { ready: 0, pending: 0, error: 2, interrupted: INTERRUPTED };

export const migrate = defineCommand({
  name: 'migrate',
  operands: 'targets',
  usage: 'TARGETS',
  summary: 'Move field ownership to server-side apply, or back.',
  examples: [
    ['migrate --all --dry-run=server', 'audit the namespace'],
    ['migrate deploy/web --from=helm', "adopt Helm's fields"],
    ['migrate --all --to=client', 'go back to kubectl apply'],
  ],
  groups: { Targets: TARGET_FLAGS, Migrating: MIGRATE_FLAGS, Output: OUTPUT_FLAGS, Cluster: CONNECTION_FLAGS },
  async run(operands, flags, io) {
    const selection = await selectionFrom(operands, flags, io);
    parseResources(selection);
    const dryRun = flags['dry-run'] === 'server';
    return withCluster(flags, io, async (cluster) => {
      const { namespace } = cluster;
      const presentation = { ...flags, namespace, where: whereOf(cluster, selection.allNamespaces) };
      if (!dryRun && !flags.output?.startsWith('json')) announce(presentation, io);
      const stream = flags.output?.startsWith('json') ? io.stderr : io.stdout;
      const onProgress = (object: ObjectMigration, done: number, total: number): void => {
        if (!dryRun && !flags.quiet)
          stream.write(`${progressLine(object, done, total, { style: styleFor(stream, io.env), namespace })}\n`);
      };
      const report = await migrateObjects(cluster, selection, {
        fieldManager: flags['field-manager'],
        from: flags.from,
        concurrency: flags.concurrency,
        signal: io.signal,
        to: flags.to,
        dryRun,
        onProgress,
      });
      presentDocument(report, dryRun ? auditLines : migrationSummary, presentation, io);
      return MIGRATE_EXIT_CODES[report.outcome];
    });
  },
});
