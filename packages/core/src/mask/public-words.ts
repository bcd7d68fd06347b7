// Distinguishes a Secret's value from a word or name that happens to equal it.

import { containersOf, templateOf } from '../model/kinds.js';
import type { KubeObject } from '../model/object.js';
import { probePortOf } from '../model/pod.js';
import { referencedKeysOf } from '../model/references.js';
import { followsCredentialName } from './credentials.js';
import type { Occurrence } from './known-values.js';

/** A shorter value, such as `1` or `yes`, gives nothing away, so it is not hidden. */
const MIN_LENGTH = 4;

/** Secrets often hold these words as settings. They stay visible, since our messages and the cluster's need them. */
const VOCABULARY = new Set(
  `true false null none default enabled disabled always never hidden info debug warn warning error failed ready running
   secret secrets password token user name port host http https image container service cluster server node release
   revision version data file test memory storage volume claim disk network available unavailable pending started
   starting stopped complete completed created deleted updated unchanged suspended active timeout deadline limit request
   requests replica replicas pods nodes deployment statefulset daemonset namespace label labels selector probe readiness
   liveness startup connection connect refused denied permission forbidden unauthorized found missing invalid unknown
   required require optional exec format command path config local localhost remote internal external public private
   auto json yaml text plain production staging development`.split(/\s+/),
);

/**
 * Words by which we recognise a cause in the cluster's messages. They stay even if a script in a Secret has them too.
 */
export const JARGON =
  /^(back-off|non-root|non-existent|read-only|anti-affinity|scale-up|short-name|oom-killed|insufficient_scope)$/i;

const NAME_CHARACTER = /[\w./:@-]/;

/** The names, images and ports that the objects of a run show to anyone. */
export class PublicWords {
  readonly #names = new Set<string>();

  learn(object: KubeObject): void {
    const { name, namespace } = object.metadata;
    this.#add(name, namespace);
    const template = templateOf(object);
    if (!template) return;
    for (const key of referencedKeysOf(object)) this.#add(key.slice(key.lastIndexOf('/') + 1));
    for (const container of containersOf(template).filter(Boolean)) {
      this.#add(container.name, container.image);
      for (const probe of [container.readinessProbe, container.livenessProbe, container.startupProbe])
        this.#add(probePortOf(probe), probe?.httpGet?.path);
      for (const port of Array.isArray(container.ports) ? container.ports : []) this.#add(port?.containerPort);
    }
  }

  /** Whether this occurrence of a known value quotes the Secret, and is not an ordinary word or part of a name. */
  isSecretAt(text: string, { start, end }: Occurrence): boolean {
    const found = text.slice(start, end);
    if (followsCredentialName(text.slice(Math.max(0, start - 80), start))) return true;
    if (found.length < MIN_LENGTH || VOCABULARY.has(found.toLowerCase()) || JARGON.test(found)) return false;
    const isPartOfWord = /^[a-z]{1,10}$/i.test(found) && /[a-z]/i.test(text.charAt(start - 1) + text.charAt(end));
    return !isPartOfWord && !this.#isInName(text, start, end);
  }

  #add(...names: readonly unknown[]): void {
    for (const name of names) if (name !== undefined) this.#names.add(String(name));
  }

  /** A name may follow a kind or a registry, and a pod's name begins with that of its workload. */
  #isInName(text: string, start: number, end: number): boolean {
    const starts = [start];
    for (let at = start; at > start - 256 && NAME_CHARACTER.test(text.charAt(at - 1)); at--)
      if (text.charAt(at - 2) === '/' || !NAME_CHARACTER.test(text.charAt(at - 2))) starts.push(at - 1);
    if (NAME_CHARACTER.test(text.charAt(start - 1)) && text.charAt(start - 1) !== '/') starts.shift();
    const rest = /^[\w./:@-]*/.exec(text.slice(end, end + 256))?.[0] ?? '';
    const ends = Array.from(rest.matchAll(/[-/]|[.:]*$/g), ({ index }) => end + index);
    return starts.some((from) => ends.some((to) => this.#names.has(text.slice(from, to))));
  }
}
