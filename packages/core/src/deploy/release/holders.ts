import { groupKindOf, type KubeObject, labelOf, refOf } from '../../model/object.js';
import type { KeptObject } from '../../model/report.js';
import { CRD, definedKind } from '../plan/prerequisites.js';
import { kept } from '../survey/sparing.js';

/** The names under which an object can take others along: as their owner, their namespace or their definition. */
function rolesOf(object: KubeObject): readonly string[] {
  const [kind, { uid, name }] = [groupKindOf(object), object.metadata];
  return [
    `owner ${uid}`,
    ...(kind === 'Namespace' ? [`namespace ${name}`] : []),
    ...(kind === CRD ? [`kind ${definedKind(object)}`] : []),
  ];
}

function dependenciesOf(object: KubeObject): readonly string[] {
  const { ownerReferences = [], namespace } = object.metadata;
  return [...ownerReferences.map(({ uid }) => `owner ${uid}`), `namespace ${namespace}`, `kind ${groupKindOf(object)}`];
}

/** Those of the objects to delete that would take along one that is meant to stay, or the release's record. */
export function holdersAmong(
  going: readonly KubeObject[],
  staying: readonly KubeObject[],
  home: string | undefined,
): ReadonlyMap<KubeObject, KeptObject> {
  const byRole = new Map(going.flatMap((object) => rolesOf(object).map((role) => [role, object] as const)));
  const holders = new Map<KubeObject, KeptObject>();
  const ownNamespace = byRole.get(`namespace ${home}`);
  if (ownNamespace) holders.set(ownNamespace, kept(refOf(ownNamespace), 'Data', "it is the release's own namespace"));
  // The list grows as it is walked, since a holder stays too.
  const all = [...staying];
  for (const object of all) {
    for (const holder of dependenciesOf(object).flatMap((role) => byRole.get(role) ?? [])) {
      if (holders.has(holder)) continue;
      holders.set(holder, kept(refOf(holder), 'Data', `${labelOf(refOf(object))} would go with it`));
      all.push(holder);
    }
  }
  return holders;
}
