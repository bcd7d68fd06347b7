// A terminal's control codes, inside a value or around its name, would keep the value from being found although a
// reader sees it whole.
import { stripVTControlCharacters } from 'node:util';

// biome-ignore-start lint/suspicious/noControlCharactersInRegex: these are what they find
const COLOUR_CODE = /\u001b(?:\[[\d;:]*(?:[mK]|(?=\u001b|\.\.\.$))|(?=\u001b))/gm;
/** The control characters other than the tab and line breaks. */
const CONTROL = /[\u0000-\u0008\u000b\u000c\u000e-\u001f\u007f-\u009f]/g;
// biome-ignore-end lint/suspicious/noControlCharactersInRegex: these are what they find
/** The start of a code as a JSON logger or a script spells it. */
const SPELLED_ESCAPE = /\\{1,4}(?:u001b|x1b|033|e)(?=[[(])/gi;

/**
 * Removes colour codes, and the "erase in line" code that grep writes with each.
 *
 * It also removes a code that is cut short by the end of a shortened line or by another code. So the result has no
 * colour code, not even one that the removal has put together, and a printer that drops them changes nothing more.
 */
export function withoutColourCodes(text: string): string {
  return text.replace(COLOUR_CODE, '');
}

/**
 * Masks a text, and keeps its codes so that a reader sees what was written. If `mask` finds more once the codes are
 * removed, the result is `ifCodesConceal` instead, which by default is the masked text without them.
 */
export function maskAcrossCodes(
  text: string,
  mask: (text: string) => string,
  ifCodesConceal = (maskedWithoutCodes: string): string => maskedWithoutCodes,
): string {
  const masked = mask(text);
  const plain = withoutCodes(text);
  if (plain === text) return masked;
  const maskedPlain = mask(plain);
  return maskedPlain === plain || maskedPlain === withoutCodes(masked) ? masked : ifCodesConceal(maskedPlain);
}

function withoutCodes(text: string): string {
  if (text.search(CONTROL) < 0 && !text.includes('\\')) return text;
  return stripVTControlCharacters(withoutColourCodes(text.replace(SPELLED_ESCAPE, '\u001b'))).replace(CONTROL, '');
}
