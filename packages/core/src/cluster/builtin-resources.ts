import type { TypeRef } from '../model/object.js';
import type { Resource } from './cluster.js';
import { findByName, type NamedResource } from './discovery/catalog.js';

interface Traits {
  readonly short?: readonly string[];
  readonly clusterScoped?: true;
  readonly status?: true;
  readonly plural?: string;
  readonly verbs?: readonly string[];
}

const VERBS = ['create', 'delete', 'deletecollection', 'get', 'list', 'patch', 'update', 'watch'];
const clusterScoped = true;
const status = true;

/** The resources that every Kubernetes version from 1.29 on serves, in the server's order of preference. */
const TABLE: Readonly<Record<string, Readonly<Record<string, Traits>>>> = {
  v1: {
    ConfigMap: { short: ['cm'] },
    Endpoints: { short: ['ep'], plural: 'endpoints' },
    Event: { short: ['ev'] },
    LimitRange: { short: ['limits'] },
    Namespace: { short: ['ns'], clusterScoped, status, verbs: VERBS.filter((verb) => verb !== 'deletecollection') },
    Node: { short: ['no'], clusterScoped, status },
    PersistentVolume: { short: ['pv'], clusterScoped, status },
    PersistentVolumeClaim: { short: ['pvc'], status },
    Pod: { short: ['po'], status },
    PodTemplate: {},
    ReplicationController: { short: ['rc'], status },
    ResourceQuota: { short: ['quota'], status },
    Secret: {},
    Service: { short: ['svc'], status },
    ServiceAccount: { short: ['sa'] },
  },
  'apiregistration.k8s.io/v1': { APIService: { clusterScoped, status } },
  'apps/v1': {
    ControllerRevision: {},
    DaemonSet: { short: ['ds'], status },
    Deployment: { short: ['deploy'], status },
    ReplicaSet: { short: ['rs'], status },
    StatefulSet: { short: ['sts'], status },
  },
  'events.k8s.io/v1': { Event: { short: ['ev'] } },
  'autoscaling/v2': { HorizontalPodAutoscaler: { short: ['hpa'], status } },
  'autoscaling/v1': { HorizontalPodAutoscaler: { short: ['hpa'], status } },
  'batch/v1': { CronJob: { short: ['cj'], status }, Job: { status } },
  'certificates.k8s.io/v1': { CertificateSigningRequest: { short: ['csr'], clusterScoped, status } },
  'networking.k8s.io/v1': {
    Ingress: { short: ['ing'], status },
    IngressClass: { clusterScoped },
    NetworkPolicy: { short: ['netpol'], plural: 'networkpolicies' },
  },
  'policy/v1': { PodDisruptionBudget: { short: ['pdb'], status } },
  'rbac.authorization.k8s.io/v1': {
    ClusterRole: { clusterScoped },
    ClusterRoleBinding: { clusterScoped },
    Role: {},
    RoleBinding: {},
  },
  'storage.k8s.io/v1': { CSIDriver: { clusterScoped }, StorageClass: { short: ['sc'], clusterScoped } },
  'admissionregistration.k8s.io/v1': {
    MutatingWebhookConfiguration: { clusterScoped },
    ValidatingWebhookConfiguration: { clusterScoped },
  },
  'apiextensions.k8s.io/v1': { CustomResourceDefinition: { short: ['crd', 'crds'], clusterScoped, status } },
  'scheduling.k8s.io/v1': { PriorityClass: { short: ['pc'], clusterScoped } },
  'coordination.k8s.io/v1': { Lease: {} },
  'node.k8s.io/v1': { RuntimeClass: { clusterScoped } },
  'discovery.k8s.io/v1': { EndpointSlice: {} },
};

export const BUILTIN_RESOURCES: readonly NamedResource[] = Object.entries(TABLE).flatMap(([apiVersion, kinds]) =>
  Object.entries(kinds).map(([kind, traits]) => {
    const singular = kind.toLowerCase();
    return {
      apiVersion,
      kind,
      singular,
      plural: traits.plural ?? `${singular}${singular.endsWith('s') ? 'es' : 's'}`,
      shortNames: traits.short ?? [],
      // Custom resources join categories too, so only the server can list one.
      categories: [],
      namespaced: !traits.clusterScoped,
      verbs: traits.verbs ?? VERBS,
      hasStatusSubresource: traits.status ?? false,
    };
  }),
);

const BY_TYPE = new Map(BUILTIN_RESOURCES.map((resource) => [`${resource.apiVersion} ${resource.kind}`, resource]));

/** The common resource that a command-line TYPE such as `deploy` or `Deployment.v1.apps` means. */
export function builtinByName(name: string): Resource | undefined {
  return findByName(BUILTIN_RESOURCES, name);
}

export function builtinByType({ apiVersion, kind }: TypeRef): Resource | undefined {
  return BY_TYPE.get(`${apiVersion} ${kind}`);
}
