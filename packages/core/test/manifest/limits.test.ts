import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { MANIFEST_LIMITS } from '../../src/manifest/limits.js';
import { parseDocuments } from '../../src/manifest/parse.js';
import { readManifests } from '../../src/manifest/read.js';
import { parseRules } from '../../src/manifest/rule-file.js';
import { configMap, configMapObject, parse, refusal } from './support.js';

const item = JSON.stringify(configMapObject());

const MANY: Record<string, (count: number) => string> = {
  documents: (count) => `---\n${configMap()}`.repeat(count),
  'a JSON stream': (count) => item.repeat(count),
  'a YAML list': (count) => `kind: List\nitems:\n${`- ${item}\n`.repeat(count)}`,
  'a bracketed list': (count) => `kind: List\nitems: [${Array(count).fill(item)}]`,
  'a JSON list': (count) => `{"kind":"List","items":[${Array(count).fill(item)}]}`,
};

test.each(Object.entries(MANY))('20,000 objects are the most, as %s', (_, write) => {
  expect(parse(write(20_000)).manifests).toHaveLength(20_000);
  expect(refusal(write(20_001))).toMatch(/^f.yaml:\d+: .*more than 20,000 objects/);
});

const brackets = (levels: number, inner = '1'): string => '['.repeat(levels) + inner + ']'.repeat(levels);

const DEEP: Record<string, (levels: number) => string> = {
  brackets: (levels) => `${configMap()}v: ${brackets(levels - 1)}`,
  dashes: (levels) => `${configMap()}v:\n${'- '.repeat(levels - 1)}1`,
  indentation: (levels) => configMap() + Array.from({ length: levels }, (_, i) => `${' '.repeat(i)}v:\n`).join(''),
  aliases: (levels) => `${configMap()}u: &u ${brackets(100)}\nv: ${brackets(levels - 101, '*u')}`,
  JSON: (levels) => item.replace(/\}$/, `,"v":${brackets(levels - 1)}}`),
};

test.each(Object.entries(DEEP))('200 levels are the most, by %s', (_, write) => {
  expect(parse(write(200)).manifests).toHaveLength(1);
  expect(refusal(write(201))).toMatch(/more than 200 levels/);
  expect(refusal(write(2000))).toMatch(/more than 200 levels/);
});

function bomb(levels: number): string {
  const layers = Array.from({ length: levels }, (_, i) => `a${i + 1}: &a${i + 1} [${Array(9).fill(`*a${i}`)}]\n`);
  return `${configMap()}a0: &a0 x\n${layers.join('')}`;
}

test.each([
  ['nested aliases', bomb(7)],
  ['many small bombs', `${bomb(4)}---\n`.repeat(1000)],
  ['a long string, repeated', `${configMap()}u: &u ${'x'.repeat(1e6)}\nv: [${'*u,'.repeat(100)}]`],
])('an alias bomb is refused: %s', (_, text) => {
  expect(refusal(text)).toMatch(/aliases expand to too much data/);
});

test('a thousand plain aliases are fine', () => {
  const { manifests } = parse(`${configMap()}u: &u {app: web, tier: front}\nv:\n${'- *u\n'.repeat(1000)}`);
  expect(manifests[0]?.object.v).toEqual(Array(1000).fill({ app: 'web', tier: 'front' }));
});

test('lenient reading keeps the limits', () => {
  expect(() => parse(bomb(7), 'f', { lenient: true })).toThrow(/aliases/);
});

test('more than 64 MiB is refused, even from an endless stream', async () => {
  expect(refusal(new Uint8Array(64 * 1024 * 1024 + 1))).toMatch(/larger than 64 MiB/);
  const block = Buffer.alloc(1024 * 1024, '#');
  const stdin = new Readable({ read: () => void stdin.push(block) });
  await expect(readManifests({ files: ['-'], stdin })).rejects.toThrow(/^<stdin>: .*larger than 64 MiB/);
});

const WIDE: Record<string, (values: number) => string> = {
  JSON: (values) => item.replace(/\}$/, `,"v":[${Array(values).fill('{}')}]}`),
  YAML: (values) => `${configMap()}v: [${Array(values).fill('{}')}]`,
};

test.each(Object.entries(WIDE))('an object may hold 1,000,000 keys and values, in %s', (_, write) => {
  // The object around the list has eleven.
  expect(parse(write(999_989)).manifests).toHaveLength(1);
  expect(refusal(write(999_990))).toMatch(/^f.yaml:\d+: .*more than 1,000,000 keys and values/);
});

test.each([
  ['JSON', `${item}\n`],
  ['YAML', `${configMap()}---\n`],
  ['YAML that is parsed twice', `${configMap('"it\\\'s"')}---\n`],
])('the keys and values of all documents are counted together, in %s', (_, nineNodes) => {
  const read = (nodes: number) => parseDocuments(nineNodes.repeat(3), 'f', { limits: { ...MANIFEST_LIMITS, nodes } });
  expect(read(27)).toHaveLength(3);
  expect(() => read(26)).toThrow(/^f:\d+: the input holds more than 26 keys and values; split it/);
});

test('a YAML document may hold 2,000,000 line breaks and escapes', () => {
  const write = (escapes: number): string => `${configMap()}v: "${'\\t'.repeat(escapes)}"`;
  expect(parse(write(1_999_996)).manifests).toHaveLength(1);
  expect(refusal(write(1_999_997))).toMatch(/^f.yaml:1: .*more than 2,000,000 line breaks/);
});

test.each([
  ['documents', '---\n{}\n'.repeat(200_001)],
  ['a JSON array', `[${Array(200_001).fill('{}')}]`],
  ['a YAML list', '- {}\n'.repeat(200_001)],
])('a dump may hold 200,000 objects, as %s', (_, text) => {
  expect(() => parse(text, 'f', { lenient: true })).toThrow(/^f:\d+: .*more than 200,000 objects/);
});

test('a rule file may hold 4 MiB', async () => {
  await expect(parseRules('#'.repeat(4 * 1024 * 1024 + 1), 'rules.yaml')).rejects.toThrow(/^rules.yaml: .* 4 MiB/);
});
