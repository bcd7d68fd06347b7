import { pointersOf } from '../../await/links/backends.js';
import { type Candidate, candidatesIn, type Service } from '../../await/links/selection.js';
import { QUOTA } from '../../model/kinds.js';
import { groupBy } from '../../model/multimap.js';
import { groupKindOf, labelOf, refOf } from '../../model/object.js';
import type { Omen } from '../../model/omen.js';
import { changeOf } from '../survey/check-object.js';
import type { Checked } from '../survey/check-set.js';
import type { Registries } from '../survey/registry/registries.js';
import { type Admission, Admitter } from './admission.js';
import type { Foresight } from './foresight.js';
import { imageFaults } from './images.js';
import { manifestFaults } from './manifest-faults.js';
import { type Node, nodeFault, nodesFitting } from './nodes.js';
import { classFault, referenceFaults } from './references.js';
import { withDefaults } from './resources.js';
import { roomFaults } from './room.js';
import { type Subject, subjectOf } from './subject.js';
import { pointerFaults, serviceFaults } from './traffic.js';

export type Omens = readonly (readonly [key: string, omen: Omen])[];

/** The set's objects in one namespace. */
interface Group {
  readonly namespace: string | undefined;
  readonly members: readonly Checked[];
  readonly foresight: Foresight;
}

/** Everything that can be foreseen of the set. Its namespaces are examined side by side. */
export async function examine(foresight: Foresight, registries: Registries | undefined): Promise<Omens> {
  const admitter = new Admitter(foresight);
  const accepted = foresight.set.filter(({ check, unchecked }) => unchecked || !check.refusal);
  const groups = groupBy(accepted, ({ item }) => item.desired.metadata.namespace);
  const results = Array.from(groups, async ([namespace, members]) => {
    const group = { namespace, members, foresight };
    const { omens, admissions } = await examineWorkloads(group, admitter, registries);
    return [...omens, ...(await examineOthers(group, admissions))];
  });
  return (await Promise.all(results)).flat();
}

async function examineWorkloads(
  { namespace, members, foresight }: Group,
  admitter: Admitter,
  registries: Registries | undefined,
): Promise<{ omens: Omens; admissions: ReadonlyMap<Subject, Admission> }> {
  const admissions = new Map<Subject, Admission>();
  const subjects = members.flatMap(
    ({ item, check }) => subjectOf(item.key, check.live, check.after, check.recreates === true) ?? [],
  );
  if (subjects.length === 0) return { omens: [], admissions };
  // Asked for now, so that they do not queue behind the pods.
  const [listing, quotas] = [
    foresight.list<Node>({ apiVersion: 'v1', kind: 'Node' }),
    foresight.list(QUOTA, namespace),
  ];

  async function omensOf(given: Subject): Promise<readonly Omen[]> {
    const subject = given.after.kind === 'DaemonSet' ? onItsNodes(given, await listing) : given;
    if (subject.replicas === 0) return manifestFaults(subject, undefined);
    const [admission, references, nodes = []] = await Promise.all([
      admitter.admit(subject),
      referenceFaults(subject, foresight),
      listing,
      quotas,
    ]);
    admissions.set(subject, admission);
    const spec = admission.admitted ?? withDefaults(subject.spec, []);
    const images = registries ? await imageFaults(subject, spec, nodes, registries, foresight) : [];
    const onNodes = (nodes.length > 0 && nodeFault(subject, spec, nodes)) || [];
    return [manifestFaults(subject, admission.admitted), admission.omens, references, images, onNodes].flat();
  }
  const own = await Promise.all(
    subjects.map(async (subject) => (await omensOf(subject)).map((omen) => [subject.key, omen] as const)),
  );
  const ofRoom = await roomFaults(namespace, admissions, foresight);
  return { omens: [...own.flat(), ...ofRoom.map(([{ key }, omen]) => [key, omen] as const)], admissions };
}

/** A DaemonSet has a pod for each node that it fits, which may be none. */
function onItsNodes(subject: Subject, nodes: readonly Node[] | undefined): Subject {
  return nodes ? { ...subject, replicas: nodesFitting(subject.spec, nodes).length } : subject;
}

/** Services, claims and what points at others, where the run changes them or what they depend on. */
async function examineOthers(
  { namespace, members, foresight }: Group,
  admissions: ReadonlyMap<Subject, Admission>,
): Promise<Omens> {
  // A webhook may add the very label or port that a Service names.
  const injected = Array.from(
    admissions,
    ([{ after, template }, { admitted }]): Candidate => ({
      label: labelOf(refOf(after)),
      template: { ...template, spec: admitted ?? template.spec },
    }),
  );
  const candidates = [...candidatesIn(members.map(({ check }) => check.after)), ...injected];
  const prunes = foresight.prunedIn(namespace).length > 0;
  const changesService = foresight.changing('Service', namespace).length > 0;

  async function omensOf({ item, check }: Checked): Promise<readonly Omen[]> {
    const [{ after, live }, kind] = [check, groupKindOf(item.desired)];
    const isAffected = (byOthers: boolean): boolean => byOthers || prunes || changeOf(check, item) !== 'unchanged';
    if (kind === 'Service')
      return isAffected(admissions.size > 0) ? serviceFaults(after as Service, candidates, foresight) : [];
    if (kind === 'PersistentVolumeClaim')
      return [(!live && (await classFault(after, ['spec', 'storageClassName'], foresight))) || []].flat();
    return pointersOf(after).length > 0 && isAffected(changesService) ? pointerFaults(after, foresight) : [];
  }
  const omens = members.map(async (each) => (await omensOf(each)).map((omen) => [each.item.key, omen] as const));
  return (await Promise.all(omens)).flat();
}
