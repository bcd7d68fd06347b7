import pLimit from 'p-limit';
import type { Cluster } from '../cluster/cluster.js';
import { listAll } from '../cluster/list.js';
import { endpointOf } from '../cluster/objects.js';
import { HIDDEN, isSecret, scrubber } from '../diff/secrets.js';
import { ApiError, ConnectionError, hasStatus } from '../model/errors.js';
import type { Manifest } from '../model/manifest.js';
import { groupBy } from '../model/multimap.js';
import { groupKindOf, type KubeObject, keyOf, labelOf, refOf } from '../model/object.js';
import type { Problem } from '../model/report.js';
import type { LocatedConflict } from '../ownership/conflicts.js';
import { entriesOf, fieldsOf, isApplyEntry, revertingTool } from '../ownership/managers.js';
import { dropsReplicas } from '../ownership/to-server.js';
import { type Check, changeOf, check } from './check.js';
import type { Connection } from './hand-over.js';
import { type Item, itemsFrom } from './items.js';
import { adoptionFrom, DEFAULT_CONCURRENCY, type PreviewOptions } from './options.js';
import { CRD, isOwnWebhookDown } from './prerequisites.js';
import { conflictProblem, problemsFrom } from './problems.js';

export interface Step {
  readonly item: Item;
  readonly check: Check;
  readonly connection: Connection;
  /** Why the server cannot check it yet. It is then checked again just before it is written. */
  readonly unchecked: string | undefined;
}

/** The whole set, checked. Nothing has been written. */
export interface Plan {
  readonly steps: readonly Step[];
  readonly problems: readonly Problem[];
  /** Removes the set's Secret values from a text. */
  readonly scrub: (text: string) => string;
}

/** From so many objects of one kind in one namespace, a list is cheaper than a get for each. */
const LIST_FROM = 20;

export async function planApply(
  cluster: Cluster,
  manifests: readonly Manifest[],
  options: PreviewOptions,
  warn: (message: string) => void,
): Promise<Plan> {
  const { signal } = options;
  const adoption = adoptionFrom(options);
  const { items, problems } = await itemsFrom(cluster, manifests, warn, signal);
  const limit = pLimit(options.concurrency ?? DEFAULT_CONCURRENCY);
  const read = readerFor(cluster, items, signal);
  const scrubFor = (objects: readonly (KubeObject | undefined)[]): Plan['scrub'] =>
    options.showSecrets ? String : scrubber(objects);
  const scrubWritten = scrubFor(manifests.map(({ object }) => object));
  const onWarning = (text: string): void => warn(`the server says: ${scrubWritten(text)}`);

  const checked = await Promise.all(
    items.map((item) =>
      limit(async () => {
        const endpoint = endpointOf(cluster.api, item.resource, item.desired.metadata, { signal, onWarning });
        const connection = { endpoint, discovery: cluster.discovery, adoption, signal };
        const result = await check(connection, item, () => read(item, endpoint.get));
        // Trouble with the cluster itself is one error, not a problem with each object.
        if (result.refusal instanceof ConnectionError || hasStatus(result.refusal, 401)) throw result.refusal;
        return { item, connection, check: options.showSecrets ? result : withHiddenConflicts(result, item) };
      }),
    ),
  ).finally(limit.clearQueue);

  const changing = new Set(
    checked.filter((each) => changeOf(each.check, each.item) !== 'unchanged').map(({ item }) => item.key),
  );
  const objects = items.map(({ desired }) => desired);
  const steps = checked.map((each) => ({ ...each, unchecked: whyUnchecked(each.item, each.check, changing, objects) }));
  for (const step of steps) for (const warning of warningsFor(step)) warn(warning);
  const scrub = scrubFor([...manifests.map(({ object }) => object), ...steps.map((step) => step.check.live)]);
  return { steps, scrub, problems: [...problems, ...steps.flatMap((step) => problemsOf(step, options, scrub))] };
}

export function problemsOf(
  { item, check, unchecked }: Omit<Step, 'connection'>,
  { forceConflicts }: PreviewOptions,
  scrub: Plan['scrub'],
): readonly Problem[] {
  return [
    ...(forceConflicts ? [] : check.conflicts.map((conflict) => conflictProblem(item.manifest, conflict))),
    ...(check.refusal && !unchecked ? problemsFrom(item.manifest, check.refusal, scrub) : []),
  ];
}

export function withHiddenConflicts(result: Check, { desired }: Item): Check {
  const hide = (conflict: LocatedConflict): LocatedConflict =>
    /^(metadata\.labels|type$)/.test(conflict.path) ? conflict : { ...conflict, live: HIDDEN, desired: HIDDEN };
  return isSecret(desired) ? { ...result, conflicts: result.conflicts.map(hide) } : result;
}

function whyUnchecked(
  { prerequisites }: Item,
  { refusal }: Check,
  changing: ReadonlySet<string>,
  objects: readonly KubeObject[],
): string | undefined {
  const message = refusal instanceof ApiError ? refusal.message : undefined;
  if (message && isOwnWebhookDown(message, objects)) return 'its webhook, which this set deploys, is not answering yet';
  // Under a changed schema even a check that passed says little.
  const awaited = prerequisites.find(
    ({ object, excuses }) =>
      changing.has(keyOf(refOf(object))) && (refusal ? message && excuses.test(message) : groupKindOf(object) === CRD),
  );
  return awaited && `it depends on ${labelOf(refOf(awaited.object))}, which is not written yet`;
}

function warningsFor({ item, check, connection }: Step): readonly string[] {
  const { live, handover } = check;
  if (!live) return [];
  const label = labelOf(refOf(live));
  const tool = revertingTool(live);
  const ownedReplicas = [
    ...fieldsOf(...entriesOf(live).filter((entry) => isApplyEntry(entry, connection.adoption.manager))),
  ].some((id) => /^f:spec.f:replicas$/s.test(id));
  return [
    ...(tool ? [`${label} is managed by ${tool}, which will revert changes made here`] : []),
    ...(handover && ownedReplicas && dropsReplicas(item.desired, live)
      ? [`${label} has no replicas in its manifest, and keeps its live count`]
      : []),
  ];
}

function readerFor(
  { api }: Cluster,
  items: readonly Item[],
  signal: AbortSignal | undefined,
): (item: Item, get: () => Promise<KubeObject | undefined>) => Promise<KubeObject | undefined> {
  const scopeOf = ({ desired }: Item): string => `${desired.apiVersion} ${desired.kind} ${desired.metadata.namespace}`;
  const scopes = groupBy(items, scopeOf);
  const lists = new Map<string, Promise<ReadonlyMap<string, KubeObject> | undefined>>();

  async function list(
    members: readonly Item[],
    { resource, desired }: Item,
  ): Promise<ReadonlyMap<string, KubeObject> | undefined> {
    const names = new Set(members.map((member) => member.desired.metadata.name));
    const shape = (object: KubeObject): KubeObject =>
      names.has(object.metadata.name) ? object : { ...resource, metadata: { name: '' } };
    const listing = await listAll(api, { resource, namespace: desired.metadata.namespace }, { signal, shape }).catch(
      (error: unknown) => {
        if (!(error instanceof ApiError)) throw error;
      },
    );
    return listing ? new Map(listing.objects.map((object) => [object.metadata.name, object])) : undefined;
  }

  return async (item, get) => {
    const scope = scopeOf(item);
    const members = scopes.get(scope) ?? [];
    if (members.length < LIST_FROM) return get();
    if (!lists.has(scope)) lists.set(scope, list(members, item));
    const listed = await lists.get(scope);
    return listed ? listed.get(item.desired.metadata.name) : get();
  };
}
