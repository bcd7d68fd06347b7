// What a recording keeps of each kind. A rule or view that reads another string needs it listed here, or in the files
// beside this one; the unit tests judge every fixture from its recording too, and fail where the two differ.

import { isSecret } from '../../../mask/secret-fields.js';
import { isMap } from '../../../model/json.js';
import { groupKindOf, type TypeRef } from '../../../model/object.js';
import { IN_CLUSTER } from '../../links/gitops.js';
import { type AllowedFields, type AllowList, KEEP, keepIf, MESSAGE } from '../allow-list.js';
import { METADATA, SECRET_METADATA, SELECTOR } from './metadata.js';
import { CLAIM_SPEC, POD_SPEC, TEMPLATE } from './pod-spec.js';
import { BUILT_IN_STATUS, CUSTOM_FIELDS, CUSTOM_STATUS } from './status.js';

const WORKLOAD_SPEC: AllowedFields = {
  template: TEMPLATE,
  selector: KEEP,
  'strategy updateStrategy podManagementPolicy persistentVolumeClaimRetentionPolicy serviceName': KEEP,
  'completionMode podFailurePolicy podReplacementPolicy successPolicy managedBy': KEEP,
  volumeClaimTemplates: { metadata: METADATA, spec: CLAIM_SPEC },
};

const DEVICE_CLAIM_SPEC: AllowedFields = {
  devices: { requests: { 'exactly firstAvailable': { deviceClassName: KEEP } } },
};

/** The specs of the built-in kinds that a rule reads. */
const SPECS: Readonly<Record<string, AllowedFields>> = {
  Pod: POD_SPEC,
  'Deployment.apps': WORKLOAD_SPEC,
  'StatefulSet.apps': WORKLOAD_SPEC,
  'DaemonSet.apps': WORKLOAD_SPEC,
  'ReplicaSet.apps': WORKLOAD_SPEC,
  ReplicationController: WORKLOAD_SPEC,
  'Job.batch': WORKLOAD_SPEC,
  'CronJob.batch': { 'schedule timeZone concurrencyPolicy': KEEP, jobTemplate: { spec: WORKLOAD_SPEC } },
  Service: { 'type selector ports externalName clusterIP loadBalancerClass': KEEP },
  'Ingress.networking.k8s.io': {
    'ingressClassName defaultBackend': KEEP,
    rules: { http: { paths: { backend: KEEP } } },
    tls: { secretName: KEEP },
  },
  'APIService.apiregistration.k8s.io': { service: KEEP },
  PersistentVolumeClaim: CLAIM_SPEC,
  PersistentVolume: {
    'accessModes capacity claimRef storageClassName persistentVolumeReclaimPolicy volumeMode nodeAffinity': KEEP,
  },
  'HorizontalPodAutoscaler.autoscaling': { scaleTargetRef: KEEP, metrics: { 'type resource containerResource': KEEP } },
  'PodDisruptionBudget.policy': { 'selector minAvailable maxUnavailable': KEEP },
  'CustomResourceDefinition.apiextensions.k8s.io': { 'group names scope': KEEP, versions: { name: KEEP } },
  'NetworkPolicy.networking.k8s.io': { 'podSelector policyTypes ingress egress': KEEP },
  'Lease.coordination.k8s.io': { 'holderIdentity *Time': KEEP },
  'ResourceClaim.resource.k8s.io': DEVICE_CLAIM_SPEC,
  'ResourceClaimTemplate.resource.k8s.io': { spec: DEVICE_CLAIM_SPEC },
  'DeviceClass.resource.k8s.io': { extendedResourceName: KEEP },
  Namespace: { finalizers: KEEP },
  ResourceQuota: { hard: KEEP },
  Node: { taints: KEEP },
  'CertificateSigningRequest.certificates.k8s.io': { signerName: KEEP },
};

const WORD = keepIf(/^[A-Za-z]{1,40}$/);
const AMOUNT = keepIf(/^(\d{1,7}%?|(\d+(\.\d+)?(ms|[smhd]))+)$/);

const STRATEGY: AllowedFields = {
  type: WORD,
  'partition maxSurge maxUnavailable': AMOUNT,
  'rollingUpdate canary blueGreen': () => STRATEGY,
  steps: { replicas: AMOUNT, pause: { duration: AMOUNT } },
};

