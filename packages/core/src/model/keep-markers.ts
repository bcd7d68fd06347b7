import { groupKindOf, type KubeObject, type TypeRef } from './object.js';

const DATA_KINDS = new Set([
  'Namespace',
  'CustomResourceDefinition.apiextensions.k8s.io',
  'PersistentVolumeClaim',
  'PersistentVolume',
]);

/** Whether deleting an object of this kind loses what no manifest can bring back. */
export function holdsData(type: TypeRef): boolean {
  return DATA_KINDS.has(groupKindOf(type));
}

const KEEP_MARKERS: readonly (readonly [key: string, value: RegExp])[] = [
  ['rollout-await/keep', /^(?!false$)/i],
  ['helm.sh/resource-policy', /^keep$/i],
  ['argocd.argoproj.io/sync-options', /(^|,)\s*(Prune|Delete)=(false|confirm)\s*(,|$)/i],
  ['kustomize.toolkit.fluxcd.io/prune', /^disabled$/i],
  ['kustomize.toolkit.fluxcd.io/reconcile', /^disabled$/i],
  ['kustomize.toolkit.fluxcd.io/ssa', /^ignore$/i],
  ['kapp.k14s.io/delete-strategy', /^orphan$/i],
  ['cli-utils.sigs.k8s.io/on-remove', /^keep$/i],
  ['client.lifecycle.config.k8s.io/deletion', /^detach$/i],
  // kluctl reads it with Go's ParseBool.
  ['kluctl.io/skip-delete', /^(true|t|1)$/i],
  ['action.timoni.sh/prune', /^disabled$/i],
  ['werf.io/resource-policy', /(^|,)\s*(keep|skip-delete)\s*(,|$)/i],
  ['werf.io/ownership', /^anyone$/i],
];

/** The annotation or label by which the object's author has asked some tool never to delete it. */
export function keepMarkerOf({ metadata: { annotations, labels } }: KubeObject): string | undefined {
  return KEEP_MARKERS.find(([key, value]) =>
    [annotations?.[key], labels?.[key]].some((text) => typeof text === 'string' && value.test(text.trim())),
  )?.[0];
}
