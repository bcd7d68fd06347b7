import { randomBytes } from 'node:crypto';
import type { Api, ApiRequest, Resource } from '../../cluster/cluster.js';
import { listAll } from '../../cluster/list.js';
import { pathOf } from '../../cluster/paths.js';
import { unlessStatus } from '../../model/errors.js';
import type { KubeObject } from '../../model/object.js';

type ResourceType = Pick<Resource, 'apiVersion' | 'kind' | 'plural'>;

export const SECRETS: ResourceType = { apiVersion: 'v1', kind: 'Secret', plural: 'secrets' };
export const LEASES: ResourceType = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', plural: 'leases' };

const QUERY = { fieldManager: 'rollout-await-release' };

/** A client for the Secrets or the Lease in which a release is stored and locked. */
export class RecordClient {
  readonly #api: Api;
  readonly #resource: Resource;
  readonly #namespace: string | undefined;

  constructor(api: Api, type: ResourceType, namespace: string | undefined) {
    this.#api = api;
    this.#resource = { ...type, namespaced: true, verbs: [], hasStatusSubresource: false };
    this.#namespace = namespace;
  }

  get(name: string, signal: AbortSignal | undefined): Promise<KubeObject | undefined> {
    return this.#send(name, { signal }).catch(unlessStatus(404));
  }

  async list(labels: string, signal: AbortSignal | undefined, metadataOnly = false): Promise<readonly KubeObject[]> {
    const collection = { resource: this.#resource, namespace: this.#namespace, labels, metadataOnly };
    return (await listAll(this.#api, collection, { signal })).objects;
  }

  /** Resolves to `undefined` if the object already exists. */
  create(object: object, signal: AbortSignal | undefined): Promise<KubeObject | undefined> {
    const { apiVersion, kind } = this.#resource;
    const body = { apiVersion, kind, ...object };
    return this.#send(undefined, { method: 'POST', query: QUERY, body, signal }).catch(unlessStatus(409));
  }

  /** Patches exactly this resource version. Resolves to `undefined` if the object has changed or gone since. */
  update(
    { metadata: { name, resourceVersion } }: KubeObject,
    changes: { readonly metadata?: object; readonly [field: string]: unknown },
    signal: AbortSignal | undefined,
  ): Promise<KubeObject | undefined> {
    const body = { ...changes, metadata: { ...changes.metadata, resourceVersion } };
    const contentType = 'application/merge-patch+json';
    return this.#send(name, { method: 'PATCH', query: QUERY, contentType, body, signal }).catch(unlessStatus(404, 409));
  }

  /** Deletes exactly this resource version. Resolves to `false` if the object has changed or gone since. */
  async delete(
    { metadata: { name, uid, resourceVersion } }: KubeObject,
    signal: AbortSignal | undefined,
  ): Promise<boolean> {
    const body = { preconditions: { uid, resourceVersion } };
    return (await this.#send(name, { method: 'DELETE', body, signal }).catch(unlessStatus(404, 409))) !== undefined;
  }

  /** Dry-runs each kind of write on an unused name. Rejects with the server's refusal. */
  async tryWrites(object: object, signal: AbortSignal | undefined): Promise<void> {
    const name = `rollout-await.check.${randomBytes(6).toString('hex')}`;
    const query = { dryRun: 'All' };
    const { apiVersion, kind } = this.#resource;
    const contentType = 'application/merge-patch+json';
    await Promise.all([
      this.#send(undefined, {
        method: 'POST',
        query,
        body: { apiVersion, kind, ...object, metadata: { name } },
        signal,
      }),
      this.#send(name, { method: 'PATCH', query, contentType, body: {}, signal }).catch(unlessStatus(404)),
      this.#send(name, { method: 'DELETE', query, signal }).catch(unlessStatus(404)),
    ]);
  }

  #send(name: string | undefined, request: Omit<ApiRequest, 'path'>): Promise<KubeObject> {
    return this.#api.json({ ...request, isRepeatable: true, path: pathOf(this.#resource, this.#namespace, name) });
  }
}
