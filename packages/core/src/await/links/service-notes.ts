import type { V1Container } from '@kubernetes/client-node';
import { containersOf, type StatefulSet } from '../../model/kinds.js';
import { groupBy } from '../../model/multimap.js';
import { labelOf, type Raw, refOf } from '../../model/object.js';
import type { ManifestPath, PreflightFinding } from '../../model/preflight-finding.js';
import type { CauseReason } from '../../model/reasons.js';
import { listText } from '../../model/text.js';
import { isInjectedContainer } from './injection.js';
import {
  containerPortsOf,
  declaresPort,
  type PodCandidate,
  type Port,
  portFinding,
  probedPortsIn,
  type Service,
} from './selection.js';

function isHeadless({ spec }: Service): boolean {
  return spec?.clusterIP === 'None';
}

function note(reason: CauseReason, message: string, advice: string, at: ManifestPath): PreflightFinding {
  return { reason, severity: 'slow', message, advice, at, mayBeIntended: true };
}

/**
 * Warns of undeclared target ports and of unrelated selected pods. A headless Service is skipped, since its clients
 * connect to the pods directly, on any port.
 */
export function portNotes(service: Service, selected: readonly PodCandidate[]): readonly PreflightFinding[] {
  const ports = service.spec?.ports ?? [];
  if (isHeadless(service) || selected.length === 0) return [];
  const noPortIsDeclared = !ports.some((port) => declaresPort(selected, port));
  const isDeclaring = selected.every(declaresItsPorts);
  const isProbed = selected.every((each) => probedPortsOf(each).length > 0);
  const undeclared = ports.flatMap((port, index) =>
    typeof port.targetPort !== 'string' &&
    !declaresPort(selected, port) &&
    (isDeclaring || (noPortIsDeclared && isProbed))
      ? { ...undeclaredPortNote(port, index, selected), isSuspect: noPortIsDeclared && isDeclaring }
      : [],
  );
  return [...undeclared, ...unrelatedPodNotes(ports, selected)];
}

/** The containers that were not injected. The first is taken to be the main one. */
function ownContainersOf({ template }: PodCandidate): readonly Raw<V1Container>[] {
  return (template.spec?.containers ?? []).filter((each) => !isInjectedContainer(each));
}

/**
 * Whether the main container declares ports. Declaring them is optional, so a missing one matters only if it has
 * others.
 */
function declaresItsPorts(candidate: PodCandidate): boolean {
  return Boolean(ownContainersOf(candidate)[0]?.ports?.length);
}

function probedPortsOf(candidate: PodCandidate): readonly string[] {
  const [main] = ownContainersOf(candidate);
  return main ? probedPortsIn(main).map(String) : [];
}

function undeclaredPortNote(port: Port, index: number, selected: readonly PodCandidate[]): PreflightFinding {
  const { message, ...finding } = portFinding(port, index, selected);
  const declared = containerPortsOf(selected).map(
    ({ containerPort, protocol = 'TCP' }) => `${containerPort}${protocol === 'TCP' ? '' : `/${protocol}`}`,
  );
  const declaresPorts = selected.every(declaresItsPorts);
  const verb = declaresPorts ? 'declares' : 'is probed on';
  const known = declaresPorts ? declared : selected.flatMap(probedPortsOf);
  return { ...finding, message: `${message}, which ${verb} ${listText([...new Set(known)], 5)}`, mayBeIntended: true };
}

/**
 * Warns of selected pods that declare none of the Service's ports. They get no traffic for a named port, but they do
 * get a share of a numbered port's.
 */
function unrelatedPodNotes(ports: readonly Port[], selected: readonly PodCandidate[]): readonly PreflightFinding[] {
  const workloads = [...groupBy(selected, ({ label }) => label).values()];
  const port = ports.find((each) => typeof each.targetPort !== 'string' && declaresPort(selected, each));
  const unrelated = workloads.filter((pods) => !ports.some((each) => declaresPort(pods, each)));
  if (!port || unrelated.length === 0) return [];
  const message = `it also selects the pods of ${listText(unrelated.map(([{ label }]) => label))}, which do not declare its port ${port.targetPort ?? port.port} and would get a share of its traffic`;
  const advice = 'Add a label to the selector that only the serving pods have';
  return [{ ...note('SelectsOtherPods', message, advice, ['spec', 'selector']), isSuspect: true }];
}

/**
 * Warns that a StatefulSet's governing Service is not headless. With a single replica, a cluster IP works just as well.
 */
export function headlessNote(service: Service, sets: readonly StatefulSet[]): PreflightFinding | undefined {
  const set = sets.find(({ spec }) => spec?.serviceName === service.metadata.name && (spec.replicas ?? 1) > 1);
  if (!set || isHeadless(service)) return undefined;
  const message = `it governs ${labelOf(refOf(set))} but is not headless, so its name does not resolve to the individual pods`;
  return note('NotHeadless', message, 'Create it again with clusterIP: None', ['spec', 'clusterIP']);
}

/**
 * The target ports whose containers have no readiness or startup probe, and so count as ready as soon as they start.
 */
export function unprobedPortsOf(service: Service, selected: readonly PodCandidate[]): readonly (number | string)[] {
  const isProbed = (port: Port, { label, template }: PodCandidate): boolean => {
    const own = containersOf(template).filter((container) =>
      declaresPort([{ label, template: { spec: { containers: [container] } } }], port),
    );
    const servers = own.length > 0 ? own : ownContainersOf({ label, template });
    return servers.some(({ readinessProbe, startupProbe }) => readinessProbe ?? startupProbe);
  };
  const ports = (service.spec?.ports ?? []).filter(
    (port) => selected.length > 0 && !selected.some((each) => isProbed(port, each)),
  );
  return [...new Set(ports.map(({ port, targetPort = port }) => targetPort))];
}
