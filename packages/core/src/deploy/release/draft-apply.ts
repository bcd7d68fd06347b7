import { DEFAULT_GRACE_MS } from '../../await/engine/options.js';
import { InputError } from '../../model/errors.js';
import { rollbackHint } from '../../model/hint.js';
import { hookOf } from '../../model/hooks.js';
import { holdsData } from '../../model/keep.js';
import type { Manifest } from '../../model/manifest.js';
import { type KubeObject, keyOf, refOf } from '../../model/object.js';
import { adoptionFrom } from '../options.js';
import { withoutFields } from '../ownership/fields.js';
import { toolOf } from '../ownership/managers.js';
import { withPhases } from '../plan/arrange.js';
import type { Plan } from '../plan/plan.js';
import { withPreflight } from '../preflight/preflight.js';
import { membershipOf } from '../record/address.js';
import { pack } from '../record/packing.js';
import { NO_RECORD, type ReleaseRecord } from '../record/record.js';
import type { Store } from '../record/store.js';
import type { Run } from '../survey/access.js';
import { checkWrites } from '../survey/plan-apply.js';
import { type Division, divide, possibleKeysOf } from './divide.js';
import type { Content, Draft } from './draft.js';
import { asFound, newcomersIn, showsInstallation } from './found.js';
import { HELM_MARKS, helmReleaseOf, warnOfOrphans } from './helm.js';
import { sight } from './live-members.js';
import { load, withoutMembers } from './load.js';
import type { ReleaseRunOptions } from './options.js';
import { type RemovalOptions, withRemovals } from './plan-removals.js';
import { refuseMassPrune, refuseNamesake, withPredecessorsNamed } from './refusals.js';

/** What can be refused before any request. */
export function refuseUnfit(manifests: readonly Manifest[], { selector }: ReleaseRunOptions): void {
  if (selector)
    throw new InputError('--release cannot be combined with -l: whatever the selector left out would be pruned');
  if (manifests.every(({ object }) => hookOf(object)))
    throw new InputError(
      'the set holds no objects but hooks, if any. Check the files; to delete a release, use uninstall.',
    );
}

export function removalOptionsFrom(options: ReleaseRunOptions, home: string): RemovalOptions {
  const flag = options.prune === false ? '--prune=false' : options.wait === false && '--wait=false';
  return {
    deletesData: options.pruneData === true,
    patienceMs: options.graceMs ?? DEFAULT_GRACE_MS,
    postponed: flag ? `${flag} leaves it to a later run` : undefined,
    home,
  };
}

export function contentOf(objects: readonly KubeObject[]): Content {
  return { ...pack(objects), objects };
}

/** Plans an install or an upgrade. */
export async function draftApply(
  manifests: readonly Manifest[],
  options: ReleaseRunOptions,
  store: Store,
  run: Run,
): Promise<Draft> {
  const { address } = store;
  const { manager, from } = adoptionFrom(options);
  const stored = await store.read(run.options.signal);
  if (!stored && !options.adopt) await refuseNamesake(store, run);
  const { record, revision: good, objects: goodObjects = [] } = await load(store, stored ?? NO_RECORD, run);
  const isInstalled = record.isInstalled || (await isRunning(manifests, record, store, run));
  const action = isInstalled ? 'upgrade' : 'install';
  const occasions = options.hooks === false ? [] : ([action] as const);
  const division = divide(manifests, occasions, address.namespace, run.warn);
  const scheme = {
    occasions,
    awaitsAll: options.wait !== false,
    membership: membershipOf(address),
    adopts: options.adopt,
    leftOut: division.idleKeys,
  };
  const writes = await checkWrites(division.due, run, scheme);

  // An object that could not be checked may be a member, and must not be taken for a dropped one.
  const named = new Set(
    manifests.flatMap(({ object }) => (writes.problems.length > 0 ? possibleKeysOf(object, address.namespace) : [])),
  );
  const dropped = record.members.filter(
    (member) => ![writes.objects, division.hookKeys, named].some((keys) => keys.has(keyOf(member))),
  );
  const { plan, forgotten } = await withRemovals(writes, dropped, run, removalOptionsFrom(options, address.namespace));
  const present = withoutMembers(record, (key) => forgotten.has(key) || division.hookKeys.has(key));
  if (!options.allowMassPrune) refuseMassPrune(plan, present.members);

  const newcomers = newcomersIn(plan, record);
  const lives = newcomers.flatMap(({ check }) => check.live ?? []);
  // Going back must not bring back marks which say that Helm manages it.
  const found = newcomers.map((each) => withoutFields(asFound(each, manager), HELM_MARKS));
  const baseline = lives.every(holdsData) ? undefined : contentOf(merged(goodObjects, found));
  const fromHelm = from.some((each) => toolOf(each) === 'Helm')
    ? lives.flatMap((live) => helmReleaseOf(live) ?? [])
    : [];
  const helmReleases = [
    ...new Map(
      [...(record.helmReleases ?? []), ...fromHelm].map((each) => [`${each.namespace}/${each.name}`, each]),
    ).values(),
  ];
  if (fromHelm.length > 0)
    for (const each of helmReleases)
      await warnOfOrphans(each, (key) => plan.objects.has(key) || division.hookKeys.has(key), run);
  const isNewBaseline = baseline && baseline.stored.digest !== good?.content?.digest;
  const wayBack = isInstalled && (isNewBaseline || good) ? rollbackHint(address) : undefined;
  return {
    plan: await withPreflight(withPhases({ ...withPredecessorsNamed(plan, options.hintFlags ?? []), wayBack }), run),
    action,
    record: { ...present, isInstalled, helmReleases: helmReleases.length > 0 ? helmReleases : undefined },
    manager,
    content: contentOf(storedForm(plan, division)),
    hooks: division.hooks,
    found: { keys: new Set(newcomers.map(({ item }) => item.key)), content: isNewBaseline ? baseline : undefined },
  };
}

/** Whether the set's workloads run already, and not just because an install has failed. It decides which hooks are checked. */
async function isRunning(
  manifests: readonly Manifest[],
  { members }: ReleaseRecord,
  { address }: Store,
  run: Run,
): Promise<boolean> {
  const known = new Set(members.filter(({ foundIn }) => foundIn === undefined).map(keyOf));
  const refs = manifests
    .filter(({ object }) => !hookOf(object) && (showsInstallation(object) || run.options.from?.length))
    .filter(({ object }) => !possibleKeysOf(object, address.namespace).some((key) => known.has(key)))
    .map(({ object }) => ({ namespace: address.namespace, ...refOf(object) }));
  return (await sight(refs, run)).some(({ found }) => found && showsInstallation(found.live));
}

/** The members in their namespaces, and every hook. */
function storedForm({ objects }: Plan, { hooks }: Division): readonly KubeObject[] {
  return [...Array.from(objects.values()).flatMap(({ item }) => (item.hook ? [] : item.manifest.object)), ...hooks];
}

function merged(earlier: readonly KubeObject[], found: readonly KubeObject[]): readonly KubeObject[] {
  return [...new Map([...earlier, ...found].map((object) => [keyOf(refOf(object)), object])).values()];
}
