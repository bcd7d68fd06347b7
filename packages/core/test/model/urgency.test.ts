import { expect, test } from 'vitest';
import {
  byImpactAndCauses,
  byImpactAndTrouble,
  bySeverity,
  byState,
  byStateAndCauses,
} from '../../src/model/urgency.js';

const causes = (...severities) => severities.map((severity) => ({ severity }));
const objects = [
  { name: 'ready', state: 'ready', causes: [] },
  { name: 'quiet', state: 'progressing', causes: [] },
  { name: 'warned', state: 'progressing', causes: [], warnings: ['!'] },
  { name: 'stuck', state: 'progressing', causes: causes('stuck') },
  { name: 'slow', state: 'progressing', causes: causes('slow', 'slow') },
  { name: 'failed', state: 'failed', causes: [] },
];

test.for([
  ['failed quiet warned stuck slow ready', byState],
  ['failed slow stuck quiet warned ready', byStateAndCauses],
  ['stuck failed warned slow quiet ready', byImpactAndTrouble],
])('%s', ([names, order]) => {
  expect(objects.toSorted(order).map(({ name }) => name)).toEqual(names.split(' '));
});

test('causes are listed from the one that ends a wait soonest', () => {
  expect(causes('slow', 'fatal', 'stuck').sort(bySeverity)).toEqual(causes('fatal', 'stuck', 'slow'));
});

test('what is down comes before a failed Job', () => {
  const stuck = { kind: 'Deployment', state: 'progressing', causes: causes('stuck') };
  const inOrder = [
    { ...stuck, name: 'down', causes: [], outage: { extent: 'total' } },
    { ...stuck, name: 'degraded', outage: { extent: 'partial' } },
    { ...stuck, name: 'failed', state: 'failed' },
    { ...stuck, name: 'never up', replicas: { available: 0, old: 0 } },
    { name: 'run', kind: 'Job', state: 'failed', causes: causes('fatal', 'slow') },
    { ...stuck, name: 'old pods serve', replicas: { available: 0, old: 2 } },
  ];
  expect(inOrder.toReversed().sort(byImpactAndCauses)).toEqual(inOrder);
});

test.for(['failed', 'progressing'])('in a live view, a crash loop keeps its place while it is %s', (state) => {
  const failed = { kind: 'Deployment', state: 'failed', causes: causes('stuck') };
  const inOrder = [
    { ...failed, state, name: 'a down', outage: { extent: 'total' } },
    { ...failed, name: 'b down', outage: { extent: 'total' } },
    { ...failed, name: 'degraded', outage: { extent: 'partial' } },
    { ...failed, state, name: 'never up', replicas: { available: 0, old: 0 } },
    { ...failed, state, name: 'old pods serve', replicas: { available: 0, old: 2 } },
    { ...failed, name: 'failed Job', kind: 'Job' },
    { name: 'new Job', kind: 'Job', state: 'progressing', causes: [] },
  ];
  expect(inOrder.toReversed().sort((a, b) => byImpactAndTrouble(a, b) || a.name.localeCompare(b.name))).toEqual(
    inOrder,
  );
});

test.for([
  ['ProgressDeadlineExceeded', 'no progress for 600s', true],
  ['JobFailed', 'DeadlineExceeded: Job was active longer than specified deadline', true],
  ['JobFailed', 'BackoffLimitExceeded: Job has reached the specified backoff limit', false],
])('%s with "%s" comes after the cause of it: %s', ([reason, message, isLast]) => {
  const ending = { reason, message, severity: 'fatal' };
  expect([ending, ...causes('slow')].sort(bySeverity).at(-1) === ending).toBe(isLast);
});
