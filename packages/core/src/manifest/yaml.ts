// This file and yaml-node.ts read and change js-yaml's parser state through its `listener`, and yaml-dialect.ts and
// yaml-errors.ts match the words of its errors. None of that is public API, so package.json pins the exact version.
// After an upgrade, run the tests in test/manifest, which compare the results with kubectl's.
import { type LoadOptions, loadAll, YAMLException } from 'js-yaml';
import { InputError } from '../model/errors.js';
import { isMap } from '../model/json.js';
import type { Place } from '../model/object.js';
import type { Budget } from './budget.js';
import {
  type ExpandedSize,
  expandedSizeOf,
  MAX_DEPTH,
  tooDeep,
  tooManyAliases,
  tooManyNodes,
  tooManyNodesInDocument,
  tooManyObjects,
} from './limits.js';
import { countLineBreaks, type DocumentText, type Warn } from './source.js';
import { findDialectProblem, mayHaveDialectProblem, repair } from './yaml-dialect.js';
import { strayTextError, syntaxError } from './yaml-errors.js';
import { applyMerges, type MapKey, reportRepeatedKeys } from './yaml-keys.js';
import { closesKey, type OpenNode, openNode, type ParserState } from './yaml-node.js';
import { FLOAT_TAG, floatKey, KUBECTL_SCHEMA, MERGE_TAG, STANDARD_TAG } from './yaml-schema.js';

/** The line of each key or index, by map or list. */
type LineNumbers = Map<object, Map<string | number, number>>;

interface YamlOptions {
  readonly warn: Warn;
  readonly budget: Budget;
  /** How many keys and values the document may hold. */
  readonly maxNodes: number;
  /** Which lines to record: those of all values, or only those of the top-level list or the top-level `items`. */
  readonly linesOf: 'items' | 'all';
}

export interface YamlDocument {
  readonly value: unknown;
  readonly line: number;
  readonly lines: LineNumbers;
}

/** Aliases may multiply a document this many times, as `expandedSizeOf` counts bytes. kubectl's limit is similar. */
const MAX_EXPANSION = 2000;

/** Each repair costs another parse. The repairs of one document stop once this many characters were parsed again. */
const MAX_REPARSED = 8_000_000;

/** Parses one document. js-yaml does the syntax; its listener corrects what kubectl builds differently. */
export function parseYaml(written: DocumentText, options: YamlOptions): YamlDocument {
  const { budget } = options;
  const { nodesLeft, aliasBytesLeft } = budget;
  let document = written;
  for (let reparsed = 0; ; reparsed += document.text.length) {
    try {
      return parseOnce(document, options);
    } catch (error) {
      if (!(error instanceof YAMLException)) throw error;
      const text = reparsed < MAX_REPARSED && budget.reparseLengthLeft > 0 ? repair(document.text, error) : undefined;
      if (text === undefined) throw syntaxError(error, document);
      document = { ...document, text };
      budget.nodesLeft = nodesLeft;
      budget.aliasBytesLeft = aliasBytesLeft;
      budget.reparseLengthLeft -= text.length;
    }
  }
}

function parseOnce(document: DocumentText, options: YamlOptions): YamlDocument {
  const listener = new ParseListener(document, options);
  const settings = {
    schema: KUBECTL_SCHEMA,
    json: true,
    // The parser also counts a scalar, and its attempt at a key, as levels.
    maxDepth: MAX_DEPTH + 3,
    listener: (event: string, state: unknown): void =>
      event === 'open' ? listener.open(state as ParserState) : listener.close(state as ParserState),
  };
  const [value = null] = loadAll(document.text, null, settings as LoadOptions);
  return listener.finish(value);
}

/** Follows js-yaml through a document. It enforces the limits, records lines, and corrects keys and merges. */
class ParseListener {
  private readonly stack: OpenNode[] = [];
  private readonly lines: LineNumbers = new Map();
  private readonly expandedSizes = new Map<object, ExpandedSize>();
  private readonly anchored = new Set<unknown>();
  private readonly checksDialect: boolean;
  private firstLine: number | undefined;
  private nodes = 0;
  private aliasBytes = 0;
  private mayBeTooDeep = false;

