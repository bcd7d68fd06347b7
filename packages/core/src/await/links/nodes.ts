// Checks a pod's requirements against the nodes, ignoring the other pods that run on them.

import type { V1NodeSelectorRequirement, V1NodeSelectorTerm, V1PodSpec, V1Taint } from '@kubernetes/client-node';
import { amountText, podResourceTotal, requestedResources } from '../../model/amounts.js';
import { conditionOf, conditionsOf } from '../../model/conditions.js';
import { valueAt } from '../../model/json.js';
import { DEVICE_CLASS, type Node } from '../../model/kinds.js';
import type { Raw } from '../../model/object.js';
import type { ManifestPath } from '../../model/preflight-finding.js';
import { quantityOf } from '../../model/quantity.js';
import { listText, oneLine } from '../../model/text.js';
import type { Lookup } from './lookup.js';

type PodSpec = Pick<
  Raw<V1PodSpec>,
  'nodeName' | 'nodeSelector' | 'affinity' | 'tolerations' | 'topologySpreadConstraints'
> &
  Parameters<typeof podResourceTotal>[0];

/** Taints for a node's conditions, or for a cordon. They are temporary, and so are ignored. */
const TEMPORARY_TAINT = /^node\.(cloudprovider\.)?kubernetes\.io\//;

function meets(
  { key, operator, values = [] }: Raw<V1NodeSelectorRequirement>,
  labels: Readonly<Record<string, string>>,
): boolean {
  const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
  if (operator === 'Exists' || operator === 'DoesNotExist') return (value !== undefined) === (operator === 'Exists');
  if (operator === 'Gt' || operator === 'Lt')
    return operator === 'Gt' ? Number(value) > Number(values[0]) : Number(value) < Number(values[0]);
  return (value !== undefined && values.includes(value)) === (operator === 'In');
}

function untolerated({ spec }: Node, { tolerations = [] }: PodSpec): Raw<V1Taint> | undefined {
  return spec?.taints?.find(
    (taint) =>
      taint.effect !== 'PreferNoSchedule' &&
      !TEMPORARY_TAINT.test(taint.key) &&
      !tolerations.some(
        ({ key, operator = 'Equal', value = '', effect }) =>
          (!effect || effect === taint.effect) &&
          (!key || key === taint.key) &&
          (operator !== 'Equal' || value === (taint.value ?? '')),
      ),
  );
}

/**
 * Whether a node matches any term. An empty term matches no node (component-helpers
 * `scheduling/corev1/nodeaffinity/nodeaffinity.go`).
 */
export function meetsTerms(
  { metadata: { name, labels = {} } }: Node,
  terms: readonly Raw<V1NodeSelectorTerm>[],
): boolean {
  return terms.some(
    ({ matchExpressions = [], matchFields = [] }) =>
      matchExpressions.length + matchFields.length > 0 &&
      matchExpressions.every((each) => meets(each, labels)) &&
      matchFields.every((each) => meets(each, { 'metadata.name': name })),
  );
}

export function termsText(terms: readonly Raw<V1NodeSelectorTerm>[]): string {
  const texts = terms.map(({ matchExpressions = [], matchFields = [] }) =>
    [...matchExpressions, ...matchFields]
      .map(({ key, operator, values }) => `${key} ${operator}${values?.length ? ` (${values.join(', ')})` : ''}`)
      .join(' and '),
  );
  return oneLine(texts.map((text) => text || 'an empty term').join(', or '), 300);
}

interface NodeRequirement {
  readonly at: ManifestPath;
  readonly isMetBy: (node: Node) => boolean;
  /** Explains why no node qualifies. `left` are the nodes that meet the earlier requirements. */
  readonly explain: (left: readonly Node[], all: readonly Node[]) => string;
}

/**
 * The requirements that select nodes. Only these decide where a DaemonSet runs (`NodeShouldRunDaemonPod` in
 * `daemon_controller.go`).
 */
function selectionRequirements(spec: PodSpec): readonly NodeRequirement[] {
  const terms = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  const byName: NodeRequirement = {
    at: ['nodeName'],
    isMetBy: ({ metadata }) => !spec.nodeName || metadata.name === spec.nodeName,
    explain: () => `there is no node "${spec.nodeName}"`,
  };
  const byLabels = Object.entries(spec.nodeSelector ?? {}).map(
    ([key, value]): NodeRequirement => ({
      at: ['nodeSelector', key],
      isMetBy: ({ metadata }) => metadata.labels?.[key] === value,
      explain(_, all) {
        const values = new Set(all.flatMap(({ metadata }) => metadata.labels?.[key] ?? []));
        const others = values.size > 0 ? `; its values are ${listText([...values].sort())}` : '';
        return `no node has the label ${key}=${value}${values.has(value) ? ' as well as the others' : others}`;
      },
    }),
  );
  const byAffinity: NodeRequirement = {
    at: ['affinity', 'nodeAffinity'],
    isMetBy: (node) => !terms || meetsTerms(node, terms),
    explain: () => `no node meets its required node affinity: ${termsText(terms ?? [])}`,
  };
  const byTaints: NodeRequirement = {
    at: ['tolerations'],
    isMetBy: (node) => Boolean(spec.nodeName) || !untolerated(node, spec),
    explain(left) {
      const taints = left.flatMap((node) => untolerated(node, spec) ?? []);
      const texts = new Set(taints.map(({ key, value, effect }) => `${key}${value ? `=${value}` : ''}:${effect}`));
      return `every node that it could run on has a taint that it does not tolerate: ${listText([...texts])}`;
    },
  };
  return [byName, ...byLabels, byAffinity, byTaints];
}

