import type { Clock } from '../../model/clock.js';
import type { Finding } from '../../model/finding.js';
import { describeHint, type Hint, hintFor, withFlags } from '../../model/hint.js';
import type { Pod } from '../../model/kinds.js';
import { oneLine, sentenceOf } from '../../model/text.js';
import type { Rollout } from '../readiness/verdict.js';
import type { Evidence } from '../snapshot/evidence.js';

/** The pod being diagnosed, and what is known about its workload and the cluster. */
export interface PodContext {
  readonly pod: Pod;
  readonly rollout: Rollout;
  readonly evidence: Evidence;
  readonly clock: Clock;
}

/** A finding about one pod, before the pods that share it are grouped. */
export interface PodFinding extends Finding {
  /** The finding describes how a run of a container ended. */
  readonly isCrash?: boolean;
  /** The pod may already be past this problem, so the finding counts as `slow` unless another pod confirms it. */
  readonly isUnconfirmed?: boolean;
  /** The problem was found while explaining another. It is dropped if the cluster has reported it too. */
  readonly isSecondary?: boolean;
  /** Reads the log. This is called only after grouping, so that one log is read for each cause. */
  readonly readLogs?: () => readonly string[] | undefined;
}

/** The next link in a finding's chain of causes, such as the missing pull secret behind a failed pull. */
export type CauseLink = Pick<Finding, 'message' | 'advice' | 'hint' | 'path'>;

/** Appends the link's message to the finding's. The link's advice, hint and path replace the finding's. */
export function withLink(finding: PodFinding, link: CauseLink | undefined): PodFinding {
  if (!link) return finding;
  const { advice = finding.advice, hint = finding.hint, path = finding.path } = link;
  return { ...finding, message: `${finding.message}\n${sentenceOf(link.message)}`, advice, hint, path };
}

export function describeNode(pod: Pod): Hint {
  return pod.spec?.nodeName ? hintFor('describe', 'node', { name: pod.spec.nodeName }) : describeHint(pod);
}

export function logsHint({ metadata }: Pod, container: string, previous = false): Hint {
  return withFlags(hintFor('logs', 'pod', metadata, '-c', container), previous ? ['--previous'] : []);
}

/** Removes pod names, addresses and IDs from a message, so that pods with the same cause have the same message. */
export function withoutPodDetails(text: string | undefined, { metadata }: Pod): string {
  // kubelet `kuberuntime/security_context_others.go` and `lifecycle/handlers.go` name the pod.
  const general = (text ?? '')
    .replace(/rpc error: code = \w+ desc = /g, '')
    .replace(/ ?\(pod: "[^"]*", container: [^)]*\)/, '')
    .replaceAll(` in Pod "${metadata.name}_${metadata.namespace}(${metadata.uid})"`, '')
    .replace(/ ?"?\b[0-9a-f]{64}\b"?/g, '')
    .replace(/(?<=\/\/|tcp |>)(\d{1,3}(\.\d{1,3}){3}|\[[0-9a-f:]+\])(?=:\d)/g, 'POD_IP');
  return oneLine(metadata.uid ? general.replaceAll(metadata.uid, 'POD_UID') : general);
}
