// `run` around kubectl, Helm and OpenTofu.

import { copyFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ensureHelm, ensureOpenTofu } from '@rollout-await/testbed';
import { measureAlternately, type Sample, start } from './measure.js';
import type { Figure, Result } from './result.js';
import type { Rig } from './rig.js';
import { applyObjects, deployment, IMAGE } from './workloads.js';

const RUNS = 21;
const WRONG_TAG = 'busybox:missing';
/** Each tool's own timeout. */
const TIMEOUT = '60s';
const CAUSE = /not found|ErrImagePull|ImagePullBackOff/;

/** The command that deploys the image to the namespace, and waits. */
type Tool = (namespace: string, image: string) => readonly string[];

async function helmUpgrade(rig: Rig): Promise<Tool> {
  const helm = await ensureHelm();
  return (namespace, image) => {
    const chart = dirname(dirname(rig.file('web/templates/web.yaml', [deployment('web', { replicas: 3, image })])));
    writeFileSync(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: web\nversion: 1.0.0\n');
    return [helm, 'upgrade', '--install', 'web', chart, '--wait', `--timeout=${TIMEOUT}`, '-n', namespace];
  };
}

function kubectlApply(rig: Rig): Tool {
  const script = `"$0" apply -f "$1" -n "$2" && "$0" rollout status deploy/web --timeout=${TIMEOUT} -n "$2"`;
  return (namespace, image) => [
    'sh',
    '-c',
    script,
    rig.kubectl,
    rig.file('web.yaml', [deployment('web', { replicas: 3, image })]),
    namespace,
  ];
}

async function tofuApply(rig: Rig): Promise<Tool> {
  const { tofu, plugins } = await ensureOpenTofu();
  const file = rig.file('terraform/main.tf', []);
  copyFileSync(new URL('../../../examples/terraform/main.tf', import.meta.url), file);
  const command = ['env', `KUBE_CONFIG_PATH=${rig.env.KUBECONFIG}`, tofu, `-chdir=${dirname(file)}`];
  await start(rig, [...command, 'init', `-plugin-dir=${plugins}`]).done;
  return (namespace, image) => [
    ...command,
    'apply',
    '-auto-approve',
    `-state=${namespace}.tfstate`,
    ...[`namespace=${namespace}`, `tag=${image.split(':')[1]}`, `timeout=${TIMEOUT}`].map((each) => `-var=${each}`),
  ];
}

export async function runOverhead(rig: Rig): Promise<Result> {
  const helm = await helmUpgrade(rig);
  const namespace = 'run';
  await applyObjects(rig.api, namespace, []);
  await start(rig, helm(namespace, IMAGE)).done;
  const samples = await measureAlternately(RUNS, {
    Helm: (index) => start(rig, helm(namespace, `busybox:a${index}`)).done,
    'Helm under `run`': (index) =>
      start(rig, [rig.plugin, 'run', '-n', namespace, '--', ...helm(namespace, `busybox:b${index}`)]).done,
  });
  const figures = [
    { what: 'time that `run` adds', value: (samples['Helm under `run`'].ms - samples.Helm.ms) / 1000, unit: ' s' },
    { what: 'time, to Helm alone', value: samples['Helm under `run`'].ms / samples.Helm.ms, unit: 'x' },
  ];
  return { work: 'A healthy `helm upgrade --wait` of 3 probed pods', samples, figures };
}

export async function timeToCause(rig: Rig): Promise<Result> {
  const tools = { kubectl: kubectlApply(rig), Helm: await helmUpgrade(rig), OpenTofu: await tofuApply(rig) };
  const samples: Record<string, Sample> = {};
  const figures: Figure[] = [];
  for (const [name, tool] of Object.entries(tools)) {
    for (const isWrapped of [false, true]) {
      const namespace = `wrong-tag-${name.toLowerCase()}-${isWrapped}`;
      const contender = `${name} ${isWrapped ? 'under `run`' : 'alone'}`;
      await applyObjects(rig.api, namespace, []);
      await start(rig, tool(namespace, IMAGE)).done;
      const command = [...(isWrapped ? [rig.plugin, 'run', '-n', namespace, '--'] : []), ...tool(namespace, WRONG_TAG)];
      const began = performance.now();
      const running = start(rig, command, 1);
      const isNamed = await running.untilOutput(CAUSE);
      const what = `${contender}: ${isNamed ? 'names the cause after' : 'names no cause, and gives up after'}`;
      figures.push({ what, value: (performance.now() - began) / 1000, unit: ' s' });
      samples[contender] = await running.done;
    }
  }
  return { work: `A wrong tag, with a timeout of ${TIMEOUT}`, samples, figures };
}
