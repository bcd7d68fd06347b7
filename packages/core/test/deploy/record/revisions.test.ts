import { randomBytes } from 'node:crypto';
import fc from 'fast-check';
import * as v from 'valibot';
import { expect, test } from 'vitest';
import { applySetId, releaseAddressOf } from '../../../src/deploy/ownership/address.js';
import { pack, unpack } from '../../../src/deploy/record/packing.js';
import { defaultRollbackTarget, lastGoodRevision, trimRevisions } from '../../../src/deploy/record/revisions.js';

/** `ready:a failed:b`: each revision's outcome, its manifests, and any revision that it restores. */
const history = (text) =>
  text.split(' ').map((word, index) => {
    const [outcome, digest, restores] = word.split(':');
    return { revision: index + 1, outcome, restores: restores && Number(restores), content: digest && { digest } };
  });

test.for([
  ['ready:a', undefined],
  ['failed:a failed:b', undefined],
  ['ready:a ready:b', 1],
  ['ready:a failed:b timeout:c interrupted:d error:e', 1],
  ['found:a failed:b', 1],
  ['ready:a unawaited:b failed:c', 2],
  ['ready:a ready:b ready:b', 1],
  ['ready:a ready:b failed:b', 2],
  ['ready:a ready:b failed:c ready:b', 1],
  ['ready:a ready failed:c', 1],
  ['ready:a ready:b timeout', 2],
  ['ready:a ready:b interrupted:a:1', 1],
  ['ready:a failed:b ready:c failed:b:2', 1],
])('from %s a rollback goes to revision %s', ([text, revision]) => {
  expect(defaultRollbackTarget(history(text))?.revision).toBe(revision);
});

test('trimming keeps the present revision and the last good one, and otherwise keeps to the limit', () => {
  const outcomes = fc.array(fc.constantFrom('ready:a', 'failed:b', 'unawaited:c', 'found:d'), { minLength: 1 });
  fc.assert(
    fc.property(outcomes, fc.integer({ min: 1, max: 6 }), (words, limit) => {
      const all = history(words.join(' '));
      const kept = trimRevisions(all, limit);
      expect([kept.at(-1), lastGoodRevision(kept)]).toEqual([all.at(-1), lastGoodRevision(all)]);
      expect(kept.length).toBeGreaterThanOrEqual(Math.min(limit, all.length));
      expect(kept.length).toBeLessThanOrEqual(Math.max(limit, 3));
    }),
    { seed: 1 },
  );
});

test("the ID is the specification's", () => {
  expect(applySetId('my-set', 'test')).toBe('applyset-0eFHV8ySqp7XoShsGvyWFQD3s96yqwHmzc4e0HR1dsY-v1');
});

test.for(['', 'Shop', 'a/b', '-a', 'a..b', 'a,b=c', 'x'.repeat(64)])('"%s" is refused as a name', (name) => {
  expect(() => releaseAddressOf(name, 'n')).toThrow("cannot be a release's name");
});

test('manifests come back whole from their pieces, large integers too', () => {
  const objects = [
    {
      apiVersion: 'v1',
      kind: 'A',
      metadata: { name: 'a' },
      size: 2n ** 62n,
      blob: randomBytes(1_200_000).toString('base64'),
    },
  ];
  const { pieces, stored } = pack(objects);
  expect(pieces).toHaveLength(2);
  expect(unpack(pieces, v.unknown(), stored.digest)).toEqual(objects);
  expect(() => unpack(pieces.slice(0, 1), v.unknown(), stored.digest)).toThrow('not compressed JSON');
  expect(() => unpack(pack([]).pieces, v.unknown(), stored.digest)).toThrow('checksum');
});
