import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Schedule } from '../../../src/deploy/execute/schedule.js';
import { phasesOf } from '../../../src/deploy/plan/steps.js';
import { keyOf } from '../../../src/model/object.js';

const ref = (name) => ({ apiVersion: 'v1', kind: 'Thing', name });
const source = (name, stage, { prerequisites = [], gates = [], ...more } = {}) => ({
  ref: ref(name),
  stage,
  prerequisites: prerequisites.map((each) => keyOf(ref(each))),
  gates: gates.map(ref),
  exists: false,
  isUnchecked: false,
  recreates: false,
  ...more,
});
const nameOf = (step) => `${step.goal ?? step.action} ${step.ref.name}`;

/** Takes every step at once, except as `outcomes` say. Gives the steps that began together, round by round. */
function roundsOf(sources, outcomes = {}, waitsForAll = false) {
  const schedule = new Schedule(phasesOf([{ sources, isAwaited: waitsForAll }]));
  const rounds = [];
  for (let steps = schedule.next(); steps.length > 0; steps = schedule.next()) {
    rounds.push(steps.map(nameOf).join(', '));
    for (const step of steps) {
      const outcome = outcomes[nameOf(step)];
      if (outcome === 'aside') schedule.defer(step.id, []);
      else if (outcome?.fixedBy) schedule.defer(step.id, [keyOf(ref(outcome.fixedBy))]);
      else if (outcome === 'halts') schedule.halt();
      else if (outcome !== 'fails') schedule.done(step.id);
    }
  }
  return rounds;
}

const GATED = [source('job', 2), source('app', 2, { gates: ['job'] }), source('hook', 3)];
const guarded = (namespace, member = {}) => [
  source('ns', 0, namespace),
  source('cm', 1, { prerequisites: ['ns'], ...member }),
  source('fix', 3),
];

test.for([
  ['stages go in turn', [source('b', 2), source('a', 1), source('c', 2)], {}, ['write a', 'write b, write c']],
  ['a gate is waited for', GATED, {}, ['write job', 'verdict job', 'ready job', 'write app', 'write hook']],
  [
    'a failed gate holds back its dependant and later stages',
    GATED,
    { 'ready job': 'fails' },
    ['write job', 'verdict job', 'ready job'],
  ],
  [
    'a gate outside the set has one wait',
    ['a', 'b'].map((name) => source(name, 1, { gates: ['db'] })),
    {},
    ['ready db', 'write a, write b'],
  ],
  [
    'a re-creation is three steps',
    [source('job', 2, { recreates: true })],
    {},
    ['delete job', 'gone job', 'write job'],
  ],
  [
    'which a halt does not cut in half',
    [source('job', 2, { recreates: true }), source('bad', 2), source('hook', 3)],
    { 'write bad': 'halts' },
    ['delete job, write bad', 'gone job', 'write job'],
  ],
  ['a dead webhook does not block its fix', guarded({}), { 'write ns': 'aside' }, ['write ns', 'write fix']],
  [
    'nor what lives in a Namespace that exists',
    guarded({ exists: true }),
    { 'write ns': 'aside' },
    ['write ns', 'write cm', 'write fix'],
  ],
  [
    'unless that needs its change',
    guarded({ exists: true }, { isUnchecked: true }),
    { 'write ns': 'aside' },
    ['write ns', 'write fix'],
  ],
  [
    'a new webhook does not overtake its workload, though the workload that fixes a webhook does',
    [source('app', 2), source('new', 3, { noOvertaking: 'cluster' }), source('fix', 3, { noOvertaking: 'cluster' })],
    { 'write app': { fixedBy: 'fix' } },
    ['write app', 'write fix'],
  ],
  [
    'a workload neither overtakes its settings nor holds up their fix',
    [source('cm', 1), source('app', 2, { noOvertaking: 'namespace' }), source('fix', 3, { noOvertaking: 'cluster' })],
    { 'write cm': { fixedBy: 'fix' } },
    ['write cm', 'write fix'],
  ],
  [
    'one in another namespace goes ahead',
    [source('cm', 1), source('app', 2, { noOvertaking: 'namespace', ref: { ...ref('app'), namespace: 'other' } })],
    { 'write cm': 'aside' },
    ['write cm', 'write app'],
  ],
  [
    "so does the webhook's own, with what it waits for",
    [
      source('cm', 1),
      source('job', 2, { noOvertaking: 'namespace' }),
      source('app', 2, { noOvertaking: 'namespace', gates: ['job'] }),
    ],
    { 'write cm': { fixedBy: 'app' } },
    ['write cm', 'write job', 'verdict job', 'ready job', 'write app'],
  ],
])('%s', ([, sources, outcomes, expected]) => expect(roundsOf(sources, outcomes)).toEqual(expected));

