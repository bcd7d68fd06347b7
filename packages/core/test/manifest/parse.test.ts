import { describe, expect, test } from 'vitest';
import { parseDocuments } from '../../src/manifest/parse.js';
import { configMap, configMapObject, namesOf, parse, refusal } from './support.js';

describe('odd YAML, read as kubectl 1.34 reads it', () => {
  test.each<[string, unknown]>([
    ['v: [\n  a,\n]', ['a']],
    ['v:\n  w: "a\nb"', { w: 'a b' }],
    ['v: [kubectl, -f, -]\nw: [-, a]', ['kubectl', '-f', '-']],
    ['v: "it\\\'s"', "it's"],
    ['v: |#c\n  a', 'a\n'],
    ['v:\n  w:\n  |\n    a', { w: 'a\n' }],
    ['v: [\n\ta,\n\tb\n]', ['a', 'b']],
    ['v:\n  ? long\n  : x', { long: 'x' }],
    ['v: {a, on, 1.50}', { a: null, true: null, '1.5': null }],
    ['v: {1e6: a, 1e-5: b, .inf: c}', { '1e+06': 'a', '1e-05': 'b', '.inf': 'c' }],
    ['u: &u {1: 1}\nv: {1: 2, <<: *u}', { 1: 1 }],
    ['u: &u {p: 1}\nv:\n  <<: *u\n  :authority: x', { p: 1, ':authority': 'x' }],
    ['v: !!str\n  0123', '0123'],
    ['v: 0xFFFFFFFFFFFFFFFFFF', '0xFFFFFFFFFFFFFFFFFF'],
    ['v: 1e400', '1e400'],
    ['v: |\r\r\n  a\r\r\n  b', 'a\nb\n'],
    ['v: 1\n...\n# the end', 1],
  ])('%j', (text, value) => {
    expect(parse(configMap() + text).manifests[0]?.object.v).toEqual(value);
  });
});

test.each([
  ['YAML', `${configMap()}v: {__proto__: {polluted: 1}}`],
  ['a merge', `${configMap()}v: {<<: {__proto__: {polluted: 1}}}`],
  ['JSON', JSON.stringify(configMapObject()).replace(/\}$/, ',"v":{"__proto__":{"polluted":1}}}')],
])('__proto__ stays data in %s', (_, text) => {
  const value = parse(text).manifests[0]?.object.v;
  expect(JSON.stringify(value)).toBe('{"__proto__":{"polluted":1}}');
  expect(Object.getPrototypeOf(value)).toBe(Object.prototype);
});

test('a custom kind that ends in List is an object', () => {
  expect(namesOf(parse('apiVersion: a.io/v1\nkind: AllowList\nmetadata: {name: ips}').manifests)).toEqual(['ips']);
});

describe('refusals name the line and the remedy', () => {
  const head = 'apiVersion: v1\nkind: Pod\nmetadata:\n';
  test.each<[string, string, RegExp]>([
    ['f', `${head}  labels: {}`, /^f:3: the Pod has no metadata.name; add one/],
    ['f', `${head}  generateName: a-`, /^f:3: .*generateName.*kubectl create/],
    ['f', `${head}  name: 123`, /^f:4: metadata.name must be a string.*quotes/],
    ['f', `${head}  name: a/../b`, /^f:4: metadata.name may not/],
    ['f', `${head}  name: a\n  namespace: no`, /^f:5: metadata.namespace .* a boolean/],
    ['f', `${head}  name: a\n  labels:\n    a: b\n    version: 1.10`, /^f:7: the label "version" .* a number/],
    ['f', `${head}  name: a\n  labels: [a]`, /^f:5: metadata.labels must be/],
    ['f', '# c\napiVersion: v1\nmetadata: {name: a}', /^f:2: the object has no kind/],
    ['f', 'kind: Pod\napiversion: v1', /^f:2: "apiversion" must be spelled "apiVersion"/],
    ['a/kustomization.yaml', 'resources: [a.yaml]', /:1: this is a kustomization.*-k/],
    ['f', 'apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization', /kustomization.*-k/],
    ['a\\Chart.yaml', 'apiVersion: v2\nname: web', /Helm chart.*--chart/],
    ['values-prod.yaml', 'replicaCount: 1', /Helm values.*--values/],
    ['f', 'apiVersion: v1\nkind: Config\nclusters: []', /kubeconfig/],
    ['compose.yaml', 'services: {}', /not a manifest/],
    ['f', `{{- if .Values.on }}\n${configMap()}{{- end }}`, /^f:1: this is a template/],
    ['f', `${head}  name: {{ include "name" . }}-web`, /^f:4: this is a template/],
    ['f', `${configMap()}  labels:\n    {{- include "labels" . | nindent 4 }}\nv: 1`, /^f:6: this is a template/],
    ['f', `${configMap()}<<<<<<< HEAD\nv: 1\n=======\nv: 2\n>>>>>>> main`, /^f:5: a merge conflict/],
    ['f', '\n<!DOCTYPE html>\n<html lang="en">\n<body>a</body>', /^f:1: this is a web page/],
    ['f', `${configMap()}---\n${configMap()}\tv: 1`, /^f:10: .*tab; use spaces/],
    ['f', `\`\`\`yaml\n${configMap()}\`\`\``, /^f:1: this is a Markdown code fence/],
    ['f', configMap().replace(' ', '\u00A0'), /^f:1: this line has a no-break space/],
    ['f', `// web\n${JSON.stringify(configMapObject(), null, 2)}`, /^f:1: .*this kind of comment/],
    ['f', `${configMap()}v: [host:]`, /^f:5: parsers differ/],
    ['f', `${configMap()}v: "a\\\n\n  b"`, /^f:5: parsers differ/],
    ['f', `${configMap()}v: {<<: 1}`, /^f:5: "<<" needs a map/],
    ['f', `${configMap()}v: &v\n  w: {<<: *v}`, /^f:6: this alias is inside/],
    ['f', 'kind: List\nitems:\n- kind: A\n  metadata: {}\n  kind: B\n  metadata: {}', /^f:5: a second object/],
    ['f', 'kind: List\nitems:\n  kind: A', /^f:2: "items" must be a list/],
    ['f', `${JSON.stringify(configMapObject())}\n{\n"kind": "Pod"\n"a": 1}`, /^f:4: not valid YAML or JSON/],
    ['f', '{\n"kind": "Pod",\n"metadata": {', /^f:3: .*cut short/],
  ])('%s: %j', (file, text, message) => {
    expect(refusal(text, file)).toMatch(message);
  });
});

