import type { V1Container, V1ContainerPort, V1Service, V1ServicePort } from '@kubernetes/client-node';
import { containersOf, type PodTemplate, type Typed, templateOf } from '../../model/kinds.js';
import { type KubeObject, labelOf, type Raw } from '../../model/object.js';
import { probePortOf, workloadRefOf } from '../../model/pod.js';
import type { PreflightFinding } from '../../model/preflight-finding.js';
import { closest } from '../../model/suggest.js';

export type Service = Typed<V1Service>;

/** A pod or a template that a Service might select. */
export interface PodCandidate {
  /** The workload's name, such as `deployment/web`. */
  readonly label: string;
  readonly template: PodTemplate;
}

export function candidatesIn(objects: readonly KubeObject[]): readonly PodCandidate[] {
  return objects.flatMap((object) => {
    const template = templateOf(object);
    return template ? { label: labelOf(workloadRefOf(object)), template } : [];
  });
}

/** Labels that controllers add to pods, and that a template therefore lacks. */
const CONTROLLER_LABELS =
  /^(statefulset\.kubernetes\.io\/pod-name|apps\.kubernetes\.io\/pod-index|(rollouts-)?pod-template-hash|controller-revision-hash|batch\.kubernetes\.io\/.*|job-name)$/;

function templateSelectorOf({ spec }: Service): readonly (readonly [string, string])[] {
  return Object.entries(spec?.selector ?? {}).filter(([key]) => !CONTROLLER_LABELS.test(key));
}

export function selectsByLabel(service: Service): boolean {
  return service.spec?.type !== 'ExternalName' && templateSelectorOf(service).length > 0;
}

export function selects(service: Service, candidate: PodCandidate): boolean {
  return missingLabels(service, candidate).length === 0;
}

/**
 * Whether the candidate has all of the selector's labels. Unlike `selects`, this includes those that controllers add.
 */
export function hasLabelsOf({ spec }: Service, { template }: PodCandidate): boolean {
  return Object.entries(spec?.selector ?? {}).every(([key, value]) => template.metadata?.labels?.[key] === value);
}

/**
 * Whether pods with these labels have some of the selector's labels, and could be given the rest without a conflict.
 */
export function maySelect({ spec }: Service, labels: Readonly<Record<string, string>>): boolean {
  const selector = Object.entries(spec?.selector ?? {});
  return selector.some(([key]) => key in labels) && selector.every(([key, value]) => (labels[key] ?? value) === value);
}

function missingLabels(service: Service, { template }: PodCandidate): readonly (readonly [string, string])[] {
  return templateSelectorOf(service).filter(([key, value]) => template.metadata?.labels?.[key] !== value);
}

/**
 * Whether a candidate may add the missing labels to itself, as a database's leader does. That needs a ServiceAccount.
 */
export function mayBeLabelledLater(service: Service, candidates: readonly PodCandidate[]): boolean {
  return candidates.some((candidate) => {
    const lacking = missingLabels(service, candidate);
    const { metadata, spec } = candidate.template;
    const isPartial = lacking.length > 0 && lacking.length < templateSelectorOf(service).length;
    return (
      isPartial && Boolean(spec?.serviceAccountName) && lacking.every(([key]) => metadata?.labels?.[key] === undefined)
    );
  });
}

/** Describes a candidate whose labels differ from the selector by what looks like a typing error. */
export function nearMissOf(service: Service, candidates: readonly PodCandidate[]): string | undefined {
  for (const candidate of candidates) {
    const [missing, ...others] = missingLabels(service, candidate);
    if (!missing || others.length > 0) continue;
    const [key, value] = missing;
    const have = candidate.template.metadata?.labels?.[key];
    const isAnagram = have !== undefined && [...have].sort().join() === [...value].sort().join();
    if (have !== undefined && (isAnagram || closest(value, [have]))) return `${candidate.label} has ${key}=${have}`;
    const withValue = Object.entries(candidate.template.metadata?.labels ?? {}).filter(([, each]) => each === value);
    const meant = have === undefined && closest(key, new Map(withValue).keys());
    if (meant) return `${candidate.label} has ${meant}=${value}`;
  }
  return undefined;
}

/** The labels that identify an application, as opposed to a pod's role or track. */
const NAMES_APPLICATION = /^(app|k8s-app|name|release|app\.kubernetes\.io\/(name|instance))$/;

/**
 * Whether the Service selects another role of pods that a sibling Service reaches, like a replica's or a canary's
 * Service.
 */
