// Decides which hooks run, which are deleted, and which are skipped because they have already succeeded.

import { isReadyByExisting } from '../../await/readiness/judge.js';
import { completionOf } from '../../model/completion.js';
import { InputError } from '../../model/errors.js';
import {
  DEPLOY_OPERATIONS,
  eventsAt,
  type Hook,
  type HookEvent,
  type HookOperation,
  hookOf,
} from '../../model/hooks.js';
import { type Json, sortedJson } from '../../model/json.js';
import { holdsData } from '../../model/keep-markers.js';
import { isConfigMapOrSecret, isKind, POD, runsToCompletion, templateOf, timeOf } from '../../model/kinds.js';
import type { Manifest } from '../../model/manifest.js';
import { belongsTo } from '../../model/membership.js';
import { groupKindOf, isBuiltIn, type KubeObject, keyOf, labelOf, refOf } from '../../model/object.js';
import { referencedKeysOf } from '../../model/references.js';
import { digestOf } from '../ownership/address.js';
import type { Member } from '../record/member.js';
import type { CheckedObject } from '../survey/check.js';
import type { SetObject } from '../survey/set.js';
import type { DesiredState, ScheduledManifest } from './plan.js';
import { CRD } from './prerequisites.js';

/** An event of our own, at which a rollback puts back a ConfigMap or Secret that is a hook. */
export const RESTORE_EVENT: HookEvent = { name: 'restore', timing: 'pre', occasions: ['rollback'] };

/**
 * The object's key if its kind is namespaced, and its key if not. Both are needed for a hook that does not run, because
 * its kind is never looked up in discovery.
 */
export function possibleKeysOf(object: KubeObject, namespace: string): readonly string[] {
  const ref = refOf(object);
  return [keyOf({ namespace, ...ref }), keyOf({ ...ref, namespace: undefined })];
}

export function possibleKeysOfAll(objects: readonly KubeObject[], namespace: string): ReadonlySet<string> {
  return new Set(objects.flatMap((object) => possibleKeysOf(object, namespace)));
}

/** Splits the manifests into those that are written on these occasions, and the hooks of other occasions. */
export function splitByOccasion(
  all: readonly Manifest[],
  occasions: readonly HookOperation[],
): { readonly manifests: readonly ScheduledManifest[]; readonly unwritten: readonly KubeObject[] } {
  const manifests: ScheduledManifest[] = [];
  const unwritten: KubeObject[] = [];
  for (const manifest of all) {
    const hook = hookOf(manifest.object);
    const events = hook ? eventsAt(hook, occasions) : [];
    if (hook && events.length === 0) unwritten.push(manifest.object);
    else manifests.push({ ...manifest, events });
  }
  return { manifests, unwritten };
}

export function isTestEvent({ timing }: HookEvent): boolean {
  return timing === 'test';
}

/** Throws if `--tests` has no test to run, or has one that can never finish. */
export function validateTests(all: readonly Manifest[]): void {
  const tests = splitByOccasion(all, ['test']).manifests.filter(({ events }) => events.length > 0);
  const endless = tests.find(({ object }) => isKind(object, POD) && !runsToCompletion(object));
  if (endless)
    throw new InputError(
      `the test ${labelOf(refOf(endless.object))} could not run: it would never end. Set its restartPolicy to Never`,
      endless.place,
    );
  if (!tests.some(({ object }) => mayRunCode(object)))
    throw new InputError('--tests was given, but there are no tests. Annotate a Job or Pod helm.sh/hook: test');
}

/**
 * Whether a hook may run code. A custom resource may, as an Argo Workflow does. Other hooks, such as a ConfigMap with a
 * script, only support those that run.
 */
export function mayRunCode(object: KubeObject): boolean {
  return runsToCompletion(object) || !isBuiltIn(object);
}

/**
 * Whether a Helm hook's readiness is judged together with the ordinary objects instead of before them. Helm waits only
 * for Jobs and Pods, and any other hook may need an ordinary object in order to become ready.
 */
export function isAwaitedWithMembers({ hook, desired, events }: SetObject): boolean {
  const isQuick = isReadyByExisting(desired) || groupKindOf(desired) === CRD;
  return hook?.tool === 'Helm' && !runsToCompletion(desired) && !isQuick && !events.includes(RESTORE_EVENT);
}

/**
 * The hook's settings during an uninstall. A delete hook that has a member's name overwrites that member, so it is
 * deleted afterwards only if the member would have been.
 */
export function hookInUninstall(object: KubeObject, member: Member | undefined): Hook | undefined {
  const hook = hookOf(object);
  if (!hook || !member) return hook;
  const isOurs = !member.keep && ['creating', 'created', 'adopted'].includes(member.ownership.state);
  return { ...hook, deletes: { before: false, ifSucceeded: isOurs, ifFailed: false }, isDeletedAtEnd: true };
}

