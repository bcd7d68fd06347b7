import type { V1LabelSelector } from '@kubernetes/client-node';
import { InputError } from './errors.js';
import type { Raw } from './object.js';

type Labels = Readonly<Record<string, string>>;
type Test = (labels: Labels) => boolean;

/** A workload's selector as `-l` spells it. */
export function selectorText({ matchLabels = {}, matchExpressions = [] }: Raw<V1LabelSelector> = {}): string {
  const equalities = Object.entries(matchLabels).map(([key, value]) => `${key}=${value}`);
  const expressions = matchExpressions.map(({ key, operator, values = [] }) => {
    if (operator === 'Exists') return key;
    if (operator === 'DoesNotExist') return `!${key}`;
    return `${key} ${operator.toLowerCase()} (${values.join(',')})`;
  });
  return [...equalities, ...expressions].sort().join(',');
}

/** Compiles a label selector. The empty one matches everything. */
export function parseSelector(text: string): (labels: Labels | undefined) => boolean {
  const tests = text.trim() === '' ? [] : text.split(/,(?![^()]*\))/).map((term) => parseTerm(term.trim(), text));
  return (labels) => tests.every((test) => test(labels ?? {}));
}

function parseTerm(term: string, selector: string): Test {
  const [, absent, key = '', operator, operand = ''] =
    /^(!?)\s*(\w[\w./-]*)\s*(?:(==|=|!=|<|>|(?<=\s)in|(?<=\s)notin)\s*([\w.-]*|\([\w.,\s-]*\)))?$/.exec(term) ?? [];
  const isSet = operator === 'in' || operator === 'notin';
  if (!key || (absent && operator) || isSet !== operand.startsWith('(')) {
    throw new InputError(
      `"${selector}" is not a label selector. Write it like app=web,tier!=db or "env in (qa,prod)".`,
    );
  }
  const values = isSet
    ? operand
        .slice(1, -1)
        .split(',')
        .map((value) => value.trim())
    : [operand];
  return (labels) => {
    const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
    if (!operator) return (value === undefined) === Boolean(absent);
    if (operator === '<') return Number(value) < Number(operand);
    if (operator === '>') return Number(value) > Number(operand);
    const isListed = value !== undefined && values.includes(value);
    return operator === '!=' || operator === 'notin' ? !isListed : isListed;
  };
}
