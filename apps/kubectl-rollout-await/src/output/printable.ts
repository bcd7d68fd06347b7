// Removing a code joins the text around it. That is safe only for the codes that core's masker has looked through
// (`withoutColourCodes`), so any other is escaped.
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it finds
const COLOUR_CODE = /\u001b\[[0-9;]*m/g;
// Controls, line separators, and the marks that reorder text.
const UNPRINTABLE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;
const NEEDS_ESCAPING = new RegExp(`${UNPRINTABLE.source}|##`, 'u');

function escaped(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** Text from the user or the cluster as one line, with nothing that a terminal or CI runner would take as a command. */
export function printable(text: string): string {
  // The full screen calls this for all its text in each frame, and nearly all text needs no change.
  if (!NEEDS_ESCAPING.test(text)) return text;
  return text
    .replace(COLOUR_CODE, '')
    .replaceAll('\t', '  ')
    .replace(UNPRINTABLE, escaped)
    .replace(/##(?=(vso|teamcity)?\[)/gi, '# #');
}

/** The same for a text that begins a line. Indentation would not stop a CI runner from reading it as a command. */
export function printableLine(text: string): string {
  return printable(text).replace(/^(\s*)::/, '$1: :');
}

/** Escapes what JSON allows raw but a terminal or CI runner would act on. The parsed value is the same. */
export function printableJson(json: string): string {
  return json
    .replace(UNPRINTABLE, (character) => (character === '\n' ? character : escaped(character)))
    .replace(/#(?=#(vso|teamcity)?\[)/gi, escaped);
}
