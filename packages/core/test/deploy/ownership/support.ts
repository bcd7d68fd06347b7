import { fieldIdOf, fieldPath, pathOfId, toFieldsV1 } from '../../../src/deploy/ownership/field-set.js';
import { pathText } from '../../../src/deploy/ownership/fields.js';
import { fieldsOf } from '../../../src/deploy/ownership/managers.js';

export const LAST = 'kubectl.kubernetes.io/last-applied-configuration';
export const ANNOTATION = ['metadata', 'annotations', LAST];
export const US = { manager: 'us', from: [] };

/** Paths are dotted text, or lists of names where a name holds a dot. `[app]` is the list item of that name. */
export function fields(...paths) {
  const step = (name) => (name.startsWith('[') ? `k:{"name":"${name.slice(1, -1)}"}` : fieldPath(name)[0]);
  return new Set(paths.map((path) => fieldIdOf((Array.isArray(path) ? path : path.split('.')).map(step))));
}

/** `who` is `manager/Operation`, or `manager/Operation/subresource`. */
export function entry(who, ...paths) {
  const [manager, operation, subresource] = who.split('/');
  const fieldsV1 = toFieldsV1(fields(...paths));
  return { manager, operation, subresource, apiVersion: 'v1', fieldsType: 'FieldsV1', fieldsV1 };
}

export function thing(body = {}, managedFields = undefined, lastApplied = undefined) {
  const annotations = lastApplied && { ...body.metadata?.annotations, [LAST]: JSON.stringify(lastApplied) };
  const metadata = {
    name: 'x',
    resourceVersion: '7',
    ...body.metadata,
    ...(annotations && { annotations }),
    managedFields,
  };
  return { apiVersion: 'v1', kind: 'Thing', ...body, metadata };
}

export function owners({ entries }) {
  const pathsOf = (each) => [...fieldsOf(each)].map((id) => pathText(pathOfId(id))).sort();
  return Object.fromEntries(entries.map((each) => [each.manager, pathsOf(each)]));
}
