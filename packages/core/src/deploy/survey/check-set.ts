import pLimit from 'p-limit';
import { DEFAULT_CONCURRENCY } from '../../cluster/bounded.js';
import { ApiError, ConnectionError, hasStatus } from '../../model/errors.js';
import { groupKindOf, keyOf, labelOf, refOf } from '../../model/object.js';
import { CRD } from '../plan/prerequisites.js';
import { accessTo, type Run, serverSays } from './access.js';
import { type Check, changeOf, check } from './check-object.js';
import type { Item } from './items.js';
import { menderFinderFor } from './own-webhooks.js';
import { readerFor } from './reader.js';

export interface Checked {
  readonly item: Item;
  /** It holds Secret values unmasked. */
  readonly check: Check;
  /** Why the server cannot check it yet. It is then checked again just before it is written. */
  readonly unchecked: string | undefined;
}

const WEBHOOK_IS_DOWN = 'its webhook, which this set deploys, is not answering yet';

/** Reads and dry-runs every object. */
export async function checkSet(items: readonly Item[], run: Run): Promise<readonly Checked[]> {
  const { cluster, options, masker, warn } = run;
  const limit = pLimit(options.concurrency ?? DEFAULT_CONCURRENCY);
  const read = readerFor(cluster, items, options.signal);
  const serverWarnings: string[] = [];
  const results = await limit
    .map(items, async (item) => {
      const access = accessTo(item, run, (text) => serverWarnings.push(text));
      const result = await check(access, item, () => read(item, access.endpoint.get));
      masker.learn(result.live);
      // Trouble with the cluster itself is one error, not a problem with each object.
      if (result.refusal instanceof ConnectionError || hasStatus(result.refusal, 401)) throw result.refusal;
      return { item, check: result };
    })
    .finally(limit.clearQueue);
  // A warning about one object may quote another, so none is passed on until all have been read.
  for (const text of serverWarnings) warn(serverSays(text, masker));

  const awaited = new Set(
    items.flatMap(({ prerequisites }) => prerequisites.map(({ object }) => keyOf(refOf(object)))),
  );
  const changing = new Set(
    results
      .filter(({ item, check }) => awaited.has(item.key) && changeOf(check, item) !== 'unchanged')
      .map(({ item }) => item.key),
  );
  const findMenders = menderFinderFor(
    results.map(({ check }) => check),
    run,
  );
  return Promise.all(
    results.map(async (each) => {
      const isWebhookOurs = (await findMenders(each.check.refusal)).length > 0;
      return { ...each, unchecked: isWebhookOurs ? WEBHOOK_IS_DOWN : awaitedChange(each.item, each.check, changing) };
    }),
  );
}

function awaitedChange({ prerequisites }: Item, { refusal }: Check, changing: ReadonlySet<string>): string | undefined {
  const message = refusal instanceof ApiError ? refusal.message : undefined;
  // Under a changed schema even a check that passed says little.
  const awaited = prerequisites.find(
    ({ object, excuses }) =>
      changing.has(keyOf(refOf(object))) && (refusal ? message && excuses.test(message) : groupKindOf(object) === CRD),
  );
  return awaited && `it depends on ${labelOf(refOf(awaited.object))}, which is not written yet`;
}
