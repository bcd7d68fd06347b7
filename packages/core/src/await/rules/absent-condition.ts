/** Whether an expression's truth lets the object pass, or holds it back. */
export type Purpose = 'passes' | 'holds back';

const ALL_OF_TYPE =
  /(?<![\w.])\w[\w.]*\s*\.filter\(\s*(\w+)\s*,\s*\1\.type\s*==\s*(["'])[^"']+\2\s*\)(?=\s*\.all\(([^)]*))/g;

/**
 * `conditions.filter(c, c.type == 'Ready').all(...)`, Flux's usual form, is true of anything until that condition is
 * written. This makes it a missing field instead. Only "no fault of this type is true" may pass on an absence.
 */
export function guardAbsentConditions(expression: string, purpose: Purpose): string {
  return expression.replace(ALL_OF_TYPE, (list: string, _name: string, _quote: string, test: string) =>
    purpose === 'passes' && !/==\s*["']True["']/.test(test) ? list : `(size(${list}[0]) > 0 ? ${list} : [])`,
  );
}
