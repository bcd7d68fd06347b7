import { unlessStatus } from '../model/errors.js';
import type { KubeObject } from '../model/object.js';
import type { Api, ApiRequest, Resource } from './cluster.js';
import { pathOf } from './paths.js';

interface WriteOptions {
  readonly manager: string;
  readonly dryRun?: boolean;
  readonly force?: boolean;
}

interface RemoveOptions {
  readonly dryRun?: boolean;
  /** Deletes the object only if it still has this version. */
  readonly resourceVersion?: string | undefined;
  /** By default the deletion is in the foreground: the object stays until its dependents are deleted. */
  readonly inBackground?: boolean;
}

/** The requests for one object. */
export interface Endpoint {
  readonly resource: Resource;
  /** `undefined` if it does not exist. */
  get(): Promise<KubeObject | undefined>;
  /** Applies under the given object's name, which may differ from the endpoint's. */
  apply(object: KubeObject, options: WriteOptions): Promise<KubeObject>;
  patch(operations: readonly unknown[], options: WriteOptions): Promise<KubeObject>;
  tryCreate(object: KubeObject, manager: string): Promise<KubeObject>;
  /** Deletes the object with this UID. It is no error if the object has gone. */
  remove(uid: string | undefined, options?: RemoveOptions): Promise<void>;
}

export function endpointOf(
  api: Api,
  resource: Resource,
  { namespace, name }: KubeObject['metadata'],
  common: Pick<ApiRequest, 'signal' | 'onWarning'>,
): Endpoint {
  const path = (own = name): string => pathOf(resource, namespace, own);
  const query = ({ manager, dryRun, force }: WriteOptions): ApiRequest['query'] => ({
    fieldManager: manager,
    fieldValidation: 'Strict',
    dryRun: dryRun ? 'All' : undefined,
    force: force || undefined,
  });
  return {
    resource,
    get: () => api.json<KubeObject>({ ...common, path: path() }).catch(unlessStatus(404)),
    apply: (body, options) =>
      api.json({
        ...common,
        method: 'PATCH',
        path: path(body.metadata.name),
        contentType: 'application/apply-patch+yaml',
        query: query(options),
        body,
      }),
    patch: (body, options) =>
      api.json({
        ...common,
        method: 'PATCH',
        path: path(),
        contentType: 'application/json-patch+json',
        query: query(options),
        body,
      }),
    tryCreate: (body, manager) =>
      api.json({
        ...common,
        method: 'POST',
        path: pathOf(resource, namespace),
        query: query({ manager, dryRun: true }),
        body,
      }),
    async remove(uid, { dryRun, resourceVersion, inBackground } = {}) {
      const propagationPolicy = inBackground ? 'Background' : 'Foreground';
      const body = { preconditions: { uid, resourceVersion }, propagationPolicy, dryRun: dryRun ? ['All'] : undefined };
      // The dry run is in the query as well, so that a gateway that drops a DELETE's body cannot turn the dry run into a deletion.
      const query = { dryRun: dryRun ? 'All' : undefined };
      await api.json({ ...common, method: 'DELETE', path: path(), query, body }).catch(unlessStatus(404));
    },
  };
}
