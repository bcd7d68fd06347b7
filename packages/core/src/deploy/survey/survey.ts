import { revisionHashOf } from '../../await/readiness/history.js';
import { mapBounded } from '../../cluster/bounded.js';
import type { Resource } from '../../cluster/cluster.js';
import { listAll } from '../../cluster/list.js';
import { terminatingWarnings } from '../../cluster/terminating.js';
import { ApiError, asRefusal, ConnectionError, hasStatus } from '../../model/errors.js';
import { sameJson } from '../../model/json.js';
import { type Pod, templateOf } from '../../model/kinds.js';
import { groupKindOf, type KubeObject, keyOf, keyOfObject, labelOf, refOf, stubOf } from '../../model/object.js';
import type { Problem } from '../../model/report.js';
import { staysShared } from '../ownership/sharing.js';
import { pruneCandidateOf, withdrawalManifestOf } from '../plan/deletions.js';
import { isDeletedAfterRunning } from '../plan/hooks.js';
import { type DeletionContext, mayDelete, NO_CONTEXT } from '../plan/may-delete.js';
import { isNewToRelease } from '../plan/members.js';
import type { BlockingPods, DesiredState, Withdrawal } from '../plan/plan.js';
import { CRD } from '../plan/prerequisites.js';
import { problem } from '../plan/problems.js';
import { remainingObjectsOf } from '../plan/remaining-objects.js';
import { namespacesNeedingPods, restartsIn } from '../plan/restarts.js';
import type { Member } from '../record/member.js';
import { LEASES, SECRETS } from '../record/resource.js';
import { accessTo, type DeployContext, serverWarningText } from './access.js';
import { brokenPodsOf, PODS, waitsOnBrokenPods } from './blocking-pods.js';
import { type CheckedObject, check } from './check.js';
import { DeletionContextReader } from './deletion-context.js';
import { underUnusedName } from './handover.js';
import { ownAccessReaderFor, type ResourceScope } from './own-access.js';
import { webhookBackendFinderFor } from './own-webhooks.js';
import { type ObjectRead, readerFor, readObjects } from './read.js';
import { resolveSet, type SetObject } from './set.js';

/** What was read and dry-run for a desired state. The planners work from this alone. */
export interface Survey {
  readonly objects: readonly CheckedObject[];
  readonly dropped: readonly DroppedObject[];
  readonly blockingPods: ReadonlyMap<string, BlockingPods>;
  /** Faults in the manifests, and permissions that the run lacks. */
  readonly problems: readonly Problem[];
}

export interface DroppedObject {
  readonly member: Member;
  readonly read: ObjectRead;
  /** Read only if the object is not kept for a reason of its own. */
  readonly deletionContext?: DeletionContext;
  readonly withdrawal?: Omit<Withdrawal, 'message'>;
  /** Set if the server does not let the user delete the object, or take the release's fields out of it. */
  readonly denial?: Problem | undefined;
}

/** Makes all the reads and dry runs that the plan needs. */
export async function survey(desired: DesiredState, run: DeployContext): Promise<Survey> {
  const { cluster, options, masker } = run;
  for (const { object } of desired.manifests) masker.learn(object);
  const set = await resolveSet(desired, run);
  const namespaces = set.objects.map((object) => object.desired.metadata.namespace);
  const terminatingNamespaces = terminatingWarnings(cluster.api, namespaces, options.signal);
  // If the user has limited the concurrency, these requests must finish before the checks add theirs.
  if (options.concurrency) await terminatingNamespaces;
  const reads = await readObjects(desired.dropped, run);
  const present = reads.flatMap((read) =>
    read.is === 'present' ? { resource: read.resource, desired: read.live } : [],
  );
  const deletionContext = deletionContextReaderFor([...set.objects, ...present], desired, run);
  const objects = await checkSet(set.objects, desired, deletionContext, run);
  for (const text of await terminatingNamespaces) run.warn(text);

  const denialOf = deletionProbeFor(run);
  const remaining = remainingObjectsOf([]);
  const dropped = await mapBounded(
    desired.dropped,
    options.concurrency,
    async (member, index): Promise<DroppedObject> => {
      const read = reads[index] as ObjectRead;
      if (read.is !== 'present' || desired.pruningPostponed) return { member, read };
      const candidate = pruneCandidateOf(member, read.live, desired);
      const { is } = mayDelete(candidate, NO_CONTEXT, desired.policy, remaining);
      if (is === 'keep') return { member, read };
      if (is === 'withdraw')
        return { member, read, ...(await dryRunWithdrawal(member, read.resource, read.live, run)) };
      return {
        member,
        read,
        deletionContext: await deletionContext.read(candidate),
        denial: await denialOf(read.resource, read.live),
      };
    },
  );

  const hooks = objects.filter((object) => isDeletedAfterRunning(object, desired));
  const denials = await mapBounded(hooks, options.concurrency, ({ resource, desired }) => denialOf(resource, desired));
  const blockingPods = new Map<string, BlockingPods>();
  for (const object of desired.action === 'rollback' || desired.action === 'undo' ? objects : []) {
    const found = await blockingPodsOf(object, run);
    if (!found) continue;
    blockingPods.set(object.key, { ...found, names: found.pods.map(({ metadata }) => metadata.name) });
    for (const pod of found.pods) denials.push(await denialOf(PODS, pod));
  }
  return {
    objects,
    dropped,
    blockingPods,
    problems: [...set.problems, ...denials.filter((each) => each !== undefined)],
  };
}

