import type { Pod } from '../../model/kinds.js';
import { oneLine } from '../../model/text.js';

/** The cluster's words without what differs from pod to pod, so that pods with one cause share one message. */
export function withoutPod(text: string | undefined, { metadata }: Pod): string {
  // kubelet `kuberuntime/security_context_others.go` and `lifecycle/handlers.go` name the pod.
  const general = (text ?? '')
    .replace(/rpc error: code = \w+ desc = /g, '')
    .replace(/ ?\(pod: "[^"]*", container: [^)]*\)/, '')
    .replaceAll(` in Pod "${metadata.name}_${metadata.namespace}(${metadata.uid})"`, '')
    .replace(/ ?"?\b[0-9a-f]{64}\b"?/g, '')
    .replace(/(?<=\/\/|tcp |>)(\d{1,3}(\.\d{1,3}){3}|\[[0-9a-f:]+\])(?=:\d)/g, 'POD_IP');
  return oneLine(metadata.uid ? general.replaceAll(metadata.uid, 'POD_UID') : general);
}
