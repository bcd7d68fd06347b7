/** Text from the cluster as one line of bounded length. */
export function oneLine(text: string, limit = 600): string {
  const line = text.replace(/\s+/g, ' ').trim();
  return line.length > limit ? `${line.slice(0, limit - 3)}...` : line;
}

/** By code unit, so that the order is the same in every locale. */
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
