// The values that the user has given. Helm merges them, and we read them only to pass them on and to hide them.
import { createReadStream } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { MANIFEST_LIMITS } from '../../manifest/limits.js';
import { parseDocuments } from '../../manifest/parse.js';
import { readStream } from '../../manifest/read-stream.js';
import { STDIN_NAME } from '../../manifest/source.js';
import { isCredential } from '../../mask/credentials.js';
import { InputError } from '../../model/errors.js';
import { isMap, type Json } from '../../model/json.js';
import type { KubeObject, Place } from '../../model/object.js';
import { type Chart, checkChart, filesOf, setFilePairsIn, setFlagsOf } from './chart.js';

/** A chart whose piped values have been read. */
export interface ReadChart extends Chart {
  /** The content of each file that can be read only once, by name. Helm may be run several times. */
  readonly piped: ReadonlyMap<string, Uint8Array>;
  /** The name of a values file that has no bytes, which a failed command often leaves behind. */
  readonly emptyFile: string | undefined;
}

const STDIN_PATHS = ['-', '/dev/stdin'];

export function shownNameOf(file: string): string {
  return STDIN_PATHS.includes(file) ? STDIN_NAME : file;
}

export async function readChart(chart: Chart, signal: AbortSignal | undefined): Promise<ReadChart> {
  checkChart(chart);
  const { values, setFile } = filesOf(chart);
  const piped = new Map<string, Uint8Array>();
  let emptyFile: string | undefined;
  for (const file of new Set([...values, ...setFile])) {
    const isStdin = STDIN_PATHS.includes(file);
    const stats = isStdin ? undefined : await stat(file).catch(() => undefined);
    if (stats?.isFile() && stats.size === 0 && values.includes(file)) emptyFile ??= file;
    if (!isStdin && !stats?.isFIFO()) continue;
    const allowance = { bytesLeft: MANIFEST_LIMITS.bytes, limits: MANIFEST_LIMITS };
    const content = await readStream(
      isStdin ? process.stdin : createReadStream(file),
      shownNameOf(file),
      allowance,
      signal,
    );
    // A decryption that has failed would otherwise deploy the chart's defaults, or an empty password.
    if (content.length === 0)
      throw new InputError(`${shownNameOf(file)} gave no values. Check the command that should have written them`);
    piped.set(file, content);
  }
  return { ...chart, values, piped, emptyFile };
}

type Leaf = readonly [path: readonly (string | number)[], value: Json];

export function leavesOf(value: Json | undefined, path: Leaf[0] = []): readonly Leaf[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => leavesOf(item, [...path, index]));
  if (isMap(value)) return Object.entries(value).flatMap(([key, field]) => leavesOf(field, [...path, key]));
  return value === undefined || value === null ? [] : [[path, value]];
}

/** The key as `--set` spells it. */
export function keyTextOf(path: Leaf[0]): string {
  const steps = path.map((step) =>
    typeof step === 'number' ? `[${step}]` : `.${step.replace(/[.,=[\]\\]/g, '\\$&')}`,
  );
  return steps.join('').slice(1);
}

interface ValuesFiles {
  readonly documents: readonly Json[];
  readonly syntaxErrors: readonly Place[];
}

export async function parseValuesFiles(chart: ReadChart): Promise<ValuesFiles> {
  const documents: Json[] = [];
  const syntaxErrors: Place[] = [];
  for (const file of chart.values ?? []) {
    try {
      for (const { value } of parseDocuments(await readOrEmpty(file, chart), shownNameOf(file)))
        documents.push(value as Json);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      if (error.place) syntaxErrors.push(error.place);
    }
  }
  return { documents, syntaxErrors };
}

/**
 * The values under a key that looks like a credential's, as a Secret for the masker. Helm's errors and warnings quote
 * values, and come before any Secret that would hold them has been rendered.
 */
export async function credentialsAmong(
  chart: ReadChart,
  documents: readonly (Json | undefined)[],
): Promise<KubeObject> {
  const found = documents
    .flatMap((values) => leavesOf(values))
    .filter(([path, value]) => path.some((key) => isCredential(String(key), value)))
    .map(([, value]) => String(value));
  for (const [, text] of setFlagsOf(chart)) {
    const words = text.split(/[\s,={}[\]":]+/);
    const first = words.findIndex((word) => word.split('.').some((key) => isCredential(key, text)));
    // A comma or a quote may be part of a password, and Helm then quotes the pieces.
    if (first >= 0) found.push(text.slice(text.indexOf('=') + 1), ...words.slice(first + 1));
  }
  for (const [key, file] of (chart.setFile ?? []).flatMap(setFilePairsIn))
    if (key.split('.').some((step) => isCredential(step, undefined)))
      found.push(String(await readOrEmpty(file, chart)));
  const stringData = Object.fromEntries(found.map((value, index) => [`value-${index}`, value]));
  return { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'values' }, stringData };
}

/** Returns no bytes for a file that cannot be read, since Helm reports that. */
async function readOrEmpty(file: string, { piped }: ReadChart): Promise<Buffer> {
  return Buffer.from(piped.get(file) ?? (await readFile(file).catch(() => Buffer.alloc(0))));
}
