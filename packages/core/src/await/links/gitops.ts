// Reads what a Flux Kustomization, a Flux HelmRelease or an Argo CD Application says that it has deployed.

import { conditionOf, stringOrEmpty } from '../../model/conditions.js';
import { hookOf } from '../../model/hooks.js';
import { type Json, valueAt } from '../../model/json.js';
import { timeOf, WORKLOAD_KINDS } from '../../model/kinds.js';
import { groupKindOf, type KubeObject, type ObjectRef, refOf, type TypeRef } from '../../model/object.js';
import { itemsAt } from '../../model/references.js';
import type { Evidence } from '../snapshot/evidence.js';

export interface GitOpsState {
  /** The members are deployed to another cluster. */
  readonly isRemote: boolean;
  /** The objects that it manages. `undefined` if its status does not list them. */
  readonly members: readonly ObjectRef[] | undefined;
  /** The hooks of its last operation. They may have been deleted since. */
  readonly hooks: readonly ObjectRef[];
  /** A label selector that finds its workloads before the status lists them. */
  readonly labelled?: { readonly namespace: string | undefined; readonly selector: string };
  readonly sources: readonly GitOpsSource[];
  /** When the current operation began, for kinds whose hooks or sync waves can delay the write of a member. */
  readonly busySince?: number | undefined;
  /** The last operation's error, for when the Ready condition only says that the controller has given up. */
  readonly failure?: string | undefined;
}

/** A source and its revisions. One revision may have several names, such as a chart's version and its digest. */
interface GitOpsSource {
  /** Equal for two objects that follow the same branch of the same repository. */
  readonly id: string | undefined;
  readonly applied: readonly string[];
  readonly attempted: readonly string[];
}

const READERS = new Map<string, (object: KubeObject) => GitOpsState>([
  ['Kustomization.kustomize.toolkit.fluxcd.io', readKustomization],
  ['HelmRelease.helm.toolkit.fluxcd.io', readHelmRelease],
  ['Application.argoproj.io', readApplication],
]);

export function isGitOpsKind(type: TypeRef): boolean {
  return READERS.has(groupKindOf(type));
}

export function gitOpsStateOf(object: KubeObject): GitOpsState | undefined {
  return READERS.get(groupKindOf(object))?.(object);
}

/**
 * The members to check. Hooks may be left over from an earlier operation, so they are included only if the object is
 * not ready.
 */
export function memberRefsOf(
  { members, hooks, labelled }: GitOpsState,
  isReady: boolean,
  evidence: Evidence,
): readonly ObjectRef[] {
  const found = (labelled && !(members && isReady) ? WORKLOAD_KINDS : [])
    .flatMap((kind) => evidence.select(kind, labelled?.namespace, labelled?.selector ?? '', true) ?? [])
    .filter((each) => !each.metadata.deletionTimestamp && !(isReady && hookOf(each)));
  return [...(members ?? []), ...found.map(refOf), ...(isReady ? [] : hooks)];
}

// fluxcd/kustomize-controller, api/v1/kustomization_types.go.
function readKustomization(object: KubeObject): GitOpsState {
  const { metadata, spec, status } = object;
  return {
    isRemote: Boolean(valueAt(spec, 'kubeConfig')),
    members: inventoryOf(object),
    hooks: [],
    sources: [
      {
        id: sourceIdOf(valueAt(spec, 'sourceRef'), metadata.namespace),
        applied: textsAt(status, 'lastAppliedRevision', 'lastAppliedOriginRevision'),
        attempted: textsAt(status, 'lastAttemptedRevision'),
      },
    ],
  };
}

// fluxcd/helm-controller, api/v2 and internal/postrender. The inventory is written only once Helm has finished.
function readHelmRelease(object: KubeObject): GitOpsState {
  const { metadata, spec, status } = object;
  const [latest] = listAt(status, 'history').sort(
    (a, b) => Number(valueAt(b, 'version')) - Number(valueAt(a, 'version')),
  );
  const chart = valueAt(spec, 'chart', 'spec');
  // The chart's version includes the commit only with this strategy and source.
  const followsCommits =
    valueAt(chart, 'reconcileStrategy') === 'Revision' && valueAt(chart, 'sourceRef', 'kind') === 'GitRepository';
  const deployed = valueAt(latest, 'status') === 'deployed' ? textsAt(latest, 'chartVersion', 'ociDigest') : [];
  return {
    isRemote: Boolean(valueAt(spec, 'kubeConfig')),
    members: inventoryOf(object),
    hooks: [],
    busySince: conditionOf(object, 'Ready', 'Unknown')?.time,
    failure: conditionOf(object, 'Released', 'False')?.message,
    labelled: {
      namespace: stringOrEmpty(valueAt(spec, 'targetNamespace')) || metadata.namespace,
      selector: `helm.toolkit.fluxcd.io/name=${metadata.name},helm.toolkit.fluxcd.io/namespace=${metadata.namespace}`,
    },
    sources: [
      {
        id: followsCommits ? sourceIdOf(valueAt(chart, 'sourceRef'), metadata.namespace) : undefined,
        applied: latest ? deployed : textsAt(status, 'lastAppliedRevision'),
        attempted: textsAt(status, 'lastAttemptedRevision', 'lastAttemptedRevisionDigest'),
      },
    ],
  };
}