  constructor(
    private readonly document: DocumentText,
    private readonly options: YamlOptions,
  ) {
    this.checksDialect = mayHaveDialectProblem(document.text);
  }

  open({ position, line, input }: ParserState): void {
    const node = openNode(input, position, this.document.line + line, this.stack.at(-1));
    if (this.stack.length === 0 && this.firstLine !== undefined && input[position] !== '\0') {
      throw this.refuse('kubectl ignores what follows "..."; put "---" before this', node);
    }
    this.firstLine ??= node.line;
    this.stack.push(node);
    if (this.stack.length > MAX_DEPTH) this.mayBeTooDeep = true;
  }

  close(state: ParserState): void {
    const node = this.stack.pop() as OpenNode;
    const parent = this.stack.at(-1);
    // At the end of the text, an open bracket yields an empty node before the parser gives up.
    const isKey = parent !== undefined && state.input[node.start] !== '\0' && closesKey(state, node, parent);
    const isCollection = typeof state.result === 'object' && state.result !== null;
    const isRepeat = node.lastChild !== undefined && (!isCollection || node.lastChild === state.result);
    if (!isRepeat) {
      this.countNode(node);
      if (state.kind === 'scalar') this.checkScalar(state, node, isKey);
      else if (state.kind !== null) this.completeCollection(state.result as object, node);
      else if (state.result !== null && state.tag === null) this.countAlias(state.result, node);
    }
    if (state.tag?.startsWith('!')) this.warn('this tag is dropped; quote a value that starts with "!"', node);
    if (isRepeat && state.kind === 'scalar' && typeof state.result !== 'string' && isTextTag(state.tag)) {
      // The tag is on the line above, and js-yaml converted the value before it applied the tag.
      state.result = state.input.slice(node.start, state.position).trim().split(/\s/).at(-1);
    }
    if (state.anchor !== null && isCollection) this.anchored.add(state.result);
    if (!parent) return;
    parent.lastChild = state.result;
    if (isKey) this.addKey(state, node, parent);
    else if (this.options.linesOf === 'all' || this.isAtItems()) this.addChild(state.result, node, parent);
  }

  finish(value: unknown): YamlDocument {
    const line = this.firstLine ?? this.document.line;
    if (this.mayBeTooDeep && expandedSizeOf(value, this.expandedSizes).depth > MAX_DEPTH)
      throw tooDeep(this.placeOf({ line }));
    return { value, line, lines: this.lines };
  }

  private checkScalar(state: ParserState, node: OpenNode, isKey: boolean): void {
    const { result } = state;
    if (typeof result === 'number' && !Number.isFinite(result) && !isKey) {
      throw this.refuse('JSON has no infinity or NaN; quote the value if it is text', node);
    }
    if (typeof result === 'bigint' && BigInt.asIntN(64, result) !== result) {
      this.warn('this integer needs more than 64 bits, so the server will round it; quote it if it is text', node);
    }
    const problem = this.checksDialect && findDialectProblem(state, node, this.stack.at(-1));
    if (problem) {
      const line = this.document.line + countLineBreaks(state.input, 0, problem.offset);
      throw this.refuse(problem.message, { line });
    }
  }

  private addKey(state: ParserState, node: OpenNode, parent: OpenNode): void {
    const { result, tag } = state;
    if (typeof result === 'object') {
      const unusable = this.refuse('a key cannot be null, a map or a list; put it in quotes', node);
      throw strayTextError(this.document, node.line) ?? unusable;
    }
    const isMerge = result === '<<' && (tag === MERGE_TAG || tag === `${STANDARD_TAG}merge`);
    const isFloat = typeof result === 'number' && (tag === FLOAT_TAG || !Number.isInteger(result));
    const name = isMerge ? `\0<<${node.start}` : isFloat ? floatKey(result) : String(result);
    if (typeof result !== 'string' && !state.input.slice(node.start, state.position).endsWith(name) && tag !== null) {
      const reading = typeof result === 'boolean' ? `"${name}"` : 'a number and respelled';
      this.warn(`as in kubectl, this key is read as ${reading}; quote it to keep it as written`, node);
    }
    if (name.startsWith('\u00A0')) this.warn('a no-break space is part of this key, not indentation; retype it', node);
    state.result = name;
    // Keeps js-yaml from merging on an explicit !!merge.
    if (isMerge) Object.assign(state, { tag: MERGE_TAG });
    parent.keys ??= [];
    parent.keys.push({ name, line: node.line, isMerge });
  }