function allocatableOf({ status }: Node, resource: string): number {
  return quantityOf(status?.allocatable?.[resource]) || 0;
}

/**
 * The requirements that a selected node must also meet: enough allocatable resources, and the topology spread labels.
 */
function capacityRequirements(spec: PodSpec, isDevice: (resource: string) => boolean): readonly NodeRequirement[] {
  const bySize = requestedResources(spec).map((resource): NodeRequirement => {
    const wanted = podResourceTotal(spec, 'requests', resource);
    return {
      at: ['containers', 0, 'resources'],
      isMetBy: (node) => allocatableOf(node, resource) >= wanted || isDevice(resource),
      explain(left) {
        const largest = left.reduce((most, node) => Math.max(most, allocatableOf(node, resource)), 0);
        const available = largest
          ? `the largest node that it could run on has ${amountText(largest, resource)}`
          : 'no node that it could run on has any';
        return `it requests ${amountText(wanted, resource)} of ${resource}, and ${available}`;
      },
    };
  });
  const bySpread = (spec.topologySpreadConstraints ?? []).map(
    ({ topologyKey, whenUnsatisfiable }, index): NodeRequirement => ({
      at: ['topologySpreadConstraints', index],
      isMetBy: ({ metadata }) =>
        Boolean(spec.nodeName) || whenUnsatisfiable !== 'DoNotSchedule' || metadata.labels?.[topologyKey] !== undefined,
      explain: () => `it must spread over ${topologyKey}, and no node that it could run on has that label`,
    }),
  );
  return [...bySize, ...bySpread];
}

function nodesMeeting(requirements: readonly NodeRequirement[], nodes: readonly Node[]): readonly Node[] {
  return nodes.filter((node) => requirements.every(({ isMetBy }) => isMetBy(node)));
}

/** The nodes that the pod's nodeName, selector, affinity and tolerations allow. */
export function nodesAllowed(spec: PodSpec, nodes: readonly Node[]): readonly Node[] {
  return nodesMeeting(selectionRequirements(spec), nodes);
}

/** The allowed nodes that could run the pod if they were empty. */
export function nodesFitting(spec: PodSpec, nodes: readonly Node[]): readonly Node[] {
  return nodesMeeting(
    capacityRequirements(spec, () => false),
    nodesAllowed(spec, nodes),
  );
}

/**
 * Returns a test for resources that a DeviceClass provides, which no node lists (kubernetes/api
 * `resource/v1/types.go`).
 */
function deviceTest(lookup: Lookup): (resource: string) => boolean {
  return (resource) =>
    resource.startsWith('deviceclass.resource.kubernetes.io/') ||
    (resource.includes('/') &&
      (lookup.select(DEVICE_CLASS, undefined, '') ?? []).some(
        (each) => valueAt(each, 'spec', 'extendedResourceName') === resource,
      ));
}

/**
 * Every requirement that no node meets. Each is checked as if the earlier unmet ones were removed. `at` is relative to
 * the pod's spec.
 */
export function unmetNodeRequirements(
  spec: PodSpec,
  nodes: readonly Node[],
  lookup: Lookup,
): readonly { readonly at: ManifestPath; readonly text: string }[] {
  let left = nodes;
  return [...selectionRequirements(spec), ...capacityRequirements(spec, deviceTest(lookup))].flatMap(
    ({ at, isMetBy, explain }) => {
      const fitting = left.filter(isMetBy);
      if (fitting.length === 0) return { at, text: explain(left, nodes) };
      left = fitting;
      return [];
    },
  );
}

/** Why a node accepts no pods now. The text completes a sentence that starts with the node's name. */
export function outOfServiceText(node: Node): string | undefined {
  const ready = conditionOf(node, 'Ready');
  if (ready && ready.status !== 'True')
    return `is not ready${ready.message ? ` (${ready.message.replace(/\.$/, '')})` : ''}`;
  const pressure = conditionsOf(node).find(({ type, status }) => type.endsWith('Pressure') && status === 'True');
  if (pressure) return `has ${pressure.type}`;
  return node.spec?.unschedulable ? 'is cordoned' : undefined;
}
