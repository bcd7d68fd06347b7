import { groupOf, type TypeRef } from '../../../model/object.js';
import type { CustomResource } from './resource.js';
import type { Rule } from './rule.js';
import { RULES, SILENT_RULES } from './rules.js';
import { SILENT_KINDS } from './silent-kinds.js';

/** The entries of a table for an API group. A key lists groups, and one that starts with a dot is a suffix. */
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

function candidatesFor(group: string, kind: string): readonly Rule[] {
  const isSilent = entriesFor(SILENT_KINDS, group).some((kinds) => lists(kinds, kind));
  const rules = entriesFor(isSilent ? SILENT_RULES : RULES, group).flatMap((byKind) =>
    Object.entries(byKind).flatMap(([kinds, rule]) => (lists(kinds, kind) ? [rule] : [])),
  );
  return isSilent ? [{ ...rules[0], isSilent }] : rules;
}

// Filled on demand, so that a run with no custom resource pays nothing for the tables.
const candidates = new Map<string, readonly Rule[]>();

function candidatesOf({ apiVersion, kind }: TypeRef): readonly Rule[] {
  const key = `${apiVersion} ${kind}`;
  const rules = candidates.get(key) ?? candidatesFor(groupOf(apiVersion), kind);
  candidates.set(key, rules);
  return rules;
}

/** The first rule that covers an object. */
export function customRuleFor(resource: CustomResource): Rule | undefined {
  return candidatesOf(resource).find((rule) => rule.covers?.(resource) ?? true);
}
