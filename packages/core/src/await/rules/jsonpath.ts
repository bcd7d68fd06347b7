import { InputError } from '../../model/errors.js';
import { isMap, type Json, valueAt } from '../../model/json.js';

type JsonPath = (root: Json) => readonly Json[];

const NAME = String.raw`(?:\\.|[^.[\]{}()\s=!<>@$,\\])+`;
const QUOTED = String.raw`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`;
const STEP = new RegExp(String.raw`^(?:(\.\.?)(${NAME})?|\[((?:${QUOTED}|\[[^\]]*\]|[^\]"'])*)\])`);
const FILTER = new RegExp(
  String.raw`^\?\(\s*@((?:\[[^\]]*\]|[^\s=!<>])*)\s*(?:(==|!=|<=|>=|<|>)\s*(${QUOTED}|[^\s)]+)\s*)?\)$`,
);

/** Compiles kubectl's dialect of JSONPath, which the JavaScript libraries do not support: `{.a[?(@.b=="c")].d\.e}`. */
export function compileJsonPath(text: string): JsonPath {
  const inner = text
    .trim()
    .replace(/^\{(.*)\}$/s, '$1')
    .trim()
    .replace(/^\$/, '');
  const path = inner === '' ? undefined : compileSteps(/^[.[]/.test(inner) ? inner : `.${inner}`);
  if (!path)
    throw new InputError(
      `"${text}" is not a JSONPath. Write it like {.status.phase} or {.status.conditions[?(@.type=="Ready")].status}.`,
    );
  return path;
}

function compileSteps(text: string): JsonPath | undefined {
  const steps: JsonPath[] = [];
  for (let rest = text; rest !== ''; ) {
    const [whole, dots, name, subscript] = STEP.exec(rest) ?? [];
    const step =
      subscript !== undefined ? compileSubscript(subscript.trim()) : name ? field(name) : (value: Json) => [value];
    if (!whole || !step) return undefined;
    steps.push(...(dots === '..' ? [descendants] : []), step);
    rest = rest.slice(whole.length);
  }
  return (root) => steps.reduce<readonly Json[]>((values, step) => values.flatMap((value) => step(value)), [root]);
}

function children(value: Json): readonly Json[] {
  return Array.isArray(value) ? value : isMap(value) ? Object.values(value).filter((each) => each !== undefined) : [];
}

function descendants(value: Json): readonly Json[] {
  return [value, ...children(value).flatMap(descendants)];
}

function field(name: string): JsonPath {
  if (name === '*') return children;
  const key = name.replace(/\\(.)/g, '$1');
  return (value) => {
    const found = valueAt(value, key);
    return found === undefined ? [] : [found];
  };
}

function compileSubscript(text: string): JsonPath | undefined {
  if (text === '*') return children;
  if (new RegExp(`^(${QUOTED})$`).test(text)) return field(text.slice(1, -1));
  if (/^-?\d+$/.test(text))
    return (value) => (Array.isArray(value) && value.at(Number(text)) !== undefined ? [value.at(Number(text))] : []);
  const [isSlice, from = 0, to = Number.POSITIVE_INFINITY, stride = 1] =
    /^(-?\d+)?:(-?\d+)?(?::([1-9]\d*)?)?$/.exec(text) ?? [];
  if (!isSlice) return compileFilter(text);
  return (value) =>
    Array.isArray(value)
      ? value.slice(Number(from), Number(to)).filter((_, index) => index % Number(stride) === 0)
      : [];
}

function compileFilter(text: string): JsonPath | undefined {
  const [matched, left = '', operator, right = ''] = FILTER.exec(text) ?? [];
  const tested = matched ? compileSteps(left) : undefined;
  const literal = /^["']/.test(right) ? right.slice(1, -1).replace(/\\(.)/g, '$1') : right;
  const operand = right.startsWith('@') ? compileSteps(right.slice(1)) : () => [literal];
  if (!tested || !operand) return undefined;
  const passes = (item: Json): boolean =>
    tested(item).some((found) => !operator || operand(item).some((other) => compare(found, operator, String(other))));
  return (value) => (Array.isArray(value) ? value.filter(passes) : []);
}

function compare(value: Json, operator: string, operand: string): boolean {
  const a = typeof value === 'number' ? value : String(value);
  const b = typeof value === 'number' ? Number(operand) : operand;
  const results: Readonly<Record<string, boolean>> = {
    '==': a === b,
    '!=': a !== b,
    '<': a < b,
    '<=': a <= b,
    '>': a > b,
    '>=': a >= b,
  };
  return results[operator] ?? false;
}
