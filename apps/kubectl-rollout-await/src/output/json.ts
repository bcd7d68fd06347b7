import { stringifyJson } from '@rollout-await/core/internal';
import type { Io } from '../process.js';
import { printableJson } from './printable.js';

export function writeJson({ stdout }: Io, value: unknown, format: 'json' | 'jsonl'): void {
  stdout.write(`${printableJson(stringifyJson(value, format === 'json' ? 2 : undefined))}\n`);
}
