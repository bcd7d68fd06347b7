import { describe, type Hint, hintFor, withFlags } from '../../model/hint.js';
import type { Pod } from '../../model/kinds.js';

export function describeNode(pod: Pod): Hint {
  return pod.spec?.nodeName ? hintFor('describe', 'node', { name: pod.spec.nodeName }) : describe(pod);
}

export function logsHint({ metadata }: Pod, container: string, previous = false): Hint {
  return withFlags(hintFor('logs', 'pod', metadata, '-c', container), previous ? ['--previous'] : []);
}