function sourceIdOf(sourceRef: unknown, ownNamespace: string | undefined): string | undefined {
  const [kind, namespace, name] = ['kind', 'namespace', 'name'].map((field) =>
    stringOrEmpty(valueAt(sourceRef, field)),
  );
  return name ? `${kind}/${namespace || ownNamespace}/${name}` : undefined;
}

/**
 * Parses Flux's inventory. An ID is `NAMESPACE_NAME_GROUP_KIND`. Only the name can contain `_`, as `__` stands for a
 * colon.
 */
function inventoryOf({ status }: KubeObject): readonly ObjectRef[] | undefined {
  if (!valueAt(status, 'inventory')) return undefined;
  return listAt(status, 'inventory', 'entries').flatMap((entry) => {
    const [, namespace, name, group, kind] =
      /^([^_]*)_(.+)_([^_]*)_([^_]+)$/.exec(stringOrEmpty(valueAt(entry, 'id'))) ?? [];
    return refIn({ namespace, name: name?.replaceAll('__', ':'), group, kind, version: valueAt(entry, 'v') });
  });
}

// argoproj/argo-cd, pkg/apis/application/v1alpha1.
function readApplication({ spec, status }: KubeObject): GitOpsState {
  const server = stringOrEmpty(valueAt(spec, 'destination', 'server'));
  const name = stringOrEmpty(valueAt(spec, 'destination', 'name'));
  const operation = valueAt(status, 'operationState');
  const result = valueAt(operation, 'syncResult');
  const resources = listAt(status, 'resources').filter((each) => !valueAt(each, 'requiresPruning'));
  const isMultiSource = listAt(spec, 'sources').length > 0;
  const revisionIn = (state: unknown, index: number): readonly string[] =>
    [stringOrEmpty(isMultiSource ? listAt(state, 'revisions')[index] : valueAt(state, 'revision')) || []].flat();
  // `sync.revision` is the revision that the cluster was compared with. It is deployed only if the status is Synced.
  const synced = valueAt(status, 'sync', 'status') === 'Synced' ? valueAt(status, 'sync') : undefined;
  return {
    isRemote: server ? !IN_CLUSTER.test(server) : name !== '' && !IN_CLUSTER.test(name),
    members: valueAt(status, 'resources')
      ? resources.filter((each) => !valueAt(each, 'hook')).flatMap(refIn)
      : undefined,
    busySince:
      valueAt(operation, 'phase') === 'Running' ? timeOf(stringOrEmpty(valueAt(operation, 'startedAt'))) : undefined,
    hooks: [...resources, ...listAt(result, 'resources')]
      .filter((each) => valueAt(each, 'hook') || valueAt(each, 'hookType'))
      .flatMap(refIn),
    sources: (isMultiSource ? listAt(spec, 'sources') : [valueAt(spec, 'source')]).map((source, index) => {
      const [repository, branch = 'HEAD'] = textsAt(source, 'repoURL', 'targetRevision');
      return {
        id: repository && !valueAt(source, 'chart') ? `${repository.replace(/(\.git)?\/?$/, '')} ${branch}` : undefined,
        applied: revisionIn(synced, index),
        attempted: revisionIn(result, index),
      };
    }),
  };
}

/** The address and the name under which Argo CD knows the cluster that it runs in. */
export const IN_CLUSTER = /^(https:\/\/kubernetes\.default\.svc(\.cluster\.local)?(:443)?\/?|in-cluster)$/;

function refIn(entry: unknown): readonly ObjectRef[] {
  const text = (field: string): string => stringOrEmpty(valueAt(entry, field));
  if (!text('version') || !text('kind') || !text('name')) return [];
  const apiVersion = textsAt(entry, 'group', 'version').join('/');
  const namespace = text('namespace');
  return [{ apiVersion, kind: text('kind'), ...(namespace && { namespace }), name: text('name') }];
}

function listAt(value: unknown, ...path: string[]): Json[] {
  return itemsAt(value, [], ...path).map(({ item }) => item);
}

/** The values of those fields that are set. */
function textsAt(value: unknown, ...fields: readonly string[]): readonly string[] {
  return fields.flatMap((field) => stringOrEmpty(valueAt(value, field)) || []);
}
