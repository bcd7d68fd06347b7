import { DEFAULT_GRACE_MS } from '../../await/engine/options.js';
import type { NamespaceScope } from '../../manifest/scope.js';
import { InputError } from '../../model/errors.js';
import { rollbackHint } from '../../model/hint.js';
import { DEPLOY_OPERATIONS, hookOf, withoutSkippedHooks } from '../../model/hooks.js';
import { runsToCompletion } from '../../model/kinds.js';
import type { Manifest } from '../../model/manifest.js';
import { type KubeObject, keyOf, keyOfObject, labelOf, type ObjectRef, refOf } from '../../model/object.js';
import { kubectl } from '../../model/text.js';
import type { DeployOptions } from '../options.js';
import { membershipOf } from '../ownership/address.js';
import { adoptionFrom } from '../ownership/adoption.js';
import { preexistingMembers } from '../record/member.js';
import type { CheckedObject } from '../survey/check.js';
import type { StoredRelease } from '../survey/release.js';
import type { Survey } from '../survey/survey.js';
import { buildPlan, type PlanContext } from './build-plan.js';
import { differsInContent } from './changes.js';
import {
  possibleKeysOf,
  possibleKeysOfAll,
  runsAtDeploy,
  splitByOccasion,
  validateTests,
  withoutSucceededHooks,
} from './hooks.js';
import { foundRevisionOf, hasExpired, showsInstallation } from './members.js';
import type { ChartRender, DesiredState, Plan } from './plan.js';
import { refuseAccidentalPrune } from './prune-guard.js';

/** Throws for a release that can be refused without asking the cluster. */
export function validateRelease(manifests: readonly Manifest[], { tests }: DeployOptions): void {
  if (tests) validateTests(manifests);
  if (manifests.every(({ object }) => hookOf(object))) {
    const fault = manifests.length === 0 ? 'the set holds no objects' : 'the set holds no objects but hooks';
    throw new InputError(`${fault}. Check the files; to delete a release, use uninstall.`);
  }
}

/** The parts of a desired state that the flags for waiting and pruning decide. */
export function waitAndPruneSettings({
  prune,
  wait,
  earlyPostHooks,
  graceMs = DEFAULT_GRACE_MS,
}: DeployOptions): Pick<DesiredState, 'pruningPostponed' | 'deleteTimeoutMs' | 'waitsForAll' | 'earlyPostHooks'> {
  const flag = prune === false ? '--prune=false' : wait === false && '--wait=false';
  return {
    pruningPostponed: flag ? `${flag} leaves it to a later run` : undefined,
    deleteTimeoutMs: graceMs,
    waitsForAll: wait !== false,
    earlyPostHooks,
  };
}

export function desiredStateForApply(
  all: readonly Manifest[],
  scope: NamespaceScope,
  options: DeployOptions,
): DesiredState {
  const warnings: string[] = [];
  const { manifests } = splitByOccasion(
    withoutSkippedHooks(all, (message) => warnings.push(message)),
    DEPLOY_OPERATIONS,
  );
  if (manifests.some(({ events }) => events.some(({ occasions }) => occasions.length === 1)))
    warnings.push(
      'without --release it is not known whether this is an install or an upgrade, so the hooks of both run',
    );
  const policy = { adoption: adoptionFrom(options) };
  return {
    action: 'apply',
    manifests,
    scope,
    unwritten: [],
    dropped: [],
    ...waitAndPruneSettings(options),
    policy,
    warnings,
  };
}

/**
 * The objects to read before a release's first apply. If they exist, the application is installed already and the apply
 * is an upgrade. Objects that a failed install created are left out.
 */
export function refsShowingInstallation(
  all: readonly Manifest[],
  { record }: StoredRelease,
  { namespace }: NamespaceScope,
  options: DeployOptions,
): readonly ObjectRef[] {
  if (record.isInstalled) return [];
  const created = new Set(record.members.filter(({ ownership }) => ownership.state === 'creating').map(keyOf));
  return all
    .filter(
      ({ object, isUnowned }) => !hookOf(object) && !isUnowned && (showsInstallation(object) || options.from?.length),
    )
    .filter(({ object }) => !possibleKeysOf(object, namespace).some((key) => created.has(key)))
    .map(({ object }) => ({ namespace, ...refOf(object) }));
}