/** The names of other objects, at any depth. */
const REFERENCES: AllowedFields = {
  '*Ref *Refs': { 'apiVersion group kind namespace name sectionName key': KEEP },
  target: { name: KEEP },
  'secretName serviceName serviceAccountName storageClassName gatewayClassName': KEEP,
  '*': (value) => (isMap(value) ? REFERENCES : undefined),
};

const CUSTOM_SPEC: AllowedFields = {
  template: TEMPLATE,
  selector: SELECTOR,
  jobTemplate: { spec: { template: TEMPLATE } },
  'parentRefs backendRefs': KEEP,
  to: { 'kind name': KEEP },
  listeners: { name: KEEP, tls: { certificateRefs: KEEP } },
  '*strategy': (value) => (isMap(value) ? STRATEGY : WORD),
  '*type *mode *policy *state useDefaultGateways': WORD,
  '*interval *timeout': AMOUNT,
  ...REFERENCES,
};

const COMMON: AllowedFields = { 'apiVersion kind': KEEP, metadata: METADATA };

/** Kinds that have fields of their own instead of a spec. */
const KINDS_WITHOUT_SPEC: Readonly<Record<string, AllowedFields>> = {
  ConfigMap: { 'keys binaryKeys': KEEP },
  Event: {
    'involvedObject type reason series source reportingComponent *Timestamp eventTime': KEEP,
    message: MESSAGE,
  },
  ServiceAccount: { imagePullSecrets: KEEP },
  ...Object.fromEntries(
    ['Role', 'ClusterRole', 'RoleBinding', 'ClusterRoleBinding'].map((kind) => [
      `${kind}.rbac.authorization.k8s.io`,
      { 'rules subjects roleRef': KEEP } as const,
    ]),
  ),
  'ControllerRevision.apps': { data: { spec: { template: TEMPLATE } } },
  'ReleaseHistory.lookups.rollout-await': { revisions: { template: TEMPLATE } },
  'KeyComparison.lookups.rollout-await': { keys: { 'key change': KEEP } },
  'StorageClass.storage.k8s.io': { 'provisioner volumeBindingMode reclaimPolicy': KEEP },
};

const REVISIONS: AllowedFields = { 'revision revisions': KEEP };
const ARGO_SOURCE: AllowedFields = { targetRevision: keepIf(/^HEAD$/) };
const ARGO_SPEC: AllowedFields = { 'source sources': ARGO_SOURCE, destination: { 'server name': keepIf(IN_CLUSTER) } };
const ARGO_RESOURCE: AllowedFields = { 'version hookType': KEEP, ...CUSTOM_FIELDS };
const FLUX: AllowedFields = {
  ...COMMON,
  spec: { targetNamespace: KEEP, chart: { spec: { 'reconcileStrategy sourceRef': KEEP } }, ...CUSTOM_SPEC },
  status: {
    'inventory last*Revision lastAttemptedRevisionDigest': KEEP,
    history: { 'chartVersion ociDigest': KEEP, ...CUSTOM_FIELDS },
    ...CUSTOM_FIELDS,
  },
};
const APPLICATION: AllowedFields = {
  ...COMMON,
  spec: ARGO_SPEC,
  status: {
    resources: ARGO_RESOURCE,
    // Its copy of the spec is compared with the spec, so the two are hashed alike.
    sync: { ...REVISIONS, comparedTo: ARGO_SPEC, ...CUSTOM_FIELDS },
    operationState: { syncResult: { ...REVISIONS, resources: ARGO_RESOURCE }, ...CUSTOM_FIELDS },
    ...CUSTOM_FIELDS,
  },
};

const BY_KIND = new Map<string, AllowedFields>([
  ['Kustomization.kustomize.toolkit.fluxcd.io', FLUX],
  ['HelmRelease.helm.toolkit.fluxcd.io', FLUX],
  ['Application.argoproj.io', APPLICATION],
  ...Object.entries(SPECS).map(([kind, spec]) => [kind, { ...COMMON, spec, status: BUILT_IN_STATUS }] as const),
  ...Object.entries(KINDS_WITHOUT_SPEC).map(([kind, fields]) => [kind, { ...COMMON, ...fields }] as const),
]);
const SECRET: AllowedFields = { ...COMMON, metadata: SECRET_METADATA, 'keys type registries': KEEP };
const CUSTOM: AllowedFields = { ...COMMON, spec: CUSTOM_SPEC, status: CUSTOM_STATUS };

export function allowListOf(type: TypeRef): AllowList {
  return isSecret(type) ? SECRET : (BY_KIND.get(groupKindOf(type)) ?? CUSTOM);
}
