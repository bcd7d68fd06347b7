import { revisionHashOf } from '../../await/readiness/history.js';
import { hasStatus } from '../../model/errors.js';
import { hookOf } from '../../model/hooks.js';
import { type Json, sameJson, valueAt } from '../../model/json.js';
import { runsToAnEnd, templateOf } from '../../model/kinds.js';
import type { Manifest } from '../../model/manifest.js';
import { groupKindOf, type KubeObject, keyOf, labelOf, refOf } from '../../model/object.js';
import { quantityOf } from '../../model/quantity.js';
import type { Problem } from '../../model/report.js';
import { idOf } from '../ownership/field-set.js';
import { withoutFields } from '../ownership/fields.js';
import { entriesOf, fieldsOf, isController } from '../ownership/managers.js';
import { REPLICAS } from '../ownership/traps.js';
import type { Blockage, Plan } from '../plan/plan.js';
import { accessTo, type Run } from '../survey/access.js';
import { brokenPodsOf, waitsOnBrokenPods } from '../survey/blocking-pods.js';
import type { Checked } from '../survey/check-set.js';
import { checkWrites } from '../survey/plan-apply.js';
import type { Scheme } from '../survey/scheme.js';
import { PODS } from '../survey/sparing.js';
import { sight } from './live-members.js';
import { deniedDeletion } from './plan-removals.js';

const IMMUTABLE_ADVICE =
  'A rollback cannot undo this. Apply files that keep the present value, or that have the object created again';

/** Checks the writes that go back to earlier manifests, less all that going back must not undo. */
export async function checkReturn(
  manifests: readonly Manifest[],
  run: Run,
  scheme: Scheme,
  whyNotOurs: (live: KubeObject) => string | undefined,
): Promise<Plan> {
  const members = manifests.filter(({ object }) => !hookOf(object));
  const sightings = await sight(
    members.map(({ object }) => refOf(object)),
    run,
  );
  const leftOut = new Set(scheme.leftOut);
  const adjusted = members.flatMap(({ object }, index) => {
    const live = sightings[index]?.found?.live;
    const reason = runsToAnEnd(object) ? 'a rollback runs no Job again' : live && whyNotOurs(live);
    if (!reason) return { object: live ? withLiveSize(withLiveCount(object, live, run), live, run) : object };
    run.warn(`${labelOf(refOf(object))} is left as it is: ${reason}`);
    leftOut.add(keyOf(refOf(object)));
    return [];
  });
  const hooks = manifests.filter(({ object }) => hookOf(object));
  // They were stored with their namespaces, whatever -n says now.
  const anywhere = { ...run, cluster: { ...run.cluster, namespaceIsExplicit: false } };
  const plan = await checkWrites([...adjusted, ...hooks], anywhere, { ...scheme, leftOut });
  const problems = plan.problems.map((each) =>
    each.reason === 'Immutable' ? { ...each, advice: IMMUTABLE_ADVICE } : each,
  );
  const blockingPods = new Map<string, Blockage>();
  for (const checked of plan.objects.values()) {
    const pods = await podsInTheWay(checked, run, problems);
    if (pods) blockingPods.set(checked.item.key, pods);
  }
  return { ...plan, problems, blockingPods };
}

/** Whoever scaled it, an autoscaler or a person on call, knew better than the old manifest. */
function withLiveCount(object: KubeObject, live: KubeObject, { warn }: Run): KubeObject {
  const [stored, now] = [object, live].map((each) => valueAt(each, 'spec', 'replicas'));
  const isScaled = entriesOf(live).some(
    (entry) =>
      entry.operation === 'Update' &&
      fieldsOf(entry).has(idOf(REPLICAS)) &&
      (entry.subresource === 'scale' || isController(entry.manager ?? '')),
  );
  if (stored === undefined || stored === now || !isScaled) return object;
  warn(`${labelOf(refOf(object))} keeps the ${now} replicas that it was scaled to`);
  return withoutFields(object, new Set([idOf(REPLICAS)]));
}

function withLiveSize(object: KubeObject, live: KubeObject, { warn }: Run): KubeObject {
  if (groupKindOf(object) !== 'PersistentVolumeClaim') return object;
  const [stored, storage] = [object, live].map((each) => valueAt(each, 'spec', 'resources', 'requests', 'storage'));
  if (!(quantityOf(storage) > quantityOf(stored))) return object;
  warn(`${labelOf(refOf(object))} stays at ${storage}, since a claim cannot shrink`);
  const at = (...path: readonly string[]): object => valueAt(object, 'spec', ...path) as object;
  const resources = { ...at('resources'), requests: { ...at('resources', 'requests'), storage: storage as Json } };
  return { ...object, spec: { ...at(), resources } };
}

/** `undefined` where no pod can be in the way. The list may be empty, since a pod can break after the check. */
async function podsInTheWay({ item, check }: Checked, run: Run, problems: Problem[]): Promise<Blockage | undefined> {
  const { live, after, recreates } = check;
  if (!live || recreates || !waitsOnBrokenPods(live) || !waitsOnBrokenPods(after)) return undefined;
  const broken = await brokenPodsOf(accessTo(item, run), { ...live, spec: after.spec }).catch((error: unknown) => {
    if (!hasStatus(error, 403)) throw error;
    run.warn(`whether a broken pod holds ${labelOf(refOf(live))} back is not known: ${error.message}`);
  });
  if (!broken) return undefined;
  const keepsTemplate = sameJson(templateOf(live), templateOf(after));
  // The pods of the last revision that rolled out whole are, as a rule, those that this goes back to.
  const { updateRevision, currentRevision } = live.status ?? {};
  const goodRevision = keepsTemplate
    ? updateRevision
    : currentRevision === updateRevision
      ? undefined
      : currentRevision;
  const pods = broken.filter((pod) => revisionHashOf(pod) !== goodRevision);
  for (const pod of pods) problems.push(...(await deniedDeletion({ resource: PODS, live: pod }, run)));
  return { pods: pods.map(({ metadata }) => metadata.name), goodRevision };
}
