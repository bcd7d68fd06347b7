import { isMap, type Json, valueAt } from '../../model/json.js';
import { nameWithoutHash } from '../../model/references.js';
import type { FieldChange } from '../../model/report.js';
import { fieldChanges } from './field-changes.js';

const SOURCE_LIST = /\.(envFrom|projected\.sources)$/;

/**
 * The items of `envFrom` and of a projected volume have no key, so `fieldChanges` reports the whole list. This splits
 * that change by item. A reordered list stays one change, since the order decides which value wins.
 */
export function bySource(change: FieldChange): readonly FieldChange[] {
  const { path, before, after } = change;
  if (!SOURCE_LIST.test(path) || !Array.isArray(before) || !Array.isArray(after)) return [change];
  const old = before.map(identityOf);
  const next = after.map(identityOf);
  const isInOrder = old.filter((id) => next.includes(id)).join() === next.filter((id) => old.includes(id)).join();
  if (!isInOrder || new Set(old).size < old.length || new Set(next).size < next.length) return [change];
  return [
    ...old.flatMap((id, index) =>
      next.includes(id) ? [] : { path: `${path}[${index}]`, before: before[index] ?? null, after: null },
    ),
    ...next.flatMap((id, index) =>
      old.includes(id)
        ? fieldChanges(before[old.indexOf(id)], after[index], undefined, `${path}[${index}]`)
        : { path: `${path}[${index}]`, before: null, after: after[index] ?? null },
    ),
  ];
}

/** Such as `configMapRef settings`, whatever hash a generator has added to the name. */
function identityOf(item: Json): string {
  const field = Object.keys(isMap(item) ? item : {}).find((key) => key !== 'prefix') ?? '';
  const name = String(valueAt(item, field, 'name') ?? '');
  return `${field} ${nameWithoutHash(name) ?? name}`;
}
