import { InputError } from '../../model/errors.js';
import { isMap, type JsonMap } from '../../model/json.js';

const TRUE = /^(y|Y|yes|Yes|YES|on|On|ON)$/;
const FALSE = /^(n|N|no|No|NO|off|Off|OFF)$/;

/** Typed access to a map in a kubeconfig. Errors name the field and never its value, which may be a credential. */
export class ConfigFields {
  readonly #map: JsonMap;
  readonly #source: string;
  readonly #path: string;

  constructor(value: unknown, source: string, path = '') {
    this.#source = source;
    this.#path = path;
    if (value != null && !isMap(value)) throw new InputError(`${source}: ${path || 'a kubeconfig'} must be a map`);
    this.#map = value ?? {};
  }

  keys(): string[] {
    return Object.keys(this.#map);
  }

  raw(key: string): unknown {
    return this.#map[key] ?? undefined;
  }

  text(key: string): string | undefined {
    return this.#asText(this.raw(key), key) || undefined;
  }

  flag(key: string): boolean {
    const value = this.raw(key) ?? false;
    if (typeof value === 'boolean') return value;
    if (typeof value === 'string' && (TRUE.test(value) || FALSE.test(value))) return TRUE.test(value);
    throw this.#typeError(key, 'true or false');
  }

  texts(key: string): string[] {
    return this.#list(key).map((item, index) => this.#asText(item, `${key}[${index}]`));
  }

  map(key: string): ConfigFields {
    return new ConfigFields(this.raw(key), this.#source, this.#pathTo(key));
  }

  maps(key: string): ConfigFields[] {
    return this.#list(key).map((item, index) => new ConfigFields(item, this.#source, this.#pathTo(`${key}[${index}]`)));
  }

  #list(key: string): unknown[] {
    const value = this.raw(key) ?? [];
    if (!Array.isArray(value)) throw this.#typeError(key, 'a list');
    return value;
  }

  #asText(value: unknown, key: string): string {
    if (value != null && typeof value !== 'string') throw this.#typeError(key, 'a string; put it in quotes');
    return value ?? '';
  }

  #pathTo(key: string): string {
    return this.#path ? `${this.#path}.${key}` : key;
  }

  #typeError(key: string, expected: string): InputError {
    return new InputError(`${this.#source}: ${this.#pathTo(key)} must be ${expected}`);
  }
}
