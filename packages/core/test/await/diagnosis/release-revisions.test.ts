import { expect, test } from 'vitest';
import { RELEASE_HISTORY } from '../../../src/await/snapshot/lookups.js';
import { at, event, NOT_FOUND, object, rollout, running, START, template, UP } from '../../support/objects.js';
import { judged, ScriptedRun } from '../../support/scripted-run.js';

const write = (manager, operation) => ({
  manager,
  operation,
  time: at(-10),
  fieldsV1: { 'f:spec': { 'f:template': {} } },
});
const BY_RELEASE = write('rollout-await', 'Apply');
const BY_HAND = write('kubectl-set', 'Update');

/** A member that went from `web:1` to `web:2` ten seconds ago. */
function member(lastWrite, state = NOT_FOUND) {
  const objects = rollout([state], { old: [UP] });
  objects[0].metadata.annotations['release.rollout-await/name'] = 'shop/shop';
  objects[0].metadata.managedFields = [lastWrite];
  objects[1].metadata.creationTimestamp = at(-10);
  return objects;
}
/** Each revision is its image's tag, then `!` if it failed, or `+` if it began after the change. */
function history(text, edit = (manifest, _revision) => manifest) {
  const revisions = text?.split(' ').map((word, index) => ({
    revision: index + 1,
    startedAt: START + (word.endsWith('+') ? 0 : index - 100) * 1000,
    isGood: !word.endsWith('!'),
    template: edit(template('web', `web:${word[0]}`), index + 1),
  }));
  return object(RELEASE_HISTORY.apiVersion, RELEASE_HISTORY.kind, 'shop/shop/Deployment/web/2', { revisions });
}
const ROLLBACK = 'rollout-await rollback shop --to-revision=';
const UNDO = 'rollout undo deployment/web';

test.for([
  ['revisions that left it as it was', BY_RELEASE, '1 1 1 2!', 3, `${ROLLBACK}3`],
  ['a failed revision in between', BY_RELEASE, '1 1 1! 2!', 2, `${ROLLBACK}2`],
  ['bad revisions that were not waited for', BY_RELEASE, '0 1 2 2+', 2, `${ROLLBACK}2`],
  ['a change by hand', BY_HAND, '0 1 1', 3, UNDO],
  ['a change by hand, and a revision after it', BY_HAND, '0 1 1+', 2, UNDO],
  ['a change by hand after a failed revision', BY_HAND, '0 1 3!', 2, `${ROLLBACK}2 --force-conflicts`],
  ['a template that worked and was made by hand', BY_RELEASE, '0 2!', undefined, UNDO],
  ['a record that may not be read', BY_RELEASE, undefined, undefined, UNDO],
])('the rollback hint for a member, with %s', ([, lastWrite, revisions, from, command]) => {
  const { changes, causes } = judged([...member(lastWrite), history(revisions)]);
  expect([changes[0].release, changes[0].fromRevision, causes[0].hint]).toEqual([
    'shop',
    from,
    `kubectl ${command} -n shop`,
  ]);
});

test('a manifest fits in the form that the server stores, and the fullest one fits best', () => {
  const objects = member(BY_RELEASE);
  objects[2].spec.template.spec.containers[0].resources = { limits: { cpu: '500m' } };
  const limited = (manifest, revision) => {
    if (revision === 1) Object.assign(manifest.spec.containers[0], { tty: false, resources: { limits: { cpu: 0.5 } } });
    return manifest;
  };
  expect(judged([...objects, history('1 1 2!', limited)]).changes[0].fromRevision).toBe(1);
});

test('a wait on a slow start reads no record until it is about to time out', () => {
  const objects = member(BY_RELEASE, running(-5));
  const failing = event(objects[3], 'Unhealthy', 'Readiness probe failed: not yet', 0);
  const run = new ScriptedRun([...objects, failing, history('1 1 2!')], { timeoutMs: 20_000 }).at(10);
  const hasAsked = () => run.needs.some(({ kind }) => kind === RELEASE_HISTORY.kind);
  expect([run.shown.causes.length, run.shown.changes[0].fromRevision, hasAsked()]).toEqual([1, undefined, false]);
  expect([run.at(30).ending, run.shown.changes[0].fromRevision]).toEqual(['timeout at 20', 2]);
});
