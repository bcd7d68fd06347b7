import { eventsAt, hookOf } from '../../model/hooks.js';
import { labelOf } from '../../model/object.js';
import { kubectl } from '../../model/text.js';
import { DEFAULT_MANAGER } from '../ownership/managers.js';
import { withPhases } from '../plan/arrange.js';
import { membershipOf } from '../record/address.js';
import type { Store } from '../record/store.js';
import type { Run } from '../survey/access.js';
import { checkWrites } from '../survey/plan-apply.js';
import { divide, possibleKeysOf } from './divide.js';
import type { Draft } from './draft.js';
import { load, withoutMembers } from './load.js';
import type { ReleaseRunOptions } from './options.js';
import { withRemovals } from './plan-removals.js';

export type UninstallOptions = Pick<
  ReleaseRunOptions,
  | 'pruneData'
  | 'hooks'
  | 'confirm'
  | 'timeoutMs'
  | 'graceMs'
  | 'graceByReason'
  | 'logLines'
  | 'concurrency'
  | 'hintFlags'
  | 'record'
  | 'signal'
>;

/** Plans the deletion of every member, between the present revision's delete hooks. */
export async function draftUninstall(options: UninstallOptions, store: Store, given: Run): Promise<Draft> {
  const { address } = store;
  const stored = await store.require(given.options.signal);
  const {
    record,
    revision,
    objects = [],
  } = await load(store, stored, given, (revisions) => revisions.findLast(({ content }) => content));
  const manager = revision?.manager ?? DEFAULT_MANAGER;
  const cluster = { ...given.cluster, namespaceIsExplicit: false };
  const run = { ...given, cluster, options: { ...given.options, fieldManager: manager } };
  const occasions = options.hooks === false ? [] : (['delete'] as const);
  // Once members have gone, the hooks that come before have run, and may lack what they need to run again.
  const attempts = record.revisions.slice(record.revisions.findLastIndex(({ action }) => action !== 'uninstall') + 1);
  const timings = attempts.some(({ changes }) => changes.deleted > 0) ? ['post'] : ['pre', 'post'];
  const hooks = objects.flatMap((object) => {
    const hook = hookOf(object);
    return hook && eventsAt(hook, ['delete']).some(({ timing }) => timings.includes(timing)) ? { object } : [];
  });
  const { due } = divide(hooks, occasions, address.namespace);
  const leftOut = new Set(
    objects
      .filter((object) => !due.some((each) => each.object === object))
      .flatMap((object) => possibleKeysOf(object, address.namespace)),
  );
  const writes = await checkWrites(due, run, {
    occasions,
    awaitsAll: true,
    membership: membershipOf(address),
    leftOut,
  });
  const removing = {
    deletesData: options.pruneData === true,
    patienceMs: Number.POSITIVE_INFINITY,
    home: address.namespace,
    isUninstall: true,
  };
  const { plan, forgotten } = await withRemovals(writes, record.members, run, removing);
  // The record goes, so a later --prune-data would find nothing.
  const kept = plan.kept.map((object) => {
    const command = kubectl(object.namespace, 'delete', labelOf(object), ...(options.hintFlags ?? []));
    return object.reason === 'Data' && !options.pruneData
      ? { ...object, message: `${object.message}. Once the release is gone, use: ${command}` }
      : object;
  });
  return {
    plan: { ...withPhases(plan, true), kept, manager },
    action: 'uninstall',
    record: withoutMembers(record, (key) => forgotten.has(key)),
    manager,
    hooks: [],
  };
}