export function runsAtDeploy(object: KubeObject): boolean {
  const hook = hookOf(object);
  return hook !== undefined && eventsAt(hook, DEPLOY_OPERATIONS).length > 0;
}

export function runsAtUpgrade(object: KubeObject): boolean {
  return hookOf(object)?.events.some(({ occasions }) => occasions.includes('upgrade')) ?? false;
}

/**
 * Whether the hook's delete policy allows its earlier run to be deleted before the next. With `generateName` every run
 * is meant to be a new object, so it always does.
 */
export function isDeletedBeforeRunning(hook: KubeObject, live: KubeObject): boolean {
  const { before, ifSucceeded, ifFailed } = hookOf(hook)?.deletes ?? {};
  if (before || !(ifSucceeded || ifFailed) || hook.metadata.generateName) return true;
  // The policy would have deleted it after its run, but that run was killed or was not a release.
  return Boolean(completionOf(live) === 'failed' ? ifFailed : completionOf(live) && ifSucceeded);
}

/** Whether a release deletes this hook after it has ended in the given way or, without `ending`, in either way. */
export function isDeletedAfterRunning(
  { hook, desired, events }: SetObject,
  { membership }: DesiredState,
  ending?: 'ifSucceeded' | 'ifFailed',
): boolean {
  if (!hook || !membership || holdsData(desired) || events.includes(RESTORE_EVENT)) return false;
  return ending ? hook.deletes[ending] : hook.deletes.ifSucceeded || hook.deletes.ifFailed;
}

export function hookRunId({ key }: SetObject, event: string): string {
  return `${event} ${key}`;
}

/**
 * A digest of the hook's manifest and of the ConfigMaps and Secrets that it reads, such as its script. Those that an
 * upgrade would not write are left out.
 */
export function hookDigestOf({ desired }: SetObject, { manifests, scope }: DesiredState): string {
  const read = referencedKeysOf(desired);
  const settings = manifests.flatMap(({ object }) =>
    isConfigMapOrSecret(object) &&
    (!hookOf(object) || runsAtUpgrade(object)) &&
    possibleKeysOf(object, scope.namespace).some((key) => read.has(key))
      ? object
      : [],
  );
  return digestOf([desired, ...settings].map((object) => sortedJson(object as Json)).join(''));
}

/**
 * When a first install is tried again, removes from each hook the events at which it has already succeeded. Running
 * pods may hold a password that the hook generated, and a database must not be seeded twice.
 */
export function withoutSucceededHooks(
  objects: readonly CheckedObject[],
  state: DesiredState,
): readonly CheckedObject[] {
  const { release, membership } = state;
  const first = release?.record.revisions.find(({ action }) => action === 'install');
  if (release?.action !== 'install' || !first || !membership) return objects;
  const { succeededHooks = {} } = release.record;

  function hasSucceeded(object: CheckedObject, { name }: HookEvent): boolean {
    const {
      desired,
      events,
      check: { live, change },
    } = object;
    const recorded = succeededHooks[hookRunId(object, name)];
    // A hook that also runs on upgrades runs again if it has changed, as a migration must for new code.
    if (runsAtUpgrade(desired) && !(recorded ? recorded === hookDigestOf(object, state) : change === 'unchanged'))
      return false;
    const existsInRelease = live !== undefined && belongsTo(live, membership as NonNullable<typeof membership>);
    // A ServiceAccount or Role is always written again. That is harmless, and may add a permission that a hook lacked.
    if (isBuiltIn(desired) && !templateOf(desired))
      return existsInRelease && (isConfigMapOrSecret(desired) || holdsData(desired));
    if (!runsToCompletion(desired)) return existsInRelease && recorded !== undefined;
    // The hook may have succeeded after our run was killed, in which case the record does not list it.
    const isOfThisInstall =
      existsInRelease && timeOf(live.metadata.creationTimestamp) >= timeOf(first?.startedAt) - 1000;
    return recorded !== undefined || (isOfThisInstall && events.length === 1 && completionOf(live) === 'succeeded');
  }

  const remaining = objects.map((object) => ({
    ...object,
    events: object.events.filter((event) => isTestEvent(event) || !hasSucceeded(object, event)),
  }));
  const usedBy = (isHook: boolean): ReadonlySet<string> =>
    new Set(
      remaining.flatMap(({ hook, events, desired }) =>
        (isHook ? events.length > 0 : !hook) ? [...referencedKeysOf(desired)] : [],
      ),
    );
  const ofHooks = usedBy(true);
  const ofMembers = usedBy(false);
  // A ConfigMap that only unfinished hooks read is their script. It is written again, since the fix may be in it.
  const isScript = ({ key, desired }: CheckedObject): boolean =>
    groupKindOf(desired) === 'ConfigMap' && ofHooks.has(key) && !ofMembers.has(key);
  return remaining.map((object, index) => (isScript(object) ? (objects[index] as CheckedObject) : object));
}
