import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ensureHelm } from '@rollout-await/testbed';
import { measureAlternately, QUICK_RUNS, type Sample, SLOW_RUNS, start } from './measure.js';
import type { Result } from './result.js';
import type { Rig } from './rig.js';
import { applyObjects, configMaps, deployment, deployments, rollOut } from './workloads.js';

export async function oneFinished(rig: Rig): Promise<Result> {
  await rollOut(rig.api, 'one', [deployment('web', { replicas: 3 })]);
  const target = ['deploy/web', '-n', 'one'];
  const samples = await measureAlternately(QUICK_RUNS, {
    ours: () => start(rig, [rig.plugin, ...target]).done,
    'ours, from npm': () => start(rig, [rig.packaged, ...target]).done,
    'ours, through kubectl': () => start(rig, [rig.kubectl, 'rollout-await', ...target]).done,
    kubectl: () => start(rig, [rig.kubectl, 'rollout', 'status', ...target]).done,
  });
  const figures = [
    { what: 'time, to `kubectl rollout status`', value: samples.ours.ms / samples.kubectl.ms, unit: 'x' },
    { what: 'the same, installed by npm', value: samples['ours, from npm'].ms / samples.kubectl.ms, unit: 'x' },
    {
      what: "the same, through kubectl's plugin dispatch",
      value: samples['ours, through kubectl'].ms / samples.kubectl.ms,
      unit: 'x',
    },
  ];
  return { work: 'One finished Deployment', samples, figures };
}

export async function manyFinished(rig: Rig): Promise<Result> {
  const objects = deployments(200);
  await rollOut(rig.api, 'many', objects);
  const target = ['-f', rig.file('many.yaml', objects), '-n', 'many'];
  const samples = await measureAlternately(SLOW_RUNS, {
    ours: () => start(rig, [rig.plugin, ...target]).done,
    kubectl: () => start(rig, [rig.kubectl, 'rollout', 'status', ...target]).done,
  });
  const figures = [
    {
      what: 'time, to `kubectl rollout status -f`',
      value: samples.ours.ms / samples.kubectl.ms,
      unit: 'x',
    },
    { what: 'requests', value: samples.ours.requests, unit: '' },
  ];
  return { work: '200 finished Deployments', samples, figures };
}

/** Each tool has a namespace of its own, in which it owns the 500 ConfigMaps. */
async function releases(
  rig: Rig,
): Promise<(tool: 'ours' | 'kubectl', verb: string, release: string) => Promise<Sample>> {
  const run = (tool: 'ours' | 'kubectl', verb: string, release: string): Promise<Sample> => {
    const words = [verb, '-f', rig.file('release.yaml', configMaps(500, release)), '-n', tool];
    return start(
      rig,
      tool === 'ours' ? [rig.plugin, ...words] : [rig.kubectl, ...words, '--server-side'],
      verb === 'diff' ? 1 : 0,
    ).done;
  };
  for (const tool of ['ours', 'kubectl'] as const) {
    await applyObjects(rig.api, tool, []);
    const { items } = await rig.api.core.listNamespacedConfigMap({
      namespace: tool,
      fieldSelector: 'metadata.name=settings-0',
    });
    if (items.length === 0) await run(tool, 'apply', 'first');
  }
  return run;
}

export async function applyChanged(rig: Rig): Promise<Result> {
  const run = await releases(rig);
  const helm = await ensureHelm();
  const upgrade = (release: string): Promise<Sample> => {
    const chart = dirname(dirname(rig.file('chart/templates/all.yaml', configMaps(500, release))));
    writeFileSync(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: app\nversion: 1.0.0\n');
    return start(rig, [helm, 'upgrade', '--install', 'app', chart, '--wait', '-n', 'helm', '--create-namespace']).done;
  };
  const asRelease = (release: string): Promise<Sample> =>
    start(rig, [
      rig.plugin,
      'apply',
      '-f',
      rig.file('release.yaml', configMaps(500, release)),
      '--release=app',
      '-n',
      'release',
    ]).done;
  await applyObjects(rig.api, 'release', []);
  await upgrade('first');
  await asRelease('first');
  const samples = await measureAlternately(SLOW_RUNS, {
    ours: (index) => run('ours', 'apply', `r${index}`),
    'ours, as a release': (index) => asRelease(`r${index}`),
    kubectl: (index) => run('kubectl', 'apply', `r${index}`),
    Helm: (index) => upgrade(`r${index}`),
  });
  const figures = [
    {
      what: 'time, to `kubectl apply --server-side`',
      value: samples.ours.ms / samples.kubectl.ms,
      unit: 'x',
    },
    { what: 'time, to `helm upgrade --wait`', value: samples.ours.ms / samples.Helm.ms, unit: 'x' },
    {
      what: 'the same, with `--release`',
      value: samples['ours, as a release'].ms / samples.Helm.ms,
      unit: 'x',
    },
  ];
  return { work: 'Check, apply and await 500 changed ConfigMaps', samples, figures };
}

export async function diffChanged(rig: Rig): Promise<Result> {
  const run = await releases(rig);
  const samples = await measureAlternately(SLOW_RUNS, {
    ours: () => run('ours', 'diff', 'next'),
    kubectl: () => run('kubectl', 'diff', 'next'),
  });
  const figures = [
    {
      what: 'time, to `kubectl diff --server-side`',
      value: samples.ours.ms / samples.kubectl.ms,
      unit: 'x',
    },
  ];
  return { work: 'Diff of the same 500', samples, figures };
}
