import { type AllowedFields, KEEP, keepIf } from '../allow-list.js';
import { METADATA } from './metadata.js';

/** A probe's path is free text, but the usual ones hide nothing, and a failed probe's message quotes them. */
export const USUAL_PATH =
  /^(\/(-|q|api|v\d|actuator|healthz?|healthy|healthcheck|readyz?|readiness|livez?|liveness|startup|ping|status|metrics|up)?)+$/;

const HANDLER: AllowedFields = {
  httpGet: { 'port scheme': KEEP, path: keepIf(USUAL_PATH), httpHeaders: { name: KEEP } },
  tcpSocket: { port: KEEP },
};

const SECURITY_CONTEXT: AllowedFields = { 'capabilities *Profile *Policy procMount': KEEP, sysctls: { name: KEEP } };

const CONTAINER: AllowedFields = {
  'name image imagePullPolicy restartPolicy restartPolicyRules terminationMessagePolicy': KEEP,
  'resources resizePolicy ports': KEEP,
  securityContext: SECURITY_CONTEXT,
  env: { 'name valueFrom': KEEP },
  envFrom: KEEP,
  'volumeMounts volumeDevices': { 'name mountPath devicePath': KEEP },
  'readinessProbe livenessProbe startupProbe': HANDLER,
  lifecycle: { 'postStart preStop': HANDLER },
};

export const CLAIM_SPEC: AllowedFields = {
  'accessModes resources storageClassName volumeName volumeMode volumeAttributesClassName selector': KEEP,
};

const SOURCE: AllowedFields = { 'name secretName': KEEP, items: { key: KEEP } };

const VOLUME: AllowedFields = {
  'name persistentVolumeClaim emptyDir image': KEEP,
  'secret configMap': SOURCE,
  projected: { sources: { 'secret configMap': SOURCE } },
  ephemeral: { volumeClaimTemplate: { spec: CLAIM_SPEC } },
  csi: { 'driver nodePublishSecretRef': KEEP },
};

export const POD_SPEC: AllowedFields = {
  'containers initContainers ephemeralContainers': CONTAINER,
  volumes: VOLUME,
  securityContext: SECURITY_CONTEXT,
  'nodeName nodeSelector affinity tolerations topologySpreadConstraints schedulingGates readinessGates': KEEP,
  'restartPolicy dnsPolicy resources resourceClaims imagePullSecrets os hostname subdomain': KEEP,
  'serviceAccount serviceAccountName schedulerName priorityClassName runtimeClassName': KEEP,
};

/** Rules compare templates across objects, so every kind must keep the same of them. */
export const TEMPLATE: AllowedFields = { metadata: METADATA, spec: POD_SPEC };
