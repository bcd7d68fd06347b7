import { InputError } from '../model/errors.js';
import type { Resource } from './cluster.js';

/** The path of a collection or, with a name, of one object. No namespace means all of them. */
export function pathOf(
  { apiVersion, plural, namespaced }: Pick<Resource, 'apiVersion' | 'plural' | 'namespaced'>,
  namespace?: string,
  name?: string,
): string {
  const root = apiVersion.includes('/') ? '/apis' : '/api';
  const scope = namespaced && namespace ? `/namespaces/${segment(namespace)}` : '';
  return `${root}/${apiVersion}${scope}/${plural}${name === undefined ? '' : `/${segment(name)}`}`;
}

function segment(name: string): string {
  // These would address another object than the one named.
  if (/^\.{0,2}$|[/%]/.test(name)) throw new InputError(`"${name}" is not a valid Kubernetes name`);
  return encodeURIComponent(name);
}
