// Hides a value by the name of its variable. That works for Secrets that may not be read, and values that have since
// changed.

import { stringOrEmpty } from '../model/conditions.js';
import { changedAt } from '../model/configuration.js';
import { valueAt } from '../model/json.js';
import { isKind, POD, SECRET, timeOf } from '../model/kinds.js';
import { groupOf, type KubeObject } from '../model/object.js';
import { reportedContainers } from '../model/pod.js';
import type { Reference } from '../model/references.js';
import { itemsAt, referencesOf } from '../model/references.js';
import { isPlaceholder, type Replacer } from './credentials.js';

/** Secrets by name, with `null` for one that does not exist. A Secret that could not be read is left out. */
export type ReadSecrets = ReadonlyMap<string, KubeObject | null>;

/** The Secrets whose values a container of this pod or template can see. */
export function secretsSeenBy(object: KubeObject): readonly string[] {
  return [...new Set(sourcesOf(object).map(({ ref }) => ref.name))];
}

function sourcesOf(object: KubeObject): readonly Reference[] {
  return [
    ...referencesOf(object).filter(({ ref, seenAs }) => ref.kind === SECRET.kind && seenAs),
    ...fluxSourcesOf(object),
  ];
}

/** The Secrets that Flux substitutes into manifests, which its errors may then quote. */
function fluxSourcesOf(object: KubeObject): readonly Reference[] {
  if (!groupOf(object.apiVersion).endsWith('.toolkit.fluxcd.io')) return [];
  return [...itemsAt(object, [], 'spec', 'postBuild', 'substituteFrom'), ...itemsAt(object, [], 'spec', 'valuesFrom')]
    .filter(({ item }) => valueAt(item, 'kind') === SECRET.kind)
    .map(({ item, at }) => ({ ref: { ...SECRET, name: stringOrEmpty(valueAt(item, 'name')) }, at, seenAs: 'volume' }));
}

/** Whether a run of the pod may hold values that the Secret no longer has. `null` is one that does not exist. */
export function holdsOlderValues(pod: KubeObject, name: string, secret: KubeObject | null): boolean {
  const runs = isKind(pod, POD) ? reportedContainers(pod) : [];
  const starts = runs
    .flatMap(({ status: { state, lastState } }) => [state?.running, state?.terminated, lastState?.terminated])
    .map((run) => timeOf(run?.startedAt))
    .filter((time) => time > 0);
  if (secret) return starts.some((time) => time < changedAt(secret));
  return starts.length > 0 && sourcesOf(pod).some((source) => source.ref.name === name && !source.optional);
}

/** `NAME=value`, and the same as YAML, JSON or a shell's trace would write it. */
const ASSIGNMENT = /(?<![\w.])([A-Za-z_][\w.-]{0,120})(["']?(?:=|: ?| = ))("[^"]*"|'[^']*'|[^\s"',;&]+)/g;

export class SecretVariables {
  /** Whether some pod has a Secret whose values are not known. */
  hasUnread = false;
  /** The names of the variables whose values are known. */
  readonly #read = new Set<string>();
  /** The names of the variables whose values are not known, in upper case. */
  readonly #unread = new Set<string>();
  /** The prefix of each `envFrom` whose Secret could not be read, and whose variables therefore have no known names. */
  readonly #unreadPrefixes = new Set<string>();

  learn(object: KubeObject, read: ReadSecrets): void {
    const secrets = new Map([...read].filter(([name, secret]) => !holdsOlderValues(object, name, secret)));
    this.hasUnread ||= secretsSeenBy(object).some((name) => !secrets.has(name));
    for (const { ref, seenAs, items, prefix = '' } of sourcesOf(object)) {
      if (seenAs === 'volume') continue;
      const names =
        items?.map(({ as }) => as) ?? Object.keys(valueAt(read.get(ref.name), 'data') ?? {}).map((key) => prefix + key);
      if (secrets.has(ref.name)) for (const name of names) this.#read.add(name);
      else if (names.length > 0) for (const name of names) this.#unread.add(name.toUpperCase());
      else this.#unreadPrefixes.add(prefix);
    }
  }

  replaceIn(text: string, replace: Replacer): string {
    if (this.#read.size + this.#unread.size + this.#unreadPrefixes.size === 0) return text;
    let result = '';
    let copied = 0;
    const assignment = new RegExp(ASSIGNMENT);
    for (let match = assignment.exec(text); match; match = assignment.exec(text)) {
      const [, name = '', sign = '', value = ''] = match;
      const start = match.index + name.length + sign.length;
      // What looks like another name's value may hold an assignment itself.
      assignment.lastIndex = start;
      if (!this.#isSecret(name, sign) || isPlaceholder(value)) continue;
      // In a listing of the environment, the value is all the rest of the line.
      const isListing = sign === '=' && match.index === 0 && !text.includes('\n');
      const end = isListing ? text.length : start + value.length;
      result += text.slice(copied, start) + replace(text.slice(start, end));
      copied = end;
      assignment.lastIndex = end;
    }
    return result + text.slice(copied);
  }

  #isSecret(name: string, sign: string): boolean {
    if (this.#unread.has(name.toUpperCase())) return true;
    // Text after a colon is often an error about the variable. It can stay, since a known value is hidden anyway.
    if (!sign.includes('=')) return false;
    const mayBeUnread =
      /^[A-Z][A-Z\d_]+$/.test(name) && [...this.#unreadPrefixes].some((each) => name.startsWith(each));
    return mayBeUnread || this.#read.has(name);
  }
}
