import { refusalIn, withoutPodName } from '../../await/diagnosis/admission.js';
import { refusedForLongName } from '../../await/diagnosis/long-name.js';
import { ApiError } from '../../model/errors.js';
import { valueAt } from '../../model/json.js';
import { type KubeObject, labelOf, refOf } from '../../model/object.js';
import type { PreflightFinding } from '../../model/preflight-finding.js';
import { claimTemplatesOf } from '../../model/references.js';
import { oneLine } from '../../model/text.js';
import { exemptionFor, newPodPolicyIn, podSecurityChangeOf } from './exemptions.js';
import type { PlannedCluster } from './planned-cluster.js';
import { type QuotaRefusal, quotaRefusalIn } from './quota.js';
import type { FullPodSpec, StartingWorkload } from './starting-workload.js';

/** The result of dry-running the creation of a workload's pod. */
export interface Admission {
  readonly findings: readonly PreflightFinding[];
  /** If the pod was admitted, its spec with defaults and injected sidecars. */
  readonly admitted?: FullPodSpec | undefined;
  /**
   * Set if a quota refused the pod. That reflects the present usage, so `namespaceLimitFaults` decides whether it will
   * last.
   */
  readonly quotaRefusal?: QuotaRefusal;
}

const WHAT = 'the admission of pods';

/**
 * The objects that a pod names, and without which the server refuses it. The pod is then tried again without the name.
 */
const NAMED_DEPENDENCIES = [
  {
    field: 'serviceAccountName',
    pattern: /looking up service account .* not found/,
    apiVersion: 'v1',
    kind: 'ServiceAccount',
  },
  {
    field: 'priorityClassName',
    pattern: /no PriorityClass with name/,
    apiVersion: 'scheduling.k8s.io/v1',
    kind: 'PriorityClass',
  },
  {
    field: 'runtimeClassName',
    pattern: /RuntimeClass "[^"]*" not found/,
    apiVersion: 'node.k8s.io/v1',
    kind: 'RuntimeClass',
  },
] as const;

/** Dry-runs the pods of a set's workloads. */
export class PodDryRunner {
  readonly #cluster: PlannedCluster;
  readonly #newPolicy: KubeObject | undefined;

  constructor(cluster: PlannedCluster) {
    this.#cluster = cluster;
    this.#newPolicy = newPodPolicyIn(cluster);
  }

