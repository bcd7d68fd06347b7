import { stringifyJson, valueAt } from '../../model/json.js';
import { type KubeObject, labelOf, refOf } from '../../model/object.js';
import type { PlannedCluster } from './planned-cluster.js';

/** The server's refusal of a trial pod. */
interface PodRefusal {
  readonly reason: string;
  /** The server's message. */
  readonly text: string;
  readonly namespace: string | undefined;
  /** The pod was tried without its ServiceAccount, PriorityClass or RuntimeClass, which does not exist yet. */
  readonly isAltered: boolean;
}

// The label and its levels are from pod-security-admission api/constants.go.
const ENFORCE = 'pod-security.kubernetes.io/enforce';
const LEVELS = ['privileged', 'baseline', 'restricted'];
const POLICIES = 'admissionregistration.k8s.io';

/**
 * How the set changes a namespace's Pod Security level. Without a label the level is the server's default, which we do
 * not know.
 */
export function podSecurityChangeOf(name: string | undefined, cluster: PlannedCluster): 'none' | 'stricter' | 'other' {
  const { live, after } = cluster.inSet({ apiVersion: 'v1', kind: 'Namespace', name: name ?? '' })?.check ?? {};
  const was = live?.metadata.labels ?? {};
  const willBe = after?.metadata.labels ?? {};
  if (was[`${ENFORCE}-version`] !== willBe[`${ENFORCE}-version`]) return 'other';
  if (was[ENFORCE] === willBe[ENFORCE]) return 'none';
  const [from = 0, to = 0] = [was, willBe].map((labels) => LEVELS.indexOf(labels[ENFORCE] ?? 'privileged'));
  return to > from ? 'stricter' : 'other';
}

/**
 * Why the server may accept the pod once the set is applied, although it refuses it now. `undefined` if it will not.
 */
export async function exemptionFor(refusal: PodRefusal, cluster: PlannedCluster): Promise<string | undefined> {
  const { reason, text, namespace, isAltered } = refusal;
  if (reason === 'PodSecurityViolated') {
    const shift = podSecurityChangeOf(namespace, cluster);
    const wasLabelled = cluster.inSet({ apiVersion: 'v1', kind: 'Namespace', name: namespace ?? '' })?.check.live
      ?.metadata.labels?.[ENFORCE];
    return shift === 'none' || (shift === 'stricter' && wasLabelled) ? undefined : 'the set relabels the namespace';
  }
  if (cluster.changing('LimitRange', namespace).length > 0) return 'the set changes a LimitRange';
  if (reason !== 'AdmissionDenied') return undefined;
  if (isAltered) return 'an object that the pod names does not exist yet';

  const changed = cluster.set.flatMap(({ desired, check }) => (check.change === 'unchanged' ? [] : desired));
  // A webhook may look up the objects that the pod uses, and a policy may look up its parameters.
  const lookedUp = /not found|not exist|missing/i.test(text) ? text.split(/[^\w.-]+/) : [];
  const parameters = await parametersNamedIn(text, cluster);
  const cause = changed.find(
    (object) =>
      isPolicy(object) ||
      (object.kind === 'Namespace' && object.metadata.name === namespace) ||
      object.metadata.name === parameters ||
      (!valueAt(object, 'spec', 'template') && lookedUp.includes(object.metadata.name)),
  );
  return cause && `the set changes ${labelOf(refOf(cause))}`;
}

/** A policy or webhook for pods that the set creates or changes. A dry run made now is not subject to it. */
export function newPodPolicyIn({ set }: PlannedCluster): KubeObject | undefined {
  return set.find(({ desired, check }) => {
    const isForPods = isPolicy(desired) && /"(pods|Pod)"/.test(stringifyJson(desired));
    return isForPods && check.change !== 'unchanged';
  })?.desired;
}

function isPolicy({ apiVersion, kind }: KubeObject): boolean {
  const isCustom = /Policy(Exception)?$|Constraint/.test(kind) && !kind.endsWith('NetworkPolicy');
  return isCustom || apiVersion.startsWith(`${POLICIES}/`) || apiVersion.startsWith('constraints.gatekeeper.sh/');
}

// The name of the parameters of the ValidatingAdmissionPolicy that refused the pod. The message is from apiserver
// pkg/admission/plugin/policy/validating/dispatcher.go.
async function parametersNamedIn(text: string, cluster: PlannedCluster): Promise<unknown> {
  const [, name] = /ValidatingAdmissionPolicy '[^']*' with binding '([^']+)'/.exec(text) ?? [];
  const binding =
    name && (await cluster.get({ apiVersion: `${POLICIES}/v1`, kind: 'ValidatingAdmissionPolicyBinding', name }));
  return valueAt(binding, 'spec', 'paramRef', 'name');
}
