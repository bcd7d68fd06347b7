import { ConnectionError, hasStatus } from '../model/errors.js';
import type { KubeObject } from '../model/object.js';
import type { Api, ApiRequest, Resource } from './cluster.js';
import { pathOf } from './paths.js';

/** The objects of one resource that pass some filters. */
export interface Collection {
  readonly resource: Resource;
  readonly namespace?: string | undefined;
  readonly name?: string | undefined;
  readonly labels?: string | undefined;
  readonly fields?: string | undefined;
  readonly metadataOnly?: boolean;
}

export interface ListOptions {
  readonly signal?: AbortSignal | undefined;
  readonly retry?: boolean;
  /** Lets the server answer from its watch cache, which may lag, and in one page. */
  readonly cached?: boolean;
  /** Only the objects that pass this test are kept. */
  readonly filter?: (object: KubeObject) => boolean;
  /** Applied page by page, so that a long list is never in memory whole. */
  readonly shape?: (object: KubeObject) => KubeObject;
}

interface Listing {
  readonly objects: readonly KubeObject[];
  /** Where to watch from; empty if there is nothing to watch. */
  readonly version: string;
}

interface Page {
  readonly metadata?: { readonly resourceVersion?: string; readonly continue?: string };
  readonly items?: readonly KubeObject[] | null;
}

const PAGE_SIZE = 500;
const MAX_RESTARTS = 2;

export function requestFor(collection: Collection, verb: 'get' | 'list' | 'watch'): ApiRequest {
  const { resource, namespace, name, labels, fields, metadataOnly } = collection;
  const form = `PartialObjectMetadata${verb === 'list' ? 'List' : ''}`;
  const accept = metadataOnly ? `application/json;as=${form};g=meta.k8s.io;v=v1,application/json` : undefined;
  if (verb === 'get') return { path: pathOf(resource, namespace, name), accept };
  const fieldSelector = name === undefined ? fields : `metadata.name=${name.replace(/[\\,=]/g, '\\$&')}`;
  return { path: pathOf(resource, namespace), query: { labelSelector: labels || undefined, fieldSelector }, accept };
}

export async function listAll(api: Api, collection: Collection, options: ListOptions = {}): Promise<Listing> {
  const { signal, retry, cached } = options;
  const request = requestFor(collection, 'list');
  let objects: KubeObject[] = [];
  let token: string | undefined;
  for (let restarts = 0; ; ) {
    // If the continue token keeps expiring, the list is asked for in one page.
    const limit = restarts < MAX_RESTARTS ? PAGE_SIZE : undefined;
    try {
      const page = await api.json<Page>({
        ...request,
        query: { ...request.query, limit, continue: token, resourceVersion: cached && !token ? '0' : undefined },
        signal,
        retry,
      });
      if (!page?.metadata || page.items === undefined)
        throw new ConnectionError(`the answer for ${request.path} is not a list`);
      for (const item of page.items ?? []) {
        const object = withType(item, collection, options);
        if (options.filter?.(object) ?? true) objects.push(object);
      }
      token = page.metadata.continue || undefined;
      if (!token) return { objects, version: page.metadata.resourceVersion ?? '' };
    } catch (error) {
      if (hasStatus(error, 404)) return { objects: [], version: '' };
      if (!token || !hasStatus(error, 410) || restarts === MAX_RESTARTS) throw error;
      objects = [];
      token = undefined;
      restarts++;
    }
  }
}

/** Reads a collection of one name with the `get` verb alone. */
export async function getOne(api: Api, collection: Collection, options: ListOptions = {}): Promise<Listing> {
  try {
    const object = await api.json<KubeObject>({
      ...requestFor(collection, 'get'),
      signal: options.signal,
      retry: options.retry,
    });
    if (!object?.metadata?.name) throw new ConnectionError(`the answer for ${collection.name} is not an object`);
    return { objects: [withType(object, collection, options)], version: '' };
  } catch (error) {
    if (hasStatus(error, 404)) return { objects: [], version: '' };
    throw error;
  }
}

/** Adds the apiVersion and kind, which list items and metadata-only responses lack. */
function withType(
  item: KubeObject,
  { resource: { apiVersion, kind } }: Collection,
  { shape }: ListOptions,
): KubeObject {
  const object = { ...item, apiVersion, kind };
  return shape ? shape(object) : object;
}
