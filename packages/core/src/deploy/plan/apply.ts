import { DEFAULT_GRACE_MS } from '../../await/engine/options.js';
import type { NamespaceScope } from '../../manifest/scope.js';
import { InputError } from '../../model/errors.js';
import { rollbackHint } from '../../model/hint.js';
import { DEPLOY, hookOf, withoutIdleHooks } from '../../model/hooks.js';
import { runsToAnEnd } from '../../model/kinds.js';
import type { Manifest } from '../../model/manifest.js';
import { type KubeObject, keyOf, keyOfObject, labelOf, type ObjectRef, refOf } from '../../model/object.js';
import { kubectl } from '../../model/text.js';
import type { DeployOptions } from '../options.js';
import { membershipOf } from '../ownership/address.js';
import { adoptionFrom } from '../ownership/to-server.js';
import { foundAmong } from '../record/member.js';
import type { CheckedObject } from '../survey/check.js';
import type { StoredRelease } from '../survey/release.js';
import type { Survey } from '../survey/survey.js';
import { refuseAccident } from './accidents.js';
import { differsInContent } from './changes.js';
import {
  possibleKeysOf,
  possibleKeysOfAll,
  refuseUnfitTests,
  runsAtDeploy,
  splitByOccasion,
  withoutSucceededHooks,
} from './hooks.js';
import { foundRevisionOf, hasExpired, showsInstallation } from './members.js';
import { type PlanContext, planOf } from './phases.js';
import type { ChartRender, DesiredState, Plan } from './plan.js';

/** What can be refused from the manifests alone. */
export function refuseUnfitRelease(manifests: readonly Manifest[], { tests }: DeployOptions): void {
  if (tests) refuseUnfitTests(manifests);
  if (manifests.every(({ object }) => hookOf(object)))
    throw new InputError(
      'the set holds no objects but hooks, if any. Check the files; to delete a release, use uninstall.',
    );
}

/** What the flags say of the waiting, and of the objects that the desired state lacks. */
export function pruningFrom({
  prune,
  wait,
  earlyPostHooks,
  graceMs = DEFAULT_GRACE_MS,
}: DeployOptions): Pick<DesiredState, 'postponed' | 'deleteTimeoutMs' | 'awaitsAll' | 'earlyPostHooks'> {
  const flag = prune === false ? '--prune=false' : wait === false && '--wait=false';
  return {
    postponed: flag ? `${flag} leaves it to a later run` : undefined,
    deleteTimeoutMs: graceMs,
    awaitsAll: wait !== false,
    earlyPostHooks,
  };
}

export function desiredByPlainApply(
  all: readonly Manifest[],
  scope: NamespaceScope,
  options: DeployOptions,
): DesiredState {
  const warnings: string[] = [];
  const { manifests } = splitByOccasion(
    withoutIdleHooks(all, (message) => warnings.push(message)),
    DEPLOY,
  );
  if (manifests.some(({ events }) => events.some(({ occasions }) => occasions.length === 1)))
    warnings.push('without --release an install cannot be told from an upgrade, so the hooks of both run');
  const policy = { adoption: adoptionFrom(options) };
  return { action: 'apply', manifests, scope, unwritten: [], dropped: [], ...pruningFrom(options), policy, warnings };
}

/** The objects whose being there already would make a first apply an upgrade. What a failed install made is not among them. */
export function signsOfInstallation(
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

/** `signs` are the live objects among `signsOfInstallation`. */
export function desiredByRelease(
  all: readonly Manifest[],
  { address, record, manifests: stored }: StoredRelease,
  signs: Iterable<KubeObject>,
  scope: NamespaceScope,
  options: DeployOptions,
  chart?: ChartRender,
): DesiredState {
  const isInstalled = record.isInstalled || [...signs].some(showsInstallation);
  const action = isInstalled ? 'upgrade' : 'install';
  const warnings: string[] = [];
  // A hook of another occasion is nothing unusual in a release. Only one that will never run gets a notice.
  withoutIdleHooks(
    all.filter(({ object }) => hookOf(object)?.events.length === 0),
    (message) => warnings.push(message),
  );
  const due = splitByOccasion(all, [
    ...(options.hooks === false ? [] : ([action] as const)),
    ...(options.tests ? (['test'] as const) : []),
  ]);
  const keysOf = (objects: readonly KubeObject[]): ReadonlySet<string> => possibleKeysOfAll(objects, scope.namespace);
  const named = keysOf(due.manifests.map(({ object }) => object));
  // A member that is turned into an install hook is still wanted. One that only shared a hook's name has been dropped.
  const idle = keysOf(due.unwritten.filter(runsAtDeploy));
  const wereHooks = keysOf(stored?.filter((object) => hookOf(object)) ?? []);
  const turned = record.members.filter(
    (each) => idle.has(keyOf(each)) && !wereHooks.has(keyOf(each)) && !named.has(keyOf(each)),
  );
  for (const each of turned)
    warnings.push(`${labelOf(each)} is now a hook, so it stays as it is and is no longer a member`);
  const members = record.members.filter((member) => !turned.includes(member));
  // A later run may have another default namespace, and then takes the release's own for it.
  const placed = (object: KubeObject): KubeObject =>
    scope.namespace === address.namespace
      ? object
      : { ...object, metadata: { namespace: scope.namespace, ...object.metadata } };
  const hooks = all.flatMap(({ object }) => (hookOf(object) ? placed(object) : []));
  const membership = membershipOf(address);
  return {
    action,
    ...due,
    scope: { ...scope, isHome: true },
    dropped: members.filter((member) => !named.has(keyOf(member))),
    ...pruningFrom(options),
    policy: {
      adoption: { ...adoptionFrom(options), ...foundAmong(record.members) },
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
  if (!release) return planOf(desired, survey, survey.objects, context);
  const members = new Map(release.record.members.map((member) => [keyOf(member), member]));
  const storedJobs = new Map(release.stored?.filter(runsToAnEnd).map((object) => [keyOfObject(object), object]));
  const expired = survey.objects.filter((object) =>
    hasExpired(object, members.get(object.key), storedJobs.get(object.key), context.now),
  );
  const remaining = withoutSucceededHooks(survey.objects, desired);
  const succeeded = remaining.filter(({ hook, events }) => hook && events.length === 0);
  const leftOut = new Set([...expired, ...succeeded].map(({ key }) => key));
  const objects = remaining.filter(({ key }) => !leftOut.has(key));

  const planned = planOf(desired, survey, objects, context);
  const hasWayBack = release.record.isInstalled && (release.stored ?? foundRevisionOf(objects, desired));
  const plan = {
    ...planned,
    expired,
    warnings: [...planned.warnings, ...succeeded.map((hook) => succeededHookWarning(hook, context))],
    wayBack: hasWayBack ? rollbackHint(release.address) : undefined,
  };
  return { ...plan, massDropped: new Set(context.allowMassPrune ? [] : refuseAccident(plan).map(keyOf)) };
}

function succeededHookWarning(
  { desired, check: { live, after } }: CheckedObject,
  { hintFlags = [] }: PlanContext,
): string {
  const label = labelOf(refOf(desired));
  const warning = `${label} is left alone, since it succeeded in an earlier try of this install`;
  if (runsToAnEnd(desired)) return `${warning}. To run it again, uninstall the release first`;
  if (!live || !differsInContent(live, after)) return warning;
  const command = kubectl(desired.metadata.namespace, 'delete', label, ...hintFlags);
  return `${warning}. Its manifest has changed since. If nothing depends on what it holds now, run ${command} and apply again`;
}
