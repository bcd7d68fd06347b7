import { expect, test } from 'vitest';
import { nodeFault } from '../../../src/deploy/preflight/nodes.js';
import { asking, podOf, subject, workload } from './subjects.js';

const node = (name, labels, cpu, taints = []) => ({
  metadata: { name, labels },
  spec: { taints },
  status: { allocatable: { cpu } },
});
const NODES = [
  node('small', { pool: 'web', gen: '3' }, '1900m', [
    { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' },
  ]),
  node('large', { pool: 'gpu', gen: '5' }, '16', [{ key: 'gpu', value: 'yes', effect: 'NoSchedule' }]),
];
const GPU = { nodeSelector: { pool: 'gpu' } };
const needing = (...terms) =>
  podOf(
    {},
    {
      affinity: {
        nodeAffinity: {
          requiredDuringSchedulingIgnoredDuringExecution: {
            nodeSelectorTerms: terms.map((each) => ({ matchExpressions: [each] })),
          },
        },
      },
    },
  );
const faultOf = (after, live) =>
  nodeFault(subject(after, live), after.spec.template.spec, NODES)?.message.split('\n')[0];

test.for([
  [asking('1900m'), undefined],
  [asking('2'), 'it requests 2 of cpu, and the largest node that it could run on has 1900m'],
  [asking('2', { tolerations: [{ operator: 'Exists' }] }), undefined],
  [podOf({}, { nodeSelector: { pool: 'db' } }), 'no node has the label pool=db'],
  [podOf({}, { nodeSelector: { pool: 'db' }, schedulerName: 'volcano' }), undefined],
  [podOf({}, GPU), expect.stringContaining('such as gpu')],
  [podOf({}, { ...GPU, tolerations: [{ key: 'gpu', value: 'no' }] }), expect.stringContaining('such as gpu')],
  [podOf({}, { ...GPU, tolerations: [{ key: 'gpu', value: 'yes' }] }), undefined],
  [podOf({}, { nodeName: 'large' }), undefined],
  [
    podOf({}, { topologySpreadConstraints: [{ topologyKey: 'zone', whenUnsatisfiable: 'DoNotSchedule' }] }),
    expect.stringContaining('spread over zone'),
  ],
  [podOf({}, { topologySpreadConstraints: [{ topologyKey: 'zone', whenUnsatisfiable: 'ScheduleAnyway' }] }), undefined],
  [podOf({}, { nodeName: 'gone' }), 'there is no node "gone"'],
  [needing({ key: 'gen', operator: 'Gt', values: ['5'] }), 'no node meets its required node affinity'],
  [needing({ key: 'zone', operator: 'Exists' }, { key: 'zone', operator: 'NotIn', values: ['a'] }), undefined],
])('a pod against the nodes (%#)', ([pod, fault]) => expect(faultOf(workload(pod))).toEqual(fault));

const onPort = (image) => podOf({ image, ports: [{ containerPort: 80, hostPort: 80 }] });

test.for([
  [{}, expect.stringContaining('No old pod stops')],
  [{ replicas: 2 }, expect.stringContaining('room for 1 of its 2 pods')],
  [{ strategy: { type: 'Recreate' } }, undefined],
  [{ strategy: { rollingUpdate: { maxUnavailable: 1 } } }, undefined],
])('a host port that the old pod holds, with %j', ([spec, fault]) => {
  const live = { ...workload(onPort('web:1')), status: { readyReplicas: 1 } };
  expect(faultOf(workload(onPort('web:2'), spec), live)).toEqual(fault);
});
