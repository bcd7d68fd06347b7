import type { V1APIService, V1Ingress, V1Service } from '@kubernetes/client-node';
import { conditionOf } from '../../model/conditions.js';
import { lastSeen, POD, type Typed, timeOf } from '../../model/kinds.js';
import { isLive, isReady } from '../../model/pod.js';
import { selectorText } from '../../model/selector.js';
import { count, oneLine } from '../../model/text.js';
import { latestWarning, slowFinding, untilUnverified } from './missing-status.js';
import { type Context, progressing, ready, type Verdict } from './verdict.js';

type Exposed = Typed<V1Service> | Typed<V1Ingress>;

function addressOf({ status }: Exposed): string | undefined {
  return status?.loadBalancer?.ingress?.map(({ ip, hostname }) => hostname || ip).find(Boolean);
}

function portErrorsOf({ status }: Exposed): readonly string[] {
  const ports = (status?.loadBalancer?.ingress ?? []).flatMap(({ ports = [] }) => [...ports]);
  return [
    ...new Set(
      ports.flatMap(({ port, error }) => (error ? `its load balancer reports ${oneLine(error)} for port ${port}` : [])),
    ),
  ];
}

/** Judges a Service. It does not wait for its pods, which are judged with their workload. */
export function judgeService(service: Typed<V1Service>, context: Context): Verdict {
  const { type = 'ClusterIP', externalName } = service.spec ?? {};
  if (type === 'ExternalName') return ready(`an alias for ${externalName}`);
  const warnings = backendWarnings(service, context);
  if (type !== 'LoadBalancer') return ready(`a ${type} Service`, { warnings });
  const address = addressOf(service);
  if (address)
    return ready(`its load balancer is at ${address}`, { warnings: [...warnings, ...portErrorsOf(service)] });
  const errorText = latestWarning(service, context) ?? 'no load balancer controller has given it an address yet';
  return progressing('NoAddress', 'waiting for its load balancer', {
    warnings,
    findings: [slowFinding(service, 'LoadBalancerPending', errorText)],
  });
}

function backendWarnings({ metadata, spec }: Typed<V1Service>, { evidence }: Context): readonly string[] {
  const labels = selectorText({ matchLabels: spec?.selector });
  const pods = labels ? evidence.select(POD, metadata.namespace, labels)?.filter(isLive) : undefined;
  if (!pods || pods.some(isReady)) return [];
  return [
    pods.length === 0
      ? `its selector ${labels} matches no pod`
      : `its selector matches ${count(pods.length, 'pod')}, and none is ready`,
  ];
}

const RECENT_MS = 600_000;

/**
 * Judges an Ingress. Many controllers serve one without ever publishing an address, and report errors only in events.
 */
export function judgeIngress(ingress: Typed<V1Ingress>, context: Context): Verdict {
  const address = addressOf(ingress);
  if (address) return ready(`served at ${address}`, { warnings: portErrorsOf(ingress) });
  const message = 'no ingress controller has published an address';
  const warning = context.evidence.events(ingress).list.find(({ type }) => type === 'Warning');
  if (!warning) return untilUnverified(ingress, context, 'NoAddress', message);
  const errorText = oneLine(warning.message ?? '');
  // ingress-nginx and others emit "Scheduled for sync" before every attempt, so that event does not show a recovery.
  const hasRecovered = context.evidence
    .events(ingress, 'all')
    .list.some((each) => each.type === 'Normal' && each.reason !== 'Sync' && lastSeen(each) > lastSeen(warning));
  if (hasRecovered || lastSeen(warning) < (context.writtenAt ?? context.startedAt - RECENT_MS))
    return untilUnverified(ingress, context, 'NoAddress', `${message}; an earlier warning said: ${errorText}`);
  const cause = slowFinding(ingress, 'ControllerError', `${warning.reason}: ${errorText}`);
  return progressing('NoAddress', message, {
    findings: [{ ...cause, since: timeOf(warning.metadata.creationTimestamp) }],
  });
}

export function judgeApiService(service: Typed<V1APIService>): Verdict {
  const condition = conditionOf(service, 'Available');
  if (condition?.status === 'True') return ready('available');
  const findings = condition && [
    slowFinding(service, 'APIServiceUnavailable', `${condition.reason}: ${condition.message}`),
  ];
  return progressing('Unavailable', 'not available', { findings });
}
