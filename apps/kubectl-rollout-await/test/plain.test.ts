import fc from 'fast-check';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { plainView } from '../src/output/plain.js';
import { printable, printableJson } from '../src/output/printable.js';
import { reportLines } from '../src/output/report-text.js';
import { styleFor } from '../src/output/style.js';

const web = {
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  namespace: 'shop',
  name: 'web',
  state: 'progressing',
  reason: 'Starting',
  message: '0 of 1',
  causes: [],
};
const status = (fields = {}) => ({ kind: 'Status', elapsedMs: 0, object: { ...web, ...fields } });

function open(options = {}) {
  const lines = [];
  const view = plainView({
    style: styleFor({}, {}),
    namespace: 'shop',
    write: (text) => lines.push(...text.replace(/\n$/, '').split('\n')),
    ...options,
  });
  return { view, lines };
}

describe('plain lines', () => {
  beforeEach(() => void vi.useFakeTimers());
  afterEach(() => void vi.useRealTimers());

  test('a heartbeat follows every 30 s of silence, until the view is closed', () => {
    const { view, lines } = open();
    vi.advanceTimersByTime(20_000);
    view.show({ ...status(), elapsedMs: 20_000 });
    vi.advanceTimersByTime(60_000);
    view.close();
    vi.advanceTimersByTime(60_000);
    expect(lines).toEqual([
      '   20s  • deployment/web: 0 of 1',
      '   50s  still waiting for deployment/web (0 of 1)',
      ' 1m20s  still waiting for deployment/web (0 of 1)',
    ]);
  });

  test.for([
    [false, []],
    [true, ['│ first', '│ last words']],
  ])('a cause is told once, and its log only where no report follows (%s)', ([continuesAfterFailure, shown]) => {
    const { view, lines } = open({ continuesAfterFailure });
    const cause = { reason: 'CrashLoop', severity: 'stuck', message: 'exits with code 3' };
    for (const logs of [undefined, ['first', 'last words'], undefined, ['again']])
      view.show(status({ causes: [{ ...cause, logs }] }));
    view.close();
    expect(lines.filter((line) => line.includes('exits with'))).toHaveLength(1);
    expect(lines.filter((line) => line.includes('│')).map((line) => line.trim())).toEqual(shown);
  });

  test('a passing state is told only if it lasts', () => {
    const { view, lines } = open();
    const unseen = (name) => status({ name, reason: 'NotObserved', message: 'not seen' });
    for (const event of [unseen('quick'), unseen('slow'), status({ name: 'quick' })]) view.show(event);
    vi.advanceTimersByTime(3000);
    view.close();
    expect(lines.filter((line) => line.includes('not seen'))).toEqual([expect.stringContaining('/slow')]);
  });

  test.for([
    ['live', 4600],
    ['replayed without delay', 0],
  ])('a passing state that lasts has the same time %s', ([, pauseMs]) => {
    const { view, lines } = open();
    view.show({ ...status({ reason: 'NotObserved', message: 'not seen' }), elapsedMs: 300 });
    vi.advanceTimersByTime(pauseMs);
    view.show({ ...status(), elapsedMs: 4900 });
    view.close();
    expect(lines).toEqual(['  2.3s  • deployment/web: not seen', '  4.9s  • deployment/web: 0 of 1']);
  });

  test.for([
    [2, ['configmap/c0 created', 'configmap/c1 created']],
    [30, ['30 ConfigMap objects created']],
  ])('%i objects that are ready by existing', ([amount, told]) => {
    const { view, lines } = open();
    for (let index = 0; index < amount; index++) {
      const object = { apiVersion: 'v1', kind: 'ConfigMap', namespace: 'shop', name: `c${index}`, change: 'created' };
      view.show({ kind: 'Applied', elapsedMs: 0, object });
      view.show(status({ ...object, state: 'ready', reason: 'Exists' }));
    }
    vi.advanceTimersByTime(2000);
    view.close();
    expect(lines.map((line) => line.split('→ ')[1])).toEqual(told);
  });

  test('no heartbeat runs into a question', () => {
    const { view, lines } = open({ asksFirst: true });
    vi.advanceTimersByTime(100_000);
    expect(lines).toEqual([]);
    view.show(status());
    vi.advanceTimersByTime(30_000);
    expect(lines.at(-1)).toContain('still waiting');
  });

  test('in an outage the heartbeat does not repeat a stale state', () => {
    const { view, lines } = open();
    view.show(status());
    view.show({ kind: 'Connection', elapsedMs: 0, state: 'lost', message: 'refused' });
    vi.advanceTimersByTime(30_000);
    expect(lines.at(-1)).toContain('still no contact');
  });

  test('a cause that comes and goes is told once', () => {
    const { view, lines } = open();
    const causes = [{ reason: 'CrashLoop', severity: 'stuck', message: 'exits with code 3' }];
    for (const each of [causes, [], causes]) view.show(status({ causes: each }));
    expect(lines.map((line) => line.slice(8))).toEqual([
      '• deployment/web: 0 of 1',
      '! deployment/web: Crash loop',
      '  exits with code 3',
    ]);
  });
});

