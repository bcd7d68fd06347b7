import type { V1Role, V1RoleBinding } from '@kubernetes/client-node';
import { hintFor } from '../../model/hint.js';
import { type Kind, SERVICE_ACCOUNT, type Typed } from '../../model/kinds.js';
import { errorLinesOf } from '../../model/log-excerpt.js';
import { API_REFUSAL } from '../../model/log-lines.js';
import { labelOf, type ObjectRef, refOf } from '../../model/object.js';
import { listText, sentenceOf } from '../../model/text.js';
import { findReferenced } from '../links/lookup.js';
import type { Evidence } from '../snapshot/evidence.js';
import type { CauseLink, PodContext, PodFinding } from './pod-finding.js';

const RBAC = 'rbac.authorization.k8s.io/v1';
type Binding = Typed<V1RoleBinding>;
const ROLE_BINDING: Kind<Binding> = { apiVersion: RBAC, kind: 'RoleBinding' };
const CLUSTER_ROLE_BINDING: Kind<Binding> = { apiVersion: RBAC, kind: 'ClusterRoleBinding' };

interface Request {
  readonly verb: string;
  readonly resource: string;
  readonly group: string;
  /** The namespace of the request. Absent for a cluster-wide request. */
  readonly scope: string | undefined;
}

/** How the Python and Java clients and kubectl report a 403, sometimes without the server's message. */
const CLIENT_REFUSAL = /(Api|KubernetesClient)Exception.*(\b403\b|Forbidden)|Error from server \(Forbidden\)/;
/** The error with which a controller exits when it may not list a resource. */
const CACHE_SYNC_FAILURE = /caches? (to )?(be )?sync|sync \S* ?cache/i;

/**
 * Explains an RBAC denial in a container's log. The result has advice only if the denial is why the container failed.
 */
export function forbiddenLink({ logs = [] }: PodFinding, { pod, evidence }: PodContext): CauseLink | undefined {
  const { namespace = '' } = pod.metadata;
  const name = pod.spec?.serviceAccountName ?? 'default';
  const denial = logs.map((line) => API_REFUSAL.exec(line)?.groups).findLast(Boolean);
  if (
    denial ? denial.namespace !== namespace || denial.account !== name : !logs.some((line) => CLIENT_REFUSAL.test(line))
  )
    return undefined;
  const request = denial?.resource ? (denial as unknown as Request) : undefined;
  const account = { ...SERVICE_ACCOUNT, namespace, name };
  const where = request?.scope ? `in namespace "${request.scope}"` : 'across the cluster';
  const refusal = `${labelOf(account)} was ${request ? `not allowed to ${request.verb} ${request.resource}${request.group && `.${request.group}`} ${where}` : 'refused by the API server'}`;
  const isDecisive = errorLinesOf(logs).some((line) =>
    [API_REFUSAL, CLIENT_REFUSAL, CACHE_SYNC_FAILURE].some((each) => each.test(line)),
  );
  if (!isDecisive) return { message: `earlier in its log, ${refusal}` };
  const { facts, path, isAllowed } = bindingsOf(account, request, evidence);
  const remedy = `Allow that in a ${request && !request.scope ? 'ClusterRole' : 'Role'} that is bound to it${name === 'default' ? ', or name another account in serviceAccountName' : ''}`;
  return {
    message: [refusal, ...facts].map(sentenceOf).join('\n'),
    advice: `${isAllowed ? 'That is allowed now, so its next try should pass' : remedy}. To see what it may do here`,
    // A log may contain a Secret's value, so no text from it is put into a command or a request.
    hint: hintFor('auth', 'can-i', { namespace }, '--list', `--as=system:serviceaccount:${namespace}:${name}`),
    path: [account, ...path],
  };
}

/** Describes the bindings that name a ServiceAccount, and whether any of them allows the request now. */
function bindingsOf(
  { namespace = '', name }: ObjectRef,
  request: Request | undefined,
  evidence: Evidence,
): { readonly facts: readonly string[]; readonly path: readonly ObjectRef[]; readonly isAllowed: boolean } {
  const lists = [evidence.select(ROLE_BINDING, namespace, ''), evidence.select(CLUSTER_ROLE_BINDING, undefined, '')];
  const naming = lists.flatMap((each) => each ?? []).filter((binding) => namespacesBound(binding, name).length > 0);
  const bindings = naming.filter((binding) => namespacesBound(binding, name).includes(namespace));
  const states = bindings.map((binding) => ({ binding, ...stateOf(binding, request, evidence) }));
  const wrongNamespace = naming.find(
    (binding) => binding.metadata.namespace === namespace && !bindings.includes(binding),
  );
  const facts = [
    ...states
      .slice(0, 3)
      .map(({ binding, role, text }) => `${labelOf(refOf(binding))} gives it ${labelOf(role)}${text}`),
    ...(bindings.length === 0 && lists[0]
      ? [`no RoleBinding in its namespace${lists[1] ? ', and no ClusterRoleBinding,' : ''} names it`]
      : []),
    ...(wrongNamespace ? [`${labelOf(refOf(wrongNamespace))} names an account "${name}" in another namespace`] : []),
  ];
  const [first] = states;
  return {
    facts,
    path: first ? [refOf(first.binding), first.role] : [],
    isAllowed: states.some((each) => each.isAllowed),
  };
}

/** The namespaces in which the binding names a ServiceAccount with this name. */
function namespacesBound({ metadata, subjects = [] }: Binding, account: string): readonly string[] {
  return subjects.flatMap(({ kind, name, namespace = metadata.namespace ?? '' }) =>
    kind === SERVICE_ACCOUNT.kind && name === account ? namespace : [],
  );
}

/** Whether one binding's role allows the request. `text` continues a sentence that ends in the role's name. */
function stateOf(
  binding: Binding,
  request: Request | undefined,
  evidence: Evidence,
): { readonly role: ObjectRef; readonly text: string; readonly isAllowed?: boolean } {
  const { kind, name } = binding.roleRef;
  const { namespace } = binding.metadata;
  const role = { apiVersion: RBAC, kind, name, ...(kind === 'Role' && { namespace }) };
  const found = findReferenced(role, evidence) as Typed<V1Role> | null | undefined;
  if (!found || !request) return { role, text: found === null ? ', which does not exist' : '' };
  const has = (list: readonly string[] = [], value: string): boolean => list.includes(value) || list.includes('*');
  const rules = (found.rules ?? []).filter(
    ({ apiGroups, resources }) => has(apiGroups, request.group) && has(resources, request.resource),
  );
  const allowing = rules.filter(({ verbs }) => has(verbs, request.verb));
  if (rules.length === 0) return { role, text: `, which has no rule for ${request.resource} in that API group` };
  if (allowing.length === 0)
    return { role, text: `, which allows only ${listText([...new Set(rules.flatMap(({ verbs }) => verbs))], 6)}` };
  if (namespace && namespace !== request.scope) return { role, text: `, but only in namespace "${namespace}"` };
  if (allowing.every(({ resourceNames }) => resourceNames?.length))
    return { role, text: ', which allows that only for certain names' };
  return { role, text: ', which allows that', isAllowed: true };
}
