import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fieldChanges } from '../../../src/deploy/diff/field-changes.js';
import { conflictsIn } from '../../../src/deploy/ownership/conflicts.js';
import { fieldIdOf, treeOf } from '../../../src/deploy/ownership/field-set.js';
import { onlyFields, withoutFields } from '../../../src/deploy/ownership/fields.js';
import { isItem, itemIndexesOf, recordedStep } from '../../../src/deploy/ownership/list-items.js';
import { entryFor } from '../../../src/deploy/ownership/managers.js';
import { mergeManifest } from '../../../src/deploy/ownership/merge.js';
import { problemCountText, problemsOfRefusal } from '../../../src/deploy/plan/problems.js';
import { listedConflicts, problemsOfCheck } from '../../../src/deploy/plan/problems-of-check.js';
import { Masker } from '../../../src/mask/masker.js';
import { firstDifferingField, withStoredValues } from '../../../src/model/applied-fields.js';
import { ApiError } from '../../../src/model/errors.js';

const port = fc.record(
  { port: fc.constantFrom(80, 81, '80'), protocol: fc.constantFrom('TCP', 'UDP'), name: fc.constantFrom('a', 'b') },
  { requiredKeys: [], noNullPrototype: true },
);
const item = fc.oneof(port, fc.constantFrom('a', 1, null));
const step = fc.oneof(
  port.map((key) => `k:${JSON.stringify(key)}`),
  item.map((value) => `v:${JSON.stringify(value)}`),
);

test('the index finds the items and steps that a search would', () => {
  const property = fc.property(fc.array(item), fc.array(step), (list, steps) => {
    const tree = treeOf(new Set(steps));
    for (const each of steps)
      expect(itemIndexesOf(each, list)).toEqual([...list.keys()].filter((at) => isItem(list[at], each)));
    for (const each of list)
      expect(recordedStep(each, tree)).toBe([...tree.children.keys()].find((name) => isItem(each, name)));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

/** Another manager's list, and a manifest that changes every item of it. Each look at an item's key is counted. */
function contested(size) {
  const counter = { looks: 0 };
  const names = Array.from({ length: size }, (_, index) => `E${index}`);
  const variable = (name, value) => ({
    get name() {
      counter.looks++;
      return name;
    },
    value,
  });
  const objectWith = (value) => ({
    apiVersion: 'example.com/v1',
    kind: 'Thing',
    metadata: { name: 'x' },
    env: names.map((name) => variable(name, value)),
  });
  const owned = new Set(names.map((name) => fieldIdOf(['f:env', `k:{"name":"${name}"}`, 'f:value'])));
  const causes = names.map((name) => ({
    reason: 'FieldManagerConflict',
    field: `.env[name="${name}"].value`,
    message: 'conflict with "other"',
  }));
  const [live, desired] = [objectWith('theirs'), objectWith('ours')];
  const handover = { entries: entryFor('other', 'Apply', live.apiVersion, owned), annotation: undefined, from: [] };
  const conflicts = () => conflictsIn(new ApiError(409, 'conflicts', { causes }), live, desired, handover);
  return { counter, live, desired, owned, conflicts };
}

test.each(
  Object.entries({
    conflicts: ({ conflicts }) => conflicts(),
    merging: ({ live, desired, owned }) => mergeManifest(live, desired, treeOf(owned)),
    pruning: ({ live, owned }) => withoutFields(live, owned),
    picking: ({ live, owned }) => onlyFields(live, owned),
    'field changes': ({ live, desired, owned }) => fieldChanges(live, desired, treeOf(owned)),
    departures: ({ live }) => firstDifferingField({ env: live.env.toReversed() }, live, ''),
    'stored values': ({ live, desired }) => withStoredValues(desired, live),
  }),
)('the work of %s grows with the list, and no faster', (_, work) => {
  const [short, long] = [200, 2000].map((size) => {
    const list = contested(size);
    work(list);
    return list.counter.looks;
  });
  expect(long).toBeLessThanOrEqual(short * 11);
});

test('ten conflicts are listed, and the rest counted', () => {
  const { desired, conflicts } = contested(25);
  const checked = { manifest: { object: desired }, desired, check: { conflicts: conflicts() } };
  const problems = problemsOfCheck(checked, { policy: {}, masker: new Masker() });
  expect(problems).toHaveLength(11);
  expect(problems[0].message).toMatch(/^env\[name=E0\].value is owned by "other" .*"theirs".*"ours"/);
  expect(problems[10]).toMatchObject({ reason: 'Conflict', message: '15 more conflicts, with "other"', unlisted: 15 });
  expect(problemCountText(problems)).toBe('25 problems');
  expect(listedConflicts(conflicts(), desired, new Masker())).toHaveLength(10);
});

test('a hundred invalid fields are listed, and the rest counted', () => {
  const causes = Array.from({ length: 150 }, (_, index) => ({ field: `env[${index}]`, message: 'Required value' }));
  const problems = problemsOfRefusal(
    { object: contested(1).desired },
    new ApiError(422, 'invalid', { causes }),
    new Masker(),
  );
  expect([problems.length, problems[100].unlisted]).toEqual([101, 50]);
});
