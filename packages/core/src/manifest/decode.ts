import { isUtf8 } from 'node:buffer';
import { InputError } from '../model/errors.js';
import { afterByteOrderMark, LINE_FEED, lineAt, RETURN } from './bytes.js';
import type { ManifestSource, Warn } from './source.js';

const UTF16_BY_BYTE_ORDER_MARK: Readonly<Record<string, string>> = { fffe: 'utf-16le', feff: 'utf-16be' };

/** Returns a source as UTF-8 with `\n` line ends and no byte order mark. */
export function decodeSource(source: ManifestSource, warn: Warn): Buffer {
  const { file } = source;
  const raw = toUtf8(source);
  const bytes = raw.includes(RETURN) ? withLineFeeds(raw) : raw;
  const nul = bytes.indexOf(0);
  if (nul >= 0) {
    const message = 'this is binary data, or UTF-16 with no byte order mark; unpack it, or save it as UTF-8';
    throw new InputError(message, { file, line: lineAt(bytes, nul) });
  }
  if (bytes !== raw && raw.includes('\r---')) {
    const message = 'lines end in a lone CR, so kubectl would miss the documents after this; save it with LF or CRLF';
    warn(message, { file, line: lineAt(bytes, bytes.indexOf('\n---') + 1) });
  }
  return bytes;
}

/** As in kubectl, only a byte order mark selects UTF-16. UTF-8 stays as bytes, since a dump may not fit in a string. */
function toUtf8({ file, content }: ManifestSource): Buffer {
  if (typeof content === 'string') return toUtf8({ file, content: Buffer.from(content) });
  const bytes = Buffer.from(content.buffer, content.byteOffset, content.byteLength);
  const utf16 = UTF16_BY_BYTE_ORDER_MARK[bytes.toString('hex', 0, 2)];
  const notValid = (encoding: string): InputError =>
    new InputError(`this file has bytes that are not valid ${encoding}; save the file as UTF-8`, { file, line: 1 });
  if (!utf16) {
    if (!isUtf8(bytes)) throw notValid('UTF-8');
    return bytes.subarray(afterByteOrderMark(bytes, 0));
  }
  try {
    return Buffer.from(new TextDecoder(utf16, { fatal: true }).decode(bytes));
  } catch {
    throw notValid('UTF-16');
  }
}

/** kubectl drops one CR before it hands a line to the YAML parser, which drops another. Any other CR ends a line. */
function withLineFeeds(raw: Buffer): Buffer {
  const bytes = Buffer.allocUnsafe(raw.length);
  let length = 0;
  for (let at = 0; at < raw.length; at++) {
    if (raw[at] !== RETURN) bytes[length++] = raw[at] ?? 0;
    else if (raw[raw[at + 1] === RETURN ? at + 2 : at + 1] !== LINE_FEED) bytes[length++] = LINE_FEED;
  }
  return bytes.subarray(0, length);
}
