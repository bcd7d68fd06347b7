import { createContext, Script } from 'node:vm';
import { printable } from '../../output/printable.js';
import type { Line, TextSpan } from '../text.js';
import type { Theme } from '../theme.js';

/** A pattern such as `(a+)+$` can backtrack for years, and only the vm module can interrupt it. */
const TIME_LIMIT_MS = 500;
let sandbox: { readonly script: Script; readonly context: { task?: () => unknown } } | undefined;

function withTimeLimit<T>(task: () => T): T {
  sandbox ??= { script: new Script('task()'), context: createContext({}) };
  sandbox.context.task = task;
  return sandbox.script.runInContext(sandbox.context, { timeout: TIME_LIMIT_MS });
}

/** A case-insensitive regular expression. One that is invalid or too slow is searched for as plain text. */
export class Search {
  /** Why the search is for plain text. */
  problem: 'invalid' | 'too slow' | undefined;
  readonly #plainText: RegExp;
  #pattern: RegExp;

  constructor(source: string) {
    this.#plainText = new RegExp(source.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&'), 'gi');
    try {
      this.#pattern = new RegExp(source, 'gi');
    } catch {
      this.#pattern = this.#plainText;
      this.problem = 'invalid';
    }
  }

  /** The items whose text matches. */
  filter<Item extends { readonly text: string }>(items: readonly Item[]): readonly Item[] {
    return this.#run((pattern) => items.filter(({ text }) => printable(text).search(pattern) >= 0));
  }

  /** The lines, with each match in reverse video. */
  highlight(lines: readonly Line[], { colours }: Theme): readonly Line[] {
    function split([raw, paint]: TextSpan, pattern: RegExp): Line {
      const text = printable(raw);
      const spans: TextSpan[] = [];
      let end = 0;
      for (const { 0: match, index } of text.matchAll(pattern)) {
        if (match === '') continue;
        spans.push([text.slice(end, index), paint], [match, colours.inverse]);
        end = index + match.length;
      }
      return [...spans, [text.slice(end), paint]];
    }
    return this.#run((pattern) => lines.map((line) => line.flatMap((span) => split(span, pattern))));
  }

  #run<T>(task: (pattern: RegExp) => T): T {
    if (this.problem) return task(this.#pattern);
    try {
      return withTimeLimit(() => task(this.#pattern));
    } catch {
      this.#pattern = this.#plainText;
      this.problem = 'too slow';
      return task(this.#pattern);
    }
  }
}
