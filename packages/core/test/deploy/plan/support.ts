// A release "shop" in the namespace "shop", and the survey that a server would give of it.
import { membershipOf } from '../../../src/deploy/ownership/address.js';
import { desiredStateForRelease, planApply } from '../../../src/deploy/plan/apply.js';
import { differsInContent } from '../../../src/deploy/plan/changes.js';
import { stageOf } from '../../../src/deploy/plan/order.js';
import { NO_RECORD } from '../../../src/deploy/record/record.js';
import { Masker } from '../../../src/mask/masker.js';
import { hookOf } from '../../../src/model/hooks.js';
import { withMembership } from '../../../src/model/membership.js';
import { keyOf, keyOfObject, refOf } from '../../../src/model/object.js';
import { object, START } from '../../support/objects.js';

export const ADDRESS = { name: 'shop', namespace: 'shop' };
export const MEMBERSHIP = membershipOf(ADDRESS);
export const MANAGER = 'rollout-await';
export const SCOPE = { namespace: 'shop', namespaceIsExplicit: true };
export const CONTEXT = { masker: new Masker(), now: START };

export const map = (name, metadata = {}, fields = {}) => object('v1', 'ConfigMap', name, { metadata, ...fields });
export const maps = (names, namespace = 'shop') => names.split(' ').map((name) => map(name, { namespace }));
export const annotated = (base, annotations) => ({ ...base, metadata: { ...base.metadata, annotations } });
export const marked = (base, membership = MEMBERSHIP) => withMembership(base, membership, hookOf(base) !== undefined);

export function memberOf(base, more = {}) {
  return { ...refOf(base), uid: base.metadata.uid, manager: MANAGER, ownership: { state: 'created' }, ...more };
}

export function revision(number, action = 'upgrade', outcome = 'ready', more = {}) {
  const changes = { created: 0, updated: 0, deleted: 0, objects: [] };
  const content = { id: `${number}`, digest: `${number}` };
  return { revision: number, action, outcome, changes, manager: MANAGER, content, ...more };
}

/** The release after one good revision of these objects. */
export function storedWith(objects, record = {}) {
  const revisions = [revision(1, 'install')];
  const members = objects.filter((each) => !hookOf(each)).map((each) => memberOf(each));
  return {
    address: ADDRESS,
    record: { ...NO_RECORD, isInstalled: true, members, revisions, ...record },
    revision: revisions[0],
    manifests: objects,
  };
}

/** The server has the `live` objects, stores what it is sent, and refuses nothing. */
export function surveyOf({ manifests, dropped, membership }, live) {
  const byKey = new Map(live.map((each) => [keyOfObject(each), each]));
  const objects = manifests.map(({ events, ...manifest }) => {
    const key = keyOfObject(manifest.object);
    const desired = membership ? marked(manifest.object) : manifest.object;
    const now = byKey.get(key);
    const change = !now ? 'created' : differsInContent(now, desired) ? 'updated' : 'unchanged';
    const position = { stage: stageOf(desired), prerequisites: [], gates: [] };
    const check = { live: now, desired, after: desired, change, conflicts: [] };
    return { key, manifest, desired, hook: hookOf(desired), events, ...position, check };
  });
  const readOf = (member) =>
    byKey.has(keyOf(member)) ? { is: 'present', live: byKey.get(keyOf(member)) } : { is: 'absent' };
  return {
    objects,
    dropped: dropped.map((member) => ({ member, read: readOf(member) })),
    blockingPods: new Map(),
    problems: [],
  };
}

/** The plan of an apply. By default the cluster has what the stored revision has. */
export function applyPlan(
  stored,
  set,
  {
    live = stored.manifests.map((each) => marked(each)),
    emptySource = undefined,
    skippedPath = undefined,
    now = START,
    ...options
  } = {},
) {
  const manifests = set.map((each) => ({ object: each, emptySource, skippedPath }));
  const desired = desiredStateForRelease(manifests, stored, [], SCOPE, options);
  return planApply(desired, surveyOf(desired, live), { ...CONTEXT, now, ...options });
}

/** The steps that change something, as `write a`. */
export function stepsOf({ phases }) {
  return phases.flat().flatMap(({ action, ref }) => (action === 'wait' ? [] : `${action} ${ref.name}`));
}
