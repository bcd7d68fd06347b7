import { existsSync, fstatSync, statSync } from 'node:fs';
import type { Manifest } from '@rollout-await/core';
import { explainObjects, InputError, judgeObjects, type Report } from '@rollout-await/core';
import { STDIN_NAME } from '@rollout-await/core/internal';
import { CONNECTION_FLAGS, hintFlags, withCluster } from '../flags/connection.js';
import { toggle } from '../flags/flag.js';
import { targetFilter } from '../flags/local-targets.js';
import { OUTPUT_FLAGS, PIPELINE_FLAGS } from '../flags/output.js';
import { manifestsFrom, RELEASE_TARGET_FLAGS, selectionFrom } from '../flags/targets.js';
import { VERDICT_FLAGS, waitOptionsFrom } from '../flags/waiting.js';
import { explanationLines } from '../output/report-text.js';
import { whereOf } from '../output/where.js';
import { EXIT_CODES, type Presentation, presentDocument } from '../present/present.js';
import { defineCommand } from './command.js';

export const why = defineCommand({
  name: 'why',
  operands: 'targets',
  usage: '[TARGETS]',
  summary: 'Judge once and explain, the unhealthy first. Only reads.',
  examples: [
    ['why -n shop', "what is wrong with the namespace's workloads"],
    ['why deploy/web', 'one of them'],
    ['why --local -f dump.yaml', 'from the output of kubectl get all,events -o yaml'],
  ],
  groups: {
    Targets: { ...RELEASE_TARGET_FLAGS, local: toggle('Judge the files themselves, with no cluster') },
    Judging: VERDICT_FLAGS,
    Output: { ...OUTPUT_FLAGS, ...PIPELINE_FLAGS },
    Cluster: CONNECTION_FLAGS,
  },
  async run(operands, flags, io) {
    const options = await waitOptionsFrom(flags);
    const show = (
      report: Report,
      namespace: string | undefined,
      live?: Pick<Presentation, 'where' | 'now'>,
    ): number => {
      presentDocument(
        report,
        explanationLines,
        { ...flags, ...live, namespace, quiet: flags.quiet && report.outcome === 'ready' },
        io,
      );
      return EXIT_CODES[report.outcome];
    };
    if (!flags.local) {
      const selection = await selectionFrom(operands, flags, io);
      return withCluster(flags, io, async (cluster) =>
        show(
          await explainObjects(cluster, selection, { ...options, hintFlags: hintFlags(flags), signal: io.signal }),
          cluster.namespace,
          { where: whereOf(cluster, selection.allNamespaces), now: Date.now() },
        ),
      );
    }

    if (flags.release) throw new InputError('--local judges files, and a release is in the cluster. Drop one of them.');
    const manifests = await manifestsFrom(flags, io, { lenient: true });
    if (!manifests) throw new InputError('--local needs the saved objects: -f FILE, or -f DIR -R');
    const report = await judgeObjects(manifests, {
      ...options,
      savedAt: savedAtOf(manifests),
      select: targetFilter(manifests, { resources: operands, selector: flags.selector }, flags.namespace),
    });
    const namespaces = new Set(report.objects.flatMap(({ namespace }) => namespace ?? []));
    return show(report, namespaces.size === 1 ? [...namespaces][0] : undefined);
  },
});

/** When the newest of the files was written. What comes from a pipe or a URL is taken to be fresh. */
function savedAtOf(manifests: readonly Manifest[]): number {
  const times = Array.from(new Set(manifests.map(({ place }) => place?.file ?? '')), (file) => {
    const stats = file === STDIN_NAME ? fstatSync(0) : existsSync(file) ? statSync(file) : undefined;
    return stats?.isFile() ? Math.round(stats.mtimeMs) : Date.now();
  });
  return times.reduce((newest, time) => Math.max(newest, time));
}
