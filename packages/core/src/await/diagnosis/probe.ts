import { latest } from '../../model/events.js';
import { containersOf, lastSeen, timeOf } from '../../model/kinds.js';
import { type PodContainer, probePortOf } from '../../model/pod.js';
import type { ProbeAction } from '../../model/slim-pod.js';
import { oneLine } from '../../model/text.js';
import { listText } from '../links/lookup.js';
import type { PodContext } from './pod-context.js';
import type { Link, PodFinding } from './pod-finding.js';

/** Most probes fail once or twice as a container starts, which is not worth a read of its log. */
const STARTING_MS = 3000;
const REREAD_MS = 15_000;

/** `GET /healthz on port 8080` */
export function probeText(probe: ProbeAction | undefined): string | undefined {
  const { httpGet, tcpSocket, grpc, exec } = probe ?? {};
  const shown = (text: string): string => oneLine(text, 300);
  if (httpGet)
    return `GET ${shown(httpGet.path ?? '/')} on port ${httpGet.port}${httpGet.scheme === 'HTTPS' ? ', over TLS' : ''}`;
  if (tcpSocket) return `connect to port ${tcpSocket.port}`;
  if (grpc) return `gRPC health check on port ${grpc.port}`;
  return exec?.command && `run ${shown(exec.command.join(' '))}`;
}

/** The log of a running container whose probe fails. It is read again now and then, while the failures go on. */
export function probedLog({ pod, evidence, clock }: PodContext, { status }: PodContainer): PodFinding['readLogs'] {
  if (!clock.hasReached(timeOf(status.state?.running?.startedAt) + STARTING_MS)) return undefined;
  const failure = latest(evidence.events(pod, 'known').list, /^Unhealthy$/, /probe/, status.name);
  // Crashes count up from 1, so this is never taken for one.
  const run = -Math.floor((failure ? lastSeen(failure) : 0) / REREAD_MS);
  return () => evidence.logs(pod, status.name, run, false);
}

/** A probe of a port that nothing declares, and on which nothing has answered. */
export function probePortLink({ reason, container, message }: PodFinding, { pod }: PodContext): Link | undefined {
  const spec = containersOf(pod).find(({ name }) => name === container);
  const probes = {
    ReadinessProbeFailed: spec?.readinessProbe,
    StartupProbeFailed: spec?.startupProbe,
    LivenessProbeFailed: spec?.livenessProbe,
  };
  const probe: ProbeAction | undefined = Reflect.get(probes, reason);
  const port = probePortOf(probe);
  const isDeclared = containersOf(pod).some(({ ports = [] }) => ports.some((each) => each.containerPort === port));
  const own = spec?.ports ?? [];
  const hasAnswered = /statuscode|malformed HTTP|HTTP response to HTTPS|service unhealthy/.test(message);
  if (port === undefined || isDeclared || hasAnswered || own.length === 0 || own.some(({ name }) => name === port))
    return undefined;
  const declared = own.map(({ name, containerPort }) => `${containerPort}${name ? ` (${name})` : ''}`);
  return {
    message: `the probe asks for port ${port}, and the container declares ${listText(declared, 5)}`,
    advice: 'Point the probe at the port that the container listens on',
  };
}
