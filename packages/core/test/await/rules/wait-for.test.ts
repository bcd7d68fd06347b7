import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compileJsonPath } from '../../../src/await/rules/jsonpath.js';
import { parseRequirement } from '../../../src/await/rules/wait-for.js';
import { InputError } from '../../../src/model/errors.js';
import { object } from '../../support/objects.js';

const WIDGET = object('example.com/v1', 'Widget', 'it', {
  metadata: { generation: 2, labels: { 'example.com/tier': 'a=b' } },
  status: {
    replicas: 2,
    gone: null,
    up: false,
    conditions: [
      { type: 'Ready', status: 'True', seen: 3, wanted: 3 },
      { type: 'Mood', status: 'Calm', seen: 1, wanted: 3 },
      { type: 'Old', status: 'True', observedGeneration: 1 },
    ],
  },
});

test.for([
  ['create', true],
  ['condition=ready', true],
  ['condition=Ready=true', true],
  ['condition=Ready=False', false],
  ['condition=Mood=calm', true],
  ['condition=Absent=False', false],
  ['condition=Old', false],
  ['jsonpath={.status.replicas}=2', true],
  ['jsonpath=status.replicas=2', true],
  ["jsonpath='{.status.replicas}'='2'", true],
  ['jsonpath={.status.replicas}=3', false],
  ['jsonpath={..replicas}=2', true],
  ['jsonpath={.status.up}', true],
  ['jsonpath={.status.up}=false', true],
  ['jsonpath={.status.gone}', false],
  ['jsonpath={.status.constructor}', false],
  ['jsonpath={.metadata.labels.example\\.com/tier}=a=b', true],
  ["jsonpath={.metadata.labels['example\\.com/tier']}", true],
  ['jsonpath={.status.conditions[-1].type}=Old', true],
  ['jsonpath={.status.conditions[3]}', false],
  ['jsonpath={.status.conditions[1:3:2].type}=Mood', true],
  ['jsonpath=.status.conditions[?(@.type=="Mood")].status=Calm', true],
  ['jsonpath={.status.conditions[?(@.seen < 2)].type}=Mood', true],
  ['jsonpath={.status.conditions[?(@.seen==@.wanted)].type}=Ready', true],
  ['jsonpath={.status.conditions[?(@.observedGeneration)].type}=Old', true],
])('%s is met: %s', ([text, isMet]) => {
  expect(parseRequirement(text)(WIDGET) === undefined).toBe(isMet);
});

test.for([
  'ready',
  'condition=',
  'condition=Ready=',
  'condition=Ready==True',
  'jsonpath={}',
  'jsonpath={.status.replicas}=',
  'jsonpath={.status.replicas}==2',
  'jsonpath={.status[}',
  'jsonpath={.status.conditions[?(@.type=Ready)]}',
  'jsonpath={.status}=2',
  'jsonpath={.status.conditions[*].status}=True',
])('%s is refused', (text) => {
  expect(() => parseRequirement(text)(WIDGET)).toThrow(InputError);
});

const SEEDED = { seed: 20300101, numRuns: 500 };
const key = fc.stringMatching(/^[a-z][\w./-]{0,8}$/);
const leaf = fc.oneof(fc.integer(), fc.boolean(), fc.stringMatching(/^\w[\w=}{.-]{0,8}$/));

test('a path finds the value that was put there, and no other', () => {
  const steps = fc.array(fc.oneof(key, fc.nat(3)), { maxLength: 5 });
  const property = fc.property(steps, leaf, (path, value) => {
    const wrap = (inner, step) => (typeof step === 'number' ? [...Array(step).fill(0), inner] : { [step]: inner });
    const subject = { ...WIDGET, spec: path.reduceRight(wrap, value) };
    const text = path.map((step) => (typeof step === 'number' ? `[${step}]` : `.${step.replaceAll('.', '\\.')}`));
    const lack = (wanted) => parseRequirement(`jsonpath={.spec${text.join('')}}=${wanted}`)(subject);
    expect([lack(value), lack(`${value}x`)]).toEqual([undefined, expect.stringContaining(`not ${value}x`)]);
  });
  fc.assert(property, SEEDED);
});

test('a filter keeps exactly the entries that compare so', () => {
  const property = fc.property(
    fc.array(fc.integer({ min: -20, max: 20 })),
    fc.integer({ min: -20, max: 20 }),
    (all, limit) => {
      const found = compileJsonPath(`{.list[?(@.n>=${limit})].n}`)({ list: all.map((n) => ({ n })) });
      expect(found).toEqual(all.filter((n) => n >= limit));
    },
  );
  fc.assert(property, SEEDED);
});

test('any text is either understood or refused as input', () => {
  const pieces = fc.array(fc.constantFrom(...'{}[]().*?@=!<:,\'"\\-01 ', 'status', 'conditions', '[?(@.'));
  const property = fc.property(fc.constantFrom('jsonpath=', 'jsonpath={.', 'condition='), pieces, (start, rest) => {
    try {
      expect(typeof (parseRequirement(start + rest.join(''))(WIDGET) ?? '')).toBe('string');
    } catch (error) {
      expect(error).toBeInstanceOf(InputError);
    }
  });
  fc.assert(property, { ...SEEDED, numRuns: 3000 });
});
