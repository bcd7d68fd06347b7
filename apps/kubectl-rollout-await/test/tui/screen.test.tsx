import stringWidth from 'string-width';
import { expect, onTestFinished, test, vi } from 'vitest';
import {
  at,
  crashed,
  event,
  NOT_FOUND,
  rollout,
  UP,
  workload,
} from '../../../../packages/core/test/support/objects.js';
import { MAX_FOLLOWED_PODS } from '../../src/tui/screen/logs-pane.js';
import { MAX_LOG_LINES } from '../../src/tui/screen/use-log.js';
import { wrap } from '../../src/tui/text.js';
import { stage } from './stage.js';

const ENTER = '\r';
const ESC = '\x1b';
const PAGE_DOWN = '\x1b[6~';
const healthy = (...names) => names.flatMap((name) => rollout([UP, UP], { name }));
const broken = (name = 'web', pods = 1) => rollout(Array(pods).fill(NOT_FOUND), { name, old: [UP] });
const shop = () => [...healthy('api', 'cart', 'db'), ...broken()];
const logOf = (...lines) =>
  async function* () {
    yield lines;
  };
const eventually = (check) => vi.waitFor(check, { timeout: 30_000 });

test('leads with what is stuck and why', () => {
  const { frame, selected } = stage(shop());
  expect(selected()).toMatch(/! deploy\/web +Image not found · for 5s +0\/1 □▪/);
  expect(frame()).toMatch(/prod · shop +! 1 stuck {2}✔ 3 ready +● live/);
  expect(frame()).toMatch(/revision 2 · new +web:2.*\n.*✖ web-new-0 +ErrImagePull +node-1 +5s\n.*revision 1 · old/);
  expect(frame()).toMatch(/\[Why\].*\n Image not found.*for 5s/);
});

test.for([
  [80, 24],
  [100, 50],
  [160, 50],
  [40, 10],
  [12, 4],
])('long names and wide characters stay within %i by %i', async ([width, height]) => {
  const objects = broken('a-long-name-'.repeat(8));
  const logs = logOf('世界🚀'.repeat(60));
  const { frame, press } = stage([...objects, event(objects[3], 'Failed', '世界🚀'.repeat(60))], {
    width,
    height,
    logs,
  });
  for (const key of ['1', '2', '3', '4', '5', '/a', ESC, 'C', 'a', ':', ESC, ENTER, '?']) {
    await press(key);
    const lines = frame().split('\n');
    expect(lines).toHaveLength(height);
    expect(Math.max(...lines.map((line) => stringWidth(line)))).toBeLessThanOrEqual(width);
  }
});

test('every screen is ASCII in an ASCII locale', async () => {
  const { frame, press, selected } = stage(shop(), { locale: 'C' });
  expect(selected()).toContain('> ! deploy/web');
  for (const key of ['l', '2', '3', '4', '5', ':', ESC, ENTER, '?']) {
    await press(key);
    expect(frame()).toMatch(/^[ -~\n]+$/);
  }
});

test('a terminal of one column does not crash the screen', async () => {
  const objects = broken();
  const { frame, press, onAction } = stage([...objects, event(objects[3], 'Failed', 'no such image')], {
    width: 1,
    height: 50,
    logs: logOf('hello'),
  });
  for (const key of [ENTER, '1', '2', '3', '4', '5', '?', ESC]) {
    await press(key);
    expect(frame().split('\n')).toHaveLength(50);
  }
  await press('q');
  expect(onAction).toHaveBeenCalledWith('quit');
});

test('the cursor stays with its row when the order changes', async () => {
  const { press, selected, show, frame } = stage(healthy('api', 'cart', 'db', 'web'));
  await press('jj');
  show(shop());
  expect(selected()).toContain('deploy/db');
  expect(frame()).toMatch(/deploy\/web[\s\S]*deploy\/api/);
});

test('a cursor that was never moved stays on its workload when that recovers, and a acts on it', async () => {
  const { press, selected, show, frame } = stage(shop(), { act: vi.fn() });
  show(healthy('api', 'cart', 'db', 'web'));
  expect(selected()).toContain('deploy/web');
  await press('a');
  show([...healthy('cart', 'db', 'web'), ...broken('api')]);
  expect(frame()).toContain('Restart: deployment/web');
});

