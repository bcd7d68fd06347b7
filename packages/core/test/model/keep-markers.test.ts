import { expect, test } from 'vitest';
import { keepMarkerOf } from '../../src/model/keep-markers.js';
import { referencedKeysOf } from '../../src/model/references.js';

test.for([
  ['rollout-await/keep', 'true', true],
  ['rollout-await/keep', 'yes', true],
  ['rollout-await/keep', 'false', false],
  ['helm.sh/resource-policy', ' Keep ', true],
  ['helm.sh/resource-policy', 'delete', false],
  ['argocd.argoproj.io/sync-options', 'Validate=false, Delete=confirm', true],
  ['argocd.argoproj.io/sync-options', 'PruneLast=true,Validate=false', false],
  ['kustomize.toolkit.fluxcd.io/prune', 'disabled', true],
  ['kapp.k14s.io/delete-strategy', 'orphan', true],
  ['cli-utils.sigs.k8s.io/on-remove', 'keep', true],
  ['client.lifecycle.config.k8s.io/deletion', 'detach', true],
  ['kluctl.io/skip-delete', 'true', true],
  ['kluctl.io/skip-delete', '1', true],
  ['kluctl.io/skip-delete', '0', false],
  ['kustomize.toolkit.fluxcd.io/reconcile', 'disabled', true],
  ['kustomize.toolkit.fluxcd.io/ssa', 'Ignore', true],
  ['kustomize.toolkit.fluxcd.io/ssa', 'Merge', false],
  ['werf.io/ownership', 'anyone', true],
  ['werf.io/ownership', 'release', false],
  ['action.timoni.sh/prune', 'disabled', true],
  ['werf.io/resource-policy', 'skip-delete', true],
] as const)('%s: %s keeps an object: %s', ([key, value, keeps]) => {
  for (const where of ['annotations', 'labels'])
    expect(keepMarkerOf({ metadata: { [where]: { [key]: value } } })).toBe(keeps ? key : undefined);
});

test('a pod uses what any of its containers or volumes names', () => {
  const spec = {
    imagePullSecrets: [{ name: 'pull' }],
    initContainers: [{ name: 'init', env: [{ name: 'A', valueFrom: { secretKeyRef: { name: 'key', key: 'k' } } }] }],
    containers: [{ name: 'app', envFrom: [{ configMapRef: { name: 'env' } }] }],
    volumes: [
      { name: 'v1', secret: { secretName: 'files' } },
      { name: 'v2', projected: { sources: [{ secret: { name: 'projected' } }, { configMap: { name: 'projected' } }] } },
      { name: 'v3', csi: { nodePublishSecretRef: { name: 'csi' } } },
    ],
  };
  expect(
    [...referencedKeysOf({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'p', namespace: 'n' }, spec })].sort(),
  ).toEqual([
    ...['env', 'projected'].map((name) => `ConfigMap/n/${name}`),
    ...['csi', 'files', 'key', 'projected', 'pull'].map((name) => `Secret/n/${name}`),
  ]);
});
