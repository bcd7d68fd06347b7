import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseServerPath } from '../../../src/deploy/ownership/conflicts.js';
import {
  fieldIdOf,
  fromFieldsV1,
  pathOfId,
  toFieldsV1,
  withEnclosing,
} from '../../../src/deploy/ownership/field-set.js';
import { onlyFields, pathText, valueAtField, withoutFields } from '../../../src/deploy/ownership/fields.js';
import { isItem } from '../../../src/deploy/ownership/list-items.js';
import { fields } from './support.js';

const step = fc.constantFrom('f:a', 'f:b.c', 'f:.', 'f:__proto__', 'k:{"name":"x"}', 'v:"y"');
const sets = fc.array(fc.array(step, { minLength: 1, maxLength: 4 })).map((paths) => new Set(paths.map(fieldIdOf)));

test('a set survives the trip through fieldsV1', () => {
  fc.assert(
    fc.property(sets, (set) => void expect(fromFieldsV1(toFieldsV1(set))).toEqual(set)),
    { seed: 1 },
  );
});

test('enclosing adds named fields and no list items', () => {
  expect(withEnclosing(fields('spec.env.[A].value'))).toEqual(fields('spec', 'spec.env', 'spec.env.[A].value'));
});

test('picking and removing the same fields splits an object in two', () => {
  const object = { a: 1, map: { b: 2, c: 3 }, list: [{ name: 'x', d: 4, e: 5 }] };
  const all = ['a', 'map.b', 'map.c', 'list.[x].d', 'list.[x].e'];
  const property = fc.property(fc.subarray(all), (chosen) => {
    const has = (part) => all.filter((path) => valueAtField(part, pathOfId([...fields(path)][0])) !== undefined);
    expect(has(onlyFields(object, fields(...chosen)))).toEqual(chosen);
    expect(has(withoutFields(object, fields(...chosen)))).toEqual(all.filter((path) => !chosen.includes(path)));
  });
  fc.assert(property, { seed: 1 });
});

test.each([
  [{ port: 80 }, 'k:{"port":80,"protocol":"TCP"}', true],
  [{ port: 80 }, 'k:{"port":80,"protocol":"UDP"}', false],
  [{ name: 'a' }, 'k:{"port":80,"protocol":"TCP"}', false],
  ['a', 'v:"a"', true],
])('is %j the item %s? %s', (item, step, expected) => {
  expect(isItem(item, step)).toBe(expected);
});

test.each([
  ['.spec.containers[name="a.b"].image', 'spec.containers[name=a.b].image'],
  ['.spec.ports[port=80,protocol="TCP"].name', 'spec.ports[port=80,protocol=TCP].name'],
  ['.metadata.labels.app.kubernetes.io/name', 'metadata.labels["app.kubernetes.io/name"]'],
  ['spec.ports[0].port', 'spec.ports[0].port'],
])("reads the server's path %s", (field, text) => {
  expect(pathText(parseServerPath(field))).toBe(text);
});
