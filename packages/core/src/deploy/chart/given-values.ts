// The values that the user has given. Helm merges them, and we read them only to pass them on and to hide them.
import { createReadStream } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { collect } from '../../manifest/collect.js';
import { MANIFEST_LIMITS } from '../../manifest/limits.js';
import { parseDocuments } from '../../manifest/parse.js';
import { isCredential } from '../../mask/credentials.js';
import { InputError } from '../../model/errors.js';
import { isMap, type Json, type JsonMap } from '../../model/json.js';
import type { KubeObject } from '../../model/object.js';
import { type Chart, checkChart, settingsOf } from './chart.js';

export interface ReadChart extends Chart {
  /** By name, the content of each file that can be read only once. Helm may be run several times. */
  readonly piped: ReadonlyMap<string, Uint8Array>;
  /** A values file of no bytes, as a command that has failed leaves it. */
  readonly emptyFile: string | undefined;
}

export async function readChart(chart: Chart, signal: AbortSignal | undefined): Promise<ReadChart> {
  checkChart(chart);
  const { setFile = [] } = chart;
  // Helm reads each `--values` as a line of CSV. One with quotes or an empty name is left for Helm to judge.
  const values = chart.values?.flatMap((names) => (/"|^,|,,|,$/.test(names) ? names : names.split(','))) ?? [];
  const piped = new Map<string, Uint8Array>();
  let emptyFile: string | undefined;
  for (const file of new Set([...values, ...setFile.flatMap(pairsIn).map(([, file]) => file)])) {
    const isStdin = file === '-' || file === '/dev/stdin';
    const stats = isStdin ? undefined : await stat(file).catch(() => undefined);
    if (stats?.isFile() && stats.size === 0 && values.includes(file)) emptyFile ??= file;
    if (!isStdin && !stats?.isFIFO()) continue;
    const allowance = { bytesLeft: MANIFEST_LIMITS.bytes, limits: MANIFEST_LIMITS };
    const content = await collect(isStdin ? process.stdin : createReadStream(file), file, allowance, signal);
    // A decryption that has failed would otherwise deploy the chart's defaults, or an empty password.
    if (content.length === 0)
      throw new InputError(
        `${isStdin ? 'standard input' : file} gave no values. Check the command that should have written them`,
      );
    piped.set(file, content);
  }
  return { ...chart, values, piped, emptyFile };
}

/** The keys and files of one `--set-file`. */
export function pairsIn(text: string): readonly (readonly [key: string, file: string])[] {
  return text.split(/(?<!\\),/).map((pair) => {
    const [, key = pair, file = ''] = /^((?:\\.|[^=])*)=(.*)$/s.exec(pair) ?? [];
    return [key, file];
  });
}

export type Leaf = readonly [path: readonly (string | number)[], value: Json];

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

/**
 * The values under a key that looks like a credential's, as a Secret for the masker. Helm's errors and warnings quote
 * values, and come before any Secret that would hold them has been rendered.
 */
export async function credentialsAmong(chart: ReadChart, baseValues: JsonMap | undefined): Promise<KubeObject> {
  const files = await Promise.all((chart.values ?? []).map((file) => valuesIn(file, chart)));
  const found = [baseValues, ...files.flat()]
    .flatMap((values) => leavesOf(values))
    .filter(([path, value]) => path.some((key) => isCredential(String(key), value)))
    .map(([, value]) => String(value));
  for (const [, text] of settingsOf(chart)) {
    const words = text.split(/[\s,={}[\]":]+/);
    const first = words.findIndex((word) => word.split('.').some((key) => isCredential(key, text)));
    // A comma or a quote may be part of a password, and Helm then quotes the pieces.
    if (first >= 0) found.push(text.slice(text.indexOf('=') + 1), ...words.slice(first + 1));
  }
  for (const [key, file] of (chart.setFile ?? []).flatMap(pairsIn))
    if (key.split('.').some((step) => isCredential(step, undefined))) found.push(String(await contentOf(file, chart)));
  const stringData = Object.fromEntries(found.map((value, index) => [`value-${index}`, value]));
  return { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'values' }, stringData };
}

/** Empty if it cannot be read, which is for Helm to report. */
async function contentOf(file: string, { piped }: ReadChart): Promise<Buffer> {
  return Buffer.from(piped.get(file) ?? (await readFile(file).catch(() => Buffer.alloc(0))));
}

async function valuesIn(file: string, chart: ReadChart): Promise<readonly Json[]> {
  try {
    return parseDocuments(await contentOf(file, chart), file).map(({ value }) => value as Json);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return [];
  }
}
