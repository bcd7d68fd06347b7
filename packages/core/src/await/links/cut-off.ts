// Checks that a Service, Ingress or route that reached pods before a run still does.

import type { Finding } from '../../model/finding.js';
import { describeHint } from '../../model/hint.js';
import { valueAt } from '../../model/json.js';
import { DAEMON_SET, DEPLOYMENT, isKind, SERVICE, STATEFUL_SET } from '../../model/kinds.js';
import { type KubeObject, labelOf } from '../../model/object.js';
import { isPodOf, isReady, type PodOwner } from '../../model/pod.js';
import type { PreflightFinding } from '../../model/preflight-finding.js';
import type { Evidence } from '../snapshot/evidence.js';
import { asPruned, backendIdOf, backendRefsOf, breakingFault, emptyRulesOf } from './backends.js';
import {
  candidatesIn,
  declaresPort,
  hasLabelsOf,
  noPodFinding,
  type PodCandidate,
  portFinding,
  type Service,
} from './selection.js';
import { podsOfService } from './service-faults.js';

export interface MustReach {
  /** What must still reach pods: a Service's port numbers, or the IDs of an Ingress's or route's backends and rules. */
  readonly parts: readonly string[];
  /** The workloads and Services that the run is going to prune. They do not count as backends. */
  readonly leaving: readonly PodOwner[];
  /** The keys of the objects that may provide its backends. The check starts only after those have been written. */
  readonly after: readonly string[];
}

/** `coming`: the pods are still starting. Anything that cannot be read counts as `reached`. */
type Reachability = 'reached' | 'coming' | readonly PreflightFinding[];

/**
 * Whether the object still reaches a ready pod, will soon, or has been cut off. In the last case it returns the
 * findings.
 */
export function cutOffOf(
  object: KubeObject,
  mustReach: MustReach,
  evidence: Evidence,
): 'reached' | 'coming' | readonly Finding[] {
  const reach = isKind(object, SERVICE)
    ? serviceReach(object, mustReach, evidence)
    : routeReach(object, mustReach, evidence);
  if (typeof reach === 'string') return reach;
  return reach.map(({ reason, message, advice }) => ({
    reason,
    severity: 'stuck',
    message: `${message.replace(/(?<!\.)$/, '.')}\nIt reached pods before this run.`,
    advice,
    hint: describeHint(object),
  }));
}

function serviceReach(service: Service, { parts, leaving }: MustReach, evidence: Evidence): Reachability {
  const { metadata, spec } = service;
  const stays = (object: KubeObject): boolean => !leaving.some((owner) => isPodOf(owner, object));
  const selected = podsOfService(service, evidence);
  if (!selected) return 'reached';
  const pods = selected.filter(stays);
  if (pods.length === 0) {
    const workloads = [DEPLOYMENT, STATEFUL_SET, DAEMON_SET]
      .flatMap((kind) => evidence.select<KubeObject>(kind, metadata.namespace, '') ?? [])
      .filter((each) => stays(each) && valueAt(each, 'spec', 'replicas') !== 0);
    const candidates = candidatesIn(workloads);
    return candidates.some((each) => hasLabelsOf(service, each)) ? 'coming' : [noPodFinding(service, candidates)];
  }
  const candidates = candidatesIn(pods);
  // Only named ports are checked. A container can listen on a numbered port without declaring it.
  const faults = (spec?.ports ?? []).flatMap((port, index) =>
    parts.includes(String(port.port)) && typeof port.targetPort === 'string' && !declaresPort(candidates, port)
      ? portFinding(port, index, candidates)
      : [],
  );
  if (faults.length > 0) return faults;
  return spec?.publishNotReadyAddresses || pods.some(isReady) ? 'reached' : 'coming';
}

function routeReach(route: KubeObject, mustReach: MustReach, evidence: Evidence): Reachability {
  const pointers = new Map(backendRefsOf(route).map((pointer) => [backendIdOf(pointer), pointer]));
  const emptyRules = emptyRulesOf(route);
  const reaches = mustReach.parts.map((id): Reachability => {
    const empty = emptyRules.find((rule) => rule.id === id);
    if (empty) return [empty.fault];
    const pointer = pointers.get(id);
    const service = pointer && evidence.find(SERVICE, pointer.ref.namespace, pointer.ref.name);
    if (!pointer || service === undefined) return 'reached';
    const isLeaving = mustReach.leaving.some(({ uid }) => uid === service?.metadata.uid);
    const fault = breakingFault(pointer, isLeaving ? null : service, route);
    if (fault || !service) return fault ? [isLeaving ? asPruned(fault, pointer.ref) : fault] : 'reached';
    const reach = serviceReach(service, { ...mustReach, parts: [] }, evidence);
    return typeof reach === 'string'
      ? reach
      : reach.map((each) => ({ ...each, message: `it leads to ${labelOf(pointer.ref)}, and ${each.message}` }));
  });
  const faults = reaches.flatMap((reach) => (typeof reach === 'string' ? [] : reach));
  return faults.length > 0 ? faults : reaches.includes('coming') ? 'coming' : 'reached';
}

export interface ServiceChange {
  readonly live: Service;
  readonly after: Service;
}

type Port = NonNullable<NonNullable<Service['spec']>['ports']>[number];

/**
 * The live ports that a new port replaces. If the only new port matches none by number or name, it replaces all of
 * them.
 */
export function predecessorsOf(port: Port, { live, after }: ServiceChange): readonly Port[] {
  const before = live.spec?.ports ?? [];
  const isSame = (a: Port, b: Port): boolean =>
    (a.port === b.port && a.protocol === b.protocol) || (a.name !== undefined && a.name === b.name);
  const ports = after.spec?.ports ?? [];
  return ports.length > 1 || ports.some((each) => before.some((old) => isSame(each, old)))
    ? before.filter((old) => isSame(port, old))
    : before;
}

/**
 * The new ports that replace a working port, and so must work too. A numbered port counts as working even if
 * undeclared.
 */
export function workingPortsOf(change: ServiceChange, reached: readonly PodCandidate[]): readonly number[] {
  const works = (port: Port): boolean => typeof port.targetPort !== 'string' || declaresPort(reached, port);
  return (change.after.spec?.ports ?? []).flatMap((each) =>
    predecessorsOf(each, change).some(works) ? each.port : [],
  );
}
