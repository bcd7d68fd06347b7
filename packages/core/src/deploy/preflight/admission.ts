import { refusalIn, withoutPodName } from '../../await/diagnosis/admission.js';
import { refusedForLongName } from '../../await/diagnosis/long-name.js';
import { ApiError } from '../../model/errors.js';
import { valueAt } from '../../model/json.js';
import { type KubeObject, labelOf, refOf } from '../../model/object.js';
import type { PreflightFinding } from '../../model/preflight-finding.js';
import { claimTemplatesOf } from '../../model/references.js';
import { oneLine } from '../../model/text.js';
import { exemptionFor, newPodPolicyIn, securityShiftOf } from './exemptions.js';
import type { PlannedCluster } from './planned-cluster.js';
import { type QuotaRefusal, quotaRefusalIn } from './quota.js';
import type { PodSpec, Subject } from './subject.js';

/** What the server makes of a workload's pod. */
export interface Admission {
  readonly findings: readonly PreflightFinding[];
  /** With its defaults and sidecars, if it was let in. */
  readonly admitted?: PodSpec | undefined;
  /** It is about today's use, so it is weighed with the rest of the set. */
  readonly quotaRefusal?: QuotaRefusal;
}

const WHAT = 'the admission of pods';

/** A pod cannot be tried with a class or an account that is not there yet. */
const NAMED = [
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
export class Admitter {
  readonly #cluster: PlannedCluster;
  readonly #newPolicy: KubeObject | undefined;

  constructor(cluster: PlannedCluster) {
    this.#cluster = cluster;
    this.#newPolicy = newPodPolicyIn(cluster);
  }

  async admit(subject: Subject): Promise<Admission> {
    const cluster = this.#cluster;
    const { after, at } = subject;
    const { namespace } = after.metadata;
    // The check has dry-run a bare pod itself.
    if (after.kind === 'Pod') return { findings: [], admitted: after.metadata.uid ? subject.spec : undefined };
    if (cluster.isNewNamespace(namespace))
      return { findings: [], admitted: cluster.leaveUnchecked(`${WHAT} (a new namespace)`) };

    if (securityShiftOf(namespace, cluster) === 'stricter')
      cluster.leaveUnchecked(`the new Pod Security level of namespace/${namespace}`);

    if (this.#newPolicy) cluster.leaveUnchecked(`${labelOf(refOf(this.#newPolicy))} (it is not in force yet)`);

    const findings: PreflightFinding[] = [];
    for (let spec = subject.spec; ; ) {
      const answer = await this.#try(trialPodOf(subject, spec));
      if (typeof answer !== 'string')
        return { findings, admitted: answer && { ...subject.spec, ...(answer.spec as PodSpec) } };
      const named = NAMED.find(({ field, pattern }) => spec[field] && pattern.test(answer));
      if (!named) {
        if (refusalIn(answer)?.reason !== 'QuotaExceeded')
          return { findings: [...findings, ...(await this.#explain(subject, answer, spec !== subject.spec))] };
        // Without its class, the pod may have met a quota of another scope.
        const hasItsClass = spec.priorityClassName === subject.spec.priorityClassName;
        return hasItsClass ? { findings, quotaRefusal: quotaRefusalIn(withoutPodName(answer)) } : { findings };
      }
      const { field, apiVersion, kind } = named;
      const ref = { apiVersion, kind, name: String(spec[field]), ...(kind === 'ServiceAccount' && { namespace }) };
      if (!cluster.inSet(ref) && !cluster.mayCome(ref, after)) {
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

  /** The pod as it would be stored, or the words of its refusal. */
  #try(body: KubeObject): Promise<KubeObject | string | undefined> {
    const { reader, masker } = this.#cluster;
    return this.#cluster.attempt(WHAT, () =>
      reader.tryPod(body).catch((error: unknown) => {
        const isDenied = error instanceof ApiError && / cannot create resource "pods"/.test(error.message);
        if (!(error instanceof ApiError) || isDenied || !refusalIn(error.message)) throw error;
        return masker.text(error.message);
      }),
    );
  }

  async #explain({ after, at }: Subject, text: string, isAltered: boolean): Promise<readonly PreflightFinding[]> {
    const longName = refusedForLongName(text, after);
    if (longName) return [{ ...longName, advice: 'Shorten the name', at: ['metadata', 'name'] }];
    const { reason = 'PodCreationFailed', severity = 'slow', advice } = refusalIn(text) ?? {};
    const refusal = { reason, text, namespace: after.metadata.namespace, isAltered };
    const doubt = severity === 'slow' ? 'no clear answer' : await exemptionFor(refusal, this.#cluster);
    if (doubt === undefined) return [{ reason, severity, message: oneLine(withoutPodName(text), 1000), advice, at }];
    this.#cluster.leaveUnchecked(`${WHAT} (${doubt})`);
    return [];
  }
}

/** As long as a controller's hash can be. */
const HASH = 'bcdfghjklm';
const NO_UID = '00000000-0000-0000-0000-000000000000';

const MAKERS: Readonly<Record<string, readonly [apiVersion: string, kind: string]>> = {
  Deployment: ['apps/v1', 'ReplicaSet'],
  CronJob: ['batch/v1', 'Job'],
};

/** The pod that its controller would ask for. It has an owner, since some policies refuse a bare pod. */
function trialPodOf(subject: Subject, spec: PodSpec): KubeObject {
  const { after, template } = subject;
  const { name, namespace } = after.metadata;
  const [apiVersion, kind] = MAKERS[after.kind] ?? [after.apiVersion, after.kind];
  const own = after.kind === 'StatefulSet' ? ofStatefulSet(subject, spec) : { labels: {}, spec };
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
  // A Job's own template has these from the server.
  const ofJob = { 'job-name': name, 'controller-uid': NO_UID };
  const prefixed = Object.entries(ofJob).map(([key, value]) => [`batch.kubernetes.io/${key}`, value]);
  return kind === 'CronJob' ? { ...ofJob, ...Object.fromEntries(prefixed) } : {};
}

// pkg/controller/statefulset/stateful_set_utils.go
function ofStatefulSet({ after, replicas }: Subject, spec: PodSpec): { labels: object; spec: PodSpec } {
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
