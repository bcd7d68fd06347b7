import { render } from 'ink-testing-library';
import { expect, test } from 'vitest';
import { closingLines } from '../../src/present/inline-view.js';
import { advance, NO_PROGRESS } from '../../src/tui/inline/progress.js';
import { ProgressView } from '../../src/tui/inline/progress-view.js';
import { podBar } from '../../src/tui/pod-bar.js';
import { painted } from '../../src/tui/text.js';
import { themeIn } from './stage.js';

const theme = themeIn();
const identity = { apiVersion: 'apps/v1', kind: 'Deployment', namespace: 'shop' };
const object = (name, more = {}) => ({
  ...identity,
  name,
  state: 'ready',
  reason: 'Ready',
  message: 'up',
  causes: [],
  ...more,
});
const ready = (name) => ({ kind: 'Status', elapsedMs: 2000, object: object(name) });
const stuck = (name) => ({
  kind: 'Status',
  elapsedMs: 3000,
  graceEndsMs: 63_000,
  object: object(name, {
    state: 'progressing',
    message: '1 of 3',
    replicas: { desired: 3, updated: 2, available: 1, old: 2 },
    causes: [
      {
        reason: 'CrashLoop',
        severity: 'stuck',
        message: 'exits',
        logs: ['\x1b[2Jboom'],
        hintParts: { verb: 'get', object: { type: 'pods' }, flags: [] },
      },
    ],
  }),
});
const many = (length, eventOf) => Array.from({ length }, (_, index) => eventOf(`${eventOf.name}-${index}`));

function frameOf(events, { height = 22 } = {}) {
  const progress = advance(NO_PROGRESS, events);
  const view = render(<ProgressView {...{ progress, theme, height }} width={50} elapsedMs={21_000} namespace="shop" />);
  const frame = view.lastFrame();
  view.unmount();
  return frame;
}

test('a cause stands under its object, with the countdown', () => {
  expect(frameOf([ready('api'), stuck('web')]).split('\n')).toEqual([
    '✔ deployment/api         up                     2s',
    '! deployment/web  ■□·▪▪  1 of 3                21s',
    '  Crash loop · fails in 42s',
    '    exits',
    '    │ \\u001b[2Jboom',
    '    → kubectl get pods',
    '  1 ready, 1 stuck',
  ]);
});

test('the countdown is to the deadline if that comes first', () => {
  expect(frameOf([{ ...stuck('web'), deadlineMs: 30_000 }])).toContain('Crash loop · times out in 9s');
});

test('a long name takes the room that the messages leave', () => {
  expect(frameOf([ready('payments-reconciliation')])).toMatch(/^✔ deployment\/payments-reconciliation +up +2s$/);
});

test('finished rows fold before a cause loses its details', () => {
  expect(frameOf([...many(30, ready), stuck('web')])).toMatch(/^✔ 30 objects finished\n! deployment\/web[\s\S]*boom/);
});

test('it never outgrows its room', () => {
  const frame = frameOf(many(40, stuck), { height: 10 });
  expect(frame.split('\n')).toHaveLength(10);
  expect(frame).toContain('and 36 more');
});

test.for([1, 2, 3, 4])('with room for %i lines, it still names a stuck workload', (height) => {
  const frame = frameOf([ready('api'), stuck('web'), stuck('cart')], { height });
  expect(frame).toMatch(/^! deployment\/web/);
  expect(frame.split('\n')).toHaveLength(height);
});

test('an outage is shown while it lasts', () => {
  const lost = [stuck('web'), { kind: 'Connection', state: 'lost', message: 'refused' }];
  expect(frameOf(lost)).toContain('stale');
  expect(frameOf([...lost, { kind: 'Connection', state: 'restored' }])).not.toContain('stale');
});

test('one bad pod in a hundred shows in the bar', () => {
  const replicas = { desired: 100, updated: 100, available: 99, old: 0 };
  expect(painted(podBar(object('web', { replicas }), 8, theme))).toBe('■■■■■■■□');
});

test('a success leaves a line in the scrollback', () => {
  const report = { outcome: 'ready', durationMs: 4000, objects: [object('web', { change: 'updated' })] };
  expect(closingLines(report, { style: theme, namespace: 'shop' })).toEqual([
    '✔ deployment/web updated, ready after 4s: up',
  ]);
});
