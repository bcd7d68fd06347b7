import pLimit from 'p-limit';
import type { Api, Cluster } from './cluster.js';

export const DEFAULT_CONCURRENCY = 32;

/** The same cluster, with only so many reads under way at once. A release across many namespaces has hundreds to make. */
export function bounded(cluster: Cluster, concurrency = DEFAULT_CONCURRENCY): Cluster {
  const { api: unbounded } = cluster;
  const limit = pLimit(concurrency);
  const api: Api = {
    json: (request) => limit(() => unbounded.json(request)),
    text: (request) => unbounded.text(request),
    lines: (request) => unbounded.lines(request),
    now: () => unbounded.now(),
    wasReached: () => unbounded.wasReached(),
  };
  return { ...cluster, api };
}
