import { inTurns, QUICK_RUNS, type Sample, start } from './measure.js';
import type { Result } from './result.js';
import type { Rig } from './rig.js';
import { deployment, deployments, NEXT_IMAGE, put, rollOut } from './workloads.js';

const [FLEET, REPLICAS] = [2000, 5];

export async function crowded(rig: Rig): Promise<Result> {
  const web = [deployment('web', { replicas: 3 })];
  await rollOut(rig.api, 'alone', web);
  await rollOut(rig.api, 'fleet', [...web, ...deployments(FLEET, { replicas: REPLICAS })]);
  const wait = (namespace: string): Promise<Sample> => start(rig, [rig.plugin, 'deploy/web', '-n', namespace]).done;
  const samples = await inTurns(QUICK_RUNS, {
    'ours, alone': () => wait('alone'),
    'ours, crowded': () => wait('fleet'),
  });
  const goals = (['ms', 'bytes', 'peakMiB'] as const).map((field, index) => ({
    what: `${['time', 'bytes', 'memory'][index]}, to an empty namespace`,
    value: samples['ours, crowded'][field] / samples['ours, alone'][field],
    unit: 'x',
    atMost: 1.2,
  }));
  return { work: 'One Deployment among 10,000 other pods', samples, goals };
}

/** The wait begins before the update, so it sees every pod replaced. */
async function rollingUpdate(rig: Rig, namespace: string, size: number): Promise<Sample> {
  await rollOut(rig.api, namespace, deployments(size, { replicas: REPLICAS }));
  const next = deployments(size, { replicas: REPLICAS, image: NEXT_IMAGE });
  const wait = start(rig, [
    rig.plugin,
    '-f',
    rig.file('fleet.yaml', next),
    '-n',
    namespace,
    `--expect-image=${NEXT_IMAGE}`,
    '--timeout=0',
  ]);
  await wait.untilOutput(/not yet/);
  await put(rig.api, namespace, next);
  return wait.done;
}

export async function fleet(rig: Rig): Promise<Result> {
  const tenth = await rollingUpdate(rig, 'tenth', FLEET / 10);
  const whole = await rollingUpdate(rig, 'fleet', FLEET);
  const goals = [
    { what: 'peak memory', value: whole.peakMiB, unit: ' MiB', atMost: 400 },
    { what: 'CPU time, to a tenth of the size', value: whole.cpuMs / tenth.cpuMs, unit: 'x', atMost: 12 },
  ];
  return { work: '2,000 Deployments and 10,000 pods rolling', samples: { 'ours, a tenth': tenth, ours: whole }, goals };
}
