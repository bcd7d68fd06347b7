import { isMap, type Json, type JsonMap } from '../model/json.js';

/** Turns a value into a token that is equal exactly when the values are. */
export type Hash = (text: string) => string;

const ENVIRONMENT = /^(extra)?env(s|vars?|ironment)?$|^httpHeaders$/i;
const CREDENTIAL = /(passw(or)?d|passphrase|token|secret|api[-_]?key|access[-_]?key|private[-_]?key|credentials?)$/i;
/** Any other annotation may be some tool's copy of the manifest. */
const HARMLESS_ANNOTATION =
  /^(rollout-await|pulumi\.com)\/|[/.](revision|generation|restartedAt|default-container|selected-node|pause[d]?|reconcile|suspended)$/;

/** Hashes what may be confidential, wherever in an object it stands. Templates stay comparable. */
export function redact(value: Json | undefined, hash: Hash): Json | undefined {
  const everything = (each: Json | undefined): Json | undefined => {
    if (Array.isArray(each)) return each.map((item) => everything(item) ?? null);
    if (isMap(each)) return mapValues(each, everything);
    return each === undefined || each === null ? each : hash(String(each));
  };
  const variable = (item: Json): Json => {
    if (typeof item === 'string') return item.replace(/=(.*)/s, (_, literal: string) => `=${hash(literal)}`);
    return isMap(item) && item.value !== undefined ? { ...item, value: everything(item.value) } : item;
  };
  const words = (text: string): string =>
    text
      .replace(/(?<=:\/\/[^\s/:@]+:)[^\s/@]+(?=@)/g, hash)
      .replace(/([\w-]+)=([^\s"']+)/g, (whole, name: string, literal: string) =>
        CREDENTIAL.test(name) ? `${name}=${hash(literal)}` : whole,
      );

  const visit = (each: Json | undefined, name: string): Json | undefined => {
    if (ENVIRONMENT.test(name) && typeof each === 'object')
      return Array.isArray(each) ? each.map(variable) : everything(each);
    if (name === 'annotations' && isMap(each))
      return mapValues(each, (text, key) => (HARMLESS_ANNOTATION.test(key) ? text : everything(text)));
    // Selectors are made of labels, and a log is recorded as it is.
    if (/^(labels|matchLabels|selector|lines|needs)$/.test(name)) return each;
    if (typeof each === 'string') return CREDENTIAL.test(name) ? hash(each) : words(each);
    if (Array.isArray(each)) {
      const isFlagValue = (index: number): boolean =>
        typeof each[index - 1] === 'string' && /^-/.test(each[index - 1]) && CREDENTIAL.test(each[index - 1]);
      return each.map((item, index) => (isFlagValue(index) ? everything(item) : visit(item, '')) ?? null);
    }
    if (!isMap(each)) return each;
    const holdsValues = each.kind === 'Secret' || each.kind === 'ConfigMap';
    return mapValues(each, (child, key) =>
      holdsValues && /^(data|stringData|binaryData)$/.test(key) ? everything(child) : visit(child, key),
    );
  };
  return visit(value, '');
}

function mapValues(map: JsonMap, change: (value: Json | undefined, key: string) => Json | undefined): JsonMap {
  return Object.fromEntries(Object.entries(map).map(([key, value]) => [key, change(value, key)]));
}
