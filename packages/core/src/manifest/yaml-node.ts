import type { MapKey } from './yaml-keys.js';

/** The part of js-yaml's internal `State` that its listener reads as each node opens and closes. See yaml.ts. */
export interface ParserState {
  readonly input: string;
  readonly position: number;
  readonly line: number;
  readonly kind: 'scalar' | 'sequence' | 'mapping' | null;
  readonly tag: string | null;
  readonly anchor: string | null;
  result: unknown;
}

/** A node that the parser has opened and not yet closed. */
export interface OpenNode {
  readonly start: number;
  readonly line: number;
  /** The bracket that the node begins with, if any. It is set when the first child opens. */
  bracket: '{' | '[' | undefined;
  awaitsValue: boolean;
  keys: MapKey[] | undefined;
  children: { readonly value: unknown; readonly line: number }[] | undefined;
  /** The parser tries a node as a key first, so the same value may close twice, as a child and as its parent. */
  lastChild: unknown;
}

export function openNode(input: string, start: number, line: number, parent: OpenNode | undefined): OpenNode {
  if (parent && parent.lastChild === undefined) parent.bracket = bracketBetween(input, parent.start, start);
  return {
    start,
    line,
    bracket: undefined,
    awaitsValue: false,
    keys: undefined,
    children: undefined,
    lastChild: undefined,
  };
}

function bracketBetween(input: string, start: number, end: number): '{' | '[' | undefined {
  for (let at = start; at < end; at++) {
    const character = input[at];
    if (character === '{' || character === '[') return character;
    if (character === '#') at = Math.max(at, input.indexOf('\n', at));
  }
  return undefined;
}

/** The listener is not told which nodes are keys, but the punctuation around them shows it. */
export function closesKey({ input, position }: ParserState, node: OpenNode, parent: OpenNode): boolean {
  const inBraces = parent.bracket === '{';
  let at = position;
  while (input[at] === ' ' || input[at] === '\t' || (inBraces && input[at] === '\n')) at++;
  // An alias closes at the next token, which may be a key such as ":authority".
  const precedesColon = input[at] === ':' && (parent.bracket !== undefined || input.charCodeAt(at + 1) <= 0x20);
  if (!inBraces) return precedesColon || input[node.start - 1] === '?';
  const isKey = !parent.awaitsValue;
  parent.awaitsValue = isKey && precedesColon;
  return isKey;
}
