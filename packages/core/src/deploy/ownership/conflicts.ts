import type { ApiError } from '../../model/errors.js';
import { isMap, type Json, stringifyJson } from '../../model/json.js';
import type { KubeObject } from '../../model/object.js';
import { type ManagedPath, operandOf, pathOfId } from './field-set.js';
import { pathText, valueAtField } from './fields.js';
import type { Handover } from './handover.js';
import { describeManager, fieldsOf, type ManagedEntry, managedFieldsOf, UNKNOWN_MANAGER } from './managers.js';

/** A field that the manifest changes and someone else owns. */
export interface Conflict {
  readonly path: string;
  readonly manager: string;
  /** Who the manager is, in plain words. */
  readonly owner: string;
  readonly live: Json;
  readonly desired: Json;
}

export interface LocatedConflict extends Conflict {
  readonly steps: ManagedPath;
}

/** The most conflicts that are listed for one object. The rest are only counted. */
export const MAX_LISTED_CONFLICTS = 10;

/** Whether anyone else will own a field that the manifest sets. If not, there is no need to ask the server. */
export function mayConflict(desired: KubeObject, others: readonly ManagedEntry[]): boolean {
  const overlaps = (id: string): boolean => {
    const value = valueAtField(desired, pathOfId(id));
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
  // Only a cause's message names the manager. It is the same for all of that manager's fields, so it is parsed once.
  const managers = new Map<string, ConflictingManager>();
  return causes.flatMap(({ field = '', message = '' }) => {
    const other = managers.get(message) ?? conflictingManagerIn(message, live, handover);
    managers.set(message, other);
    const { manager, owner, paths, hasMoved } = other;
    if (hasMoved && !paths.has(field)) return [];
    const steps = paths.get(field) ?? parseServerPath(field);
    const values = { live: valueAtField(live, steps) ?? null, desired: valueAtField(desired, steps) ?? null };
    return { path: pathText(steps), manager, owner, ...values, steps };
  });
}

/** The manager that a conflict is with. */
interface ConflictingManager extends Pick<Conflict, 'manager' | 'owner'> {
  /** The fields that the manager will own after the handover, by their paths as the server prints them. */
  readonly paths: ReadonlyMap<string, ManagedPath>;
  /** The handover takes fields from this manager. */
  readonly hasMoved: boolean;
}

/** Parses the message of apimachinery's pkg/util/managedfields/internal/conflict.go. */
function conflictingManagerIn(message: string, live: KubeObject, handover: Handover): ConflictingManager {
  // The message has "using VERSION" only for an Update entry.
  const [, manager = '', subresource, version] =
    /^conflict with "(.*?)"(?: with subresource "(.*?)")?(?: using (\S+))?/.exec(message) ?? [];
  const operation = version ? 'Update' : 'Apply';
  const isNamed = (entry: ManagedEntry): boolean =>
    entry.manager === manager && entry.operation === operation && (entry.subresource || undefined) === subresource;
  // The list is reversed so that, of two paths that the server prints alike, the first one ends up in the map.
  const owned = Array.from(fieldsOf(...handover.entries.filter(isNamed)), pathOfId).reverse();
  const wasUntracked = manager === UNKNOWN_MANAGER && managedFieldsOf(live).length === 0;
  return {
    manager,
    owner: describeManager({ manager, operation, subresource }),
    paths: new Map(owned.map((path) => [serverPathText(path), path])),
    hasMoved:
      [...handover.from, ...(handover.undone ?? [])].some(isNamed) || (wasUntracked && handover.entries.length > 0),
  };
}

function serverPathText(path: ManagedPath): string {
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

/**
 * Parses a path as the server prints it. Keys with dots are ambiguous, so under a map such as `labels` the whole rest
 * is taken as the key.
 */
export function parseServerPath(field: string): ManagedPath {
  const [, parents = field, key] =
    /^(.*?\.(?:labels|annotations|data|binaryData|nodeSelector))\.(.+)$/s.exec(field) ?? [];
  const steps = Array.from(parents.matchAll(/\[((?:"(?:[^"\\]|\\.)*"|[^\]"])*)\]|([^.[]+)/g), ([, item = '', name]) => {
    if (name) return `f:${name}`;
    if (!item.includes('=')) return /^\d+$/.test(item) ? `i:${item}` : `f:${item}`;
    return item.startsWith('=') ? `v:${item.slice(1)}` : `k:{${item.replace(/(^|,)(\w+)=/g, '$1"$2":')}}`;
  });
  return key ? [...steps, `f:${key}`] : steps;
}
