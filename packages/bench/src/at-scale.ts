import pLimit from 'p-limit';
import { measureAlternately, QUICK_RUNS, type Sample, SLOW_RUNS, start } from './measure.js';
import type { Result } from './result.js';
import type { Rig } from './rig.js';
import { applyObjects, configMaps, deployment, deployments, type Named, NEXT_IMAGE, rollOut } from './workloads.js';

const FLEET = 2000;
const REPLICAS = 5;

/** The two namespaces have the same nine Deployments, and one has the fleet besides. */
export async function crowded(rig: Rig): Promise<Result> {
  const nine = Array.from({ length: 9 }, (_, index) => deployment(`web-${index}`, { replicas: 3 }));
  await rollOut(rig.api, 'alone', nine);
  await rollOut(rig.api, 'fleet', [...nine, ...deployments(FLEET, { replicas: REPLICAS })]);
  const wait = (namespace: string, amount: number) => (): Promise<Sample> =>
    start(rig, [rig.plugin, 'deploy', ...nine.slice(0, amount).map(({ metadata }) => metadata.name), '-n', namespace])
      .done;
  const samples = await measureAlternately(QUICK_RUNS, {
    'one, alone': wait('alone', 1),
    'one, crowded': wait('fleet', 1),
    'nine, alone': wait('alone', 9),
    'nine, crowded': wait('fleet', 9),
  });
  const figures = (['one', 'nine'] as const).flatMap((amount) =>
    (['ms', 'bytes'] as const).map((field) => ({
      what: `${amount}: ${field === 'ms' ? 'time' : field}, to an empty namespace`,
      value: samples[`${amount}, crowded`][field] / samples[`${amount}, alone`][field],
      unit: 'x',
    })),
  );
  return { work: 'Deployments among 10,000 other pods', samples, figures };
}

export async function largeSet(rig: Rig): Promise<Result> {
  const run =
    (verb: string, size: number) =>
    (release: number): Promise<Sample> =>
      start(
        rig,
        [rig.plugin, verb, '-f', rig.file('large.yaml', configMaps(size, `${verb}${release}`)), '-n', `set-${size}`],
        verb === 'diff' ? 1 : 0,
      ).done;
  for (const size of [500, 5000]) {
    await applyObjects(rig.api, `set-${size}`, []);
    await run('apply', size)(-1);
  }
  const samples = await measureAlternately(SLOW_RUNS, {
    'diff of 500': run('diff', 500),
    'diff of 5,000': run('diff', 5000),
    'apply of 500': run('apply', 500),
    'apply of 5,000': run('apply', 5000),
  });
  const figures = (['diff', 'apply'] as const).flatMap((verb) => [
    {
      what: `${verb}: CPU time, to 500`,
      value: samples[`${verb} of 5,000`].cpuMs / samples[`${verb} of 500`].cpuMs,
      unit: 'x',
    },
    { what: `${verb}: peak memory`, value: samples[`${verb} of 5,000`].peakMiB, unit: ' MiB' },
  ]);
  return { work: '5,000 changed ConfigMaps', samples, figures };
}

export async function largeRelease(rig: Rig): Promise<Result> {
  await applyObjects(rig.api, 'large-release', []);
  const run = (...words: readonly string[]): Promise<Sample> =>
    start(rig, [rig.plugin, ...words, '-n', 'large-release']).done;
  const apply = (version: string) => (): Promise<Sample> =>
    run('apply', '--release=large', '-f', rig.file('large.yaml', configMaps(5000, version)));
  const samples = await measureAlternately(SLOW_RUNS, {
    install: apply('first'),
    upgrade: apply('second'),
    rollback: () => run('rollback', 'large'),
    uninstall: () => run('uninstall', 'large'),
  });
  const figures = Object.entries(samples).map(([verb, { peakMiB }]) => ({
    what: `${verb}: peak memory`,
    value: peakMiB,
    unit: ' MiB',
  }));
  return { work: 'A release of 5,000 ConfigMaps', samples, figures };
}

export async function manyNamespaces(rig: Rig): Promise<Result> {
  const names = Array.from({ length: 500 }, (_, index) => `team-${index}`);
  const [web] = deployments(1) as [Named];
  await pLimit(32).map(names, (namespace) => rollOut(rig.api, namespace, [web]));
  const file = rig.file(
    'teams.yaml',
    names.map((namespace) => ({ ...web, metadata: { ...web.metadata, namespace } })),
  );
  const samples = await measureAlternately(SLOW_RUNS, { ours: () => start(rig, [rig.plugin, '-f', file]).done });
  return {
    work: 'One Deployment in each of 500 namespaces',
    samples,
    figures: [{ what: 'requests', value: samples.ours.requests, unit: '' }],
  };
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
  await applyObjects(rig.api, namespace, next);
  return wait.done;
}

export async function fleet(rig: Rig): Promise<Result> {
  const tenth = await rollingUpdate(rig, 'tenth', FLEET / 10);
  const whole = await rollingUpdate(rig, 'fleet', FLEET);
  const figures = [
    { what: 'peak memory', value: whole.peakMiB, unit: ' MiB' },
    { what: 'CPU time, to a tenth of the size', value: whole.cpuMs / tenth.cpuMs, unit: 'x' },
  ];
  return {
    work: '2,000 Deployments and 10,000 pods rolling',
    samples: { 'ours, a tenth': tenth, ours: whole },
    figures,
  };
}
