import { mapBounded } from '../../cluster/bounded.js';
import type { Api, Resource } from '../../cluster/cluster.js';
import { valueAt } from '../../model/json.js';
import { groupOf, type KubeObject, keyOf } from '../../model/object.js';
import { accountOfToken } from '../../model/references.js';
import type { DeployContext } from './access.js';

const RBAC = 'rbac.authorization.k8s.io';
// The reason in a SelfSubjectAccessReview. Its text is from kubernetes/kubernetes pkg/registry/rbac/validation/rule.go,
// as plugin/pkg/auth/authorizer/rbac quotes it.
const ALLOWED_BY = /allowed by (\w*RoleBinding) "([^"/]+)(?:\/([^"]+))?" of (\w*Role) "([^"]+)"/;

/** Returns the keys of the ServiceAccount, bindings and roles that give this run its permissions. */
export type OwnAccess = () => Promise<ReadonlySet<string>>;

/** A kind of object that the run works on, in one namespace. */
export interface ResourceScope {
  readonly resource: Pick<Resource, 'apiVersion' | 'plural'>;
  readonly namespace: string | undefined;
}

export function grantsAccess(object: KubeObject): boolean {
  const { apiVersion, kind } = object;
  return groupOf(apiVersion) === RBAC || kind === 'ServiceAccount' || accountOfToken(object) !== undefined;
}

/**
 * The user's name as the server knows it. A SelfSubjectReview stores nothing, and by default everyone may create one.
 */
export async function userOf(api: Api, signal: AbortSignal | undefined): Promise<string> {
  const body = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' };
  const review = await api.json({
    method: 'POST',
    path: '/apis/authentication.k8s.io/v1/selfsubjectreviews',
    body,
    signal,
  });
  return String(valueAt(review, 'status', 'userInfo', 'username') ?? 'unknown');
}

/** Asks the server which binding allows each kind of request that the run makes. It asks once, on first use. */
export function ownAccessReaderFor(
  scopes: readonly ResourceScope[],
  { cluster: { api }, options }: DeployContext,
): OwnAccess {
  async function grantOf(verb: string, { resource, namespace }: ResourceScope): Promise<readonly string[]> {
    const resourceAttributes = { verb, group: groupOf(resource.apiVersion), resource: resource.plural, namespace };
    const review = await api.json({
      method: 'POST',
      path: '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews',
      body: { apiVersion: 'authorization.k8s.io/v1', kind: 'SelfSubjectAccessReview', spec: { resourceAttributes } },
      signal: options.signal,
    });
    const [, kind, name = '', home, roleKind = '', role = ''] =
      ALLOWED_BY.exec(String(valueAt(review, 'status', 'reason'))) ?? [];
    const apiVersion = `${RBAC}/v1`;
    if (!kind) return [];
    return [
      keyOf({ apiVersion, kind, name, namespace: home }),
      keyOf({ apiVersion, kind: roleKind, name: role, namespace: roleKind === 'Role' ? home : undefined }),
    ];
  }

  async function read(): Promise<ReadonlySet<string>> {
    const distinct = new Map(
      scopes.map((each) => [`${each.resource.apiVersion} ${each.resource.plural} ${each.namespace}`, each]),
    );
    const questions = [...distinct.values()].flatMap((each) =>
      ['get', 'list', 'patch', 'delete'].map((verb) => [verb, each] as const),
    );
    const grants = await mapBounded(questions, options.concurrency, (question) => grantOf(...question));
    const [, namespace, name] = /^system:serviceaccount:([^:]+):(.+)$/.exec(await userOf(api, options.signal)) ?? [];
    return new Set([
      ...grants.flat(),
      ...(name ? [keyOf({ apiVersion: 'v1', kind: 'ServiceAccount', namespace, name })] : []),
    ]);
  }

  let answer: Promise<ReadonlySet<string>> | undefined;
  return () => {
    answer ??= read();
    return answer;
  };
}
