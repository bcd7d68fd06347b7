import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { type ParseOptions, parseManifests } from '../../src/manifest/parse.js';
import { InputError } from '../../src/model/errors.js';
import type { Manifest } from '../../src/model/manifest.js';

/** Four lines. */
export function configMap(name = 'a'): string {
  return `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n`;
}

export function configMapObject(name = 'a'): object {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name } };
}

export function namesOf(manifests: readonly Manifest[]): string[] {
  return manifests.map(({ object }) => object.metadata.name);
}

export function parse(
  input: Uint8Array | string,
  file = 'f.yaml',
  options: ParseOptions = {},
): { manifests: Manifest[]; warnings: string[] } {
  const warnings: string[] = [];
  const manifests = parseManifests(input, file, { ...options, onWarning: (message) => warnings.push(message) });
  return { manifests, warnings };
}

/** The message with which input is refused. */
export function refusal(input: Uint8Array | string, file = 'f.yaml'): string {
  try {
    parseManifests(input, file);
  } catch (error) {
    if (error instanceof InputError) return error.message;
    throw error;
  }
  throw new Error('the input was accepted');
}

/** A directory that lasts for one test. */
export function directoryWith(files: Readonly<Record<string, string>>): string {
  const root = mkdtempSync(join(tmpdir(), 'manifests-'));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), text);
  }
  return root;
}
