import { unlessStatus } from '../model/errors.js';
import type { KubeObject } from '../model/object.js';
import type { Api, ApiRequest, Resource } from './cluster.js';
import { pathOf } from './paths.js';

export interface WriteOptions {
  readonly manager: string;
  readonly dryRun?: boolean;
  readonly force?: boolean;
}

export interface RemoveOptions {
  readonly dryRun?: boolean;
  /** Only if nobody has written to it since this version. */
  readonly resourceVersion?: string | undefined;
  /** By default its dependants go first, and it stays until they have gone. */
  readonly inBackground?: boolean;
}

/** The requests for one object. */
export interface Endpoint {
  readonly resource: Resource;
  /** `undefined` if it does not exist. */
  get(): Promise<KubeObject | undefined>;
  /** Goes by the object's own name, which may be another. */
  apply(object: KubeObject, options: WriteOptions): Promise<KubeObject>;
  patch(operations: readonly unknown[], options: WriteOptions): Promise<KubeObject>;
  tryCreate(object: KubeObject, manager: string): Promise<KubeObject>;
  /** Deletes this very object, if it is still there. */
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
      // Said twice, so that a gateway that drops a DELETE's body cannot turn the dry run into a deletion.
      const query = { dryRun: dryRun ? 'All' : undefined };
      await api.json({ ...common, method: 'DELETE', path: path(), query, body }).catch(unlessStatus(404));
    },
  };
}
