import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { settingsFrom } from '../../../src/await/engine/options.js';
import { readRecording } from '../../../src/await/recording/format.js';
import { FORMAT_VERSION } from '../../../src/await/recording/line-schemas.js';
import { startRecording } from '../../../src/await/recording/recorder.js';
import { replay } from '../../../src/verbs/replay-recording.js';
import { object, pod, START, UP } from '../../support/objects.js';

// Recorded from a real kubelet in format 1. They stay as they are, since every later release must replay them.
const FOLDER = new URL('../../../../../examples/recordings/', import.meta.url);
const textOf = (name) => readFileSync(new URL(`${name}.jsonl`, FOLDER), 'utf8');
const open = async (text, speed = 0, signal = undefined) =>
  replay(await readRecording(text.split('\n'), 'run.jsonl'), { speed, signal });

async function eventsOf(text) {
  const events = [];
  for await (const event of (await open(text)).events()) events.push(event);
  return events;
}

const EXPECTED = {
  'good-rollout': ['ready', 'Exists Ready Ready', /"change":"created"/],
  'wrong-tag': ['failed', 'ImageNotFound', /1\.22-missing: not found.*previous revision ran \S+1\.21\.0/],
  'crash-loop': ['failed', 'CrashLoop', /exits with code 3.*no such queue: invoices/],
  'failed-job': ['failed', 'JobFailed', /BackoffLimitExceeded.*column total already exists/],
};

test('every example recording has an expectation', () => {
  expect(
    readdirSync(FOLDER)
      .map((file) => file.replace('.jsonl', ''))
      .sort(),
  ).toEqual(Object.keys(EXPECTED).sort());
});

test.each(Object.entries(EXPECTED))(
  '%s replays to its verdict, at the moment it had',
  async (name, [outcome, reasons, says]) => {
    const recorded = JSON.parse(textOf(name).trimEnd().split('\n').at(-1));
    const report = (await eventsOf(textOf(name))).at(-1);
    expect([report.outcome, report.objects.map(({ reason }) => reason).join(' '), report.durationMs]).toEqual([
      outcome,
      reasons,
      recorded.durationMs,
    ]);
    expect(JSON.stringify(report)).toMatch(says);
  },
);

test('the verdict comes from the engine and not from the recorded report', async () => {
  const report = (await eventsOf(textOf('wrong-tag').replace('"graceMs":5000', '"graceMs":600000'))).at(-1);
  expect([report.outcome, report.objects[0].state]).toEqual(['pending', 'progressing']);
  expect(report.warnings[0]).toMatch(/recorded run ended here as "failed"/);
});

test.each(['good-rollout', 'crash-loop'])(
  '%s, cut anywhere before its last tick, replays so far and gives no verdict',
  async (name) => {
    const lines = textOf(name).trimEnd().split('\n');
    const whole = await eventsOf(textOf(name));
    for (let kept = 1; kept < lines.length - 1; kept++) {
      const events = await eventsOf(`${lines.slice(0, kept).join('\n')}\n${lines[kept].slice(0, 20)}`);
      expect(events.at(-1)).toMatchObject({
        outcome: 'pending',
        warnings: [expect.stringContaining(`at line ${kept + 1}`)],
      });
      expect(events.slice(0, -2)).toEqual(whole.slice(0, events.length - 2));
    }
  },
);

test('questions that the recording was never asked are answered from what it holds', async () => {
  const report = (await eventsOf(textOf('wrong-tag').replaceAll('|app=web|', '|asked=otherwise|'))).at(-1);
  expect(report.objects[0].reason).toBe('ImageNotFound');
});

test('a byte order mark and CRLF line ends do no harm', async () => {
  expect((await eventsOf(`\ufeff${textOf('wrong-tag').replaceAll('\n', '\r\n')}`)).at(-1).outcome).toBe('failed');
});

test.each([
  ['', /run.jsonl:1: this is not a recording/],
  ['apiVersion: v1', /run.jsonl:1: this is not a recording/],
  [`{"format":"rollout-await-recording","version":${FORMAT_VERSION + 1}}`, /format 2, .* up to format 1\. Upgrade/],
])('%j is refused', async (text, message) => {
  await expect(open(text)).rejects.toThrow(message);
});

test('a paused replay moves by one change for each step, and an abort ends it', async () => {
  const abort = new AbortController();
  const observation = await open(textOf('crash-loop'), 1, abort.signal);
  const events = observation.events()[Symbol.asyncIterator]();
  const expected = await eventsOf(textOf('crash-loop'));
  for (const event of expected.slice(0, 3)) {
    observation.playback.step();
    expect((await events.next()).value).toEqual(event);
    expect([observation.playback.isPaused, observation.playback.positionMs]).toEqual([true, event.elapsedMs]);
  }
  const last = events.next();
  abort.abort();
  expect((await last).value.outcome).toBe('interrupted');
});