export function isIdleBesideSibling(
  service: Service,
  candidates: readonly PodCandidate[],
  siblings: readonly Service[],
): boolean {
  const working = siblings.filter((each) => each.metadata.name !== service.metadata.name && selectsByLabel(each));
  const isOtherRole = (candidate: PodCandidate): boolean => {
    const lacking = missingLabels(service, candidate);
    return lacking.length < templateSelectorOf(service).length && !lacking.some(([key]) => NAMES_APPLICATION.test(key));
  };
  // Shards' labels differ only in their digits, which is not a typing error.
  const isMisspelt = (candidate: PodCandidate): boolean =>
    nearMissOf(service, [candidate]) !== undefined &&
    missingLabels(service, candidate).some(
      ([key, value]) => candidate.template.metadata?.labels?.[key]?.replace(/\d+/g, '') !== value.replace(/\d+/g, ''),
    );
  return (
    !candidates.some(isMisspelt) &&
    candidates.some((candidate) => isOtherRole(candidate) && working.some((each) => selects(each, candidate)))
  );
}

/**
 * What is wrong with the Service's selector and ports, assuming that `candidates` are all the pods that there will be.
 */
export function selectionFaults(service: Service, candidates: readonly PodCandidate[]): readonly PreflightFinding[] {
  const selected = candidates.filter((candidate) => selects(service, candidate));
  if (selected.length === 0) return [noPodFinding(service, candidates)];
  const ports = service.spec?.ports ?? [];
  const faults = ports.flatMap((port, index) =>
    typeof port.targetPort === 'string' && port.targetPort !== '' && !declaresPort(selected, port)
      ? portFinding(port, index, selected)
      : [],
  );
  // If some port works, the others may be intended: charts often list the ports of features that are switched off.
  return faults.length < ports.length ? faults.map((fault) => ({ ...fault, mayBeIntended: true })) : faults;
}

export function noPodFinding(service: Service, candidates: readonly PodCandidate[]): PreflightFinding {
  const selector = templateSelectorOf(service).map(([key, value]) => `${key}=${value}`);
  const nearMiss = nearMissOf(service, candidates);
  return {
    reason: 'NoMatchingPods',
    severity: 'slow',
    message: `its selector ${selector.join()} matches no pod and no template${nearMiss ? `; ${nearMiss}` : ''}`,
    advice: "Make the selector and the pods' labels agree",
    at: ['spec', 'selector'],
  };
}

export type Port = Pick<Raw<V1ServicePort>, 'port' | 'targetPort' | 'protocol'>;

export function containerPortsOf(candidates: readonly PodCandidate[]): readonly Raw<V1ContainerPort>[] {
  return candidates.flatMap(({ template }) => containersOf(template).flatMap(({ ports = [] }) => ports));
}

export function declaresPorts(candidates: readonly PodCandidate[]): boolean {
  return containerPortsOf(candidates).length > 0;
}

export function probedPortsIn({
  readinessProbe,
  startupProbe,
  livenessProbe,
}: Raw<V1Container>): readonly (number | string)[] {
  return [readinessProbe, startupProbe, livenessProbe].flatMap((probe) => probePortOf(probe) ?? []);
}

/** Whether a container declares this Service port's targetPort, or has a probe on it. */
export function declaresPort(
  candidates: readonly PodCandidate[],
  { port, targetPort = port, protocol = 'TCP' }: Port,
): boolean {
  return (
    containerPortsOf(candidates).some(
      (each) =>
        (each.protocol ?? 'TCP') === protocol && (each.name === targetPort || each.containerPort === targetPort),
    ) ||
    (typeof targetPort === 'number' &&
      protocol === 'TCP' &&
      candidates.some(({ template }) => containersOf(template).flatMap(probedPortsIn).includes(targetPort)))
  );
}

/** The finding for a Service port whose targetPort no selected container declares. */
export function portFinding(
  { port, targetPort = port, protocol = 'TCP' }: Port,
  index: number,
  selected: readonly PodCandidate[],
): PreflightFinding {
  const all = containerPortsOf(selected);
  const usable = all.filter((each) => (each.protocol ?? 'TCP') === protocol);
  const isNamed = typeof targetPort === 'string';
  const choices = [...new Set(usable.flatMap(({ name, containerPort }) => (isNamed ? name : containerPort) ?? []))];
  const kind = all.some(({ name, containerPort }) => (isNamed ? name : containerPort) === targetPort)
    ? `${protocol} port`
    : 'port';
  const remedy = isNamed ? 'Use a number' : 'Declare it as a containerPort';
  return {
    reason: 'PortNotFound',
    severity: 'slow',
    message: `its targetPort ${JSON.stringify(targetPort)} is not a ${kind} of ${selected[0]?.label}`,
    advice:
      choices.length > 0
        ? `${remedy}, or ${isNamed ? '' : 'use '}one of: ${choices.join(', ')}`
        : `${remedy}${isNamed ? ', or give a containerPort that name' : ''}`,
    at: ['spec', 'ports', index, 'targetPort'],
  };
}
