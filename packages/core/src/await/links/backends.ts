import { stringOrEmpty } from '../../model/conditions.js';
import { type Json, sortedJson, valueAt } from '../../model/json.js';
import { INGRESS, isKind } from '../../model/kinds.js';
import { groupKindOf, type KubeObject, labelOf, type ObjectRef, type TypeRef } from '../../model/object.js';
import type { ManifestPath, PreflightFinding } from '../../model/preflight-finding.js';
import { itemsAt } from '../../model/references.js';
import { scaleTargetOf } from './autoscalers.js';

/** A reference from an Ingress, route or autoscaler to its backend or scale target. */
export interface BackendRef {
  readonly ref: ObjectRef;
  /** The Service's port, by name or number. */
  readonly port?: Json | undefined;
  readonly at: ManifestPath;
  /** Identifies the traffic that goes to this backend: an Ingress's host and path, or a route rule's matches. */
  readonly path?: string;
}

export function isRoute(object: TypeRef): boolean {
  return (
    /^(gateway\.networking\.k8s\.io|route\.openshift\.io)\//.test(object.apiVersion) && object.kind.endsWith('Route')
  );
}

/** The backends of an Ingress or route, or the scale target of an autoscaler. */
export function backendRefsOf(object: KubeObject): readonly BackendRef[] {
  const service = (
    name: Json | undefined,
    port: Json | undefined,
    at: ManifestPath,
    path: string,
    namespace = object.metadata.namespace,
  ): BackendRef[] =>
    typeof name === 'string' ? [{ ref: { apiVersion: 'v1', kind: 'Service', namespace, name }, port, at, path }] : [];
  const rules = itemsAt(object, [], 'spec', 'rules');

  if (groupKindOf(object) === 'HorizontalPodAutoscaler.autoscaling') {
    const ref = scaleTargetOf(object);
    return ref.kind && ref.name ? [{ ref, at: ['spec', 'scaleTargetRef'] }] : [];
  }
  if (groupKindOf(object) === 'Ingress.networking.k8s.io') {
    const paths = rules.flatMap(({ item: rule, at }) =>
      itemsAt(rule, at, 'http', 'paths').map(({ item, at }) => ({
        item: valueAt(item, 'backend'),
        at: [...at, 'backend'],
        path: `${valueAt(rule, 'host')} ${valueAt(item, 'path')}`,
      })),
    );
    const backends = [
      {
        item: valueAt(object, 'spec', 'defaultBackend'),
        at: ['spec', 'defaultBackend'] as ManifestPath,
        path: 'default',
      },
      ...paths,
    ];
    return backends.flatMap(({ item, at, path }) => {
      const port = valueAt(item, 'service', 'port', 'name') ?? valueAt(item, 'service', 'port', 'number');
      // The AWS Load Balancer Controller treats such a backend as the name of an action, not of a Service.
      return port === 'use-annotation' ? [] : service(valueAt(item, 'service', 'name'), port, at, path);
    });
  }
  if (!isRoute(object)) return [];
  if (object.kind === 'Route') return service(valueAt(object, 'spec', 'to', 'name'), undefined, ['spec', 'to'], '');
  return rules.flatMap(({ item: rule, at }) =>
    itemsAt(rule, at, 'backendRefs')
      .filter(({ item }) => !valueAt(item, 'group') && (valueAt(item, 'kind') ?? 'Service') === 'Service')
      // A backend of weight 0 gets no traffic (gateway-api apis/v1/shared_types.go).
      .filter(({ item }) => valueAt(item, 'weight') !== 0)
      .flatMap(({ item, at }) => {
        const namespace = valueAt(item, 'namespace') as string | undefined;
        return service(valueAt(item, 'name'), valueAt(item, 'port'), at, matchesOf(rule), namespace);
      }),
  );
}

function matchesOf(rule: Json): string {
  return sortedJson(valueAt(rule, 'matches') ?? []);
}

/**
 * A route's rules that send traffic nowhere. A rule with a filter is skipped, since it may answer by itself, as a
 * redirect does.
 */
