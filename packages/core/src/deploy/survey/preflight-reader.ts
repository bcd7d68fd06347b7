import pLimit from 'p-limit';
import { DEFAULT_CONCURRENCY } from '../../cluster/bounded.js';
import { getOne, listAll } from '../../cluster/list.js';
import { pathOf } from '../../cluster/paths.js';
import { isSecret } from '../../mask/secret-fields.js';
import { valueAt } from '../../model/json.js';
import { isConfigMapOrSecret } from '../../model/kinds.js';
import { addTo } from '../../model/multimap.js';
import { groupKindOf, type KubeObject, type TypeRef } from '../../model/object.js';
import type { PreflightReader } from '../preflight/planned-cluster.js';
import { accessTo, type DeployContext } from './access.js';
import { PODS } from './blocking-pods.js';
import { LIST_THRESHOLD } from './read.js';

/** The object without managedFields and without a ConfigMap's or Secret's values, which preflight does not need. */
function slimmed(object: KubeObject): KubeObject {
  const { managedFields: _, ...metadata } = object.metadata;
  if (!isConfigMapOrSecret(object)) return { ...object, metadata };
  const { apiVersion, kind, type } = object;
  const blanked = (field: string): object =>
    Object.fromEntries(Object.keys(valueAt(object, field) ?? {}).map((key) => [key, '']));
  const { name, namespace } = metadata;
  return {
    apiVersion,
    kind,
    type,
    metadata: { name, namespace },
    data: blanked('data'),
    binaryData: blanked('binaryData'),
  };
}

/** A reader that makes each of preflight's requests only once, and stops when the signal aborts. */
export async function preflightReaderFor(run: DeployContext, signal: AbortSignal): Promise<PreflightReader> {
  const { api, discovery } = run.cluster;
  const limit = pLimit(run.options.concurrency ?? DEFAULT_CONCURRENCY);
  const reads = new Map<string, Promise<readonly KubeObject[] | undefined>>();
  const asked = new Map<string, Set<string>>();
  /** For each namespace in which the user may not create pods, the server's refusal. */
  const podDenials = new Map<string | undefined, unknown>();
  const registries = run.options.checkImages
    ? new (await import('./registry/registries.js')).Registries(signal)
    : undefined;

  function read(
    type: TypeRef,
    namespace: string | undefined,
    name?: string,
  ): Promise<readonly KubeObject[] | undefined> {
    const id = `${groupKindOf(type)}/${namespace}/${name}`;
    const objects =
      reads.get(id) ??
      limit(async () => {
        const resource = await discovery.ofType(type, signal);
        const shape = (object: KubeObject): KubeObject => {
          const isAsked = asked.get(`${groupKindOf(type)}/${namespace}`)?.has(object.metadata.name);
          if (isAsked && isSecret(object)) run.masker.learn(object);
          return slimmed(object);
        };
        const options = { signal, retry: false, shape };
        return (
          resource &&
          (await (name === undefined ? listAll : getOne)(api, { resource, namespace, name }, options)).objects
        );
      });
    reads.set(id, objects);
    return objects;
  }

  return {
    list: read,
    async get(ref) {
      const scope = `${groupKindOf(ref)}/${ref.namespace}`;
      addTo(asked, scope, ref.name);
      // Waits for the other workloads' questions, so that many gets can be replaced by one list.
      await new Promise(setImmediate);
      const isMany = (asked.get(scope)?.size ?? 0) >= LIST_THRESHOLD;
      const listed = isMany ? await read(ref, ref.namespace).catch(() => undefined) : undefined;
      const objects = listed ?? (await read(ref, ref.namespace, ref.name));
      return objects && (objects.find(({ metadata }) => metadata.name === ref.name) ?? null);
    },
    getWithValues: (resource, object) => limit(accessTo(resource, object, run).endpoint.get),
    dryRunPod: (body) =>
      limit(async () => {
        const { namespace } = body.metadata;
        if (podDenials.has(namespace)) throw podDenials.get(namespace);
        const request = {
          method: 'POST',
          path: pathOf(PODS, namespace),
          query: { dryRun: 'All' },
          retry: false,
        } as const;
        return api.json<KubeObject>({ ...request, body, signal }).catch((error: unknown) => {
          if (error instanceof Error && / cannot create resource "pods"/.test(error.message))
            podDenials.set(namespace, error);
          throw error;
        });
      }),
    servedTypes: () => discovery.all(signal),
    image: registries && ((address) => registries.ask(address)),
  };
}
