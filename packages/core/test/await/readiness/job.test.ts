import { expect, test } from 'vitest';
import { judgeJob } from '../../../src/await/readiness/job.js';

test.for([
  ['SuccessPolicy', 1, 'complete, since it met its success policy with 1 completion'],
  ['CompletionsReached', 5, 'complete, with 5 of 5 completions'],
])('a Job that is complete for the reason %s', ([reason, succeeded, message]) => {
  const conditions = ['SuccessCriteriaMet', 'Complete'].map((type) => ({ type, status: 'True', reason }));
  const job = { metadata: { name: 'train' }, spec: { completions: 5 }, status: { succeeded, conditions } };
  expect(judgeJob(job)).toMatchObject({ state: 'ready', message });
});
