import { type BigIntStats, fstatSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, sep } from 'node:path';
import { InputError } from '@rollout-await/core';
import { chartFilesOf, connectionFiles, type InputFolder, manifestInputs } from '@rollout-await/core/internal';
import type { CommandLine } from '../command-line/parse.js';
import type { CHART_FLAGS, SOURCE_FLAGS } from '../flags/chart.js';
import type { CONNECTION_FLAGS } from '../flags/connection.js';
import type { Values } from '../flags/flag.js';
import type { PIPELINE_FLAGS } from '../flags/output.js';
import type { RECORD_FLAGS } from '../flags/recording.js';
import type { VERDICT_FLAGS } from '../flags/waiting.js';
import type { Io } from '../process.js';
import { isStepSummary, streamNamed } from './shared-outputs.js';

type PathValues = Values<
  typeof PIPELINE_FLAGS &
    typeof RECORD_FLAGS &
    typeof SOURCE_FLAGS &
    typeof CHART_FLAGS &
    typeof VERDICT_FLAGS &
    typeof CONNECTION_FLAGS
>;

/** A file that the run reads or writes. */
interface FileUse {
  readonly identity: string | undefined;
  /** How a message names it. */
  readonly role: string;
  /** The file is only appended to, so two such uses of it lose nothing. */
  readonly appends?: boolean;
}

const STDIN = 0;
const STDOUT = 1;
const STDERR = 2;
const MAX_LINKS = 40;

/** Refuses an output file that is also an input or another output. It opens nothing for writing. */
export async function refuseOverwrites({ command, operands, values }: CommandLine, io: Io): Promise<void> {
  const flags: PathValues = values;
  const { filename = [], recursive, kustomize, rules = [] } = flags;
  const manifests = await manifestInputs({ files: filename, recursive, kustomize });
  const chartFiles = chartFilesOf({ values: flags.values, setFile: flags['set-file'] });
  const recordings = command.operands === 'recording' ? operands : [];
  const certificates = [flags['certificate-authority'], flags['client-certificate'], flags['client-key']];
  const read = (files: readonly (string | undefined)[], purpose: string): readonly FileUse[] =>
    files.flatMap((file) =>
      file ? { identity: fileIdentityOf(file), role: `${file}, which is read ${purpose}` } : [],
    );
  const uses: FileUse[] = [
    ...read(manifests.files, `for ${kustomize ? '-k' : '-f'}`),
    ...read(chartFiles.values, 'for --values'),
    ...read(chartFiles.setFile, 'for --set-file'),
    ...read([flags.chart], 'for --chart'),
    ...read(rules, 'for --rules'),
    ...read(recordings, 'as the recording'),
    ...read([...connectionFiles(flags, io.env), ...certificates], 'to connect'),
    ...([...filename, ...chartFiles.values, ...chartFiles.setFile, ...recordings].includes('-')
      ? [{ identity: fileIdentityOf(STDIN), role: 'standard input' }]
      : []),
    { identity: fileIdentityOf(STDOUT), role: 'standard output', appends: true },
    { identity: fileIdentityOf(STDERR), role: 'standard error', appends: true },
  ];

  for (const name of ['junit', 'summary', 'record'] as const) {
    const file = flags[name];
    const identity = file && fileIdentityOf(file);
    if (!file || !identity) continue;
    const appends = streamNamed(file, io) !== undefined || (name !== 'record' && isStepSummary(file, io));
    const other = uses.find((use) => use.identity === identity && !(appends && use.appends));
    if (other) throw new InputError(`--${name} ${file} is the same file as ${other.role}. Name another file.`);
    if (!appends && manifests.folders.some((folder) => wouldRead(folder, file)))
      throw new InputError(`--${name} ${file} would be read as a manifest by -f. Name a file outside the input.`);
    if (!appends && flags.chart && wouldRead({ path: flags.chart, recursive: true, reads: () => true }, file))
      throw new InputError(
        `--${name} ${file} is inside the chart's folder, which Helm reads whole. Name a file outside it.`,
      );
    uses.push({ identity, role: `--${name} ${file}`, appends });
  }
}

function wouldRead({ path, recursive, reads }: InputFolder, file: string): boolean {
  const folder = realPathOf(path);
  const target = realPathOf(file);
  if (!folder || !target || !reads(basename(target))) return false;
  return dirname(target) === folder || (recursive && target.startsWith(join(folder, sep)));
}

/**
 * Equal for two paths or descriptors exactly when a write to one would change the other, even if the file does not
 * exist yet. Devices and pipes have none, since a write replaces nothing in them.
 */
function fileIdentityOf(file: string | number): string | undefined {
  const stats = statsOf(file);
  if (stats) return stats.isFile() ? `${stats.dev}:${stats.ino}` : undefined;
  const path = typeof file === 'string' ? realPathOf(file) : undefined;
  return process.platform === 'darwin' || process.platform === 'win32' ? path?.toLowerCase() : path;
}

/** Where a write would land. Unlike `realpath`, this follows a link to a file that is yet to be made. */
function realPathOf(file: string, links = 0): string | undefined {
  const folder = unlessError(() => realpathSync.native(dirname(file)));
  if (!folder || links > MAX_LINKS) return undefined;
  const path = join(folder, basename(file));
  const target = unlessError(() => readlinkSync(path));
  return target ? realPathOf(isAbsolute(target) ? target : folder + sep + target, links + 1) : path;
}

function statsOf(file: string | number): BigIntStats | undefined {
  return unlessError(() =>
    typeof file === 'number' ? fstatSync(file, { bigint: true }) : statSync(file, { bigint: true }),
  );
}

function unlessError<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
