import { groupOf } from '../../model/object.js';
import type { Resource } from '../cluster.js';

export interface NamedResource extends Resource {
  readonly singular: string;
  readonly shortNames: readonly string[];
  readonly categories: readonly string[];
}

export interface Catalog {
  /** In the server's order of preference, by group and then by version. */
  readonly resources: readonly NamedResource[];
  /** The API versions that are registered but do not answer. */
  readonly unavailable: readonly string[];
}

/** Each resource once, in the best version that has it. */
export function preferredVersions(resources: readonly NamedResource[]): NamedResource[] {
  const best = new Map<string, NamedResource>();
  for (const resource of resources) {
    const key = `${resource.plural}.${groupOf(resource.apiVersion)}`;
    if (!best.has(key)) best.set(key, resource);
  }
  return [...best.values()];
}

/** Reads `NAME`, `NAME.GROUP` or `NAME.VERSION.GROUP` as kubectl does, where the start of a group is enough. */
export function findByName(resources: readonly NamedResource[], type: string): NamedResource | undefined {
  const [name = '', ...rest] = type.toLowerCase().split('.');
  const qualifier = rest.join('.');
  const exactVersion = rest.length < 2 ? undefined : [rest.slice(1).join('.'), rest[0]].filter(Boolean).join('/');
  const named = [
    ...resources.filter(({ plural, singular, kind }) => [plural, singular, kind.toLowerCase()].includes(name)),
    ...resources.filter(({ shortNames }) => shortNames.includes(name)),
  ];
  if (!qualifier) return named[0];
  return (
    named.find(({ apiVersion }) => apiVersion === exactVersion) ??
    named.find(({ apiVersion }) => groupOf(apiVersion) === qualifier) ??
    named.find(({ apiVersion }) => groupOf(apiVersion).startsWith(qualifier))
  );
}
