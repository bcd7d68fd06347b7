import { templateOf } from '../../model/kinds.js';
import type { KubeObject } from '../../model/object.js';

/**
 * Whether Stakater Reloader restarts the workload when this ConfigMap or Secret changes. It follows `ShouldReload` in
 * stakater/Reloader's pkg/common/common.go.
 */
export function isRestartedByReloader(workload: KubeObject, { kind, metadata }: KubeObject): boolean {
  const type = kind.toLowerCase();
  const names = {
    reload: `${type}.reloader.stakater.com/reload`,
    auto: 'reloader.stakater.com/auto',
    typedAuto: `${type}.reloader.stakater.com/auto`,
    search: 'reloader.stakater.com/search',
  };
  const own = workload.metadata.annotations ?? {};
  const isOwn = Object.values(names).some((name) => name in own);
  const annotations = isOwn ? own : (templateOf(workload)?.metadata?.annotations ?? {});
  const listed = (text = ''): readonly string[] => text.split(',').map((each) => each.trim());
  if (metadata.annotations?.['reloader.stakater.com/ignore'] === 'true') return false;
  if (listed(own[`${type}s.exclude.reloader.stakater.com/reload`]).includes(metadata.name)) return false;
  return (
    listed(annotations[names.reload]).some((pattern) => matchesWhole(pattern, metadata.name)) ||
    (annotations[names.search] === 'true' && metadata.annotations?.['reloader.stakater.com/match'] === 'true') ||
    [names.auto, names.typedAuto].some((name) => /^(1|t|T|true|True|TRUE)$/.test(annotations[name] ?? ''))
  );
}

function matchesWhole(pattern: string, name: string): boolean {
  try {
    return new RegExp(`^${pattern}$`).test(name);
  } catch {
    // Reloader ignores a pattern that it cannot compile.
    return false;
  }
}
