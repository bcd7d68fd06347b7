import { expect, test } from 'vitest';
import { filesOf } from '../../../src/deploy/chart/chart.js';

test.for([
  ['a.yaml', ['a.yaml']],
  ['a.yaml,-', ['a.yaml', '-']],
  ['"a,b.yaml",c.yaml', ['a,b.yaml', 'c.yaml']],
  ['a.yaml,"""b"",c.yaml"', ['a.yaml', '"b",c.yaml']],
])('--values=%s names its files', ([list, names]) => {
  expect(filesOf({ values: [list] }).values).toEqual(names);
});

test.for(['', ',a.yaml', 'a.yaml,', 'a.yaml,,b.yaml', '""'])('--values=%s is refused', (list) => {
  expect(() => filesOf({ values: [list] })).toThrow('has an empty file name');
});

test('--set-file names a file after each key', () => {
  expect(filesOf({ setFile: ['a=one,b\\=c=two', 'd=-'] }).setFile).toEqual(['one', 'two', '-']);
});
