// A terminal's control code inside a value, or a code or an escape that ends in a letter just before it, would keep the
// value from being found although a reader sees it whole.
import { MARK, type Replacer } from './credentials.js';

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it finds
const COLOUR_CODE = /\u001b(?:\[[\d;:]*(?:[mK]|(?=\u001b|\.\.\.$))|(?=\u001b))/gm;

/** The escape character, as it is or as a JSON logger or a script spells it. */
const ESCAPE = String.raw`(?:\x1b|\\{1,4}(?:u001b|x1b|033|e(?=[[(\]78])))`;
const TERMINAL_CODE = new RegExp(
  [
    // A control sequence (ECMA-48, section 5.4).
    String.raw`(?:${ESCAPE}\[|\x9b)[0-?]*[ -/]*[@-~]`,
    // A window's title or a link, and any other escape sequence.
    String.raw`${ESCAPE}(?:\][^\x00-\x1f\\]*|[ -/]*[0-~])`,
    // A control character other than the tab and line breaks.
    String.raw`[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]`,
  ].join('|'),
  'gi',
);
/** A terminal's code, or a character as a quoted string or a URL escapes it. */
const CODE_OR_ESCAPE = new RegExp(
  String.raw`${TERMINAL_CODE.source}|\\{1,4}(?:u[\da-f]{4}|x[\da-f]{2}|[abfnrtv])|%[\da-f]{2}`,
  'gi',
);

/** The other ways to read a text: as we print it, as a terminal shows it, and with each code ending a word. */
const READINGS = [
  { code: COLOUR_CODE, readAs: '' },
  { code: TERMINAL_CODE, readAs: '' },
  { code: CODE_OR_ESCAPE, readAs: ' ' },
] as const;

const MARKS = new RegExp(`${MARK}+`, 'g');

/** Hides values in a text. It must change nothing but what it passes to `replace`. */
export type Mask = (text: string, replace: Replacer) => string;

/**
 * Removes colour codes, and the "erase in line" code that grep writes with each.
 *
 * It also removes a code that is cut short by the end of a shortened line or by another code. So the result has no
 * colour code, not even one that the removal has put together, and a printer that drops them changes nothing more.
 */
export function withoutColourCodes(text: string): string {
  return text.replace(COLOUR_CODE, '');
}

/** Replaces whatever `mask` finds in any reading of the text. The codes outside those values stay. */
export function maskAcrossCodes(text: string, mask: Mask, replace: Replacer): string {
  if (text.search(CODE_OR_ESCAPE) < 0) return mask(text, replace);
  const isHidden = hiddenCharactersOf(text, mask);
  let masked = '';
  let copied = 0;
  for (let start = isHidden.indexOf(1); start >= 0; start = isHidden.indexOf(1, copied)) {
    const next = isHidden.indexOf(0, start);
    const end = next < 0 ? text.length : next;
    masked += text.slice(copied, start) + replace(text.slice(start, end));
    copied = end;
  }
  return masked + text.slice(copied);
}

/** For each character of the text, 1 if some reading hides it. A code is hidden whole or not at all. */
function hiddenCharactersOf(text: string, mask: Mask): Uint8Array {
  const isHidden = new Uint8Array(text.length);
  function hideIn({ reading, offsetOf }: Reading): void {
    const marked = mask(reading, (value) => MARK.repeat(value.length));
    if (marked === reading) return;
    for (const { index, 0: marks } of marked.matchAll(MARKS))
      if (!reading.startsWith(marks, index)) isHidden.fill(1, offsetOf(index), offsetOf(index + marks.length - 1) + 1);
  }
  hideIn({ reading: text, offsetOf: (index) => index });
  for (const { code, readAs } of READINGS) if (text.search(code) >= 0) hideIn(read(text, code, readAs));
  for (const { index, 0: code } of text.matchAll(TERMINAL_CODE)) {
    const characters = isHidden.subarray(index, index + code.length);
    if (characters.includes(1)) characters.fill(1);
  }
  return isHidden;
}

interface Reading {
  readonly reading: string;
  /** Where a character of the reading stands in the text. */
  offsetOf(index: number): number;
}

function read(text: string, code: RegExp, readAs: '' | ' '): Reading {
  const offsets = new Uint32Array(text.length);
  let length = 0;
  let at = 0;
  const reading = text.replace(code, (found: string, start: number) => {
    while (at < start + readAs.length) offsets[length++] = at++;
    at = start + found.length;
    return readAs;
  });
  while (at < text.length) offsets[length++] = at++;
  return { reading, offsetOf: (index) => offsets[index] ?? text.length };
}
