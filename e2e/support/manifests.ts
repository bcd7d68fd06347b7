import type * as k8s from '@kubernetes/client-node';
import type { Raw } from '@rollout-await/testbed';

export interface Manifest {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: Raw<k8s.V1ObjectMeta> & { readonly name: string };
  readonly [field: string]: unknown;
}

export type Container = Partial<Raw<k8s.V1Container>>;
type Metadata = Raw<k8s.V1ObjectMeta>;

export interface PodOptions {
  readonly metadata?: Metadata;
  /** Shorthand for `container.image`. */
  readonly image?: string;
  /** Merged into the one container, `app`. */
  readonly container?: Container;
  /** Merged into the pod's spec. */
  readonly pod?: Partial<Raw<k8s.V1PodSpec>>;
}

/** Anything besides the pod's options goes into the workload's own spec. */
type WorkloadOptions<Spec> = PodOptions & Partial<Raw<Spec>>;

export const IMAGE = 'busybox:1.36';
export const NEXT_IMAGE = 'busybox:1.37';
export const MISSING_IMAGE = 'busybox:missing';

/** A script that answers `/`, `/healthz` and `/readyz` on port 8080, and ends at once when told to. */
export const SERVE = [
  'trap "exit 0" TERM',
  'touch /tmp/index.html /tmp/healthz /tmp/readyz',
  'httpd -p 8080 -h /tmp',
  'sleep 86400 & wait',
].join('; ');

export function script(text: string): Container {
  return { command: ['sh', '-c', text] };
}

export function httpProbe(path = '/healthz', settings: k8s.V1Probe = {}): k8s.V1Probe {
  return { httpGet: { path, port: 8080 }, periodSeconds: 1, ...settings };
}

/** A container that becomes ready after about that many seconds. */
export function readyAfter(seconds = 0): Container {
  return { readinessProbe: httpProbe('/healthz', { initialDelaySeconds: seconds }) };
}

/** Pod options for a container that fails its first runs, counted in a volume, and then serves. */
export function crashesAtFirst(times: number, more: Container = {}): PodOptions {
  const crashes = Array.from({ length: times }, (_, run) => `mkdir /runs/${run} && echo not yet && exit 1`);
  const volumeMounts = [{ name: 'runs', mountPath: '/runs' }];
  return {
    container: { ...script([...crashes, SERVE].join('; ')), volumeMounts, ...more },
    pod: { volumes: [{ name: 'runs', emptyDir: {} }] },
  };
}

/** A whole container, for `initContainers` and pods with several. It has no probe unless given one. */
export function container(name: string, fields: Container = {}): Raw<k8s.V1Container> {
  return { name, image: IMAGE, ...script(SERVE), ...fields };
}

export function manifest(
  apiVersion: string,
  kind: string,
  name: string,
  { metadata, ...fields }: { readonly metadata?: Metadata; readonly [field: string]: unknown } = {},
): Manifest {
  return { apiVersion, kind, metadata: { name, ...metadata }, ...fields };
}

export function podTemplate(name: string, { image = IMAGE, ...options }: PodOptions = {}): Raw<k8s.V1PodTemplateSpec> {
  const containers = [container('app', { image, ...options.container })];
  return {
    metadata: { labels: { app: name } },
    spec: { terminationGracePeriodSeconds: 1, containers, ...options.pod },
  };
}

export function pod(name: string, options: PodOptions = {}): Manifest {
  const { metadata, spec } = podTemplate(name, options);
  return manifest('v1', 'Pod', name, { metadata: { ...metadata, ...options.metadata }, spec });
}

function workload(kind: string, name: string, { metadata, image, container, pod, ...spec }: PodOptions): Manifest {
  const template = podTemplate(name, { image, container, pod });
  return manifest('apps/v1', kind, name, {
    metadata: { labels: { app: name }, ...metadata },
    spec: { selector: { matchLabels: { app: name } }, template, ...spec },
  });
}

export function deployment(name: string, options: WorkloadOptions<k8s.V1DeploymentSpec> = {}): Manifest {
  return workload('Deployment', name, options);
}

export function replicaSet(name: string, options: WorkloadOptions<k8s.V1ReplicaSetSpec> = {}): Manifest {
  return workload('ReplicaSet', name, options);
}

export function daemonSet(name: string, options: WorkloadOptions<k8s.V1DaemonSetSpec> = {}): Manifest {
  return workload('DaemonSet', name, options);
}

export function statefulSet(name: string, options: WorkloadOptions<k8s.V1StatefulSetSpec> = {}): Manifest {
  const named = { serviceName: name, ...options };
  return workload('StatefulSet', name, named);
}

/** Succeeds at once unless given another script. */
export function job(name: string, options: WorkloadOptions<k8s.V1JobSpec> = {}): Manifest {
  const { metadata, image, container, pod, ...spec } = options;
  const template = podTemplate(name, {
    image,
    container: { ...script('echo done'), ...container },
    pod: { restartPolicy: 'Never', ...pod },
  });
  return manifest('batch/v1', 'Job', name, { metadata, spec: { template, ...spec } });
}

export function configMap(name: string, data: Record<string, string> = {}): Manifest {
  return manifest('v1', 'ConfigMap', name, { data });
}

export function secret(name: string, stringData: Record<string, string> = {}): Manifest {
  return manifest('v1', 'Secret', name, { stringData });
}

export function service(name: string, spec: Raw<k8s.V1ServiceSpec> = {}): Manifest {
  return manifest('v1', 'Service', name, { spec: { selector: { app: name }, ports: [{ port: 8080 }], ...spec } });
}

export interface CrdOptions {
  /** Default: Namespaced. */
  readonly scope?: 'Namespaced' | 'Cluster';
  /** The OpenAPI schema. Default: anything goes. */
  readonly schema?: object;
  /** Whether status is a subresource. Default: true. */
  readonly status?: boolean;
}

/** Defines `GROUP/v1`. Definitions are cluster-wide, so take the group from the test's namespace. */
export function crd(group: string, kind: string, options: CrdOptions = {}): Manifest {
  const { scope = 'Namespaced', status = true } = options;
  const openAPIV3Schema = options.schema ?? { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
  const plural = `${kind.toLowerCase()}s`;
  const subresources = status ? { status: {} } : {};
  const versions = [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema }, subresources }];
  return manifest('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `${plural}.${group}`, {
    spec: { group, scope, names: { kind, plural }, versions },
  });
}