test('the top of the list stays in view when a new row comes above the cursor', async () => {
  const objects = [...broken(), ...healthy(...Array.from({ length: 30 }, (_, index) => `app-${100 + index}`))];
  const { press, selected, show, frame } = stage(objects);
  await press('jjjj');
  expect(selected()).toContain('app-100');
  show([...objects, workload('Job', { name: 'backup', status: { active: 1 } })]);
  expect(selected()).toContain('app-100');
  expect(frame()).toMatch(/NAME.*\n.*deploy\/web[\s\S]*job\/backup/);
});

test.for([
  [80, 24, 'payments-reconciliation'],
  [120, 30, 'payments-reconciliation-worker-europe-west'],
  [160, 50, 'payments-reconciliation-worker-europe-west'],
])('at %i by %i, the name %s is not cut', ([width, height, name]) => {
  const { frame } = stage(broken(name), { width, height });
  expect(frame()).toMatch(new RegExp(`! deploy/${name} +Image not found[\\s\\S]*✖ ${name}-new-0 +ErrImagePull`));
});

test("a release's revisions are listed, the newest first", async () => {
  const revisions = async () => [
    { revision: 1, outcome: 'ready', startedAt: at(-7200) },
    { revision: 2, outcome: 'timeout', startedAt: at(-600) },
    { revision: 3, outcome: 'running', restores: 1, startedAt: at(0) },
  ];
  const { frame } = stage(shop(), { width: 100, release: { name: 'shop', revisions } });
  await eventually(() =>
    expect(frame()).toContain(
      'release shop   • revision 3 (rollback to 1) running 5s   ✖ 2 timed out 10m   ✔ 1 ready 2h',
    ),
  );
});

test('pages through a long list, and looks only into what is on screen', async () => {
  const names = Array.from({ length: 200 }, (_, index) => `app-${100 + index}`);
  const { press, selected, observation } = stage(healthy(...names));
  await press(PAGE_DOWN);
  expect(selected()).toContain('app-110');
  await press('G');
  expect(selected()).toContain('app-299');
  await eventually(() => expect(JSON.stringify(observation.want.mock.lastCall)).toContain('app=app-299'));
  expect(observation.want.mock.lastCall[0].length).toBeLessThan(10);
});

test('shows the worst few pods, all of them on request, and none when folded', async () => {
  const { press, frame, selected } = stage(broken('web', 8), { height: 40 });
  expect(frame()).toContain('5 more');
  await press('jjjjj', ENTER);
  expect([selected(), frame()]).toEqual([expect.stringContaining('web-new-3'), expect.stringContaining('web-new-7')]);
  await press('h');
  expect(frame()).not.toContain('✖ web-new-0');
});

test('in a filter, q is a letter; outside, it quits', async () => {
  const { press, frame, onAction } = stage(shop());
  await press('/q');
  expect(frame()).toContain('Nothing matches "q"');
  await press('\x7f', 'image', ENTER);
  expect([frame().includes('deploy/web'), frame().includes('deploy/api')]).toEqual([true, false]);
  await press(ESC, 'q');
  expect(frame()).toContain('deploy/api');
  expect(onAction.mock.calls).toEqual([['quit']]);
});

test('an event cannot send escape codes', async () => {
  const objects = broken();
  const { press, frame } = stage([...objects, event(objects[3], 'Odd\x1b[2J', 'a\x1b]0;title\x07b')]);
  await press('2');
  expect(frame()).toMatch(/Odd\\u001b\[2J.*\n +a\\u001b\]0;title\\u0007b/);
});

test('a log keeps only its last lines, and p reads the run before', async () => {
  async function* logs({ previous }) {
    yield previous ? ['before'] : Array.from({ length: 5000 }, (_, index) => `line ${index}`);
  }
  const { press, frame } = stage(rollout([crashed(2)]), { logs });
  await press('3', ENTER);
  await eventually(() => expect(frame()).toContain('line 4999'));
  await press('g');
  expect(frame()).toMatch(new RegExp(`held\n web-new-0 line ${5000 - MAX_LOG_LINES}\n`));
  await press('p');
  await eventually(() => expect(frame()).toMatch(/previous run\n web-new-0 before/));
});