test.for([
  [true, {}, true],
  [false, {}, false],
  [true, { NO_COLOR: '1' }, false],
  [true, { NO_COLOR: '' }, true],
  [true, { TERM: 'dumb' }, false],
])('on a terminal: %s, with %j, has colour: %s', ([isTTY, env, expected]) =>
  expect(styleFor({ isTTY }, env).hasColour).toBe(expected),
);

describe('text from the cluster', () => {
  const SEEDED = { seed: 2, numRuns: 500 };
  const pieces = [
    '\u001b',
    '\u001b[31m',
    '[',
    '\u009b',
    '\r',
    '\n',
    '\b',
    '\u2028',
    '\u202e',
    '#',
    '##',
    'vso',
    '::',
    ' ',
    'error',
    'é',
  ];
  const hostile = fc.string({ unit: fc.constantFrom(...pieces) });
  const OBEYED = /[\p{Cc}\u2028\u202e]|##(vso)?\[|^\s*::/u;

  test('stays as it is when harmless', () => expect(printable('héllo 世界 [ok] #1')).toBe('héllo 世界 [ok] #1'));

  test('never reaches a terminal or a CI runner as a command', () => {
    fc.assert(
      fc.property(hostile, (text) => {
        const { view, lines } = open();
        const causes = [
          {
            reason: 'CrashLoop',
            severity: 'stuck',
            message: text,
            container: text,
            pods: [text],
            logs: [text],
            hintParts: { verb: text, object: { type: text, name: text }, flags: [text] },
          },
        ];
        const { object } = status({ message: text, warnings: [text], causes });
        view.show(status(object));
        view.show({ kind: 'Report', outcome: 'timeout', durationMs: 1, objects: [object] });
        view.close();
        expect(lines.filter((line) => OBEYED.test(line))).toEqual([]);
      }),
      SEEDED,
    );
  });

  test('keeps its value in JSON', () => {
    fc.assert(
      fc.property(hostile, (text) => {
        const json = printableJson(JSON.stringify(text));
        expect(json).not.toMatch(OBEYED);
        expect(JSON.parse(json)).toBe(text);
      }),
      SEEDED,
    );
  });
});

test.for([
  [{}, 0],
  [{ migrated: true }, 1],
  [{ deleted: true }, 1],
] as const)('a refused apply lists an unwritten object only if it was touched: %j', ([fields, lines]) => {
  const report = { outcome: 'error', durationMs: 0, objects: [{ ...web, reason: 'NotWritten', ...fields }] };
  expect(reportLines(report, { style: styleFor({}, {}), namespace: 'shop' })).toHaveLength(lines);
});
