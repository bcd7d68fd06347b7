import { refusalIn, withoutPodName } from '../../await/diagnosis/admission.js';
import { refusedForLongName } from '../../await/diagnosis/long-name.js';
import { pathOf } from '../../cluster/paths.js';
import { ApiError } from '../../model/errors.js';
import { type KubeObject, labelOf, refOf } from '../../model/object.js';
import type { Omen } from '../../model/omen.js';
import { oneLine } from '../../model/text.js';
import { PODS } from '../survey/sparing.js';
import { excuseFor, newPodPolicyIn, securityShiftOf } from './excuses.js';
import type { Foresight } from './foresight.js';
import type { PodSpec, Subject } from './subject.js';
import { trialPodOf } from './trial-pod.js';

/** What the server makes of a workload's pod. */
export interface Admission {
  readonly omens: readonly Omen[];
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
  readonly #foresight: Foresight;
  readonly #newPolicy: KubeObject | undefined;
  /** The namespaces in which the user may create no pod. */
  readonly #forbidden = new Set<string | undefined>();

  constructor(foresight: Foresight) {
    this.#foresight = foresight;
    this.#newPolicy = newPodPolicyIn(foresight);
  }

  async admit(subject: Subject): Promise<Admission> {
    const foresight = this.#foresight;
    const { after, at } = subject;
    const { namespace } = after.metadata;
    // The check has dry-run a bare pod itself.
    if (after.kind === 'Pod') return { omens: [], admitted: after.metadata.uid ? subject.spec : undefined };
    if (foresight.isNewNamespace(namespace))
      return { omens: [], admitted: foresight.leaveUnchecked(`${WHAT} (a new namespace)`) };

    if (securityShiftOf(namespace, foresight) === 'stricter')
      foresight.leaveUnchecked(`the new Pod Security level of namespace/${namespace}`);

    if (this.#newPolicy) foresight.leaveUnchecked(`${labelOf(refOf(this.#newPolicy))} (it is not in force yet)`);

    const omens: Omen[] = [];
    for (let spec = subject.spec; ; ) {
      const answer = await this.#try(trialPodOf(subject, spec));
      if (typeof answer !== 'string')
        return { omens, admitted: answer && { ...subject.spec, ...(answer.spec as PodSpec) } };
      const named = NAMED.find(({ field, pattern }) => spec[field] && pattern.test(answer));
      if (!named) {
        const isQuota = refusalIn(answer)?.reason === 'QuotaExceeded';
        return isQuota
          ? { omens, quotaSays: withoutPodName(answer) }
          : { omens: [...omens, ...(await this.#explain(subject, answer, spec !== subject.spec))] };
      }
      const { field, apiVersion, kind } = named;
      const ref = { apiVersion, kind, name: String(spec[field]), ...(kind === 'ServiceAccount' && { namespace }) };
      if (!foresight.inSet(ref) && !foresight.mayCome(ref, after)) {
        const reason = kind === 'ServiceAccount' ? 'MissingServiceAccount' : 'AdmissionDenied';
        const message = `${kind.toLowerCase()} "${ref.name}" not found`;
        omens.push({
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
    const { run, signal } = this.#foresight;
    const { namespace } = body.metadata;
    return this.#foresight.attempt(WHAT, async () => {
      if (this.#forbidden.has(namespace)) return undefined;
      try {
        const request = {
          method: 'POST',
          path: pathOf(PODS, namespace),
          query: { dryRun: 'All' },
          retry: false,
        } as const;
        return await run.cluster.api.json<KubeObject>({ ...request, body, signal });
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        const isForbidden = error.status === 403 && / cannot create resource "pods"/.test(error.message);
        if (isForbidden) this.#forbidden.add(namespace);
        if (isForbidden || !refusalIn(error.message)) throw error;
        return run.masker.text(error.message);
      }
    });
  }

  async #explain({ after, at }: Subject, text: string, isAltered: boolean): Promise<readonly Omen[]> {
    const longName = refusedForLongName(text, after);
    if (longName) return [{ ...longName, advice: 'Shorten the name', at: ['metadata', 'name'] }];
    const { reason = 'PodCreationFailed', severity = 'slow', advice } = refusalIn(text) ?? {};
    const refusal = { reason, text, namespace: after.metadata.namespace, isAltered };
    const doubt = severity === 'slow' ? 'no clear answer' : await excuseFor(refusal, this.#foresight);
    if (doubt === undefined) return [{ reason, severity, message: oneLine(withoutPodName(text), 1000), advice, at }];
    this.#foresight.leaveUnchecked(`${WHAT} (${doubt})`);
    return [];
  }
}
