// Which hooks run, which are deleted, and which are left alone because they have run.

import { isReadyByExisting } from '../../await/readiness/judge.js';
import { endOf } from '../../model/ending.js';
import { InputError } from '../../model/errors.js';
import { DEPLOY, eventsAt, type Hook, type HookEvent, hookOf, type Occasion } from '../../model/hooks.js';
import { type Json, sortedJson } from '../../model/json.js';
import { holdsData } from '../../model/keep.js';
import { isConfigMapOrSecret, isKind, POD, runsToAnEnd, templateOf, timeOf } from '../../model/kinds.js';
import type { Manifest } from '../../model/manifest.js';
import { belongsTo } from '../../model/membership.js';
import { groupKindOf, isBuiltIn, type KubeObject, keyOf, labelOf, refOf } from '../../model/object.js';
import { referencedKeysOf } from '../../model/references.js';
import { digestOf } from '../ownership/address.js';
import type { Member } from '../record/member.js';
import type { CheckedObject } from '../survey/check.js';
import type { SetObject } from '../survey/set.js';
import type { DesiredState, DueManifest } from './plan.js';
import { CRD } from './prerequisites.js';

/** The event at which a rollback puts back a ConfigMap or Secret that is a hook. */
export const RESTORE: HookEvent = { name: 'restore', timing: 'pre', occasions: ['rollback'] };

/** Its key, in a namespace and in none: the type of a hook that does not run is never looked up. */
export function possibleKeysOf(object: KubeObject, namespace: string): readonly string[] {
  const ref = refOf(object);
  return [keyOf({ namespace, ...ref }), keyOf({ ...ref, namespace: undefined })];
}

export function possibleKeysOfAll(objects: readonly KubeObject[], namespace: string): ReadonlySet<string> {
  return new Set(objects.flatMap((object) => possibleKeysOf(object, namespace)));
}

/** The manifests that are written on these occasions, and the hooks that are not. */
export function splitByOccasion(
  all: readonly Manifest[],
  occasions: readonly Occasion[],
): { readonly manifests: readonly DueManifest[]; readonly unwritten: readonly KubeObject[] } {
  const manifests: DueManifest[] = [];
  const unwritten: KubeObject[] = [];
  for (const manifest of all) {
    const hook = hookOf(manifest.object);
    const events = hook ? eventsAt(hook, occasions) : [];
    if (hook && events.length === 0) unwritten.push(manifest.object);
    else manifests.push({ ...manifest, events });
  }
  return { manifests, unwritten };
}

export function isTest({ timing }: HookEvent): boolean {
  return timing === 'test';
}

/** Tests that cannot give an answer would pass for nothing. */
export function refuseUnfitTests(all: readonly Manifest[]): void {
  const tests = splitByOccasion(all, ['test']).manifests.filter(({ events }) => events.length > 0);
  const endless = tests.find(({ object }) => isKind(object, POD) && !runsToAnEnd(object));
  if (endless)
    throw new InputError(
      `the test ${labelOf(refOf(endless.object))} could not run: it would never end. Set its restartPolicy to Never`,
      endless.place,
    );
  if (!tests.some(({ object }) => mayRunSomething(object)))
    throw new InputError('--tests was given, but there are no tests. Annotate a Job or Pod helm.sh/hook: test');
}

/** A custom resource may be a run, as a Workflow is. Any other hook only serves those that run, as their script does. */
export function mayRunSomething(object: KubeObject): boolean {
  return runsToAnEnd(object) || !isBuiltIn(object);
}

/** Helm waits only for Jobs and Pods. Any other hook may need an ordinary object before it can be ready. */
export function isJudgedWithTheRest({ hook, desired, events }: SetObject): boolean {
  const isQuick = isReadyByExisting(desired) || groupKindOf(desired) === CRD;
  return hook?.tool === 'Helm' && !runsToAnEnd(desired) && !isQuick && !events.includes(RESTORE);
}

