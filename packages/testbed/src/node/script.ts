export interface Command {
  readonly words: string[];
  /** The operator before it. */
  readonly after: ';' | '&&' | '||';
  background?: boolean;
  /** The file that its output replaces. */
  into?: string;
}

const TOKEN = /[ \t]+|1?>&2|2>&1|&&|\|\||[;&\n]|>(?!>)|(?:'[^']*'|"(?:[^"\\$`]|\\.)*"|\\.|[^\s;&|<>'"\\$`(){}*?#])+/y;
const QUOTED = /'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)/g;
const KEYWORDS = new Set(['if', 'for', 'while', 'until', 'case', '!']);

/** Reads the subset of `sh` that the stand-in runs. It refuses the rest rather than guess. */
export function parseScript(script: string): Command[] | { readonly unsupported: string } {
  let command: Command = { words: [], after: ';' };
  const commands = [command];
  let redirecting = false;
  for (let at = 0; at < script.length; at = TOKEN.lastIndex) {
    TOKEN.lastIndex = at;
    const token = TOKEN.exec(script)?.[0];
    if (!token || (command.words.length === 0 && KEYWORDS.has(token))) return { unsupported: script.slice(at) };
    // Both streams end up in the same log.
    if (/^([ \t]+|1?>&2|2>&1)$/.test(token)) continue;
    if (/^(;|\n|&|&&|\|\|)$/.test(token)) {
      if (token === '&') command.background = true;
      command = { words: [], after: token === '&&' || token === '||' ? token : ';' };
      commands.push(command);
    } else if (token === '>') {
      if (/(^|\s)\d$/.test(script.slice(0, at))) return { unsupported: script.slice(at - 1) };
      redirecting = true;
    } else if (redirecting) {
      command.into = unquote(token);
      redirecting = false;
    } else command.words.push(unquote(token));
  }
  return commands.filter(({ words }) => words.length > 0);
}

function unquote(word: string): string {
  return word.replace(
    QUOTED,
    (_, single?: string, double?: string, escaped?: string) =>
      single ?? double?.replace(/\\(["\\$`])/g, '$1') ?? escaped ?? '',
  );
}
