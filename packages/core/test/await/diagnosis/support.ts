import { diagnose } from '../../../src/await/diagnosis/diagnose.js';
import { judgeKind } from '../../../src/await/readiness/judge.js';
import { evidenceFrom } from '../../../src/await/snapshot/evidence.js';
import { Snapshot } from '../../../src/await/snapshot/snapshot.js';
import { Clock } from '../../../src/model/clock.js';
import { START } from '../../support/objects.js';
import { judged } from '../../support/scripted-run.js';

/** Such as `['ImageNotFound stuck']`. */
export function causesOf(objects, options = {}) {
  return judged(objects, options).causes.map(({ reason, severity }) => `${reason} ${severity}`);
}

/** The first object's findings, with the fields that a report leaves out. */
export function findingsOf(objects) {
  const snapshot = new Snapshot();
  snapshot.apply({ type: 'list', feed: 'all', objects });
  const { evidence } = evidenceFrom(snapshot, () => 'read');
  const clock = new Clock(START);
  return diagnose(judgeKind(objects[0], { evidence, clock, first: objects[0] }).rollout, evidence, clock);
}
