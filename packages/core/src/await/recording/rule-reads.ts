import type { KubeObject } from '../../model/object.js';
import type { RuleOptions } from '../rules/user-rules.js';

/** Whether the user's own rules need this string unhashed to give the same result on replay. */
export type RuleReads = (text: string, path: readonly string[]) => boolean;

const QUOTED = /"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'/g;
const AWAITED = /^jsonpath=(?:'?\{.*?\}|(?:\[[^\]]*\]|[^=[])+)'?=(.+)$/is;
const STEP = /\.\??((?:\\\.|[\w/-])+)|\[\??["']([^\]]*)["']\]|\[[^\]]*\]/g;
const FIELD = `(?<![\\w-])((?:spec|status|metadata)(?:${STEP.source})+)`;

/** Each pattern finds an expression that looks into a field's text, which a hash would not allow. Equality needs only the literal. */
const INSPECTIONS = [
  `${FIELD}(?:\\([^()]*\\))?\\.(?:startsWith|endsWith|contains|matches|(?:lower|upper)Ascii|trim|split|substring|indexOf)\\(`,
  `\\b(?:int|double|timestamp|duration)\\((?:self\\.|object\\.)?${FIELD}\\)`,
  `${FIELD}\\s*[<>]=?\\s*["']`,
  // While it waits for a field of the status, the verdict quotes that field's present value.
  `^jsonpath='?\\{?\\.?(?=status)${FIELD}\\}?'?=`,
].map((source) => new RegExp(source, 'g'));

/** Rules need their own literals, which the recording holds anyway, and the fields whose text they inspect. */
export function ruleReadsOf(rules: readonly string[]): RuleReads {
  const literals = new Set(
    rules
      .flatMap((rule) => [
        ...Array.from(rule.matchAll(QUOTED), ([, double, single]) => (double ?? single ?? '').replace(/\\(.)/g, '$1')),
        ...(AWAITED.exec(rule)?.slice(1) ?? []),
      ])
      .map((literal) => literal.trim()),
  );
  const paths = new Set(
    rules.flatMap((rule) =>
      INSPECTIONS.flatMap((each) => Array.from(rule.matchAll(each), ([, field = '']) => pathOf(field))),
    ),
  );
  return (text, path) => literals.has(text.trim()) || (paths.size > 0 && paths.has(path.join(' ')));
}

function pathOf(field: string): string {
  const names = Array.from(`.${field}`.matchAll(STEP), ([, name, key]) => name?.replaceAll('\\', '') ?? key);
  return names.filter((name) => name && name !== 'orValue').join(' ');
}

export function rulesInOptions({
  for: wanted = [],
  readyWhen,
  failedWhen,
  rules = [],
}: RuleOptions): readonly string[] {
  const fromFile = rules.flatMap(({ current, failed, inProgress }) => [current, failed, inProgress]);
  return [...wanted, readyWhen, failedWhen, ...fromFile].filter((each) => each !== undefined);
}

export function rulesInAnnotations({ metadata }: KubeObject): readonly string[] {
  const annotations = metadata.annotations ?? {};
  const expressions = ['ready-when', 'failed-when'].flatMap((name) => annotations[`rollout-await/${name}`] ?? []);
  const waitFor = annotations['pulumi.com/waitFor'];
  return [...expressions, ...(waitFor ? conditionsOrText(waitFor) : [])].map(String);
}

/** Unlike the engine's parser, this never throws: an object is recorded even if its annotation is wrong. */
function conditionsOrText(text: string): readonly unknown[] {
  try {
    return [JSON.parse(text)].flat();
  } catch {
    return [text];
  }
}
