// The syntax that tells documents and items apart is all ASCII, so it is found in UTF-8 without decoding it.

const TAB = 0x09;
export const LINE_FEED = 0x0a;
export const RETURN = 0x0d;
export const SPACE = 0x20;
export const QUOTE = 0x22;
export const HASH = 0x23;
export const APOSTROPHE = 0x27;
export const COMMA = 0x2c;
export const DASH = 0x2d;
export const COLON = 0x3a;
export const OPEN_BRACKET = 0x5b;
export const BACKSLASH = 0x5c;
export const CLOSE_BRACKET = 0x5d;
export const OPEN_BRACE = 0x7b;
export const CLOSE_BRACE = 0x7d;

export function countOf(byte: number, bytes: Buffer, start = 0, end = bytes.length): number {
  let count = 0;
  for (let at = start; at < end; at++) if (bytes[at] === byte) count++;
  return count;
}

export function lineAt(bytes: Buffer, offset: number): number {
  return 1 + countOf(LINE_FEED, bytes, 0, offset);
}

/** The offset of the next line break, or the end. */
export function lineEnd(bytes: Buffer, from: number): number {
  let at = from;
  while (at < bytes.length && bytes[at] !== LINE_FEED) at++;
  return at;
}

export function hasAt(bytes: Buffer, offset: number, ascii: string): boolean {
  for (let index = 0; index < ascii.length; index++)
    if (bytes[offset + index] !== ascii.charCodeAt(index)) return false;
  return true;
}

export function afterByteOrderMark(bytes: Buffer, offset: number): number {
  return hasAt(bytes, offset, '\xef\xbb\xbf') ? offset + 3 : offset;
}

/** The offset after any spaces and tabs. */
export function afterIndent(bytes: Buffer, from: number): number {
  let at = from;
  while (bytes[at] === SPACE || bytes[at] === TAB) at++;
  return at;
}

/** The offset after white space of any kind, such as line breaks, no-break spaces and byte order marks. */
export function afterSpace(bytes: Buffer, from: number, end = bytes.length): number {
  let at = from;
  while (at < end) {
    const byte = bytes[at] ?? 0;
    if (byte === SPACE || (byte >= TAB && byte <= RETURN)) at++;
    else if (byte >= 0x80 && /^\s/.test(bytes.toString('utf8', at, at + 3))) at += byte < 0xe0 ? 2 : 3;
    else break;
  }
  return at;
}