  private addChild(value: unknown, node: OpenNode, parent: OpenNode): void {
    parent.children ??= [];
    const { limits } = this.options.budget;
    parent.children.push({ value, line: node.line });
    if (parent.children.length > limits.objects && this.options.linesOf === 'items')
      throw tooManyObjects(this.placeOf(node), limits);
  }

  /**
   * Whether the open node is the top-level list or `items`. It is at level two, or three if the document is in braces.
   */
  private isAtItems(): boolean {
    const { stack } = this;
    if (stack.length > 3 || stack.at(-1)?.keys) return false;
    const path = stack.flatMap(({ keys }) => keys?.at(-1)?.name ?? []);
    return path.length === 0 ? stack.length <= 2 : path.length === 1 && path[0] === 'items';
  }

  private countNode(node: OpenNode): void {
    const { budget, maxNodes } = this.options;
    if (++this.nodes > maxNodes) throw tooManyNodesInDocument(this.placeOf(node), maxNodes);
    if (--budget.nodesLeft < 0) throw tooManyNodes(this.placeOf(node), budget.limits);
  }

  private completeCollection(value: object, { keys = [], children = [] }: OpenNode): void {
    const { file } = this.document;
    const hasMerge = keys.some((key) => key.isMerge);
    if (isMap(value)) {
      if (keys.length > 1 && keys.length !== Object.keys(value).length) {
        reportRepeatedKeys(keys, file, this.options.warn);
      }
      if (hasMerge) applyMerges(value, keys, file);
    } else if (hasMerge) {
      throw this.refuse('put braces around a "<<" inside brackets', keys[0] as MapKey);
    }
    if (this.options.linesOf === 'items' && children.length === 0) return;
    const lines = new Map<string | number, number>();
    if (Array.isArray(value)) {
      // js-yaml reports no node for an empty entry, so there may be fewer children than entries.
      let next = 0;
      value.forEach((entry, index) => {
        const child = children[next];
        if (child && (child.value === entry || entry !== null)) lines.set(index, children[next++]?.line ?? child.line);
      });
    } else for (const { name, line } of keys) lines.set(name, line);
    this.lines.set(value, lines);
  }

  private countAlias(value: unknown, node: OpenNode): void {
    if (typeof value === 'object' && !this.anchored.has(value)) {
      throw this.refuse('this alias is inside the value that it names; move it out', node);
    }
    const { bytes, depth } = expandedSizeOf(value, this.expandedSizes);
    if (depth > MAX_DEPTH) throw tooDeep(this.placeOf(node));
    if (depth + this.stack.length > MAX_DEPTH) this.mayBeTooDeep = true;
    this.aliasBytes += bytes;
    this.options.budget.aliasBytesLeft -= bytes;
    if (this.options.budget.aliasBytesLeft < 0 || this.aliasBytes > MAX_EXPANSION * this.document.text.length) {
      throw tooManyAliases(this.placeOf(node));
    }
  }

  private placeOf({ line }: { readonly line: number }): Place {
    return { file: this.document.file, line };
  }

  private refuse(message: string, at: { readonly line: number }): InputError {
    return new InputError(message, this.placeOf(at));
  }

  private warn(message: string, node: OpenNode): void {
    this.options.warn(message, this.placeOf(node));
  }
}

function isTextTag(tag: string | null): boolean {
  return tag === `${STANDARD_TAG}str` || (tag?.startsWith('!') ?? false);
}
