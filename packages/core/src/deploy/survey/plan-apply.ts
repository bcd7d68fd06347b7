import { terminatingWarnings } from '../../cluster/terminating.js';
import type { Manifest } from '../../model/manifest.js';
import { adoptionFrom } from '../options.js';
import { withPhases } from '../plan/arrange.js';
import { EMPTY_PLAN, type Plan } from '../plan/plan.js';
import { problemsOf } from '../plan/problems-of-check.js';
import { warningsFor } from '../plan/warnings.js';
import type { Run } from './access.js';
import { checkSet } from './check-set.js';
import { itemsFrom } from './items.js';
import type { Scheme } from './scheme.js';

const BOTH_RUN = 'without --release an install cannot be told from an upgrade, so the hooks of both run';

/** Checks the whole set and orders it. Nothing is written. */
export async function planApply(manifests: readonly Manifest[], run: Run, scheme: Scheme): Promise<Plan> {
  const plan = await checkWrites(manifests, run, scheme);
  const hooks = Array.from(plan.objects.values(), ({ item }) => item.events).flat();
  if (hooks.some(({ occasions }) => occasions.length === 1)) run.warn(BOTH_RUN);
  return withPhases(plan);
}

/** A plan that has its writes, and no order yet. */
export async function checkWrites(manifests: readonly Manifest[], run: Run, scheme: Scheme): Promise<Plan> {
  const { cluster, options, masker, warn } = run;
  const adoption = adoptionFrom(options);
  for (const { object } of manifests) masker.learn(object);
  const { items, problems } = await itemsFrom(cluster, manifests, scheme, { warn, masker, signal: options.signal });
  const namespaces = items.map(({ desired }) => desired.metadata.namespace);
  const notices = terminatingWarnings(cluster.api, namespaces, options.signal);
  // A bound that the user has set leaves no room beside the check.
  if (options.concurrency) await notices;
  const checked = await checkSet(items, run);
  for (const text of await notices) warn(text);
  for (const { item, check } of checked) for (const text of warningsFor(item, check, adoption)) warn(text);
  return {
    ...EMPTY_PLAN,
    scheme,
    objects: new Map(checked.map((each) => [each.item.key, each])),
    problems: [...problems, ...checked.flatMap((each) => problemsOf(each, options, masker))],
  };
}
