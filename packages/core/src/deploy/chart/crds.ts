// A chart's `crds/` are created if they are absent. They are never changed, and are not members of the release.
import { resourcesDefinedBy } from '../../cluster/defined-resources.js';
import { hookOf, withoutHookAnnotations } from '../../model/hooks.js';
import type { Manifest } from '../../model/manifest.js';
import { groupKindOf, type KubeObject, keyOfObject, refOf } from '../../model/object.js';
import { CRD, definedKind } from '../plan/prerequisites.js';
import type { DeployContext } from '../survey/access.js';
import { readObjects } from '../survey/read.js';
import type { Helm, RenderInput } from './helm-program.js';
import { parseRendered } from './render.js';

interface ChartCrds {
  /** This includes the definitions of disabled subcharts. */
  readonly all: readonly KubeObject[];
  readonly toCreate: readonly Manifest[];
}

/** After this call, the proxy shows Helm the kinds that are to be created as if they existed. */
export async function crdsOf(helm: Helm, input: RenderInput, run: DeployContext): Promise<ChartCrds> {
  const file = "<the chart's crds/>";
  const listed = parseRendered([{ file, content: withSeparators(await helm.showCrds()) }], run.warn);
  // Of two subcharts with one definition, the first is the one that Helm creates.
  const distinct = [...new Map(listed.toReversed().map((each) => [keyOfObject(each.object), each])).values()].reverse();
  const addToDiscovery = (manifests: readonly Manifest[]): void => {
    helm.proxy.plannedResources = manifests.flatMap(({ object }) =>
      groupKindOf(object) === CRD ? resourcesDefinedBy(object) : [],
    );
  };
  const all = distinct.map(({ object }) => object);
  const absent = await absentAmong(distinct, run);
  if (absent.length === 0) return { all, toCreate: [] };

  // Only a render shows which subcharts are enabled.
  addToDiscovery(absent);
  const rendered = parseRendered([{ file: '<helm template>', content: await helm.templateWithCrds(input) }], () => {});
  const enabled = new Map(rendered.toReversed().map(({ object }) => [keyOfObject(object), object]));
  const toCreate = absent.flatMap(({ object: named, place }): Manifest | [] => {
    const object = enabled.get(keyOfObject(named));
    return object ? { object: hookOf(object) ? withoutHookAnnotations(object) : object, place, isUnowned: true } : [];
  });
  addToDiscovery(toCreate);
  return { all, toCreate };
}

/** Discovery is asked first, because it shows a definition's kind even to a user who may not read the definition. */
async function absentAmong(manifests: readonly Manifest[], run: DeployContext): Promise<readonly Manifest[]> {
  const { cluster, options } = run;
  if (manifests.length === 0) return [];
  const served = new Set((await cluster.discovery.all(options.signal)).map(groupKindOf));
  const unconfirmed = manifests.filter(({ object }) => groupKindOf(object) !== CRD || !served.has(definedKind(object)));
  const reads = await readObjects(
    unconfirmed.map(({ object }) => ({ namespace: cluster.namespace, ...refOf(object) })),
    run,
  );
  return unconfirmed.filter((_, index) => reads[index]?.is !== 'present');
}

/** Helm 3 prints the files with no `---` between them. A JSON object or a repeated top-level key starts a new file. */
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
