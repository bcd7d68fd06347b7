import type { V1ManagedFieldsEntry } from '@kubernetes/client-node';
import type { KubeObject, Raw } from '../../model/object.js';
import { type FieldSet, fromFieldsV1, sameSet, toFieldsV1, unionOfFields } from './field-set.js';

export type ManagedEntry = Raw<V1ManagedFieldsEntry>;

export const DEFAULT_MANAGER = 'rollout-await';
export const CLIENT_SIDE_MANAGER = 'kubectl-client-side-apply';
/**
 * The manager of a rollback made in `watch`. It matches `UNDO_MANAGER`, so the next apply treats its changes like those
 * of `kubectl rollout undo` and replaces them.
 */
export const WATCH_ROLLBACK_MANAGER = 'kubectl.rollout-await';
/**
 * At the first server-side apply to an object without managedFields, the server gives every existing field to this
 * manager.
 */
export const UNKNOWN_MANAGER = 'before-first-apply';

export function managedFieldsOf(object: KubeObject): readonly ManagedEntry[] {
  return object.metadata.managedFields ?? [];
}

const parsed = new WeakMap<ManagedEntry, FieldSet>();
/** Parsed field sets by their JSON. The objects of a large set mostly have the same fields, and then share one set. */
const recent = new Map<string, FieldSet>();
const MAX_RECENT = 64;

function parse({ fieldsV1 }: ManagedEntry): FieldSet {
  const text = JSON.stringify(fieldsV1);
  const set = recent.get(text) ?? fromFieldsV1(fieldsV1);
  if (recent.size >= MAX_RECENT) recent.clear();
  recent.set(text, set);
  return set;
}

export function fieldsOf(...entries: readonly ManagedEntry[]): FieldSet {
  const sets = entries.map((entry) => {
    const set = parsed.get(entry) ?? parse(entry);
    parsed.set(entry, set);
    return set;
  });
  return sets.length === 1 && sets[0] ? sets[0] : unionOfFields(...sets);
}

/** A list of one managedFields entry. It is empty if there are no fields, since the server would drop such an entry. */
export function entryFor(
  manager: string,
  operation: 'Apply' | 'Update',
  apiVersion: string,
  fields: FieldSet,
): readonly ManagedEntry[] {
  return fields.size > 0
    ? [{ manager, operation, apiVersion, fieldsType: 'FieldsV1', fieldsV1: toFieldsV1(fields) }]
    : [];
}

export function isApplyEntry(entry: ManagedEntry, manager: string): boolean {
  return entry.manager === manager && entry.operation === 'Apply' && !entry.subresource;
}

export function appliedFieldsOf(entries: readonly ManagedEntry[], manager: string): FieldSet {
  return fieldsOf(...entries.filter((entry) => isApplyEntry(entry, manager)));
}

/** The entries of other writers: not ours, not Kubernetes' own, and not for a subresource such as status or scale. */
export function otherWritersAmong(entries: readonly ManagedEntry[], manager: string): readonly ManagedEntry[] {
  return entries.filter(
    (entry) => !entry.subresource && !isApplyEntry(entry, manager) && !isControlPlane(entry.manager),
  );
}

export function sameOwnership(a: readonly ManagedEntry[], b: readonly ManagedEntry[]): boolean {
  const nameOf = ({ manager, operation, apiVersion, subresource }: ManagedEntry): string =>
    [manager, operation, apiVersion, subresource].join();
  return (
    a.length === b.length &&
    a.every((entry) => b.some((other) => nameOf(entry) === nameOf(other) && sameSet(fieldsOf(entry), fieldsOf(other))))
  );
}

/** Deploy tools that keep their own state. Their fields are adopted only when the user names them with `--from`. */
const TOOLS: readonly (readonly [RegExp, string])[] = [
  [/^argocd/i, 'Argo CD'],
  [/^((kustomize|helm)-controller|flux)/i, 'Flux'],
  [/^helm/i, 'Helm'],
  [/^pulumi/i, 'Pulumi'],
  [/^(terraform|hashicorp|(open)?tofu)/i, 'Terraform'],
];

const OTHERS: Readonly<Record<string, string>> = {
  [CLIENT_SIDE_MANAGER]: 'a client-side `kubectl apply`',
  [UNKNOWN_MANAGER]: 'whoever wrote the object before ownership was tracked',
  [WATCH_ROLLBACK_MANAGER]: 'going back in `watch`',
  'kubectl-set': '`kubectl set`',
  'kubectl-rollout': '`kubectl rollout restart`, `pause` or `resume`',
  'kube-controller-manager': "Kubernetes' own controllers",
};

export function toolOf(manager = ''): string | undefined {
  return TOOLS.find(([pattern]) => pattern.test(manager))?.[1];
}

export function isControlPlane(manager = ''): boolean {
  return /^(kube-(controller-manager|apiserver|scheduler)|kubelet|k3s)$/.test(manager);
}

/** Whether the manager is presumably a controller: it is neither kubectl nor a tool that deploys manifests. */
export function isController(manager: string): boolean {
  return (
    !manager.startsWith('kubectl') && !toolOf(manager) && manager !== DEFAULT_MANAGER && manager !== UNKNOWN_MANAGER
  );
}

/** Whether the entry is from one of kubectl's commands that edit an object in place. */
export function isManualEdit({ manager = '', subresource }: ManagedEntry): boolean {
  return !subresource && /^kubectl-(set|patch|edit|label|annotate|replace)$/.test(manager);
}

/** Who a field manager is, in plain words. */
export function describeManager({ manager = '', operation, subresource }: ManagedEntry): string {
  if (subresource === 'scale') return manager.startsWith('kubectl') ? '`kubectl scale`' : 'an autoscaler';
  if (manager === 'kubectl')
    return operation === 'Apply' ? '`kubectl apply --server-side`' : '`kubectl rollout undo`, or an old kubectl';
  const known = toolOf(manager) ?? (Object.hasOwn(OTHERS, manager) ? OTHERS[manager] : undefined);
  if (known) return known;
  if (/^kubectl-[a-z]+$/.test(manager)) return `\`${manager.replace('-', ' ')}\``;
  return operation === 'Apply' ? 'another server-side apply' : 'another program';
}

/** The tool that manages the object and will revert changes to it, if there is one. */
export function revertingTool(live: KubeObject): string | undefined {
  const { labels = {}, annotations = {} } = live.metadata;
  const tools = managedFieldsOf(live).flatMap((entry) => (entry.subresource ? [] : (toolOf(entry.manager) ?? [])));
  if (labels['kustomize.toolkit.fluxcd.io/name'] || labels['helm.toolkit.fluxcd.io/name']) tools.push('Flux');
  if (annotations['argocd.argoproj.io/tracking-id'] || labels['argocd.argoproj.io/instance']) tools.push('Argo CD');
  // The managed-by label is no proof: `helm template` writes it too.
  if (annotations['meta.helm.sh/release-name']) tools.push('Helm');
  return ['Argo CD', 'Flux', 'Helm'].find((tool) => tools.includes(tool));
}
