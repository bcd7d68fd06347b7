import { distance } from 'fastest-levenshtein';

/** The candidate that `word` is most likely a misspelling of, ignoring case. The first wins a tie. */
export function closest(word: string, candidates: Iterable<string>): string | undefined {
  const wanted = word.toLowerCase();
  let best: string | undefined;
  // Two swapped letters count as two edits, but allowing two in a very short word would match anything.
  const maxEdits = wanted.length < 4 ? 1 : wanted.length < 12 ? 2 : 3;
  let fewest = maxEdits + 1;
  for (const candidate of candidates) {
    const edits = distance(wanted, candidate.toLowerCase());
    if (edits >= fewest) continue;
    best = candidate;
    fewest = edits;
  }
  return best;
}
