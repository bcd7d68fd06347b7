import { diagnose } from '../../../src/await/diagnosis/diagnose.js';
import { judgeKind } from '../../../src/await/readiness/judge.js';
import { evidenceFrom } from '../../../src/await/snapshot/evidence.js';
import { Snapshot } from '../../../src/await/snapshot/snapshot.js';
import { Clock } from '../../../src/model/clock.js';
import { object, START } from '../../support/objects.js';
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

/** What `why` says of the first object: each cause with its path, and then the warnings. */
export function textOf(objects, options = {}) {
  const { causes, warnings = [] } = judged(objects, { mode: 'once', ...options });
  const lines = causes.map(({ reason, severity, message, advice = '', path = [] }) =>
    [`${reason} ${severity}: ${message}`, `way: ${path.map(({ name }) => name).join(' ')}`, `advice: ${advice}`].join(
      '\n',
    ),
  );
  return [...lines, ...warnings.map((text) => `note: ${text}`)].join('\n');
}

export const clusterScoped = (apiVersion, kind, name, { metadata = {}, ...fields } = {}) =>
  object(apiVersion, kind, name, { ...fields, metadata: { namespace: undefined, ...metadata } });
