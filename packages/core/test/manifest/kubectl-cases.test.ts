import { readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { describe, expect, test } from 'vitest';
import { readManifests } from '../../src/manifest/read.js';
import { InputError } from '../../src/model/errors.js';
import { parseJson } from '../../src/model/json.js';

/** An input, and what `kubectl create --dry-run=client -o json` made of it. */
interface Case {
  readonly name: string;
  readonly text: string;
  readonly base64?: string;
  readonly kubectl: { readonly objects?: readonly unknown[]; readonly error?: string };
}

const cases = parseJson(readFileSync(new URL('fixtures/yaml-cases.json', import.meta.url), 'utf8')) as Case[];

const REFUSED: Record<string, RegExp> = {
  'document end without separator': /^<stdin>:6: kubectl ignores what follows/,
  'missing separator': /^<stdin>:5: a second object starts here/,
  'non-List kind with items': /^<stdin>:5: kubectl would drop this object/,
  'comment then JSON stream': /^<stdin>:3: .*"---" between documents/,
  'missing apiVersion': /^<stdin>:1: the object has no apiVersion/,
  'Latin-1': /^<stdin>: .*save the file as UTF-8/,
};

const KEPT_WHOLE: Record<string, readonly object[]> = {
  'value 9223372036854775808': [{ v: 9223372036854775808n }],
  'value 18446744073709551616': [{ v: 18446744073709551616n }],
  'value 123456789012345678901234567890': [{ v: 123456789012345678901234567890n }],
  'CR only': [{ metadata: { name: 'a' } }, { metadata: { name: 'b' } }],
};

async function read({ text, base64 }: Case, warnings: string[] = []): Promise<unknown[]> {
  const stdin = Readable.from([base64 ? Buffer.from(base64, 'base64') : Buffer.from(text)]);
  const manifests = await readManifests({ files: ['-'], stdin, onWarning: (message) => warnings.push(message) });
  return manifests.map(({ object }) => object);
}

describe('as kubectl', () => {
  const same = cases.filter(({ name }) => !(name in REFUSED || name in KEPT_WHOLE));

  test.each(same.filter(({ kubectl }) => !kubectl.error))('reads $name', async (each) => {
    expect(await read(each)).toEqual(each.kubectl.objects);
  });

  test.each(same.filter(({ kubectl }) => kubectl.error))('refuses $name', async (each) => {
    await expect(read(each)).rejects.toThrow(InputError);
  });
});

describe('where kubectl loses something', () => {
  test.each(cases.filter(({ name }) => name in REFUSED))('refuses $name', async (each) => {
    await expect(read(each)).rejects.toThrow(REFUSED[each.name]);
  });

  test.each(cases.filter(({ name }) => name in KEPT_WHOLE))('keeps $name and warns', async (each) => {
    const warnings: string[] = [];
    expect(await read(each, warnings)).toMatchObject(KEPT_WHOLE[each.name] ?? []);
    expect(warnings).toEqual([expect.stringMatching(/^<stdin>:5: /)]);
  });
});
