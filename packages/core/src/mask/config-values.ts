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
  return {
    ...key,
    ...(before !== null && { before: withoutSecretSettings(String(masked.before)) }),
    ...(after !== null && { after: withoutSecretSettings(String(masked.after)) }),
  };
}

function withoutSecretSettings(text: string): string {
  let hasSecretBlock = text.includes('PRIVATE KEY-----');
  const masked = text.replace(SETTING, (line, lead: string, name: string, value: string) => {
    if (!isCredential(name, value) || /^(true|false)$/i.test(value)) return line;
    hasSecretBlock ||= BLOCK.test(value);
    return `${lead}${HIDDEN}`;
  });
  return hasSecretBlock ? HIDDEN : masked;
}
