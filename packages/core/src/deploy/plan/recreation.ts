import { endOf } from '../../model/ending.js';
import { type Hook, hookOf } from '../../model/hooks.js';
import { holdsData, keepMarkerOf } from '../../model/keep.js';
import { runsToAnEnd } from '../../model/kinds.js';
import { belongsTo, type Membership } from '../../model/membership.js';
import { isBuiltIn, type KubeObject } from '../../model/object.js';
import { RECREATE } from './immutable.js';

/** When an object that exists is deleted and created again. Each case includes those before it. */
export type Recreation = 'never' | 'ifImmutable' | 'ifSpecChanges' | 'always';

interface Subject {
  readonly desired: KubeObject;
  readonly hook: Hook | undefined;
  readonly membership: Membership | undefined;
  readonly adopts: boolean;
}

export function recreationOf(subject: Subject, live: KubeObject): Recreation {
  const { desired, hook, membership } = subject;
  const asked = recreationAskedFor(desired, live);
  if (!hook || asked === 'always' || !isDisposableHook(subject, live)) return asked;
  if (runsToAnEnd(desired)) return membership ? 'always' : 'ifSpecChanges';
  // A custom resource may be a run, as a Workflow is. Anything else is as good updated in place, unless its policy insists.
  return membership && (hook.deletes.before || !isBuiltIn(desired)) ? 'always' : 'ifImmutable';
}

function recreationAskedFor(desired: KubeObject, live: KubeObject): Recreation {
  const policy = desired.metadata.annotations?.[RECREATE];
  if (policy === undefined || recreateFault(desired)) return 'never';
  return policy === 'always' || (policy === 'on-failure' && endOf(live) === 'failed') ? 'always' : 'ifImmutable';
}

/** What is wrong with the object's annotation, if anything. */
export function recreateFault(object: KubeObject): string | undefined {
  const policy = object.metadata.annotations?.[RECREATE];
  if (policy === undefined || policy === 'on-change') return undefined;
  if (policy !== 'on-failure' && policy !== 'always')
    return `${RECREATE} must be "on-change", "on-failure" or "always", not "${policy}"`;
  return runsToAnEnd(object)
    ? undefined
    : `${RECREATE}: ${policy} is for a Job, or a pod that runs once. Use "on-change"`;
}

/** Whether being a hook is reason enough to delete what has its name. A stranger's object is never that. */
export function isDisposableHook({ desired, membership, adopts }: Subject, live: KubeObject | undefined): boolean {
  const isKept = [desired, live].some((each) => each && keepMarkerOf(each)) && !runsToAnEnd(desired);
  if (holdsData(desired) || isKept) return false;
  return !live || adopts || hookOf(live) !== undefined || (membership !== undefined && belongsTo(live, membership));
}

/** Whether a release's hook would have to delete a stranger's object of its name, now or at its next run. */
export function displacesStranger(subject: Subject, live: KubeObject | undefined): boolean {
  const { desired, hook, membership } = subject;
  if (!hook || !membership || !live || isDisposableHook(subject, live) || !isDisposableHook(subject, undefined))
    return false;
  return runsToAnEnd(desired) || !isBuiltIn(desired) || Object.values(hook.deletes).includes(true);
}
