import { labelOf, type ObjectRef } from '../../model/object.js';
import { listText } from '../../model/text.js';
import type { Query } from './target.js';

export function nothingMatches(queries: readonly Query[]): string {
  const [first] = queries;
  if (!first) return 'there is nothing to wait for';
  const kinds = [...new Set(queries.map(({ kind }) => kind))].join(' or ');
  const where = first.namespace ? ` in namespace "${first.namespace}"` : '';
  return first.labels
    ? `no ${kinds}${where} matches ${first.labels}. Check the selector and the namespace.`
    : `there is no ${kinds}${where}. Check the namespace and the context.`;
}

const MAX_NAMED = 10;

export function notFound(refs: readonly ObjectRef[]): string {
  const named = refs.map((ref) => `${labelOf(ref)}${ref.namespace ? ` in namespace "${ref.namespace}"` : ''}`);
  return `not found: ${listText(named, MAX_NAMED)}. Check the name, the namespace and the context.`;
}
