import type { Target } from '../../await/engine/target.js';
import { asStored } from '../../model/departure.js';
import { endOf } from '../../model/ending.js';
import type { Hint } from '../../model/hint.js';
import { type Json, type JsonMap, valueAt } from '../../model/json.js';
import { templateOf } from '../../model/kinds.js';
import { refOf } from '../../model/object.js';
import type { AppliedObject } from '../../model/report.js';
import type { Journal } from '../plan/journal.js';
import { idOf } from '../plan/steps.js';
import type { Item } from '../survey/items.js';

/** What was done to an object that has been written. */
export function appliedObject({ key, desired }: Item, journal: Journal): AppliedObject {
  const { change = 'unchanged', migrated, event } = journal.of(idOf('write', key));
  const recreated = journal.of(idOf('delete', key)).state === 'done';
  return {
    ...refOf(desired),
    change,
    ...(migrated && { migrated }),
    ...(recreated && { recreated }),
    ...(event && { hook: event }),
  };
}

/** What the engine must know to wait for the very version that was written. */
export function targetFor(
  { key, desired, manifest, hook }: Item,
  journal: Journal,
  isGate: boolean,
  wayBack?: Hint,
): Target {
  const { before, after: stored = desired, change = 'unchanged' } = journal.of(idOf('write', key));
  const { uid = '', generation, resourceVersion } = stored.metadata;
  const applied = desired.kind === 'Pod' ? { spec: desired.spec } : templateOf(desired);
  const template = applied && (asStored(applied as Json, templateOf(stored) as Json) as JsonMap | undefined);
  const status = change === 'updated' && generation !== before?.metadata.generation ? stored.status : undefined;
  const replicas = valueAt(desired, 'spec', 'replicas');
  return {
    ref: refOf(desired),
    source: manifest.place,
    written: {
      change,
      uid,
      generation,
      resourceVersion,
      template,
      status,
      ...(before?.metadata.uid === uid && endOf(before) && { hadEnded: true }),
      replicas: typeof replicas === 'number' ? replicas : undefined,
    },
    isGate: isGate || hook !== undefined,
    ...(hook && { isHook: true }),
    ...(wayBack && template && { wayBack }),
  };
}
