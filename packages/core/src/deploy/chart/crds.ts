// A chart's `crds/` are created if they are absent. They are never changed, and are no members of the release.
import { resourcesDefinedBy } from '../../cluster/defined-resources.js';
import { hookOf, withoutHookAnnotations } from '../../model/hooks.js';
import type { Manifest } from '../../model/manifest.js';
import { groupKindOf, type KubeObject, keyOfObject, refOf } from '../../model/object.js';
import { CRD, definedKind } from '../plan/prerequisites.js';
import type { Run } from '../survey/access.js';
import { readObjects } from '../survey/read.js';
import type { Helm, RenderInput } from './helm-program.js';
import { parseRendered } from './render.js';

export interface ChartCrds {
  /** Those of disabled subcharts too. */
  readonly all: readonly KubeObject[];
  readonly toCreate: readonly Manifest[];
}

/** Afterwards, Helm sees the kinds that are to be created as if they were there. */
export async function crdsOf(helm: Helm, input: RenderInput, run: Run): Promise<ChartCrds> {
  const file = "<the chart's crds/>";
  const listed = parseRendered([{ file, content: withSeparators(await helm.showCrds()) }], run.warn);
  // Of two subcharts with one definition, the first is the one that Helm creates.
  const distinct = [...new Map(listed.toReversed().map((each) => [keyOfObject(each.object), each])).values()].reverse();
  const pretend = (manifests: readonly Manifest[]): void => {
    helm.proxy.upcoming = manifests.flatMap(({ object }) =>
      groupKindOf(object) === CRD ? resourcesDefinedBy(object) : [],
    );
  };
  const all = distinct.map(({ object }) => object);
  const absent = await absentAmong(distinct, run);
  if (absent.length === 0) return { all, toCreate: [] };

  // Only a render shows which subcharts are enabled.
  pretend(absent);
  const rendered = parseRendered([{ file: '<helm template>', content: await helm.templateWithCrds(input) }], () => {});
  const enabled = new Map(rendered.toReversed().map(({ object }) => [keyOfObject(object), object]));
  const toCreate = absent.flatMap(({ object: named, place }): Manifest | [] => {
    const object = enabled.get(keyOfObject(named));
    return object ? { object: hookOf(object) ? withoutHookAnnotations(object) : object, place, isUnowned: true } : [];
  });
  pretend(toCreate);
  return { all, toCreate };
}

/** Discovery tells of a definition even to a user who may not read it. */
async function absentAmong(manifests: readonly Manifest[], run: Run): Promise<readonly Manifest[]> {
  const { cluster, options } = run;
  if (manifests.length === 0) return [];
  const served = new Set((await cluster.discovery.all(options.signal)).map(groupKindOf));
  const inDoubt = manifests.filter(({ object }) => groupKindOf(object) !== CRD || !served.has(definedKind(object)));
  const reads = await readObjects(
    inDoubt.map(({ object }) => ({ namespace: cluster.namespace, ...refOf(object) })),
    run,
  );
  return inDoubt.filter((_, index) => reads[index]?.is !== 'present');
}

/** Helm 3 prints one file after another with no `---`, so JSON, or a top-level key that comes again, begins the next. */
export function withSeparators(text: string): string {
  const keys = new Set<string>();
  const withJsonApart = text.replace(/^\{/gm, '---\n{').replace(/^(\{.*)?\}\s*$/gm, '$&\n---');
  return withJsonApart.replace(/^\uFEFF?(?:---|(\w+):)/gm, (match, key: string | undefined) => {
    const isNext = key !== undefined && keys.has(key);
    if (isNext || key === undefined) keys.clear();
    if (key !== undefined) keys.add(key);
    return isNext ? `---\n${match}` : match;
  });
}
