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
  /** By name, the content of each values file that can be read only once. Helm may be run several times. */
  readonly pipedValues: ReadonlyMap<string, Uint8Array>;
}

export async function readChart(chart: Chart, signal: AbortSignal | undefined): Promise<ReadChart> {
  checkChart(chart);
  const pipedValues = new Map<string, Uint8Array>();
  for (const file of new Set(chart.values)) {
    const isStdin = file === '-' || file === '/dev/stdin';
    if (!isStdin && !(await stat(file).catch(() => undefined))?.isFIFO()) continue;
    const allowance = { bytesLeft: MANIFEST_LIMITS.bytes, limits: MANIFEST_LIMITS };
    const content = await collect(isStdin ? process.stdin : createReadStream(file), file, allowance, signal);
    // A decryption that has failed would otherwise deploy the chart's defaults.
    if (content.length === 0)
      throw new InputError(`--values ${file} gave nothing. Check the command that should have written it`);
    pipedValues.set(file, content);
  }
  return { ...chart, pipedValues };
}

export type Leaf = readonly [path: readonly (string | number)[], value: Json];

export function leavesOf(value: Json | undefined, path: Leaf[0] = []): readonly Leaf[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => leavesOf(item, [...path, index]));
  if (isMap(value)) return Object.entries(value).flatMap(([key, field]) => leavesOf(field, [...path, key]));
  return value === undefined || value === null ? [] : [[path, value]];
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
  const stringData = Object.fromEntries(found.map((value, index) => [`value-${index}`, value]));
  return { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'values' }, stringData };
}

/** None if it cannot be read, which is for Helm to report. */
async function valuesIn(file: string, { pipedValues }: ReadChart): Promise<readonly Json[]> {
  try {
    return parseDocuments(pipedValues.get(file) ?? (await readFile(file)), file).map(({ value }) => value as Json);
  } catch {
    return [];
  }
}
