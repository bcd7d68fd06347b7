import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LogCursor } from '../../../src/await/logs/container-log.js';

const stamp = (tick) => `${`${Math.floor(tick / 4)}`.padStart(4, '0')}.${tick % 4}`;

test('wherever reads are cut, each line comes once and in order', () => {
  const histories = fc.tuple(fc.array(fc.nat(2), { maxLength: 60 }), fc.array(fc.nat(60), { maxLength: 8 }));
  fc.assert(
    fc.property(histories, ([gaps, cuts]) => {
      let tick = 0;
      const log = gaps.map((gap, text) => {
        tick += gap;
        return { at: stamp(tick), text };
      });
      const cursor = new LogCursor();
      const passed = [...cuts, log.length].flatMap((cut) => {
        // The server starts at the cursor's whole second.
        const second = cursor.at?.slice(0, 4) ?? '';
        return log
          .filter(({ at }) => at >= second)
          .slice(0, cut)
          .filter(cursor.resume());
      });
      expect(passed).toEqual(log);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test('within a read, a line that is stamped out of order is kept', () => {
  const log = [5, 7, 6, 8].map((tick) => ({ at: stamp(tick), text: '' }));
  expect(log.filter(new LogCursor().resume())).toEqual(log);
});
