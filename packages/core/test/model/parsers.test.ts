import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseMinReady, requiredPods } from '../../src/await/readiness/replicas.js';
import { formatDuration, parseDuration } from '../../src/model/duration.js';
import { InputError } from '../../src/model/errors.js';
import { matchesImage } from '../../src/model/image.js';
import { parseSelector, selectorText } from '../../src/model/selector.js';
import { kubectl } from '../../src/model/text.js';

const SEEDED = { seed: 2, numRuns: 500 };

describe('durations', () => {
  test.for([
    ['0', 0],
    ['0s', 0],
    ['90s', 90_000],
    ['1m30s', 90_000],
    ['1.5h', 5_400_000],
    ['.5s', 500],
    ['1.1s', 1100],
    ['1ns', 1],
  ])('%s is %d ms', ([text, ms]) => expect(parseDuration(text)).toBe(ms));

  test.for(['', '90', '-1s', '1d', 's', '1 s', '1.2.3s', '1S', '1e3s'])('"%s" is none', (text) => {
    expect(parseDuration(text)).toBeUndefined();
  });

  test('what is printed reads back as the same time, to the precision shown', () => {
    fc.assert(
      fc.property(fc.nat(1e8), (ms) => {
        expect(Math.abs(parseDuration(formatDuration(ms)) - ms)).toBeLessThanOrEqual(ms < 9950 ? 50 : 500);
      }),
      SEEDED,
    );
  });

  test('parts add up in any order', () => {
    const part = fc.tuple(fc.nat(999), fc.constantFrom(['ms', 1], ['s', 1000], ['m', 60_000], ['h', 3_600_000]));
    fc.assert(
      fc.property(fc.array(part, { minLength: 1 }), (parts) => {
        const text = parts.map(([amount, [unit]]) => `${amount}${unit}`).join('');
        expect(parseDuration(text)).toBe(parts.reduce((sum, [amount, [, ms]]) => sum + amount * ms, 0));
      }),
      SEEDED,
    );
  });
});

describe('selectors', () => {
  test.for([
    ['', true],
    ['app=web', true],
    ['app == web , size>2', true],
    ['app!=web', false],
    ['tier!=db', true],
    ['size<3', false],
    ['app in (db, web),!tier', true],
    ['app notin (web)', false],
    ['tier', false],
    ['tier=', false],
    ['constructor', false],
  ])('"%s" matches: %s', ([text, matches]) => expect(parseSelector(text)({ app: 'web', size: '3' })).toBe(matches));

  test.for(['=web', 'app=web,', 'app in web', 'app=(web)', '!app=web', 'app in (web', 'a b'])(
    '"%s" is refused',
    (text) => {
      expect(() => parseSelector(text)).toThrow(InputError);
    },
  );

  test("a workload's selector means the same once spelled out", () => {
    const key = fc.constantFrom('app', 'in', 'notin', 'example.com/a-b');
    const value = fc.constantFrom('', 'web', 'in', '1.2_x');
    const labels = fc.dictionary(key, value);
    const rules = {
      In: (have, values) => values.includes(have),
      NotIn: (have, values) => !values.includes(have),
      Exists: (have) => have !== undefined,
      DoesNotExist: (have) => have === undefined,
    };
    const expression = fc.record({
      key,
      operator: fc.constantFrom(...Object.keys(rules)),
      values: fc.array(value, { minLength: 1 }),
    });
    fc.assert(
      fc.property(labels, fc.array(expression, { maxLength: 2 }), labels, (matchLabels, matchExpressions, have) => {
        const expected =
          Object.entries(matchLabels).every(([name, wanted]) => have[name] === wanted) &&
          matchExpressions.every((each) => rules[each.operator](have[each.key], each.values));
        expect(parseSelector(selectorText({ matchLabels, matchExpressions }))(have)).toBe(expected);
      }),
      SEEDED,
    );
  });

  test('any text is either a selector or an input error', () => {
    const unit = fc.constantFrom('a', '=', '!', ',', '(', ')', ' ', ' in ', '<', '1', '\n');
    fc.assert(
      fc.property(fc.string({ unit }), (text) => {
        try {
          return typeof parseSelector(text)({ a: '1' }) === 'boolean';
        } catch (error) {
          return error instanceof InputError;
        }
      }),
      SEEDED,
    );
  });
});

test.for([
  ['docker.io/library/web:2', 'web:2', true],
  ['web', 'web:latest', true],
  ['web:2@sha256:ab', 'web:2', true],
  ['web:2@sha256:ab', 'web@sha256:ab', true],
  ['web:2', 'web:2@sha256:ab', false],
  ['web@sha256:ab', 'web', false],
  ['web:21', 'web:2', false],
  ['host:5000/web:2', 'web:2', false],
  ['host:5000/web', 'host:5000/web:latest', true],
])('the image %s is %s: %s', ([actual, wanted, same]) => expect(matchesImage(actual, wanted)).toBe(same));

test.for([
  ['2', 2],
  ['20', 10],
  ['25%', 3],
  ['100%', 10],
  ['0.1%', 1],
])('--min-ready=%s of 10 pods is %d', ([text, pods]) => {
  expect(requiredPods(10, parseMinReady(text))).toBe(pods);
});

test.for(['0', '0%', '101%', '-1', '1.5', 'all'])('--min-ready=%s is refused', (text) => {
  expect(parseMinReady(text)).toBeUndefined();
});

test('a hint quotes what a shell would act on', () => {
  expect(kubectl('shop', 'get', "a'; $(b)")).toBe(`kubectl get 'a'\\''; $(b)' -n shop`);
});