  async admit(workload: StartingWorkload): Promise<Admission> {
    const cluster = this.#cluster;
    const { after, at } = workload;
    const { namespace } = after.metadata;
    // A bare Pod has already been dry-run by its own check.
    if (after.kind === 'Pod') return { findings: [], admitted: after.metadata.uid ? workload.spec : undefined };
    if (cluster.isNewNamespace(namespace))
      return { findings: [], admitted: cluster.noteUnchecked(`${WHAT} (a new namespace)`) };

    if (podSecurityChangeOf(namespace, cluster) === 'stricter')
      cluster.noteUnchecked(`the new Pod Security level of namespace/${namespace}`);

    if (this.#newPolicy) cluster.noteUnchecked(`${labelOf(refOf(this.#newPolicy))} (it is not in force yet)`);

    const findings: PreflightFinding[] = [];
    for (let spec = workload.spec; ; ) {
      const answer = await this.#try(trialPodOf(workload, spec));
      if (typeof answer !== 'string')
        return { findings, admitted: answer && { ...workload.spec, ...(answer.spec as FullPodSpec) } };
      const named = NAMED_DEPENDENCIES.find(({ field, pattern }) => spec[field] && pattern.test(answer));
      if (!named) {
        if (refusalIn(answer)?.reason !== 'QuotaExceeded')
          return { findings: [...findings, ...(await this.#explain(workload, answer, spec !== workload.spec))] };
        // Without its PriorityClass, the pod may have been charged to a quota that would not apply to it.
        const hasItsClass = spec.priorityClassName === workload.spec.priorityClassName;
        return hasItsClass ? { findings, quotaRefusal: quotaRefusalIn(withoutPodName(answer)) } : { findings };
      }
      const { field, apiVersion, kind } = named;
      const ref = { apiVersion, kind, name: String(spec[field]), ...(kind === 'ServiceAccount' && { namespace }) };
      if (!cluster.inSet(ref) && !cluster.mayBeCreated(ref, after)) {
        const reason = kind === 'ServiceAccount' ? 'MissingServiceAccount' : 'AdmissionDenied';
        const message = `${kind.toLowerCase()} "${ref.name}" not found`;
        findings.push({
          reason,
          severity: 'stuck',
          message,
          advice: 'Create it, or correct the name',
          at: [...at, field],
        });
      }
      spec = { ...spec, [field]: undefined, ...(kind === 'ServiceAccount' && { serviceAccount: undefined }) };
    }
  }

  /** The pod as it would be stored, or the text of the refusal. `undefined` if the server could not be asked. */
  #try(body: KubeObject): Promise<KubeObject | string | undefined> {
    const { reader, masker } = this.#cluster;
    return this.#cluster.attempt(WHAT, () =>
      reader.dryRunPod(body).catch((error: unknown) => {
        const isDenied = error instanceof ApiError && / cannot create resource "pods"/.test(error.message);
        if (!(error instanceof ApiError) || isDenied || !refusalIn(error.message)) throw error;
        return masker.text(error.message);
      }),
    );
  }

  async #explain(
    { after, at }: StartingWorkload,
    text: string,
    isAltered: boolean,
  ): Promise<readonly PreflightFinding[]> {
    const longName = refusedForLongName(text, after);
    if (longName) return [{ ...longName, advice: 'Shorten the name', at: ['metadata', 'name'] }];
    const { reason = 'PodCreationFailed', severity = 'slow', advice } = refusalIn(text) ?? {};
    const refusal = { reason, text, namespace: after.metadata.namespace, isAltered };
    const exemption = severity === 'slow' ? 'no clear answer' : await exemptionFor(refusal, this.#cluster);
    if (exemption === undefined)
      return [{ reason, severity, message: oneLine(withoutPodName(text), 1000), advice, at }];
    this.#cluster.noteUnchecked(`${WHAT} (${exemption})`);
    return [];
  }
}

/** A stand-in for a controller's hash, of the greatest length that one can have. */
const HASH = 'bcdfghjklm';
const NO_UID = '00000000-0000-0000-0000-000000000000';

const POD_OWNER_KINDS: Readonly<Record<string, readonly [apiVersion: string, kind: string]>> = {
  Deployment: ['apps/v1', 'ReplicaSet'],
  CronJob: ['batch/v1', 'Job'],
};

/** The pod that the workload's controller would create. It has an owner, since some policies refuse a bare pod. */
function trialPodOf(workload: StartingWorkload, spec: FullPodSpec): KubeObject {
  const { after, template } = workload;
  const { name, namespace } = after.metadata;
  const [apiVersion, kind] = POD_OWNER_KINDS[after.kind] ?? [after.apiVersion, after.kind];
  const own = after.kind === 'StatefulSet' ? ofStatefulSet(workload, spec) : { labels: {}, spec };
  const metadata = {
    generateName: `${name.slice(0, 200)}-`,
    namespace,
    labels: {
      ...template.metadata?.labels,
      ...labelsAddedFor(after),
      ...own.labels,
    },
    annotations: template.metadata?.annotations,
    ownerReferences: [{ apiVersion, kind, name, uid: after.metadata.uid ?? NO_UID, controller: true }],
  };
  return { apiVersion: 'v1', kind: 'Pod', metadata: { ...metadata, name: '' }, spec: own.spec };
}

function labelsAddedFor({ kind, metadata: { name } }: KubeObject): object {
  if (kind === 'Deployment') return { 'pod-template-hash': HASH };
  if (kind === 'DaemonSet') return { 'controller-revision-hash': HASH, 'pod-template-generation': '1' };
  // A Job's template gets these labels from the server. A CronJob's template does not.
  const ofJob = { 'job-name': name, 'controller-uid': NO_UID };
  const prefixed = Object.entries(ofJob).map(([key, value]) => [`batch.kubernetes.io/${key}`, value]);
  return kind === 'CronJob' ? { ...ofJob, ...Object.fromEntries(prefixed) } : {};
}

// What the controller adds to a StatefulSet's last pod (pkg/controller/statefulset/stateful_set_utils.go).
function ofStatefulSet(
  { after, replicas }: StartingWorkload,
  spec: FullPodSpec,
): { labels: object; spec: FullPodSpec } {
  const { name } = after.metadata;
  const hostname = `${name}-${replicas - 1}`;
  const claims = claimTemplatesOf(after).map(({ metadata }) => ({
    name: metadata.name,
    persistentVolumeClaim: { claimName: `${metadata.name}-${hostname}` },
  }));
  const others = (spec.volumes ?? []).filter((volume) => !claims.some((claim) => claim.name === volume.name));
  const subdomain = valueAt(after, 'spec', 'serviceName') as string | undefined;
  return {
    labels: {
      'controller-revision-hash': `${name}-${HASH}`,
      'statefulset.kubernetes.io/pod-name': hostname,
      'apps.kubernetes.io/pod-index': `${replicas - 1}`,
    },
    spec: { ...spec, hostname, subdomain, volumes: [...claims, ...others] },
  };
}
