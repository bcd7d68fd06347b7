import { compileCel, loadCel } from '../await/rules/cel.js';
import type { KindRule } from '../await/rules/user-rules.js';
import { InputError } from '../model/errors.js';
import { isMap, valueAt } from '../model/json.js';
import { closest } from '../model/suggest.js';
import { RULE_LIMITS } from './limits.js';
import { placeOf } from './locate.js';
import { parseDocuments } from './parse.js';

const EXPRESSIONS = ['current', 'failed', 'inProgress'];
const FIELDS = ['apiVersion', 'kind', ...EXPRESSIONS];
const LIST_PATHS = [[], ['healthCheckExprs'], ['spec', 'healthCheckExprs']];

/** Reads Flux `healthCheckExprs` entries: one, a list, or those of a whole Kustomization or HelmRelease. */
export async function parseRules(input: Uint8Array | string, file: string): Promise<readonly KindRule[]> {
  await loadCel();
  const rules = parseDocuments(input, file, { limits: RULE_LIMITS }).flatMap((document) => {
    const listPath = LIST_PATHS.find((path) => Array.isArray(valueAt(document.value, ...path)));
    const entries = listPath ? (valueAt(document.value, ...listPath) as readonly unknown[]) : [document.value];
    return entries.map((entry, index) => {
      const refuse = (message: string, ...field: string[]): InputError =>
        new InputError(message, placeOf(document, [...(listPath ? [...listPath, index] : []), ...field]));
      if (!isMap(entry)) throw refuse('a rule must be a map with apiVersion, kind and current');
      for (const [name, value] of Object.entries(entry)) {
        if (!FIELDS.includes(name))
          throw refuse(`a rule has no field "${name}". Use ${closest(name, FIELDS) ?? FIELDS.join(', ')}.`, name);
        if (typeof value !== 'string') throw refuse(`${name} must be a string: put it in quotes`, name);
        try {
          if (EXPRESSIONS.includes(name)) compileCel(value);
        } catch (error) {
          throw error instanceof InputError ? refuse(error.message, name) : error;
        }
      }
      if (!entry.apiVersion || !entry.current) throw refuse('a rule needs apiVersion, and the expression "current"');
      // A bare group would be taken for a version of the core group.
      if (!/^([^/]+\/[^/]+|v1)$/.test(String(entry.apiVersion)))
        throw refuse(`apiVersion must be GROUP/VERSION, such as ${entry.apiVersion}/v1`, 'apiVersion');
      return entry as unknown as KindRule;
    });
  });
  if (rules.length === 0) throw new InputError(`${file} holds no rules`);
  return rules;
}
