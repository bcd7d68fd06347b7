import { InputError } from './errors.js';

const UTF16_BY_BYTE_ORDER_MARK: Readonly<Record<string, string>> = { '255,254': 'UTF-16LE', '254,255': 'UTF-16BE' };

/** As in kubectl, a file is UTF-8 unless it begins with the byte order mark of UTF-16, as PowerShell's `>` writes it. */
export function encodingOf(bytes: Uint8Array): string {
  return UTF16_BY_BYTE_ORDER_MARK[bytes.subarray(0, 2).join()] ?? 'UTF-8';
}

/** A file's text, without its byte order mark. */
export function decodeText(bytes: Uint8Array, file: string): string {
  try {
    return new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes);
  } catch {
    throw invalidBytesError(bytes, file);
  }
}

export function invalidBytesError(bytes: Uint8Array, file: string): InputError {
  return new InputError(`${file}: this file has bytes that are not valid ${encodingOf(bytes)}; save the file as UTF-8`);
}
