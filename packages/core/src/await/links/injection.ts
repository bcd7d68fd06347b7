// Finds pods that asked for a sidecar and did not get it. That happens if the webhook is down or does not cover the
// namespace.

import { hintFor } from '../../model/hint.js';
import { containersOf, type PodTemplate } from '../../model/kinds.js';
import type { PreflightFinding } from '../../model/preflight-finding.js';

interface Injector {
  readonly name: string;
  /** The label or annotation that requests the sidecar. */
  readonly key: string;
  /** Matches the names of the containers that the injector adds. */
  readonly adds: RegExp;
}

// istio `pkg/kube/inject/`; linkerd's and dapr's docs on injection; vault-k8s `agent-inject/agent/`;
// consul-k8s `control-plane/connect-inject/`
const ISTIO: Injector = { name: 'Istio', key: 'sidecar.istio.io/inject', adds: /^istio-(proxy|init|validation)$/ };
const INJECTORS: readonly Injector[] = [
  ISTIO,
  { name: 'Linkerd', key: 'linkerd.io/inject', adds: /^linkerd-(proxy|init)$/ },
  { name: 'Vault', key: 'vault.hashicorp.com/agent-inject', adds: /^vault-agent/ },
  { name: 'Consul', key: 'consul.hashicorp.com/connect-inject', adds: /^consul-/ },
  { name: 'Dapr', key: 'dapr.io/enabled', adds: /^daprd$/ },
];

/** Istio's webhook replaces this image (`AutoImage` in `pkg/kube/inject/webhook.go`). */
const PLACEHOLDER = 'auto';

export function isInjectedContainer({ name }: { readonly name: string }): boolean {
  return INJECTORS.some(({ adds }) => adds.test(name));
}

/** Checks a pod after admission for a sidecar that was not injected. `at` in the result is relative to the pod. */
export function injectionFault(pod: PodTemplate): PreflightFinding | undefined {
  const containers = containersOf(pod);
  const common = {
    reason: 'NotInjected',
    advice: 'Check that the injector runs and that its webhook covers this namespace, and then replace the pods',
    hint: hintFor('get', 'mutatingwebhookconfigurations', {}),
  } as const;
  const placeholder = containers.find(({ name, image }) => image === PLACEHOLDER && ISTIO.adds.test(name));
  if (placeholder) {
    const message = `its image "${PLACEHOLDER}" is a placeholder, which ${ISTIO.name}'s injection webhook has not replaced`;
    return { ...common, severity: 'stuck', container: placeholder.name, message, at: ['spec', 'containers'] };
  }
  const marks = { ...pod.metadata?.annotations, ...pod.metadata?.labels };
  const missing = INJECTORS.find(
    ({ key, adds }) => /^(true|enabled)$/.test(marks[key] ?? '') && !containers.some(({ name }) => adds.test(name)),
  );
  if (!missing) return undefined;
  const message = `it asks for ${missing.name}'s sidecar with ${missing.key}, and no webhook has injected that`;
  // This may be intended: a chart may request a sidecar in clusters that have no such injector.
  return { ...common, severity: 'slow', message, mayBeIntended: true, at: ['metadata'] };
}