export function emptyRulesOf(object: KubeObject): readonly { id: string; path: string; fault: PreflightFinding }[] {
  return (isRoute(object) ? itemsAt(object, [], 'spec', 'rules') : []).flatMap(({ item: rule, at }, index) => {
    const hasBackend = itemsAt(rule, at, 'backendRefs').some(({ item }) => valueAt(item, 'weight') !== 0);
    if (hasBackend || itemsAt(rule, at, 'filters').length > 0) return [];
    const id = `rule ${index + 1}`;
    const message = `its ${id} has no backend with a weight above 0`;
    const advice = 'Give it a backend, or remove the rule';
    return {
      id,
      path: matchesOf(rule),
      fault: { reason: 'MissingBackend', severity: 'slow', message, advice, at },
    } as const;
  });
}

export function backendIdOf({ ref, port }: BackendRef): string {
  return `${ref.namespace}/${ref.name}:${port}`;
}

export function asPruned(finding: PreflightFinding, ref: ObjectRef): PreflightFinding {
  const message = `${labelOf(ref)} is no longer in the set, and will be pruned`;
  return { ...finding, message, advice: 'Correct the name, or put it back' };
}

function lacksPort(
  service: KubeObject,
  port: Json | undefined,
  field = typeof port === 'string' ? 'name' : 'port',
): boolean {
  const ports = itemsAt(service, [], 'spec', 'ports');
  if (port === undefined || valueAt(service, 'spec', 'type') === 'ExternalName') return false;
  return !ports.some(({ item }) => valueAt(item, field) === port);
}

/**
 * What is wrong with a backend or scale target. `target` is `null` if it does not exist.
 *
 * Two faults may be harmless with ingress-nginx: it also matches a port against the Service's targetPort
 * (`internal/ingress/controller/controller.go`), and it answers a redirect before it uses a backend (`nginx.tmpl`).
 */
export function backendFault(
  pointer: BackendRef,
  target: KubeObject | null,
  owner: KubeObject,
): PreflightFinding | undefined {
  const fault = strictFault(pointer, target);
  if (!fault || !isKind(owner, INGRESS)) return fault;
  const redirects = Object.keys(owner.metadata.annotations ?? {}).some((key) =>
    /\/(permanent|temporal)-redirect$/.test(key),
  );
  if (redirects) return { ...fault, message: `${fault.message}, which its redirect may not need`, mayBeIntended: true };
  if (!target || lacksPort(target, pointer.port, 'targetPort')) return fault;
  const message = `${fault.message} except as a targetPort, which only some controllers accept`;
  return { ...fault, message, mayBeIntended: true };
}

/**
 * Like `backendFault`, for a backend that serves traffic now. A fault is excused only if the controller is known to be
 * nginx.
 */
export function breakingFault(
  pointer: BackendRef,
  target: KubeObject | null,
  owner: KubeObject,
): PreflightFinding | undefined {
  const fault = backendFault(pointer, target, owner);
  const { annotations = {} } = owner.metadata;
  const marks = [
    valueAt(owner, 'spec', 'ingressClassName'),
    annotations['kubernetes.io/ingress.class'],
    ...Object.keys(annotations),
  ];
  const isNginx = marks.some((mark) => stringOrEmpty(mark).includes('nginx'));
  return !fault || (fault.mayBeIntended && isNginx) ? undefined : { ...fault, mayBeIntended: false };
}

/** The fault by the API's own rules, without allowing for what some controllers accept. */
function strictFault({ ref, port, at }: BackendRef, target: KubeObject | null): PreflightFinding | undefined {
  if (target) {
    const message = `${labelOf(ref)} has no port ${port}`;
    const advice = "Use one of the Service's own ports";
    return lacksPort(target, port) ? { reason: 'PortNotFound', severity: 'slow', message, advice, at } : undefined;
  }
  const common = {
    message: `${ref.kind.toLowerCase()} "${ref.name}" not found`,
    advice: 'Create it, or correct the name',
    at,
  };
  return ref.kind === 'Service'
    ? { reason: 'MissingBackend', severity: 'slow', ...common }
    : {
        reason: 'MissingScaleTarget',
        severity: 'stuck',
        ...common,
        message: `${ref.kind} "${ref.name}" not found in ${ref.apiVersion}`,
      };
}
