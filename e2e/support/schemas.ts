import { readFileSync } from 'node:fs';
import { Ajv2020 } from 'ajv/dist/2020.js';

type Name = 'report' | 'event';

/** The published schemas allow more fields, for later releases. Here a field that they do not describe is a fault. */
function closed(name: Name): object {
  const text = readFileSync(new URL(`../../schema/${name}.schema.json`, import.meta.url), 'utf8');
  return JSON.parse(text, (_, value) => (value?.type === 'object' ? { ...value, additionalProperties: false } : value));
}

const ajv = new Ajv2020({ schemas: [closed('report'), closed('event')] });

export function assertValid(name: Name, value: unknown): void {
  if (!ajv.validate(`${name}.schema.json`, value)) {
    throw new Error(`not a valid ${name}: ${ajv.errorsText()}\n${JSON.stringify(value).slice(0, 2000)}`);
  }
}
