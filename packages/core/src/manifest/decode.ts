import { isUtf8 } from 'node:buffer';
import { decodeText, encodingOf, invalidBytesError } from '../model/encoding.js';
import { InputError } from '../model/errors.js';
import { afterByteOrderMark, LINE_FEED, lineAt, RETURN } from './bytes.js';
import type { ManifestSource, Warn } from './source.js';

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

/** UTF-8 is checked but stays as bytes, since a dump may not fit in a string. */
function toUtf8({ file, content }: ManifestSource): Buffer {
  if (typeof content === 'string') return toUtf8({ file, content: Buffer.from(content) });
  if (encodingOf(content) !== 'UTF-8') return Buffer.from(decodeText(content, file));
  if (!isUtf8(content)) throw invalidBytesError(content, file);
  const bytes = Buffer.from(content.buffer, content.byteOffset, content.byteLength);
  return bytes.subarray(afterByteOrderMark(bytes, 0));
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
