import type { YAMLException } from 'js-yaml';
import type { OpenNode, ParserState } from './yaml-node.js';

// js-yaml reads YAML 1.2 and kubectl a loose 1.1. This file holds the places where their syntax differs.

/** Rewrites the text that js-yaml stopped at, if kubectl accepts it. The line numbers stay the same. */
export function repair(text: string, { reason, mark: { position, column } }: YAMLException): string | undefined {
  const before = text.slice(0, position);
  const rest = text.slice(position);
  // "it\'s"
  if (reason.startsWith('unknown escape') && rest.startsWith("'")) return before.slice(0, -1) + rest;
  // [kubectl, apply, -f, -]
  if (reason.startsWith('missed comma') && /^-[,\]}]/.test(rest)) return `${before}"-"${rest.slice(1)}`;
  // key: |# comment
  if (reason.startsWith('a line break') && rest.startsWith('#')) return `${before} ${rest}`;
  // A "|" below its key and no further in, as Helm's nindent leaves it.
  const startsLine = before.slice(position - column).trim() === '';
  if (startsLine && /^[|>][-+\d]*\s/.test(rest) && before.trimEnd().endsWith(':')) return `${before} ${rest}`;
  return undefined;
}

interface DialectProblem {
  readonly message: string;
  readonly offset: number;
}

/** A quick test, so that `findDialectProblem` is not called for most documents. */
export function mayHaveDialectProblem(text: string): boolean {
  return /\\\/|\\\n[ \t]*\n|\n\t|:[,\]}]|[[{,]\s*\?/.test(text);
}

/** Checks whether kubectl would refuse a scalar that js-yaml has read, or would read it differently. */
export function findDialectProblem(
  state: ParserState,
  node: OpenNode,
  parent: OpenNode | undefined,
): DialectProblem | undefined {
  const { input, position } = state;
  const source = input.slice(node.start, position).trimStart();
  const offset = position - source.length;
  if (source.startsWith('"')) {
    const escapes = source.replaceAll('\\\\', '  ');
    const gap = escapes.search(/\\\n[ \t]*\n/);
    if (gap >= 0) return { message: 'parsers differ on a blank line after "\\"; write \\n', offset: offset + gap };
    const slash = /^\s*[{[]/.test(input) ? -1 : escapes.indexOf('\\/');
    return slash < 0 ? undefined : { message: 'only JSON has the escape "\\/"; write "/"', offset: offset + slash };
  }
  if (/^['|>]/.test(source)) return undefined;
  if (parent?.bracket) {
    if (!source.startsWith('?') && !/^:[,\]}]/.test(input.slice(position, position + 2))) return undefined;
    return { message: 'parsers differ on this ":" or "?" in brackets; quote the value, or add a space', offset };
  }
  const tab = /[ \t]*\n+\t/y;
  tab.lastIndex = position;
  if (!tab.test(input)) return undefined;
  return { message: 'this line is indented with a tab; use spaces', offset: tab.lastIndex };
}
