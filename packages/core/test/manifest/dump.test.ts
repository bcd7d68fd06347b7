import { expect, test } from 'vitest';
import { configMap, parse } from './support.js';

const bare = '{"metadata":{"name":"a"}}';
const podList = `{"kind":"PodList","apiVersion":"v1","items":[${bare}]}`;
const logs =
  '==== START logs for container c of pod n/a ====\n{"a": \nno end==== END logs for container c of pod n/a ====';

test.each<[string, string, string[], RegExp[]]>([
  ['bundle/pods/shop.json', `[${bare},\n${bare}]`, ['v1 Pod:1', 'v1 Pod:2'], []],
  ['shop\\replica-sets.json', `{"items":[${bare}]}`, ['apps/v1 ReplicaSet:1'], []],
  ['pods/jobs.json', `[${bare},${bare}]`, [], [/:1: skipped, with 1 more/]],
  ['all.json', `[${podList}]`, ['v1 Pod:1'], []],
  ['empty.json', '{"kind":"PodList","apiVersion":"v1","items":null}', [], []],
  ['dump.txt', `${podList}\n${logs}\n${podList}`, ['v1 Pod:1', 'v1 Pod:5'], []],
  ['mixed.yaml', `a: [\n---\nversion: 1\n---\n${configMap()}`, ['v1 ConfigMap:5'], [/:1: skipped/, /:3: skipped/]],
  ['binary.json', '\0', [], [/^binary.json:1: skipped: this is binary/]],
])('a dump in %s', (file, text, objects, patterns) => {
  const { manifests, warnings } = parse(text, file, { lenient: true });
  expect(manifests.map(({ object, place }) => `${object.apiVersion} ${object.kind}:${place?.line}`)).toEqual(objects);
  expect(warnings).toEqual(patterns.map((pattern) => expect.stringMatching(pattern)));
});