/** The recording with the first match of a pattern replaced, and the number of that line. */
function damaged(name, pattern, replacement) {
  const lines = textOf(name).trimEnd().split('\n');
  const index = lines.findIndex((line) => pattern.test(line));
  return { text: lines.with(index, lines[index].replace(pattern, replacement)).join('\n'), line: index + 1 };
}

test.each([
  [/"hintFlags":\[\]/, '"hintFlags":5', 'settings.hintFlags must be a list'],
  [/"hintFlags":\[\]/, '"hintFlags":[],"minReady":{}', 'settings.minReady must be a number or a percentage'],
  [/"settings":/, '"other":', 'settings must be a map'],
  [/"now":\d+/, '"now":1e999', 'now must be a time'],
  [/"ref":/, '"fer":', 'inputs[0].target.ref is missing'],
  [/"objects":\[/, '"objects":[null,', 'inputs[0].objects[0] must be a map'],
  [/"containerStatuses":\[/, '"containerStatuses":[5,', 'status.containerStatuses[0] must be a map'],
  [/"needs":\[/, '"needs":[{},', 'needs[0] must be a string'],
  [/^.*"sealed".*$/, '5', 'this line must be a map'],
  [/(?<="kind":"Report".*)"objects":\[/, '"objects":[7,', 'objects[0] must be a map'],
])('damage at %s is refused with its line', async (pattern, replacement, fault) => {
  const { text, line } = damaged('wrong-tag', pattern, replacement);
  await expect(eventsOf(text)).rejects.toMatchObject({
    name: 'InputError',
    place: { file: 'run.jsonl', line },
    message: expect.stringContaining(fault),
  });
});

test('damage that only a rule meets names a line too', async () => {
  const { text } = damaged(
    'wrong-tag',
    /"matchLabels":/,
    '"matchExpressions":[{"key":"a","operator":"In","values":5}],$&',
  );
  await expect(eventsOf(text)).rejects.toThrow(
    /^run.jsonl:3: the recording is damaged, on this line or an earlier one/,
  );
});

test('an input of a type that a later release added is passed over', async () => {
  const { text } = damaged('wrong-tag', /"inputs":\[/, '$&{"type":"novel"},');
  expect((await eventsOf(text)).at(-1).outcome).toBe('failed');
});

test('a replay reads no more than one tick ahead', async () => {
  const lines = textOf('crash-loop').split('\n');
  let read = 0;
  const counted = {
    *[Symbol.iterator]() {
      for (read = 1; read <= lines.length; read++) yield lines[read - 1];
    },
  };
  const observation = replay(await readRecording(counted, 'run.jsonl'), { speed: 0 });
  const { value } = await observation.events()[Symbol.asyncIterator]().next();
  expect(JSON.parse(lines[read - 2]).elapsedMs).toBe(value.elapsedMs);
});

function headerLine(settings) {
  const lines = [];
  startRecording((line) => lines.push(line.trim()), { namespace: 'shop', settings });
  return lines[0];
}

test('an endless timeout or grace period, which JSON stores as null, is still endless', async () => {
  const endless = { timeoutMs: Number.POSITIVE_INFINITY, graceByReason: { CrashLoop: Number.POSITIVE_INFINITY } };
  const { header } = await readRecording([headerLine(settingsFrom(endless, 'wait'))], 'run.jsonl');
  expect(header.settings).toEqual({ ...endless, mode: 'wait' });
});

/** One tick, in which a Service's target port is a name, and its pod has no ports. */
function serviceTick() {
  const spec = { selector: { app: 'web' }, ports: [{ port: 80, targetPort: 'http' }] };
  const ref = { apiVersion: 'v1', kind: 'Service', namespace: 'shop', name: 'web' };
  const inputs = [
    { type: 'list', feed: 'all', objects: [object('v1', 'Service', 'web', { spec }), pod('web-1', UP)] },
    { type: 'coverage', needs: ['Service|shop|web|||', 'Pod|shop||app=web||'], coverage: 'read' },
    { type: 'target', target: { ref } },
    { type: 'sealed' },
  ];
  const report = { apiVersion: 'rollout-await/v1', kind: 'Report', outcome: 'ready', durationMs: 0, objects: [] };
  return [{ elapsedMs: 0, now: START, inputs }, report].map((line) => JSON.stringify(line)).join('\n');
}

test.each(['wait', 'once'])(
  "%s: a Service is not blamed in an old recording, which lacks its pods' ports",
  async (mode) => {
    const oldHeader = JSON.stringify({
      format: 'rollout-await-recording',
      version: 1,
      namespace: 'shop',
      settings: { mode },
    });
    const { outcome, objects, warnings } = (await eventsOf(`${oldHeader}\n${serviceTick()}`)).at(-1);
    expect([outcome, warnings, objects[0].warnings]).toEqual(['ready', undefined, undefined]);
    expect(objects[0]).toMatchObject({ state: 'ready', causes: [] });

    const current = (await eventsOf(`${headerLine(settingsFrom({}, mode))}\n${serviceTick()}`)).at(-1);
    expect(JSON.stringify(current.objects)).toContain('is not a port of pod/web-1');
  },
);
