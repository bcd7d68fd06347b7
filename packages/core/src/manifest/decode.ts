import { InputError } from '../model/errors.js';
import { lineAt, type Source, type Warn } from './source.js';

/** A source as text with `\n` line ends. Like kubectl, it takes UTF-16 only after a byte order mark. */
export function decode({ file, content }: Source, warn: Warn): string {
  const { text: raw, isExact } = toText(content);
  // kubectl drops one CR before it hands a line to the YAML parser, which drops another.
  const text = raw.includes('\r') ? raw.replace(/\r?\r\n|\r/g, '\n') : raw;
  const nul = text.indexOf('\0');
  if (nul >= 0) {
    const message = 'this is binary data, or UTF-16 with no byte order mark; unpack it, or save it as UTF-8';
    throw new InputError(message, { file, line: lineAt(text, nul) });
  }
  if (!isExact) reportLostCharacters(text, file, warn);
  if (raw.includes('\r---')) {
    const message = 'lines end in a lone CR, so kubectl would miss the documents after this; save it with LF or CRLF';
    warn(message, { file, line: lineAt(text, Math.max(0, text.indexOf('\n---') + 1)) });
  }
  return text;
}

function toText(content: Uint8Array | string): { text: string; isExact: boolean } {
  if (typeof content === 'string') return { text: content.replace(/^\uFEFF/, ''), isExact: true };
  const mark = ((content[0] ?? 0) << 8) | (content[1] ?? 0);
  const encoding = mark === 0xfffe ? 'utf-16le' : mark === 0xfeff ? 'utf-16be' : 'utf-8';
  try {
    return { text: new TextDecoder(encoding, { fatal: true }).decode(content), isExact: true };
  } catch {
    return { text: new TextDecoder(encoding).decode(content), isExact: false };
  }
}

/** An accent in a comment should not stop a deploy. One in a value would reach the cluster garbled. */
function reportLostCharacters(text: string, file: string, warn: Warn): void {
  const message = 'this line has bytes that are not valid Unicode; save the file as UTF-8';
  for (let at = text.indexOf('\uFFFD'); at >= 0; ) {
    const before = text.slice(text.lastIndexOf('\n', at) + 1, at);
    if (!/^[^"'#]*(?<!\S)#/.test(before)) throw new InputError(message, { file, line: lineAt(text, at) });
    const end = text.indexOf('\n', at);
    at = end < 0 ? -1 : text.indexOf('\uFFFD', end);
  }
  warn(message, { file, line: lineAt(text, text.indexOf('\uFFFD')) });
}
