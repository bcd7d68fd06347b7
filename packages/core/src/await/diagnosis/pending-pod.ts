// Explains why a pod is not scheduled, from its volume claims, its device claims and the nodes.

import { conditionOf } from '../../model/conditions.js';
import type { Finding } from '../../model/finding.js';
import { describeHint, hintFor } from '../../model/hint.js';
import { valueAt } from '../../model/json.js';
import { CLAIM, type Claim, NODE, type Node, POD, type PodTemplate, RESOURCE_CLAIM } from '../../model/kinds.js';
import { labelOf, refOf } from '../../model/object.js';
import { claimNamesOf, isLive, workloadRefOf } from '../../model/pod.js';
import { findingOf } from '../../model/preflight-finding.js';
import { claimTemplatesOf, type Reference } from '../../model/references.js';
import { listText, sentenceOf } from '../../model/text.js';
import { bindingFault, hasSelectedNode, volumeFor } from '../links/claims.js';
import { findReferenced, pathVia } from '../links/lookup.js';
import { meetsTerms, nodesFitting, outOfServiceText, termsText, unmetNodeRequirements } from '../links/nodes.js';
import { deviceClassesOf, requirementFaults, requirementsOf } from '../links/requirements.js';
import { pendingClaimFinding } from '../readiness/storage.js';
import { hostPortsOf } from './old-pod-conflict.js';
import { type CauseLink, type PodContext, type PodFinding, withLink } from './pod-finding.js';

// The scheduler's plugins `volumebinding`, `dynamicresources`, `nodeaffinity`, `tainttoleration` and `noderesources`
const UNBOUND = /unbound .*PersistentVolumeClaims/;
const VOLUME_ELSEWHERE = /volume node affinity conflict|PersistentVolume's node affinity|persistent volumes to bind/;
const NO_DEVICE = /cannot allocate all claims/;
const ABOUT_NODES = /node affinity|NodeAffinity|taint|Insufficient|unschedulable|topology spread/;

/** Adds the underlying causes to the finding of a pod that is not scheduled. */
export function followPending(finding: PodFinding, context: PodContext): readonly PodFinding[] {
  const { pod, evidence } = context;
  const refusal = conditionOf(pod, 'PodScheduled', 'False')?.reason === 'Unschedulable' ? finding.message : undefined;
  const { pods, since } = finding;
  const claimCauses = [...claimFindings(refusal, context), ...resourceClaimFindings(context)].map((each) => ({
    since,
    ...each,
    pods,
  }));
  if (claimCauses.length > 0 && !ABOUT_NODES.test(refusal ?? '')) return claimCauses;
  if (refusal === undefined) return [finding];
  const nodes =
    ABOUT_NODES.test(refusal) || VOLUME_ELSEWHERE.test(refusal) ? evidence.select(NODE, undefined, '') : undefined;
  const links = [
    nodes?.length ? nodesLink(context, nodes) : undefined,
    VOLUME_ELSEWHERE.test(refusal) ? volumeLink(context, nodes) : undefined,
    NO_DEVICE.test(refusal) ? deviceLink(context) : undefined,
    /free ports/.test(refusal) ? hostPortLink(context) : undefined,
  ];
  return [...claimCauses, links.reduce(withLink, finding)];
}

function claimsOf({ pod, evidence }: PodContext): readonly Claim[] {
  return claimNamesOf(pod).flatMap((name) => evidence.find(CLAIM, pod.metadata.namespace, name) ?? []);
}

const FIXED_TEMPLATE = 'To change its volumeClaimTemplates, the StatefulSet and that claim must both be created again.';

/**
 * Explains the pod's unbound claims. A WaitForFirstConsumer claim is pending whenever its pod is, and is then not to
 * blame.
 */
function claimFindings(refusal: string | undefined, context: PodContext): readonly Finding[] {
  return claimsOf(context).flatMap((claim) => {
    if (claim.status?.phase === 'Bound') return [];
    const isBlamed = hasSelectedNode(claim) || UNBOUND.test(refusal ?? '') || bindingFault(claim, context.evidence);
    const finding = isBlamed && pendingClaimFinding(claim, context);
    if (!finding) return [];
    const isFromTemplate = claimTemplatesOf(context.rollout.workload).some(
      ({ metadata }) => claim.metadata.name === `${metadata.name}-${context.pod.metadata.name}`,
    );
    const message =
      isFromTemplate && finding.severity === 'stuck' ? `${finding.message}\n${FIXED_TEMPLATE}` : finding.message;
    const ref = refOf(claim);
    return { ...finding, message: `${labelOf(ref)} is not bound: ${message}`, path: pathVia(ref, finding) };
  });
}

