import { readModelOf } from '../await/inspect/read-model.js';
import type { AwaitOptions } from '../await/live/session.js';
import { sessionFor } from '../await/live/session-for.js';
import type { Selection } from '../await/targets/selection.js';
import type { Cluster } from '../cluster/cluster.js';
import { followLog } from '../cluster/logs.js';
import { takeStep } from '../deploy/execute/screen-action.js';
import type { Observation } from '../observation.js';

/** Follows the objects, or with none named the namespace's workloads, until the signal aborts. By itself it only reads. */
export function watchObjects(
  cluster: Cluster,
  selection: Selection,
  options: AwaitOptions & { readonly allowActions?: boolean },
): Observation {
  const session = sessionFor(cluster, selection, options, 'follow');
  const { masker, podSecrets } = session;
  return {
    model: readModelOf(session.engine, masker, (pods) => podSecrets.areLearnt(pods)),
    isWatch: true,
    context: cluster.context,
    namespace: selection.allNamespaces ? undefined : cluster.namespace,
    events: (afterStep) => session.events(afterStep),
    now: () => cluster.api.now(),
    want: (needs) => session.want('viewer', needs),
    async *logs(request, signal) {
      for await (const logs of followLog(cluster.api, request, signal)) {
        await session.learnPod(request.namespace, request.pod);
        yield masker.outgoing({ logs }).logs;
      }
    },
    act: options.allowActions ? (step) => takeStep(cluster, step) : undefined,
  };
}
