// Finds NetworkPolicies that cut pods off completely. These are only warnings: that may be intended, and the network
// plugin may have its own policies that allow more, or may enforce none. The fields are from kubernetes/api
// `networking/v1/types.go`.

import type { V1NetworkPolicyEgressRule, V1NetworkPolicyPeer } from '@kubernetes/client-node';
import { describeHint } from '../../model/hint.js';
import { containersOf, NETWORK_POLICY, type NetworkPolicy, type PodTemplate } from '../../model/kinds.js';
import { labelOf, type Raw, refOf } from '../../model/object.js';
import type { PreflightFinding } from '../../model/preflight-finding.js';
import { parseSelector, selectorText } from '../../model/selector.js';
import { listText } from '../../model/text.js';
import type { Lookup } from './lookup.js';
import type { PodCandidate, Port, Service } from './selection.js';

type Rule = Raw<V1NetworkPolicyEgressRule>;

function policiesOn(
  pod: PodTemplate,
  type: 'Ingress' | 'Egress',
  all: readonly NetworkPolicy[],
): readonly NetworkPolicy[] {
  // How a policy applies to a hostNetwork pod is up to the network plugin.
  if (pod.spec?.hostNetwork) return [];
  return all.filter(({ spec }) => {
    const types = spec?.policyTypes ?? ['Ingress', ...(spec?.egress?.length ? ['Egress'] : [])];
    return types.includes(type) && parseSelector(selectorText(spec?.podSelector))(pod.metadata?.labels);
  });
}

function denial(policies: readonly NetworkPolicy[], effect: string, advice: string): PreflightFinding {
  const [first] = policies as readonly [NetworkPolicy];
  return {
    reason: 'DeniedByNetworkPolicy',
    severity: 'slow',
    message: `${listText(policies.map((each) => labelOf(refOf(each))))} ${policies.length > 1 ? 'let' : 'lets'} ${effect}`,
    advice,
    hint: describeHint(first),
    path: [refOf(first)],
    mayBeIntended: true,
    at: [],
  };
}

/** Whether a rule allows a port. `aliases` are that port's number and name, and `wanted` is its protocol. */
function allowsPort({ ports = [] }: Rule, aliases: readonly (number | string | undefined)[], wanted: string): boolean {
  return (
    ports.length === 0 ||
    ports.some(
      ({ port, endPort, protocol = 'TCP' }) =>
        protocol === wanted &&
        (port === undefined ||
          aliases.some((each) => each === port || (Number(each) >= Number(port) && Number(each) <= Number(endPort)))),
    )
  );
}

/** Whether a peer allows an IP block, or a namespace that may exist. */
function allowsOutsideNamespace({ ipBlock, namespaceSelector }: Raw<V1NetworkPolicyPeer>, lookup: Lookup): boolean {
  if (!namespaceSelector) return ipBlock !== undefined;
  const labels = selectorText(namespaceSelector);
  const isUsual = labels === '' || labels === 'kubernetes.io/metadata.name=kube-system';
  return isUsual || lookup.select({ apiVersion: 'v1', kind: 'Namespace' }, undefined, labels)?.length !== 0;
}

/** OpenShift's DNS pods listen on 5353. */
const DNS_PORTS = [53, 5353, 'dns'];

/** Finds policies that block all of a pod's outgoing traffic, or its DNS queries. */
export function egressDenial(
  pod: PodTemplate,
  namespace: string | undefined,
  lookup: Lookup,
): PreflightFinding | undefined {
  const policies = policiesOn(pod, 'Egress', lookup.select(NETWORK_POLICY, namespace, '') ?? []);
  if (policies.length === 0) return undefined;
  const rules = policies.flatMap(({ spec }) => spec?.egress ?? []);
  if (rules.length === 0)
    return denial(
      policies,
      'its pods connect to nothing, not even DNS',
      'Add egress rules for DNS and for what it needs',
    );
  const leavesNamespace = ({ to = [] }: Rule): boolean =>
    to.length === 0 || namespace === 'kube-system' || to.some((peer) => allowsOutsideNamespace(peer, lookup));
  return rules.some((rule) => allowsPort(rule, DNS_PORTS, 'UDP') && leavesNamespace(rule))
    ? undefined
    : denial(
        policies,
        "none of its pods' DNS queries out",
        "Add an egress rule for UDP and TCP port 53 of the cluster's DNS",
      );
}

/**
 * Finds policies that let no client reach a Service's pods. `neighbours` returns all pods and templates in the
 * namespace, or `undefined` if they cannot be read.
 */
export function ingressDenial(
  service: Service,
  selected: readonly PodCandidate[],
  neighbours: () => readonly PodCandidate[] | undefined,
  lookup: Lookup,
): PreflightFinding | undefined {
  const all = lookup.select(NETWORK_POLICY, service.metadata.namespace, '') ?? [];
  const ports = service.spec?.ports ?? [];
  const pods = selected.map(({ template }) => ({ template, policies: policiesOn(template, 'Ingress', all) }));
  if (ports.length === 0 || pods.length === 0 || pods.some(({ policies }) => policies.length === 0)) return undefined;
  const open = pods.flatMap(({ template, policies }) =>
    policies
      .flatMap(({ spec }) => spec?.ingress ?? [])
      .filter((rule) => ports.some((port) => allowsPort(rule, aliasesOf(port, template), port.protocol ?? 'TCP'))),
  );
  const policies = [...new Set(pods.flatMap((each) => each.policies))];
  if (open.length === 0) {
    const numbers = listText(ports.map(({ port, targetPort = port }) => String(targetPort)));
    return denial(policies, `nothing reach its pods on port ${numbers}`, 'Add an ingress rule for that port');
  }
  // client-node's model renames the field that the API calls `from`.
  const peers = open.map((rule): readonly Raw<V1NetworkPolicyPeer>[] => Reflect.get(rule, 'from') ?? []);
  if (peers.some((each) => each.length === 0 || each.some((peer) => allowsOutsideNamespace(peer, lookup))))
    return undefined;
  const selectors = [
    ...new Set(
      peers
        .flat()
        .flatMap(({ podSelector, namespaceSelector }) => (namespaceSelector ? [] : selectorText(podSelector))),
    ),
  ];
  if (selectors.length === 0)
    return denial(
      policies,
      'only namespaces that do not exist reach it',
      "Make the policy and the namespaces' labels agree",
    );
  const clients = neighbours();
  if (
    !clients ||
    selectors.map(parseSelector).some((matches) => clients.some(({ template }) => matches(template.metadata?.labels)))
  )
    return undefined;
  const effect = `only pods with ${listText(selectors)} reach it, and the namespace has none`;
  return denial(policies, effect, "Make the policy and the clients' labels agree");
}

function aliasesOf({ port, targetPort = port }: Port, pod: PodTemplate): readonly (number | string | undefined)[] {
  const declared = containersOf(pod)
    .flatMap(({ ports = [] }) => ports)
    .filter(({ name, containerPort }) => name === targetPort || containerPort === targetPort);
  return [targetPort, ...declared.flatMap(({ name, containerPort }) => [name, containerPort])];
}