test('a log that is scrolled back is not shown as that of the next workload once its own has gone', async () => {
  async function* logs({ pod }) {
    yield Array.from({ length: 100 }, (_, index) => `${index} of ${pod}`);
  }
  const api = rollout([UP], { name: 'api' });
  const { press, frame, show, observation } = stage([...api, ...rollout([crashed(2)])], { logs });
  await press('3', ENTER);
  await eventually(() => expect(frame()).toContain('99 of web'));
  await press('g');
  const others = observation.model.overview().filter(({ report }) => report.name !== 'web');
  vi.spyOn(observation.model, 'overview').mockReturnValue(others);
  show(api);
  expect(frame()).toContain('deployment/api');
  expect(frame()).not.toContain('of web');
  await eventually(() => expect(frame()).toContain('of api'));
});

test("a workload's log stays when its last pod has gone", async () => {
  const objects = rollout([UP]);
  const { press, frame, show } = stage(objects, { logs: logOf('last words') });
  await press('3', ENTER);
  await eventually(() => expect(frame()).toContain('last words'));
  show(objects.filter(({ kind }) => kind !== 'Pod'));
  await eventually(() => expect(frame()).toMatch(/0 pods +not following/));
  expect(frame()).toContain('last words');
  await press('p');
  await eventually(() => expect(frame()).toContain('There is no pod'));
});

test("a workload's log merges its pods by time, as they come and go", async () => {
  const signals = new Map();
  async function* logs({ pod }, signal) {
    signals.set(pod, signal);
    yield ['first', 'second'].map((text, index) => ({ at: `${index}.${pod.at(-1)}`, text }));
    await new Promise((resolve) => signal.addEventListener('abort', resolve));
  }
  const { press, frame, show } = stage(rollout([UP, UP]), { logs });
  await press('3');
  await eventually(() =>
    expect(frame()).toMatch(
      /2 pods +following\n web-new-0 first\n web-new-1 first\n web-new-0 second\n web-new-1 second/,
    ),
  );
  show(rollout([UP, UP, UP]).filter(({ metadata }) => metadata.name !== 'web-new-0'));
  await eventually(() => expect(frame()).toMatch(/web-new-0 first\n web-new-1 first\n web-new-2 first\n/));
  expect([...signals].map(([pod, { aborted }]) => [pod, aborted])).toEqual([
    ['web-new-0', true],
    ['web-new-1', false],
    ['web-new-2', false],
  ]);
});

test('only so many pods are followed, and the failing ones are among them', async () => {
  const logs = vi.fn(logOf('hello'));
  const { press, frame } = stage(rollout(Array(30).fill(UP), { old: [crashed(2)] }), { logs });
  const pods = () => new Set(logs.mock.calls.map(([{ pod }]) => pod));
  await press('3');
  await eventually(() => expect([frame().includes('hello'), pods().size]).toEqual([true, MAX_FOLLOWED_PODS]));
  expect(frame()).toContain(`${MAX_FOLLOWED_PODS} of 31 pods`);
  expect(pods()).toContain('web-old-0');
});

test("ink's cache of measured texts, which is never emptied, gets no line of a log", async () => {
  const set = vi.spyOn(Map.prototype, 'set');
  onTestFinished(() => set.mockRestore());
  const { press, frame } = stage(rollout([crashed(2)], { name: 'measured' }), { logs: logOf('streamed') });
  await press('3');
  await eventually(() => expect(frame()).toContain('streamed'));
  const cached = set.mock.calls.flatMap(([text, size]) => (typeof text === 'string' && size?.width ? text : []));
  expect(cached).toContain('deploy/measured');
  expect(cached.join()).not.toContain('streamed');
});

test('a search is a regular expression, and f shows only what it matches', async () => {
  const { press, frame } = stage(rollout([crashed(2)]), { logs: logOf('GET 200', 'GET 503', 'PUT 500', 'took 500ms') });
  await press('3');
  await eventually(() => expect(frame()).toContain('took'));
  await press(`/^(get|put) 5\\d+$${ENTER}`);
  expect(frame()).toMatch(/ web-new-0 GET 200\n›web-new-0 GET 503\n›web-new-0 PUT 500\n web.*match 2\/2/s);
  await press('f');
  expect(frame()).toMatch(/not running\n›web-new-0 GET 503\n›web-new-0 PUT 500\n\n/);
  await press(ESC);
  expect(frame()).toContain('GET 200');
});

