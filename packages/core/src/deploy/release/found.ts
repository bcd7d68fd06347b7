import { holdsData } from '../../model/keep.js';
import { isKind, JOB, templateOf } from '../../model/kinds.js';
import { marksOf } from '../../model/membership.js';
import { type KubeObject, keyOf } from '../../model/object.js';
import { manifestAsFound } from '../ownership/found.js';
import { RECREATE } from '../plan/immutable.js';
import type { Plan } from '../plan/plan.js';
import type { ReleaseRecord } from '../record/record.js';
import type { Checked } from '../survey/check-set.js';
import { helmReleaseOf } from './helm.js';

/** The objects of the set that exist, and are not members yet. */
export function newcomersIn({ objects, scheme }: Plan, { members }: ReleaseRecord): readonly Checked[] {
  const uids = new Set(members.map(({ uid }) => uid));
  const unseen = new Set(members.filter(({ uid }) => uid === undefined).map(keyOf));
  return [...objects.values()].filter(({ item, check: { live } }) => {
    if (!live || item.hook) return false;
    return marksOf(live).id !== scheme.membership?.id || !(unseen.has(item.key) || uids.has(live.metadata.uid));
  });
}

/** The manifest that would put it back as it is now. */
export function asFound({ check }: Checked, manager: string): KubeObject {
  const { live, desired, handover } = check;
  const found = manifestAsFound(live as KubeObject, desired, handover, manager);
  // What the apply may create again, the way back must be allowed to.
  const recreate = desired.metadata.annotations?.[RECREATE];
  if (!recreate || !check.recreates) return found;
  return {
    ...found,
    metadata: { ...found.metadata, annotations: { ...found.metadata.annotations, [RECREATE]: recreate } },
  };
}

/** Whether it shows that the application is installed already. */
export function showsInstallation(live: KubeObject): boolean {
  return (
    (templateOf(live) !== undefined && !isKind(live, JOB)) || (!holdsData(live) && helmReleaseOf(live) !== undefined)
  );
}
