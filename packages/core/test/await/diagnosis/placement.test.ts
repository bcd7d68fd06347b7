import { expect, test } from 'vitest';
import { explainPlacement } from '../../../src/await/diagnosis/placement.js';

const apart = [{ labelSelector: { matchLabels: { app: 'web' } }, topologyKey: 'zone' }];
const terms = [{ matchExpressions: [{ key: 'pool', operator: 'In', values: ['a', 'b'] }] }];
const SPEC = {
  containers: [1, 2]
    .map(() => ({ resources: { requests: { cpu: '750m', 'example.com/gpu': '1' } } }))
    .concat({ ports: [{ hostPort: 80 }] }),
  nodeSelector: { disk: 'ssd' },
  tolerations: [{ key: 'node.kubernetes.io/not-ready' }, { key: 'team', value: 'shop' }],
  topologySpreadConstraints: [{ topologyKey: 'zone', maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule' }],
  affinity: {
    podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: apart },
    nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: terms } },
  },
};

test.for([
  ['1 Insufficient cpu, 2 Insufficient example.com/gpu.', ['It requests 1500m of cpu and 2 of example.com/gpu.']],
  [
    "3 node(s) didn't match Pod's node affinity/selector.",
    ['Its nodeSelector is disk=ssd. Its node affinity requires pool In (a, b).'],
  ],
  ["3 node(s) didn't match pod anti-affinity rules.", ['It must stay away from pods with app=web, by zone.']],
  ["3 node(s) didn't match pod topology spread constraints.", ['It must spread over zone with maxSkew 1.']],
  [
    "1 node(s) had untolerated taint(s), 2 node(s) didn't have free ports for the requested pod ports.",
    ['It needs the host port 80.', 'It tolerates team=shop.'],
  ],
  ['3 Too many pods.', []],
])('%s', ([message, facts]) => {
  expect(explainPlacement(SPEC, message).message.split('\n')).toEqual([message, ...facts]);
});