test.for([
  ['[a', 'regex invalid, as text: match 1/1'],
  ['(a+)+$', 'regex too slow, as text: no match'],
])('the search %s falls back to plain text', async ([pattern, footer]) => {
  const { press, frame } = stage(rollout([crashed(2)]), { logs: logOf(`[${'a'.repeat(60)}]`) });
  await press('3');
  await eventually(() => expect(frame()).toContain('[aaa'));
  await press(`/${pattern}`);
  expect(frame()).toContain(footer);
});

test('f keeps each matching event whole', async () => {
  const objects = broken();
  const events = [event(objects[3], 'Pulling', 'the image'), event(objects[3], 'Mounted', 'a volume')];
  const { press, frame } = stage([...objects, ...events]);
  await press('2', `/vol.me${ENTER}f`);
  expect(frame()).toMatch(/Mounted.*\n› +a volume/);
  expect(frame()).not.toContain('Pulling');
});

test('says why a log cannot be read', async () => {
  const logs = () => {
    throw new Error('pods/log is forbidden');
  };
  const { press, frame } = stage(rollout([crashed(2)]), { logs });
  await press('3');
  await eventually(() => expect(frame()).toContain('pods/log is forbidden'));
});

test('marks an outage, and shows a warning', () => {
  const { frame } = stage(shop(), { digest: { outage: 'connection refused', warnings: ['events may not be read'] } });
  expect(frame()).toMatch(/STALE\n.*stale: connection refused\n ! events may not be read/);
});

test.for([2, 6, 12, 21])('at 80 by 24, each of %i broken workloads is on screen', (amount) => {
  const names = Array.from({ length: amount }, (_, index) => `app-${100 + index}`);
  const { frame } = stage([...names.flatMap((name) => broken(name, 3)), ...healthy('api')]);
  expect(frame().match(/(?<=! deploy\/)app-\d+/g)).toEqual(names);
});

test.for([
  ['x registry.example.com/shop/web:1.22', ['x', 'registry.example.com/shop/', 'web:1.22']],
  ['go: kubectl --to-revision=12345678', ['go: kubectl', '--to-revision=12345678']],
  ['a-very-long-image-name-here:1.22.0', ['a-very-long-image-name-here', ':1.22.0']],
])('no tag or flag is broken in mid-word: %s', ([text, lines]) => expect(wrap(text, 30)).toEqual(lines));

test('a search goes through a log from its end, and round', async () => {
  async function* logs() {
    yield Array.from({ length: 300 }, (_, index) => (index % 100 === 7 ? `Timeout (${index})` : `line ${index}`));
  }
  const { press, frame } = stage(rollout([crashed(2)]), { logs });
  await press('3');
  await eventually(() => expect(frame()).toContain('line 299'));
  for (const [keys, line, position] of [
    [`/timeout (${ENTER}`, 207, 3],
    ['N', 107, 2],
    ['N', 7, 1],
    ['N', 207, 3],
    ['n', 7, 1],
  ]) {
    await press(keys);
    expect(frame()).toMatch(new RegExp(`deploy/web.*›web-new-0 Timeout \\(${line}\\).*match ${position}/3`, 's'));
  }
  await press(ESC);
  await eventually(() => expect(frame()).toContain('line 299'));
});

test('a namespace is completed, and one that is not there is refused', async () => {
  const { press, frame, controls } = stage(shop());
  await press(':', 's');
  expect(frame()).toContain('namespace: s_  shop staging');
  await press(`t${ENTER}`, ':', `*${ENTER}`, ':', `qa${ENTER}`);
  expect([controls.switchTo.mock.calls, frame()]).toEqual([
    [['staging'], [undefined]],
    expect.stringContaining('no namespace "qa"'),
  ]);
});

test('a step is taken only on a yes to what has been shown', async () => {
  const act = vi.fn(async () => undefined);
  const { press, frame } = stage(shop(), { act });
  await press('ay', 'a', ENTER, 'a');
  expect(frame()).toMatch(
    /Go back to revision 1: deployment\/web\n +In context prod, namespace shop\n.*- web:2\n +\+ web:1/s,
  );
  expect(act).not.toHaveBeenCalled();
  await press('y');
  expect(act.mock.calls).toEqual([[expect.objectContaining({ action: 'goBack', uid: broken()[0].metadata.uid })]]);
});

test('a yes counts from the moment that the step is on screen', async () => {
  const act = vi.fn(async () => undefined);
  const { press, answerNextFrame } = stage(shop(), { act });
  await press('1');
  answerNextFrame('y');
  await press('a');
  expect(act).toHaveBeenCalledOnce();
});
