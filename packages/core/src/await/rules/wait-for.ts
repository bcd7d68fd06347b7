import { conditionsOf } from '../../model/conditions.js';
import { InputError } from '../../model/errors.js';
import { isMap, type Json, valueAt } from '../../model/json.js';
import type { KubeObject } from '../../model/object.js';
import { oneLine } from '../../model/text.js';
import { compileJsonPath } from './jsonpath.js';

/** Says why the object does not meet the requirement, or returns `undefined` once it does. */
type Requirement = (object: KubeObject) => string | undefined;

/** Reads `condition=...`, `jsonpath=...` or `create` as `kubectl wait --for` does. */
export function parseRequirement(text: string): Requirement {
  if (text.toLowerCase() === 'create') return () => undefined;
  const [, type, status = 'True'] = /^condition=([^=]+)(?:=([^=].*))?$/is.exec(text) ?? [];
  if (type) return conditionRequirement(type, status);
  // An equals sign inside braces or brackets belongs to a filter.
  const [, path, value] = /^jsonpath=(?:'(?=.*'))?(\{.*?\}|(?:\[[^\]]*\]|[^='[])+)'?(?:=([^=].*))?$/is.exec(text) ?? [];
  if (path) return pathRequirement(path, value?.replace(/^(["'])(.*)\1$/s, '$2'));
  throw new InputError(
    `"${text}" is not a condition to wait for. Use condition=NAME[=VALUE], jsonpath={.path}[=VALUE], create or delete.`,
  );
}

/** Whether a status written for an earlier spec could meet the requirement. A condition with an `observedGeneration` cannot. */
export function mayMatchStaleStatus(text: string, object: KubeObject): boolean {
  const type = /^condition=([^=]+)/i.exec(text)?.[1]?.toLowerCase();
  if (!type) return /status|\.\.|\*/.test(text);
  return conditionsOf(object).find((each) => each.type.toLowerCase() === type)?.observedGeneration === undefined;
}

function conditionRequirement(type: string, wanted: string): Requirement {
  const isSame = (a: unknown, b: string): boolean => String(a).toLowerCase() === b.toLowerCase();
  return (object) => {
    const index = conditionsOf(object).findIndex((each) => isSame(each.type, type));
    const condition = conditionsOf(object)[index];
    if (!condition) return `it has no ${type} condition yet`;
    if ((condition.observedGeneration ?? Number.POSITIVE_INFINITY) < (object.metadata.generation ?? 0))
      return `its ${type} condition is about an older generation`;
    // A status may be any word, which the parsed condition would have made Unknown.
    const status = (valueAt(object, 'status', 'conditions') as readonly Json[]).filter(isMap)[index]?.status;
    if (isSame(status, wanted)) return undefined;
    return [`${condition.type} is ${status}, not ${wanted}`, condition.message || condition.reason]
      .filter(Boolean)
      .join(': ');
  };
}

function pathRequirement(text: string, wanted: string | undefined): Requirement {
  const path = compileJsonPath(text);
  return (object) => {
    const [value, ...others] = path(object as Json);
    if (value === undefined || value === null) return `${text} is not set`;
    if (wanted === undefined) return undefined;
    if (others.length > 0)
      throw new InputError(
        `${text} matches ${others.length + 1} values, and only one can be compared. Add an index or a filter.`,
      );
    if (typeof value === 'object')
      throw new InputError(
        `${text} is a list or a map, which cannot be compared with "${wanted}". Name a field in it.`,
      );
    if (String(value).trim() === wanted.trim()) return undefined;
    return object.kind === 'Secret'
      ? `${text} has another value`
      : `${text} is ${oneLine(String(value), 100)}, not ${wanted}`;
  };
}
