// A terminal's control code inside a value, or a code or an escape that ends in a letter just before it, would keep the
// value from being found although a reader sees it whole.
import type { Replacer } from './credentials.js';

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it finds
const COLOUR_CODE = /\u001b(?:\[[\d;:]*(?:[mK]|(?=\u001b|\.\.\.$))|(?=\u001b))/gm;

/** The escape character, as it is or as a JSON logger or a script spells it. */
const ESCAPE = String.raw`(?:\x1b|\\{1,4}(?:u001[bB]|x1[bB]|033|[eE]))`;
const ANY_CODE = new RegExp(
  [
    // A control sequence (ECMA-48, section 5.4), a window's title or a link, and any other escape sequence.
    String.raw`${ESCAPE}(?:\[[0-?]*[ -/]*[@-~]|\][^\x00-\x1f\\]*|[ -/]*[0-~])`,
    // A control character other than the tab and line breaks.
    String.raw`[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]`,
    // A character as a quoted string or a URL escapes it.
    String.raw`\\{1,4}(?:u[\da-fA-F]{4}|x[\da-fA-F]{2}|[abfnrtv])|%[\dA-F]{2}`,
  ].join('|'),
  'g',
);

/** The ways to read a text: as it is printed, with each code joining its neighbours, and with each code parting them. */
const READINGS = [
  { code: COLOUR_CODE, readAs: '' },
  { code: ANY_CODE, readAs: '' },
  { code: ANY_CODE, readAs: ' ' },
] as const;

/** Takes the place of each character of a value, so that the masked text shows where the value was. */
const MARK = '\uffff';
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
  if (text.search(ANY_CODE) < 0) return mask(text, replace);
  const isHidden = new Uint8Array(text.length);
  for (const { code, readAs } of READINGS) {
    const { reading, offsets } = read(text, code, readAs);
    for (const { index, 0: marks } of mask(reading, (value) => MARK.repeat(value.length)).matchAll(MARKS))
      isHidden.fill(1, offsets[index], (offsets[index + marks.length - 1] ?? text.length) + 1);
  }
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

/** The text with each code replaced, and for each character of that reading, its offset in the text. */
function read(text: string, code: RegExp, readAs: '' | ' '): { reading: string; offsets: Uint32Array } {
  const offsets = new Uint32Array(text.length);
  let length = 0;
  let at = 0;
  const reading = text.replace(code, (found: string, start: number) => {
    while (at < start + readAs.length) offsets[length++] = at++;
    at = start + found.length;
    return readAs;
  });
  while (at < text.length) offsets[length++] = at++;
  return { reading, offsets };
}
