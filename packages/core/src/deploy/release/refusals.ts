import { hasStatus, InputError } from '../../model/errors.js';
import { type Json, valueAt } from '../../model/json.js';
import { groupKindOf, type KubeObject, keyOf, labelOf, refOf } from '../../model/object.js';
import type { Problem } from '../../model/report.js';
import { count, kubectl } from '../../model/text.js';
import type { Plan } from '../plan/plan.js';
import type { Member } from '../record/record.js';
import { OwnResource, SECRETS } from '../record/resource.js';
import { ID_LABEL, type Store, TOOLING } from '../record/store.js';
import type { Run } from '../survey/access.js';

const FEW = 5;

/** A set that has lost most of its objects is more often a broken render than a wish. */
export function refuseMassPrune({ objects, removals }: Plan, members: readonly Member[]): void {
  // What failed revisions have left behind, and what was dropped and kept long ago, say nothing of the set's size.
  const proven = members.filter(({ isOnTrial }) => !isOnTrial);
  const before = (proven.length > 0 ? proven : members).filter(
    (member) => !member.standing || objects.has(keyOf(member)) || removals.has(keyOf(member)),
  );
  const names = before.filter((member) => removals.has(keyOf(member))).map(labelOf);
  const left = [...objects.values()].filter(({ item }) => !item.hook).length;
  if (names.length <= FEW || left * 2 >= before.length) return;
  throw new InputError(
    `this set would delete ${names.length} of the release's ${count(before.length, 'object')} (${names.slice(0, 3).join(', ')} and more). Check that the files are whole. If they are, pass --allow-mass-prune.`,
  );
}

/** `kubectl apply --applyset=NAME` would go on pruning a set that has the release's name. */
export async function refuseNamesake({ address }: Store, { cluster, options }: Run): Promise<void> {
  const secret = await new OwnResource(cluster.api, SECRETS, address.namespace)
    .get(address.name, options.signal)
    .catch((error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
      return undefined;
    });
  if (!secret?.metadata.labels?.[ID_LABEL]) return;
  const tool = secret.metadata.annotations?.[TOOLING]?.split('/')[0] ?? 'another tool';
  throw new InputError(
    `"${address.name}" is already the name of an ApplySet that belongs to ${tool} (secret/${address.name}). Choose another name, or pass --adopt to take over its objects.`,
  );
}

/** What only one object can have at a time. */
function claimsOf(object: KubeObject): readonly string[] {
  const each = (list: string, field: string): readonly Json[] => {
    const items = valueAt(object, 'spec', list);
    return Array.isArray(items) ? items.flatMap((item) => valueAt(item, field) ?? []) : [];
  };
  if (groupKindOf(object) === 'Ingress.networking.k8s.io')
    return each('rules', 'host').map((host) => `the host ${host}`);
  if (groupKindOf(object) !== 'Service') return [];
  const address = valueAt(object, 'spec', 'clusterIP');
  const ports = [...each('ports', 'nodePort'), valueAt(object, 'spec', 'healthCheckNodePort')].filter(Boolean);
  return [
    ...ports.map((port) => `the node port ${port}`),
    ...(address && address !== 'None' ? [`the address ${address}`] : []),
  ];
}

/** Pruning comes last, so a dropped object can be in the way of its successor. The refusal then says so. */
export function withPredecessorsNamed(plan: Plan, hintFlags: readonly string[]): Plan {
  const explained = (problem: Problem): Problem => {
    const { item, check } = plan.objects.get(keyOf(problem)) ?? {};
    if (!item || !check?.refusal) return problem;
    const wanted = claimsOf(item.desired).filter((claim) => problem.message.includes(claim.split(' ').at(-1) ?? ''));
    for (const { live } of plan.removals.values()) {
      const claim = claimsOf(live).find((each) => wanted.includes(each));
      if (!claim) continue;
      const label = labelOf(refOf(live));
      const command = kubectl(live.metadata.namespace, 'delete', label, ...hintFlags);
      return {
        ...problem,
        advice: `${label} holds ${claim}, and is pruned only after the rollout. Delete it first, and apply again: ${command}`,
      };
    }
    return problem;
  };
  return { ...plan, problems: plan.problems.map(explained) };
}
