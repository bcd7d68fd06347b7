// What a recording keeps of each kind. A rule or view that reads another string needs it listed here, or in the files
// beside this one; the unit tests judge every fixture from its recording too, and fail where the two differ.
import { isSecret } from '../../../mask/secret-fields.js';
import { isMap } from '../../../model/json.js';
import { groupKindOf, type TypeRef } from '../../../model/object.js';
import { type Allowance, type Fields, KEEP, keepIf, MESSAGE } from '../allowance.js';
import { METADATA, SECRET_METADATA, SELECTOR } from './metadata.js';
import { CLAIM_SPEC, POD_SPEC, TEMPLATE } from './pod-spec.js';
import { BUILT_IN_STATUS, CUSTOM_STATUS } from './status.js';

const WORKLOAD_SPEC: Fields = {
  template: TEMPLATE,
  selector: KEEP,
  'strategy updateStrategy podManagementPolicy persistentVolumeClaimRetentionPolicy serviceName': KEEP,
  'completionMode podFailurePolicy podReplacementPolicy successPolicy managedBy': KEEP,
  volumeClaimTemplates: { metadata: METADATA, spec: CLAIM_SPEC },
};

/** The specs of the built-in kinds that have a rule. */
const SPECS: Readonly<Record<string, Fields>> = {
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
  PersistentVolume: { 'accessModes capacity claimRef storageClassName persistentVolumeReclaimPolicy': KEEP },
  'HorizontalPodAutoscaler.autoscaling': { scaleTargetRef: KEEP },
  'PodDisruptionBudget.policy': { 'selector minAvailable maxUnavailable': KEEP },
  'CustomResourceDefinition.apiextensions.k8s.io': { 'group names scope': KEEP, versions: { name: KEEP } },
  Namespace: { finalizers: KEEP },
  ResourceQuota: { hard: KEEP },
  Node: { taints: KEEP },
  'CertificateSigningRequest.certificates.k8s.io': { signerName: KEEP },
};

const WORD = keepIf(/^[A-Za-z]{1,40}$/);
const AMOUNT = keepIf(/^(\d{1,7}%?|(\d+(\.\d+)?(ms|[smhd]))+)$/);

const STRATEGY: Fields = {
  type: WORD,
  'partition maxSurge maxUnavailable': AMOUNT,
  'rollingUpdate canary blueGreen': () => STRATEGY,
  steps: { replicas: AMOUNT, pause: { duration: AMOUNT } },
};

/** The names of other objects, at any depth. */
const REFERENCES: Fields = {
  '*Ref *Refs': { 'apiVersion group kind namespace name sectionName key': KEEP },
  target: { name: KEEP },
  'secretName serviceName serviceAccountName storageClassName gatewayClassName': KEEP,
  '*': (value) => (isMap(value) ? REFERENCES : undefined),
};

const CUSTOM_SPEC: Fields = {
  template: TEMPLATE,
  selector: SELECTOR,
  jobTemplate: { spec: { template: TEMPLATE } },
  'parentRefs backendRefs': KEEP,
  to: { 'kind name': KEEP },
  // See `comparedTo` in the status.
  'source sources destination': {},
  '*strategy': (value) => (isMap(value) ? STRATEGY : WORD),
  '*type *mode *policy *state useDefaultGateways': WORD,
  '*interval *timeout': AMOUNT,
  ...REFERENCES,
};

const COMMON: Fields = { 'apiVersion kind': KEEP, metadata: METADATA };

/** Kinds that have fields of their own in place of a spec. */
const OTHERS: Readonly<Record<string, Fields>> = {
  ConfigMap: { keys: KEEP },
  Event: {
    'involvedObject type reason series source reportingComponent *Timestamp eventTime': KEEP,
    message: MESSAGE,
  },
  'ControllerRevision.apps': { data: { spec: { template: TEMPLATE } } },
  'ReleaseHistory.lookups.rollout-await': { revisions: { template: TEMPLATE } },
  'KeyComparison.lookups.rollout-await': { keys: { 'key change': KEEP } },
  'StorageClass.storage.k8s.io': { 'provisioner volumeBindingMode reclaimPolicy': KEEP },
};

const BY_KIND = new Map<string, Fields>([
  ...Object.entries(SPECS).map(([kind, spec]) => [kind, { ...COMMON, spec, status: BUILT_IN_STATUS }] as const),
  ...Object.entries(OTHERS).map(([kind, fields]) => [kind, { ...COMMON, ...fields }] as const),
]);
const SECRET: Fields = { ...COMMON, metadata: SECRET_METADATA, 'keys type': KEEP };
const CUSTOM: Fields = { ...COMMON, spec: CUSTOM_SPEC, status: CUSTOM_STATUS };

export function keptOf(type: TypeRef): Allowance {
  return isSecret(type) ? SECRET : (BY_KIND.get(groupKindOf(type)) ?? CUSTOM);
}
