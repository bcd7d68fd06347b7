import { expect, test } from 'vitest';
import { waitsOnBrokenPods } from '../../../src/deploy/survey/blocking-pods.js';

const rolling = (rollingUpdate?: object) => ({ type: 'RollingUpdate', rollingUpdate });

test.for([
  ['OrderedReady', rolling({ partition: 0 }), true],
  ['OrderedReady', { type: 'OnDelete' }, false],
  ['OrderedReady', { type: 'Recreate' }, false],
  ['Parallel', rolling({ partition: 0 }), false],
  ['Parallel', rolling({ partition: 0, maxUnavailable: 1 }), true],
  ['Parallel', rolling(), true],
  ['Parallel', { type: 'Recreate' }, false],
])('whether a set that is %s, with %j, may wait on a broken pod', ([podManagementPolicy, updateStrategy, waits]) => {
  const spec = { podManagementPolicy, updateStrategy };
  expect(waitsOnBrokenPods({ apiVersion: 'apps/v1', kind: 'StatefulSet', metadata: { name: 'db' }, spec })).toBe(waits);
});
