import { expect, test } from 'vitest';
import { Journal } from '../../../src/deploy/execute/journal.js';
import { rollbackTargetAfter, whyNoFollowUp } from '../../../src/deploy/plan/after-failure.js';
import { desiredStateForApply, planApply } from '../../../src/deploy/plan/apply.js';
import { stepIdOf } from '../../../src/deploy/plan/steps.js';
import { workload } from '../../support/objects.js';
import { applyPlan, CONTEXT, map, revision, SCOPE, storedWith, surveyOf } from './support.js';

const WEB = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
const obstacleAfter = (result, problems = []) =>
  whyNoFollowUp({ plan: { problems }, result: { objects: [], ...result } });

test.for([{ outcome: 'failed' }, { outcome: 'timeout' }, { outcome: 'error', problems: [{}] }])(
  'a clean-up and a rollback may follow a run that ends as %j',
  (result) => expect(obstacleAfter(result)).toBeUndefined(),
);

test.for([
  [{ outcome: 'error', error: { reason: 'Unauthorized' } }, /error \(Unauthorized\)/],
  [{ outcome: 'interrupted' }, /interrupted/],
  [{ outcome: 'timeout', unknownSince: 'then' }, /stopped answering/],
  [{ outcome: 'timeout', hasRolledOut: true }, /succeeded/],
  [{ outcome: 'failed', objects: [{ ...WEB, reason: 'Superseded' }] }, /another run .*deployment\/web/],
  [{ outcome: 'failed', objects: [{ ...WEB, reason: 'WriteUnanswered' }] }, /deployment\/web got no clear answer/],
])('nothing follows a run that ends as %j, and the reason is given', ([result, reason]) => {
  expect(obstacleAfter(result)).toMatch(reason);
});

test('nothing follows a run whose plan was refused', () => {
  expect(obstacleAfter({ outcome: 'error', problems: [{}] }, [{}])).toMatch(/refused/);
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
  expect(rollbackTargetAfter(failedAfter(applyPlan(stored, [settings('2')]), ...written), record)).toMatchObject(
    expected,
  );
});

test.for([
  ['nothing', [], undefined, undefined],
  ['only a ConfigMap', [settings('1')], ['settings'], []],
  ['a workload', [settings('1'), workload('Deployment', { image: 'web:1' })], ['settings', 'web'], ['extra']],
])('a plain apply that found %s', ([, live, restored, deleted]) => {
  const set = [settings('2'), workload('Deployment'), map('extra')];
  const desired = desiredStateForApply(
    set.map((object) => ({ object })),
    SCOPE,
    {},
  );
  const failed = failedAfter(planApply(desired, surveyOf(desired, live), CONTEXT), 'settings', 'web', 'extra');
  const { manifests, created } = rollbackTargetAfter(failed, undefined);
  expect([manifests?.map(({ metadata }) => metadata.name), created?.map(({ name }) => name)]).toEqual([
    restored,
    deleted,
  ]);
});
