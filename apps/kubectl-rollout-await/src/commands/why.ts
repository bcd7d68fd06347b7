import {
  explainObjects,
  InputError,
  judgeObjects,
  type KubeObject,
  type Report,
  type Selection,
} from '@rollout-await/core';
import { builtinByName, groupOf, parseResources, parseSelector } from '@rollout-await/core/internal';
import { CONNECTION_FLAGS, hintFlags, withCluster } from '../flags/connection.js';
import { toggle } from '../flags/flag.js';
import { OUTPUT_FLAGS } from '../flags/output.js';
import { manifestsFrom, selectionFrom, TARGET_FLAGS } from '../flags/targets.js';
import { VERDICT_FLAGS, waitOptionsFrom } from '../flags/waiting.js';
import { EXIT_CODES, presentDocument } from '../output/present.js';
import { explanationLines } from '../output/report-text.js';
import { defineCommand } from './command.js';

export const why = defineCommand({
  name: 'why',
  operands: '[TARGETS]',
  summary: 'Judge once and explain, the unhealthy first. Only reads.',
  examples: [
    ['why -n shop', "what is wrong with the namespace's workloads"],
    ['why deploy/web', 'one of them'],
    ['why --local -f dump.yaml', 'from the output of kubectl get all,events -o yaml'],
  ],
  groups: {
    Targets: { ...TARGET_FLAGS, local: toggle('Judge the files themselves, with no cluster') },
    Judging: VERDICT_FLAGS,
    Output: OUTPUT_FLAGS,
    Cluster: CONNECTION_FLAGS,
  },
  async run(operands, flags, io) {
    const options = await waitOptionsFrom(flags);
    const show = (report: Report, namespace: string | undefined): number => {
      presentDocument(
        report,
        explanationLines,
        { ...flags, namespace, quiet: flags.quiet && report.outcome === 'ready' },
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
        ),
      );
    }

    const manifests = await manifestsFrom(flags, io, { lenient: true });
    if (!manifests) throw new InputError('--local needs the saved objects: -f FILE, or -f DIR -R');
    const report = await judgeObjects(manifests, {
      ...options,
      select: picker({ resources: operands, selector: flags.selector }, flags.namespace),
    });
    const namespaces = new Set(report.objects.flatMap(({ namespace }) => namespace ?? []));
    return show(report, namespaces.size === 1 ? [...namespaces][0] : undefined);
  },
});

/** Applies TARGETS to a dump, where no server can say what a type's name means. */
function picker(
  selection: Selection,
  namespace: string | undefined,
): (object: KubeObject, isOwned: boolean) => boolean {
  const wanted = selection.resources?.length ? parseResources(selection) : undefined;
  const matches = parseSelector(selection.selector ?? '');
  const isOfType = ({ apiVersion, kind }: KubeObject, type: string): boolean => {
    const builtin = builtinByName(type);
    if (builtin) return builtin.kind === kind && groupOf(builtin.apiVersion) === groupOf(apiVersion);
    const [name = '', ...group] = type.toLowerCase().split('.');
    const forms = ['', 's', 'es']
      .map((ending) => kind.toLowerCase() + ending)
      .concat(kind.toLowerCase().replace(/y$/, 'ies'));
    return forms.includes(name) && groupOf(apiVersion).startsWith(group.join('.'));
  };
  return (object, isOwned) => {
    const { metadata } = object;
    if (!matches(metadata.labels) || (namespace && metadata.namespace !== namespace)) return false;
    return wanted
      ? wanted.some(({ type, name }) => isOfType(object, type) && (name ?? metadata.name) === metadata.name)
      : !isOwned;
  };
}
