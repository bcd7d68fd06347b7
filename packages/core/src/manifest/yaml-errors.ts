import type { YAMLException } from 'js-yaml';
import { InputError } from '../model/errors.js';
import { tooDeep } from './limits.js';
import type { DocumentText } from './source.js';

// An unquoted password that starts with * or ! is an alias or a tag to the parser, whose reasons then quote it.
const REWORDED: readonly (readonly [RegExp, string])[] = [
  [/^unidentified alias/, 'this alias has no anchor earlier in its document; quote a value that starts with "*"'],
  [/^cannot resolve a node with !<tag:yaml.org,2002:binary>/, 'this !!binary value is not UTF-8 text; remove the tag'],
  [/\btag\b/i, 'this tag is malformed or does not fit its value; quote a value that starts with "!"'],
  [/directive/, 'kubectl takes no "%" directives; remove the line, or quote a value that starts with "%"'],
  [/^tab characters/, 'this line is indented with a tab; use spaces'],
  [/non-printable|valid JSON character/, 'there is a control character here; remove it, or escape it in "quotes"'],
  [/^unknown escape|^expected hexadecimal/, 'this is not a valid escape; double the backslash, or use single quotes'],
  [
    /^bad indentation/,
    'not valid YAML; check the indentation, and quote a value that holds ": " or starts with a symbol',
  ],
  [/^end of the stream or a doc/, 'not valid YAML; check the indentation, or put "---" between documents'],
  [/^unexpected end of the .* quoted/, 'a quote is still open at the end of the document; close it'],
  [/^unexpected end of the .* flow/, 'a bracket is still open at the end of the document; is the file cut short?'],
];

const STRAY_TEXT: readonly (readonly [RegExp, string])[] = [
  [
    /^(?:[^"'#]*\s)?\{\{/,
    'this is a template, not a manifest; render it, as with "helm template", and pipe it to -f -',
  ],
  [/^<<<<<<< /, 'a merge conflict starts here; resolve it'],
  [/^```/, 'this is a Markdown code fence; remove it'],
  [/^ *\u00A0|[:-]\u00A0/, 'this line has a no-break space, as text copied from a page may; retype its spaces'],
  [/^\s*\/[/*]/, 'neither YAML nor JSON has this kind of comment; remove it'],
];

/** Turns js-yaml's error into words that never quote the input. */
export function syntaxError({ reason, mark }: YAMLException, document: DocumentText): InputError {
  const lines = document.text.trimEnd().split('\n', mark.line + 1);
  const isDirective = reason.includes('directive');
  const index = isDirective ? lines.findIndex((line) => line.startsWith('%')) : lines.length - 1;
  const place = { file: document.file, line: document.line + Math.max(0, index) };
  if (reason.startsWith('nesting exceeded')) return tooDeep(place);
  const reworded = REWORDED.find(([pattern]) => pattern.test(reason))?.[1];
  return strayTextError(document, place.line) ?? new InputError(reworded ?? `not valid YAML or JSON: ${reason}`, place);
}

/** Explains a document that failed at `line` because it holds other text, such as a template. */
export function strayTextError({ text, file, line: first }: DocumentText, line: number): InputError | undefined {
  const lines = text.split('\n', line - first + 1);
  for (const [pattern, message] of STRAY_TEXT) {
    // The parser may notice only a line or two later.
    const index = lines.findIndex((each, i) => i >= lines.length - 3 && pattern.test(each));
    if (index >= 0) return new InputError(message, { file, line: first + index });
  }
  return undefined;
}