/** The desired state of an install or upgrade. `installed` are the existing objects among `refsShowingInstallation`. */
export function desiredStateForRelease(
  all: readonly Manifest[],
  { address, record, manifests: stored }: StoredRelease,
  installed: Iterable<KubeObject>,
  scope: NamespaceScope,
  options: DeployOptions,
  chart?: ChartRender,
): DesiredState {
  const isInstalled = record.isInstalled || [...installed].some(showsInstallation);
  const action = isInstalled ? 'upgrade' : 'install';
  const warnings: string[] = [];
  // Hooks of other events are normal in a release, so only a hook that can never run gets a warning.
  withoutSkippedHooks(
    all.filter(({ object }) => hookOf(object)?.events.length === 0),
    (message) => warnings.push(message),
  );
  const scheduled = splitByOccasion(all, [
    ...(options.hooks === false ? [] : ([action] as const)),
    ...(options.tests ? (['test'] as const) : []),
  ]);
  const keysOf = (objects: readonly KubeObject[]): ReadonlySet<string> => possibleKeysOfAll(objects, scope.namespace);
  const scheduledKeys = keysOf(scheduled.manifests.map(({ object }) => object));
  // A member that has been turned into an install hook is still wanted, so it leaves the record without being pruned. A
  // member that only shared its name with a hook has really been dropped.
  const skippedHookKeys = keysOf(scheduled.unwritten.filter(runsAtDeploy));
  const formerHookKeys = keysOf(stored?.filter((object) => hookOf(object)) ?? []);
  const nowHooks = record.members.filter(
    (each) => skippedHookKeys.has(keyOf(each)) && !formerHookKeys.has(keyOf(each)) && !scheduledKeys.has(keyOf(each)),
  );
  for (const each of nowHooks)
    warnings.push(`${labelOf(each)} is now a hook, so it stays as it is and is no longer a member`);
  const members = record.members.filter((member) => !nowHooks.includes(member));
  // A stored hook without a namespace is later taken to be in the release's. So a different default is stored with it.
  const withNamespace = (object: KubeObject): KubeObject =>
    scope.namespace === address.namespace
      ? object
      : { ...object, metadata: { namespace: scope.namespace, ...object.metadata } };
  const hooks = all.flatMap(({ object }) => (hookOf(object) ? withNamespace(object) : []));
  const membership = membershipOf(address);
  return {
    action,
    ...scheduled,
    scope: { ...scope, isReleaseNamespace: true },
    dropped: members.filter((member) => !scheduledKeys.has(keyOf(member))),
    ...waitAndPruneSettings(options),
    policy: {
      adoption: { ...adoptionFrom(options), ...preexistingMembers(record.members) },
      membership,
      deletesData: options.pruneData,
      adopts: options.adopt,
    },
    membership,
    release: { address, action, record: { ...record, isInstalled, members }, stored, hooks, chart },
    warnings,
  };
}

export function planApply(
  desired: DesiredState,
  survey: Survey,
  context: PlanContext & Pick<DeployOptions, 'allowMassPrune'>,
): Plan {
  const { release } = desired;
  if (!release) return buildPlan(desired, survey, survey.objects, context);
  const members = new Map(release.record.members.map((member) => [keyOf(member), member]));
  const storedJobs = new Map(release.stored?.filter(runsToCompletion).map((object) => [keyOfObject(object), object]));
  const expired = survey.objects.filter((object) =>
    hasExpired(object, members.get(object.key), storedJobs.get(object.key), context.now),
  );
  const remaining = withoutSucceededHooks(survey.objects, desired);
  const succeeded = remaining.filter(({ hook, events }) => hook && events.length === 0);
  const leftOut = new Set([...expired, ...succeeded].map(({ key }) => key));
  const objects = remaining.filter(({ key }) => !leftOut.has(key));

  const planned = buildPlan(desired, survey, objects, context);
  const canRollBack = release.record.isInstalled && (release.stored ?? foundRevisionOf(objects, desired));
  const plan = {
    ...planned,
    expired,
    warnings: [...planned.warnings, ...succeeded.map((hook) => succeededHookWarning(hook, context))],
    rollbackCommand: canRollBack ? rollbackHint(release.address) : undefined,
  };
  return { ...plan, massDropped: new Set(context.allowMassPrune ? [] : refuseAccidentalPrune(plan).map(keyOf)) };
}

function succeededHookWarning(
  { desired, check: { live, after } }: CheckedObject,
  { hintFlags = [] }: PlanContext,
): string {
  const label = labelOf(refOf(desired));
  const warning = `${label} is left alone, since it succeeded in an earlier try of this install`;
  if (runsToCompletion(desired)) return `${warning}. To run it again, uninstall the release first`;
  if (!live || !differsInContent(live, after)) return warning;
  const command = kubectl(desired.metadata.namespace, 'delete', label, ...hintFlags);
  return `${warning}. Its manifest has changed since. If nothing depends on what it holds now, run ${command} and apply again`;
}
