import type { Cluster, DiffReport, RunEvent } from '@rollout-await/core';
import { type CONNECTION_FLAGS, hintFlags, withCluster } from '../flags/connection.js';
import type { Values } from '../flags/flag.js';
import type { OUTPUT_FLAGS } from '../flags/output.js';
import { type RECORD_FLAGS, recorderFrom } from '../flags/recording.js';
import type { CONFIRM_FLAGS } from '../flags/release.js';
import { confirmation } from '../output/confirm.js';
import { whereOf } from '../output/where.js';
import { present, presentDiff } from '../present/present.js';
import type { Io } from '../process.js';

type WritingValues = Values<typeof CONFIRM_FLAGS & typeof OUTPUT_FLAGS & typeof RECORD_FLAGS & typeof CONNECTION_FLAGS>;

/** What the command line gives every run that writes. */
export interface WritingOptions {
  readonly signal: AbortSignal;
  readonly hintFlags: readonly string[];
  readonly confirm?: (diff: DiffReport) => Promise<boolean>;
  readonly record?: (line: string) => void;
}

interface Writing {
  preview(cluster: Cluster, options: WritingOptions): Promise<DiffReport>;
  write(cluster: Cluster, options: WritingOptions): AsyncIterable<RunEvent>;
}

/** Runs a command that writes, or its dry run. `prepare` reads the input, after `--confirm` has found a terminal. */
export async function runWriting(flags: WritingValues, io: Io, prepare: () => Promise<Writing>): Promise<number> {
  const isDryRun = flags['dry-run'] === 'server';
  const ask = flags.confirm && !isDryRun ? confirmation(io) : undefined;
  const { preview, write } = await prepare();
  const common = { signal: io.signal, hintFlags: hintFlags(flags) };
  return withCluster(flags, io, async (cluster) => {
    const presentation = { ...flags, namespace: cluster.namespace, where: whereOf(cluster) };
    if (!isDryRun) {
      const confirm = ask && ((diff: DiffReport): Promise<boolean> => ask(diff, cluster));
      return present(write(cluster, { ...common, confirm, record: recorderFrom(flags, io) }), presentation, io);
    }
    const report = await preview(cluster, common);
    presentDiff(report, presentation, io);
    // Differences are what a dry run is for, so they are no failure.
    return report.outcome === 'error' ? 2 : 0;
  });
}
