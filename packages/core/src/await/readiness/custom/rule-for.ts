import { groupOf, type TypeRef } from '../../../model/object.js';
import type { CustomResource } from './resource.js';
import type { StatusRule } from './rule.js';
import { RULES, SILENT_RULES } from './rules.js';
import { SILENT_KINDS } from './silent-kinds.js';

/** A table's entries for an API group. A key is a list of groups, and a group that starts with a dot is a suffix. */
function entriesFor<T>(table: Readonly<Record<string, T>>, group: string): readonly T[] {
  const covers = (each: string): boolean =>
    each === '*' || each === group || (each.startsWith('.') && group.endsWith(each));
  return Object.entries(table).flatMap(([groups, entry]) => (groups.split(' ').some(covers) ? [entry] : []));
}

function lists(kinds: string, kind: string): boolean {
  return kinds === '*' || kinds.split(/\s+/).includes(kind);
}

export function isSilentKind(type: TypeRef): boolean {
  return candidatesOf(type)[0]?.isSilent === true;
}

function candidatesFor(group: string, kind: string): readonly StatusRule[] {
  const isSilent = entriesFor(SILENT_KINDS, group).some((kinds) => lists(kinds, kind));
  const rules = entriesFor(isSilent ? SILENT_RULES : RULES, group).flatMap((byKind) =>
    Object.entries(byKind).flatMap(([kinds, rule]) => (lists(kinds, kind) ? [rule] : [])),
  );
  return isSilent ? [{ ...rules[0], isSilent }] : rules;
}

// A cache that is filled on demand, so that a run with no custom resource spends no time on the tables.
const candidates = new Map<string, readonly StatusRule[]>();

function candidatesOf({ apiVersion, kind }: TypeRef): readonly StatusRule[] {
  const key = `${apiVersion} ${kind}`;
  const rules = candidates.get(key) ?? candidatesFor(groupOf(apiVersion), kind);
  candidates.set(key, rules);
  return rules;
}

/** The first rule that covers an object. */
export function customRuleFor(resource: CustomResource): StatusRule | undefined {
  return candidatesOf(resource).find((rule) => rule.covers?.(resource) ?? true);
}
