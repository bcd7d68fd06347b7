import type { CoreV1ApiReadNamespacedPodLogRequest } from '@kubernetes/client-node';
import { type Client, ignoreNotFound } from '@rollout-await/testbed';
import type { Manifest } from './manifests.js';
import { findResource, type Live, pathOf } from './resources.js';
import { type Truthy, type UntilOptions, until } from './until.js';

type Ref = `${string}/${string}`;
type Address = { apiVersion: string; kind: string; metadata: { namespace: string; name: string } };
type LogOptions = Omit<CoreV1ApiReadNamespacedPodLogRequest, 'name' | 'namespace'>;
type Counts = Partial<Record<string, number>>;

/** A namespace's objects, through direct requests: spawning kubectl costs a hundred times as much. */
export class Objects {
  /** Paths of applied objects that deleting the namespace would leave behind. */
  protected readonly clusterScoped = new Set<string>();

  constructor(
    readonly api: Client,
    readonly name: string,
    private readonly signal: AbortSignal,
  ) {}

  /** The objects of another namespace. */
  neighbour(name: string): Objects {
    return new Objects(this.api, name, this.signal);
  }

  /** Server-side apply, in order, as the field manager `e2e`. */
  async apply(objects: Manifest | readonly Manifest[], manager = 'e2e'): Promise<void> {
    for (const body of [objects].flat()) {
      const resource = await findResource(this.api, body);
      if (!resource.namespaced) this.clusterScoped.add(pathOf(resource, this.name, body.metadata.name));
      await this.api.apply(body, manager, this.name);
    }
  }

  async get<R extends Ref>(ref: R): Promise<Live<R>> {
    return (await this.api.read(await this.address(ref))) as Live<R>;
  }

  /** Like `get`, but `undefined` if there is no such object. */
  async find<R extends Ref>(ref: R): Promise<Live<R> | undefined> {
    return this.get(ref).catch(ignoreNotFound);
  }

  async list<Type extends string>(type: Type, labelSelector = ''): Promise<Live<Type>[]> {
    const query = new URLSearchParams({ labelSelector });
    return (await this.api.json<{ items: Live<Type>[] }>(`${await this.path(type)}?${query}`)).items;
  }

  /** A merge patch. `deployment/web/status` patches the subresource. */
  async patch(ref: Ref, body: object, patch: 'merge' | 'strategic' = 'merge'): Promise<void> {
    await this.api.json(`${await this.path(ref)}?fieldManager=e2e-patch`, { method: 'PATCH', patch, body });
  }

  /** Does not wait for the object to go. */
  async delete(ref: Ref): Promise<void> {
    const body = { propagationPolicy: 'Background' };
    await this.api.delete(await this.address(ref), undefined, undefined, undefined, undefined, undefined, body);
  }

  logs(pod: string, options: LogOptions = {}): Promise<string> {
    return this.api.core.readNamespacedPodLog({ namespace: this.name, name: pod, ...options });
  }

  /** Resolves to the condition's first truthy answer. */
  until<T>(condition: () => T | Promise<T>, options?: UntilOptions): Promise<Truthy<T>>;
  /** Resolves to the object (`pod/web-0`), or any one of the type (`pod`), once it exists and passes the test. */
  until<Name extends string>(name: Name, test?: (object: Live<Name>) => unknown): Promise<Live<Name>>;
  until(subject: string | (() => unknown), detail?: UntilOptions | ((object: never) => unknown)): Promise<unknown> {
    const { signal } = this;
    if (typeof subject === 'function') return until(subject, { signal, ...detail });
    const test = typeof detail === 'function' ? detail : () => true;
    let seen: unknown[] = [];
    const look = async (): Promise<unknown> => {
      seen = subject.includes('/') ? [await this.find(subject as Ref)] : await this.list(subject);
      return seen.find((object) => object && test(object as never));
    };
    const brief = (key: string, value: unknown): unknown =>
      ['managedFields', 'spec'].includes(key) ? undefined : value;
    return until(look, {
      signal,
      describe: () => `${subject} to pass ${test}\nLast seen: ${JSON.stringify(seen, brief)}`,
    });
  }

  /** Applies, then waits until each Deployment, StatefulSet, DaemonSet and ReplicaSet has only new, available pods. */
  async rollOut(objects: Manifest | readonly Manifest[]): Promise<void> {
    await this.apply(objects);
    for (const { apiVersion, kind, metadata } of [objects].flat()) {
      if (apiVersion === 'apps/v1') await this.untilRolledOut(`${kind}/${metadata.name}`);
    }
  }

  async untilRolledOut(ref: Ref): Promise<void> {
    await this.until<string>(ref, isRolledOut);
  }

  private async address(ref: Ref): Promise<Address> {
    const [type = '', name = ''] = ref.split('/');
    const { apiVersion, kind } = await findResource(this.api, type);
    return { apiVersion, kind, metadata: { namespace: this.name, name } };
  }

  private async path(ref: string): Promise<string> {
    const [type = '', ...rest] = ref.split('/');
    return pathOf(await findResource(this.api, type), this.name, rest.join('/'));
  }
}

function isRolledOut({ kind, metadata, spec, status = {} }: Manifest): boolean {
  const counts = status as Counts;
  if (counts.observedGeneration !== metadata.generation) return false;
  const all = (wanted: number | undefined, ...fields: string[]): boolean =>
    fields.every((field) => (counts[field] ?? 0) === wanted);
  if (kind === 'DaemonSet') return all(counts.desiredNumberScheduled, 'updatedNumberScheduled', 'numberAvailable');
  const { replicas } = spec as Counts;
  return all(replicas, 'replicas', 'availableReplicas') && (kind === 'ReplicaSet' || all(replicas, 'updatedReplicas'));
}
