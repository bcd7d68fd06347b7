/** Text from the cluster as one line of bounded length. */
export function oneLine(text: string, limit = 600): string {
  const line = text.replace(/\s+/g, ' ').trim();
  return line.length > limit ? `${headOf(line, limit - 3)}...` : line;
}

/** The text up to an offset, without half a character at its end. */
export function headOf(text: string, end: number): string {
  return text.slice(0, splitsSurrogatePair(text, end) ? end - 1 : end);
}

/** The text from an offset, without half a character at its start. */
export function tailOf(text: string, start: number): string {
  return text.slice(splitsSurrogatePair(text, start) ? start + 1 : start);
}

function splitsSurrogatePair(text: string, offset: number): boolean {
  return (text.codePointAt(offset - 1) ?? 0) > 0xffff;
}

/** Compares by code unit, so that the order is the same in every locale. */
export function compareText(a = '', b = ''): number {
  return a < b ? -1 : Number(a > b);
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`;
}

/** A kubectl command that is safe to paste into a shell. */
export function kubectl(namespace: string | undefined, ...words: readonly string[]): string {
  return ['kubectl', ...words, ...(namespace ? ['-n', namespace] : [])].map(shellWord).join(' ');
}

export function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** The plural of a built-in kind: `Ingresses`, `NetworkPolicies`. */
export function pluralOf(kind: string): string {
  return `${kind.replace(/(?<=[^aeiou])y$/, 'ie')}${kind.endsWith('s') ? 'es' : 's'}`;
}

/** Adds a full stop, and a capital unless the text begins with an object's name. */
export function sentenceOf(text: string): string {
  return text.replace(/^[a-z](?=[a-z]*[ ,])/, (letter) => letter.toUpperCase()).replace(/(?<!\.)$/, '.');
}

/** The first `limit` items and the number of the rest: `a, b, c and 3 more`. */
export function listText(items: readonly string[], limit = 3): string {
  const more = items.length > limit ? ` and ${items.length - limit} more` : '';
  return items.slice(0, limit).join(', ') + more;
}
