import { expect, test } from 'vitest';
import { condition, event, NOT_FOUND, rollout, running } from '../../support/objects.js';
import { judged } from '../../support/scripted-run.js';

const MISSED = condition('Progressing', 'False', 'ProgressDeadlineExceeded', '', -5);

test.for([
  ['no other cause', running(-5), false, [], /^Raise it/],
  ['a cause that may pass', running(-5), true, ['ReadinessProbeFailed'], /helps only if/],
  ['a cause that lasts', NOT_FOUND, false, ['ImageNotFound'], /will not help/],
])('a missed deadline with %s', ([, state, probeFails, first, advice]) => {
  const objects = rollout([state], { status: { conditions: [MISSED] } });
  const events = probeFails ? [event(objects[3], 'Unhealthy', 'Readiness probe failed: not yet', 0)] : [];
  const { causes } = judged([...objects, ...events]);
  expect(causes.map(({ reason }) => reason)).toEqual([...first, 'ProgressDeadlineExceeded']);
  expect(causes.at(-1).advice).toMatch(advice);
});
