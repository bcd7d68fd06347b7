import { expect, test } from 'vitest';
import { nextStepFor } from '../../../src/await/inspect/next-step.js';
import { Snapshot } from '../../../src/await/snapshot/snapshot.js';
import { refOf } from '../../../src/model/object.js';
import { START, workload } from '../../support/objects.js';

const pods = (available) => ({ desired: 2, updated: 2, available, old: 0 });
const HEALTHY = { state: 'ready', causes: [], replicas: pods(2) };
const DOWN = { outage: { extent: 'total' } };
const onePod = (reason) => ({ state: 'progressing', causes: [{ reason, pods: ['a'] }], replicas: pods(1) });
const allPods = (reason) => ({ state: 'progressing', causes: [{ reason, pods: ['a', 'b'] }], replicas: pods(0) });

function actionFor(report, kind = 'Deployment', spec = {}) {
  const object = workload(kind, { spec });
  const snapshot = new Snapshot();
  snapshot.apply({ type: 'list', feed: 'all', objects: [object] });
  return nextStepFor(snapshot, { ...refOf(object), ...report }, START)?.action;
}

test.for([
  ['a healthy workload', HEALTHY],
  ['one pod that crashes while another works', onePod('CrashLoop')],
  ['pods that have worked and are no longer ready', { ...allPods('ReadinessProbeFailed'), ...DOWN }],
])('a restart is offered for %s', ([, report]) => {
  expect(actionFor(report)).toBe('restart');
});

test.for([
  ...['ImageNotFound', 'MissingConfigMap', 'Unschedulable', 'QuotaExceeded', 'OOMKilled'].map((reason) => [
    reason,
    onePod(reason),
  ]),
  ['pods that all crash', { ...allPods('CrashLoop'), ...DOWN }],
  ['pods that all crash, while one happens to be up', { ...allPods('CrashLoop'), replicas: pods(1) }],
  ['pods that have never been ready', allPods('ReadinessProbeFailed')],
  ['a rollout that is under way', { ...HEALTHY, state: 'progressing' }],
  ['a paused Deployment', HEALTHY, 'Deployment', { paused: true }],
  ['a workload with no pods', { ...HEALTHY, replicas: { ...pods(0), desired: 0 } }, 'DaemonSet'],
  ['the OnDelete strategy', HEALTHY, 'StatefulSet', { updateStrategy: { type: 'OnDelete' } }],
  ['a partition that holds every pod', HEALTHY, 'StatefulSet', { updateStrategy: { rollingUpdate: { partition: 2 } } }],
])('no restart is offered for %s', ([, report, kind, spec]) => {
  expect(actionFor(report, kind, spec)).toBeUndefined();
});
