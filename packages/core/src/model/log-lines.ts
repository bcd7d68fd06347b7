// Classifies one line of a log, whichever program wrote it.

/** The API server's refusal (apiserver `endpoints/handlers/responsewriters/errors.go`), however it is quoted. */
export const API_REFUSAL =
  /User \W{0,8}system:serviceaccount:(?<namespace>[\w.-]+):(?<account>[\w.-]+)\W{0,8} cannot (?<verb>\w+) (?:path|resource \W{0,8}(?<resource>[\w./-]+)\W{0,8} in API group [\\"']{0,8}(?<group>[\w.-]*)[\\"']{0,8} (?:in the namespace \W{0,8}(?<scope>[\w.-]+)|at the cluster scope))/;

/** A `complaint` is a line that has no level, but has words such as "failed". */
type LogLevel = 'fatal' | 'error' | 'complaint' | 'none';

const FATAL = 'fatal|ftl|panic|emerg|emergency|crit|critical|alert';
const ERROR = 'error|err|eror|severe';
const HARMLESS = 'trace|debug|dbg|info|inf|information|notice|log|warn|warning|wrn';
const IS_FATAL = new RegExp(`^(${FATAL}|f|60)$`, 'i');
const IS_ERROR = new RegExp(`^(${ERROR}|e|50)$`, 'i');
/** The level in JSON or logfmt: a word, pino's number, or MongoDB's letter. */
const LEVEL_FIELD = /(?:^|[\s{,])"?(?:level|lvl|severity|levelname|log\.level|@l|s)"?\s?[:=]\s?"?(\w+)/i;
/** A level as a word by itself, and not as part of the name of a setting, a file or a function. */
const LEVEL_WORD = new RegExp(`(?<![^\\s[(|])(${FATAL}|${ERROR}|${HARMLESS})(?=[\\s\\]:|[]|$)`, 'i');
/** The level must come within so many characters, which leaves room for a time, a thread and a logger's name. */
const LEVEL_WITHIN = 100;
const KLOG = /^([IWEF])\d{4} /;
/** An exception's name, at the start of its message or, in Ruby, at the end. */
const EXCEPTION = /\w(Exception|Error)(: |\)$)/;
const COMPLAINT = /\b(can't|cannot|could not|couldn't|unable to|failed|failure|denied|refused|invalid|no such)\b/i;
// biome-ignore lint/suspicious/noControlCharactersInRegex: programs colour their levels.
const COLOUR = /\x1b\[[\d;]*m/g;

export function withoutColour(line: string): string {
  return line.replace(COLOUR, '');
}

/** An indented line has no level, since it continues the one above, as a stack frame or the help for a flag does. */
export function logLevelOf(line: string): LogLevel {
  if (/^\s/.test(line)) return 'none';
  const level = (KLOG.exec(line) ?? LEVEL_FIELD.exec(line) ?? LEVEL_WORD.exec(line.slice(0, LEVEL_WITHIN)))?.[1];
  if (level === undefined) {
    if (API_REFUSAL.test(line) || EXCEPTION.test(line)) return 'error';
    return COMPLAINT.test(line) ? 'complaint' : 'none';
  }
  if (IS_FATAL.test(level)) return 'fatal';
  return IS_ERROR.test(level) ? 'error' : 'none';
}
