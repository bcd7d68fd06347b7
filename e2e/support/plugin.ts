import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type Result, type Running, type RunOptions, startChild } from './child.js';
import { assertValid } from './schemas.js';

/** The JSON contract as a consumer sees it, on purpose not imported from the code under test. */
export interface Report {
  readonly outcome: string;
  readonly objects: readonly ReportedObject[];
  readonly [field: string]: unknown;
}

export interface ReportedObject {
  readonly kind: string;
  readonly name: string;
  readonly state?: string;
  readonly reason?: string;
  readonly message?: string;
  readonly causes?: readonly Readonly<Record<string, unknown>>[];
  readonly [field: string]: unknown;
}

export interface PluginResult extends Result {
  /** The document of `-o json`, or the last line of `-o jsonl`. */
  readonly report: Report | undefined;
}

export const PLUGIN = resolve(
  process.env.E2E_BIN || fileURLToPath(new URL('../../dist/kubectl-rollout_await', import.meta.url)),
);

export function startPlugin(args: readonly string[], options: RunOptions): Running<PluginResult> {
  if (!existsSync(PLUGIN)) throw new Error(`There is no ${PLUGIN}: run "npm run build", or set E2E_BIN.`);
  const child = startChild(PLUGIN, args, options);
  return { ...child, result: child.result.then((result) => ({ ...result, report: checked(result.stdout) })) };
}

/** Whatever JSON any test makes the plugin print is held to the published schemas. */
function checked(stdout: string): Report | undefined {
  const report = reportIn(stdout);
  if (!report) return undefined;
  const isLines = !stdout.startsWith('{\n');
  for (const text of isLines ? stdout.trimEnd().split('\n') : [stdout])
    assertValid(isLines ? 'event' : 'report', JSON.parse(text));
  return report;
}

function reportIn(stdout: string): Report | undefined {
  for (const text of [stdout, stdout.trimEnd().split('\n').at(-1) ?? '']) {
    try {
      return JSON.parse(text) as Report;
    } catch {
      // Not JSON, which is right for plain output.
    }
  }
  return undefined;
}
