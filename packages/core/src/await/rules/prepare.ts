import { InputError } from '../../model/errors.js';
import type { Manifest } from '../../model/manifest.js';
import { hasExpression, overridesOf } from './annotations.js';
import { compileCel, loadCel } from './cel.js';
import { type RuleOptions, waitsFor } from './user-rules.js';
import { parseRequirement } from './wait-for.js';

/** Loads what the rules need and refuses a bad one, before anything is read or written. */
export async function prepareRules(options: RuleOptions, manifests: readonly Manifest[] = []): Promise<void> {
  const { readyWhen, failedWhen, rules = [] } = options;
  const expressions = [
    readyWhen,
    failedWhen,
    ...rules.flatMap((rule) => [rule.current, rule.failed, rule.inProgress]),
  ].filter((each) => each !== undefined);
  if (expressions.length > 0 || manifests.some(({ object }) => hasExpression(object))) await loadCel();
  for (const expression of expressions) compileCel(expression);

  if (!waitsFor(options, 'delete')) {
    for (const each of options.for ?? []) parseRequirement(each);
  } else if (options.for?.length !== 1 || expressions.length > 0) {
    throw new InputError('--for=delete cannot be combined with another condition');
  }
  for (const { object, place } of manifests) {
    try {
      overridesOf(object);
    } catch (error) {
      throw error instanceof InputError ? new InputError(error.message, place) : error;
    }
  }
}
