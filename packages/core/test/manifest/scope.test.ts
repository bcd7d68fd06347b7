import { expect, test } from 'vitest';
import { placeInNamespaces } from '../../src/manifest/scope.js';
import type { Manifest } from '../../src/model/manifest.js';
import { configMap, parse } from './support.js';

function place(documents: readonly string[], namespaceIsExplicit = false): Manifest[] {
  const { manifests } = parse(documents.join('---\n'));
  return placeInNamespaces(manifests, { namespace: 'shop', namespaceIsExplicit }, ({ kind }) => kind !== 'Node');
}

const inNamespace = (namespace: string): string => `${configMap()}  namespace: ${namespace}\n`;

test.each([
  [configMap(), true, { name: 'a', namespace: 'shop' }],
  [inNamespace('""'), true, { name: 'a', namespace: 'shop' }],
  [inNamespace('shop'), true, { name: 'a', namespace: 'shop' }],
  [inNamespace('other'), false, { name: 'a', namespace: 'other' }],
  [inNamespace('other').replace('ConfigMap', 'Node'), true, { name: 'a' }],
])('%j with -n given: %s', (text, isExplicit, metadata) => {
  expect(place([text], isExplicit)[0]?.object.metadata).toStrictEqual(metadata);
});

test('a namespace that contradicts -n is refused', () => {
  expect(() => place([inNamespace('other')], true)).toThrow(/^f.yaml:5: configmap\/a .*"other", but -n says "shop"/);
});

test('an object given twice is refused, whatever its version or how it got its namespace', () => {
  expect(() => place([configMap(), inNamespace('shop').replace('v1', 'v2')])).toThrow(
    /^f.yaml:6: configmap\/a in namespace "shop" is given twice, first at f.yaml:1/,
  );
});

test('one name may recur in another namespace or group', () => {
  expect(place([configMap(), inNamespace('other'), configMap().replace('v1', 'a.io/v1')])).toHaveLength(3);
});
