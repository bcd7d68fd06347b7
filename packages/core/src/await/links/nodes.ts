// What a pod asks of a node, whatever else runs there.

import type { V1NodeSelectorRequirement, V1NodeSelectorTerm, V1PodSpec, V1Taint } from '@kubernetes/client-node';
import { amountOf, amountText, requestedResources } from '../../model/amounts.js';
import { conditionOf, conditionsOf } from '../../model/conditions.js';
import { valueAt } from '../../model/json.js';
import { DEVICE_CLASS, type Node } from '../../model/kinds.js';
import type { Raw } from '../../model/object.js';
import type { Path } from '../../model/preflight-finding.js';
import { quantityOf } from '../../model/quantity.js';
import { oneLine } from '../../model/text.js';
import { type Lookup, listText } from './lookup.js';

type PodSpec = Pick<
  Raw<V1PodSpec>,
  'nodeName' | 'nodeSelector' | 'affinity' | 'tolerations' | 'topologySpreadConstraints'
> &
  Parameters<typeof amountOf>[0];

/** These tell of a node's state, or of its being cordoned, and come and go. */
const PASSING_TAINT = /^node\.(cloudprovider\.)?kubernetes\.io\//;

function meets(
  { key, operator, values = [] }: Raw<V1NodeSelectorRequirement>,
  facts: Readonly<Record<string, string>>,
): boolean {
  const value = Object.hasOwn(facts, key) ? facts[key] : undefined;
  if (operator === 'Exists' || operator === 'DoesNotExist') return (value !== undefined) === (operator === 'Exists');
  if (operator === 'Gt' || operator === 'Lt')
    return operator === 'Gt' ? Number(value) > Number(values[0]) : Number(value) < Number(values[0]);
  return (value !== undefined && values.includes(value)) === (operator === 'In');
}

function untolerated({ spec }: Node, { tolerations = [] }: PodSpec): Raw<V1Taint> | undefined {
  return spec?.taints?.find(
    (taint) =>
      taint.effect !== 'PreferNoSchedule' &&
      !PASSING_TAINT.test(taint.key) &&
      !tolerations.some(
        ({ key, operator = 'Equal', value = '', effect }) =>
          (!effect || effect === taint.effect) &&
          (!key || key === taint.key) &&
          (operator !== 'Equal' || value === (taint.value ?? '')),
      ),
  );
}

/** An empty term selects no node (component-helpers `scheduling/corev1/nodeaffinity/nodeaffinity.go`). */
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

interface Demand {
  readonly at: Path;
  readonly isMetBy: (node: Node) => boolean;
  /** Given the nodes that meet the demands before it, and all nodes. */
  readonly complaint: (left: readonly Node[], all: readonly Node[]) => string;
}

/** These alone decide where a DaemonSet has pods (`NodeShouldRunDaemonPod` in `daemon_controller.go`). */
function choiceOfNodes(spec: PodSpec): readonly Demand[] {
  const terms = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  const byName: Demand = {
    at: ['nodeName'],
    isMetBy: ({ metadata }) => !spec.nodeName || metadata.name === spec.nodeName,
    complaint: () => `there is no node "${spec.nodeName}"`,
  };
  const byLabels = Object.entries(spec.nodeSelector ?? {}).map(
    ([key, value]): Demand => ({
      at: ['nodeSelector', key],
      isMetBy: ({ metadata }) => metadata.labels?.[key] === value,
      complaint(_, all) {
        const values = new Set(all.flatMap(({ metadata }) => metadata.labels?.[key] ?? []));
        const others = values.size > 0 ? `; its values are ${listText([...values].sort())}` : '';
        return `no node has the label ${key}=${value}${values.has(value) ? ' as well as the others' : others}`;
      },
    }),
  );
  const byAffinity: Demand = {
    at: ['affinity', 'nodeAffinity'],
    isMetBy: (node) => !terms || meetsTerms(node, terms),
    complaint: () => `no node meets its required node affinity: ${termsText(terms ?? [])}`,
  };
  const byTaints: Demand = {
    at: ['tolerations'],
    isMetBy: (node) => Boolean(spec.nodeName) || !untolerated(node, spec),
    complaint(left) {
      const taints = left.flatMap((node) => untolerated(node, spec) ?? []);
      const texts = new Set(taints.map(({ key, value, effect }) => `${key}${value ? `=${value}` : ''}:${effect}`));
      return `every node that it could run on has a taint that it does not tolerate: ${listText([...texts])}`;
    },
  };
  return [byName, ...byLabels, byAffinity, byTaints];
}

