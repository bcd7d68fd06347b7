import { compileCel, loadCel } from '../await/rules/cel.js';
import { type KindRule, KindRuleSchema } from '../await/rules/user-rules.js';
import { InputError } from '../model/errors.js';
import { isMap, valueAt } from '../model/json.js';
import { closest } from '../model/suggest.js';
import { assertValid } from '../model/validation.js';
import { RULE_LIMITS } from './limits.js';
import { placeOf } from './locate.js';
import { parseDocuments } from './parse.js';
import type { FieldPath } from './source.js';

const EXPRESSIONS = ['current', 'failed', 'inProgress'] as const;
const FIELDS = Object.keys(KindRuleSchema.entries);
const LIST_PATHS = [[], ['healthCheckExprs'], ['spec', 'healthCheckExprs']];

/** Makes the error for a rule, at the line of a field if one is given. */
type Refuse = (message: string, ...field: FieldPath) => InputError;

/** Reads Flux `healthCheckExprs` entries: one, a list, or those of a whole Kustomization or HelmRelease. */
export async function parseRules(input: Uint8Array | string, file: string): Promise<readonly KindRule[]> {
  await loadCel();
  const rules = parseDocuments(input, file, { limits: RULE_LIMITS }).flatMap((document) => {
    const listPath = LIST_PATHS.find((path) => Array.isArray(valueAt(document.value, ...path)));
    const entries = listPath ? (valueAt(document.value, ...listPath) as readonly unknown[]) : [document.value];
    return entries.map((entry, index) => {
      const refuse: Refuse = (message, ...field) =>
        new InputError(message, placeOf(document, [...(listPath ? [...listPath, index] : []), ...field]));
      return toRule(entry, refuse);
    });
  });
  if (rules.length === 0) throw new InputError(`${file} holds no rules`);
  return rules;
}

function toRule(entry: unknown, refuse: Refuse): KindRule {
  if (!isMap(entry)) throw refuse('a rule must be a map with apiVersion, kind and current');
  const unknown = Object.keys(entry).find((name) => !FIELDS.includes(name));
  if (unknown !== undefined)
    throw refuse(`a rule has no field "${unknown}". Use ${closest(unknown, FIELDS) ?? FIELDS.join(', ')}.`, unknown);
  if (!entry.apiVersion || entry.current === undefined)
    throw refuse('a rule needs apiVersion, and the expression "current"');
  assertValid(KindRuleSchema, entry, ({ field, path, problem }) =>
    refuse(`${field} ${problem}: put it in quotes`, ...path),
  );
  for (const name of EXPRESSIONS) {
    try {
      if (entry[name] !== undefined) compileCel(entry[name]);
    } catch (error) {
      throw error instanceof InputError ? refuse(error.message, name) : error;
    }
  }
  // A bare group would be taken for a version of the core group.
  if (!/^([^/]+\/[^/]+|v1)$/.test(entry.apiVersion))
    throw refuse(`apiVersion must be GROUP/VERSION, such as ${entry.apiVersion}/v1`, 'apiVersion');
  return entry;
}
