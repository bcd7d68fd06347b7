import { expect, test } from 'vitest';
import { desiredStateForUninstall, planUninstall } from '../../../src/deploy/plan/uninstall.js';
import { workload } from '../../support/objects.js';
import { annotated, CONTEXT, map, marked, revision, stepsOf, storedWith, surveyOf } from './support.js';

const hook = (name, events) => annotated(workload('Job', { name }), { 'helm.sh/hook': events });
const OBJECTS = [map('a'), hook('backup', 'pre-delete'), hook('notify', 'post-delete'), hook('seed', 'post-install')];

function uninstallPlan({ read = { is: 'present', live: marked(map('a')) }, record = {}, ...options } = {}) {
  const desired = desiredStateForUninstall(storedWith(OBJECTS, record), [marked(OBJECTS[3])], options);
  const survey = surveyOf(desired, []);
  return planUninstall(desired, { ...survey, dropped: [{ ...survey.dropped[0], read }] }, CONTEXT);
}

const BEGUN = { revisions: [revision(1), revision(2, 'uninstall', 'timeout', { changes: { deleted: 1 } })] };

test.for([
  [{}, ['write backup', 'remove a', 'write notify']],
  [{ hooks: false }, ['remove a']],
  [{ record: BEGUN }, ['remove a', 'write notify']],
])('the steps of an uninstall (%#)', ([setup, steps]) => {
  expect(stepsOf(uninstallPlan(setup)).filter((step) => !step.startsWith('delete'))).toEqual(steps);
});

const RESTORED = { is: 'present', live: marked(map('a', { uid: 'new' })) };

test.for([
  ['cannot be read', { read: { is: 'unknown', why: 'forbidden' } }, ['Forbidden'], 0],
  ['has gone', { read: { is: 'absent' } }, [], 0],
  ['has lost the label', { read: { is: 'present', live: map('a') } }, [], 0],
  ['was restored from a backup', { read: RESTORED }, ['OwnedByAnother'], 0],
  ['was restored from a backup, with --adopt', { read: RESTORED, adopt: true }, [], 1],
])('a member that %s', ([, setup, reasons, removed]) => {
  const { problems, removals } = uninstallPlan(setup);
  expect([problems.map(({ reason }) => reason), removals.size]).toEqual([reasons, removed]);
});

test('the hooks that stay are named, with the command that deletes each', () => {
  expect(uninstallPlan().kept.map(({ message }) => /kubectl.* delete (\S+)/.exec(message)[1])).toEqual([
    'job/seed',
    'job/backup',
    'job/notify',
  ]);
});

test('the hooks that come after wait for the run that deletes the last member', () => {
  const plan = uninstallPlan({ read: { is: 'unknown', why: 'forbidden' } });
  expect(stepsOf(plan)).not.toContain('write notify');
});
