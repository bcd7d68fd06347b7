import { expect, test } from 'vitest';
import { at, event, replicaSetOf, workload } from '../../support/objects.js';
import { judged } from '../../support/scripted-run.js';

const write = (manager, time, ...fields) => ({
  manager,
  operation: 'Update',
  time: at(time),
  fieldsV1: { 'f:spec': Object.fromEntries(fields.map((field) => [`f:${field}`, {}])) },
});
const CREATION = write('helm', -3000, 'selector', 'template');
const MANIFEST = write('helm', -5, 'selector', 'template', 'replicas');
const atZero = (kind, managedFields) => workload(kind, { metadata: { managedFields }, spec: { replicas: 0 } });

test.for([
  ['a patch', [CREATION, write('kubectl-patch', -61, 'replicas')], 2, ' by kubectl patch at 2029-12-31 23:58:59 UTC'],
  ['the scale subresource', [CREATION], 2, ' by kubectl scale or an autoscaler at 2029-12-31 23:59:00 UTC'],
  ['a manifest that was applied again later', [MANIFEST], 2, ' by Helm at 2029-12-31 23:59:00 UTC'],
  ['a manifest that never asked for a pod', [MANIFEST], 1, ''],
  ['a write that is not recorded', [], 2, ' at 2029-12-31 23:59:00 UTC'],
])('a Deployment at zero by %s', ([, writes, generation, more]) => {
  const deployment = atZero('Deployment', writes);
  const replicaSet = replicaSetOf(deployment, 2, { spec: { replicas: 0 } });
  // An annotation was copied to it after it was emptied.
  const managedFields = [write('controller', -5, 'template'), { time: at(-60), fieldsV1: { 'f:status': {} } }];
  Object.assign(replicaSet.metadata, { generation, managedFields });
  expect(judged([deployment, replicaSet]).message).toBe(`scaled to zero${more}`);
});

test.for([
  ['once', [CREATION], true, ' by kubectl scale or an autoscaler; its last pod was deleted at 2029-12-31 23:59:00 UTC'],
  ['once', [CREATION], false, ' by kubectl scale or an autoscaler'],
  ['once', [MANIFEST], false, ''],
  ['wait', [CREATION], true, ' by kubectl scale or an autoscaler'],
])('a StatefulSet at zero, in the mode %s (%#)', ([mode, writes, hasEvent, more]) => {
  const set = atZero('StatefulSet', writes);
  const events = hasEvent ? [event(set, 'SuccessfulDelete', 'delete Pod web-0', -60, 'Normal')] : [];
  expect(judged([set, ...events], { mode }).message).toBe(`scaled to zero${more}`);
});
