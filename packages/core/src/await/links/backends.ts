import { type Json, sortedJson, valueAt } from '../../model/json.js';
import { groupKindOf, type KubeObject, labelOf, type ObjectRef, type TypeRef } from '../../model/object.js';
import type { Path, PreflightFinding } from '../../model/preflight-finding.js';

/** What an Ingress, a route or an autoscaler points at. */
export interface Pointer {
  readonly ref: ObjectRef;
  /** A Service's port, by its name or number. */
  readonly port?: Json | undefined;
  readonly at: Path;
  /** The host and path, or the rule, whose traffic it gets. */
  readonly path?: string;
}

export function isRoute(object: TypeRef): boolean {
  return (
    /^(gateway\.networking\.k8s\.io|route\.openshift\.io)\//.test(object.apiVersion) && object.kind.endsWith('Route')
  );
}

function itemsAt(object: unknown, at: Path, ...path: string[]): readonly { item: Json; at: Path }[] {
  const list = valueAt(object, ...path);
  return Array.isArray(list) ? list.map((item: Json, index) => ({ item, at: [...at, ...path, index] })) : [];
}

export function pointersOf(object: KubeObject): readonly Pointer[] {
  const service = (
    name: Json | undefined,
    port: Json | undefined,
    at: Path,
    path: string,
    namespace = object.metadata.namespace,
  ): Pointer[] =>
    typeof name === 'string' ? [{ ref: { apiVersion: 'v1', kind: 'Service', namespace, name }, port, at, path }] : [];
  const rules = itemsAt(object, [], 'spec', 'rules');

  if (groupKindOf(object) === 'HorizontalPodAutoscaler.autoscaling') {
    const { apiVersion, kind, name } = (valueAt(object, 'spec', 'scaleTargetRef') ?? {}) as Partial<ObjectRef>;
    const ref = apiVersion && kind && name && { apiVersion, kind, name, namespace: object.metadata.namespace };
    return ref ? [{ ref, at: ['spec', 'scaleTargetRef'] }] : [];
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
      { item: valueAt(object, 'spec', 'defaultBackend'), at: ['spec', 'defaultBackend'] as Path, path: 'default' },
      ...paths,
    ];
    return backends.flatMap(({ item, at, path }) => {
      const port = valueAt(item, 'service', 'port', 'name') ?? valueAt(item, 'service', 'port', 'number');
      // For AWS's load balancer controller, such a backend is the name of an action.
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

/** A route's rules that send their traffic nowhere. One with a filter may answer by itself, as with a redirect. */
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

export function backendIdOf({ ref, port }: Pointer): string {
  return `${ref.namespace}/${ref.name}:${port}`;
}

export function asPruned(finding: PreflightFinding, ref: ObjectRef): PreflightFinding {
  const message = `${labelOf(ref)} is no longer in the set, and will be pruned`;
  return { ...finding, message, advice: 'Correct the name, or put it back' };
}

function lacksPort(service: KubeObject, port: Json | undefined): boolean {
  const ports = itemsAt(service, [], 'spec', 'ports');
  if (port === undefined || valueAt(service, 'spec', 'type') === 'ExternalName') return false;
  return !ports.some(({ item }) => valueAt(item, typeof port === 'string' ? 'name' : 'port') === port);
}

/** `target` is `null` if it does not exist. */
export function pointerFault({ ref, port, at }: Pointer, target: KubeObject | null): PreflightFinding | undefined {
  if (target) {
    const [message, advice] = [`${labelOf(ref)} has no port ${port}`, "Use one of the Service's own ports"];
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
