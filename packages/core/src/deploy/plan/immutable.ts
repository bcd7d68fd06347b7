import { hasStatus } from '../../model/errors.js';
import { isKind, STATEFUL_SET } from '../../model/kinds.js';
import { isBuiltIn, type KubeObject, labelOf, refOf } from '../../model/object.js';
import { quantityOf } from '../../model/quantity.js';
import { kubectl } from '../../model/text.js';

export const RECREATE = 'rollout-await/recreate';

const IMMUTABLE =
  /immutable|may not change once set|updates to statefulset spec|pod updates may not change|cannot change roleRef|updates to \w+ are forbidden|may not be changed in an update/i;

export function isImmutableChange(error: unknown): boolean {
  return hasStatus(error, 422) && (error.details?.causes ?? []).some(({ message = '' }) => saysImmutable(message));
}

/** The word may also be in a name or value that the server quotes. */
export function saysImmutable(message: string): boolean {
  return IMMUTABLE.test(message.replace(/"(?:[^"\\]|\\.)*"/g, ''));
}

const LOST_WITH = new Map([
  ['PersistentVolumeClaim', 'its data'],
  ['PersistentVolume', 'its data'],
  ['CustomResourceDefinition', 'every object of its kind'],
]);

/** No annotation has these deleted. */
export function isNeverRecreated({ kind }: KubeObject): boolean {
  return LOST_WITH.has(kind);
}

export function immutableAdvice(desired: KubeObject, live: KubeObject | undefined): string {
  const loss = LOST_WITH.get(desired.kind);
  if (loss) return `Undo the change. The only other way is to delete the object yourself, and ${loss} may go with it`;
  const advice = `Undo the change, or have the object deleted and created again: annotate its manifest ${RECREATE}: on-change`;
  const claims = live && keptClaims(desired, live);
  if (claims) return `${advice}. Its pods will stop meanwhile, and ${claims}`;
  // An operator's resource may own claims, which deleting it by hand would take along.
  if (!isBuiltIn(desired)) return advice;
  return `${advice}, or run ${kubectl(desired.metadata.namespace, 'delete', labelOf(refOf(desired)))}`;
}

/** What becomes of a StatefulSet's claims when it is created again. */
export function keptClaims(desired: KubeObject, live: KubeObject): string | undefined {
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