test.each([
  ['Latin-1 in a value', Buffer.from(`${configMap()}v: é`, 'latin1'), 'UTF-8'],
  ['Latin-1 in a comment', Buffer.from(`${configMap()}v: 1 # é`, 'latin1'), 'UTF-8'],
  ['half a surrogate pair', Buffer.from(`\uFEFF${configMap()}v: \uD83D`, 'utf16le'), 'UTF-16LE'],
  ['UTF-16 that is cut short', Buffer.from(`\uFEFF${configMap()}`, 'utf16le').subarray(0, -1), 'UTF-16LE'],
])('%s is refused, and never replaced', (_, input, encoding) => {
  expect(refusal(input)).toBe(`f.yaml: this file has bytes that are not valid ${encoding}; save the file as UTF-8`);
});

describe('warnings', () => {
  test.each<[string, Uint8Array | string, RegExp]>([
    ['a repeated key', `${configMap()}v: 1\nw: 1\nv: 2`, /^f.yaml:7: this key repeats the one on line 5/],
    ['the same in JSON', JSON.stringify(configMapObject()).replace(/\}$/, ',\n"v":1,\n"v":2}'), /:3: .*line 2/],
    ['a key that becomes a boolean', `${configMap()}data:\n  on: x`, /:6: .*read as "true"/],
    ['no-break spaces as indentation', `${configMap()}data:\n\u00A0\u00A0a: b`, /:6: a no-break space/],
    ['a dropped tag', `${configMap()}v: !secret`, /:5: this tag is dropped/],
    ['a line separator', `${configMap()}v: "a\u2028b"`, /:5: a Unicode line separator/],
  ])('on %s', (_, input, warning) => {
    expect(parse(input).warnings).toEqual([expect.stringMatching(warning)]);
  });

  test('not on ordinary keys, nor on one that overrides a merge', () => {
    expect(parse(`${configMap()}u: &u {80: a, true: b}\nv:\n  <<: *u\n  80: c`).warnings).toEqual([]);
  });

  test('stop after a hundred', () => {
    const { warnings } = parse(configMap() + 'v: 1\n'.repeat(500));
    expect(warnings).toHaveLength(101);
    expect(warnings.at(-1)).toMatch(/not shown/);
  });
});

test.each([
  'password: *hunter2',
  'password: !hunter2!x y',
  'password: !hunter2%zz',
  'password: !<hunter2 ^> x',
  'password: !!int hunter2',
  'password: "hunter2\\q"',
  'password: hunter2: x',
  'password: {{hunter2}}',
  'password: @hunter2',
  '--- hunter2',
  '---\nhunter2',
  '---\n%TAG ! hunter2%zz',
  '---\n{"password": hunter2"',
])('the error for %j does not quote it', (text) => {
  expect(refusal(configMap() + text)).not.toContain('hunter2');
});

test('parseDocuments gives any value with its line', () => {
  expect(parseDocuments('# c\na: on\n---\n---\nnull\n---\n\n- 1\n', 'rules.yaml')).toEqual([
    { value: { a: true }, place: { file: 'rules.yaml', line: 2 } },
    { value: [1], place: { file: 'rules.yaml', line: 8 } },
  ]);
});
