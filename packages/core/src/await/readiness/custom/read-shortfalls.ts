import type { JsonMap } from '../../../model/json.js';
import { tally } from './read-counts.js';
import { gravest, ifAgainst, type Sign } from './sign.js';
import { wordsOf } from './words.js';

/** Things of which all should work. Addresses and bytes are counted too, but for how many are left. */
const THING = '(?:replica|pod|node|member|instance|machine|cluster|shard|broker|group|component|namespace)s?';
const COUNTED = new RegExp(`(?:^|\\b${THING})$`);
const REACHED = /\b(?:ready|healthy|updated|up to date|reconciled)\b/g;
const ASKED = /\b(?:desired|expected)\b/g;
const FILLER = /\b(?:count|number|num|total|matched)\b/g;
/** A bare `failed` or `failures` is left out, as it often counts from the beginning of time. */
const AILING = new RegExp(
  `^(?:(?:unhealthy|degraded|no[tn] ready|out of sync)(?: ${THING})?|(?:failed|unavailable) ${THING}|consecutive .*failures)$`,
);

function without(words: string, ...patterns: readonly RegExp[]): string {
  return patterns
    .reduce((rest, pattern) => rest.replace(pattern, ''), words)
    .replace(/ +/g, ' ')
    .trim();
}

/** Counts in any spelling that show something missing: `readyWorkers` below `desiredWorkers`, or `failedNodes`. */
export function readShortfalls(map: JsonMap): Sign | undefined {
  const signs: Sign[] = [];
  const asked = new Map<string, number>();
  const present = new Map<string, number>();
  const reached: (readonly [key: string, thing: string, count: number])[] = [];
  for (const [key, value] of Object.entries(map)) {
    if (typeof value !== 'number' && !Array.isArray(value)) continue;
    const words = without(wordsOf(key), FILLER);
    const amount = typeof value === 'number' ? value : value.length;
    if (amount > 0 && AILING.test(words)) signs.push({ tone: 'unmet', text: `${key} counts ${amount}` });
    const thing = without(words, REACHED, ASKED).replace(/s$/, '');
    if (typeof value !== 'number' || !COUNTED.test(thing)) continue;
    if (words.match(ASKED)) asked.set(thing, value);
    // Beside a bare `total`, `updated` may count what the last pass changed.
    else if (words === 'updated' && map.total !== undefined) continue;
    else if (words.match(REACHED)) reached.push([key, thing, value]);
    else if (thing || key === 'total') present.set(thing, value);
  }
  const tallies = reached.map(([key, thing, count]) => tally(key, count, asked.get(thing) ?? present.get(thing) ?? 0));
  return ifAgainst(gravest([...signs, ...tallies]));
}
