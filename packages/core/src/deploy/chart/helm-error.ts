import { InputError } from '../../model/errors.js';
import type { Place } from '../../model/object.js';

/**
 * The errors of go-yaml's parser are fixed texts after a line number (`fail` in decode.go). Its other errors quote the
 * input, and what they quote is often part of a password that needed quotes, which no masker could know.
 */
const QUOTING_YAML_ERROR = /(cannot unmarshal yaml document: )?error converting YAML to JSON: (?!yaml: line \d+: ).*/s;
const INVALID_YAML = 'a value is not valid YAML; put quotes around one that starts with a sign, such as *, &, ! or {';

/** Helm's error on one line. `syntaxErrors` are those of the values files, for the line number that Helm may lack. */
export function failureOf(
  task: 'fetch' | 'read' | 'render',
  stderr: string,
  syntaxErrors: readonly Place[] = [],
): InputError {
  const reason = stderr
    .slice(Math.max(0, stderr.search(/^Error: /m)))
    .replace(/^Error: ((INSTALLATION|UPGRADE) FAILED: )?/, '')
    .replace(/\s*Use --debug flag.*/, '')
    .replace(/\s*\n\s*/g, ' ')
    .trim();
  const place = syntaxErrors.find(({ file }) => reason.startsWith(`failed to parse ${file}: `));
  if (place && QUOTING_YAML_ERROR.test(reason)) return new InputError(INVALID_YAML, place);
  const shown = reason.replace(QUOTING_YAML_ERROR, INVALID_YAML);
  return new InputError(`helm could not ${task} the chart: ${shown || 'it gave no reason'}`);
}
