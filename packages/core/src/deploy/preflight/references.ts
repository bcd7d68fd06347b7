import { maxUnavailableOf } from '../../await/diagnosis/deadlock.js';
import { claimTemplatesOf, keysOf, type Requirement, requirementsOf } from '../../await/links/requirements.js';
import { valueAt } from '../../model/json.js';
import { DEPLOYMENT, isKind } from '../../model/kinds.js';
import { type KubeObject, keyOf } from '../../model/object.js';
import type { Path, PreflightFinding } from '../../model/preflight-finding.js';
import { referencesOf } from '../../model/references.js';
import { closest } from '../../model/suggest.js';
import type { PlannedCluster } from './planned-cluster.js';
import { replicasOf, type Subject, stopsServingPods } from './subject.js';

const REASONS = {
  Secret: 'MissingSecret',
  ConfigMap: 'MissingConfigMap',
  PersistentVolumeClaim: 'MissingClaim',
  ServiceAccount: 'MissingServiceAccount',
} as const;

/** What the pod needs, and will not find in the set or in the cluster. */
export async function referenceFaults(subject: Subject, cluster: PlannedCluster): Promise<readonly PreflightFinding[]> {
  const { after, live, spec, at } = subject;
  const makesClaims = !live || replicasOf(after) > replicasOf(live);
  const claims = [
    ...(makesClaims ? claimTemplatesOf(after) : []).map((claim, index) => ({
      claim,
      at: ['spec', 'volumeClaimTemplates', index] as Path,
      isForNewReplicas: !subject.recreates,
    })),
    ...(spec.volumes ?? []).flatMap(({ ephemeral }, index) =>
      ephemeral ? { claim: ephemeral.volumeClaimTemplate, at: [...at, 'volumes', index], isForNewReplicas: false } : [],
    ),
  ];
  const findings = await Promise.all([
    ...requirementsOf(subject).map((requirement) => faultOf(requirement, subject, cluster)),
    ...claims.map(async (each) => {
      const finding = await classFault(each.claim, each.at, cluster);
      return finding && { ...finding, sparesReplacements: each.isForNewReplicas };
    }),
  ]);
  return findings.filter((finding) => finding !== undefined);
}

async function faultOf(
  { kind, name, key, container, at }: Requirement,
  subject: Subject,
  cluster: PlannedCluster,
): Promise<PreflightFinding | undefined> {
  const { after } = subject;
  const ref = { apiVersion: 'v1', kind, namespace: after.metadata.namespace, name };
  const object = await cluster.get(ref);
  const common = { severity: 'stuck', at, ...(container && { container }) } as const;
  if (object === undefined) return undefined;
  if (object === null) {
    if (cluster.mayCome(ref, after)) return undefined;
    return {
      ...common,
      reason: REASONS[kind],
      message: `${kind.toLowerCase()} "${name}" not found`,
      advice: 'Create it, or correct the name',
    };
  }
  if (kind === 'PersistentVolumeClaim') {
    const isUsedNow = subject.live !== undefined && referencesOf(subject.live).has(keyOf(ref));
    // A claim of the set is examined by itself, and is the workload's fault too only if pods are stopped for it.
    const isTold = cluster.inSet(ref) && !stopsServingPods(subject);
    return (isUsedNow && heldByOldPod(subject, object)) || (isTold ? undefined : classFault(object, at, cluster));
  }
  const keys = keysOf(object);
  const isFilledLater = object.type === 'kubernetes.io/service-account-token';
  if (key === undefined || keys.includes(key) || isFilledLater || cluster.mayCome(ref, after)) return undefined;
  const meant = closest(key, keys);
  const advice = meant ? `Did you mean "${cluster.masker.paths(meant)}"?` : 'Add the key, or use one that it has';
  return { ...common, reason: 'MissingKey', message: `${kind} "${name}" has no key "${key}"`, advice };
}

function heldByOldPod({ after, live, rolls }: Subject, claim: KubeObject): PreflightFinding | undefined {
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
    advice: 'Let the old pod stop first, at the price of a gap: set strategy.rollingUpdate.maxUnavailable to 100%',
    at: ['spec', 'strategy'],
  };
}

/** A class need not exist where volumes that name it are made by hand. */
export async function classFault(
  claim: unknown,
  at: Path,
  cluster: PlannedCluster,
): Promise<PreflightFinding | undefined> {
  const name = valueAt(claim, 'spec', 'storageClassName');
  if (typeof name !== 'string' || name === '' || valueAt(claim, 'spec', 'volumeName')) return undefined;
  const ref = { apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass', name };
  if ((await cluster.get(ref)) !== null) return undefined;
  const volumes = await cluster.list({ apiVersion: 'v1', kind: 'PersistentVolume' });
  if (!volumes || volumes.some((volume) => valueAt(volume, 'spec', 'storageClassName') === name)) return undefined;
  return {
    reason: 'MissingStorageClass',
    severity: 'stuck',
    message: `storageclass "${name}" not found`,
    advice: 'Create it, or correct the name',
    at,
  };
}