function isResourceClaim({ ref }: Reference): boolean {
  return ref.apiVersion === RESOURCE_CLAIM.apiVersion;
}

function resourceClaimFindings({ pod, evidence }: PodContext): readonly Finding[] {
  return requirementsOf(pod)
    .filter(isResourceClaim)
    .flatMap((requirement) => requirementFaults(requirement, evidence))
    .map(findingOf);
}

function deviceLink({ pod, evidence }: PodContext): CauseLink | undefined {
  const claims = requirementsOf(pod)
    .filter(isResourceClaim)
    .flatMap(({ ref }) => findReferenced(ref, evidence) ?? [])
    .filter((claim) => !valueAt(claim, 'status', 'allocation'));
  const classes = [...new Set(claims.flatMap((claim) => deviceClassesOf(claim).flat()))];
  if (!claims[0] || classes.length === 0) return undefined;
  return {
    message: `no node has a free device of the class ${listText(classes)} that meets ${listText(claims.map((claim) => labelOf(refOf(claim))))}`,
    advice: "Check that the device's driver runs, and what it offers",
    hint: hintFor('get', 'resourceslices', {}),
    path: [refOf(claims[0])],
  };
}

/** Names the requirements that no node meets, or else the suitable nodes that are out of service. */
function nodesLink({ pod, evidence }: PodContext, nodes: readonly Node[]): CauseLink | undefined {
  if (!pod.spec) return undefined;
  const unmet = unmetNodeRequirements(pod.spec, nodes, evidence);
  if (unmet.length > 0)
    return {
      message: unmet.map(({ text }) => sentenceOf(text)).join('\n'),
      hint: hintFor('get', 'nodes', {}, '--show-labels'),
    };
  const fitting = nodesFitting(pod.spec, nodes);
  const down = fitting.filter(outOfServiceText);
  const [first] = down;
  if (!first) return undefined;
  const states = down.map((node) => `${labelOf(refOf(node))} ${outOfServiceText(node)}`);
  const message = `of the nodes that could run it, ${listText(states)}`;
  if (down.length < fitting.length) return { message };
  const isCordoned = outOfServiceText(first) === 'is cordoned';
  return {
    message,
    advice: isCordoned ? 'If the work on that node is done, uncordon it' : 'Bring that node back, or add another',
    hint: describeHint(first),
    path: [refOf(first)],
  };
}

/** Names a volume whose node affinity limits where the pod can run. */
function volumeLink(context: PodContext, nodes: readonly Node[] | undefined): CauseLink | undefined {
  for (const claim of claimsOf(context)) {
    const volume = volumeFor(claim, context.evidence);
    const terms = volume?.spec?.nodeAffinity?.required?.nodeSelectorTerms;
    if (!volume || !terms) continue;
    const near = nodes?.filter((node) => meetsTerms(node, terms));
    const states = near?.map(
      (node) => `${labelOf(refOf(node))} ${outOfServiceText(node) ?? 'does not accept the pod'}`,
    );
    const nodeStates = states ? `; ${states.length > 0 ? listText(states) : 'there is no such node'}` : '';
    return {
      message: `${labelOf(refOf(volume))} can be used only on a node with ${termsText(terms)}${nodeStates}`,
      advice: 'Provide such a node that the pod may run on, or move the data to another volume',
      hint: describeHint(volume),
      path: [refOf(claim), refOf(volume)],
    };
  }
  return undefined;
}

/**
 * Names the workload that holds a host port which the pod needs. It finds none in other namespaces, which are not read.
 */
function hostPortLink({ pod, rollout, evidence }: PodContext): CauseLink | undefined {
  const wanted = hostPortsOf(pod as PodTemplate);
  const own = new Set([...rollout.current, ...rollout.old].map(({ metadata }) => metadata.uid));
  for (const other of evidence.select(POD, pod.metadata.namespace, '') ?? []) {
    const port = hostPortsOf(other as PodTemplate).find((each) => wanted.includes(each));
    if (!port || !other.spec?.nodeName || !isLive(other) || own.has(other.metadata.uid)) continue;
    const holder = workloadRefOf(other);
    return {
      message: `${labelOf(holder)} holds the host port ${port}`,
      advice: `Use another port, or delete ${labelOf(holder)} if this takes its place`,
      hint: hintFor('describe', holder.kind, holder),
      path: [holder],
    };
  }
  return undefined;
}
