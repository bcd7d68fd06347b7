import { execFileSync } from 'node:child_process';
import { chmodSync, symlinkSync, truncateSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { PassThrough, Readable } from 'node:stream';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { type ReadOptions, readManifests } from '../../src/manifest/read.js';
import { configMap, directoryWith, namesOf } from './support.js';

const TREE = {
  'b.yml': configMap('b'),
  'Z.yaml': configMap('upper'),
  '.hidden.yaml': configMap('hidden'),
  'a/deep.json': configMap('deep'),
  'a.yaml': configMap('a'),
  'empty.yaml': '',
  'notes.txt': configMap('notes'),
  '[x].txt': configMap('literal'),
};

test.each<[string[], boolean, string[]]>([
  [['.'], false, ['hidden', 'upper', 'a', 'b']],
  [['.'], true, ['hidden', 'upper', 'deep', 'a', 'b']],
  [['notes.txt', 'a'], false, ['notes', 'deep']],
  [['*.yaml'], false, ['hidden', 'upper', 'a']],
  [['[a-b].y*l'], false, ['a', 'b']],
  [['*/dee?.json'], false, ['deep']],
  [['[x].txt'], false, ['literal']],
])('%j, recursive: %s', async (names, recursive, expected) => {
  const root = directoryWith(TREE);
  expect(namesOf(await readManifests({ files: names.map((name) => join(root, name)), recursive }))).toEqual(expected);
});

test.each<[string, RegExp]>([
  ['missing.yaml', /cannot read .*missing.yaml: no such file/],
  ['*.nothing', /matches it as a pattern/],
  ['[oops', /not a valid pattern/],
  ['empty.yaml', /no objects in .*empty.yaml/],
  ['outer', /no .json, .yaml or .yml files .*add -R/],
])('%s is refused', async (name, message) => {
  const root = directoryWith({ 'empty.yaml': '# nothing', 'outer/inner/a.yaml': configMap() });
  await expect(readManifests({ files: [join(root, name)] })).rejects.toThrow(message);
});

test.each<[ReadOptions, RegExp]>([
  [{}, /pass -f/],
  [{ files: [''] }, /empty name/],
  [{ kustomize: '' }, /empty name/],
  [{ files: ['-', '-'] }, /only once/],
  [{ files: ['a'], kustomize: 'b' }, /-f and -k/],
])('%j is refused', async (options, message) => {
  await expect(readManifests(options)).rejects.toThrow(message);
});

test('the size limit covers all files together', async () => {
  const root = directoryWith({ 'a.yaml': configMap(), 'b.yaml': '' });
  truncateSync(join(root, 'b.yaml'), 64 * 1024 * 1024);
  await expect(readManifests({ files: [root] })).rejects.toThrow(/b.yaml: the input is larger than 64 MiB/);
});

test('standard input may break inside a character', async () => {
  const stdin = Readable.from([...Buffer.from(configMap('é'))].map((byte) => Uint8Array.of(byte)));
  expect(await readManifests({ files: ['-'], stdin })).toMatchObject([
    { object: { metadata: { name: 'é' } }, place: { file: '<stdin>', line: 1 } },
  ]);
});

test('an abort ends the wait for a silent standard input', async () => {
  const controller = new AbortController();
  const reading = readManifests({ files: ['-'], stdin: new PassThrough(), signal: controller.signal });
  controller.abort(new Error('interrupted'));
  await expect(reading).rejects.toThrow('interrupted');
});

describe.skipIf(process.platform === 'win32')('on POSIX', () => {
  afterEach(() => void vi.unstubAllEnvs());

  test('links to files are read, and what is passed over is reported', async () => {
    const root = directoryWith({ 'real/a.txt': configMap(), 'in/B.YAML': configMap('b') });
    symlinkSync('../real/a.txt', join(root, 'in/a.yaml'));
    symlinkSync('..', join(root, 'in/loop'));
    const onWarning = vi.fn();
    expect(namesOf(await readManifests({ files: [join(root, 'in')], recursive: true, onWarning }))).toEqual(['a']);
    expect(onWarning.mock.calls.join('\n')).toMatch(/B.YAML: skipped.*\n.*loop: skipped/);
  });

  test('a broken link is an error, except in a dump', async () => {
    const root = directoryWith({ 'a.yaml': configMap() });
    symlinkSync('gone', join(root, 'b.yaml'));
    await expect(readManifests({ files: [root] })).rejects.toThrow(/b.yaml: no such file/);
    expect(namesOf(await readManifests({ files: [root], lenient: true }))).toEqual(['a']);
  });

  test('a pipe is read', async () => {
    const pipe = join(directoryWith({}), 'pipe');
    execFileSync('mkfifo', [pipe]);
    const [manifests] = await Promise.all([readManifests({ files: [pipe] }), writeFile(pipe, configMap())]);
    expect(namesOf(manifests)).toEqual(['a']);
  });

  function install(scripts: Readonly<Record<string, string>>): void {
    const programs = Object.entries(scripts).map(([name, script]) => [name, `#!/bin/sh\n${script}\n`]);
    const bin = directoryWith(Object.fromEntries(programs));
    for (const name of Object.keys(scripts)) chmodSync(join(bin, name), 0o755);
    vi.stubEnv('PATH', bin);
  }

  const echo = `echo "${configMap('$1-$2')}"`;

  test.each<[Record<string, string>, string]>([
    [{ kubectl: echo, kustomize: 'exit 1' }, 'kustomize-prod'],
    [{ kustomize: echo }, 'build-prod'],
  ])('-k runs the first builder there is', async (scripts, name) => {
    install(scripts);
    expect(namesOf(await readManifests({ kustomize: 'prod' }))).toEqual([name]);
  });

  test.each<[Record<string, string>, RegExp]>([
    [{}, /needs kubectl or kustomize/],
    [{ kubectl: 'echo "error: no such base" >&2; exit 1' }, /^<kubectl kustomize prod> failed: no such base$/],
    [{ kubectl: 'echo "error: literal sources [hunter2]: bad" >&2; exit 1' }, /literal sources … \(run it/],
    [{ kubectl: 'echo "env source files: [e]: line [1 2] is bad: hunter2" >&2; exit 1' }, /files: … \(run it/],
    [{ kubectl: 'exit 3' }, /failed: code 3/],
  ])('-k fails with %j', async (scripts, message) => {
    install(scripts);
    await expect(readManifests({ kustomize: 'prod' })).rejects.toThrow(message);
  });
});
