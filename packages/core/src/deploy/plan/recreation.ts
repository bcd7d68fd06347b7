import { completionOf } from '../../model/completion.js';
import { hasStatus } from '../../model/errors.js';
import { hookOf } from '../../model/hooks.js';
import { isKind, runsToCompletion, STATEFUL_SET } from '../../model/kinds.js';
import { isBuiltIn, type KubeObject, labelOf, refOf } from '../../model/object.js';
import { quantityOf } from '../../model/quantity.js';
import { kubectl } from '../../model/text.js';
import type { SetObject } from '../survey/set.js';
import { isDeletedBeforeRunning, isTestEvent, RESTORE_EVENT } from './hooks.js';

export const RECREATE_ANNOTATION = 'rollout-await/recreate';

/** When an existing object is deleted and created again. Each value includes the cases of those before it. */
type RecreateWhen = 'never' | 'ifImmutable' | 'ifSpecChanges' | 'always';

export function whenToRecreate(
  { desired, hook, events }: Pick<SetObject, 'desired' | 'hook' | 'events'>,
  live: KubeObject,
  isRelease: boolean,
): RecreateWhen {
  const asked = recreationAskedFor(desired, live);
  // The result of an earlier test says nothing of this revision.
  if (events.some(isTestEvent) && runsToCompletion(desired)) return 'always';
  if (!hook || asked === 'always' || !isDeletedBeforeRunning(desired, live)) return asked;
  if (runsToCompletion(desired)) return isRelease ? 'always' : 'ifSpecChanges';
  // A custom resource may be a run, as an Argo Workflow is, and is created again for each. Any other hook is updated in
  // place, unless its delete policy asks for a new one.
  const needsNewObject = isRelease && !events.includes(RESTORE_EVENT) && (hook.deletes.before || !isBuiltIn(desired));
  return needsNewObject ? 'always' : 'ifImmutable';
}

/**
 * The value of the recreate annotation. Argo CD's `Force=true,Replace=true` counts as `always`, since Argo CD's manual
 * advises it for a Job that should run at each sync.
 */
export function recreatePolicyOf(object: KubeObject): string | undefined {
  const { annotations = {} } = object.metadata;
  const options = annotations['argocd.argoproj.io/sync-options']?.split(',').map((option) => option.trim()) ?? [];
  const isForced = runsToCompletion(object) && options.includes('Force=true') && options.includes('Replace=true');
  return annotations[RECREATE_ANNOTATION] ?? (isForced ? 'always' : undefined);
}

function recreationAskedFor(desired: KubeObject, live: KubeObject): RecreateWhen {
  const policy = recreatePolicyOf(desired);
  if (policy === undefined || recreateAnnotationError(desired)) return 'never';
  return policy === 'always' || (policy === 'on-failure' && completionOf(live) === 'failed') ? 'always' : 'ifImmutable';
}

/** What is wrong with the object's recreate annotation, if anything. */
export function recreateAnnotationError(object: KubeObject): string | undefined {
  const policy = object.metadata.annotations?.[RECREATE_ANNOTATION];
  if (policy === undefined || policy === 'on-change') return undefined;
  if (policy !== 'on-failure' && policy !== 'always')
    return `${RECREATE_ANNOTATION} must be "on-change", "on-failure" or "always", not "${policy}"`;
  return runsToCompletion(object)
    ? undefined
    : `${RECREATE_ANNOTATION}: ${policy} is for a Job, or a pod that runs once. Use "on-change"`;
}

/** A JSON patch that removes an owner reference from a claim, so that the claim outlives that owner. */
export function removeOwnerPatch(claim: KubeObject, { metadata: { uid } }: KubeObject): readonly object[] {
  const path = `/metadata/ownerReferences/${claim.metadata.ownerReferences?.findIndex((owner) => owner.uid === uid)}`;
  return [
    { op: 'test', path: `${path}/uid`, value: uid },
    { op: 'remove', path },
  ];
}

const IMMUTABLE =
  /immutable|may not change once set|updates to statefulset spec|pod updates may not change|cannot change roleRef|updates to \w+ are forbidden|may not be changed in an update/i;

export function isImmutableChange(error: unknown): boolean {
  return hasStatus(error, 422) && (error.details?.causes ?? []).some(({ message = '' }) => saysImmutable(message));
}

/** Quoted text is ignored, since the word "immutable" may also be in a name or value. */
export function saysImmutable(message: string): boolean {
  return IMMUTABLE.test(message.replace(/"(?:[^"\\]|\\.)*"/g, ''));
}

const LOST_WITH = new Map([
  ['PersistentVolumeClaim', 'its data'],
  ['PersistentVolume', 'its data'],
  ['CustomResourceDefinition', 'every object of its kind'],
]);

/** Whether deleting this kind loses data. The recreate annotation has no effect on such an object. */
export function isNeverRecreated({ kind }: KubeObject): boolean {
  return LOST_WITH.has(kind);
}

export function immutableAdvice(desired: KubeObject, live: KubeObject | undefined): string {
  const loss = LOST_WITH.get(desired.kind);
  if (loss)
    return `Undo the change. The only other way is to delete the object yourself, and ${loss} may be lost with it`;
  if (live && hookOf(desired) && !isDeletedBeforeRunning(desired, live)) return undeletedHookAdvice(desired);
  const advice = `Undo the change, or have the object deleted and created again: annotate its manifest ${RECREATE_ANNOTATION}: on-change`;
  const claims = live && keptClaimsText(desired, live);
  if (claims) return `${advice}. Its pods will stop meanwhile, and ${claims}`;
  // No `kubectl delete` is suggested for a custom resource, since that would also delete any claims that it owns.
  if (!isBuiltIn(desired)) return advice;
  return `${advice}, or run ${kubectl(desired.metadata.namespace, 'delete', labelOf(refOf(desired)))}`;
}

/** Tells the user what happens to a StatefulSet's claims when it is created again. */
export function keptClaimsText(desired: KubeObject, live: KubeObject): string | undefined {
  if (!isKind(desired, STATEFUL_SET) || !isKind(live, STATEFUL_SET)) return undefined;
  const had = live.spec?.volumeClaimTemplates ?? [];
  if (had.length === 0) return undefined;
  const kept = 'its existing claims stay, and keep their size and class';
  const grown = desired.spec?.volumeClaimTemplates?.find(({ metadata, spec }) => {
    const before = had.find((each) => each.metadata?.name === metadata?.name);
    return quantityOf(spec?.resources?.requests?.storage) > quantityOf(before?.spec?.resources?.requests?.storage);
  });
  if (!grown) return kept;
  const claim = `${grown.metadata?.name}-${live.metadata.name}-${live.spec?.ordinals?.start ?? 0}`;
  const patch = JSON.stringify({
    spec: { resources: { requests: { storage: grown.spec?.resources?.requests?.storage } } },
  });
  const command = kubectl(live.metadata.namespace, 'patch', `pvc/${claim}`, '-p', patch);
  return `${kept}. Where the StorageClass allows expansion, grow each as in: ${command}`;
}

export function undeletedHookAdvice(hook: KubeObject): string {
  const policy = hookOf(hook)?.tool === 'Helm' ? 'before-hook-creation' : 'BeforeHookCreation';
  const command = kubectl(hook.metadata.namespace, 'delete', labelOf(refOf(hook)));
  return `Its delete policy does not let it be replaced. Add ${policy} to the policy, or run ${command}`;
}
