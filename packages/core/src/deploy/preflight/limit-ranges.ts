import type { V1LimitRange, V1LimitRangeItem } from '@kubernetes/client-node';
import { placedContainers } from '../../await/links/requirements.js';
import { podResourceTotal, ROUNDING_TOLERANCE } from '../../model/amounts.js';
import type { Kind, Typed } from '../../model/kinds.js';
import type { Raw } from '../../model/object.js';
import type { PreflightFinding } from '../../model/preflight-finding.js';
import { quantityOf } from '../../model/quantity.js';
import type { FullContainer, FullPodSpec, StartingWorkload } from './starting-workload.js';

export type LimitRange = Typed<V1LimitRange>;
export const LIMIT_RANGE: Kind<LimitRange> = { apiVersion: 'v1', kind: 'LimitRange' };

/**
 * The spec with the LimitRanges' defaults. A request defaults to the container's own limit first, and only then to the
 * LimitRange's.
 */
export function withDefaults(spec: FullPodSpec, ranges: readonly LimitRange[]): FullPodSpec {
  const limits = ranges.flatMap(({ spec }) => spec?.limits ?? []).filter(({ type }) => type === 'Container');
  const defaults = (pick: (limit: (typeof limits)[number]) => readonly unknown[]): object =>
    Object.assign({}, ...limits.flatMap(pick));
  // client-node's model renames the field that is `default` on the wire.
  const defaultOf = (limit: object): unknown => Reflect.get(limit, 'default');
  const forLimits = defaults((limit) => [limit.max, defaultOf(limit)]);
  const forRequests = defaults((limit) => [limit.min, limit.max, defaultOf(limit), limit.defaultRequest]);
  const filled = (container: FullContainer): FullContainer => {
    const { limits: own, requests } = container.resources ?? {};
    return {
      ...container,
      resources: { limits: { ...forLimits, ...own }, requests: { ...forRequests, ...own, ...requests } },
    };
  };
  return { ...spec, containers: spec.containers.map(filled), initContainers: spec.initContainers?.map(filled) };
}

/** Checks a pod against LimitRanges that the set itself changes, which a dry run cannot test yet. */
export function limitFaults(workload: StartingWorkload, ranges: readonly LimitRange[]): readonly PreflightFinding[] {
  const spec = withDefaults(workload.spec, ranges);
  const advice = 'Fit the resources to the limits';
  return ranges.flatMap(({ metadata, spec: range }) =>
    (range?.limits ?? []).flatMap((limit) => {
      const holders =
        limit.type === 'Pod'
          ? [{ spec, at: workload.at, container: undefined }]
          : placedContainers({ ...workload, spec }).map(({ container, at }) => ({
              spec: { containers: [container] },
              at: [...at, 'resources'],
              container: container.name,
            }));
      return (limit.type === 'PersistentVolumeClaim' ? [] : holders).flatMap(
        ({ spec, at, container }): PreflightFinding | [] => {
          const fault = violationOf(limit, spec);
          const message = `limitrange/${metadata.name} ${fault} for each ${limit.type.toLowerCase()}`;
          return fault ? { reason: 'LimitRangeViolated', severity: 'stuck', container, message, advice, at } : [];
        },
      );
    }),
  );
}

function violationOf(limit: Raw<V1LimitRangeItem>, spec: FullPodSpec): string | undefined {
  const { min = {}, max = {}, maxLimitRequestRatio: ratios = {} } = limit;
  const defaults: Readonly<Record<string, string>> = Reflect.get(limit, 'default') ?? {};
  for (const resource of Object.keys({ ...min, ...max, ...ratios, ...defaults })) {
    const request = podResourceTotal(spec, 'requests', resource);
    const most = podResourceTotal(spec, 'limits', resource);
    if (Math.max(request, most) > quantityOf(max[resource]) * ROUNDING_TOLERANCE)
      return `allows at most ${max[resource]} of ${resource}`;
    if (request * ROUNDING_TOLERANCE < quantityOf(min[resource]))
      return `asks for at least ${min[resource]} of ${resource}`;
    if (most > request * quantityOf(ratios[resource]) * ROUNDING_TOLERANCE)
      return `allows a limit of ${resource} of at most ${ratios[resource]} times the request`;
    if (defaults[resource] && request > most)
      return `sets a default limit of ${defaults[resource]} of ${resource}, which is below the request,`;
  }
  return undefined;
}
