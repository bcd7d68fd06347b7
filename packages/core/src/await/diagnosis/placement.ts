import { amountOf, amountText } from '../../model/amounts.js';
import { containersOf } from '../../model/kinds.js';
import { selectorText } from '../../model/selector.js';
import type { PodSpec } from '../../model/slim-pod.js';
import { oneLine } from '../../model/text.js';
import { termsText } from '../links/nodes.js';

interface Demand {
  /** The scheduler's words, from its plugins in `pkg/scheduler/framework/plugins`. */
  readonly unmet: RegExp;
  /** The part of the pod's spec that they are about. Empty if it has none. */
  readonly of: (spec: PodSpec, message: string) => string;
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
    const amount = amountOf(spec, 'requests', resource);
    return amount ? `${amountText(amount, resource)} of ${resource}` : [];
  });
  return sentence('It requests', amounts, ' and ');
}

function neighbours(rule: 'podAffinity' | 'podAntiAffinity', lead: string): Demand['of'] {
  return ({ affinity }) =>
    sentence(
      lead,
      affinity?.[rule]?.requiredDuringSchedulingIgnoredDuringExecution?.map(
        ({ labelSelector, topologyKey }) => `${selectorText(labelSelector)}, by ${topologyKey}`,
      ),
      '; ',
    );
}

/** The scheduler tests in the opposite order, so the first that is unmet tells of the nodes that came closest. */
const DEMANDS: readonly Demand[] = [
  {
    unmet: /match pod anti-affinity/,
    of: neighbours('podAntiAffinity', 'It must stay away from pods with'),
    advice: 'Add a node, or make the rule a preference',
  },
  {
    unmet: /match pod affinity/,
    of: neighbours('podAffinity', 'It must run beside a pod with'),
    advice: 'Start such a pod, or correct the rule',
  },
  {
    unmet: /topology spread/,
    of: ({ topologySpreadConstraints = [] }) =>
      sentence(
        'It must spread over',
        topologySpreadConstraints.flatMap(({ topologyKey, maxSkew, whenUnsatisfiable }) =>
          whenUnsatisfiable === 'DoNotSchedule' ? `${topologyKey} with maxSkew ${maxSkew}` : [],
        ),
      ),
    advice: 'Add a node where it lacks one, or relax the rule',
  },
  { unmet: /Insufficient /, of: requests, advice: 'Lower the request, or add a node with room' },
  {
    unmet: /free ports/,
    of: (spec) =>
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
    of: wantedNodes,
    advice: 'Correct it, or label a node so',
  },
  {
    unmet: /untolerated taint/,
    of: ({ tolerations = [] }) => {
      // Every pod is given tolerations for a node's passing states.
      const own = tolerations.flatMap(({ key = 'any key', value }) =>
        key.startsWith('node.kubernetes.io/') ? [] : value ? `${key}=${value}` : key,
      );
      return sentence('It tolerates', own) || 'It has no toleration of its own.';
    },
    advice: 'Tolerate the taint, or add a node without it',
  },
];

/** The scheduler's message, with what the pod asks for that it could not meet. */
export function explainPlacement(spec: PodSpec | undefined, message: string): { message: string; advice?: string } {
  const unmet = DEMANDS.filter((demand) => demand.unmet.test(message));
  const facts = unmet.flatMap(({ of }) => (spec && of(spec, message)) || []);
  return { message: [oneLine(message), ...facts].join('\n'), advice: unmet[0]?.advice };
}
