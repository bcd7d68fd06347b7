import type { ApiError } from '../../model/errors.js';
import { isMap, type Json, stringifyJson } from '../../model/json.js';
import type { KubeObject } from '../../model/object.js';
import { type FieldPath, operandOf, pathIn } from './field-set.js';
import { pathText, valueAtField } from './fields.js';
import type { Handover } from './handover.js';
import { describeManager, entriesOf, fieldsOf, type ManagedEntry, UNKNOWN_MANAGER } from './managers.js';

/** A field that the manifest changes and someone else owns. */
export interface Conflict {
  readonly path: string;
  readonly manager: string;
  /** Who that manager is, in plain words. */
  readonly owner: string;
  readonly live: Json;
  readonly desired: Json;
}

export interface LocatedConflict extends Conflict {
  readonly steps: FieldPath;
}

/** For one object. The rest are only counted. */
export const MAX_LISTED_CONFLICTS = 10;

/** Whether anyone else will own a field that the manifest sets. If not, there is no need to ask the server. */
export function mayConflict(desired: KubeObject, others: readonly ManagedEntry[]): boolean {
  const overlaps = (id: string): boolean => {
    const value = valueAtField(desired, pathIn(id));
    return value !== undefined && !(isMap(value) && /^f:metadata.f:(labels|annotations)$/s.test(id));
  };
  return others.some((entry) => entry.apiVersion !== desired.apiVersion || [...fieldsOf(entry)].some(overlaps));
}

/** The conflicts in the server's refusal that will still be there after the handover. */
export function conflictsIn(
  refusal: ApiError,
  live: KubeObject,
  desired: KubeObject,
  handover: Handover,
): readonly LocatedConflict[] {
  const causes = (refusal.details?.causes ?? []).filter(({ reason }) => reason === 'FieldManagerConflict');
  // The manager is named only in the message, which is the same for all of its fields.
  const rivals = new Map<string, Rival>();
  return causes.flatMap(({ field = '', message = '' }) => {
    const rival = rivals.get(message) ?? rivalIn(message, live, handover);
    rivals.set(message, rival);
    const { manager, owner, paths, hasMoved } = rival;
    if (hasMoved && !paths.has(field)) return [];
    const steps = paths.get(field) ?? stepsOf(field);
    const values = { live: valueAtField(live, steps) ?? null, desired: valueAtField(desired, steps) ?? null };
    return { path: pathText(steps), manager, owner, ...values, steps };
  });
}

/** The other side of a conflict. */
interface Rival extends Pick<Conflict, 'manager' | 'owner'> {
  /** What it will own after the handover, by the server's spelling. */
  readonly paths: ReadonlyMap<string, FieldPath>;
  /** The handover takes fields from it. */
  readonly hasMoved: boolean;
}

/** The server words this in apimachinery's pkg/util/managedfields/internal/conflict.go. */
function rivalIn(message: string, live: KubeObject, handover: Handover): Rival {
  // Only an Update manager is "using" a version.
  const [, manager = '', subresource, version] =
    /^conflict with "(.*?)"(?: with subresource "(.*?)")?(?: using (\S+))?/.exec(message) ?? [];
  const operation = version ? 'Update' : 'Apply';
  const isNamed = (entry: ManagedEntry): boolean =>
    entry.manager === manager && entry.operation === operation && (entry.subresource || undefined) === subresource;
  // Of two paths that are spelled alike, the first counts.
  const owned = Array.from(fieldsOf(...handover.entries.filter(isNamed)), pathIn).reverse();
  const wasUntracked = manager === UNKNOWN_MANAGER && entriesOf(live).length === 0;
  return {
    manager,
    owner: describeManager({ manager, operation, subresource }),
    paths: new Map(owned.map((path) => [serverPathText(path), path])),
    hasMoved:
      [...handover.from, ...(handover.undone ?? [])].some(isNamed) || (wasUntracked && handover.entries.length > 0),
  };
}

function serverPathText(path: FieldPath): string {
  const text = (step: string): string => {
    if (step.startsWith('f:')) return `.${step.slice(2)}`;
    const operand = operandOf(step);
    if (step.startsWith('v:') || !isMap(operand)) return `[=${stringifyJson(operand)}]`;
    return `[${Object.entries(operand)
      .map(([key, value]) => `${key}=${stringifyJson(value)}`)
      .join(',')}]`;
  };
  return path.map(text).join('');
}

/** Reads the server's spelling of a path. It is ambiguous where a key holds dots, so a map's key is taken to be the rest. */
export function stepsOf(field: string): FieldPath {
  const [, parents = field, key] =
    /^(.*?\.(?:labels|annotations|data|binaryData|nodeSelector))\.(.+)$/s.exec(field) ?? [];
  const steps = Array.from(parents.matchAll(/\[((?:"(?:[^"\\]|\\.)*"|[^\]"])*)\]|([^.[]+)/g), ([, item = '', name]) => {
    if (name) return `f:${name}`;
    if (!item.includes('=')) return /^\d+$/.test(item) ? `i:${item}` : `f:${item}`;
    return item.startsWith('=') ? `v:${item.slice(1)}` : `k:{${item.replace(/(^|,)(\w+)=/g, '$1"$2":')}}`;
  });
  return key ? [...steps, `f:${key}`] : steps;
}
