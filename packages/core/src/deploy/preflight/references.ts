import { maxUnavailableOf, STOP_OLD_PODS_FIRST } from '../../await/diagnosis/deadlock.js';
import { bindingFault } from '../../await/links/claims.js';
import type { Lookup } from '../../await/links/lookup.js';
import { pullSecretFault, pullSecretsOf } from '../../await/links/pull-secrets.js';
import { requirementFaults, requirementsOf } from '../../await/links/requirements.js';
import { valueAt } from '../../model/json.js';
import type { Claim } from '../../model/kinds.js';
import { CLAIM, DEPLOYMENT, isKind } from '../../model/kinds.js';
import { type KubeObject, keyOf } from '../../model/object.js';
import type { PreflightFinding } from '../../model/preflight-finding.js';
import type { Reference } from '../../model/references.js';
import { claimTemplatesOf, referencedKeysOf } from '../../model/references.js';
import type { PlannedCluster } from './planned-cluster.js';
import { replicasOf, type StartingWorkload, stopsServingPods } from './starting-workload.js';

/** Findings for the objects that the pod needs, and that are in neither the set nor the cluster. */
export async function referenceFaults(
  workload: StartingWorkload,
  cluster: PlannedCluster,
): Promise<readonly PreflightFinding[]> {
  const { after, live } = workload;
  const known = live ? referencedKeysOf(live) : new Set();
  const newLogins = pullSecretsOf(after).filter(({ ref }) => !known.has(keyOf(ref)));
  const findings = await Promise.all([
    ...requirementsOf(after).map((requirement) => faultsOf(requirement, workload, cluster)),
    cluster.runRule((lookup) => newClaimFaults(workload, lookup)),
    cluster.runRule((lookup) => newLogins.flatMap((each) => pullSecretFault(each, undefined, lookup) ?? []), {
      isQuiet: true,
    }),
  ]);
  return cluster.withoutFixable(findings.flat(), after);
}

async function faultsOf(
  requirement: Reference,
  workload: StartingWorkload,
  cluster: PlannedCluster,
): Promise<readonly PreflightFinding[]> {
  const { ref } = requirement;
  const claim = ref.kind === CLAIM.kind ? await cluster.get(ref) : undefined;
  const conflict =
    claim && workload.live && referencedKeysOf(workload.live).has(keyOf(ref)) && heldByOldPod(workload, claim);
  if (conflict) return [conflict];
  // A claim in the set gets its own finding. It counts against the workload too only if serving pods would be stopped.
  if (claim && cluster.inSet(ref) && !stopsServingPods(workload)) return [];
  return cluster.runRule((lookup) => requirementFaults(requirement, lookup));
}

/** Findings for the claims that a controller will create for the pods. */
function newClaimFaults(
  { after, live, spec, at, recreates }: StartingWorkload,
  lookup: Lookup,
): readonly PreflightFinding[] {
  const { name, namespace } = after.metadata;
  const last = Number(valueAt(after, 'spec', 'ordinals', 'start') ?? 0) + replicasOf(after) - 1;
  const templates = !live || replicasOf(after) > replicasOf(live) ? claimTemplatesOf(after) : [];
  const ofReplicas = templates.flatMap(({ metadata, spec }, index) => {
    const claim = {
      ...CLAIM,
      metadata: { ...metadata, namespace, name: `${metadata.name}-${name}-${last}` },
      spec,
    } as Claim;
    const fault = bindingFault(claim, lookup);
    // A bound claim that an earlier StatefulSet has left is used again, so it needs no new volume.
    if (!fault || lookup.find(CLAIM, namespace, claim.metadata.name)?.status?.phase === 'Bound') return [];
    return { ...fault, at: ['spec', 'volumeClaimTemplates', index], sparesReplacements: !recreates };
  });
  const ofPods = (spec.volumes ?? []).flatMap(({ ephemeral }, index) => {
    const claim =
      ephemeral && ({ ...CLAIM, metadata: { name: '' }, spec: ephemeral.volumeClaimTemplate?.spec } as Claim);
    const fault = claim && bindingFault(claim, lookup);
    return fault ? { ...fault, at: [...at, 'volumes', index] } : [];
  });
  return [...ofReplicas, ...ofPods];
}

function heldByOldPod({ after, live, rolls }: StartingWorkload, claim: KubeObject): PreflightFinding | undefined {
  const modes = valueAt(claim, 'spec', 'accessModes');
  if (!rolls || !isKind(after, DEPLOYMENT) || !Array.isArray(modes) || !modes.includes('ReadWriteOncePod'))
    return undefined;
  if (
    after.spec?.strategy?.type === 'Recreate' ||
    maxUnavailableOf(after) > 0 ||
    !valueAt(live, 'status', 'readyReplicas')
  )
    return undefined;
  return {
    reason: 'ConflictsWithOldPod',
    severity: 'stuck',
    message: `only one pod may use the claim "${claim.metadata.name}", and the old pod does not stop until the new one is available`,
    advice: STOP_OLD_PODS_FIRST,
    at: ['spec', 'strategy'],
  };
}
