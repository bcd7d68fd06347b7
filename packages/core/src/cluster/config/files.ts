import { readFileSync } from 'node:fs';
import { InputError } from '../../model/errors.js';
import type { FileOrData } from './kubeconfig.js';

const REASONS: Readonly<Record<string, string>> = {
  ENOENT: 'no such file',
  EACCES: 'permission denied',
  EISDIR: 'it is a folder',
  ENOTDIR: 'part of its path is not a folder',
};

export function codeOf(error: unknown): string | undefined {
  const code = error instanceof Error && 'code' in error ? error.code : undefined;
  return typeof code === 'string' ? code : undefined;
}

export function readRequired(file: string, what: string): Buffer {
  try {
    return readFileSync(file);
  } catch (error) {
    const code = codeOf(error) ?? 'unreadable';
    // People paste a file's content where its path belongs.
    if (/-----BEGIN|LS0tLS1CRUdJT|\n/.test(file) || file.length > 512) {
      throw new InputError(`cannot read the ${what}: its content was given where the path of a file is expected`);
    }
    throw new InputError(`cannot read the ${what} ${file}: ${REASONS[code] ?? code}`);
  }
}

export function readIfPossible(file: string): string | undefined {
  try {
    return readFileSync(file, 'utf8');
  } catch {
    return undefined;
  }
}

/** `field` is the kubeconfig's name for the file, such as `client-key`. */
export function readPem({ file, base64 }: FileOrData, field: string): string | undefined {
  if (file && base64) throw new InputError(`the kubeconfig sets both ${field} and ${field}-data; remove one`);
  const pem = (file ? readRequired(file, field) : base64 ? Buffer.from(base64, 'base64') : undefined)?.toString();
  if (pem === undefined || pem.includes('-----BEGIN ')) return pem;
  throw new InputError(
    file ? `the ${field} ${file} is not in PEM format` : `${field}-data in the kubeconfig is not base64-encoded PEM`,
  );
}