/** A delete hook takes the place of the member of its name, so it must go as that member would have. */
export function hookInUninstall(object: KubeObject, member: Member | undefined): Hook | undefined {
  const hook = hookOf(object);
  if (!hook || !member) return hook;
  const isOurs = !member.keep && ['creating', 'created', 'adopted'].includes(member.ownership.state);
  return { ...hook, deletes: { before: false, ifSucceeded: isOurs, ifFailed: false }, isDeletedAtEnd: true };
}

export function runsAtDeploy(object: KubeObject): boolean {
  const hook = hookOf(object);
  return hook !== undefined && eventsAt(hook, DEPLOY).length > 0;
}

export function runsAtUpgrade(object: KubeObject): boolean {
  return hookOf(object)?.events.some(({ occasions }) => occasions.includes('upgrade')) ?? false;
}

/** Whether its policy lets an earlier run be deleted for the next. A generated name stands for a new object each time. */
export function isDeletedBeforeRunning(hook: KubeObject, live: KubeObject): boolean {
  const { before, ifSucceeded, ifFailed } = hookOf(hook)?.deletes ?? {};
  if (before || !(ifSucceeded || ifFailed) || hook.metadata.generateName) return true;
  // A run that was killed, or was no release, left it behind.
  return Boolean(endOf(live) === 'failed' ? ifFailed : endOf(live) && ifSucceeded);
}

/** Whether its policy has a release delete it once it has ended so, or in either way. */
export function isDeletedAfterRunning(
  { hook, desired, events }: SetObject,
  { membership }: DesiredState,
  ending?: 'ifSucceeded' | 'ifFailed',
): boolean {
  if (!hook || !membership || holdsData(desired) || events.includes(RESTORE)) return false;
  return ending ? hook.deletes[ending] : hook.deletes.ifSucceeded || hook.deletes.ifFailed;
}

export function hookRunId({ key }: SetObject, event: string): string {
  return `${event} ${key}`;
}

/** Of its manifest, and of the settings that it reads and that an upgrade would write, such as its script. */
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
 * The events that are left of each hook when a first install is tried again. One that has succeeded is left alone:
 * pods may hold the password that it generated, and a seed must not be sown twice.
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
    // One that an upgrade would run as well runs again if it has changed, as a migration must for new code.
    if (runsAtUpgrade(desired) && !(recorded ? recorded === hookDigestOf(object, state) : change === 'unchanged'))
      return false;
    const isThere = live !== undefined && belongsTo(live, membership as NonNullable<typeof membership>);
    // An account or role is the same when it is written again, and the hook that failed may have lacked a permission.
    if (isBuiltIn(desired) && !templateOf(desired))
      return isThere && (isConfigMapOrSecret(desired) || holdsData(desired));
    if (!runsToAnEnd(desired)) return isThere && recorded !== undefined;
    // It may have ended after its run was killed.
    const isOfThisInstall = isThere && timeOf(live.metadata.creationTimestamp) >= timeOf(first?.startedAt) - 1000;
    return recorded !== undefined || (isOfThisInstall && events.length === 1 && endOf(live) === 'succeeded');
  }

  const remaining = objects.map((object) => ({
    ...object,
    events: object.events.filter((event) => isTest(event) || !hasSucceeded(object, event)),
  }));
  const usedBy = (isHook: boolean): ReadonlySet<string> =>
    new Set(
      remaining.flatMap(({ hook, events, desired }) =>
        (isHook ? events.length > 0 : !hook) ? [...referencedKeysOf(desired)] : [],
      ),
    );
  const ofHooks = usedBy(true);
  const ofMembers = usedBy(false);
  // A ConfigMap that only a hook which has yet to succeed reads is that hook's script, and may be what was fixed.
  const isScript = ({ key, desired }: CheckedObject): boolean =>
    groupKindOf(desired) === 'ConfigMap' && ofHooks.has(key) && !ofMembers.has(key);
  return remaining.map((object, index) => (isScript(object) ? (objects[index] as CheckedObject) : object));
}