/** A `DeletionContextReader` that protects the run's access to these objects and to its release's record. */
export function deletionContextReaderFor(
  objects: readonly Pick<SetObject, 'resource' | 'desired'>[],
  { release }: DesiredState,
  run: DeployContext,
): DeletionContextReader {
  const scopes: ResourceScope[] = objects.map(({ resource, desired }) => ({
    resource,
    namespace: desired.metadata.namespace,
  }));
  if (release)
    for (const resource of [SECRETS, LEASES, PODS]) scopes.push({ resource, namespace: release.address.namespace });
  return new DeletionContextReader(run, ownAccessReaderFor(scopes, run));
}

async function checkSet(
  objects: readonly SetObject[],
  { membership, policy, release }: DesiredState,
  deletionContext: DeletionContextReader,
  run: DeployContext,
): Promise<readonly CheckedObject[]> {
  const read = readerFor(objects, run);
  const remaining = remainingObjectsOf(objects.flatMap(({ hook, desired }) => (hook ? [] : desired)));
  const context = {
    membership,
    isRollback: policy.rollbackRevision !== undefined,
    mayDelete: (candidate: Parameters<typeof mayDelete>[0]) => deletionContext.ask(candidate, policy, remaining),
  };
  const members = new Map(release?.record.members.map((member) => [keyOf(member), member]));
  const serverWarnings: string[] = [];
  async function checkOne(given: SetObject, getLive = () => read(given)): Promise<CheckedObject> {
    const variants = given.variants && (await Promise.all(given.variants.map((variant) => checkOne(variant, getLive))));
    const object = { ...given, variants };
    const access = accessTo(object.resource, object.desired, run, (text) => serverWarnings.push(text));
    const result = await check(access, object, context, getLive);
    // A lost connection or login is one error for the run, and not a problem with each object.
    if (result.refusal instanceof ConnectionError || hasStatus(result.refusal, 401)) throw result.refusal;
    const { live } = result;
    const { manager } = access.adoption;
    const member = members.get(object.key);
    const mayBeShared =
      release && live && !object.hook && (isNewToRelease(live, member, membership) || result.handover);
    if (!mayBeShared || !staysShared({ ...result, live }, manager)) return { ...object, check: result };
    const { endpoint } = accessTo(object.resource, object.desired, run, () => {});
    const standalone = await endpoint
      .apply(underUnusedName(result.desired), { manager, dryRun: true })
      .catch(asRefusal);
    return { ...object, check: result, standalone: standalone instanceof ApiError ? undefined : standalone };
  }
  const { concurrency, restartOnConfig = true } = run.options;
  const firstChecks = await mapBounded(objects, concurrency, (object) => checkOne(object));
  // Only the checks show which values change, so an object whose restart annotation changes is checked a second time.
  const { manager } = policy.adoption;
  const pods = await podsIn(restartOnConfig ? [...namespacesNeedingPods(firstChecks, manager)] : [], run);
  const restarts = restartsIn(firstChecks, { isEnabled: restartOnConfig, manager, pods });
  const checked = await mapBounded(firstChecks, concurrency, async (object) => {
    const restart = restarts.get(object.key);
    if (!restart?.restartMarks) return restart ? { ...object, ...restart } : object;
    return checkOne({ ...object, ...restart }, async () => object.check.live);
  });
  // A warning may quote another object's Secret, so the warnings wait until the masker has seen every object.
  for (const text of serverWarnings) run.warn(serverWarningText(text, run.masker));

  const changing = new Set(checked.flatMap(({ key, check }) => (check.change === 'unchanged' ? [] : key)));
  const backendsOf = webhookBackendFinderFor(checked, run);
  return Promise.all(
    checked.map(async (object) => {
      const isWebhookOurs = (await backendsOf(object.check.refusal)).length > 0;
      const unchecked = isWebhookOurs
        ? 'its webhook, which this set deploys, is not answering yet'
        : unwrittenPrerequisiteOf(object, changing);
      return unchecked ? { ...object, unchecked } : object;
    }),
  );
}

