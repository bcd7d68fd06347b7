import { measureAlternately, type Sample, start } from './measure.js';
import type { Result } from './result.js';
import type { Rig } from './rig.js';
import { deployments, NEXT_IMAGE } from './workloads.js';

const RUNS = 11;

export async function preflight(rig: Rig): Promise<Result> {
  const run = (verb: string, objects: readonly object[], flags: readonly string[], code: number): Promise<Sample> =>
    start(rig, [rig.plugin, verb, '-f', rig.file('preflight.yaml', objects), '-n', 'default', ...flags], code).done;
  const first = deployments(200);
  const next = deployments(200, { image: NEXT_IMAGE });
  const relabelled = first.map((each) => ({ ...each, metadata: { ...each.metadata, labels: { release: 'next' } } }));
  await run('apply', first, [], 0);
  const samples = await measureAlternately(RUNS, {
    'new images': () => run('diff', next, [], 1),
    'new images, no preflight': () => run('diff', next, ['--preflight=off'], 1),
    'new labels': () => run('diff', relabelled, [], 1),
    'new labels, no preflight': () => run('diff', relabelled, ['--preflight=off'], 1),
  });
  const ratio = (change: 'new images' | 'new labels'): number =>
    samples[change].ms / samples[`${change}, no preflight`].ms;
  const figures = [
    { what: 'time, to `--preflight=off`', value: ratio('new images'), unit: 'x' },
    { what: 'the same, where no pod template changes', value: ratio('new labels'), unit: 'x' },
  ];
  return { work: 'Diff of 200 changed Deployments', samples, figures };
}
