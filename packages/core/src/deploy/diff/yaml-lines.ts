import yaml from 'js-yaml';
import type { Json, JsonMap } from '../../model/json.js';

const LARGE_INTEGER = new yaml.Type('tag:yaml.org,2002:bigint', {
  kind: 'scalar',
  resolve: () => false,
  predicate: (value) => typeof value === 'bigint',
  represent: String,
});
const SCHEMA = yaml.DEFAULT_SCHEMA.extend({ implicit: [LARGE_INTEGER] });

const MIB = 1024 * 1024;
/** js-yaml needs many times an object's size in memory to write it. The API server accepts no request over 3 MiB. */
const MAX_SIZE = { characters: 4 * MIB, lines: 1_000_000, indentation: 16 * MIB };

/** An object as a diff shows it, or `undefined` if it is too large to lay out. */
export function yamlLinesOf(content: JsonMap): readonly string[] | undefined {
  if (Object.keys(content).length === 0) return [];
  if (isTooLarge(content)) return undefined;
  return yamlOf(content).split('\n').slice(0, -1);
}

export function yamlOf(content: object): string {
  const layout = { sortKeys: true, lineWidth: -1, noRefs: true, noArrayIndent: true };
  return yaml.dump(content, { ...layout, schema: SCHEMA, skipInvalid: true });
}

function isTooLarge(content: JsonMap): boolean {
  let characters = 0;
  let lines = 0;
  let indentation = 0;
  const visit = (value: Json | undefined, depth: number): void => {
    let ownLines = 1;
    if (typeof value === 'string') {
      characters += value.length;
      for (let at = value.indexOf('\n'); at >= 0; at = value.indexOf('\n', at + 1)) ownLines++;
    } else if (typeof value === 'object' && value !== null) {
      if (!Array.isArray(value)) for (const key of Object.keys(value)) characters += key.length;
      for (const child of Object.values(value)) visit(child, depth + 1);
    }
    lines += ownLines;
    indentation += ownLines * depth * 2;
  };
  visit(content, 0);
  return characters > MAX_SIZE.characters || lines > MAX_SIZE.lines || indentation > MAX_SIZE.indentation;
}