/** The pods of each namespace. A namespace whose pods may not be listed is left out. */
async function podsIn(
  namespaces: readonly (string | undefined)[],
  { cluster, options }: DeployContext,
): Promise<ReadonlyMap<string | undefined, readonly Pod[]>> {
  const lists = await mapBounded(namespaces, options.concurrency, async (namespace) => {
    const listing = await listAll(cluster.api, { resource: PODS, namespace }, { signal: options.signal }).catch(
      asRefusal,
    );
    return listing instanceof ApiError ? [] : [[namespace, listing.objects as readonly Pod[]] as const];
  });
  return new Map(lists.flat());
}

/** Says which unwritten prerequisite keeps the server from checking this object, if there is one. */
function unwrittenPrerequisiteOf(
  { prerequisites, check: { refusal } }: CheckedObject,
  changing: ReadonlySet<string>,
): string | undefined {
  const message = refusal instanceof ApiError ? refusal.message : undefined;
  // If the object's CRD is about to change, even a check that passed proves little.
  const awaited = prerequisites.find(
    ({ object, refusals }) =>
      changing.has(keyOfObject(object)) && (refusal ? message && refusals.test(message) : groupKindOf(object) === CRD),
  );
  return awaited && `it depends on ${labelOf(refOf(awaited.object))}, which is not written yet`;
}

async function dryRunWithdrawal(
  member: Member,
  resource: Resource,
  live: KubeObject,
  run: DeployContext,
): Promise<Pick<DroppedObject, 'withdrawal' | 'denial'>> {
  const { endpoint } = accessTo(resource, live, run, () => {});
  const attempt = (restoresValues: boolean): Promise<KubeObject | ApiError> =>
    endpoint
      .apply(withdrawalManifestOf(member, live, restoresValues), { manager: member.manager, dryRun: true })
      .catch(asRefusal);
  const restored = await attempt(true);
  if (!(restored instanceof ApiError)) return { withdrawal: { after: restored, restoresValues: true } };
  const after = await attempt(false);
  if (!(after instanceof ApiError)) return { withdrawal: { after, restoresValues: false } };
  return { denial: problem({ object: live }, 'Refused', run.masker.refusal(live, after.message)) };
}

/**
 * Returns a function that dry-runs a deletion. Only an RBAC denial counts as a problem, since an admission policy may
 * answer differently once the earlier steps are done.
 */
function deletionProbeFor(
  run: DeployContext,
): (resource: Resource, object: KubeObject) => Promise<Problem | undefined> {
  const byKind = new Map<string, Promise<ApiError | undefined>>();
  async function probe(resource: Resource, object: KubeObject): Promise<ApiError | undefined> {
    const { endpoint } = accessTo(resource, object, run, () => {});
    const refusal = await endpoint.remove(object.metadata.uid, { dryRun: true, inBackground: true }).catch(asRefusal);
    return hasStatus(refusal, 403) && / cannot delete resource /.test(refusal.message) ? refusal : undefined;
  }
  return async (resource, object) => {
    // A user who may delete a random name may delete any object of the kind. If not, a Role may still name this object.
    const kind = `${groupKindOf(object)} ${object.metadata.namespace}`;
    if (!byKind.has(kind)) byKind.set(kind, probe(resource, underUnusedName(stubOf(refOf(object)))));
    const refusal = (await byKind.get(kind)) && (await probe(resource, object));
    const advice = 'Grant that permission: even a dry run needs the same permission as the deletion';
    return refusal && problem({ object }, 'Forbidden', refusal.message, { advice });
  };
}

/**
 * The broken pods that would block a StatefulSet's rollback. Returns `undefined` if no pod can block it. An empty list
 * is different: a pod may still break after the survey.
 */
async function blockingPodsOf(
  { resource, check: { live, after, recreates } }: CheckedObject,
  run: DeployContext,
): Promise<{ readonly pods: readonly KubeObject[]; readonly goodRevision: string | undefined } | undefined> {
  if (!live || recreates || !waitsOnBrokenPods(live) || !waitsOnBrokenPods(after)) return undefined;
  const broken = await brokenPodsOf(accessTo(resource, live, run), { ...live, spec: after.spec }).catch(
    (error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
      run.warn(
        `the pods of ${labelOf(refOf(live))} cannot be listed, so it is not known whether a broken one holds it back: ${error.message}`,
      );
    },
  );
  if (!broken) return undefined;
  // A rollback usually returns to the last revision that rolled out completely, so that revision's pods are spared.
  const { updateRevision, currentRevision } = live.status ?? {};
  const lastComplete = currentRevision === updateRevision ? undefined : currentRevision;
  const goodRevision = sameJson(templateOf(live), templateOf(after)) ? updateRevision : lastComplete;
  return { pods: broken.filter((pod) => revisionHashOf(pod) !== goodRevision), goodRevision };
}
