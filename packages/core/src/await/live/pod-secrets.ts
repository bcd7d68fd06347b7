// Reads the Secrets that a pod can see, just before its log or messages are shown or recorded.

import { inTime } from '../../cluster/abort.js';
import { builtinByName } from '../../cluster/builtin-resources.js';
import type { Api, Resource } from '../../cluster/cluster.js';
import { pathOf } from '../../cluster/paths.js';
import type { Masker } from '../../mask/masker.js';
import { holdsOlderValues, secretsSeenBy } from '../../mask/secret-variables.js';
import { hasStatus } from '../../model/errors.js';
import { isKind, POD } from '../../model/kinds.js';
import { readMembership } from '../../model/membership.js';
import type { KubeObject } from '../../model/object.js';
import { restartFingerprintOf } from '../../model/pod.js';

const SECRETS = builtinByName('secrets') as Resource;
const READ_MS = 5000;
/** A mounted Secret changes under a running container, though the kubelet takes longer than this to pass it on. */
const FRESH_MS = 30_000;
const MAX_REMEMBERED = 5000;

interface Reading {
  readonly startedAt: number;
  readonly done: Promise<void>;
  /** This read or an earlier one has ended. */
  isLearnt: boolean;
}

export class PodSecrets {
  readonly #api: Api;
  readonly #masker: Masker;
  readonly #signal: AbortSignal | undefined;
  readonly #onLearnt: () => void;
  /** Keyed by a pod's current container runs, since a container that starts again may have newer values. */
  readonly #readings = new Map<string, Reading>();
  /** By path: the reads that have yet to be sent, which any pod may still join. */
  readonly #unsent = new Map<string, Promise<KubeObject | null | undefined>>();
  readonly #releases = new Map<string, Promise<void>>();
  readonly #forbidden = new Set<string>();
  readonly #versions = new Map<string, string | undefined>();

  constructor(api: Api, masker: Masker, signal: AbortSignal | undefined, onLearnt: () => void) {
    this.#onLearnt = onLearnt;
    this.#api = api;
    this.#masker = masker;
    this.#signal = signal;
  }

  /** Resolves once the masker has all of these pods' Secrets that can be read. It never rejects. A workload stands for a pod that has gone. */
  async learn(pods: readonly KubeObject[]): Promise<void> {
    await Promise.all(pods.map((pod) => this.#readingOf(pod)?.done));
  }

  /** Gives the masker the Secrets that a release has stored. Each release is read once. */
  learnRelease(namespace: string, name: string): Promise<void> {
    const learnt =
      this.#releases.get(`${namespace}/${name}`) ??
      inTime(READ_MS, this.#signal, async (signal) => {
        const { secretsOfRelease } = await import('./release-secrets.js');
        for (const secret of await secretsOfRelease(this.#api, { namespace, name }, signal)) this.#masker.learn(secret);
      });
    this.#releases.set(`${namespace}/${name}`, learnt);
    return learnt;
  }

  /** Whether these pods' Secrets have been read, for a view that cannot wait. It starts any missing read. */
  areSecretsLoaded(pods: readonly KubeObject[]): boolean {
    return pods.map((pod) => this.#readingOf(pod)?.isLearnt ?? true).every(Boolean);
  }

  #readingOf(pod: KubeObject): Reading | undefined {
    const names = secretsSeenBy(pod);
    if (names.length === 0) return undefined;
    const id = isKind(pod, POD) ? restartFingerprintOf([pod]) : `${pod.metadata.uid} ${pod.metadata.generation}`;
    const known = this.#readings.get(id);
    if (known && performance.now() - known.startedAt < FRESH_MS) return known;
    const reading: Reading = {
      startedAt: performance.now(),
      isLearnt: known?.isLearnt ?? false,
      done: Promise.all(names.map((name) => this.#read(pod.metadata.namespace, name))).then(async (secrets) => {
        const read = names.flatMap((name, index) =>
          secrets[index] === undefined ? [] : [[name, secrets[index]] as const],
        );
        // The values from before a change are known only to the release that made it.
        for (const [name, secret] of read) {
          const [namespace, release] = (secret && readMembership(secret).title?.split('/')) ?? [];
          if (namespace && release && holdsOlderValues(pod, name, secret)) await this.learnRelease(namespace, release);
        }
        this.#masker.learnReader(pod, new Map(read));
        reading.isLearnt = true;
        this.#onLearnt();
      }),
    };
    this.#readings.set(id, reading);
    if (this.#readings.size > MAX_REMEMBERED) this.#readings.delete(this.#readings.keys().next().value ?? '');
    return reading;
  }

  /** `null` if it does not exist, and `undefined` if it cannot be read. */
  #read(namespace: string | undefined, name: string): Promise<KubeObject | null | undefined> {
    const path = pathOf(SECRETS, namespace, name);
    const answer =
      this.#unsent.get(path) ??
      Promise.resolve().then(() => {
        this.#unsent.delete(path);
        return this.#forbidden.has(path)
          ? undefined
          : inTime(READ_MS, this.#signal, (signal) => this.#get(path, signal));
      });
    this.#unsent.set(path, answer);
    return answer;
  }

  async #get(path: string, signal: AbortSignal): Promise<KubeObject | null | undefined> {
    try {
      const secret = await this.#api.json<KubeObject>({ path, signal });
      if (this.#versions.get(path) !== secret.metadata.resourceVersion) this.#masker.learn(secret);
      this.#versions.set(path, secret.metadata.resourceVersion);
      return secret;
    } catch (error) {
      if (hasStatus(error, 403)) this.#forbidden.add(path);
      return hasStatus(error, 404) ? null : undefined;
    }
  }
}
