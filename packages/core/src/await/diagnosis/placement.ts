import { amountText, podResourceTotal } from '../../model/amounts.js';
import { containersOf } from '../../model/kinds.js';
import { selectorText } from '../../model/selector.js';
import type { PodSpec } from '../../model/slim-pod.js';
import { oneLine } from '../../model/text.js';
import { termsText } from '../links/nodes.js';

interface Constraint {
  /** Matches the scheduler's message, as written by its plugins in `pkg/scheduler/framework/plugins`. */
  readonly unmet: RegExp;
  /** Describes the part of the pod's spec that the message is about. Returns '' if the spec has no such part. */
  readonly describe: (spec: PodSpec, message: string) => string;
  readonly advice: string;
}

function sentence(lead: string, parts: readonly string[] = [], separator = ', '): string {
  return parts.length > 0 ? `${lead} ${oneLine(parts.join(separator), 300)}.` : '';
}

function wantedNodes({ nodeSelector = {}, affinity }: PodSpec): string {
  const terms = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  const labels = Object.entries(nodeSelector).map(([key, value]) => `${key}=${value}`);
  return `${sentence('Its nodeSelector is', labels)} ${sentence('Its node affinity requires', terms && [termsText(terms)])}`.trim();
}

function requests(spec: PodSpec, message: string): string {
  const amounts = Array.from(message.matchAll(/Insufficient ([\w./-]*\w)/g)).flatMap(([, resource = '']) => {
    const amount = podResourceTotal(spec, 'requests', resource);
    return amount ? `${amountText(amount, resource)} of ${resource}` : [];
  });
  return sentence('It requests', amounts, ' and ');
}

function describeAffinity(rule: 'podAffinity' | 'podAntiAffinity', lead: string): Constraint['describe'] {
  return ({ affinity }) =>
    sentence(
      lead,
      affinity?.[rule]?.requiredDuringSchedulingIgnoredDuringExecution?.map(
        ({ labelSelector, topologyKey }) => `${selectorText(labelSelector)}, by ${topologyKey}`,
      ),
      '; ',
    );
}

/**
 * The scheduler checks these in the opposite order, so the first match is about the nodes that came closest to fitting.
 */
const CONSTRAINTS: readonly Constraint[] = [
  {
    unmet: /match pod anti-affinity/,
    describe: describeAffinity('podAntiAffinity', 'It must stay away from pods with'),
    advice: 'Add a node, or make the rule a preference',
  },
  {
    unmet: /match pod affinity/,
    describe: describeAffinity('podAffinity', 'It must run beside a pod with'),
    advice: 'Start such a pod, or correct the rule',
  },
  {
    unmet: /topology spread/,
    describe: ({ topologySpreadConstraints = [] }) =>
      sentence(
        'It must spread over',
        topologySpreadConstraints.flatMap(({ topologyKey, maxSkew, whenUnsatisfiable }) =>
          whenUnsatisfiable === 'DoNotSchedule' ? `${topologyKey} with maxSkew ${maxSkew}` : [],
        ),
      ),
    advice: 'Add a node in the topology domain that lacks one, or relax the rule',
  },
  { unmet: /Insufficient /, describe: requests, advice: 'Lower the request, or add a node with room' },
  {
    unmet: /free ports/,
    describe: (spec) =>
      sentence(
        'It needs the host port',
        containersOf({ spec }).flatMap(({ ports = [] }) =>
          ports.flatMap(({ hostPort }) => (hostPort ? `${hostPort}` : [])),
        ),
      ),
    advice: 'Free the port, or add a node',
  },
  {
    unmet: /Pod's node affinity\/selector|satisfy plugin\(s\) \[NodeAffinity/,
    describe: wantedNodes,
    advice: 'Correct it, or give a node matching labels',
  },
  {
    unmet: /untolerated taint/,
    describe: ({ tolerations = [] }) => {
      // Leave out the tolerations for transient node conditions, which every pod is given.
      const own = tolerations.flatMap(({ key = 'any key', value }) =>
        key.startsWith('node.kubernetes.io/') ? [] : value ? `${key}=${value}` : key,
      );
      return sentence('It tolerates', own) || 'It has no toleration of its own.';
    },
    advice: 'Tolerate the taint, or add a node without it',
  },
];

/** Adds to the scheduler's message the parts of the pod's spec that no node could satisfy. */
export function explainPlacement(spec: PodSpec | undefined, message: string): { message: string; advice?: string } {
  const unmet = CONSTRAINTS.filter((constraint) => constraint.unmet.test(message));
  const facts = unmet.flatMap(({ describe }) => (spec && describe(spec, message)) || []);
  return { message: [oneLine(message), ...facts].join('\n'), advice: unmet[0]?.advice };
}