function sizeOf({ status }: Node, resource: string): number {
  return quantityOf(status?.allocatable?.[resource]) || 0;
}

function roomOnNodes(spec: PodSpec, isDevice: (resource: string) => boolean): readonly Demand[] {
  const bySize = requestedResources(spec).map((resource): Demand => {
    const wanted = amountOf(spec, 'requests', resource);
    return {
      at: ['containers', 0, 'resources'],
      isMetBy: (node) => sizeOf(node, resource) >= wanted || isDevice(resource),
      complaint(left) {
        const largest = left.reduce((most, node) => Math.max(most, sizeOf(node, resource)), 0);
        const supply = largest
          ? `the largest node that it could run on has ${amountText(largest, resource)}`
          : 'no node that it could run on has any';
        return `it requests ${amountText(wanted, resource)} of ${resource}, and ${supply}`;
      },
    };
  });
  const bySpread = (spec.topologySpreadConstraints ?? []).map(
    ({ topologyKey, whenUnsatisfiable }, index): Demand => ({
      at: ['topologySpreadConstraints', index],
      isMetBy: ({ metadata }) =>
        Boolean(spec.nodeName) || whenUnsatisfiable !== 'DoNotSchedule' || metadata.labels?.[topologyKey] !== undefined,
      complaint: () => `it must spread over ${topologyKey}, and no node that it could run on has that label`,
    }),
  );
  return [...bySize, ...bySpread];
}

function meeting(demands: readonly Demand[], nodes: readonly Node[]): readonly Node[] {
  return nodes.filter((node) => demands.every(({ isMetBy }) => isMetBy(node)));
}

/** The nodes that the pod's name, labels and tolerations allow. */
export function nodesChosen(spec: PodSpec, nodes: readonly Node[]): readonly Node[] {
  return meeting(choiceOfNodes(spec), nodes);
}

/** Those of them that could run the pod if they were empty. */
export function nodesFitting(spec: PodSpec, nodes: readonly Node[]): readonly Node[] {
  return meeting(
    roomOnNodes(spec, () => false),
    nodesChosen(spec, nodes),
  );
}

/** No node lists a resource that a DeviceClass provides (kubernetes/api `resource/v1/types.go`). */
function deviceTest(lookup: Lookup): (resource: string) => boolean {
  return (resource) =>
    resource.startsWith('deviceclass.resource.kubernetes.io/') ||
    (resource.includes('/') &&
      (lookup.select(DEVICE_CLASS, undefined, '') ?? []).some(
        (each) => valueAt(each, 'spec', 'extendedResourceName') === resource,
      ));
}

/** Every demand that no node meets, each as if those before it were dropped. `at` is within the pod's spec. */
export function unmetDemands(
  spec: PodSpec,
  nodes: readonly Node[],
  lookup: Lookup,
): readonly { readonly at: Path; readonly text: string }[] {
  let left = nodes;
  return [...choiceOfNodes(spec), ...roomOnNodes(spec, deviceTest(lookup))].flatMap(({ at, isMetBy, complaint }) => {
    const fitting = left.filter(isMetBy);
    if (fitting.length === 0) return { at, text: complaint(left, nodes) };
    left = fitting;
    return [];
  });
}

/** Why a node takes no pods just now, as it completes "the node". */
export function outOfServiceText(node: Node): string | undefined {
  const ready = conditionOf(node, 'Ready');
  if (ready && ready.status !== 'True')
    return `is not ready${ready.message ? ` (${ready.message.replace(/\.$/, '')})` : ''}`;
  const pressure = conditionsOf(node).find(({ type, status }) => type.endsWith('Pressure') && status === 'True');
  if (pressure) return `has ${pressure.type}`;
  return node.spec?.unschedulable ? 'is cordoned' : undefined;
}
