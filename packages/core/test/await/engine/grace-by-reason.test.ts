import { expect, test } from 'vitest';
import { parseGrace } from '../../../src/await/rules/grace-setting.js';
import {
  condition,
  crashed,
  ending,
  event,
  NOT_FOUND,
  object,
  rollout,
  running,
  waiting,
} from '../../support/objects.js';
import { explained } from '../../support/saved.js';
import { endingOf } from '../../support/scripted-run.js';

test.for([
  ['90s', { graceMs: 90_000 }],
  ['CommandNotFound=0', { graceByReason: { CommandNotFound: 0 } }],
  ['1m, CrashLoop = 5m,CrashLoop=2m,2s', { graceMs: 2000, graceByReason: { CrashLoop: 120_000 } }],
])('"%s" is a grace', ([text, setting]) => expect(parseGrace(text)).toEqual(setting));

test.for([
  ['', /duration with a unit/],
  ['CrashLoop=5', /"CrashLoop=5" must be a duration with a unit/],
  ['crashloop=5m', /Did you mean CrashLoop\?/],
  ['constructor=5m', /not the reason code of a cause/],
  ['=5m', /not the reason code of a cause/],
])('"%s" is refused', ([text, message]) => expect(() => parseGrace(text)).toThrow(message));

const starting = rollout([running(-100)]);
const unready = [...starting, event(starting[3], 'Unhealthy', 'Readiness probe failed: 404')];
const annotated = (grace, [first, ...rest]) => [
  { ...first, metadata: { ...first.metadata, annotations: { 'rollout-await/grace': grace } } },
  ...rest,
];
const stalled = object('example.com/v1', 'Widget', 'it', { status: { conditions: [condition('Stalled', 'True')] } });

test.for([
  ['makes a slow cause stuck', unready, 'ReadinessProbeFailed=2m', {}, 'failed at 120'],
  [
    'also after a crash',
    [...rollout([running(-100, { restartCount: 1, lastState: ending(1, -100) })]), unready.at(-1)],
    'ReadinessProbeFailed=9s',
    {},
    'failed at 9',
  ],
  ['gives a stuck one longer', rollout([NOT_FOUND]), 'ImageNotFound=5m', {}, 'failed at 300'],
  ['leaves the others alone', rollout([NOT_FOUND]), 'CrashLoop=5m', {}, 'failed at 60'],
  ['needs no third crash', rollout([crashed(1, 127)]), 'CommandNotFound=0', {}, 'failed at 0'],
  ['holds under --fail-fast=false', rollout([NOT_FOUND]), 'ImageNotFound=9s', { failFast: false }, 'failed at 9'],
  ['softens a fatal cause', rollout([waiting('InvalidImageName')]), 'InvalidImageName=9s', {}, 'failed at 9'],
  ['and a failed verdict', [stalled], 'Stalled=30s', {}, 'failed at 30'],
])("a reason's own grace %s", ([, objects, grace, options, ending]) => {
  expect(endingOf(objects, { ...parseGrace(grace), ...options })).toBe(ending);
  expect(endingOf(annotated(grace, objects), options)).toBe(ending);
});

test("an annotation adds to the run's reasons", () => {
  expect(endingOf(annotated('1s,CrashLoop=1s', unready), parseGrace('ReadinessProbeFailed=2m'))).toBe('failed at 120');
});

test.for([
  [60, 'progressing'],
  [121, 'failed'],
])('why goes by the age of the cause: after %i s it is %s', async ([seconds, state]) => {
  const now = Date.parse(unready[3].metadata.creationTimestamp) + seconds * 1000;
  expect((await explained(unready, { ...parseGrace('ReadinessProbeFailed=2m'), now })).state).toBe(state);
});
