import type { KeyChange } from '../model/key-changes.js';
import type { FieldChange } from '../model/report.js';
import { isCredential } from './credentials.js';
import { HIDDEN } from './secret-states.js';

/** `name = value` or `name: value`, as in an ini, properties, YAML or JSON file. */
const SETTING = /^([ \t]*(?:export |- )?["']?([\w.-]+)["']?[ \t]*[:=][ \t]*)(\S.*)$/gm;
/** A YAML value that follows on the lines below. */
const BLOCK = /^[|>][+-]?\s*$/;

/** A ConfigMap's value is masked as that of a variable with the key's name is, and then as a file of settings. */
export function withoutPasswords(key: KeyChange, mask: (change: FieldChange) => FieldChange): KeyChange {
  const { before = null, after = null } = key;
  const masked = mask({ path: `[name=${key.key}].value`, before, after });
  const shown = (text: string, maskedText: string): string =>
    hasSecretBlock(text) ? HIDDEN : maskedText.replace(SETTING, withoutSecretValue);
  return {
    ...key,
    ...(before !== null && { before: shown(before, String(masked.before)) }),
    ...(after !== null && { after: shown(after, String(masked.after)) }),
  };
}

/** A secret that spans lines has no end that can be relied on, so the whole text is hidden. */
function hasSecretBlock(text: string): boolean {
  return (
    text.includes('PRIVATE KEY-----') ||
    [...text.matchAll(SETTING)].some(([, , name = '', value = '']) => BLOCK.test(value) && isCredential(name, value))
  );
}

function withoutSecretValue(line: string, lead: string, name: string, value: string): string {
  return isCredential(name, value) && !/^(true|false)$/i.test(value) ? `${lead}${HIDDEN}` : line;
}
