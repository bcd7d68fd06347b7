import type { V1Container } from '@kubernetes/client-node';
import { containersOf, type StatefulSet } from '../../model/kinds.js';
import { groupBy } from '../../model/multimap.js';
import { labelOf, type Raw, refOf } from '../../model/object.js';
import type { Path, PreflightFinding } from '../../model/preflight-finding.js';
import type { CauseReason } from '../../model/reasons.js';
import { isInjectedContainer } from './injection.js';
import { listText } from './lookup.js';
import {
  type Candidate,
  containerPortsOf,
  declaresPort,
  type Port,
  portFinding,
  probedPortsIn,
  type Service,
} from './selection.js';

function isHeadless({ spec }: Service): boolean {
  return spec?.clusterIP === 'None';
}

function note(reason: CauseReason, message: string, advice: string, at: Path): PreflightFinding {
  return { reason, severity: 'slow', message, advice, at, mayBeIntended: true };
}

/** The clients of a headless Service connect to the pods themselves, on ports of their own choice. */
export function portNotes(service: Service, selected: readonly Candidate[]): readonly PreflightFinding[] {
  const ports = service.spec?.ports ?? [];
  if (isHeadless(service) || selected.length === 0) return [];
  const isOnlyWay = !ports.some((port) => declaresPort(selected, port));
  const isDeclaring = selected.every(declaresItsPorts);
  const isProbed = selected.every((each) => probedPortsOf(each).length > 0);
  const undeclared = ports.flatMap((port, index) =>
    typeof port.targetPort !== 'string' && !declaresPort(selected, port) && (isDeclaring || (isOnlyWay && isProbed))
      ? { ...undeclaredPortNote(port, index, selected), isSuspect: isOnlyWay && isDeclaring }
      : [],
  );
  return [...undeclared, ...strayNotes(ports, selected)];
}

/** The first is the main one. */
function ownContainersOf({ template }: Candidate): readonly Raw<V1Container>[] {
  return (template.spec?.containers ?? []).filter((each) => !isInjectedContainer(each));
}

/** Declared ports are optional, so their lack says something only where the main container has some. */
function declaresItsPorts(candidate: Candidate): boolean {
  return Boolean(ownContainersOf(candidate)[0]?.ports?.length);
}

function probedPortsOf(candidate: Candidate): readonly string[] {
  const [main] = ownContainersOf(candidate);
  return main ? probedPortsIn(main).map(String) : [];
}

function undeclaredPortNote(port: Port, index: number, selected: readonly Candidate[]): PreflightFinding {
  const { message, ...finding } = portFinding(port, index, selected);
  const declared = containerPortsOf(selected).map(
    ({ containerPort, protocol = 'TCP' }) => `${containerPort}${protocol === 'TCP' ? '' : `/${protocol}`}`,
  );
  const [verb, known] = selected.every(declaresItsPorts)
    ? ['declares', declared]
    : ['is probed on', selected.flatMap(probedPortsOf)];
  return { ...finding, message: `${message}, which ${verb} ${listText([...new Set(known)], 5)}`, mayBeIntended: true };
}

/** A pod that lacks a named port gets none of its traffic. One that lacks a numbered port gets its share. */
function strayNotes(ports: readonly Port[], selected: readonly Candidate[]): readonly PreflightFinding[] {
  const workloads = [...groupBy(selected, ({ label }) => label).values()];
  const port = ports.find((each) => typeof each.targetPort !== 'string' && declaresPort(selected, each));
  const strays = workloads.filter((pods) => !ports.some((each) => declaresPort(pods, each)));
  if (!port || strays.length === 0) return [];
  const message = `it also selects the pods of ${listText(strays.map(([{ label }]) => label))}, which do not declare its port ${port.targetPort ?? port.port} and would get a share of its traffic`;
  const advice = 'Add a label to the selector that only the serving pods have';
  return [{ ...note('SelectsOtherPods', message, advice, ['spec', 'selector']), isSuspect: true }];
}

/** A single replica is reached as well through a cluster IP. */
export function headlessNote(service: Service, sets: readonly StatefulSet[]): PreflightFinding | undefined {
  const set = sets.find(({ spec }) => spec?.serviceName === service.metadata.name && (spec.replicas ?? 1) > 1);
  if (!set || isHeadless(service)) return undefined;
  const message = `it governs ${labelOf(refOf(set))} but is not headless, so its name does not list the single pods`;
  return note('NotHeadless', message, 'Create it again with clusterIP: None', ['spec', 'clusterIP']);
}

/** The ports for which a pod counts as ready as soon as its process has started. */
export function unprobedPortsOf(service: Service, selected: readonly Candidate[]): readonly (number | string)[] {
  const isProbed = (port: Port, { label, template }: Candidate): boolean => {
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
