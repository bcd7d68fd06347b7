import { expect, test } from 'vitest';
import { nodeFault } from '../../../src/deploy/preflight/nodes.js';
import { asking, podOf, starting, workload } from './support.js';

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
const DEVICE_CLASSES = [{ spec: { extendedResourceName: 'example.com/tpu' } }];
const findingOf = (after, live, pruned = []) =>
  nodeFault(starting(after, live), after.spec.template.spec, NODES, {
    pruned,
    runRule: async (rule) => rule({ select: () => DEVICE_CLASSES }),
  });
const faultOf = async (after, live) => (await findingOf(after, live))?.message.replace(/\.?\nAn autoscaler.*/, '');
const requesting = (resource) => podOf({ resources: { requests: { [resource]: 1 } } });

test.for([
  [asking('1900m'), undefined],
  [asking('2'), 'it requests 2 of cpu, and the largest node that it could run on has 1900m'],
  [asking('2', { tolerations: [{ operator: 'Exists' }] }), undefined],
  [podOf({}, { nodeSelector: { pool: 'db' } }), 'no node has the label pool=db; its values are gpu, web'],
  [podOf({}, { nodeSelector: { pool: 'db' }, schedulerName: 'volcano' }), undefined],
  [podOf({}, GPU), expect.stringContaining('does not tolerate: gpu=yes:NoSchedule')],
  [
    podOf({}, { ...GPU, tolerations: [{ key: 'gpu', value: 'no' }] }),
    expect.stringContaining('does not tolerate: gpu=yes:NoSchedule'),
  ],
  [podOf({}, { ...GPU, tolerations: [{ key: 'gpu', value: 'yes' }] }), undefined],
  [podOf({}, { nodeName: 'large' }), undefined],
  [
    podOf({}, { topologySpreadConstraints: [{ topologyKey: 'zone', whenUnsatisfiable: 'DoNotSchedule' }] }),
    expect.stringContaining('spread over zone'),
  ],
  [podOf({}, { topologySpreadConstraints: [{ topologyKey: 'zone', whenUnsatisfiable: 'ScheduleAnyway' }] }), undefined],
  [podOf({}, { nodeName: 'gone' }), 'there is no node "gone"'],
  [needing({ key: 'gen', operator: 'Gt', values: ['5'] }), 'no node meets its required node affinity: gen Gt (5)'],
  [
    podOf(
      {},
      { affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{}] } } } },
    ),
    'no node meets its required node affinity: an empty term',
  ],
  [requesting('example.com/gpu'), 'it requests 1 of example.com/gpu, and no node that it could run on has any'],
  [requesting('example.com/tpu'), undefined],
  [requesting('deviceclass.resource.kubernetes.io/gpu.example.com'), undefined],
  [
    asking('99', { nodeSelector: { disk: 'ssd', zone: 'a' } }),
    expect.stringMatching(/disk=ssd.\n.*zone=a.\n.*99 of cpu/),
  ],
  [needing({ key: 'zone', operator: 'Exists' }, { key: 'zone', operator: 'NotIn', values: ['a'] }), undefined],
])('a pod against the nodes (%#)', async ([pod, fault]) => expect(await faultOf(workload(pod))).toEqual(fault));

const onPort = (image) => podOf({ image, ports: [{ containerPort: 80, hostPort: 80 }] });

test.for([
  [{}, expect.stringContaining('No old pod stops')],
  [{ replicas: 2 }, expect.stringContaining('room for 1 of its 2 pods')],
  [{ strategy: { type: 'Recreate' } }, undefined],
  [{ strategy: { rollingUpdate: { maxUnavailable: 1 } } }, undefined],
])('a host port that the old pod holds, with %j', async ([spec, fault]) => {
  const live = { ...workload(onPort('web:1')), status: { readyReplicas: 1 } };
  expect(await faultOf(workload(onPort('web:2'), spec), live)).toEqual(fault);
});

test('a DaemonSet is examined on each node that it chooses', async () => {
  const set = (cpu) => workload(asking(cpu, { tolerations: [{ operator: 'Exists' }] }), {}, 'DaemonSet');
  expect(await faultOf(set('1'))).toBeUndefined();
  expect(await faultOf(set('4'))).toMatch(/1 of its 2 nodes: small/);
  expect(await faultOf(set('99'))).toMatch(/2 of its 2 nodes/);
});

test.for([
  [1, 'ConflictsWithDroppedMember'],
  [0, undefined],
])('a dropped DaemonSet with %i pods on the host port', async ([numberReady, reason]) => {
  const dropped = { ...workload(onPort('old:1'), {}, 'DaemonSet'), status: { numberReady } };
  expect((await findingOf(workload(onPort('new:1')), undefined, [dropped]))?.reason).toBe(reason);
});
