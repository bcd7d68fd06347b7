import { expect, test } from 'vitest';
import { runPreflight } from '../../../src/deploy/preflight/preflight.js';
import { workload } from '../../support/objects.js';
import { applyPlan, CONTEXT, map, storedWith } from '../plan/support.js';

const EMPTY_CLUSTER = {
  get: async ({ kind, name }) => (kind === 'ServiceAccount' ? { metadata: { name } } : null),
  list: async () => [],
  getWithValues: async () => undefined,
  dryRunPod: async (pod) => pod,
  servedTypes: async () => [],
};

function reader() {
  const web = workload('Deployment');
  web.spec.template.spec.containers[0].envFrom = [{ configMapRef: { name: 'settings' } }];
  return web;
}

const foresee = (plan, mode, cluster = EMPTY_CLUSTER) =>
  runPreflight(plan, cluster, { options: { preflight: mode }, ...CONTEXT });

test.for([
  ['warn', [reader()], 1, 0],
  ['strict', [reader()], 1, 1],
  ['strict', [reader(), map('settings')], 0, 0],
  ['off', [reader()], 0, 0],
])('with %s, a missing ConfigMap is a finding or a problem (%#)', async ([mode, set, found, refused]) => {
  const { findings, problems } = await foresee(applyPlan(storedWith([]), set), mode);
  expect([findings.size, problems.length]).toEqual([found, refused]);
});

test('an error of our own does not let a set pass strict preflight', async () => {
  const plan = applyPlan(storedWith([]), [reader()]);
  const objects = new Map(
    [...plan.objects].map(([key, object]) => [key, { ...object, unchecked: 'its webhook is down' }]),
  );
  const broken = { ...EMPTY_CLUSTER, dryRunPod: async () => undefined.metadata };
  await expect(foresee({ ...plan, objects }, 'strict', broken)).rejects.toThrow('passes nothing unexamined');
  expect((await foresee({ ...plan, objects }, 'warn', broken)).warnings).toEqual([
    expect.stringContaining('could not examine'),
  ]);
  await expect(foresee(plan, 'warn', broken)).rejects.toThrow(TypeError);
});
