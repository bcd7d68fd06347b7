import { type KindSchema, schemaInDefinition } from '../model/crd-schema.js';
import { isMap, type JsonMap, valueAt } from '../model/json.js';
import { groupOf, type KubeObject, type TypeRef } from '../model/object.js';
import type { Api, Cluster } from './cluster.js';
import { isTransient } from './retry.js';

/** Reads the schema from the CRD or, if the user may not read that, from the OpenAPI document. It never rejects. */
export async function readSchema(
  { api, discovery }: Cluster,
  type: TypeRef,
  signal: AbortSignal | undefined,
): Promise<KindSchema | undefined> {
  const { apiVersion, kind } = type;
  const resource = await discovery.ofType(type, signal).catch(() => undefined);
  if (!resource) return undefined;
  const path = `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${resource.plural}.${groupOf(apiVersion)}`;
  const crd = await readThroughOutage(api, path, signal);
  if (crd) return schemaInDefinition(crd, apiVersion);

  const document = await api.json<JsonMap>({ path: `/openapi/v3/apis/${apiVersion}`, signal }).catch(() => undefined);
  const root = Object.values(valueAt(document, 'components', 'schemas') ?? {}).find((each) => {
    const types = valueAt(each, 'x-kubernetes-group-version-kind');
    return (
      Array.isArray(types) &&
      types.filter(isMap).some((one) => one.kind === kind && `${one.group}/${one.version}` === apiVersion)
    );
  });
  return root && { root, hasStatusSubresource: resource.hasStatusSubresource };
}

/** Giving up would let an object with no status pass as unverified. Each round is a minute of paced retries. */
function readThroughOutage(api: Api, path: string, signal: AbortSignal | undefined): Promise<KubeObject | undefined> {
  return api
    .json<KubeObject>({ path, signal })
    .catch((error: unknown) => (isTransient(error) ? readThroughOutage(api, path, signal) : undefined));
}
