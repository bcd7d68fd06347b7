import { groupBy } from '../../model/multimap.js';
import type { Need } from '../snapshot/need.js';

/** A longer selector could outgrow what a front end takes as a URL. */
const MAX_MERGED = 100;
const EQUALITY = /^([\w./-]+)=([\w.-]+)$/;

function equalitiesIn(labels: string): readonly (readonly [key: string, value: string])[] {
  const pairs = labels.split(',').flatMap((term) => {
    const [, key, value = ''] = EQUALITY.exec(term) ?? [];
    return key ? [[key, value] as const] : [];
  });
  return [...new Map(pairs)];
}

/** One need that brings all that these do, and little else: `app in (a,b,c)`. `undefined` where no label tells them apart. */
export function mergedNeed(needs: readonly Need[]): Need | undefined {
  const [first] = needs;
  if (!first || needs.length > MAX_MERGED || needs.some(({ namespace }) => namespace !== first.namespace))
    return undefined;
  const equalities = needs.flatMap(({ labels = '' }) => equalitiesIn(labels));
  // The label with the most values is the likeliest to match nothing else.
  const [[key, values] = []] = Array.from(groupBy(equalities, ([key]) => key))
    .filter(([, same]) => same.length === needs.length)
    .map(([key, same]) => [key, new Set(same.map(([, value]) => value))] as const)
    .sort(([, a], [, b]) => b.size - a.size);
  return (
    values && {
      ...first,
      labels: `${key} in (${[...values].sort().join()})`,
      mayLag: needs.every(({ mayLag }) => mayLag),
    }
  );
}
