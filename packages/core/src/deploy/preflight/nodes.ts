import type { V1Node, V1NodeSelectorRequirement, V1Taint } from '@kubernetes/client-node';
import { amountOf, amountText, requestedResources } from '../../model/amounts.js';
import type { Typed } from '../../model/kinds.js';
import type { Raw } from '../../model/object.js';
import type { Path, PreflightFinding } from '../../model/preflight-finding.js';
import { quantityOf } from '../../model/quantity.js';
import { crowdingFault, MAY_COME } from './crowding.js';
import type { PodSpec, Subject } from './subject.js';

export type Node = Typed<V1Node>;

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

interface Filter {
  readonly at: Path;
  readonly passes: (node: Node) => boolean;
  /** Given the nodes that the filters before it have left. */
  readonly complaint: (left: readonly Node[]) => string;
}

function filtersFor(spec: PodSpec): readonly Filter[] {
  const terms = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  const byName: Filter = {
    at: ['nodeName'],
    passes: ({ metadata }) => metadata.name === spec.nodeName,
    complaint: () => `there is no node "${spec.nodeName}"`,
  };
  const byLabels = Object.entries(spec.nodeSelector ?? {}).map(
    ([key, value], index): Filter => ({
      at: ['nodeSelector', key],
      passes: ({ metadata }) => metadata.labels?.[key] === value,
      complaint: () => `no node has the label ${key}=${value}${index > 0 ? ' as well as the others' : ''}`,
    }),
  );
  const byAffinity: Filter = {
    at: ['affinity', 'nodeAffinity'],
    passes: ({ metadata: { name, labels = {} } }) =>
      !terms ||
      terms.some(
        ({ matchExpressions = [], matchFields = [] }) =>
          matchExpressions.every((each) => meets(each, labels)) &&
          matchFields.every((each) => meets(each, { 'metadata.name': name })),
      ),
    complaint: () => 'no node meets its required node affinity',
  };
  const byTaints: Filter = {
    at: ['tolerations'],
    passes: (node) => Boolean(spec.nodeName) || !untolerated(node, spec),
    complaint: (left) =>
      `every node that it could run on has a taint that it does not tolerate, such as ${untolerated(left[0] as Node, spec)?.key}`,
  };
  const bySize = requestedResources(spec).map((resource): Filter => {
    const wanted = amountOf(spec, 'requests', resource);
    const sizeOf = ({ status }: Node): number => quantityOf(status?.allocatable?.[resource]) || 0;
    const largest = (left: readonly Node[]): number => left.reduce((most, node) => Math.max(most, sizeOf(node)), 0);
    return {
      at: ['containers', 0, 'resources'],
      passes: (node) => sizeOf(node) >= wanted,
      complaint: (left) =>
        `it requests ${amountText(wanted, resource)} of ${resource}, and the largest node that it could run on has ${amountText(largest(left), resource)}`,
    };
  });
  const bySpread = (spec.topologySpreadConstraints ?? []).map(
    ({ topologyKey, whenUnsatisfiable }, index): Filter => ({
      at: ['topologySpreadConstraints', index],
      passes: ({ metadata }) =>
        Boolean(spec.nodeName) || whenUnsatisfiable !== 'DoNotSchedule' || metadata.labels?.[topologyKey] !== undefined,
      complaint: () => `it must spread over ${topologyKey}, and no node that it could run on has that label`,
    }),
  );
  return [...(spec.nodeName ? [byName] : []), ...byLabels, byAffinity, byTaints, ...bySize, ...bySpread];
}

/** The nodes that could run the pod if they were empty. */
export function nodesFitting(spec: PodSpec, nodes: readonly Node[]): readonly Node[] {
  return filtersFor(spec).reduce((left, { passes }) => left.filter(passes), nodes);
}

/** A DaemonSet that fits no node has nothing to wait for, and another scheduler has rules of its own. */
export function nodeFault(subject: Subject, spec: PodSpec, nodes: readonly Node[]): PreflightFinding | undefined {
  const { schedulerName = 'default-scheduler', schedulingGates = [] } = spec;
  if (subject.after.kind === 'DaemonSet' || schedulerName !== 'default-scheduler' || schedulingGates.length > 0)
    return undefined;
  return noFittingNodeFault(subject, spec, nodes) ?? crowdingFault(subject, nodesFitting(spec, nodes));
}

export function noFittingNodeFault(
  subject: Subject,
  spec: PodSpec,
  nodes: readonly Node[],
): PreflightFinding | undefined {
  let left = nodes;
  for (const { at, passes, complaint } of filtersFor(spec)) {
    const fitting = left.filter(passes);
    if (fitting.length === 0)
      return {
        reason: 'Unschedulable',
        severity: 'slow',
        message: `${complaint(left)}\n${MAY_COME}`,
        advice: 'Correct it, or add such a node',
        at: [...subject.at, ...at],
      };
    left = fitting;
  }
  return undefined;
}
