import { hasObserved } from '../../await/readiness/verdict.js';
import { sleep } from '../../cluster/abort.js';
import { builtinByName } from '../../cluster/builtin-resources.js';
import type { Resource } from '../../cluster/cluster.js';
import { getOne, listAll } from '../../cluster/list.js';
import { endpointOf } from '../../cluster/objects.js';
import { backoffMs } from '../../cluster/retry.js';
import { hasStatus, InputError } from '../../model/errors.js';
import { isKind, POD, STATEFUL_SET, type StatefulSet } from '../../model/kinds.js';
import { isBuiltIn, type KubeObject, labelOf, refOf } from '../../model/object.js';
import type { ObjectAccess } from './access.js';

const CLAIMS = builtinByName('persistentvolumeclaims') as Resource;
const MAX_OWNER_DEPTH = 4;

type Reach = Pick<ObjectAccess, 'api' | 'discovery' | 'signal'>;

/**
 * Sees to it that deleting this object takes no claim along, or throws. A StatefulSet lets go of its claims first.
 * No step deletes anything, so a run may be killed after any of them.
 */
export async function protectClaims(
  access: ObjectAccess,
  live: KubeObject,
  { dryRun }: { readonly dryRun: boolean },
): Promise<void> {
  const isSet = isKind(live, STATEFUL_SET);
  if (isSet && deletesClaims(live) && !dryRun) await retainClaims(access, live);
  const claims = await claimsGoingWith(access, live);
  for (const claim of claims) {
    if (isSet && claim.metadata.ownerReferences?.some(({ uid }) => uid === live.metadata.uid))
      await disown(access, claim, live, dryRun);
    else
      throw new InputError(
        `creating it again would delete ${labelOf(refOf(claim))}, which belongs to it. Undo the change or, if that data may go, delete the object yourself.`,
      );
  }
}

/** The claims that deleting this object would take along. It throws where it may not find out. */
export function claimsGoingWith(
  access: Reach,
  live: KubeObject,
  listed = listClaims(access, live.metadata.namespace),
): Promise<readonly KubeObject[]> {
  return dependentClaims(access, live, listed).catch((error: unknown) => {
    if (!hasStatus(error, 403)) throw error;
    // Of Kubernetes' own controllers, only such a StatefulSet's makes claims that it owns.
    if (isBuiltIn(live) && !(isKind(live, STATEFUL_SET) && deletesClaims(live))) return [];
    throw new InputError(
      `it is deleted only if that deletes no claim, which takes a permission to check: ${error.message}`,
    );
  });
}

export async function listClaims(
  { api, signal }: Reach,
  namespace: string | undefined,
): Promise<readonly KubeObject[]> {
  return (await listAll(api, { resource: CLAIMS, namespace, metadataOnly: true }, { signal })).objects;
}

function deletesClaims({ spec }: StatefulSet): boolean {
  return spec?.persistentVolumeClaimRetentionPolicy?.whenDeleted === 'Delete';
}

/** Until the controller has seen the new policy, it would make itself the claims' owner again. */
async function retainClaims(
  { endpoint, adoption: { manager }, signal }: ObjectAccess,
  live: StatefulSet,
): Promise<void> {
  const operations = [
    { op: 'test', path: '/metadata/uid', value: live.metadata.uid },
    { op: 'replace', path: '/spec/persistentVolumeClaimRetentionPolicy/whenDeleted', value: 'Retain' },
  ];
  let set = (await endpoint.patch(operations, { manager })) as StatefulSet | undefined;
  for (let polls = 0; set && !set.metadata.deletionTimestamp && !hasObserved(set.status, set.metadata); polls++) {
    await sleep(backoffMs(Math.min(polls, 3)), signal);
    set = (await endpoint.get()) as StatefulSet | undefined;
  }
}

/** The controller lets go only of the claims of pods that exist, and not of those that a scale-down left. */
async function disown(
  { api, adoption: { manager }, signal }: ObjectAccess,
  claim: KubeObject,
  owner: KubeObject,
  dryRun: boolean,
): Promise<void> {
  const index = claim.metadata.ownerReferences?.findIndex(({ uid }) => uid === owner.metadata.uid);
  const path = `/metadata/ownerReferences/${index}`;
  const endpoint = endpointOf(api, CLAIMS, claim.metadata, { signal });
  try {
    await endpoint.patch(
      [
        { op: 'test', path: `${path}/uid`, value: owner.metadata.uid },
        { op: 'remove', path },
      ],
      { manager, dryRun },
    );
  } catch (error) {
    const isOwned = async (): Promise<boolean> =>
      (await endpoint.get())?.metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid) ?? false;
    if (!hasStatus(error, 404, 422) || (await isOwned())) throw error;
  }
}

async function dependentClaims(
  { api, discovery, signal }: Reach,
  live: KubeObject,
  listed: Promise<readonly KubeObject[]>,
): Promise<readonly KubeObject[]> {
  const known = new Map<string, boolean>();
  async function descends({ metadata }: KubeObject, depth: number): Promise<boolean> {
    // A pod's own claim is a scratch volume, which goes with the pod in any rollout.
    const owners = metadata.ownerReferences?.filter(({ kind }) => kind !== POD.kind) ?? [];
    if (owners.some(({ uid }) => uid === live.metadata.uid)) return true;
    for (const owner of depth < MAX_OWNER_DEPTH ? owners : []) {
      if (!known.has(owner.uid)) {
        const resource = await discovery.ofType(owner, signal);
        const namespace = resource?.namespaced ? metadata.namespace : undefined;
        const read = resource && getOne(api, { resource, namespace, name: owner.name, metadataOnly: true }, { signal });
        const [parent] = (await read)?.objects ?? [];
        known.set(owner.uid, parent !== undefined && (await descends(parent, depth + 1)));
      }
      if (known.get(owner.uid)) return true;
    }
    return false;
  }

  const claims: KubeObject[] = [];
  for (const claim of await listed) if (await descends(claim, 0)) claims.push(claim);
  return claims;
}
