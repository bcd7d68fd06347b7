import { isPublic } from '../../../mask/secret-fields.js';
import { isMap } from '../../../model/json.js';
import { type AllowedFields, KEEP, keepIf, MESSAGE } from '../allow-list.js';

/** The annotations that a rule reads. Any other may be some tool's copy of the manifest. */
const ANNOTATIONS: AllowedFields = {
  'rollout-await/* pulumi.com/skipAwait pulumi.com/timeoutSeconds pulumi.com/waitFor': KEEP,
  'config.kubernetes.io/depends-on helm.sh/hook* argocd.argoproj.io/hook*': KEEP,
  'kubectl.kubernetes.io/restartedAt kubectl.kubernetes.io/default-container volume.kubernetes.io/selected-node': KEEP,
  'volume.beta.kubernetes.io/storage-class kubernetes.io/ingress.class linkerd.io/inject': KEEP,
  'cnpg.io/reconciliationLoop release.rollout-await/name': KEEP,
  '*/revision *generation batch.kubernetes.io/*': keepIf(/^\d+$/),
  'deployment.kubernetes.io/revision-history': keepIf(/^[\d,]+$/),
  'autoscaling.alpha.kubernetes.io/conditions': MESSAGE,
  '*': keepIf(/^(true|false)$/),
};

export const METADATA: AllowedFields = {
  'name generateName namespace uid resourceVersion creationTimestamp deletionTimestamp': KEEP,
  'labels ownerReferences finalizers': KEEP,
  // Of a live object, the engine sees only who wrote and when.
  managedFields: KEEP,
  annotations: ANNOTATIONS,
};

/** A Secret's labels may be keys that have slipped out of its data, so the masker decides. */
export const SECRET_METADATA: AllowedFields = {
  labels: (labels) =>
    Object.fromEntries(
      Object.entries(isMap(labels) ? labels : {})
        .filter(([key, value]) => isPublic(['metadata', 'labels', key], value))
        .map(([key]) => [key, KEEP]),
    ),
  ...METADATA,
};

export const SELECTOR: AllowedFields = { 'matchLabels matchExpressions': KEEP };
