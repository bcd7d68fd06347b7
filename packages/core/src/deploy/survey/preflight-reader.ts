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
import { accessTo, type Run } from './access.js';
import { PODS } from './blocking-pods.js';
import { LIST_FROM } from './read.js';

/** Preflight needs neither values nor ownership. */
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

/** Answers preflight's questions, each once, until the signal aborts. */
export async function preflightReaderFor(run: Run, signal: AbortSignal): Promise<PreflightReader> {
  const { api, discovery } = run.cluster;
  const limit = pLimit(run.options.concurrency ?? DEFAULT_CONCURRENCY);
  const reads = new Map<string, Promise<readonly KubeObject[] | undefined>>();
  const asked = new Map<string, Set<string>>();
  /** By namespace: the answer to a user who may create no pod there. */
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
      // Lets the other workloads ask too, so that it is known whether a list would do.
      await new Promise(setImmediate);
      const isMany = (asked.get(scope)?.size ?? 0) >= LIST_FROM;
      const listed = isMany ? await read(ref, ref.namespace).catch(() => undefined) : undefined;
      const objects = listed ?? (await read(ref, ref.namespace, ref.name));
      return objects && (objects.find(({ metadata }) => metadata.name === ref.name) ?? null);
    },
    getWhole: (resource, object) => limit(accessTo(resource, object, run).endpoint.get),
    tryPod: (body) =>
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
