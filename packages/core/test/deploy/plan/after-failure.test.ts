import { expect, test } from 'vitest';
import { Journal } from '../../../src/deploy/execute/journal.js';
import { hasFailedPlainly, wayBackFrom } from '../../../src/deploy/plan/after-failure.js';
import { desiredByPlainApply, planApply } from '../../../src/deploy/plan/apply.js';
import { stepIdOf } from '../../../src/deploy/plan/steps.js';
import { workload } from '../../support/objects.js';
import { applyPlan, CONTEXT, map, revision, SCOPE, storedWith, surveyOf } from './support.js';

test.for([
  [{ outcome: 'failed' }, true],
  [{ outcome: 'timeout' }, true],
  [{ outcome: 'error', problems: [{}] }, true],
  [{ outcome: 'error' }, false],
  [{ outcome: 'interrupted' }, false],
  [{ outcome: 'timeout', unknownSince: 'then' }, false],
  [{ outcome: 'timeout', hasRolledOut: true }, false],
  [{ outcome: 'failed', objects: [{ reason: 'Superseded' }] }, false],
])('something follows a run that ends as %j: %s', ([result, expected]) => {
  expect(hasFailedPlainly({ plan: { problems: [] }, result: { objects: [], ...result } })).toBe(expected);
});

/** The run failed after it had written the named objects. */
function failedAfter(plan, ...names) {
  const journal = new Journal();
  for (const { key, check } of plan.objects.values())
    if (names.includes(check.after.metadata.name))
      journal.note(stepIdOf('write', key), { state: 'done', after: check.after, change: check.change });
  return { plan, journal, result: { outcome: 'failed', objects: [] } };
}

const settings = (v) => map('settings', {}, { data: { v } });

test.for([
  [['settings'], { is: 'revision', revision: 1 }],
  [[], { is: 'none' }],
])('a release that had written %j goes back to %j', ([written, expected]) => {
  const stored = storedWith([settings('1')]);
  const record = { ...stored.record, revisions: [revision(1), revision(2, 'upgrade', 'failed')] };
  expect(wayBackFrom(failedAfter(applyPlan(stored, [settings('2')]), ...written), record)).toMatchObject(expected);
});

test.for([
  ['nothing', [], undefined, undefined],
  ['only a ConfigMap', [settings('1')], ['settings'], []],
  ['a workload', [settings('1'), workload('Deployment', { image: 'web:1' })], ['settings', 'web'], ['extra']],
])('a plain apply that found %s', ([, live, restored, deleted]) => {
  const set = [settings('2'), workload('Deployment'), map('extra')];
  const desired = desiredByPlainApply(
    set.map((object) => ({ object })),
    SCOPE,
    {},
  );
  const failed = failedAfter(planApply(desired, surveyOf(desired, live), CONTEXT), 'settings', 'web', 'extra');
  const { manifests, created } = wayBackFrom(failed, undefined);
  expect([manifests?.map(({ metadata }) => metadata.name), created?.map(({ name }) => name)]).toEqual([
    restored,
    deleted,
  ]);
});
