import pLimit from 'p-limit';
import type { Cluster } from './cluster.js';
import { withJson } from './with-json.js';

export const DEFAULT_CONCURRENCY = 32;

/** The same cluster, with at most `concurrency` JSON requests under way. A release across many namespaces has hundreds to make. */
export function bounded(cluster: Cluster, concurrency = DEFAULT_CONCURRENCY): Cluster {
  const limit = pLimit(concurrency);
  return { ...cluster, api: withJson(cluster.api, (request) => limit(() => cluster.api.json(request))) };
}

/** Maps the values with at most `concurrency` calls under way. After a failure, no more calls begin. */
export function mapBounded<Value, Result>(
  values: Iterable<Value>,
  concurrency: number | undefined,
  work: (value: Value, index: number) => Promise<Result>,
): Promise<Result[]> {
  const limit = pLimit(concurrency ?? DEFAULT_CONCURRENCY);
  return limit.map(values, work).finally(limit.clearQueue);
}
