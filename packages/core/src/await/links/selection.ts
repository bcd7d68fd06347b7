import type { V1Service } from '@kubernetes/client-node';
import { containersOf, type PodTemplate, type Typed, templateOf } from '../../model/kinds.js';
import { type KubeObject, labelOf, refOf } from '../../model/object.js';
import type { PreflightFinding } from '../../model/preflight-finding.js';
import { closest } from '../../model/suggest.js';

export type Service = Typed<V1Service>;

/** A pod or a template that a Service might select. */
export interface Candidate {
  /** Such as `deployment/web`. */
  readonly label: string;
  readonly template: PodTemplate;
}

export function candidatesIn(objects: readonly KubeObject[]): readonly Candidate[] {
  return objects.flatMap((object) => {
    const template = templateOf(object);
    return template ? { label: labelOf(refOf(object)), template } : [];
  });
}

/** Controllers add these to pods, so a template does not have them. */
const ADDED_LATER =
  /^(statefulset\.kubernetes\.io\/pod-name|apps\.kubernetes\.io\/pod-index|(rollouts-)?pod-template-hash|controller-revision-hash|batch\.kubernetes\.io\/.*|job-name)$/;

function wantedBy({ spec }: Service): readonly (readonly [string, string])[] {
  return Object.entries(spec?.selector ?? {}).filter(([key]) => !ADDED_LATER.test(key));
}

export function selectsByLabel(service: Service): boolean {
  return service.spec?.type !== 'ExternalName' && wantedBy(service).length > 0;
}

export function selects(service: Service, candidate: Candidate): boolean {
  return unmet(service, candidate).length === 0;
}

function unmet(service: Service, { template }: Candidate): readonly (readonly [string, string])[] {
  return wantedBy(service).filter(([key, value]) => template.metadata?.labels?.[key] !== value);
}

/** A pod with an account may label itself, as a database's leader does. */
export function mayBeLabelledLater(service: Service, candidates: readonly Candidate[]): boolean {
  return candidates.some((candidate) => {
    const [lacking, { metadata, spec }] = [unmet(service, candidate), candidate.template];
    const isPartial = lacking.length > 0 && lacking.length < wantedBy(service).length;
    return (
      isPartial && Boolean(spec?.serviceAccountName) && lacking.every(([key]) => metadata?.labels?.[key] === undefined)
    );
  });
}

export function nearMissOf(service: Service, candidates: readonly Candidate[]): string | undefined {
  for (const candidate of candidates) {
    const [[key = '', value = ''] = [], ...more] = unmet(service, candidate);
    const have = candidate.template.metadata?.labels?.[key];
    const isSwap = have !== undefined && [...have].sort().join() === [...value].sort().join();
    if (have !== undefined && more.length === 0 && (isSwap || closest(value, [have])))
      return `${candidate.label} has ${key}=${have}`;
    const withValue = Object.entries(candidate.template.metadata?.labels ?? {}).filter(([, each]) => each === value);
    const meant = have === undefined && more.length === 0 && closest(key, new Map(withValue).keys());
    if (meant) return `${candidate.label} has ${meant}=${value}`;
  }
  return undefined;
}

/** What is wrong with the Service if these are all the pods that there will be. */
export function selectionFaults(service: Service, candidates: readonly Candidate[]): readonly PreflightFinding[] {
  const selected = candidates.filter((candidate) => selects(service, candidate));
  if (selected.length === 0) {
    const selector = wantedBy(service).map(([key, value]) => `${key}=${value}`);
    const nearMiss = nearMissOf(service, candidates);
    const message = `its selector ${selector.join()} matches no pod and no template${nearMiss ? `; ${nearMiss}` : ''}`;
    return [
      {
        reason: 'NoMatchingPods',
        severity: 'slow',
        message,
        advice: "Make the selector and the pods' labels agree",
        at: ['spec', 'selector'],
      },
    ];
  }
  const ports = selected.flatMap(({ template }) =>
    containersOf(template).flatMap((container) => container.ports ?? []),
  );
  return (service.spec?.ports ?? []).flatMap(({ targetPort, protocol = 'TCP' }, index): PreflightFinding | [] => {
    const names = [...new Set(ports.flatMap((port) => ((port.protocol ?? 'TCP') === protocol && port.name) || []))];
    if (typeof targetPort !== 'string' || targetPort === '' || names.includes(targetPort)) return [];
    const kind = ports.some(({ name }) => name === targetPort) ? `${protocol} port` : 'port';
    return {
      reason: 'PortNotFound',
      severity: 'slow',
      message: `its targetPort "${targetPort}" is no ${kind} of ${selected[0]?.label}`,
      advice:
        names.length > 0
          ? `Use a number, or one of: ${names.join(', ')}`
          : 'Use a number, or give a containerPort that name',
      at: ['spec', 'ports', index, 'targetPort'],
    };
  });
}
