import { type Fields, KEEP, keepIf } from '../allowance.js';
import { METADATA } from './metadata.js';

/** A probe's path is free text, but the usual ones hide nothing, and a failed probe's message quotes them. */
export const USUAL_PATH =
  /^(\/(-|q|api|v\d|actuator|healthz?|healthy|healthcheck|readyz?|readiness|livez?|liveness|startup|ping|status|metrics|up)?)+$/;

const HANDLER: Fields = {
  httpGet: { 'port scheme': KEEP, path: keepIf(USUAL_PATH), httpHeaders: { name: KEEP } },
  tcpSocket: { port: KEEP },
};

const SECURITY_CONTEXT: Fields = { 'capabilities *Profile *Policy procMount': KEEP, sysctls: { name: KEEP } };

const CONTAINER: Fields = {
  'name image imagePullPolicy restartPolicy restartPolicyRules terminationMessagePolicy': KEEP,
  'resources resizePolicy ports': KEEP,
  securityContext: SECURITY_CONTEXT,
  env: { 'name valueFrom': KEEP },
  envFrom: KEEP,
  'volumeMounts volumeDevices': { 'name mountPath devicePath': KEEP },
  'readinessProbe livenessProbe startupProbe': HANDLER,
  lifecycle: { 'postStart preStop': HANDLER },
};

export const CLAIM_SPEC: Fields = {
  'accessModes resources storageClassName volumeName volumeMode volumeAttributesClassName selector': KEEP,
};

const SOURCE: Fields = { 'name secretName': KEEP, items: { key: KEEP } };

const VOLUME: Fields = {
  'name persistentVolumeClaim emptyDir image': KEEP,
  'secret configMap': SOURCE,
  projected: { sources: { 'secret configMap': SOURCE } },
  ephemeral: { volumeClaimTemplate: { spec: CLAIM_SPEC } },
  csi: { 'driver nodePublishSecretRef': KEEP },
};

export const POD_SPEC: Fields = {
  'containers initContainers ephemeralContainers': CONTAINER,
  volumes: VOLUME,
  securityContext: SECURITY_CONTEXT,
  'nodeName nodeSelector affinity tolerations topologySpreadConstraints schedulingGates readinessGates': KEEP,
  'restartPolicy dnsPolicy resources resourceClaims imagePullSecrets os hostname subdomain': KEEP,
  'serviceAccount serviceAccountName schedulerName priorityClassName runtimeClassName': KEEP,
};

/** Rules compare templates across objects, so every kind must keep the same of them. */
export const TEMPLATE: Fields = { metadata: METADATA, spec: POD_SPEC };
