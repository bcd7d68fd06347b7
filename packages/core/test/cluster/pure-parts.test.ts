import fc from 'fast-check';
import { expect, test } from 'vitest';
import { warningsOf } from '../../src/cluster/api/answer.js';
import { LineSplitter } from '../../src/cluster/api/client.js';
import { ServerClock } from '../../src/cluster/api/sender.js';
import { backoffMs } from '../../src/cluster/retry.js';
import { closest } from '../../src/model/suggest.js';

const SEEDED = { seed: 6, numRuns: 300 };
const LINE = fc.string({ unit: 'grapheme' });

test('lines do not depend on where the chunks end, even inside a character', () => {
  const property = fc.property(fc.array(LINE, { minLength: 1 }), fc.array(fc.nat(20)), (lines, sizes) => {
    let bytes = Buffer.from(lines.join('\n'));
    const splitter = new LineSplitter();
    const seen = [...sizes, Infinity].flatMap((size) => {
      const chunk = bytes.subarray(0, size);
      bytes = bytes.subarray(size);
      return splitter.push(chunk);
    });
    expect([...seen, splitter.rest()]).toEqual(lines);
  });
  fc.assert(property, SEEDED);
});

test('any warnings survive being quoted and joined', () => {
  const text = fc.string({ unit: fc.constantFrom('"', '\\', ', ', '299 - ', 'é', 'a'), minLength: 1 });
  const property = fc.property(fc.array(text), (texts) => {
    const header = texts.map((each) => `299 - "${each.replace(/["\\]/g, '\\$&')}"`).join(', ');
    expect(warningsOf({ warning: Buffer.from(header).toString('latin1') })).toEqual(texts);
  });
  fc.assert(property, SEEDED);
});

test("the clock never runs backwards, or ahead of the server's", () => {
  const answers = fc.array(fc.record({ pause: fc.nat(5000), latency: fc.nat(3000) }));
  const property = fc.property(fc.nat(), answers, (offset, steps) => {
    let elapsed = 0;
    let last = 0;
    const clock = new ServerClock(() => elapsed);
    for (const { pause, latency } of steps) {
      const date = new Date(offset + elapsed + pause).toUTCString();
      elapsed += pause + latency;
      clock.observe(date);
      clock.observe('rubbish');
      expect(clock.now()).toBeGreaterThanOrEqual(Math.max(last, Date.parse(date)));
      expect(clock.now()).toBeLessThanOrEqual(offset + elapsed);
      last = clock.now();
    }
  });
  fc.assert(property, SEEDED);
});

test.each([
  [0, 50, 100],
  [3, 400, 800],
  [5000, 2000, 4000],
])('pause %i lasts from %i to %i ms', (attempt, least, most) => {
  expect([backoffMs(attempt, () => 0), backoffMs(attempt, () => 1)]).toEqual([least, most]);
});

test.each([
  ['tiemout', 'timeout'],
  ['TIMEOUT', 'timeout'],
  ['pdo', undefined],
  ['pods', 'pod'],
  ['elephant', undefined],
])('%s suggests %s', (word, expected) => {
  expect(closest(word, ['timeout', 'pod', 'ds'])).toBe(expected);
});