test('every object gets a verdict if the run waits', () => {
  expect(roundsOf([source('a', 1), source('b', 2)], {}, true)).toEqual([
    'write a',
    'verdict a',
    'write b',
    'verdict b',
  ]);
});

/** Sets in which an object depends only on earlier ones, and is in no earlier stage than they. */
const sets = fc
  .array(
    fc.record({
      stage: fc.nat(3),
      before: fc.uniqueArray(fc.nat(11), { maxLength: 2 }),
      behind: fc.uniqueArray(fc.nat(11), { maxLength: 2 }),
      noOvertaking: fc.constantFrom(undefined, 'namespace', 'cluster'),
      exists: fc.boolean(),
      isUnchecked: fc.boolean(),
      recreates: fc.boolean(),
    }),
    { minLength: 1, maxLength: 12 },
  )
  .map((specs) => {
    const sources = [];
    for (const [index, { stage, before, behind, ...more }] of specs.entries()) {
      const [prerequisites, gates] = [before, behind].map((list) => list.filter((each) => each < index));
      const last = Math.max(stage, ...[...prerequisites, ...gates].map((each) => sources[each].stage));
      sources.push(
        source(`${index}`, last, { prerequisites: prerequisites.map(String), gates: gates.map(String), ...more }),
      );
    }
    return sources;
  });

/** Ends the running steps in a random order, each with a random one of these outcomes, and logs all that happens. */
function play(sources, choices, outcomes) {
  const phases = phasesOf([{ sources, isAwaited: true }]);
  const schedule = new Schedule(phases);
  const [running, log, aside] = [[], [], new Set()];
  for (let turn = 0; ; turn++) {
    for (const step of schedule.next()) log.push(['begin', running[running.push(step) - 1]]);
    if (running.length === 0) return { phases, log };
    const choice = choices[turn % choices.length];
    const [step] = running.splice(choice % running.length, 1);
    const drawn = outcomes[choice % outcomes.length];
    const outcome = drawn === 'aside' && (aside.has(step) || step.action === 'wait') ? 'done' : drawn;
    log.push([outcome, step]);
    if (outcome === 'done') schedule.done(step.id);
    if (outcome === 'halt') schedule.halt();
    if (outcome !== 'aside') continue;
    schedule.defer(step.id, []);
    aside.add(step);
    running.push(step);
  }
}

const holds = (outcomes, check) =>
  fc.assert(
    fc.property(sets, fc.array(fc.nat(), { minLength: 1, maxLength: 40 }), (sources, choices) =>
      check(play(sources, choices, outcomes)),
    ),
    { seed: 1, numRuns: 500 },
  );
const idsIn = (log, what) => log.filter(([each]) => each === what).map(([, { id }]) => id);
const MIXED = [...Array(8).fill('done'), 'aside', 'aside', 'fail', 'halt'];

test('where nothing fails, every step is taken exactly once', () => {
  holds(['done', 'done', 'aside'], ({ phases, log }) => {
    expect(idsIn(log, 'begin').sort()).toEqual(phases.flatMap((steps) => steps.map(({ id }) => id)).sort());
  });
});

test('no step begins before those that it needs are done', () => {
  holds(MIXED, ({ log }) => {
    for (const [index, [what, step]] of log.entries())
      if (what === 'begin') expect(idsIn(log.slice(0, index), 'done')).toEqual(expect.arrayContaining(step.needs));
  });
});

test('unless a step is deferred, a phase begins only when all before it are done', () => {
  holds(['done', 'done', 'done', 'done', 'fail'], ({ phases, log }) => {
    for (const [index, [what, step]] of log.entries()) {
      const earlier = phases
        .slice(
          0,
          phases.findIndex((steps) => steps.includes(step)),
        )
        .flat();
      if (what === 'begin')
        expect(idsIn(log.slice(0, index), 'done')).toEqual(expect.arrayContaining(earlier.map(({ id }) => id)));
    }
  });
});

test('a step with noOvertaking overtakes nothing, unless it writes the backend of a webhook', () => {
  holds(MIXED, ({ phases, log }) => {
    for (const [index, [what, step]] of log.entries()) {
      const earlier = phases
        .slice(
          0,
          phases.findIndex((steps) => steps.includes(step)),
        )
        .flat();
      if (what === 'begin' && step.noOvertaking)
        expect(idsIn(log.slice(0, index), 'done')).toEqual(expect.arrayContaining(earlier.map(({ id }) => id)));
    }
  });
});

test('after a halt, only the steps that create a deleted object again begin', () => {
  holds(MIXED, ({ log }) => {
    const haltedAt = log.findIndex(([what]) => what === 'halt');
    for (const [what, step] of haltedAt < 0 ? [] : log.slice(haltedAt))
      if (what === 'begin') expect(idsIn(log, 'done')).toContain(step.deleteStepId);
  });
});
