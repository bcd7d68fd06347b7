import { expect, test } from 'vitest';
import { lineOf } from '../../src/manifest/locate.js';
import { parseDocuments } from '../../src/manifest/parse.js';
import { placeInNamespaces } from '../../src/manifest/scope.js';
import type { FieldPath } from '../../src/manifest/source.js';
import type { Manifest } from '../../src/model/manifest.js';
import { configMap, configMapObject, parse } from './support.js';

const POD = `${configMap()}---
# Source: chart/pod.yaml
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
    - &first
      name: a
      image: a:1
    -
    - <<: *first
      args: [
        x,
        z]
`;

test.each<[FieldPath, number]>([
  [[], 7],
  [['metadata', 'name'], 9],
  [['spec', 'containers', 0, 'image'], 14],
  [['spec', 'containers', 2], 16],
  [['spec', 'containers', '2', 'args', 1], 19],
  [['spec', 'containers', 2, 'image'], 16],
  [['spec', 'containers', 7, 'image'], 11],
  [['spec', 'constructor'], 10],
  [['status'], 7],
])('%j is on line %i, also once the namespace is filled in', (path, line) => {
  const scope = { namespace: 'shop', namespaceIsExplicit: false };
  const [, pod] = placeInNamespaces(parse(POD).manifests, scope, () => true);
  expect(lineOf(pod as Manifest, path)).toBe(line);
});

test('List items have their own lines', () => {
  const items = [configMapObject('a'), configMapObject('b')];
  const json = `\n${JSON.stringify({ kind: 'List', items }, null, '\t')}`;
  const yaml = `kind: List\nitems:\n${['a', 'b'].map((name) => `- ${configMap(name).replaceAll('\n', '\n  ')}\n`).join('')}`;
  const linesIn = (text: string): unknown =>
    parse(text).manifests.map((each) => [each.place?.line, lineOf(each, ['metadata', 'name'])]);
  expect(linesIn(json)).toEqual([
    [5, 9],
    [12, 16],
  ]);
  expect(linesIn(`# now YAML${json}`)).toEqual([
    [5, 9],
    [12, 16],
  ]);
  expect(linesIn(yaml)).toEqual([
    [3, 6],
    [8, 11],
  ]);
});

test('a plain document has lines too, and an object that a program built has none', () => {
  expect(parseDocuments('rules:\n- a: 1\n  b: 2', 'f').map((each) => lineOf(each, ['rules', 0, 'b']))).toEqual([3]);
  expect(lineOf({}, ['spec'])).toBeUndefined();
});
