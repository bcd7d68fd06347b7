import { latestEvent } from '../../model/events.js';
import { containersOf, lastSeen, timeOf } from '../../model/kinds.js';
import { type PodContainer, probePortOf } from '../../model/pod.js';
import type { ProbeAction } from '../../model/slim-pod.js';
import { listText, oneLine } from '../../model/text.js';
import type { CauseLink, PodContext, PodFinding } from './pod-finding.js';

/** Most probes fail once or twice at start-up, so the log is not read until the container has run for this long. */
const STARTING_MS = 3000;
const REREAD_MS = 15_000;

/** Describes a probe, for example `GET /healthz on port 8080`. */
export function probeText(probe: ProbeAction | undefined): string | undefined {
  const { httpGet, tcpSocket, grpc, exec } = probe ?? {};
  const shown = (text: string): string => oneLine(text, 300);
  if (httpGet)
    return `GET ${shown(httpGet.path ?? '/')} on port ${httpGet.port}${httpGet.scheme === 'HTTPS' ? ', over TLS' : ''}`;
  if (tcpSocket) return `connect to port ${tcpSocket.port}`;
  if (grpc) return `gRPC health check on port ${grpc.port}`;
  return exec?.command && `run ${shown(exec.command.join(' '))}`;
}

/**
 * Reads the log of a running container whose probe is failing. It is read again every `REREAD_MS` while failures
 * continue.
 */
export function probedLog({ pod, evidence, clock }: PodContext, { status }: PodContainer): PodFinding['readLogs'] {
  if (!clock.hasReached(timeOf(status.state?.running?.startedAt) + STARTING_MS)) return undefined;
  const failure = latestEvent(evidence.events(pod, 'known').list, /^Unhealthy$/, /probe/, status.name);
  // Crashed runs are numbered from 1, so a negative run number cannot clash with them.
  const run = -Math.floor((failure ? lastSeen(failure) : 0) / REREAD_MS);
  return () => evidence.logs(pod, status.name, run, false);
}

/** Points out a probe whose port no container declares, and on which nothing has answered. */
export function probePortLink({ reason, container, message }: PodFinding, { pod }: PodContext): CauseLink | undefined {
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
