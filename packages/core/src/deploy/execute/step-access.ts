import { isWrite, withJson } from '../../cluster/with-json.js';
import type { Run } from '../survey/access.js';
import type { Brake } from './brake.js';

/** The run as one step sees it: its requests obey the brake, and a write whose fate is unknown is noted at once. */
export function underBrake(run: Run, brake: Brake, noteDoubt: () => void): Run {
  const { cluster, options } = run;
  const api = withJson(cluster.api, (request) =>
    cluster.api.json({ ...request, halted: brake.halted, onDoubt: isWrite(request) ? noteDoubt : undefined }),
  );
  return { ...run, cluster: { ...cluster, api }, options: { ...options, signal: brake.abandoned } };
}
