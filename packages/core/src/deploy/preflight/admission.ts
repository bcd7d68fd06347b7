import { refusalIn, withoutPodName } from '../../await/diagnosis/admission.js';
import { refusedForLongName } from '../../await/diagnosis/long-name.js';
import { ApiError } from '../../model/errors.js';
import { type KubeObject, labelOf, refOf } from '../../model/object.js';
import type { PreflightFinding } from '../../model/preflight-finding.js';
import { oneLine } from '../../model/text.js';
import { exemptionFor, newPodPolicyIn, securityShiftOf } from './exemptions.js';
import type { PlannedCluster } from './planned-cluster.js';
import type { PodSpec, Subject } from './subject.js';
import { trialPodOf } from './trial-pod.js';

/** What the server makes of a workload's pod. */
export interface Admission {
  readonly findings: readonly PreflightFinding[];
  /** With its defaults and sidecars, if it was let in. */
  readonly admitted?: PodSpec | undefined;
  /** The quota's refusal. It is about today's use, so it is weighed with the rest of the set. */
  readonly quotaSays?: string;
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
        const isQuota = refusalIn(answer)?.reason === 'QuotaExceeded';
        return isQuota
          ? { findings, quotaSays: withoutPodName(answer) }
          : { findings: [...findings, ...(await this.#explain(subject, answer, spec !== subject.spec))] };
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
