import type { V1Role, V1RoleBinding } from '@kubernetes/client-node';
import { hintFor } from '../../model/hint.js';
import type { Kind, Typed } from '../../model/kinds.js';
import { SERVICE_ACCOUNT } from '../../model/kinds.js';
import { API_REFUSAL } from '../../model/log-excerpt.js';
import type { ObjectRef } from '../../model/object.js';
import { labelOf, refOf } from '../../model/object.js';
import { sentenceOf } from '../../model/text.js';
import { follow, listText } from '../links/lookup.js';
import type { Evidence } from '../snapshot/evidence.js';
import type { PodContext } from './pod-context.js';
import type { Link, PodFinding } from './pod-finding.js';

const RBAC = 'rbac.authorization.k8s.io/v1';
type Binding = Typed<V1RoleBinding>;
const ROLE_BINDING: Kind<Binding> = { apiVersion: RBAC, kind: 'RoleBinding' };
const CLUSTER_ROLE_BINDING: Kind<Binding> = { apiVersion: RBAC, kind: 'ClusterRoleBinding' };

interface Request {
  readonly namespace: string;
  readonly account: string;
  readonly verb: string;
  readonly resource: string;
  readonly group: string;
  /** The namespace that it was made in, if any. */
  readonly scope: string | undefined;
}

export function forbiddenLink({ logs = [] }: PodFinding, { pod, evidence }: PodContext): Link | undefined {
  const request = logs.map((line) => API_REFUSAL.exec(line)?.groups).findLast(Boolean) as Request | undefined;
  if (!request || request.namespace !== pod.metadata.namespace) return undefined;
  const { namespace, account, verb, resource, group, scope } = request;
  const accountRef = { ...SERVICE_ACCOUNT, namespace, name: account };
  const lists = [
    ...[...new Set([scope ?? namespace, namespace])].map((each) => evidence.select(ROLE_BINDING, each, '')),
    evidence.select(CLUSTER_ROLE_BINDING, undefined, ''),
  ];
  const all = lists.flatMap((each) => each ?? []);
  const bindings = all.filter((binding) => namespacesBound(binding, account).includes(namespace));
  const states = bindings.map((binding) => ({ binding, ...stateOf(binding, request, evidence) }));
  const misaddressed = all.find(
    (binding) =>
      binding.metadata.namespace === namespace &&
      !bindings.includes(binding) &&
      namespacesBound(binding, account).length > 0,
  );
  const facts = [
    ...states
      .slice(0, 3)
      .map(({ binding, role, text }) => `${labelOf(refOf(binding))} gives it ${labelOf(role)}${text}`),
    ...(bindings.length === 0 && lists[0] ? [lists.at(-1) ? 'no binding names it' : 'no RoleBinding names it'] : []),
    ...(misaddressed ? [`${labelOf(refOf(misaddressed))} names an account "${account}" in another namespace`] : []),
  ];
  const [type, subresource] = resource.split('/');
  const where = scope ? `in namespace "${scope}"` : 'across the cluster';
  const isAllowed = states.some((each) => each.isAllowed);
  const [first] = states;
  const remedy = `Allow that in a ${scope ? 'Role' : 'ClusterRole'} that is bound to it${account === 'default' ? ', or name another account in serviceAccountName' : ''}`;
  return {
    message: [`${labelOf(accountRef)} was refused to ${verb} ${resource}${group && `.${group}`} ${where}`, ...facts]
      .map(sentenceOf)
      .join('\n'),
    advice: `${isAllowed ? 'That is allowed now, so its next try should pass' : remedy}. To check`,
    hint: hintFor(
      `auth can-i ${verb}`,
      `${type}${group && `.${group}`}`,
      { namespace: scope },
      ...(subresource ? [`--subresource=${subresource}`] : []),
      `--as=system:serviceaccount:${namespace}:${account}`,
      ...(scope ? [] : ['-A']),
    ),
    path: [accountRef, ...(first ? [refOf(first.binding), first.role] : [])],
  };
}

/** The namespaces of the accounts of this name that it binds. */
function namespacesBound({ metadata, subjects = [] }: Binding, account: string): readonly string[] {
  return subjects.flatMap(({ kind, name, namespace = metadata.namespace ?? '' }) =>
    kind === SERVICE_ACCOUNT.kind && name === account ? namespace : [],
  );
}

function stateOf(
  binding: Binding,
  request: Request,
  evidence: Evidence,
): { readonly role: ObjectRef; readonly text: string; readonly isAllowed?: boolean } {
  const { kind, name } = binding.roleRef;
  const { namespace } = binding.metadata;
  const role = { apiVersion: RBAC, kind, name, ...(kind === 'Role' && { namespace }) };
  const found = follow(role, evidence) as Typed<V1Role> | null | undefined;
  if (!found) return { role, text: found === null ? ', which does not exist' : '' };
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
